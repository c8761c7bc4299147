"""What measures work on: the retrieved documents that are judged, for all queries at once."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array, distinct, order_of, places, spans, starts_of
from searchjudge.data.judgments import Judgments
from searchjudge.ranking.coverage import Coverage

Depth = int | Array | None  # one cutoff, a cutoff for each query, or the whole list
Discount = Callable[[Array], Array]


@dataclass(frozen=True)
class TiedPlaces:
    """What it takes to average a measure over all orders of ties.

    Each array has an entry for each rank in a tie group. The letters are those of the formulas that use them.
    """

    query: Array
    rank: Array
    place: Array  # j: the rank's place in its group, from 1
    size: Array  # n: the results in the group
    hits: Array  # r: the relevant ones among them
    hits_above: Array  # b: the relevant results above the group


class Ranked:
    """The retrieved documents that the judgments list, ordered by query and rank.

    `query`, `rank`, `grade` and `row` (the pair's row in the judgments) have one entry for each such document, and
    `retrieved` has one for each judged query. Where scores tie, `ties` has two rows: the first rank of each document's
    tie group, and the group's size. With `average`, `count` and `weights` are expected values over all their orders.
    Where gold is evidence, the documents are the chunks that overlap it, and `coverage` says by how much.
    """

    coverage: Coverage | None = None

    def __init__(
        self,
        judgments: Judgments,
        query: Array,
        rank: Array,
        row: Array,
        retrieved: Array,
        ties: Array | None = None,
        *,
        average: bool = False,
    ) -> None:
        self.judgments, self.query, self.rank, self.row, self.retrieved = judgments, query, rank, row, retrieved
        self.grade = judgments.grades[row]
        self.ties, self.average = ties, average and ties is not None
        self._views: dict[Any, Any] = {}

    def where(self, chosen: Array) -> Self:
        """Only the chosen documents, at the ranks they had."""
        rows = chosen.nonzero()[0]
        return self if len(rows) == len(chosen) else self._subset(rows, type(self))

    def _subset(self, rows: Array, kind: Any) -> Any:
        part = kind.__new__(kind)
        part.__dict__ = self.__dict__.copy()
        part.query, part.rank, part.row, part.grade = (
            self.query[rows],
            self.rank[rows],
            self.row[rows],
            self.grade[rows],
        )
        part.ties = self.ties.take(rows, axis=1) if self.ties is not None else None
        part._views = {}
        return part

    def top(self, k: Depth) -> Self:
        """The ranking cut after k results."""
        if k is None:
            return self
        part: Self = self._subset((self.rank <= self._each(k)).nonzero()[0], type(self))
        part.retrieved = np.minimum(self.retrieved, k)
        return part

    def _each(self, k: int | Array) -> int | Array:
        return k if isinstance(k, int) else k[self.query]

    def relevant(self, rel: float = 1) -> "Hits":
        """The documents with this grade or more."""
        if rel not in self._views:
            hits = self._subset((self.grade >= rel).nonzero()[0], Hits)
            hits.rel, hits.total = rel, self.judgments.total(rel)
            self._views[rel] = hits
        return self._views[rel]

    def judged(self) -> Self:
        """Without the documents that were pooled but not judged."""
        return self.where(self.grade >= 0)

    def condensed(self) -> "Ranked":
        """The ranking as if unjudged results had never been returned."""
        kept = self.judged()
        rank, ties = kept.nth, None
        if kept.ties is not None:
            first, size, group = kept.tie_groups()
            ties = np.stack([rank[first][group], size[group]])
        return Ranked(self.judgments, kept.query, rank, kept.row, kept.sum(), ties, average=self.average)

    def grades_at(self, query: Array, rank: Array) -> Array:
        """For any (query, rank), the grade there, or 0."""
        return self.sum_down_to(query, rank, self.grade) - self.sum_down_to(query, rank - 1, self.grade)

    def regraded(self, judgments: Judgments) -> "Ranked":
        """The same ranking against other grades for the same pairs."""
        return Ranked(judgments, self.query, self.rank, self.row, self.retrieved, self.ties, average=self.average)

    @property
    def first_rank(self) -> Array:
        """The best rank that each document could have."""
        return self.ties[0] if self.average and self.ties is not None else self.rank

    @property
    def nth(self) -> Array:
        """Each document's place, from 1, among those kept for its query."""
        return places(self.query)

    def sum(self, values: Array | None = None) -> Array:
        """For each query, the sum of a value for each document, or else the number of documents."""
        return np.bincount(self.query, values, len(self.retrieved))

    def max(self, values: Array) -> Array:
        """For each query, the largest value, or 0."""
        best = np.zeros(len(self.retrieved))
        np.maximum.at(best, self.query, values)
        return best

    def running(self, values: Array) -> Array:
        """For each document, the sum of the values down to and including its own."""
        frame = pl.DataFrame({"query": self.query, "value": values})
        return frame.select(pl.col("value").cum_sum().over(pl.col("query").set_sorted())).to_series().to_numpy()

    def sum_down_to(self, query: Array, rank: Array, values: Array | None = None) -> Array:
        """For any (query, rank), the sum of the values, or the number of documents, at that rank or better."""
        ends = ((self.query << 32) + self.rank).searchsorted((query << 32) + rank, "right")
        found = ends - starts_of(self.sum())[query]
        return found if values is None else np.where(found > 0, np.append(self.running(values), 0)[ends - 1], 0)

    def count(self, k: Depth = None) -> Array:
        """For each query, the number of documents in the first k."""
        if k is None:
            return self.sum()
        if self.average and self.ties is not None:
            first, size = self.ties
            return self.sum(np.clip(self._each(k) - first + 1, 0, size) / size)
        return self.sum(self.rank <= self._each(k))

    def weights(self, discount: Discount, k: int | None = None) -> Array:
        """For each document, the discount at its rank, or 0 past k."""
        if self.average and self.ties is not None:
            first, size = self.ties
            ranks = np.arange(1, (first + size).max(initial=1))
            reach = np.append(0, (discount(ranks) * (ranks <= (k or np.inf))).cumsum())
            return (reach[first + size - 1] - reach[first - 1]) / size
        if k is not None and 4 * k < len(self.rank):  # work out each rank's discount once
            return np.append(discount(np.arange(1, k + 1)), 0).take(self.rank - 1, mode="clip")
        return discount(self.rank) if k is None else discount(self.rank) * (self.rank <= k)

    def tie_groups(self) -> tuple[Array, Array, Array]:
        """Of the documents kept: each tie group's first document and their number, and each document's group."""
        start = self.rank if self.ties is None else self.ties[0]
        keys = (self.query << 32) + start  # they ascend, as the documents do
        opens = np.ones(len(keys), bool)
        opens[1:] = keys[1:] != keys[:-1]
        first = opens.nonzero()[0]
        return first, np.diff(first, append=len(keys)), opens.cumsum() - 1

    def ties_broken(self, *, best: bool) -> "Ranked":
        """The ranking with every tie broken for it, or against it."""
        assert self.ties is not None
        at = (self.ties[1] > 1).nonzero()[0]
        tied, rank, row = self._subset(at, Ranked), self.rank.copy(), self.row.copy()
        first, kept, group = tied.tie_groups()
        start, size = tied.ties
        rank[at] = start + np.arange(len(at)) - first[group] + (0 if best else size - kept[group])
        row[at] = tied.row[np.lexsort((-tied.grade if best else tied.grade, group))]
        return Ranked(self.judgments, self.query, rank, row, self.retrieved)


class Hits(Ranked):
    """The relevant documents that were retrieved. `total` counts each query's relevant documents, retrieved or not."""

    rel: float
    total: Array

    def tied_places(self, k: int | None) -> TiedPlaces:
        """Each of the first k ranks that lies in a tie group with a hit."""
        assert self.ties is not None
        first_hit, hits_in_group, _ = self.tie_groups()
        first_rank, size = self.ties[:, first_hit]
        places_within_k = size if k is None else np.clip(k - first_rank + 1, 0, size)
        group = np.arange(len(first_hit)).repeat(places_within_k)
        place = spans(np.ones_like(size), places_within_k)
        return TiedPlaces(
            query=self.query[first_hit][group],
            rank=first_rank[group] + place - 1,
            place=place,
            size=size[group],
            hits=hits_in_group[group],
            hits_above=self.nth[first_hit][group] - 1,
        )


def ideal(judgments: Judgments, gains: Array) -> Ranked:
    """The best possible ranking, given a gain for each judged pair. It holds the pairs with a positive gain."""
    rows = (gains > 0).nonzero()[0]
    query = judgments.query[rows]
    levels = distinct(gains[rows])
    if len(levels) > 1:
        rows = rows[order_of((query + 1) * len(levels) - levels.searchsorted(gains[rows]))]
    # The judgments remember this ranking. A strong reference back would keep both alive long after their use.
    return Ranked(
        weakref.proxy(judgments), query, places(query), rows, np.bincount(query, minlength=judgments.query_count)
    )
