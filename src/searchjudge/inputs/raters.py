"""Judgments that are told apart by who gave them: a file for each assessor, or a sheet with a column for each."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from searchjudge.errors import InputError, Place, listed, quoted, remedy
from searchjudge.formats import load
from searchjudge.formats.files import is_path, stem
from searchjudge.formats.options import Reading
from searchjudge.formats.table_judgments import by_rater, rater_columns
from searchjudge.formats.tables import Table
from searchjudge.inputs.given import is_whole, several, study_among, unwrapped
from searchjudge.inputs.ratings import rating_table


def rater_tables(given: Any, reading: Reading, raters: Sequence[str]) -> list[Table]:
    """Each input's rows, all with an assessor. An input that names none is one assessor."""
    sources, tables = _named(given), []
    for name, source in sources.items():
        table = _by_columns(source, reading, raters, by_marks=len(sources) == 1) or rating_table(source, reading)
        assessor = pl.col("assessor").fill_null(name) if table.has("assessor") else pl.lit(name)
        tables.append(replace(table, frame=table.frame.with_columns(assessor=assessor)))
    return tables


def _named(given: Any) -> dict[str, Any]:
    if isinstance(given, Mapping) and given and all(map(is_whole, given.values())):
        return {str(name): unwrapped(source) for name, source in given.items()}
    sources = several(given)
    if len(set(map(str, filter(is_path, sources)))) < sum(map(is_path, sources)):
        raise InputError("The same file is given twice. Give one for each assessor.", kind="conflict")
    names = [stem(str(each)) if is_path(each) else f"assessor {at}" for at, each in enumerate(sources, 1)]
    uses = Counter(names)
    return {str(source) if uses[name] > 1 else name: source for name, source in zip(names, sources, strict=True)}


def _by_columns(source: Any, reading: Reading, raters: Sequence[str], *, by_marks: bool) -> Table | None:
    """The rows of a sheet that has a column for each rater."""
    if study_among(source, reading) or not (load.is_file(source) or hasattr(source, "columns")):
        return None
    reading = reading.about(source)
    table = load.content(source, "judgments", reading, "the judgments")[1]
    if not isinstance(table, Table) or table.has("assessor"):
        return None
    if unknown := [each for each in raters if each not in table.extras]:
        raise InputError(
            f"{table.name} has no rater column {quoted(unknown[0])}. It has {listed(table.extras, 9)}.",
            remedy("To name them", raters=None, choices=table.extras),
            kind="option",
            place=Place(table.name),
        )
    found = list(raters) or rater_columns(table, by_marks=by_marks)
    return by_rater(table, found, reading, models_apart=False) if raters or len(found) > 1 else None
