"""What callers hold in Python: dicts, data frames, records and matrices of ids."""

import dataclasses
import os
import re
import struct
from collections import UserDict
from collections.abc import Iterable, Mapping, Sequence, Set, Sized
from contextlib import suppress
from itertools import chain, count, repeat
from numbers import Real
from operator import attrgetter, itemgetter
from types import MappingProxyType
from typing import Any
from uuid import UUID

import numpy as np
import polars as pl

from searchjudge.choices import Contents
from searchjudge.data.arrays import floats, joined
from searchjudge.data.headers import plain
from searchjudge.data.judgments import Judgments
from searchjudge.data.places import source_column
from searchjudge.data.retrieved import is_reply, items_in, result_from
from searchjudge.data.runs import BLOCK_ROWS, MappingRun, Run, TableRun, id_series, id_text
from searchjudge.errors import EmptyInput, InputError, Place, quoted, remedy
from searchjudge.formats import columns, marks, values
from searchjudge.formats.jsons import Repeats
from searchjudge.formats.options import Reading
from searchjudge.formats.tables import Table, located

_LOOKED_UP = {str, int, np.int64, np.int32, np.uint64, np.uint32, np.str_}  # keys that a judged id can find as it is
_NUMBER = re.compile(r"-?[\d.]+(e-?\d+)?")


def is_frame(data: Any) -> bool:
    return isinstance(data, pl.DataFrame | pl.LazyFrame) or (
        hasattr(data, "columns") and (hasattr(data, "iloc") or hasattr(data, "schema"))
    )


def frame_of(data: Any) -> pl.DataFrame:
    """A Polars, pandas or Arrow table as a Polars one."""
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return data.collect() if isinstance(data, pl.LazyFrame) else data
    if not hasattr(data, "iloc"):
        return pl.DataFrame(data)
    data = data.reset_index() if any(name is not None and name not in data for name in data.index.names) else data
    names = [str(name) + " " * list(data.columns[:at]).count(name) for at, name in enumerate(data.columns)]
    return pl.DataFrame([_from_pandas(name, data.iloc[:, at]) for at, name in enumerate(names)])


def _from_pandas(name: str, column: Any) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iufb":
        return pl.Series(name, column.to_numpy(), nan_to_null=True)
    if getattr(column.dtype, "storage", None) == "pyarrow":
        return pl.Series(name, column)
    return series(name, column.astype(object).where(column.notna(), None).tolist())


def series(name: str, cells: list[Any]) -> pl.Series:
    """A column from Python values. Mixed ones become text, so that none is cut to fit another's type."""
    if cells and type(cells[0]) is str:
        with suppress(TypeError, OverflowError):
            return pl.Series(name, cells)
    kinds = set(map(type, cells)) - {type(None)}
    if len(kinds) == 1 and kinds <= {str, float, bool}:
        return pl.Series(name, cells)
    if kinds == {int} and all(abs(extreme(filter(None, cells), default=0)) < 2**63 for extreme in (min, max)):
        return pl.Series(name, cells, pl.Int64)
    if any(issubclass(kind, list | tuple | Set | np.ndarray | Mapping) for kind in kinds):
        first = next((cell for cell in cells if isinstance(cell, list) and cell), [None])[0]
        if isinstance(first, dict) and list(first) == ["rating"]:  # Label Studio's stars
            return series(name, [cell[0]["rating"] if cell else None for cell in cells])
        return _lists(name, cells)
    return pl.Series(name, [None if cell is None else _cell_text(cell) for cell in cells], pl.String)


def _cell_text(cell: Any) -> str:
    return (
        id_text(cell)
        if isinstance(cell, bytes) or (isinstance(cell, float | np.floating) and cell.is_integer())
        else str(cell)
    )


def _lists(name: str, cells: list[Any]) -> pl.Series:
    """A column of lists of ids, or of (id, number), where the number is called `keyed` if they came as {id: number}."""
    try:
        items = [[] if cell is None else _items(cell) for cell in cells]
    except InputError:  # no column of ids, which matters only if it is asked for some
        return pl.Series(name, [[{"other fields": True}]] * len(cells))
    flat = list(chain.from_iterable(items))
    owner = np.arange(len(cells)).repeat(list(map(len, items)))
    if flat and isinstance(flat[0], tuple):
        keyed = any(isinstance(cell, Mapping) for cell in cells)
        docs, numbers = zip(*(item if isinstance(item, tuple) else (item, None) for item in flat), strict=True)
        fields = {"doc": series("", list(docs)), "keyed" if keyed else "score": series("", list(numbers))}
        held = pl.DataFrame(fields).to_struct()
    else:
        held = series("", flat)
        if any(isinstance(cell, set | frozenset) and len(cell) > 1 for cell in cells):
            held = pl.DataFrame({"doc": held, "unordered": True}).to_struct()
    grouped = pl.DataFrame({"owner": owner, name: held}).group_by("owner", maintain_order=True).agg(name)
    rows = pl.DataFrame({"owner": np.arange(len(cells))})
    return rows.join(grouped, on="owner", how="left", maintain_order="left")[name]


