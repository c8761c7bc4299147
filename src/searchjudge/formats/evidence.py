"""Reading gold passages, from tables, from other tools' datasets, and from a caller's objects."""

import ast
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import polars as pl

from searchjudge.data.evidence import PIECE_TYPES, is_prose, with_all_fields
from searchjudge.data.headers import BY_QUERY, BY_ROW, GOLD_PIECES, PIECE, QUESTIONS, RETRIEVED_PIECES, plain
from searchjudge.data.retrieved import result_from
from searchjudge.errors import EmptyInput, InputError, Place, quoted
from searchjudge.formats import load, values
from searchjudge.formats.columns import columns_among
from searchjudge.formats.options import Reading
from searchjudge.formats.rows import each_record, flat, keys_of, name_of, rows_in, where_in, with_query

_GOLD_IDS, RETRIEVED_IDS = (" ".join(BY_QUERY[role]).split() for role in ("gold", "retrieved"))
_GRADED = {*" ".join([*BY_ROW["grade"], *BY_ROW["rank"], *BY_ROW["score"], *BY_ROW["run"]]).split()}
_ASKS = {*QUESTIONS["query"], *QUESTIONS["query_text"]}
_PIECES = {
    *GOLD_PIECES,
    *RETRIEVED_PIECES,
    *(name for names in PIECE.values() for name in names),
    *_GOLD_IDS,
    *RETRIEVED_IDS,
}
_HINT = re.compile("|".join([*GOLD_PIECES, "start", "begin", "page", "quote", "excerpt"]))


def is_header(cells: Sequence[str]) -> bool:
    names = set(map(plain, cells))
    return not names.isdisjoint(_ASKS) and not names.isdisjoint(_PIECES)


def _has_hint(given: Any, reading: Reading) -> bool:
    """A look that costs next to nothing, since every input gets it."""
    if not load.is_file(given):
        return True
    source = load.source_of(given, reading)
    if source.binary == "workbook":
        return os.path.getsize(source.path) < 1 << 17
    return source.binary == "parquet" or (
        not source.binary and bool(_HINT.search(re.sub(r"[_ ]", "", "".join(source.head[:12])[:20_000].lower())))
    )


def holds_gold(given: Any, reading: Reading) -> bool:
    """Whether it is evidence, and would be misread or refused as judgments by id."""
    try:
        rows = rows_in(given, reading, is_header, only_first=True) if _has_hint(given, reading) else []
    except InputError:
        return False
    if isinstance(rows, Mapping):
        entry = next(iter(rows.values()), None)
        return isinstance(entry, list | tuple) and bool(entry) and _is_placed(entry[0])
    names = {plain(str(key).removeprefix("+")) for key in keys_of(rows)}
    if (
        names.isdisjoint(_ASKS)
        or not names.isdisjoint(_GRADED)
        or not names.isdisjoint(_GOLD_IDS[: _GOLD_IDS.index("relevant")])
    ):
        return False
    fields = columns_among(names, PIECE)
    if not names.isdisjoint([*GOLD_PIECES, "quote", "excerpt"]) or {"start", "end"} <= set(fields):
        return (
            "context" not in names or "input" in names or not names.isdisjoint([*GOLD_PIECES[:-1], *RETRIEVED_PIECES])
        )
    first = rows[0] if isinstance(rows, list) and rows else {}
    lists = (each for key, each in first.items() if plain(key) in _GOLD_IDS and isinstance(each, list) and each)
    return ("page" in fields and not {"doc", "parent"}.isdisjoint(fields)) or any(_is_placed(each[0]) for each in lists)


def _is_placed(item: Any) -> bool:
    if isinstance(item, Mapping):
        return (
            "span" in item or not {"start", "page"}.isdisjoint(columns_among(map(str, item), PIECE)) or "quote" in item
        )
    if isinstance(item, list | tuple) and item:
        return _is_range(item) or _is_placed(item[0])
    return False


def _is_range(item: Sequence[Any]) -> bool:
    return len(item) == 3 and isinstance(item[0], str) and all(hasattr(each, "__index__") for each in item[1:])


