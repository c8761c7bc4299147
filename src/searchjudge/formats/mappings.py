"""Runs and judgments that callers hold by query: dicts, and lists or matrices with a row for each."""

import struct
from collections import UserDict
from collections.abc import Iterable, KeysView, Mapping, Sequence, Set, Sized
from contextlib import suppress
from itertools import chain, count, repeat
from operator import itemgetter
from types import MappingProxyType
from typing import Any

import numpy as np
import polars as pl

from searchjudge.choices import Contents
from searchjudge.data.arrays import joined, values_of
from searchjudge.data.judgments import Judgments
from searchjudge.data.places import source_column
from searchjudge.data.retrieved import is_reply
from searchjudge.data.runs import BLOCK_ROWS, MappingRun, Run, TableRun, id_series, id_text
from searchjudge.errors import EmptyInput, InputError, Place, quoted, remedy
from searchjudge.formats import marks, values
from searchjudge.formats.jsons import Repeats
from searchjudge.formats.objects import items_of, series
from searchjudge.formats.options import Reading

_LOOKED_UP = {str, int, np.int64, np.int32, np.uint64, np.uint32, np.str_}  # keys that a judged id can find as it is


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


def with_plain_entries(data: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """With a pandas Series of numbers by id as a dict, and a dict's keys, which keep their order, as a list."""

    def plain(entry: Any) -> Any:
        if hasattr(entry, "iloc") and entry.ndim == 1 and entry.dtype.kind in "iufb" and entry.index.dtype.kind == "O":
            return entry.to_dict()
        return list(entry) if isinstance(entry, KeysView) else entry

    kinds = set(map(type, data.values()))
    if isinstance(data, Repeats) or not any(
        hasattr(kind, "iloc") or issubclass(kind, KeysView) for kind in kinds - {dict}
    ):
        return data
    return {query: plain(entry) for query, entry in data.items()}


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
            entries = [[] if entry is None else items_of(entry, unnumbered=1) for entry in entries]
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
        grades = values_of(entries)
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