def _items(cell: Any) -> list[Any]:
    """One query's documents, as ids or as (id, number)."""
    if is_reply(cell) or is_frame(cell):
        return [result_from(each).doc for each in items_in(cell)]
    if isinstance(cell, Mapping):
        return cell.pairs if isinstance(cell, Repeats) else list(cell.items())
    if isinstance(cell, str | bytes) or not isinstance(cell, Iterable):
        return [cell]
    items = cell.tolist() if isinstance(cell, np.ndarray) else list(cell)
    if isinstance(cell, np.ndarray) and cell.dtype.kind in "if":
        if cell.ndim > 1:
            raise InputError("One query's results are a matrix. Give one row of it.")
        return [item for item in items if item != -1]
    if items and _is_object(items[0]):
        items = list(map(_fields_of, items))
    if items and isinstance(items[0], Mapping):
        items = [
            {**(item.get("metadata") or {}), **{key: each for key, each in item.items() if each is not None}}
            for item in items
            if isinstance(item, Mapping)
        ]
        keys = list(items[0])
        roles = columns.roles_of(keys)
        if "doc" not in roles or plain(keys[roles["doc"]]) == "title":
            raise InputError(f"The result {quoted(items[0])} has no id. Give it a doc_id.", kind="missing")
        number = roles.get("grade", roles.get("score"))
        return [(item.get(keys[roles["doc"]]), None if number is None else item.get(keys[number])) for item in items]
    if items and isinstance(items[0], tuple | list):
        if not all(map(_is_pair, items)):
            return [list(item) if isinstance(item, tuple) else item for item in items]
        return [(_items([doc])[0][0] if _is_object(doc) else doc, number) for doc, number in items]
    return items


def _is_pair(item: Any) -> bool:
    """Whether it is an id with its number, and not a nested list of two ids."""
    if not isinstance(item, tuple | list) or len(item) != 2:
        return False
    doc, number = item
    if isinstance(number, str):
        return bool(_NUMBER.fullmatch(number)) and not _NUMBER.fullmatch(str(doc))
    return not (isinstance(item, list) and type(doc) is type(number) is int and number > 100)


def _is_object(item: Any) -> bool:
    """Whether it keeps its fields as attributes, as dataclasses, named tuples and Pydantic's models do."""
    if isinstance(item, str | bytes | Real | Mapping | np.ndarray | os.PathLike | UUID):
        return False
    return hasattr(item, "_fields") or dataclasses.is_dataclass(item) or bool(getattr(item, "__dict__", None))


def _field_names(item: Any) -> list[str]:
    if dataclasses.is_dataclass(item):
        return [each.name for each in dataclasses.fields(item)]
    return [name for name in getattr(item, "_fields", None) or vars(item) if not name.startswith("_")]


def _fields_of(item: Any) -> dict[str, Any]:
    """With the id by which `collect` would know it."""
    doc = None
    with suppress(InputError):
        found = result_from(item)
        doc = None if found.doc == found.text else found.doc
    return {name: getattr(item, name) for name in _field_names(item)} | ({} if doc is None else {"docno": doc})


def records_frame(records: list[Any], name: str) -> pl.DataFrame:
    """A frame from dicts or objects."""
    first = records[0]
    if _is_object(first):
        return pl.DataFrame([series(key, list(map(attrgetter(key), records))) for key in _field_names(first)])
    if not all(map(isinstance, records, repeat(Mapping))):
        raise InputError(f"expected records with named fields, but found {quoted(first)}.", place=Place(name))
    keys = dict.fromkeys(chain.from_iterable(records))
    return pl.DataFrame([series(str(key), [record.get(key) for record in records]) for key in keys])


def frame_of_rows(records: Iterable[Any], name: str) -> pl.DataFrame:
    return records_frame(rows, name) if (rows := list(records)) else pl.DataFrame()


def is_record(item: Any) -> bool:
    return isinstance(item, Mapping) or _is_object(item)


