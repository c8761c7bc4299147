"""Per-query values that were computed elsewhere, such as the faithfulness of an answer."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from searchjudge.data.headers import MAYBE_RUNS, QUESTIONS, plain
from searchjudge.errors import InputError, Place, listed
from searchjudge.formats import load, objects, values
from searchjudge.formats.columns import columns_among
from searchjudge.formats.files import stem
from searchjudge.formats.options import Reading
from searchjudge.formats.rows import rows_in, where_in, with_query
from searchjudge.formats.tables import EXTRA

_FIELDS = {
    "query": [*QUESTIONS["query"], "topic"],
    "query_text": QUESTIONS["query_text"],
    "run": [*QUESTIONS["run"], *MAYBE_RUNS.split()[:7]],
    "measure": ["measure", "metric"],
    "value": ["value", "score"],
}
_BLANK = ["", "nan", "none", "null", "na", "n/a"]


def score_table(given: Any, reading: Reading, name: str | None) -> pl.DataFrame:
    """run, query and query_text; a column of numbers for each measure; and any other columns, as extras."""
    file = load.source_of(given, reading).name if load.is_file(given) else name or "the scores"
    rows = rows_in(given, reading, lambda cells: len(cells) > 1 and bool(columns_among(cells, _FIELDS)))
    if isinstance(rows, Mapping):
        raise InputError(f"{file} must be a table of run, query and a column for each measure.", place=Place(file))
    if isinstance(rows, list):
        plain_rows = [
            {EXTRA + key: each for key, each in row.items() if not isinstance(each, list | dict)} for row in rows
        ]
        rows = objects.frame_of_rows(plain_rows, file)
    where = where_in(rows, file)
    rows = rows.select(
        each
        for each, kind in rows.schema.items()
        if each.startswith(EXTRA) and plain(each.removeprefix(EXTRA)) and not kind.is_nested()
    )
    own = columns_among(rows.columns, _FIELDS)
    if {"query", "query_text"}.isdisjoint(own):
        raise InputError(
            f"found no column of queries among {listed(each[1:] for each in rows.columns)}. Call it query.",
            kind="missing",
            place=Place(file),
        )
    is_long = "measure" in own and "value" in own
    own = own if is_long else {field: key for field, key in own.items() if field not in ("measure", "value")}
    rows = with_query(rows.rename({key: field for field, key in own.items()}), where)
    run = values.ids(rows["run"], where) if "run" in own else pl.Series([name or stem(file)] * len(rows))
    values.refuse(run.is_null(), run, where, "the run is {}. Fill it in.")
    rows = rows.with_columns(
        run=run, query_text=pl.col("query_text").cast(pl.String) if "query_text" in own else pl.lit(None, pl.String)
    )
    again = rows.select(~pl.struct("run", "query", *(["measure"] if is_long else [])).is_first_distinct()).to_series()
    values.refuse(
        again, rows["query"], where, "the query {} is there again for the same run. Give each an id.", kind="conflict"
    )
    if is_long:
        rows = rows.with_columns(value=_numbers(rows["value"], where)).pivot(
            "measure", index=["run", "query", "query_text"], values="value"
        )
        return rows.filter(pl.col("query") != "all")  # trec_eval's means
    numeric = {
        each: _numbers(rows[each], where) for each in rows.columns if each.startswith(EXTRA) and _is_numeric(rows[each])
    }
    return rows.with_columns(**numeric).rename({each: each.removeprefix(EXTRA) for each in numeric})


def _filled(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells.fill_nan(None) if cells.dtype.is_float() else cells
    words = cells.str.strip_chars().str.to_lowercase()
    return words.replace({"true": "1", "false": "0"} | dict.fromkeys(_BLANK))


def _is_numeric(cells: pl.Series) -> bool:
    """Mostly, so that one odd cell is an error, and does not hide the whole measure."""
    cells = _filled(cells).drop_nulls()
    return 2 * cells.cast(pl.String).str.contains(r"^([-+]?[\d.,]+(e[-+]?\d+)?|true|false)$").sum() > len(cells)


def _numbers(cells: pl.Series, where: values.Where) -> pl.Series:
    cells = _filled(cells)
    numbers = values.parsed_numbers(cells, where, False)
    values.refuse(
        cells.is_not_null() & ~numbers.is_finite().fill_null(False), cells, where, "the score is {}, not a number."
    )
    return numbers
