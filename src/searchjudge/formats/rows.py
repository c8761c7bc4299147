"""Any input as rows under its own headers, for the readers whose columns are not those of runs and judgments."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import polars as pl

from searchjudge.errors import Place
from searchjudge.formats import delimited, jsons, load, objects, parquet, sheets, values
from searchjudge.formats.options import Reading

Rows = pl.DataFrame | list[Mapping[str, Any]]  # a table, or a record for each question or passage


def rows_in(
    given: Any, reading: Reading, is_header: delimited.IsHeader, *, only_first: bool = False
) -> Rows | Mapping[Any, Any]:
    """Or a mapping by question. A table from a file has the columns that say where each row stood."""
    if load.is_file(given):
        source = load.source_of(given, reading)
        if source.binary == "workbook":
            from searchjudge.formats.workbooks import Workbook

            grids = Workbook(source, reading.options.sheet).grids(is_header)
        elif source.binary:
            return rows_in(parquet.whole(source), reading, is_header) if source.binary == "parquet" else []
        elif jsons.looks_like_json(source):
            if jsons.is_lines(source):
                return [record for _, record in islice(jsons.records(source), 1 if only_first else None)]
            return rows_in(jsons.document(source), reading, is_header)
        elif (header := delimited.find_header(source, is_header)) is None:
            return []
        elif only_first:
            return [dict.fromkeys(header[2])]
        else:
            grid = delimited.whole_grid(source, *header)
            grids = [replace(grid, frame=grid.frame.filter(pl.col("0").ne_missing("```")))]  # the end of a pasted block
        named = (
            grid.frame.rename(dict(zip(grid.frame.columns, _told_apart(grid.headers), strict=False))) for grid in grids
        )
        return pl.concat([pl.DataFrame(), *named], how="diagonal_relaxed")
    if objects.is_frame(given):
        if hasattr(given, "iloc") and any(
            isinstance(each, Iterable) and not isinstance(each, str) for each in given.head(1).to_numpy().ravel()
        ):
            return list(given.to_dict("records"))
        frame = objects.frame_of(given)
        return frame.rename(dict(zip(frame.columns, _told_apart(frame.columns), strict=True)))
    if isinstance(given, Mapping):
        return (
            rows_in(given["tests"], reading, is_header)
            if isinstance(given.get("tests"), list) and "snippets" in str(given["tests"][:1])
            else given
        )
    records = next(
        (getattr(given, name) for name in ("samples", "goldens", "test_cases") if getattr(given, name, None)), given
    )
    if not isinstance(records, Sequence) or isinstance(records, str):
        return []
    records = records[:1] if only_first else records
    return [
        each if isinstance(each, Mapping) else vars(each)
        for each in records
        if isinstance(each, Mapping) or hasattr(each, "__dict__")
    ]


def _told_apart(headers: Sequence[str]) -> list[str]:
    """From each other, and from our own `source` and `line`."""
    return [f"+{name}" if name not in headers[:at] else f"+{name} {at}" for at, name in enumerate(headers)]


def keys_of(rows: Rows) -> list[str]:
    return (
        [name for name in rows.columns if name.startswith("+")]
        if isinstance(rows, pl.DataFrame)
        else list(rows[0])
        if rows
        else []
    )


def each_record(rows: Rows, name: str) -> Iterator[tuple[Place, Mapping[str, Any]]]:
    if isinstance(rows, list):
        yield from ((Place(name, number, "record"), record) for number, record in enumerate(rows, 1))
    else:
        for number, row in enumerate(rows.iter_rows(named=True), 1):
            place = Place(name, row["line"]) if "line" in row else Place(name, number, "row")
            yield place, {key.removeprefix("+"): each for key, each in row.items() if key.startswith("+")}


def flat(records: Sequence[Mapping[str, Any]], fields: Iterable[str]) -> pl.DataFrame:
    return pl.DataFrame([objects.series(field, [each.get(field) for each in records]) for field in fields])


def name_of(given: Any, reading: Reading, otherwise: str) -> str:
    return load.source_of(given, reading).name if load.is_file(given) else otherwise


def with_query(rows: pl.DataFrame, where: values.Where) -> pl.DataFrame:
    """A question with no id goes by its text."""
    named = [values.ids(rows[name], where).alias("query") for name in ("query", "query_text") if name in rows.columns]
    query = sheets.composed(named[0].fill_null(named[-1]).str.strip_chars())
    values.refuse(query.is_null(), query, where, "the question is {}. Fill it in.")
    return rows.with_columns(query)


def where_in(rows: pl.DataFrame, name: str) -> values.Where:
    """A row's line if it came from a file, and else its number."""
    return lambda row: Place(name, rows["line"][row]) if "line" in rows.columns else Place(name, row + 1, "row")
