"""How does precision fall as recall rises?"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Unpack

import polars as pl

from searchjudge.api.calls import public
from searchjudge.api.keywords import Input, JudgmentOptions, Keyed
from searchjudge.api.plotting import saved, warn
from searchjudge.api.shown import Result, shown_as
from searchjudge.api.table import is_workbook_name, save_workbook
from searchjudge.choices import PlotKind
from searchjudge.disk import FilePath
from searchjudge.errors import InputError, Note, Voice, remedy
from searchjudge.evaluation.notes import notes_on
from searchjudge.evaluation.scores import budget_curves, checked_cutoffs, checked_levels, curves_of, find_hits
from searchjudge.evaluation.scoring import measure_runs
from searchjudge.formats.options import Options, Reading
from searchjudge.inputs.loading import load
from searchjudge.inputs.outputs import guard
from searchjudge.render import workbooks
from searchjudge.render.curves import parts
from searchjudge.render.views import Part
from searchjudge.results import ranks

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Curves(Result, ranks.Curves):
    """Interpolated precision at recall `levels`, for each query and averaged.

    >>> curves = sj.curve("examples/two-engines.csv", levels=[0, 0.3])
    >>> curves.subset(["q1"]).mean
    {'Google': [0.75, 0.75], 'Lycos': [1.0, 0.75]}
    >>> len(curves.plot("curves.svg", kind="mean").axes)
    1
    """

    _digits = 2

    def _parts(self, digits: int, voice: Voice) -> list[Part]:
        return parts(self, digits)

    def _csv_frame(self) -> pl.DataFrame:
        return self.to_frame().rename({"query_id": "query"}, strict=False)  # as in the table by rank

    @public
    def plot(self, path: FilePath | None = None, kind: PlotKind = "all", queries: Sequence[str | int] = ()) -> "Figure":
        """A matplotlib figure.

        path: also save it there, as .svg, .png or .pdf.
        kind: the "raw" curves, the "interpolated" ones, the runs' "mean" curves, or "all" of those; or "ranks",
            for precision and recall against k.
        queries: those to plot. By default all, unless there are more than six.
        """
        guard(path, [self], force=True)
        figure, notes = _plotted(self, path, kind, queries)
        warn(notes)
        return figure


def _plotted(
    curves: ranks.Curves, path: FilePath | None, kind: PlotKind, queries: Sequence[str | int]
) -> tuple["Figure", list[Note]]:
    from searchjudge.render import plots  # it loads matplotlib

    figure = plots.curves(curves, kind, list(map(str, [queries] if isinstance(queries, str) else queries)))
    return figure, saved(figure, path)


@public
def curve(
    judgments: Input,
    runs: Input | None = None,
    *,
    at: Iterable[int] | int | None = None,
    levels: Iterable[float] | None = None,
    rel: float = 1,
    per_query: bool = False,
    output: FilePath | None = None,
    kind: PlotKind = "all",
    query: Sequence[str | int] = (),
    force: bool = False,
    docs: Keyed | None = None,
    **options: Unpack[JudgmentOptions],
) -> Curves:
    """Interpolated precision at recall levels or, where the gold is evidence, recall against the budget and against k.

    judgments, runs: as for `evaluate`.
    at: interpolate from the precision at these cutoffs alone.
    levels: the recall levels, by default 0, 0.1, ..., 1.
    rel: the least grade that is relevant.
    per_query: also show each query when the result is printed.
    output, kind, query: where to save a plot, which curves to plot, and for which queries, as in `Curves.plot`.
        A name that ends in .xlsx gets a workbook of the tables, with charts.
    force: overwrite a workbook. A plot is always overwritten.
    docs: the documents in which to find passages and chunks.
    options: see `JudgmentOptions`.

    >>> sj.curve({"q": ["a", "d"]}, {"q": ["a", "b", "c", "d"]}, levels=[0.5, 1]).mean
    {'run': [1.0, 0.5]}
    """
    if output is None and (query or kind != "all"):
        raise InputError(
            "is for a plot.", remedy("To save one", output="curves.png"), subject="query" if query else "kind"
        )
    reading, cutoffs, recalls = Reading(Options(**options)), checked_cutoffs(at), checked_levels(levels)
    guard(
        output, [judgments, runs, docs], reading.options, force=force or output is None or not is_workbook_name(output)
    )
    inputs = load(judgments, runs, reading, docs=docs)
    if inputs.judgments.evidence is None:
        hits, notes = find_hits(inputs.judgments, inputs.runs, rel)
        result = curves_of(inputs.judgments, hits, recalls, cutoffs, show_queries=per_query)
    else:
        measured = measure_runs(inputs.judgments, inputs.runs, [])
        result, notes = budget_curves(measured, cutoffs), notes_on(inputs.judgments, measured, [])
    if output is not None and is_workbook_name(output):
        notes += save_workbook(workbooks.of_curves(result), inputs.notes() + notes, output)
    elif output is not None:
        notes += _plotted(result, output, kind, query)[1]
    return shown_as(Curves, result, inputs.notes(), notes)
