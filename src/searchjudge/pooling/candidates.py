"""The pool: each pair that some run ranks near its top, and where every run ranks it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array, in_threads, order_of, starts_of, stretches
from searchjudge.data.index import Index, hash_ids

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
    def of(cls, tops: Sequence[pl.DataFrame], depth: int, *, down_to: float = np.inf) -> "Pool":
        """From each run's table of query, doc and rank, which may go deeper than the pool, as far as `down_to`."""
        queries = pl.concat(stretches(top["query"])[0] for top in tops).unique(maintain_order=True)
        known = Index(queries)

        def places(top: pl.DataFrame) -> Array:
            heads, starts = stretches(top["query"])
            return known.rows_of(heads).repeat(np.diff(starts))

        near = [top.filter(pl.col("rank") <= depth) for top in tops]
        query, docs = _distinct(np.concatenate(list(map(places, near))), pl.concat(top["doc"] for top in near))
        index = Index(docs, query)
        del near

        def entries(run: int) -> Array:
            """Pair, run and rank."""
            top = tops[run].filter(pl.col("rank") <= down_to)
            at, pair = index.find(top["doc"], hash_ids(top["doc"]), places(top))
            return np.array([pair, np.full(len(at), run), top["rank"].to_numpy()[at]], np.int32)

        found = np.hstack(list(in_threads(entries, range(len(tops)))))
        pair, run, rank = found.take(order_of(found[0]), axis=1)
        return cls(
            pl.DataFrame({"query": queries.gather(query), "doc": docs}), query, pair, run, rank, len(tops), depth
        )

    def __len__(self) -> int:
        return len(self.query)

    @property
    def starts(self) -> Array:
        return starts_of(np.bincount(self.query))

    @cached_property
    def first_entries(self) -> Array:
        """Where each pair's entries start."""
        return np.flatnonzero(np.diff(self.pair, prepend=np.int32(-1)))

    def total(self, values: Array) -> Array:
        """For each pair, the sum of a value over the runs that return it within the pool's depth."""
        return np.bincount(self.pair, values * (self.rank <= self.depth), len(self))

    def best_rank(self) -> Array:
        return np.minimum.reduceat(self.rank, self.first_entries).astype(np.int64)


def _distinct(query: Array, docs: pl.Series) -> tuple[Array, pl.Series]:
    """Each pair once, by query and then by id."""
    docs = docs.rechunk()
    order = docs.arg_sort().to_numpy()
    order = order[order_of(query[order])]
    query, docs = query[order], docs.gather(order)
    is_new = (np.diff(query, prepend=-1) != 0) | docs.ne_missing(docs.shift()).to_numpy()
    return query[is_new], docs.filter(is_new).rechunk()