def table_of(frame: pl.DataFrame, name: str, reading: Reading, unit: str = "row", lines: Any = None) -> Table:
    if frame.is_empty():
        raise EmptyInput(f"{name} is empty: it holds no rows.", place=Place(name))
    return Table.of(name, located(frame, Place(name, unit=unit), lines), frame.columns, reading, Place(name))


def by_position(data: Sequence[Any] | np.ndarray, name: str, kind: Contents) -> Mapping[Any, Any] | Run:
    """A list or matrix with a row of ids for each query, numbered from 0. In a matrix, -1 is padding."""
    if isinstance(data, np.ndarray) and data.dtype.kind == "f":
        raise InputError(
            f"{name} is a matrix of floats, which look like distances. Pass the matrix of ids or, with scores, a "
            f"matrix of labels of the same shape.",
            place=Place(name),
        )
    if kind == "run" and isinstance(data, np.ndarray) and data.ndim == 2 and data.dtype.kind in "iu":
        query, place = (data.astype(np.int64) != -1).nonzero()
        frame = pl.DataFrame({"query": query, "doc": data[query, place], "score": -place.astype(float)})
        return _unscored(TableRun(name, *TableRun.parts_of(frame.cast({"query": pl.String, "doc": pl.String}))))
    if not isinstance(data, np.ndarray) and all(isinstance(row, tuple) and len(row) == 3 for row in data):
        if all(type(row[0]) is type(row[1]) is type(row[2]) for row in data):
            raise InputError(
                "these could be rows of query, document and number, or lists of three ids. Give a dict.",
                kind="ambiguous",
                place=Place(name),
            )
        nested: dict[Any, Repeats] = {}
        for query, *pair in data:
            vars(nested.setdefault(query, Repeats())).setdefault("pairs", []).append(tuple(pair))
        return nested
    if kind == "run" and not all(isinstance(row, Iterable) and not isinstance(row, str) for row in data):
        raise InputError(
            f"{name} is a single list. Give {{query: list}}.",
            remedy("For one search", command="score", retrieved=None, relevant=None),
            place=Place(name),
        )
    return dict(enumerate(data))


def _query_ids(data: Mapping[Any, Any], name: str) -> list[str]:
    queries = list(data)
    if not queries:
        raise EmptyInput(f"{name} is empty: it holds no queries.", place=Place(name))
    if converted := set(map(type, queries)) != {str}:
        queries = list(map(id_text, queries))
    if isinstance(data, Repeats) or (converted and len(set(queries)) < len(queries)):
        keys = [key for key, _ in data.pairs] if isinstance(data, Repeats) else queries
        twice = pl.Series(keys).filter(pl.Series(keys).is_duplicated())[0]
        raise InputError(
            f"{name} gives the query {quoted(twice)} twice. Merge the two entries.", kind="conflict", place=Place(name)
        )
    return queries


def _as_dicts(entries: list[Any]) -> list[dict[Any, Any]] | None:
    """Mappings in a form to which dict's own methods, which are fast, apply. None if they are anything else."""
    kinds = set(map(type, entries))
    if not entries or kinds == {dict}:
        return entries or None
    if Repeats in kinds or not all(issubclass(kind, Mapping) for kind in kinds):
        return None
    if all(issubclass(kind, dict) and kind.__getitem__ is dict.__getitem__ for kind in kinds):
        return entries
    if kinds == {MappingProxyType}:
        with suppress(AttributeError):
            return _as_dicts([each.copy() for each in entries])
    return [each.data for each in entries] if kinds == {UserDict} else [dict(each.items()) for each in entries]


def _flattened(data: Mapping[Any, Any], name: str) -> pl.DataFrame:
    """A row of query, doc and value for each item, or with no doc for an empty entry."""
    queries, entries = _query_ids(data, name), list(data.values())
    numbers: list[Any] = []
    if (dicts := _as_dicts(entries)) and not is_reply(entries[0]):
        docs, numbers = joined(map(dict.keys, dicts)), joined(map(dict.values, dicts))
    else:
        plain = set(map(type, entries)) <= {list, tuple, set}
        if not plain or not set(map(type, map(next, map(iter, entries), repeat("")))) <= _LOOKED_UP:
            entries = [[] if entry is None else _items(entry) for entry in entries]
            docs = joined(entries)
            if tuple in set(map(type, docs)):
                pairs = [item if isinstance(item, tuple) else (item, 1) for item in docs]
                docs, numbers = list(map(itemgetter(0), pairs)), list(map(itemgetter(1), pairs))
        else:
            docs = joined(entries)
    lengths = np.fromiter(map(len, entries), np.int64, len(entries))
    query = pl.Series(queries, dtype=pl.String)
    frame = pl.DataFrame({"query": query.gather(np.arange(len(query)).repeat(lengths)), "doc": id_series(docs)})
    frame = frame.with_columns(value=series("value", numbers) if numbers else pl.lit(1.0))
    if not lengths.all():
        frame = pl.concat([frame, query.filter(lengths == 0).to_frame("query")], how="diagonal")
    return frame


