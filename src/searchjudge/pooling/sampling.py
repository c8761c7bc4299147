"""A random sample of the open pairs that needs no record of its own.

A seeded hash puts the pool in a random order, in which the pairs that weigh more tend to come first. People judge
from the top. The judged head of that order is then a probability sample, whoever judged it and when.

That head also holds pairs that were judged before, for reasons that we cannot see. Those must not pass for the sample.
The rest of the order says how many of them to expect with each grade, and so many are set aside.

Where ranks alone explain what was judged before, as when that is a baseline's top ten, chance has nothing to guard
against. The weightiest pairs then come first, which spreads them over the queries and decides a comparison sooner.
"""

import zlib
from dataclasses import dataclass

import numpy as np
import polars as pl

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
    ranks = np.arange(1.0, pool.depth + 1)
    discount = np.append(np.minimum(1 / np.log2(ranks + 1), 30 / ranks**2), 0)
    most = discount[pool.best_rank() - 1]
    if not of_differences:
        return most
    least = discount.take(np.maximum.reduceat(pool.rank, pool.first_entries) - 1, mode="clip")
    spread = most - np.where(np.bincount(pool.pair, minlength=len(pool)) == pool.runs, least, 0)
    is_changed = np.bincount(pool.query, spread)[pool.query] > 0
    return (spread + 0.05 * most) * is_changed  # a pair that all rank alike still moves the ideal ranking


def sample_of(pool: Pool, judgments: Judgments, weight: Array, seed: int, *, may_go_by_weight: bool) -> Sample:
    rows, waits = judgments.rows_of(pool.pairs), _waits(pool, seed)
    is_open = np.isnan(judgments.grades_at(rows))
    weight = np.where(in_a_whole_run(pool, is_open), 0, weight)
    return (may_go_by_weight and _by_weight(is_open, weight, waits)) or _by_chance(judgments, rows, weight, waits)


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


def _by_chance(judgments: Judgments, rows: Array, weight: Array, waits: Array) -> Sample:
    """`rows` has each pair's row in the judgments, or -1."""
    grades = judgments.grades_at(rows)
    is_open = np.isnan(grades)
    priority = np.divide(waits, weight, out=np.full(len(rows), np.inf), where=weight > 0)
    waiting = np.sort(priority[is_open & (weight > 0)])
    none = Sample(priority, np.zeros(len(rows), bool), 0.0)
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
    keys = pool.pairs.select(pl.concat_str("query", "doc", separator="\0").cast(pl.Binary)).to_series()
    parts = (
        np.fromiter(map(zlib.crc32, keys[at : at + 50_000].to_list()), np.uint64) for at in range(0, len(keys), 50_000)
    )
    mixed = np.concatenate(list(parts)) + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64, since a CRC is linear
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return -np.log(((mixed >> np.uint64(32)) + 0.5) / 2**32)


def in_a_whole_run(pool: Pool, is_open: Array) -> Array:
    """The pairs of each run whose top is all judged. They were judged for that reason, and are no sample."""
    near = pool.rank <= pool.depth
    is_whole = np.ones(pool.runs, bool)
    is_whole[pool.run[is_open[pool.pair] & near]] = False
    return np.logical_or.reduceat(is_whole[pool.run] & near, pool.first_entries)


def _last_other_row(judgments: Judgments, rows: Array) -> Array:
    """For each query, its last graded row that is not among these, or -1."""
    others = np.setdiff1d(np.flatnonzero(judgments.grades >= 0), rows, assume_unique=True)
    last = np.full(judgments.query_count, -1)
    np.maximum.at(last, judgments.query[others], others)
    return last
