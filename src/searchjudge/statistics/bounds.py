"""How far the unjudged results near the top could move the difference between two runs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from searchjudge.data.arrays import Array, ratio
from searchjudge.data.judgments import Judgments
from searchjudge.measures.registry import Measure
from searchjudge.ranking.hits import Ranked
from searchjudge.statistics.paired import NOISE


def open_depth(measure: Measure) -> int:
    """How deep an unjudged result counts as open. Nobody judges the tail of a deep measure."""
    return measure.cutoff if measure.cutoff and measure.cutoff <= 20 else 10


@dataclass(frozen=True)
class _Reach:
    """What the holes could do to one run.

    A measure is a dividend N, which the ranking earns, over a divisor D that the judgments set, such as the ideal DCG.
    Grading a hole can raise both. D_today is the divisor as it stands, and D_filled that with every hole at the top
    grade, so the true one lies between them.
    """

    least: Array  # (queries,): N_today / D_filled
    most: Array  # (queries,): N_filled / D_today, and at most 1 where there is a divisor
    stretch: Array  # (queries,): D_filled / D_today
    weight: Array  # (holes,): what the hole adds to N at the top grade, over D_filled
    rank: Array  # (holes,): its rank in this run, or 0


class Holes:
    """The open pairs of some runs under one measure. The rankings must list unjudged results, at a negative grade."""

    def __init__(self, measure: Measure, rankings: Sequence[Ranked], depth: int | None = None) -> None:
        self.measure, self.rankings, self.depth = measure, rankings, depth or open_depth(measure)
        judgments = self.judgments = rankings[0].judgments
        self._is_hole = np.zeros(len(judgments), bool)
        if measure.definition.shape != "fixed":
            for ranked in rankings:
                self._is_hole[ranked.row[(ranked.grade < 0) & (_span(ranked)[0] <= self.depth)]] = True
        self.rows = self._is_hole.nonzero()[0]
        self.query = judgments.query[self.rows]
        self._top = max(judgments.top_grade, measure.values.get("rel") or 0)
        self._shape = None if measure.values["judged_only"] else measure.definition.shape

    @cached_property
    def _filled(self) -> Judgments:
        return self._with_holes_at(self._top)

    @cached_property
    def _reaches(self) -> list[_Reach]:
        return [self._reach(ranked) for ranked in self.rankings] if len(self.rows) else []

    @cached_property
    def _near(self) -> list[Array]:
        return [(each.rank > 0) & (each.rank <= self.depth) for each in self._reaches]

    def _with_holes_at(self, grade: float) -> Judgments:
        return self.judgments.regraded(np.where(self._is_hole, grade, self.judgments.grades))

    def _reach(self, ranked: Ranked) -> _Reach:
        filled = ranked.regraded(self._filled)
        is_hole = self._is_hole[filled.row]
        holes = filled.where(is_hole)
        rank = np.zeros(len(self.rows), np.int64)
        rank[self.rows.searchsorted(holes.row)] = _span(holes)[0]
        if self._shape is None:
            return self._whole_range(ranked, rank)
        stretch = self._stretch(ranked)
        most = self.measure(filled) * stretch
        return _Reach(
            least=self.measure(filled.where(~is_hole)),
            most=np.where(stretch > 1, np.minimum(most, 1), most),
            stretch=stretch,
            weight=self._weights(holes),
            rank=rank,
        )

    def _whole_range(self, ranked: Ranked, rank: Array) -> _Reach:
        """For a measure of unknown shape: from 0 to 1, or further if some grading of the holes goes further."""
        gradings = (self.judgments, self._filled, self._with_holes_at(0))
        seen = [self.measure(ranked.regraded(each)) for each in gradings]
        return _Reach(
            least=np.minimum(np.min(seen, axis=0), 0),
            most=np.maximum(np.max(seen, axis=0), 1),
            stretch=np.ones(len(ranked.retrieved)),
            weight=ratio(np.ones(len(rank)), np.log2(rank + 1)),  # only to say which holes to judge first
            rank=rank,
        )

    def _stretch(self, ranked: Ranked) -> Array:
        """D_filled / D_today, found by scoring one top-grade result at rank 1, whose N is the same under both."""
        queries, first_hole = np.unique(self.query, return_index=True)
        lengths = np.maximum(ranked.retrieved, 1)
        probe = Ranked(self._filled, queries, np.ones_like(queries), self.rows[first_hole], lengths)
        probe_today = probe.regraded(self.judgments)
        probe_today.grade = probe.grade
        over_filled, over_today = self.measure(probe), self.measure(probe_today)
        nothing_relevant_today = np.where(over_filled > 0, 1 / NOISE, 1)
        return np.where(over_today > 0, ratio(over_today, over_filled), nothing_relevant_today)

    def _weights(self, holes: Ranked) -> Array:
        """The value of each hole alone. All queries' first holes are scored at once, then their second, and so on."""
        weight, nth = np.zeros(len(self.rows)), holes.nth
        for turn in range(1, nth.max(initial=0) + 1):
            alone = holes.where(nth == turn)
            weight[self.rows.searchsorted(alone.row)] = self.measure(alone)[alone.query]
        return weight

    def of_run(self, run: int, known: Array) -> Array:
        """(2, queries): the least and the most that a run's values could be, given that they are `known` today."""
        if not self._reaches:
            return np.stack([known, known])
        reach, has_holes = self._reaches[run], np.bincount(self.query, minlength=len(known)) > 0
        return np.where(has_holes, [np.minimum(reach.least, known), np.maximum(reach.most, known)], known)

    def own(self, first: int, second: int) -> Array:
        """Which holes are near the top of either run."""
        return self._near[first] | self._near[second] if self._near else np.zeros(0, bool)

    def sway(self, pairs: Iterable[tuple[int, int]]) -> Array:
        """For each hole, how much its grade can move the differences between these runs, in all."""
        total = np.zeros(len(self.rows))
        if not self._reaches:
            return total
        for first, second in pairs:
            own = self.own(first, second).nonzero()[0]
            total[own] += np.abs(self._reaches[second].weight[own] - self._reaches[first].weight[own])
        return total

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
