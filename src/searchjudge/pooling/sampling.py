"""A random sample of the open pairs that needs no record of its own.

A seeded hash puts the pool in a random order, in which the pairs that weigh more tend to come first. People judge
from the top. The judged head of that order is then a probability sample, whoever judged it and when.

That head also holds pairs that were judged before, for reasons that we cannot see. Those must not pass for the sample.
The rest of the order says how many of them to expect with each grade, and so many are set aside.

Where ranks alone explain what was judged before, as when that is a baseline's top ten, chance has nothing to guard
against. The weightiest pairs then come first, which spreads them over the queries and decides a comparison sooner.
"""

from dataclasses import dataclass
from hashlib import blake2b

import numpy as np

from searchjudge.data.arrays import Array
from searchjudge.data.judgments import Judgments
from searchjudge.pooling.candidates import Pool

ENOUGH = 20  # a smaller sample is not trusted
LEAST_ROUND = 10
MOST_SKIPPED = 4  # people may be unable to judge a few


@dataclass(frozen=True)
class Sample:
    priority: Array  # for each pair of the pool. The lowest is to be judged first, and an infinite one need not be
    asked: Array  # for each pair, whether it is in the sample
    mixed_in: float  # how many earlier judgments were set aside. The true number is off by about its root
    by_weight: bool = False  # the weightiest pairs come first, and chance only orders equal ones

    @property
    def size(self) -> int:
        return int(self.asked.sum())

    @property
    def is_enough(self) -> bool:
        return self.size >= ENOUGH

    @property
    def doubt(self) -> float:
        """How many times larger its errors are than those of a clean sample."""
        return float(np.sqrt(1 + self.mixed_in / max(self.size, 1)))

    @property
    def misplaced_share(self) -> float:
        """The standard error of its make-up that remains even if all its grades agree."""
        return float(np.sqrt(1 + self.mixed_in) / max(self.size, 1))

    @property
    def next_round(self) -> int:
        return max(ENOUGH - self.size, LEAST_ROUND, self.size // 8)


def importance(pool: Pool, *, of_differences: bool) -> Array:
    """How much each pair counts in a run's score, or in the difference between runs. It depends on ranks alone."""
    discount = np.minimum(1 / np.log2(pool.rank + 1), 30 / pool.rank**2) * (pool.rank <= pool.depth)
    most, least = np.zeros(len(pool)), np.ones(len(pool))
    np.maximum.at(most, pool.pair, discount)
    if not of_differences:
        return most
    np.minimum.at(least, pool.pair, discount)
    spread = most - np.where(np.bincount(pool.pair, minlength=len(pool)) == pool.runs, least, 0)
    is_changed = np.bincount(pool.query, spread)[pool.query] > 0
    return (spread + 0.05 * most) * is_changed  # a pair that all rank alike still moves the ideal ranking


def sample_of(pool: Pool, judgments: Judgments, weight: Array, seed: int, *, may_go_by_weight: bool) -> Sample:
    is_open, waits = np.isnan(judgments.grades_of(pool.pairs)), _waits(pool, seed)
    weight = np.where(_in_a_whole_run(pool, is_open), 0, weight)
    return (may_go_by_weight and _by_weight(is_open, weight, waits)) or _by_chance(pool, judgments, weight, waits)


def _by_weight(is_open: Array, weight: Array, waits: Array) -> Sample | None:
    """None unless the judged pairs lead that order, but for a few strays and a round that is under way."""
    order = np.lexsort((waits, -weight.round(12)))[: np.count_nonzero(weight)]
    judged, waiting = np.flatnonzero(~is_open[order]), np.flatnonzero(is_open[order])
    gaps = int(waiting.searchsorted(judged[:-MOST_SKIPPED].max(initial=0)))
    if gaps > max(ENOUGH, len(judged) // 4) or len(waiting) - gaps < max(LEAST_ROUND, gaps):
        return None
    priority = np.full(len(weight), np.inf)
    priority[order] = np.arange(len(order)) / len(order)
    return Sample(priority, ~is_open & (priority < waiting[MOST_SKIPPED] / len(order)), 0.0, by_weight=True)


def _by_chance(pool: Pool, judgments: Judgments, weight: Array, waits: Array) -> Sample:
    grades, rows = judgments.grades_of(pool.pairs), judgments.rows_of(pool.pairs)
    is_open = np.isnan(grades)
    priority = np.divide(waits, weight, out=np.full(len(pool), np.inf), where=weight > 0)
    waiting = np.sort(priority[is_open & (weight > 0)])
    none = Sample(priority, np.zeros(len(pool), bool), 0.0)
    if len(waiting) <= MOST_SKIPPED or not (head := ~is_open & (priority < waiting[MOST_SKIPPED])).any():
        return none
    end = priority[head].max()
    odds = np.where(priority > end, np.expm1(np.minimum(end * weight, 20)), 0)  # how many like it the head should hold
    expected = odds[is_open].sum() - np.count_nonzero(is_open & (priority < end))
    if expected < ENOUGH / 3:
        return none  # a head of this length could be chance

    # New grades usually come after the old ones, in a later file or row. Where they do, few old ones are mixed in.
    last_other = _last_other_row(judgments, rows[head])[judgments.query[rows]]
    candidates, like_them = head & (rows > last_other), ~is_open & (rows == last_other)
    if candidates.sum() - odds[like_them].sum() < expected / 2:
        candidates, like_them = head, ~is_open
    asked = candidates.copy()
    for grade in np.unique(grades[candidates]):
        own = np.flatnonzero(candidates & (grades == grade))
        asked[own[np.argsort(-priority[own])][: round(odds[like_them & (grades == grade)].sum())]] = False
    return Sample(priority, asked, float(odds[like_them].sum()))


def _waits(pool: Pool, seed: int) -> Array:
    """An exponential random number for each pair, which is the same on every machine."""
    digests = (
        blake2b(f"{seed}\0{query}\0{doc}".encode(), digest_size=4).digest() for query, doc in pool.pairs.iter_rows()
    )
    return -np.log((np.frombuffer(b"".join(digests), "<u4") + 0.5) / 2**32)


def _in_a_whole_run(pool: Pool, is_open: Array) -> Array:
    """The pairs of each run whose top is all judged. They were judged for that reason, and are no sample."""
    near = pool.rank <= pool.depth
    is_whole = np.bincount(pool.run, is_open[pool.pair] & near, pool.runs) == 0
    return np.bincount(pool.pair, is_whole[pool.run] & near, len(pool)) > 0


def _last_other_row(judgments: Judgments, rows: Array) -> Array:
    """For each query, its last graded row that is not among these, or -1."""
    others = np.setdiff1d(np.flatnonzero(judgments.grades >= 0), rows, assume_unique=True)
    last = np.full(judgments.query_count, -1)
    np.maximum.at(last, judgments.query[others], others)
    return last
