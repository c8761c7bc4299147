"""The guard that keeps every output off every input, and off other people's work."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from searchjudge.disk import FilePath, refuse_database
from searchjudge.errors import InputError, Place, remedy
from searchjudge.formats.options import Options

MOST_INPUTS = 10_000  # a longer list or dict holds queries or records, not files


def files_among(arguments: Iterable[object], options: Options | None = None) -> list[str]:
    """The full path of every file that these arguments, or the reading options, name."""
    named = [] if options is None else [options.chunks, options.model_labels]
    return [os.path.abspath(path) for each in (*arguments, *named) for path in _files(each)]


def _files(given: object, levels: int = 2) -> Iterator[FilePath]:
    if isinstance(given, str) and given == "-":
        yield "/dev/stdin"
    elif isinstance(given, str | os.PathLike):
        if os.path.isdir(given):
            yield from Path(given).iterdir()
        elif os.path.isfile(given):
            yield given
    elif hasattr(given, "read"):
        yield from _files(getattr(given, "name", None), 0)
    elif levels and isinstance(given, Mapping | list | tuple) and len(given) <= MOST_INPUTS:
        members = list(given.values() if isinstance(given, Mapping) else given)
        if levels == 2 or (members and any(_files(members[0], 0))):  # one query's ids are not worth a look each
            for each in members:
                yield from _files(each, levels - 1)


def guard(output: FilePath | None, inputs: Iterable[object], options: Options | None = None, *, force: bool) -> None:
    """Call it before any work. `inputs` are the call's other arguments. Not even `force` overwrites one, or a study."""
    if output is None or not os.path.isfile(output):
        return
    refuse_database(output)
    for path in files_among(inputs, options):
        with suppress(OSError):
            if os.path.samefile(path, output):
                problem = f"{output} is also an input, and would be lost. Choose another name for the output."
                raise InputError(problem, kind="output", place=Place(os.fspath(output)))
    if not force and os.path.getsize(output):
        raise InputError(
            f"{output} exists, and may hold someone's work. Choose another name.",
            remedy("To overwrite it", force=True),
            kind="output",
            place=Place(os.fspath(output)),
        )
