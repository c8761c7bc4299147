"""What the caller gave: one input or several, a study or not, and what each run is called."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from searchjudge.data.judgments import Judgments
from searchjudge.data.runs import Run
from searchjudge.errors import EmptyInput
from searchjudge.formats import columns, load, objects, spelling
from searchjudge.formats.files import files_in, is_path, stem
from searchjudge.formats.options import Reading
from searchjudge.formats.tables import ANSWER, PROMPT, Table

if TYPE_CHECKING:
    from searchjudge.study.store import Study


def several(given: Any) -> list[Any]:
    """The inputs in a list of them or in a folder; or else the one input."""
    if isinstance(given, list | tuple) and given and all(map(is_whole, given)):
        return [each for item in given for each in several(item)]
    return list(files_in(given)) if is_path(given) and os.path.isdir(given) else [given]


def is_whole(item: Any) -> bool:
    """Whether an item is a whole input, and not one query's entry or one record."""
    if isinstance(item, Mapping):
        first = next(iter(item.values()), None)
        return isinstance(first, Mapping | list | tuple | set | np.ndarray) and not columns.is_header(
            list(map(str, item)), Reading()
        )
    return (
        load.is_file(item)
        or isinstance(item, Run | Judgments)
        or objects.is_frame(item)
        or getattr(item, "ndim", 0) == 2
    )


def is_named_run(item: Any) -> bool:
    """In a dict, text is a run's path if it looks like one, and else a query's only result."""
    if isinstance(item, str):
        return os.path.exists(item) or (stem(item) != item and "://" not in item) or item == "-"
    if isinstance(item, list) and item and objects.is_record(item[0]):  # a run's records each name their query
        return any(map(columns.names_queries, objects.records_frame(item[:1], "").columns))
    return is_whole(item) or isinstance(item, Iterator) or (hasattr(item, "to_dict") and not hasattr(item, "dtype"))


def is_study(given: Any, reading: Reading) -> bool:
    return load.is_file(given) and load.source_of(given, reading).binary == "study"


def studies_in(given: Any, reading: Reading) -> Iterator["Study"]:
    """Each study among the inputs, open until the next is asked for."""
    for each in several(given):
        if is_study(each, reading):
            from searchjudge.study.store import Study

            with Study(load.source_of(each, reading).path) as study:
                yield study


def rating_table(given: Any, reading: Reading) -> Table:
    """One input's rows of judgments, before any merging."""
    if isinstance(given, Judgments):
        return Table(given.name, spelling.rows_of(given), given.spelling, scale_top=given.scale_top)
    for study in studies_in(given, reading):
        prompt = pl.col("model").replace_strict(study.prompts(), default=None, return_dtype=pl.String)
        rows = study.ratings().with_columns(prompt.alias(PROMPT))
        return Table(str(given), rows, scale_top=max(study.scale), ungraded=study.ungraded())
    return load.judgment_table(given, reading, "the judgments")


def rating_tables(given: Any, reading: Reading) -> list[Table]:
    """Each input's rows. One may be empty, as a sheet of pairs to judge is when there were none."""
    tables, sources = [], several(given)
    for at, source in enumerate(sources, 1):
        try:
            tables.append(rating_table(source, reading))
        except EmptyInput:
            if at == len(sources) and not tables:
                raise
    return tables


def remarks_in(given: Any, reading: Reading) -> list[pl.DataFrame]:
    """Of each study among the inputs, the answers that are no grade, as rows with an empty one."""
    return [
        study.remarks().rename({"answer": ANSWER}).with_columns(source=pl.lit(study.path))
        for study in studies_in(given, reading)
    ]


def renamed(run: Run, name: str) -> Run:
    run = copy(run)
    run.name = name
    return run


def told_apart(found: Sequence[tuple[Run, Any]]) -> list[Run]:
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
