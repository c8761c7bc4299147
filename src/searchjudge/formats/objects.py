"""Data frames and records that callers hold, as tables."""

import dataclasses
import os
import re
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from itertools import chain, repeat
from numbers import Real
from operator import attrgetter
from typing import Any
from uuid import UUID

import numpy as np
import polars as pl

from searchjudge.data.headers import plain
from searchjudge.data.retrieved import is_reply, items_in, result_from
from searchjudge.data.runs import id_text
from searchjudge.errors import EmptyInput, InputError, Place, quoted
from searchjudge.formats import columns
from searchjudge.formats.jsons import Repeats
from searchjudge.formats.options import Reading
from searchjudge.formats.tables import Table, located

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
        items = [[] if cell is None else items_of(cell) for cell in cells]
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


def items_of(cell: Any, unnumbered: int | None = None) -> list[Any]:
    """One query's documents, as ids or as (id, number). Records with no field for a number get `unnumbered`."""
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
        return _pairs_of([item for item in items if isinstance(item, Mapping)], unnumbered)
    if items and isinstance(items[0], tuple | list):
        if not all(map(_is_pair, items)):
            return [list(item) if isinstance(item, tuple) else item for item in items]
        return [(items_of([doc])[0][0] if _is_object(doc) else doc, number) for doc, number in items]
    return items


def _pairs_of(records: list[Mapping[str, Any]], unnumbered: int | None) -> list[tuple[Any, Any]]:
    filled = [
        {**(record.get("metadata") or {}), **{key: each for key, each in record.items() if each is not None}}
        for record in records
    ]
    keys = list(filled[0])
    roles = columns.roles_of(keys)
    if "doc" not in roles or plain(keys[roles["doc"]]) == "title":
        raise InputError(f"The result {quoted(filled[0])} has no id. Give it a doc_id.", kind="missing")
    number = roles.get("grade", roles.get("score"))
    every_key = list(dict.fromkeys(chain(keys, *records)))
    if "grade" not in roles and every_key != keys:  # the first record may be one that is not graded yet
        number = columns.roles_of(every_key).get("grade", number)
    doc = keys[roles["doc"]]
    return [(each.get(doc), unnumbered if number is None else each.get(every_key[number])) for each in filled]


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
