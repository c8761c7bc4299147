"""Opening the workbench: which study that means, and what the named files are."""

import getpass
import os
from collections.abc import Sequence
from pathlib import Path

from searchjudge.api.calls import public
from searchjudge.disk import FilePath, is_database, refuse_database
from searchjudge.engines.search import Engine
from searchjudge.engines.settings import keys_in, load
from searchjudge.errors import InputError, Place, listed
from searchjudge.formats.files import files_in, is_study_name, stem
from searchjudge.study.store import Store, unused
from searchjudge.web.addresses import Address
from searchjudge.web.server import Server, allow_pictures
from searchjudge.web.workshop import Opening

ENDING = ".workbench.db"


@public
def open_workbench(
    files: Sequence[FilePath] | FilePath = (), *, port: int = 0, allow_images: Sequence[str] = ()
) -> Server:
    """A server for the workbench, on this machine alone, with a lead's link for the local user.

    files: any of a study (.db), which is made if need be; engine files (.toml); and runs, judgments, queries and
        documents to add. With no study, it is one in the working folder that is named after the first file or, with
        no file at all, the one that was used last.
    port: by default the study's last one, or any that is free.
    allow_images: hosts from which the pages may load the results' pictures. The study remembers them.

    >>> with sj.open_workbench(["examples/two-engines.csv"]) as server:
    ...     server.study, len(server.links)
    ('two-engines.workbench.db', 1)
    """
    named = [Path(each) for each in ([files] if isinstance(files, str | os.PathLike) else files)]
    paths = [each for path in named for each in (files_in(path) if path.is_dir() else [path])]
    studies = [path for path in paths if is_study_name(path) or is_database(path)]
    if len(studies) > 1:
        raise InputError(f"The workbench opens one study, but there are more: {listed(studies)}.", kind="ambiguous")
    engines = [path for path in paths if path.suffix.lower() == ".toml"]
    data = list(dict.fromkeys(path for path in paths if path not in (*studies, *engines)))
    for path in data:
        _check_readable(path)
    opening, path = Opening(data, _engines(engines)), studies[0] if studies else _study_for(named)
    is_new = not path.exists()
    study = Store(path, create=is_new)
    try:
        allow_pictures(study, allow_images)
        server = Server(study, Address(port=port), (), [getpass.getuser()], opening)
    except InputError:
        study.close()
        if is_new:
            path.unlink()
        raise
    server.notes = [each for each in server.notes if each.kind != "caution"]  # that the user has been here before
    return server


def _check_readable(path: Path) -> None:
    if not path.is_file() or not os.access(path, os.R_OK):
        raise InputError(
            f"Cannot read {path}: it is no readable file. Check the path.", kind="unreadable", place=Place(str(path))
        )
    refuse_database(path)


def _engines(paths: Sequence[Path]) -> dict[str, dict[str, object]]:
    """Each is checked now, while there is a terminal to say what is wrong with it."""
    engines: dict[str, dict[str, object]] = {}
    for path in paths:
        Engine(load(path))
        engines[unused(path.stem, engines)] = keys_in(path)
    return engines


def _study_for(named: Sequence[Path]) -> Path:
    """Another first file gets another study, so that two collections never mix unasked."""
    if named:
        return Path((stem(str(named[0].resolve())) or "new") + ENDING)
    return max(Path().glob(f"*{ENDING}"), key=lambda each: each.stat().st_mtime, default=Path(f"new{ENDING}"))
