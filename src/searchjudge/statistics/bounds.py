"""How far the unjudged results near the top could move the difference between two runs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from searchjudge.data.arrays import Array, in_threads, ratio
from searchjudge.data.judgments import Judgments
from searchjudge.measures.registry import Measure, reach_of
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


@dataclass(frozen=True)
class _Stake:
    """The holes that one run ranks."""

    hole: Array  # each one's place among all the holes
    weight: Array  # what it adds to N at the top grade, over D_filled


class Holes:
    """The open pairs of some runs under one measure. The rankings must list unjudged results, at a negative grade."""

    def __init__(self, measure: Measure, rankings: Sequence[Ranked], depth: int | None = None) -> None:
        self.measure, self.rankings, self.depth = measure, rankings, depth or open_depth(measure)
        judgments = self.judgments = rankings[0].judgments
        self._is_hole = np.zeros(len(judgments), bool)
        if measure.definition.shape != "fixed":
            for ranked in rankings:
                self._is_hole[ranked.row[(ranked.grade < 0) & (ranked.first_rank <= self.depth)]] = True
        self.rows = self._is_hole.nonzero()[0]
        self.query = judgments.query[self.rows]
        self._top = max(judgments.top_grade, measure.values.get("rel") or 0)
        self._shape = None if measure.values["judged_only"] else measure.definition.shape

    @cached_property
    def _filled(self) -> Judgments:
        return self._with_holes_at(self._top)

    @cached_property
    def _seen(self) -> list[Ranked]:
        """Each ranking as far as the measure looks."""
        return [each.where(each.first_rank <= reach_of([self.measure])) for each in self.rankings]

    @cached_property
    def _reaches(self) -> list[_Reach]:
        return list(map(self._reach, self._seen)) if len(self.rows) else []

    @cached_property
    def _stakes(self) -> list[_Stake]:
        return list(map(self._stake, self._seen))

    @cached_property
    def _place(self) -> Array:
        """For each row of the judgments that is a hole, its place among the holes."""
        return self._is_hole.cumsum() - 1

    @cached_property
    def _near(self) -> list[Array]:
        near = np.zeros((len(self.rankings), len(self.rows)), bool)
        for own, ranked in zip(near, self.rankings, strict=True):
            own[self._place[ranked.row[self._is_hole[ranked.row] & (ranked.first_rank <= self.depth)]]] = True
        return list(near)

    @cached_property
    def _first_of_each_query(self) -> Array:
        return np.flatnonzero(np.diff(self.query, prepend=-1))

    def _with_holes_at(self, grade: float) -> Judgments:
        return self.judgments.regraded(np.where(self._is_hole, grade, self.judgments.grades))

    def _reach(self, ranked: Ranked) -> _Reach:
        if self._shape is None:
            return self._whole_range(ranked)
        filled, stretch = ranked.regraded(self._filled), self._stretch(ranked)
        most = self.measure(filled) * stretch
        least = self.measure(filled.where(~self._is_hole[filled.row]))
        return _Reach(least, np.where(stretch > 1, np.minimum(most, 1), most), stretch)

    def _whole_range(self, ranked: Ranked) -> _Reach:
        """For a measure of unknown shape: from 0 to 1, or further if some grading of the holes goes further."""
        gradings = (self.judgments, self._filled, self._with_holes_at(0))
        seen = [self.measure(ranked.regraded(each)) for each in gradings]
        least, most = np.minimum(np.min(seen, axis=0), 0), np.maximum(np.max(seen, axis=0), 1)
        return _Reach(least, most, np.ones(len(ranked.retrieved)))

    def _stretch(self, ranked: Ranked) -> Array:
        """D_filled / D_today, found by scoring one top-grade result at rank 1, whose N is the same under both."""
        first_hole, lengths = self._first_of_each_query, np.maximum(ranked.retrieved, 1)
        queries = self.query[first_hole]
        probe = Ranked(self._filled, queries, np.ones_like(queries), self.rows[first_hole], lengths)
        probe_today = probe.regraded(self.judgments)
        probe_today.grade = probe.grade
        over_filled, over_today = self.measure(probe), self.measure(probe_today)
        nothing_relevant_today = np.where(over_filled > 0, 1 / NOISE, 1)
        return np.where(over_today > 0, ratio(over_today, over_filled), nothing_relevant_today)

    def _stake(self, ranked: Ranked) -> _Stake:
        """The value of each hole alone. All queries' first holes are scored at once, then their second, and so on."""
        holes = ranked.regraded(self._filled).where(self._is_hole[ranked.row])
        if self._shape is None:  # only to say which holes to judge first
            return _Stake(self._place[holes.row], 1 / np.log2(holes.first_rank + 1))
        weight, nth = np.zeros(len(holes.row)), holes.nth
        for turn in range(1, nth.max(initial=0) + 1):
            alone = holes.where(is_its_turn := nth == turn)
            weight[is_its_turn] = self.measure(alone)[alone.query]
        return _Stake(self._place[holes.row], weight)

    def _changes(self, first: int, second: int, own: Array) -> Array:
        """For some holes, how much more each adds to the second run than to the first."""
        change, before, after = np.zeros(len(self.rows)), self._stakes[first], self._stakes[second]
        change[after.hole] = after.weight
        change[before.hole] -= before.weight
        return change[own]

    def of_run(self, run: int, known: Array) -> Array:
        """(2, queries): the least and the most that a run's values could be, given that they are `known` today."""
        if not self._reaches:
            return np.stack([known, known])
        reach, has_holes = self._reaches[run], np.bincount(self.query, minlength=len(known)) > 0
        return np.where(has_holes, [np.minimum(reach.least, known), np.maximum(reach.most, known)], known)

    def own(self, first: int, second: int) -> Array:
        """Which holes are near the top of either run."""
        return self._near[first] | self._near[second]

    def sway(self, pairs: Iterable[tuple[int, int]]) -> Array:
        """For each hole, how much its grade can move the differences between these runs, in all."""
        total = np.zeros(len(self.rows))
        if not self._reaches:
            return total
        for first, second in pairs:
            own = self.own(first, second).nonzero()[0]
            total[own] += np.abs(self._changes(first, second, own))
        return total

    def between_each(self, pairs: Sequence[tuple[int, int]], known: Array) -> list[tuple[Array, Array]]:
        def one(at: int) -> tuple[Array, Array]:
            return self.between(*pairs[at], known[at])

        return list((in_threads if len(self.rows) > 50_000 else map)(one, range(len(pairs))))

    def between(self, first: int, second: int, known: Array) -> tuple[Array, Array]:
        """For each query, the least and the most that second minus first could be, given that it is `known` today."""
        if not len(own := self.own(first, second).nonzero()[0]):
            return known, known
        a, b, query, count = self._reaches[first], self._reaches[second], self.query[own], len(known)
        if self._shape == "additive" and np.allclose(a.stretch, b.stretch):
            change = self._changes(first, second, own)
            low = b.least - a.least + np.bincount(query, np.minimum(change, 0), count)
            high = b.least - a.least + np.bincount(query, np.maximum(change, 0), count)
            limit = np.where(a.stretch > 1, 1, np.inf)
            low = np.where(low < -NOISE, np.maximum(low * a.stretch, -limit), np.maximum(low, 0))
            high = np.where(high > NOISE, np.minimum(high * a.stretch, limit), np.minimum(high, 0))
        else:
            low, high = b.least - a.most, b.most - a.least
        moves = (np.bincount(query, minlength=count) > 0) & ~alike(self._seen[first], self._seen[second], self.measure)
        return np.where(moves, np.minimum(low, known), known), np.where(moves, np.maximum(high, known), known)


def alike(first: Ranked, second: Ranked, measure: Measure) -> Array:
    """For each query, whether the measure sees rankings of one length, with every listed document placed alike."""
    reach = reach_of([measure])
    first, second = (each.where(each.first_rank <= reach) for each in (first, second))
    seen = np.inf if first.average or second.average else reach  # a tie group may go on past the cutoff
    same = (np.minimum(first.retrieved, seen) == np.minimum(second.retrieved, seen)) & (first.sum() == second.sum())
    a, b = first.where(same[first.query]), second.where(same[second.query])
    return same & (a.sum((a.row != b.row) | (a.first_rank != b.first_rank) | (_tied(a) != _tied(b))) == 0)


def _tied(ranked: Ranked) -> Array | int:
    """How many ranks each document could have."""
    return ranked.ties[1] if ranked.average and ranked.ties is not None else 1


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
