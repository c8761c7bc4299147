"""What is in this file, how will it be read, and what is wrong with it?"""

from collections.abc import Iterable
from typing import Any, Unpack

from searchjudge.api.calls import public
from searchjudge.api.keywords import File, GradeOptions
from searchjudge.api.shown import Result
from searchjudge.errors import InputError, Voice
from searchjudge.formats.load import is_file
from searchjudge.formats.options import Options, Reading
from searchjudge.inputs.given import several
from searchjudge.inputs.inspecting import inspected
from searchjudge.render.inspections import parts
from searchjudge.render.views import Part
from searchjudge.results import inspection


class Inspection(Result, inspection.Inspection):
    """Its `files` each have `file`, `kind`, `format`, `columns`, `rows`, `queries`, `runs`, `problems` and `notes`.

    >>> (file,) = sj.inspect("examples/two-engines.csv").files
    >>> file.kind, file.rows, file.runs, file.problems
    ('both', 40, ['Google', 'Lycos'], [])
    """

    def _parts(self, digits: int, voice: Voice) -> list[Part]:
        return parts(self, voice)

    def _worded(self, data: dict[str, Any], voice: Voice) -> dict[str, Any]:
        for shown, file in zip(data["files"], self.files, strict=True):
            shown |= {
                name: [each.message.worded(voice) for each in getattr(file, name)] for name in ("problems", "notes")
            }
        return super()._worded(data, voice)


@public
def inspect(files: File | Iterable[File], **options: Unpack[GradeOptions]) -> Inspection:
    """Read each file as a command would, and list its problems. One that cannot be read does not stop the others.

    files: a file, a folder, or a list of those.
    options: see `GradeOptions`.

    >>> sj.inspect("examples/two-engines.csv").files[0].columns["grade"]
    'relevant'
    """
    given = several(files if is_file(files) or not isinstance(files, Iterable) else list(files))
    if not all(map(is_file, given)):
        raise InputError("must be a file, a folder, or a list of those.", subject="files")
    reading = Reading(Options(**options))
    found = inspected(given, reading)
    if not any(each.problems for each in found):
        reading.check_columns()
    return Inspection(found)
