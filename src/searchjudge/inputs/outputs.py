"""The guard that keeps every output off every input, and off other people's work."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from searchjudge.disk import FilePath, refuse_database
from searchjudge.errors import InputError, Place, remedy
from searchjudge.formats.options import Options

MOST_INPUTS = 2000  # a longer list or dict holds queries or records, not files


def files_among(arguments: Iterable[object], options: Options | None = None) -> list[str]:
    """The full path of every file that these arguments, or the reading options, name."""
    named = [] if options is None else [options.chunks, options.model_labels, options.catalogue]
    return [os.path.abspath(path) for each in (*arguments, *named) for path in _files(each)]


def _files(given: object, levels: int = 2) -> Iterator[FilePath]:
    if isinstance(given, dict | list | tuple | Mapping):
        members = given.values() if isinstance(given, dict | Mapping) else given
        if not levels or not 0 < len(given) <= MOST_INPUTS:
            return
        first = next(iter(members))
        if levels == 2:
            may_name_files = type(first) is not dict or set(map(type, members)) != {dict}
        else:  # not a look at each id
            may_name_files = not isinstance(first, float | int) and any(_files(first, 0))
        for each in members if may_name_files else ():
            yield from _files(each, levels - 1)
    elif isinstance(given, str) and given == "-":
        yield "/dev/stdin"
    elif isinstance(given, str | os.PathLike):
        if "\0" not in str(given) and os.access(given, os.F_OK):
            yield from Path(given).iterdir() if os.path.isdir(given) else [given]
    elif hasattr(given, "read"):
        yield from _files(getattr(given, "name", None), 0)
    else:
        yield from getattr(given, "__dict__", {}).get("_files", ())  # `api.calls` notes them on what was read before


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
