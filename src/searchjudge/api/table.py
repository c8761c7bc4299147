"""What are precision and recall at each rank?"""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import polars as pl

from searchjudge.api.calls import public
from searchjudge.api.keywords import Input, JudgmentOptions
from searchjudge.api.shown import Result, shown_as
from searchjudge.disk import FilePath
from searchjudge.errors import InputError, Note, Voice, note, remedy
from searchjudge.evaluation.scores import checked_cutoffs, find_hits, table_of
from searchjudge.formats.files import replacing
from searchjudge.formats.options import Options, Reading
from searchjudge.inputs.loading import load
from searchjudge.inputs.outputs import guard
from searchjudge.render import workbooks
from searchjudge.render.ranks import table_parts
from searchjudge.render.views import Part
from searchjudge.results import ranks


class RankTable(Result, ranks.RankTable):
    """Precision, recall and F of each run and query, at each rank or at chosen cutoffs.

    >>> sj.table("examples/two-engines.csv", at=5).subset(["q2"]).rows.select("run", "query_id", "precision").rows()
    [('Google', 'q2', 0.8), ('Lycos', 'q2', 0.6)]
    """

    _digits = 2

    def _parts(self, digits: int, voice: Voice) -> list[Part]:
        return table_parts(self, digits)

    def _csv_frame(self) -> pl.DataFrame:
        return self.to_frame().rename({"query_id": "query"})  # as in JSON


@public
def table(
    judgments: Input,
    runs: Input | None = None,
    *,
    at: Iterable[int] | int | None = None,
    rel: float = 1,
    output: FilePath | None = None,
    force: bool = False,
    **options: Unpack[JudgmentOptions],
) -> RankTable:
    """Precision, recall and F at each rank, for each run and query.

    judgments, runs: as for `evaluate`.
    at: only these cutoffs.
    rel: the least grade that is relevant.
    output: also save the tables, with charts, as this .xlsx workbook.
    force: overwrite it.
    options: see `JudgmentOptions`.

    >>> sj.table({"q": ["a", "c"]}, {"q": ["a", "b", "c"]}).rows["recall"].to_list()
    [0.5, 0.5, 1.0]
    """
    cutoffs, reading = checked_cutoffs(at), Reading(Options(**options))
    if output is not None and not is_workbook_name(output):
        raise InputError(f"The tables are saved as a workbook, so end {output} in .xlsx.", kind="output")
    guard(output, [judgments, runs], reading.options, force=force)
    inputs = load(judgments, runs, reading)
    if inputs.judgments.evidence is not None:
        by_budget = remedy("For recall at each k", command="curve", judgments=None, runs=None)
        raise InputError(
            "A table by rank needs judgments by id, but this gold is evidence.", by_budget, kind="mismatch"
        )
    hits, notes = find_hits(inputs.judgments, inputs.runs, rel)
    result = table_of(inputs.judgments, hits, cutoffs)
    if output is not None:
        notes += save_workbook(workbooks.of_table(result), inputs.notes() + notes, output)
    return shown_as(RankTable, result, inputs.notes(), notes)


def is_workbook_name(path: FilePath) -> bool:
    return Path(path).suffix.lower() == ".xlsx"


def save_workbook(sheets: list[workbooks.Sheet], notes: list[Note], path: FilePath) -> list[Note]:
    data = workbooks.workbook(sheets, [replace(each.message, remedies=()).worded() for each in dict.fromkeys(notes)])
    with replacing(path) as file:
        file.write(data)
    return [note("done", f"Wrote {path}.")]
