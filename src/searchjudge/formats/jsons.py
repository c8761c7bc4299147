"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from searchjudge.data.arrays import in_threads
from searchjudge.errors import InputError, Place
from searchjudge.formats.files import Key, Source, count_lines, unix_lines

DEEPEST = 100
# An integer is read as text, since a later line may have a fraction there, which Polars would cut off.
_TYPES = {str: pl.String, int: pl.String, float: pl.Float64, bool: pl.Boolean}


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
    if re.match(r"\s*\[\s*\{", "\n".join(source.head[:200])):  # a list of records, whatever the file's name
        return False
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


def pieces(source: Source, key: Key | None = None) -> Iterator[tuple[bytes, int]]:
    """Blocks of whole lines, each with the number of lines before it."""
    before = 0
    for block in map(unix_lines, source.blocks(key, times=2)):
        yield block, before
        before += count_lines(block)


def field_of(name: str, line: bytes) -> object:
    """One field of a line, as a key."""
    with suppress(ValueError, RecursionError, AttributeError):
        return json.loads(line).get(name)
    return None


def records(source: Source) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each line's number and object."""
    return (record for piece in pieces(source) for record in records_in(source, *piece))


def records_in(source: Source, data: bytes, before: int) -> Iterator[tuple[int, dict[str, Any]]]:
    _check_depth(source, data)
    for number, line in enumerate(source.decode(data, before).split("\n")[:-1], before + 1):
        if line.strip():
            record = _loads(source, line, number - 1)
            if not isinstance(record, dict):
                raise InputError("expected an object in braces. Correct the line.", place=Place(source.name, number))
            yield number, record


def first_record(source: Source) -> dict[str, Any]:
    data, before = next((piece for piece in pieces(source) if not piece[0].isspace()), (b"", 0))
    end = data.find(b"\n", len(data) - len(data.lstrip())) + 1
    return next(records_in(source, data[:end], before), (0, {}))[1]


def regular_lines(data: bytes, first: dict[str, Any]) -> pl.DataFrame | None:
    """The lines as a frame, if each is an object with the keys of `first`, of plain values or of lists of text."""
    lists = [key for key, value in first.items() if type(value) is list and set(map(type, value)) == {str}]
    types = {key: pl.List(pl.String) if key in lists else _TYPES.get(type(value)) for key, value in first.items()}
    codes, lines = np.frombuffer(data, np.uint8), count_lines(data)
    is_quote = codes == 34
    keys = np.count_nonzero(is_quote[:-1] & (codes[1:] == 58))
    objects, arrays = (np.count_nonzero(codes == mark) if mark in data else 0 for mark in b"{[")
    if None in types.values() or objects != lines or arrays != lines * len(lists) or keys != lines * len(first):
        return None
    try:
        frame = pl.read_ndjson(data, schema=types)
    except pl.exceptions.PolarsError:
        return None
    items = [frame[key].explode(empty_as_null=False) for key in lists]
    if len(frame) != lines or any(column.has_nulls() for column in (*frame, *items)):
        return None
    texts = sum(map(len, items)) + lines * sum(type(value) is str for value in first.values())
    is_all_text = not lists or np.count_nonzero(is_quote) == 2 * (keys + texts)  # Polars spells an item of any type
    return frame if is_all_text else None


def regular_file(source: Source) -> pl.DataFrame | None:
    """The same, for all of a file."""
    first, frames = first_record(source), []
    for frame in in_threads(lambda piece: regular_lines(piece[0], first), pieces(source)):
        if frame is None:
            return None
        frames.append(frame)
    return pl.concat(frames) if frames else None
