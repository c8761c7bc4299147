"""What a comparison and a gate share: the sheet of pairs that would decide them."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from searchjudge.api.calls import public
from searchjudge.api.shown import Result, Summary, shown_as
from searchjudge.disk import FilePath
from searchjudge.errors import Note, counted, note, remedy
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
        """Write the pairs to judge as a sheet. Filled in, it can be given along with the old judgments.

        path: the sheet to write.
        force: overwrite it, unless it is one of the inputs.
        """
        guard(path, [self], force=force)
        *notes, done = _write(self.evidence, path)
        return Summary(done, {"output": os.fspath(path), "pairs": len(self.evidence.todo)}, notes=notes)


def guard_todo(todo: FilePath | None, arguments: Iterable[object], options: Options, *, force: bool) -> None:
    if todo is not None:
        check_sheet_name(todo)
        guard(todo, arguments, options, force=force)


def finished(kind: type[Public], result: evidence.Judgeable, inputs: Inputs, todo: FilePath | None) -> Public:
    """The result with its text, and with its sheet written if one was asked for."""
    result = replace(result, evidence=with_text(result.evidence, inputs))
    return shown_as(kind, result, inputs.notes(), [] if todo is None else _write(result.evidence, todo))


def _write(found: evidence.Evidence, path: FilePath) -> list[Note]:
    scale, count = range(int(found.top_grade) + 1), len(found.todo)
    notes = write_pool(found.todo, path, scale if len(scale) < 12 else ())
    then = [remedy("Once the grades are filled in", judgments=[None, os.fspath(path)])] if count else []
    return [*notes, note("done", f"Wrote {counted(count, 'pair')} to judge to {path}.", *then)]
