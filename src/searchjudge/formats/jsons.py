"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from searchjudge.errors import InputError, Place
from searchjudge.formats.files import Source, unix_lines

DEEPEST = 100


class Repeats(dict[str, Any]):
    """An object that gives a key twice. `pairs` has them all, so that neither value is lost unseen."""

    pairs: list[tuple[str, Any]]


def as_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(plain := dict(pairs)) == len(pairs):
        return plain
    repeats = Repeats(plain)
    repeats.pairs = pairs
    return repeats


_DECODER = json.JSONDecoder(object_pairs_hook=as_object)


def looks_like_json(source: Source) -> bool:
    return bool(re.match(r'\s*(\{\s*["}]|\[\s*[\[\]{"])', "\n".join(source.head[:200])))


def is_lines(source: Source) -> bool:
    """Whether each line holds a record of its own."""
    if re.search(r"\.(jsonl|ndjson)(\.(gz|bz2|xz|zst|zip))?$", source.name, re.IGNORECASE):
        return True
    with source.open() as stream:
        first = stream.readline(1 << 24)
        while first and not first.strip():
            first = stream.readline(1 << 24)
        return first.rstrip().endswith(b"}") and stream.read(4096).lstrip().startswith(b"{")


def _check_depth(source: Source, data: bytes) -> None:
    def depth(text: bytes) -> int:
        brackets = np.frombuffer(text.translate(None, bytes(set(range(256)) - set(b"[]{}"))), np.uint8)
        return int(np.where((brackets == 91) | (brackets == 123), 1, -1).cumsum().max(initial=0))

    if depth(data) > DEEPEST and depth(re.sub(rb'"(?:[^"\\\n]|\\.)*+"?', b"", data)) > DEEPEST:
        raise InputError(
            f"{source.name} is nested deeper than the limit of {DEEPEST} levels. Flatten it.",
            kind="limit",
            place=Place(source.name),
        )


def _loads(source: Source, text: str, lines_before: int = 0) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        line = lines_before + getattr(error, "lineno", 1)
        reason = getattr(error, "msg", error)
        raise InputError(
            f"this is not valid JSON ({reason}). Correct it.", kind="unreadable", place=Place(source.name, line)
        ) from None


def document(source: Source) -> Any:
    data = unix_lines(source.read())
    _check_depth(source, data)
    text = source.decode(data)
    with suppress(ValueError, RecursionError):  # watching for repeated keys is slow, so first see if there can be any
        plain = json.loads(text) if text.lstrip().startswith("{") else None
        if plain and data.count(b":") == len(plain) + sum(len(each) for each in plain.values() if type(each) is dict):
            return plain
    return _loads(source, text)


def records(source: Source) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each line's number and object."""
    number = 0
    for block in source.blocks():
        block = unix_lines(block)
        _check_depth(source, block)
        for line in source.decode(block, number).split("\n")[:-1]:
            number += 1
            if line.strip():
                record = _loads(source, line, number - 1)
                if not isinstance(record, dict):
                    raise InputError(
                        "expected an object in braces. Correct the line.", place=Place(source.name, number)
                    )
                yield number, record


def flat_lines(source: Source) -> pl.DataFrame | None:
    """The file as a frame, if each line is an object of plain values with the first line's keys."""
    first = next(records(source), (0, {}))[1]
    if not first or any(isinstance(value, list | dict) for value in first.values()):
        return None
    data = source.text()
    codes = np.frombuffer(data, np.uint8)
    lines = np.count_nonzero(codes == 10)
    keys = np.count_nonzero((codes[:-1] == 34) & (codes[1:] == 58))
    if b"[" in data or np.count_nonzero(codes == 123) != lines or keys != lines * len(first):
        return None
    types = {str: pl.String, int: pl.Int64, float: pl.Float64, bool: pl.Boolean}
    try:
        # Integers are read as text, since a later line may have a fraction there, which Polars would cut off.
        schema = {
            key: pl.String if type(value) is int else types.get(type(value), pl.String) for key, value in first.items()
        }
        frame = pl.read_ndjson(data, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    return None if len(frame) != lines or any(column.has_nulls() for column in frame) else frame
