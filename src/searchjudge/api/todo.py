"""What a comparison and a gate share: the sheet of pairs that would decide them."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

import polars as pl

from searchjudge.api.calls import public
from searchjudge.api.shown import Result, Summary, shown_as
from searchjudge.disk import FilePath, is_database
from searchjudge.errors import Note, counted, note, remedy
from searchjudge.formats.files import is_study_name
from searchjudge.formats.options import Options
from searchjudge.formats.write import check_sheet_name, write_pool
from searchjudge.inputs.loading import Inputs
from searchjudge.inputs.outputs import guard
from searchjudge.inputs.texts import with_text
from searchjudge.results import evidence

Public = TypeVar("Public", bound="Judgeable")


class Judgeable(Result, evidence.Judgeable):
    @public
    def write_todo(self, path: FilePath, *, force: bool = False) -> Summary:
        """Write the pairs to judge as a sheet, which can then be given along with the old judgments; or queue them.

        path: the sheet to write, or a study that gets the next round.
        force: overwrite a sheet, unless it is one of the inputs.
        """
        guard_todo(path, [self], None, force=force)
        *notes, done = written(self.evidence.todo, self.evidence.round, self.evidence.top_grade, path)
        return Summary(done, {"output": os.fspath(path), "pairs": len(self.evidence.todo)}, notes=notes)


def guard_todo(todo: FilePath | None, arguments: Iterable[object], options: Options | None, *, force: bool) -> None:
    if todo is not None and not (is_study_name(todo) and is_database(todo)):
        check_sheet_name(todo)
        guard(todo, arguments, options, force=force)


def finished(kind: type[Public], result: evidence.Judgeable, inputs: Inputs, todo: FilePath | None) -> Public:
    """The result with its text, and with its sheet written if one was asked for."""
    found = with_text(result.evidence, inputs)
    notes = [] if todo is None else written(found.todo, found.round, found.top_grade, todo)
    return shown_as(kind, replace(result, evidence=found), inputs.notes(), notes)


def written(pairs: pl.DataFrame, round: int | None, top_grade: float, path: FilePath) -> list[Note]:
    if is_study_name(path):
        from searchjudge.judging.queueing import enqueue_pairs

        wanted = pairs if round is None else pairs.head(round)
        added = enqueue_pairs(path, wanted)
        already = f" It has {len(wanted) - added:,} more of them already." if added < len(wanted) else ""
        return [note("done", f"Added {counted(added, 'pair')} to the queue of {path}.{already}")]
    scale, count = range(int(top_grade) + 1), len(pairs)
    notes = write_pool(pairs, path, scale if len(scale) < 12 else ())
    then = [remedy("Once the grades are filled in", judgments=[None, os.fspath(path)])] if count else []
    first = f" Judge the first {round:,} or more, and skip none that you can judge." if round and round < count else ""
    return [*notes, note("done", f"Wrote {counted(count, 'pair')} to judge to {path}.{first}", *then)]
