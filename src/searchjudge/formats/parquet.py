"""Parquet files, whole or a part at a time."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from searchjudge.data.arrays import starts_of
from searchjudge.data.runs import BLOCK_ROWS, portions
from searchjudge.errors import InputError, Place
from searchjudge.formats.files import Source


@contextmanager
def _scanned(source: Source) -> Iterator[pl.LazyFrame]:
    try:
        with source.open() as stream:
            yield pl.scan_parquet(stream)
    except pl.exceptions.PolarsError:
        raise InputError(
            f"{source.name} is a damaged or incomplete Parquet file. Copy it again.",
            kind="unreadable",
            place=Place(source.name),
        ) from None


def whole(source: Source) -> pl.DataFrame:
    with _scanned(source) as table:
        return table.collect()


def shape(source: Source) -> tuple[int, list[str]]:
    """The number of rows, and the headers."""
    with _scanned(source) as table:
        return table.select(pl.len()).collect().item(), table.collect_schema().names()


def parts(source: Source) -> Iterator[pl.DataFrame]:
    with _scanned(source) as table:
        for start in range(0, max(shape(source)[0], 1), BLOCK_ROWS):
            yield table.slice(start, BLOCK_ROWS).collect()


def pieces(source: Source, key: str) -> Iterator[tuple[pl.DataFrame, int]]:
    """Blocks of rows, each with the number of rows before it. Neighbours with the same `key` stay in one block."""
    start, (count, _), at_once = 0, shape(source), 4 * BLOCK_ROWS  # a row group is decoded once for each reading
    with _scanned(source) as table:
        while start < count:
            rows = table.slice(start, at_once).collect()
            starts = starts_of(rows[key].rle().struct["len"].to_numpy())
            starts = starts if start + len(rows) == count else starts[:-1]  # the last may go on
            if len(starts) == 1:
                at_once *= 2
                continue
            for part in portions(starts // 2):  # of twice the usual size, since no text is held beside them
                first, end = int(starts[part.start]), int(starts[part.stop])
                yield rows[first:end], start + first
            start += int(starts[-1])
