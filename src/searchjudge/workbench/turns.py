"""Writing much to a study that assessors are using, in turns so short that none of them has to wait."""

import time
from collections.abc import Iterator

import polars as pl

from searchjudge.transport import Progress

ROWS = 1500
REST = 0.012  # SQLite's writers do not queue: one that waits looks again after up to about this long, at first


def in_turns(rows: pl.DataFrame, progress: Progress) -> Iterator[pl.DataFrame]:
    for start in range(0, len(rows), ROWS):
        if start:
            time.sleep(REST)
        yield rows.slice(start, ROWS)
        progress(min(start + ROWS, len(rows)), len(rows))
