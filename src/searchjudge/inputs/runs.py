"""The runs in a call's arguments, and what each is called."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any

import polars as pl

from searchjudge.data.headers import PLACE
from searchjudge.data.runs import RespelledRun, Run, RunWithoutSelf, TableRun
from searchjudge.errors import InputError, Place, remedy
from searchjudge.formats import load
from searchjudge.formats.chunks import chunk_table, holds_chunks
from searchjudge.formats.columns import LISTS, columns_among
from searchjudge.formats.files import Source, is_path, stem
from searchjudge.formats.options import Reading
from searchjudge.formats.table_runs import runs_in
from searchjudge.formats.tables import Table
from searchjudge.inputs.dataset import Dataset
from searchjudge.inputs.given import is_named_run, is_nothing, is_of_ranx, is_transformer, opened, several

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
        found: list[Found] = _own_runs(dataset, reading)
    elif isinstance(given, Mapping) and given and all(map(is_named_run, given.values())):
        found = [(run, None) for name, each in given.items() for run in _named(str(name), each, dataset, reading)]
    else:
        found = [(run, item) for item in several(given) for run in _read(item, dataset, reading, None)]
    runs = _told_apart(found) if len(found) > 1 else [found[0][0]]
    is_by_document = dataset.is_judged and dataset.judgments.evidence is None
    runs = [
        _as_documents(run, dataset, reading) if dataset.chunks or (is_by_document and has_offsets(run)) else run
        for run in runs
    ]
    return list(map(RunWithoutSelf, runs)) if reading.options.ignore_identical_ids else runs


def has_offsets(run: Run) -> bool:
    """Its results are then chunks, even where each goes by its document's id."""
    return run.details is not None and {"start", "end"} <= set(columns_among(run.details.columns, PLACE))


def _read(item: Any, dataset: Dataset, reading: Reading, name: str | None) -> list[Run]:
    if isinstance(item, Run):
        return [item]
    if dataset.judgments.evidence is not None and (table := chunk_table(item, reading, name or "run")) is not None:
        return load.runs(table, reading, stem(os.fspath(item)) if is_path(item) else name or "run")
    if type(item) is dict:
        return load.runs(item, reading, name or "run")
    if is_transformer(item):
        return load.runs(item.transform(_topics(dataset)), reading, name or str(item))
    return load.runs(item, reading, name or (is_of_ranx(item) and item.name) or "run")


def _topics(dataset: Dataset) -> Any:
    """The queries as PyTerrier takes them."""
    if dataset.queries is None:
        raise InputError("A transformer needs the queries' text.", remedy("To give it", queries=None), kind="missing")
    import pandas as pd

    return pd.DataFrame({"qid": dataset.queries["query"].to_list(), "query": dataset.queries["query_text"].to_list()})


def _named(name: str, given: Any, dataset: Dataset, reading: Reading) -> list[Run]:
    runs = [run for item in several(given) for run in _read(item, dataset, reading, name)]
    return [renamed(run, f"{name}/{run.name}" if len(runs) > 1 else name) for run in runs]


def _own_runs(dataset: Dataset, reading: Reading) -> list[Found]:
    name, sheets = dataset.judgments.name, dataset.sheets
    if kept := [(run, None) for source in dataset.studies for run in _whole_runs(source)]:
        return list(kept)
    if dataset.judgments.evidence is not None and not dataset.studies and holds_chunks(dataset.sources[0], reading):
        holding = (each for each in dataset.sources if holds_chunks(each, reading))
        return [(run, each) for each in holding for run in _read(each, dataset, reading, None)]
    if not dataset.is_judged:
        raise InputError("There are no runs. Give a path, a dict or a data frame.", kind="missing")
    if not sheets or sheets[0][1] is not dataset.sources[0] or not sheets[0][0].holds_results:
        raise InputError(
            f"There are no results in {name}, so a run is needed too. Give one after the judgments, "
            "or give one sheet with the columns engine, query, rank, url and relevant.",
            kind="missing",
            place=Place(name),
        )
    _check_marked(sheets[0][0], reading.about(sheets[0][1]))
    found: list[Found] = []
    for sheet, source in [
        sheets[0],
        *(each for each in sheets[1:] if each[0].is_marked_sheet or each[0].has("retrieved")),
    ]:
        for run in runs_in(sheet, reading.about(source)):
            _add(found, run if load.is_file(source) or sheet.has("run") else renamed(run, "run"), source)
    return found


def _whole_runs(source: Source) -> list[Run]:
    """None if the study has only the top of some run, which would score too low on any deeper measure."""
    from searchjudge.study import shelf

    with opened(source) as study:
        entries = shelf.entries(study)
        return [shelf.run_of(study, each.name) for each in entries] if all(each.is_whole for each in entries) else []


def _check_marked(sheet: Table, reading: Reading) -> None:
    """Results that nobody has marked would all count as relevant, or be graded by their own scores."""
    if sheet.has("grade", *LISTS) or sheet.extras or reading.options.says_absent("grade"):
        return
    if not sheet.has("score") or not sheet.frame["score"].cast(pl.String).str.contains(r"^(\d|10)(\.0)?$").all():
        sheet.missing(
            "grade",
            hint=(
                "Mark each result in a column called relevant or, in a workbook, fill the relevant ones with a colour."
            ),
        )


def _add(found: list[Found], run: Run, source: object) -> None:
    """One engine's queries may be in several files, and several judges may each have a copy of its results."""
    for at, (earlier, _) in enumerate(found):
        if earlier.name == run.name:
            old, new = earlier.top(copies=True), run.top(copies=True)
            if old.equals(new):
                return
            if not old["query"].is_in(new["query"].implode()).any():
                rows = pl.concat([old, new]).with_columns(score=-pl.col("rank").cast(pl.Float64))
                whole = TableRun(run.name, *TableRun.parts_of(rows))
                whole.has_scores, whole.spelling, whole.notes = (
                    False,
                    earlier.spelling | run.spelling,
                    earlier.notes + run.notes,
                )
                whole.details = pl.concat(
                    [each.details for each in (earlier, run) if each.details is not None], how="diagonal_relaxed"
                )
                whole.empty, found[at] = earlier.empty + run.empty, (whole, None)
                return
    found.append((run, source))


def _as_documents(run: Run, dataset: Dataset, reading: Reading) -> Run:
    chunks = dataset.chunks

    def documents(ids: pl.Series) -> pl.Series:
        return chunks.documents(ids, reading.unknown_chunks) if chunks else ids

    mapped = RespelledRun(run, run.spelling, lambda ids: ids, documents)
    mapped.from_chunks, mapped.merges = True, not reading.options.count_chunks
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
