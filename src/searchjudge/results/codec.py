"""Between results and what JSON can hold. A result's type annotations say how to read it back."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array
from searchjudge.errors import Message, Note

LOCAL = {"local": True}  # the metadata of a field that means nothing on another machine, and is not written

_DTYPES = {str(each): each for each in (pl.String, pl.Boolean, pl.Float64, pl.Int64, pl.Int32, pl.UInt32, pl.Null)}


def encode(value: Any) -> Any:
    if isinstance(value, Note):
        return encode(value.message)
    if is_dataclass(value):
        return {each.name: encode(getattr(value, each.name)) for each in fields(value) if each.metadata != LOCAL}
    if isinstance(value, np.ndarray):
        values = value.ravel().tolist()
        return {
            "dtype": value.dtype.name,
            "shape": list(value.shape),
            "values": values if np.isfinite(value).all() else encode(values),
        }
    if isinstance(value, pl.DataFrame):
        return [encode(column) for column in value]
    if isinstance(value, pl.Series):
        values = value.to_list()
        return {
            "name": value.name,
            "dtype": str(value.dtype),
            "values": encode(values) if value.dtype.is_float() else values,
        }
    if isinstance(value, Mapping):
        return {key: encode(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(encode, value))
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    return value


def decode(kind: Any, data: Any) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if data is None:
        return None
    if kind is Note:
        return Note(decode(Message, data))
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        return kind(**{name: decode(hints[name], each) for name, each in data.items()})
    if kind == Array:
        return np.array(data["values"], np.dtype(data["dtype"])).reshape(data["shape"])
    if kind is pl.DataFrame:
        return pl.DataFrame([decode(pl.Series, column) for column in data])
    if kind is pl.Series:
        dtype = _DTYPES[data["dtype"]]
        return pl.Series(
            data["name"], decode(list[float], data["values"]) if dtype == pl.Float64 else data["values"], dtype
        )
    if origin in (Union, UnionType):
        given = [each for each in arguments if each is not type(None)]
        return decode(given[0], data) if len(given) == 1 else data
    if origin in (dict, Mapping):
        return {key: decode(arguments[1], each) for key, each in data.items()}
    if origin in (list, tuple):  # a tuple's members are all of one type
        return origin(decode(arguments[0], each) for each in data)
    return float(data) if kind is float else data