def list_in(cell: Any, key: str) -> list[Any]:
    """A list as it is, or as JSON or Python prints it. DeepEval joins its texts with a bar."""
    if cell is None or cell != cell:  # NaN, in pandas
        return []
    if not isinstance(cell, str):
        return [cell] if isinstance(cell, Mapping) else list(cell)
    if re.match(r"""\s*\[\s*["'{\[\]]""", cell):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, RecursionError):
                return list(parse(cell.strip()))
        raise InputError(f"cannot read the list {quoted(cell)}. Write it as JSON.")
    return [
        each for each in (cell.split("|") if plain(key) in ("context", "retrievalcontext") else [cell]) if each.strip()
    ]


def _passage(item: Any, *, is_id: bool) -> dict[str, Any]:
    if isinstance(item, Mapping):
        found = {field: item[key] for field, key in columns_among(item, PIECE).items()}
        found |= dict(zip(("start", "end"), item.get("span") or (), strict=False))
        return {"text": item.get("answer")} | found if "span" in item else found
    if isinstance(item, list | tuple):
        return dict(zip(("doc", "start", "end"), item, strict=True))
    if isinstance(item, str | int):
        return {"doc" if is_id else "text": item}
    found = result_from(item)._asdict()
    return {name: found[name] for name in PIECE_TYPES}


def _passages(entry: Sequence[Any], *, are_ids: bool) -> Iterator[dict[str, Any]]:
    """An inner list holds alternatives."""
    for number, item in enumerate(entry):
        is_group = isinstance(item, list | tuple | set) and not _is_range(list(item))
        for each in item if is_group else [item]:
            found = _passage(each, is_id=are_ids)
            yield found if found.get("group") is not None else found | {"group": f"\0{number}"}


def gold_rows(given: Any, reading: Reading) -> tuple[str, pl.DataFrame]:
    """The input's name, and a row for each passage: query, query_text, group, the piece's fields, and other columns."""
    name, rows = name_of(given, reading, "the gold"), rows_in(given, reading, is_header)
    if isinstance(rows, Mapping):
        entries = {query: [each] if isinstance(each, str) else each for query, each in rows.items()}
        if any(isinstance(each, Mapping) for each in entries.values()):
            raise InputError(f"{name} grades documents by id. Give gold as offsets, quotes or pages.", kind="mismatch")
        sample = [
            each
            for entry in islice(entries.values(), 100)
            for item in entry
            for each in (item if isinstance(item, list | tuple | set) else [item])
        ]
        are_ids = not any(isinstance(each, str) and is_prose(each) for each in sample)
        rows = [{"query_id": query, "gold" if are_ids else "evidence": list(each)} for query, each in entries.items()]
    keys, fields = keys_of(rows), {**QUESTIONS, **PIECE}
    holder = columns_among(keys, {"passages": GOLD_PIECES, "ids": _GOLD_IDS})
    own = columns_among(keys, fields)
    if {"query", "query_text"}.isdisjoint(own) or not (holder or not {"start", "text", "page"}.isdisjoint(own)):
        problem = f"{name} holds no evidence. Give each question with a document's start and end, a quote, or a page."
        raise InputError(problem, kind="missing", place=Place(name))
    if isinstance(rows, pl.DataFrame) and not holder:
        table = rows.select(
            *(pl.col(key).alias(field) for field, key in own.items()),
            *(each for each in keys if each not in own.values()),
            "^line$",
        )
        return name, _typed_gold(table, name)
    records, key = [], next(iter(holder.values()), "").removeprefix("+")
    for place, record in each_record(rows, name):
        own = columns_among(record, fields)
        above = {field: record[each] for field, each in own.items() if not holder or field not in ("text", "group")}
        others = {
            f"+{each}": value
            for each, value in record.items()
            if each not in (*own.values(), key) and isinstance(value, str | int | float) and len(str(value)) < 100
        }
        try:
            found = list(_passages(list_in(record.get(key), key), are_ids="passages" not in holder)) if holder else [{}]
        except (InputError, TypeError, ValueError) as error:
            raise InputError(f"cannot read its {key}: {error}", place=place) from None
        asked = {field: above.get(field) for field in QUESTIONS}
        records += [
            others | above | {field: value for field, value in each.items() if value is not None} | {"line": place.line}
            for each in found
        ] or [others | asked]
    return name, _typed_gold(flat(records, dict.fromkeys(key for each in records for key in each)), name)


