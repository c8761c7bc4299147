"""Figures. Lines differ in marker and dash as well as in colour, so that they survive a black-and-white printer."""

import io
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import matplotlib as mpl
import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from searchjudge.choices import PlotKind
from searchjudge.data.arrays import Array
from searchjudge.disk import FilePath
from searchjudge.errors import InputError, Note, Place, counted, listed, note, one_of, quoted, remedy
from searchjudge.measures.by_rank import by_rank
from searchjudge.render.views import printable
from searchjudge.results.ranks import Curves

MOST_LINES, MOST_PANELS = 8, 6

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


def _text(label: str, longest: int = 40) -> str:
    """A user's text, short enough to fit, and never read as mathematics."""
    label = printable(label)
    return (label if len(label) <= longest else label[: longest - 3] + "...").replace("$", r"\$")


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
    means = result.mean
    names = sorted(means, key=lambda name: -sum(means[name]))[:MOST_LINES] if len(means) > MOST_LINES else list(means)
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
                axes.plot(*_points(result, name, sort, query), **line_style(at))[0] for at, name in enumerate(names)
            ]
            if sort == "raw" and query is not None:
                _label_points(axes, [_raw_points(result, name, query) for name in names])
            if query is None:
                others = [
                    axes.plot(result.levels, means[name], color="#c4c4c4", linewidth=0.6, zorder=1)[0]
                    for name in means
                    if name not in names
                ]
                lines += others[:1]
            title = (
                f"Mean of {counted(len(result.queries), 'query')}" if query is None else f"{_text(query, 28)}: {sort}"
            )
            _frame(axes, title, interpolated=sort != "raw")
        _legend(figure, lines, [*map(_text, names), f"{counted(len(means) - len(names), 'other run')}"][: len(lines)])
    return figure


def _legend(figure: Figure, lines: Sequence[Any], labels: Sequence[str]) -> None:
    across = min(len(lines), 3 if max(map(len, labels)) < 22 else 2)
    figure.legend(lines, labels, loc="outside lower center", ncols=across, handlelength=3.5)


def _points(result: Curves, name: str, sort: str, query: str | None) -> tuple[Any, Any]:
    if query is None:
        return result.levels, result.values[name].mean(axis=1)
    if sort == "interpolated":
        return result.levels, result.values[name][:, result.queries.index_of(query)]
    rows = _raw_points(result, name, query)
    return rows["recall"], rows["precision"]


def _by_rank(result: Curves, name: str, query: str) -> pl.DataFrame:
    is_this = np.arange(len(result.queries)) == result.queries.index_of(query)
    hits = result.found[name].hits(result.queries).top(np.where(is_this, 2**31, 0))
    return by_rank(hits, result.cutoffs).filter(query=query)


def _raw_points(result: Curves, name: str, query: str) -> pl.DataFrame:
    rows = _by_rank(result, name, query).filter(
        pl.col("hits") > 0
    )  # before the first relevant result there is no point
    found = rows["hits"]
    is_corner = found.ne_missing(found.shift(1)) | found.ne_missing(found.shift(-1))
    return rows.filter(is_corner) if len(rows) > 50 else rows


def _label_points(axes: Axes, lines: Sequence[pl.DataFrame]) -> None:
    """Each point's k, where it covers no other label and no point."""
    points = [
        (at, *row) for at, rows in enumerate(lines) for row in rows.select("k", "recall", "precision").iter_rows()
    ]
    taken = [(recall, precision, 0.04) for _, _, recall, precision in points]  # with the room that each needs
    for at, k, recall, precision in sorted(points, key=lambda point: (point[1] % 5 != 0, point[1])):  # round ones first
        is_on_a_drop = any(each[0] == at and each[1] < k and each[2] == recall for each in points)
        for right, up in [(0, 0.065), (0, -0.065), (0.045, 0), (-0.045, 0)][2 * is_on_a_drop :]:
            x, y = recall + right, precision + up
            if all(abs(x - other_x) > room or abs(y - other_y) > 1.25 * room for other_x, other_y, room in taken):
                taken.append((x, y, 0.058))
                axes.text(x, y, str(k), color=_COLOURS[at % 8], fontsize=7, ha="center", va="center")
                break


def _against_k(result: Curves, queries: Sequence[str] | None) -> Figure:
    """Precision and recall at each rank: a row of panels for each query or, with none, for the mean of all."""
    names = list(result.found)[:MOST_LINES]
    rows: Sequence[str | None] = queries or (None,)
    with mpl.rc_context(_STYLE):
        figure = Figure(figsize=(7, 2.6 * len(rows) + 0.4), layout="constrained")
        for panels, query in zip(figure.subplots(len(rows), 2, squeeze=False), rows, strict=True):
            tables = [_mean_by_rank(result, name) if query is None else _by_rank(result, name, query) for name in names]
            for axes, measure in zip(panels, ("precision", "recall"), strict=True):
                styles = [line_style(at) | {"markevery": max(len(each) // 15, 1)} for at, each in enumerate(tables)]
                lines = [
                    axes.plot(each["k"], each[measure], **style)[0] for each, style in zip(tables, styles, strict=True)
                ]
                title = f"Mean of {counted(len(result.queries), 'query')}" if query is None else _text(query, 36)
                axes.set(ylim=(-0.03, 1.05), xlabel="Rank k", ylabel=f"{measure.capitalize()} at k", title=title)
                axes.xaxis.get_major_locator().set_params(integer=True)
                axes.grid(color="#e4e4e4", linewidth=0.6)
        _legend(figure, lines, list(map(_text, names)))
    return figure


def _mean_by_rank(result: Curves, name: str) -> pl.DataFrame:
    deepest = max(int(each.retrieved.max(initial=1)) for each in result.found.values())
    cutoffs = result.cutoffs or np.unique(np.linspace(1, deepest, 100).round().astype(int)).tolist()
    rows = by_rank(result.found[name].hits(result.queries), cutoffs)
    return rows.group_by("k").agg(pl.col("precision", "recall").mean()).sort("k")


def means(names: Sequence[str], values: Array, limits: Array, measure: str) -> Figure:
    """Each run's mean with its interval, best first."""
    order = values.argsort()
    with mpl.rc_context(_STYLE):
        figure = Figure(figsize=(7, 0.9 + 0.21 * len(names)), layout="constrained")
        axes = figure.subplots()
        errors = np.abs(limits[order].T - values[order])
        axes.errorbar(
            values[order], np.arange(len(names)), xerr=errors, fmt="o", color=_COLOURS[0], markersize=4, linewidth=1.1
        )
        axes.set_yticks(np.arange(len(names)), [_text(names[at]) for at in order])
        axes.set(xlabel=f"Mean {_text(measure)}", ylim=(-0.7, len(names) - 0.3))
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
            edges = np.unique(np.linspace(0, len(each), 401).round().astype(int))  # a few hundred steps show any number
            heights = np.sort(each)[::-1][edges[:-1]]
            axes.stairs(np.maximum(heights, 0), edges, fill=True, color=_COLOURS[0])
            axes.stairs(np.minimum(heights, 0), edges, fill=True, color=_COLOURS[1])
            axes.axhline(0, color="black", linewidth=0.6)
            axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
            axes.set(title=_text(title, 45), xlabel="Queries, from gain to loss", ylabel=f"Change in {_text(measure)}")
            axes.set(ylim=(-reach, reach), xlim=(0, len(each)))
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