def _where(frame: pl.DataFrame, name: str) -> values.Where:
    return lambda row: Place(name, within=f"query {quoted(frame['query'][row])}, document {quoted(frame['doc'][row])}")


def mapping_rows(data: Mapping[Any, Any], name: str, reading: Reading) -> pl.DataFrame:
    """Judgment rows from {query: {doc: grade}}, {query: [doc, ...]} or {query: doc}."""
    frame = _flattened(data, name)
    grade = marks.grades(frame["value"], reading, _where(frame, name))
    return frame.select("query", "doc", grade=grade, source=source_column(Place(name)), line=pl.lit(None, pl.Int64))


def plain_judgments(data: Mapping[Any, Any], name: str) -> Judgments | None:
    """Judgments straight from {query: {doc: number}} with text ids, where no pair can repeat; or else None."""
    if not (entries := _as_dicts(list(data.values()))):
        return None
    docs = joined(map(dict.keys, entries))
    try:
        ids = pl.Series(docs, dtype=pl.String)
        grades = floats(joined(map(dict.values, entries)))
    except (TypeError, struct.error, OverflowError):
        return None
    if ids.has_nulls() or not np.isfinite(grades).all():
        return None
    queries = _query_ids(data, name)
    query = np.arange(len(queries)).repeat(np.fromiter(map(len, entries), np.int64, len(entries)))
    judgments = Judgments(name, pl.Series(queries, dtype=pl.String), query, ids, grades)
    judgments.doc_list = docs
    return judgments


def mapping_run(data: Mapping[Any, Any], name: str) -> Run:
    """A run from {query: {doc: score}} or {query: [doc, ...]}."""
    entries = list(data.values())
    kinds = set(map(type, entries))
    if kinds == {list} and sum(map(len, entries)) < BLOCK_ROWS // 20:
        if set(map(type, chain.from_iterable(entries))) in ({str}, {int}):
            ranked = [dict(zip(entry, count(0, -1))) for entry in entries]
            if list(map(len, ranked)) == list(map(len, entries)):
                return _unscored(MappingRun(name, _query_ids(data, name), list(ranked)))
    elif (
        (dicts := _as_dicts(entries))
        and not is_reply(dicts[0])
        and set(map(type, map(next, map(dict.__iter__, dicts), repeat("")))) <= _LOOKED_UP
        and not isinstance(next(iter(dicts[0].values()), 0), str)
    ):
        return MappingRun(name, _query_ids(data, name), dicts)
    if any(issubclass(kind, Set) for kind in kinds):
        raise InputError(
            f"{name} holds sets, which have no order. Give lists. If these are judgments, they come first.",
            place=Place(name),
        )
    frame = _flattened(data, name).drop_nulls("doc")
    score = -pl.int_range(len(frame), eager=True).cast(pl.Float64)
    if any(issubclass(kind, Mapping) for kind in kinds) and not is_reply(
        entries[0]
    ):  # scores order a mapping; a list keeps its order
        keyed = [isinstance(entry, Mapping) for entry in entries]
        by_value = frame["query"].is_in(pl.Series(_query_ids(data, name)).filter(keyed).implode())
        given = frame.select(pl.when(by_value).then("value").otherwise(pl.lit(0).cast(frame["value"].dtype)))
        score = values.numbers(given.to_series(), "score", _where(frame, name)).zip_with(by_value, score)
        return TableRun(name, *TableRun.parts_of(frame.with_columns(score=score)))
    return _unscored(TableRun(name, *TableRun.parts_of(frame.with_columns(score=score))))


def empty_queries(data: Mapping[Any, Any]) -> list[str]:
    with suppress(ValueError, TypeError):  # an array is neither true nor false
        if all(data.values()):
            return []
    return [
        id_text(query)
        for query, entry in data.items()
        if entry is None or (isinstance(entry, Sized) and not len(entry))
    ]


def _unscored(run: Run) -> Run:
    run.has_scores = False
    return run
