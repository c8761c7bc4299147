"""Marked sheets that are a file for each engine, or for each engine and query, and say so only in their names."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import polars as pl

from searchjudge.errors import EmptyInput, listed, note
from searchjudge.formats import load
from searchjudge.formats.files import is_path, stem
from searchjudge.formats.options import Reading
from searchjudge.formats.tables import Table


def marked_sheet(given: Any, reading: Reading) -> Table | None:
    """The file's table, if it lists results with marks."""
    if not is_path(given) or load.source_of(given, reading).binary in ("study", "parquet"):
        return None
    with suppress(EmptyInput):
        if not load.is_records(given, reading):
            table = load.table_read_from(given, reading) or load.table_in_file(given, reading)
            return table if table and table.is_marked_sheet else None
    return None


def name_by_files(sources: Sequence[Any], reading: Reading) -> None:
    """Give the tables the engine and query columns that they lack."""
    tables = [table for each in sources if (table := marked_sheet(each, reading))] if len(sources) > 1 else []
    tables = list({id(table): table for table in tables}.values())
    if len(tables) < 2:
        return
    from searchjudge.formats.handmade.names import FILE, Naming, parts_of

    stems, docs = [stem(table.name) for table in tables], [set(table.frame["doc"]) for table in tables]
    wanted = {"run"} if not any(table.has("run") for table in tables) else set()
    if not any(table.has_query for table in tables) and docs.count(docs[0]) < len(docs):  # copies are by several judges
        wanted.add("query")
    if wanted == {"run"}:
        engines = [parts_of(name).get("run", "") for name in stems]
        answered = [
            (engine, query)
            for engine, table in zip(engines, tables, strict=True)
            for query in table.frame["query"].unique()
        ]
        found = (
            {"run": engines}
            if all(engines) and len(set(answered)) == len(answered) and len(set(engines)) < len(stems)
            else {}
        )
    else:
        naming = Naming([{FILE: name} for name in stems], docs, wanted, reading.options, "The files")
        found = dict(naming.found)
        reading.matched_columns |= naming.matched
    for role, names in found.items():
        for table, name in zip(tables, names, strict=True):
            table.frame = table.frame.with_columns(pl.lit(name).alias(role))
            table.has_query |= role == "query"
    if "query" in found:
        tables[0].notes.append(
            note("assumption", f"Read {listed(dict.fromkeys(found['query']), 6)}, in the files' names, as queries.")
        )
