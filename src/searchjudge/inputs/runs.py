"""The runs in a call's arguments, and what each is called."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any

from searchjudge.data.runs import RespelledRun, Run
from searchjudge.errors import InputError, Place, remedy
from searchjudge.formats import load
from searchjudge.formats.files import is_path, stem
from searchjudge.formats.options import Reading
from searchjudge.formats.table_runs import runs_in
from searchjudge.inputs.dataset import Dataset
from searchjudge.inputs.given import is_named_run, is_nothing, several

Found = tuple[Run, Any]  # a run, and the input that it came from


def read_runs(given: Any, dataset: Dataset, reading: Reading) -> list[Run]:
    """The runs in one input, a list of inputs, or {name: input}. With none, those in the judgments' own sheet."""
    if (
        isinstance(given, list)
        and given
        and isinstance(given[0], str)
        and "@" in given[0]
        and not os.path.exists(given[0])
    ):
        raise InputError(
            f"There is no file {given[0]}.", remedy("If it is a measure", measures=given[0]), kind="unreadable"
        )
    if is_nothing(given):
        found: list[Found] = [(run, None) for run in _own_runs(dataset, reading)]
    elif isinstance(given, Mapping) and given and all(map(is_named_run, given.values())):
        found = [(run, None) for name, each in given.items() for run in _named(str(name), each, reading)]
    else:
        found = [(run, item) for item in several(given) for run in _read(item, reading, "run")]
    runs = _told_apart(found) if len(found) > 1 else [found[0][0]]
    return [_as_documents(run, dataset, reading) for run in runs] if dataset.chunks else runs


def _read(item: Any, reading: Reading, name: str) -> list[Run]:
    return [item] if isinstance(item, Run) else load.runs(item, reading, name)


def _named(name: str, given: Any, reading: Reading) -> list[Run]:
    runs = [run for item in several(given) for run in _read(item, reading, name)]
    return [renamed(run, f"{name}/{run.name}" if len(runs) > 1 else name) for run in runs]


def _own_runs(dataset: Dataset, reading: Reading) -> list[Run]:
    sheet, name = dataset.sheet, dataset.judgments.name
    if not dataset.is_judged:
        raise InputError("There are no runs. Give a path, a dict or a data frame.", kind="missing")
    if sheet is None or not sheet.holds_results:
        raise InputError(
            f"{name} holds no results, so a run is needed too. Give one after the judgments, "
            "or give one sheet with the columns engine, query, rank, url and relevant.",
            kind="missing",
            place=Place(name),
        )
    runs = runs_in(sheet, reading)
    return runs if dataset.sheet_is_file or sheet.has("run") else [renamed(run, "run") for run in runs]


def _as_documents(run: Run, dataset: Dataset, reading: Reading) -> Run:
    chunks = dataset.chunks
    assert chunks is not None
    mapped = RespelledRun(run, run.spelling, lambda ids: ids, lambda ids: chunks.documents(ids, reading.unknown_chunks))
    mapped.from_chunks = True
    return mapped


def renamed(run: Run, name: str) -> Run:
    run = copy(run)
    run.name = name
    return run


def _told_apart(found: Sequence[Found]) -> list[Run]:
    """Runs with one name get as much of their files' paths as sets them apart, or else a number."""

    def tail(run: Run, item: Any, parts: int) -> str:
        if not is_path(item):
            return run.name
        folders = Path(os.path.abspath(item)).parts[1:-1]
        own = Path(item).name if not parts else "/".join([*folders[-parts:], stem(str(item))])
        return own if run.name == stem(str(item)) else f"{own}:{run.name}"

    names = [run.name for run, _ in found]
    for name in [name for name, count in Counter(names).items() if count > 1]:
        clashing = [at for at, each in enumerate(names) if each == name]
        tries: Iterable[list[str]] = ([tail(*found[at], parts) for at in clashing] for parts in range(8))
        numbered = [f"{name} ({number})" for number in range(1, len(clashing) + 1)]
        distinct = next((each for each in tries if len(set(each) - set(names)) == len(each)), numbered)
        for at, new in zip(clashing, distinct, strict=True):
            names[at] = new
    return [run if run.name == name else renamed(run, name) for (run, _), name in zip(found, names, strict=True)]
