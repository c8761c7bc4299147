"""Choosing among settings on some queries, and scoring the choice on the others."""

from collections.abc import Iterable
from itertools import combinations
from math import comb

import numpy as np

from searchjudge.data.arrays import Array
from searchjudge.errors import InputError
from searchjudge.statistics.verdicts import plain_mean

MOST_MIXES, USUAL_MIXES = 2000, 300
# Each fold's choice rests on the other folds' scores, so the held-out scores vary more than independent ones would.
FOLD_VARIANCE = 1.5


def mixes(runs: int, step: float | None) -> Array:
    """All weights that are multiples of the step and add up to 1. By default it is a tenth, or more for many runs."""
    usual = next((parts for parts in (10, 5, 4, 2) if comb(parts + runs - 1, parts) <= USUAL_MIXES), 2)
    parts = usual if step is None else round(1 / step) if 1e-6 < step <= 0.5 else 0
    if not parts or (step is not None and abs(parts * step - 1) > 1e-3):
        raise InputError(f"is {step}, but must go into 1 twice or more, as 0.1 and 0.25 do.", subject="step")
    if (count := comb(parts + runs - 1, parts)) > MOST_MIXES:
        problem = (
            f"gives {count:,} mixes of {runs} runs, and the limit is {MOST_MIXES:,}. Take a larger one, or fewer runs."
        )
        raise InputError(problem, subject="step", kind="limit")
    bars = np.array(list(combinations(range(parts + runs - 1), runs - 1)))
    return (np.diff(bars, prepend=-1, append=parts + runs - 1) - 1) / parts


def folds_of(count: int, folds: int, groups: Iterable[Array], seed: int) -> Array:
    """Each query's fold. The queries of a group are spread evenly."""
    group, fold = np.zeros((2, count), np.int64)
    for number, rows in enumerate(groups, 1):
        group[rows] = number
    fold[np.lexsort((np.random.default_rng(seed).random(count), group))] = np.arange(count) % folds
    return fold


def best_of(totals: Array) -> Array:
    """Along the first axis, the first of the best. Rounding error decides nothing."""
    return (totals >= totals.max(axis=0) - 1e-9).argmax(axis=0)


def choices_by_fold(values: Array, fold: Array) -> Array:
    """For each fold, the row of (settings, queries) that is best on the other folds."""
    within = np.stack([np.bincount(fold, row) for row in values])
    return best_of(values.sum(axis=1, keepdims=True) - within)


def held_out_mean(diffs: Array) -> tuple[Array, Array, int]:
    mean, error, freedom = plain_mean(diffs)
    return mean, error * FOLD_VARIANCE**0.5, freedom
