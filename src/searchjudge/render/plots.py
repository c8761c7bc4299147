"""Figures. Lines differ in marker and dash as well as in colour, so that they survive a black-and-white printer."""

import io
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from rich.cells import cell_len, chop_cells

from searchjudge.choices import PlotKind
from searchjudge.data.arrays import Array
from searchjudge.disk import FilePath
from searchjudge.errors import InputError, Note, Place, counted, listed, note, one_of, quoted, remedy
from searchjudge.render import points
from searchjudge.render.points import MOST_LINES, MOST_PANELS
from searchjudge.render.tuning import lines_of
from searchjudge.render.views import printable
from searchjudge.results.ranks import Budgets, Curves
from searchjudge.results.tuning import Tuning

_COLOURS = ("#0072B2", "#D55E00", "#007A58", "#000000", "#B8578F", "#B87A00", "#3A92C4", "#666666")
_MARKERS = "os^Dv<P>"
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def _wrapped(label: str, width: int, most_lines: int = 4) -> str:
    """A user's text in lines, which is never read as mathematics. Names often differ only at the end, so that stays."""
    lines = chop_cells(printable(label), width) or [""]
    if len(lines) > most_lines:
        lines = [*lines[: most_lines - 2], "...", "".join(lines[-2:])[-width // 2 :]]
    return "\n".join(lines).replace("$", r"\$")


def line_style(at: int) -> dict[str, Any]:
    style = {"color": _COLOURS[at % 8], "marker": _MARKERS[at % 8], "linestyle": _DASHES[at % 5]}
    return style | {"markersize": 4.5 + 2 * (at % 2), "markerfacecolor": "none" if at % 2 else None, "linewidth": 1.3}


def _frame(axes: Axes, title: str, *, interpolated: bool) -> None:
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.05 if interpolated else 1.12), xlabel="Recall", title=title)
    axes.set_ylabel("Interpolated precision" if interpolated else "Precision, labelled with k")
    axes.grid(color="#e4e4e4", linewidth=0.6)


