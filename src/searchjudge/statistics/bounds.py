"""How far the unjudged results near the top could move the difference between two runs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from searchjudge.data.arrays import Array, ratio
from searchjudge.measures.registry import Measure
from searchjudge.ranking.hits import Ranked
from searchjudge.statistics.paired import NOISE


def open_depth(measure: Measure) -> int:
    """How deep an unjudged result counts as open. Nobody judges the tail of a deep measure."""
    return measure.cutoff if measure.cutoff and measure.cutoff <= 20 else 10


@dataclass
class _Reach:
    """What the holes could do to one run. Values are over the divisor that holds if every hole is relevant."""

    least: Array  # for each query, the value if none of its holes gains
    most: Array  # and the most that it could be, over any divisor
    stretch: Array  # for each query, how many times smaller the divisor is today
    weight: Array  # for each hole, what it adds at the top grade
    rank: Array  # for each hole, its rank, or 0


class Holes:
    """The open pairs of some runs under one measure. The rankings must list unjudged results, at a negative grade."""

    def __init__(self, measure: Measure, rankings: Sequence[Ranked]) -> None:
        self.measure, self.rankings, self.depth = measure, rankings, open_depth(measure)
        judgments = self.judgments = rankings[0].judgments
        self._is_hole = np.zeros(len(judgments), bool)
        for ranked in rankings if measure.definition.shape != "fixed" else ():
            self._is_hole[ranked.row[(ranked.grade < 0) & (_span(ranked)[0] <= self.depth)]] = True
        self.rows = self._is_hole.nonzero()[0]
        self.query = judgments.query[self.rows]
        self._top = max(judgments.top_grade, measure.values.get("rel") or 0)
        self._filled = judgments.regraded(np.where(self._is_hole, self._top, judgments.grades))
        self._shape = None if measure.values["judged_only"] else measure.definition.shape
        self._reaches = [self._reach(ranked) for ranked in rankings] if len(self.rows) else []

    def _reach(self, ranked: Ranked) -> _Reach:
        measure, filled = self.measure, ranked.regraded(self._filled)
        holes = filled.where(self._is_hole[filled.row])
        rank, weight = np.zeros(len(self.rows), np.int64), np.zeros(len(self.rows))
        rank[self.rows.searchsorted(holes.row)] = _span(holes)[0]
        if self._shape is None:
            seen = [
                measure(each)
                for each in (
                    ranked,
                    filled,
                    ranked.regraded(self.judgments.regraded(np.where(self._is_hole, 0, self.judgments.grades))),
                )
            ]
            least, most = np.minimum(np.min(seen, axis=0), 0), np.maximum(np.max(seen, axis=0), 1)
            return _Reach(least, most, np.ones(len(most)), ratio(np.ones(len(rank)), np.log2(rank + 1)), rank)

        # One result at rank 1 has the same dividend under both judgments, so it shows how their divisors differ.
        queries, first = np.unique(self.query, return_index=True)
        probe = Ranked(self._filled, queries, np.ones_like(queries), self.rows[first], np.maximum(ranked.retrieved, 1))
        then, today = measure(probe), probe.regraded(self.judgments)
        today.grade = probe.grade
        stretch = np.where(measure(today) > 0, ratio(measure(today), then), np.where(then > 0, 1 / NOISE, 1))
        most = measure(filled) * stretch

        nth = holes.nth
        for layer in range(1, nth.max(initial=0) + 1):  # at most one hole of each query at a time
            alone = holes.where(nth == layer)
            weight[self.rows.searchsorted(alone.row)] = measure(alone)[alone.query]
        least = measure(filled.where(~self._is_hole[filled.row]))
        return _Reach(least, np.where(stretch > 1, np.minimum(most, 1), most), stretch, weight, rank)

    def own(self, first: int, second: int) -> Array:
        """Which holes are near the top of either run."""
        if not self._reaches:
            return np.zeros(0, bool)
        a, b = self._reaches[first].rank, self._reaches[second].rank
        return ((a > 0) & (a <= self.depth)) | ((b > 0) & (b <= self.depth))

    def sway(self, first: int, second: int) -> Array:
        """For each hole, how much its grade can move the difference."""
        return np.abs(self._reaches[second].weight - self._reaches[first].weight) * self.own(first, second)

    def between(self, first: int, second: int, known: Array) -> tuple[Array, Array]:
        """For each query, the least and the most that second minus first could be, given that it is `known` today."""
        own = self.own(first, second)
        if not own.any():
            return known, known
        a, b, count = self._reaches[first], self._reaches[second], len(known)
        if self._shape == "additive" and np.allclose(a.stretch, b.stretch):
            change = (b.weight - a.weight) * own
            low = b.least - a.least + np.bincount(self.query, np.minimum(change, 0), count)
            high = b.least - a.least + np.bincount(self.query, np.maximum(change, 0), count)
            limit = np.where(a.stretch > 1, 1, np.inf)
            low = np.where(low < -NOISE, np.maximum(low * a.stretch, -limit), np.maximum(low, 0))
            high = np.where(high > NOISE, np.minimum(high * a.stretch, limit), np.minimum(high, 0))
        else:
            low, high = b.least - a.most, b.most - a.least
        moves = (np.bincount(self.query, own, count) > 0) & ~alike(
            self.rankings[first], self.rankings[second], self.measure
        )
        return np.where(moves, np.minimum(low, known), known), np.where(moves, np.maximum(high, known), known)


def alike(first: Ranked, second: Ranked, measure: Measure) -> Array:
    """For each query, whether the measure sees rankings of one length, with every listed document placed alike."""
    if measure.cutoff and not measure.values["judged_only"]:
        first, second = (_within(each, measure.cutoff) for each in (first, second))
    same = (first.retrieved == second.retrieved) & (first.sum() == second.sum())
    a, b = first.where(same[first.query]), second.where(same[second.query])
    return same & (a.sum((a.row != b.row) | (_span(a) != _span(b)).any(axis=0)) == 0)


def _span(ranked: Ranked) -> Array:
    """The best rank that each document could have, and how many ranks it could have."""
    return (
        ranked.ties
        if ranked.average and ranked.ties is not None
        else np.stack([ranked.rank, np.ones_like(ranked.rank)])
    )


def _within(ranked: Ranked, depth: int) -> Ranked:
    return ranked.top(depth) if not ranked.average else ranked.where(_span(ranked)[0] <= depth)


def most_positive(low: Array, high: Array) -> Array:
    """For each row of bounds, the differences within them that have the largest t statistic.

    t rises with sum(d) / sqrt(sum(d^2)). Where the sum can be positive, the best differences are all as near to one
    level as their bounds allow. Where it cannot, they are the least convincing negative ones, which lie at the bounds.
    """
    below, above = np.zeros((len(low), 1)), np.maximum(high.max(axis=1, keepdims=True), 0)
    for _ in range(30):
        level = (below + above) / 2
        near = np.clip(level, low, high)
        rising = (near * (near - level)).sum(axis=1, keepdims=True) >= 0
        below, above = np.where(rising, level, below), np.where(rising, above, level)

    order = (low + high).argsort(axis=1)  # moving a query to its low bound adds the most variance in this order
    steps = np.take_along_axis(np.stack([low - high, low**2 - high**2]), order[None], axis=2).cumsum(axis=2)
    total, squares = np.stack([high.sum(axis=1), (high**2).sum(axis=1)])[:, :, None] + np.pad(
        steps, ((0, 0), (0, 0), (1, 0))
    )
    moved = (total / np.maximum(squares, NOISE**2) ** 0.5).argmax(axis=1)
    scattered = np.where(order.argsort(axis=1) < moved[:, None], low, high)
    return np.where(high.sum(axis=1, keepdims=True) > NOISE, np.clip(above, low, high), scattered)