def typed(rows: pl.DataFrame, where: values.Where) -> pl.DataFrame:
    """With each field of a piece, in its type. A document stands for the parent where none is named."""
    for field in {"start", "end", "page"} & set(rows.columns):
        numbers = rows[field] if rows[field].dtype.is_integer() else values.parsed_numbers(rows[field], where, False)
        is_unfit = (numbers < 0) | (rows[field].is_not_null() & (numbers.is_null() | (numbers % 1 != 0)))
        values.refuse(is_unfit, rows[field], where, f"the {field} is {{}}. Give a whole number from 0.")
        rows = rows.with_columns(numbers.cast(pl.Int64))
    rows = with_all_fields(
        rows.with_columns(values.ids(rows[name], where) for name in {"doc", "parent"} & set(rows.columns))
    )
    text = pl.col("text").cast(pl.String)
    rows = rows.with_columns(
        text=pl.when(text != "").then(text), end=pl.coalesce("end", pl.col("start") + text.str.len_chars())
    )
    is_odd = (rows["end"] < rows["start"]) | (rows["end"].is_null() != rows["start"].is_null())
    values.refuse(is_odd, rows["start"], where, "the start is {}, and the end does not come after it. Give both.")
    return rows.with_columns(parent=pl.coalesce("parent", "doc")) if "doc" in rows.columns else rows


def _typed_gold(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    where = where_in(rows, name)
    if rows.is_empty():
        raise EmptyInput(f"{name} is empty: it holds no questions.", place=Place(name))
    rows = typed(with_query(rows, where), where)
    rows = rows.with_columns(pl.col("text").str.replace(r"^<\d+-hop>\s*", ""))  # Ragas numbers the steps of a question
    if graded := columns_among(rows.columns, {"grade": " ".join(BY_ROW["grade"]).split()}).get("grade"):
        is_rejected = (
            pl.col(graded)
            .cast(pl.String)
            .str.contains(r"(?i)^\s*(0+([.,]0*)?|-.+|no?|false|irrelevant|not relevant)\s*$")
            .fill_null(False)
        )
        rows = rows.with_columns(pl.when(~is_rejected).then(pl.col(*PIECE_TYPES)))
    values.refuse(rows["end"] == rows["start"], rows["start"], where, "the passage at {} is empty. Correct its end.")
    if rows.select(pl.any_horizontal(pl.col("start", "page", "text").is_not_null()).any()).item():
        is_bare = rows.select(
            pl.all_horizontal(pl.col("start", "page", "text").is_null()) & pl.col("parent").is_not_null()
        )
        values.refuse(is_bare.to_series(), rows["parent"], where, "the passage in {} has no offsets, quote or page.")
    if rows["page"].count() and not rows["start"].count() and rows["text"].count() < len(rows.drop_nulls("parent")):
        rows = rows.with_columns(text=pl.lit(None, pl.String))
    else:
        rows = rows.with_columns(page=pl.lit(None, pl.Int64))  # offsets and quotes say more
    is_named = "group" in rows.columns
    group = pl.col("group").cast(pl.String).rank("dense").cast(pl.Int64) if is_named else pl.lit(None, pl.Int64)
    rows = rows.with_columns(group=group.fill_null(len(rows) + 1 + pl.int_range(pl.len())))
    is_first = pl.struct("query", *PIECE_TYPES).is_first_distinct() | (pl.len().over("query", "group") > 1)
    return (
        rows.filter(is_first)
        if rows.select(pl.struct("query", *PIECE_TYPES).hash().is_duplicated().any()).item()
        else rows
    )
