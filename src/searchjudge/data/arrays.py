"""Arithmetic on rows that are grouped by query. `starts` holds each group's first row, and then the row count."""

import os
import struct
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from itertools import chain, islice
from operator import iadd
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

Array = NDArray[Any]
T = TypeVar("T")
U = TypeVar("U")

_thread = threading.local()


def starts_of(lengths: Array) -> Array:
    starts = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=starts[1:])
    return starts


def spans(first: Array, lengths: Array) -> Array:
    """The ranges first[i] to first[i] + lengths[i], end to end."""
    ends = lengths.cumsum()
    return np.arange(ends[-1] if len(ends) else 0) + (first - ends + lengths).repeat(lengths)


def places(groups: Array) -> Array:
    """Each row's place, from 1, among the rows of its group. Groups must ascend."""
    if len(groups) < 64:
        return np.arange(1, len(groups) + 1) - groups.searchsorted(groups)
    return np.arange(1, len(groups) + 1) - starts_of(np.bincount(groups))[groups]


def floats(values: Iterable[Any]) -> Array:
    """Numbers as an array, nearly twice as fast as np.fromiter. Anything else raises struct.error."""
    values = values if isinstance(values, list) else tuple(values)
    return np.frombuffer(struct.Struct(f"{len(values)}d").pack(*values))


def values_of(dicts: Sequence[dict[Any, Any]]) -> Array:
    """The same for the values of some dicts, end to end. Long ones go one by one, each while it is in the cache."""
    if len(dicts) < 2 or sum(map(len, dicts[:10])) < 50 * len(dicts[:10]):
        return floats(joined(map(dict.values, dicts)))
    return np.concatenate([floats(dict.values(each)) for each in dicts])


def joined(parts: Iterable[Iterable[T]]) -> list[T]:
    return reduce(iadd, parts, [])


def ratio(top: Array, bottom: Array | float) -> Array:
    """Division that gives 0 for a divisor of 0, for measures of your own.

    top, bottom: the dividends, and the divisor or divisors.

    >>> import numpy as np
    >>> sj.ratio(np.array([1, 1]), np.array([2, 0])).tolist()
    [0.5, 0.0]
    """
    if isinstance(bottom, np.ndarray) and np.count_nonzero(bottom) == bottom.size:  # the usual case, and much faster
        return top / bottom
    return np.divide(top, bottom, out=np.zeros(top.shape), where=bottom != 0)


def descending(starts: Array, values: Array) -> Array | None:
    """The order that makes values descend within each group, or None if they already do. Ties fall in any order."""
    rises = np.zeros(len(values) + 1, bool)
    np.greater(values[1:], values[:-1], out=rises[1:-1])
    rises[starts] = False
    if not np.count_nonzero(rises):
        return None
    lengths = np.diff(starts)
    if lengths.min() == lengths.max():
        return ((-values).reshape(len(lengths), -1).argsort() + starts[:-1, None]).ravel()
    order = (-values).argsort()
    return order[order_of(np.arange(len(lengths)).repeat(lengths)[order])]


def order_of(keys: Array) -> Array:
    """The stable order of whole numbers from 0. Sorted with their places in the low bits, it comes thrice as fast."""
    bits = len(keys).bit_length()
    if len(keys) < 1000 or int(keys.max()).bit_length() + bits > 63:
        return keys.argsort(kind="stable")
    packed = (keys.astype(np.int64, copy=False) << bits) | np.arange(len(keys))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def stretches(ids: pl.Series) -> tuple[pl.Series, Array]:
    """Each stretch of equal neighbours: its id, and where the stretches start."""
    changes = (ids[1:] != ids[:-1]).arg_true().to_numpy().astype(np.int64) + 1
    starts = np.concatenate([[0], changes, [len(ids)]]) if len(ids) else np.zeros(1, np.int64)
    return ids.gather(starts[:-1]), starts


def distinct(values: Array) -> Array:
    """The values in order, each once. np.unique would load numpy.ma, which takes longer than scoring a small run."""
    values = np.sort(values)
    return values[np.append(True, values[1:] != values[:-1])] if len(values) else values


def in_threads(work: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """Map in order, reading only a little ahead, so that memory stays bounded.

    Work that itself calls this gets its share of the threads, and not as many again.
    """
    items, threads = iter(items), getattr(_thread, "share", None) or min((os.cpu_count() or 1) + 1, 8)
    first = list(islice(items, threads))
    if len(first) < 2:
        yield from map(work, chain(first, items))
        return
    share = -(-threads // len(first))
    with ThreadPoolExecutor(threads, initializer=setattr, initargs=(_thread, "share", share)) as pool:
        pending = deque(pool.submit(work, item) for item in first)
        del first
        for item in items:
            pending.append(pool.submit(work, item))
            yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
