"""Reading retrieved chunks that come as lists, or with no ids."""

import re
from collections.abc import Mapping
from typing import Any

import polars as pl

from searchjudge.data.evidence import is_prose
from searchjudge.data.headers import PIECE, QUESTIONS, RETRIEVED_PIECES
from searchjudge.data.retrieved import items_in, result_from
from searchjudge.data.runs import id_text
from searchjudge.errors import InputError, quoted
from searchjudge.formats import objects
from searchjudge.formats.columns import columns_among
from searchjudge.formats.evidence import RETRIEVED_IDS, is_header, list_in
from searchjudge.formats.options import Reading
from searchjudge.formats.rows import each_record, flat, keys_of, name_of, rows_in

_DEEPEVAL = re.compile(r"(?s)deepeval_source=(.*?),deepeval_context=(.*)")


def holds_chunks(given: Any, reading: Reading) -> bool:
    """Whether a file of gold has a run's results too."""
    first = rows_in(given, reading, is_header, only_first=True)
    return not isinstance(first, Mapping) and bool(
        columns_among(keys_of(first), {"chunks": [*RETRIEVED_PIECES, *RETRIEVED_IDS]})
    )


def chunk_table(given: Any, reading: Reading, name: str) -> pl.DataFrame | None:
    """A row for each chunk of an input that has lists of them, or no ids; or None for one to read as any other run."""
    first = rows_in(given, reading, is_header, only_first=True)
    keys = [] if isinstance(first, Mapping) else keys_of(first)
    holder = columns_among(keys, {"texts": RETRIEVED_PIECES, "ids": RETRIEVED_IDS})
    own = columns_among(keys, {**PIECE, "id": ["chunkid", "id", "url"]})
    if (
        not isinstance(first, Mapping)
        and not holder
        and ({"doc", "id"} & set(own) or not {"text", "start", "page"} & set(own))
    ):
        return None
    name, rows = name_of(given, reading, name), rows_in(given, reading, is_header)
    if isinstance(rows, Mapping):
        rows, holder = [{"query_id": query, "results": each} for query, each in rows.items()], {"ids": "results"}
    elif not holder:
        table = rows if isinstance(rows, pl.DataFrame) else objects.records_frame(rows, name)
        table = table.select(pl.col(key).alias(key.removeprefix("+")) for key in (keys_of(table) or table.columns))
        return table.with_columns(doc_id=pl.col(own.get("parent", own.get("text", "")).removeprefix("+")))
    records, key, seen = list[dict[str, Any]](), next(iter(holder.values())).removeprefix("+"), set()
    for place, record in each_record(rows, name):
        own = {field: record[each] for field, each in columns_among(record, QUESTIONS).items()}
        query = id_text(
            next((each for each in (own.get("query"), own.get("query_text")) if each is not None), "")
        ).strip()
        if (own.get("run"), query) in seen:
            raise InputError(f"the question {quoted(query)} has a second list of chunks. Give each an id.", place=place)
        seen.add((own.get("run"), query))
        try:
            cell = record.get(key)
            items = list(items_in(list_in(cell, key) if cell is None or isinstance(cell, str | float) else cell))
            chunks = [_chunk(each, is_text="texts" in holder) for each in items]
        except (InputError, TypeError) as error:
            raise InputError(f"cannot read its {key}: {error}", place=place) from None
        asked: dict[str, Any] = {"query_id": query, "engine": own.get("run")}
        records += [asked | each | {"rank": rank} for rank, each in enumerate(chunks, 1)] or [asked]
    table = flat(records, ["query_id", "doc_id", "rank", "engine", "source", "start", "end", "page", "text"])
    return table.select(each.name for each in table if each.count() or each.name == "doc_id")


def _chunk(item: Any, *, is_text: bool) -> dict[str, Any]:
    """Among ids, prose can only be a text."""
    if isinstance(item, str):
        source, text = marked.groups() if (marked := _DEEPEVAL.fullmatch(item)) else (None, item)
        return {"doc_id": item, "source": source, "text": text} if is_text or is_prose(item) else {"doc_id": item}
    if isinstance(item, Mapping) and "span" in item:
        item = {**item, "start": item["span"][0], "end": item["span"][1]}
    found = result_from(item)
    return {"doc_id": found.doc, "source": found.parent} | {
        name: getattr(found, name) for name in ("start", "end", "page", "text")
    }
