"""The pool: each pair that some run ranks near its top, and where every run ranks it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array, starts_of
from searchjudge.data.index import encode

LOOK_DEEPER = 3  # a pooled pair's rank in other runs is informative down to this many times the pool's depth


@dataclass
class Pool:
    """`pairs` are grouped by query. `pair`, `run` and `rank` have an entry for each time that a run returns one."""

    pairs: pl.DataFrame
    query: Array
    pair: Array
    run: Array
    rank: Array
    runs: int
    depth: int

    @classmethod
    def of(cls, tops: Sequence[pl.DataFrame], depth: int) -> "Pool":
        """From each run's table of query, doc and rank, which may go deeper than the pool."""
        rows = pl.concat(top.select("query", "doc", "rank", run=pl.lit(at, pl.Int32)) for at, top in enumerate(tops))
        queries, query = encode(rows["query"])
        rows = rows.with_columns(query=query)
        pairs = rows.filter(pl.col("rank") <= depth).select("query", "doc").unique().sort("query", "doc")
        entries = rows.join(pairs.with_row_index("pair"), on=["query", "doc"]).sort("pair", "run")
        query = pairs["query"].to_numpy()
        pair, run, rank = (entries[name].to_numpy().astype(np.int64) for name in ("pair", "run", "rank"))
        return cls(pairs.with_columns(query=queries.gather(query)), query, pair, run, rank, len(tops), depth)

    def __len__(self) -> int:
        return len(self.query)

    @property
    def starts(self) -> Array:
        return starts_of(np.bincount(self.query))

    def total(self, values: Array) -> Array:
        """For each pair, the sum of a value over the runs that return it within the pool's depth."""
        return np.bincount(self.pair, values * (self.rank <= self.depth), len(self))

    def best_rank(self) -> Array:
        best = np.full(len(self), self.depth)
        np.minimum.at(best, self.pair, self.rank)
        return best