def curves(result: Curves, kind: PlotKind, queries: Sequence[str] = ()) -> Figure:
    """A row of panels for each query, raw and interpolated, then the runs' mean curves."""
    one_of("kind", kind, get_args(PlotKind))
    if result.budgets:
        return _against_budget(result.budgets, points.highest(result))
    known = result.queries.to_list()
    if unknown := [query for query in queries if query not in known]:
        raise InputError(f"There is no judged query {quoted(unknown[0])}. There are {listed(result.queries)}.")
    chosen = list(queries) or known
    if kind == "ranks":
        return _against_k(result, chosen if queries or len(chosen) <= MOST_PANELS else None)
    if len(chosen) > MOST_PANELS and not queries and kind != "mean":
        if kind != "all":
            raise InputError(
                f"{len(chosen):,} queries are too many for a panel each.",
                remedy("To pick some", query=None),
                kind="limit",
            )
        kind = "mean"
    means, names = result.mean, points.highest(result)
    sorts = {"all": ["raw", "interpolated"], "mean": []}.get(kind, [kind])
    panels: list[tuple[str, str | None]] = [(sort, query) for query in chosen for sort in sorts]
    if kind in ("mean", "interpolated") or (kind == "all" and len(known) > 1):
        panels.append(("mean", None))
    across = min(len(panels), 3 if len(panels) == 3 else 2)
    down = -(-len(panels) // across)
    with mpl.rc_context(_STYLE):
        size = (5.4, 4.1) if len(panels) == 1 else (3.5 * across, 2.75 * down + 0.4)
        figure = Figure(figsize=size, layout="constrained")
        grid = figure.add_gridspec(down, 2 * across)
        for at, (sort, query) in enumerate(panels):
            row, left = at // across, 2 * (at % across)
            alone = at == len(panels) - 1 and left == 0 and across > 1
            axes = figure.add_subplot(grid[row, left + alone : left + alone + 2])
            lines = [
                axes.plot(*points.curve_points(result, name, sort, query), **line_style(at))[0]
                for at, name in enumerate(names)
            ]
            if sort == "raw" and query is not None:
                for line, x, y, k in points.labels_of([points.raw_points(result, name, query) for name in names]):
                    axes.text(x, y, str(k), color=_COLOURS[line % 8], fontsize=7, ha="center", va="center")
            if query is None:
                others = [
                    axes.plot(result.levels, means[name], color="#c4c4c4", linewidth=0.6, zorder=1)[0]
                    for name in means
                    if name not in names
                ]
                lines += others[:1]
            title = (
                f"Mean of {counted(len(result.queries), 'query')}"
                if query is None
                else _wrapped(f"{query}: {sort}", 34)
            )
            _frame(axes, title, interpolated=sort != "raw")
        _legend(figure, lines, [*names, counted(len(means) - len(names), "other run")][: len(lines)])
    return figure


def _legend(figure: Figure, lines: Sequence[Any], names: Sequence[str]) -> None:
    """Names are wrapped and never cut, and the figure grows to hold them."""
    room = int(figure.get_figwidth() * 12.5)  # in narrow characters
    widest = max(map(cell_len, names))
    across = max(min(len(lines), 3, room // (widest + 10)), 1)
    labels = [_wrapped(name, room - 12) for name in names]
    rows = sum(label.count("\n") + 1 for label in labels) / across
    figure.set_figheight(figure.get_figheight() + 0.18 * max(rows - 1, 0))
    figure.legend(lines, labels, loc="outside lower center", ncols=across, handlelength=3.5)


def _against_budget(budgets: Budgets, names: Sequence[str]) -> Figure:
    panels = [("Budget in characters", budgets.chars, budgets.by_chars), ("Chunks, k", budgets.ks, budgets.by_k)]
    panels = [each for each in panels if each[1]]
    with mpl.rc_context(_STYLE):
        figure = Figure(figsize=(3.7 * len(panels), 3.5), layout="constrained")
        for axes, (label, sizes, runs) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
            lines = [
                axes.plot(sizes, runs[name], **line_style(at), markevery=max(len(sizes) // 12, 1))[0]
                for at, name in enumerate(names)
            ]
            axes.set(xlim=(0, None), ylim=(-0.03, 1.03), xlabel=label, ylabel="Mean SpanRecall")
            axes.xaxis.get_major_locator().set_params(integer=True)
            axes.grid(color="#e4e4e4", linewidth=0.6)
        _legend(figure, lines, names)
    return figure


def _against_k(result: Curves, queries: Sequence[str] | None) -> Figure:
    """Precision and recall at each rank: a row of panels for each query or, with none, for the mean of all."""
    names = list(result.found)[:MOST_LINES]
    rows: Sequence[str | None] = queries or (None,)
    with mpl.rc_context(_STYLE):
        figure = Figure(figsize=(7, 2.6 * len(rows) + 0.4), layout="constrained")
        for panels, query in zip(figure.subplots(len(rows), 2, squeeze=False), rows, strict=True):
            tables = [
                points.mean_by_rank(result, name) if query is None else points.ranks_of(result, name, query)
                for name in names
            ]
            for axes, measure in zip(panels, ("precision", "recall"), strict=True):
                styles = [line_style(at) | {"markevery": max(len(each) // 15, 1)} for at, each in enumerate(tables)]
                lines = [
                    axes.plot(each["k"], each[measure], **style)[0] for each, style in zip(tables, styles, strict=True)
                ]
                title = f"Mean of {counted(len(result.queries), 'query')}" if query is None else _wrapped(query, 34)
                axes.set(ylim=(-0.03, 1.05), xlabel="Rank k", ylabel=f"{measure.capitalize()} at k", title=title)
                axes.xaxis.get_major_locator().set_params(integer=True)
                axes.grid(color="#e4e4e4", linewidth=0.6)
        _legend(figure, lines, names)
    return figure


def means(names: Sequence[str], values: Array, limits: Array, measure: str) -> Figure:
    """Each run's mean with its interval, best first."""
    order, labels = values.argsort(), [_wrapped(name, 36) for name in names]
    tallest = max(label.count("\n") for label in labels)
    with mpl.rc_context(_STYLE):
        figure = Figure(figsize=(7, 0.9 + (0.21 + 0.15 * tallest) * len(names)), layout="constrained")
        axes = figure.subplots()
        errors = np.abs(limits[order].T - values[order])
        axes.errorbar(
            values[order], np.arange(len(names)), xerr=errors, fmt="o", color=_COLOURS[0], markersize=4, linewidth=1.1
        )
        axes.set_yticks(np.arange(len(names)), [labels[at] for at in order])
        axes.set(xlabel=f"Mean {_wrapped(measure, 60)}", ylim=(-0.7, len(names) - 0.3))
        axes.grid(axis="x", color="#e4e4e4", linewidth=0.6)
    return figure


def differences(diffs: Mapping[str, Array], measure: str) -> Figure:
    """For each comparison, the queries from the largest gain to the largest loss."""
    across = min(len(diffs), 2)
    down = -(-len(diffs) // across)
    with mpl.rc_context(_STYLE):
        figure = Figure(figsize=(7, 2.3 * down), layout="constrained")
        reach = 1.08 * max(np.abs(each).max() for each in diffs.values()) or 1
        for at, (title, each) in enumerate(diffs.items(), 1):
            axes = figure.add_subplot(down, across, at)
            edges, gains, losses = points.bars_of(each)
            axes.stairs(gains, edges, fill=True, color=_COLOURS[0])
            axes.stairs(losses, edges, fill=True, color=_COLOURS[1])
            axes.axhline(0, color="black", linewidth=0.6)
            axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
            axes.set(
                title=_wrapped(title, 72 // across),
                xlabel="Queries, from gain to loss",
                ylabel=_wrapped(f"Change in {measure}", 24),
            )
            axes.set(ylim=(-reach, reach), xlim=(0, len(each)))
    return figure


def tuning(result: Tuning) -> Figure:
    """Score against setting, or else the best settings in order, beside the held-out score and the baseline's."""
    found, best = lines_of(result), sorted(result.means, key=result.means.__getitem__)[-30:]
    with mpl.rc_context(_STYLE):
        figure = Figure(figsize=(6, 4 if found else 1.6 + 0.2 * len(best)), layout="constrained")
        axes, measure = figure.add_subplot(), _wrapped(result.measure, 60)
        if found:
            lines = {
                name: axes.plot(*np.transpose(each), **line_style(at))[0]
                for at, (name, each) in enumerate(found[1].items())
            }
            axes.set(xlabel=_wrapped(found[0], 60), ylabel=measure)
        else:
            lines = {
                "All queries": axes.plot(
                    [result.means[name] for name in best], range(len(best)), "o", color=_COLOURS[0]
                )[0]
            }
            axes.set_yticks(range(len(best)), [_wrapped(name, 60, 2) for name in best])
            axes.set(xlabel=measure)
        level = axes.axhline if found else axes.axvline
        lines["Held out"] = level(result.held_out, color="#000000", linewidth=1, linestyle="--")
        lines[f"Baseline, {result.gain.baseline}"] = level(
            result.baseline_mean, color="#777777", linewidth=1, linestyle=":"
        )
        axes.grid(color="#e4e4e4", linewidth=0.6)
        _legend(figure, list(lines.values()), list(lines))
    return figure


def image(figure: Figure, form: str, *, text_as_text: bool = False) -> tuple[bytes, bool]:
    """The figure's bytes, the same each time, and whether the font lacked a character."""
    buffer = io.BytesIO()
    settings: Any = {
        "pdf.fonttype": 42,
        "svg.hashsalt": "searchjudge",
        "svg.fonttype": "none" if text_as_text else "path",
    }
    undated: Any = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(form)
    with mpl.rc_context(settings), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure.savefig(buffer, format=form, dpi=200, metadata=undated)
    return buffer.getvalue(), any("Glyph" in str(each.message) for each in caught)


def as_file(figure: Figure, path: FilePath) -> tuple[bytes, list[Note]]:
    """The figure in the format that the name implies."""
    if (form := Path(path).suffix[1:].lower()) not in (forms := ("svg", "png", "pdf")):
        raise InputError(f"A plot cannot end as {path} does.", kind="output", choices=forms)
    data, lacking = image(figure, form)
    if lacking and form == "svg":  # leave those characters to the viewer's fonts
        return image(figure, form, text_as_text=True)[0], []
    text = "the font lacks some characters. Save as SVG, or set matplotlib's font.family."
    return data, [note("output", text, place=Place(os.fspath(path)))] if lacking else []
