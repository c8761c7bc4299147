"""Paired tests and corrections. Differences have a row for each comparison and a column for each query."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from searchjudge.data.arrays import Array
from searchjudge.progress import counting

FEWEST = 6  # with fewer differences than this, no pattern of signs is rarer than 1 in 20
NOISE = 1e-12  # a smaller difference is rounding error
_EXACT_UP_TO, _ENOUGH_HITS, _TAIL_DRAWS = 16, 50, 2000


def differences(values: Array, baselines: Array, candidates: Array) -> Array:
    found = values[candidates] - values[baselines]
    return np.where(np.abs(found) < NOISE, 0.0, found)


def standard_error(diffs: Array) -> Array:
    count = diffs.shape[1]
    error = diffs.std(axis=1, ddof=1) / count**0.5 if count > 1 else np.zeros(len(diffs))
    return np.where(error < NOISE, 0.0, error)


def within_range(limits: Any, values: Array) -> Array:
    """Limits on a mean, cut to the range from 0 to 1 if all its values lie there."""
    return np.clip(limits, 0, 1) if values.size and values.min() >= 0 and values.max() <= 1 else np.asarray(limits)


def t_test(mean: Array, error: Array, freedom: int) -> Array:
    """Two-sided p. With no variance it is 0, which `floor` then raises."""
    from scipy.special import stdtr

    t = np.divide(np.abs(mean), error, out=np.where(np.abs(mean) < NOISE, 0.0, np.inf), where=error > 0)
    return 2 * stdtr(max(freedom, 1), -t)


def t_quantile(freedom: int | Array, share: float | Array) -> Array:
    from scipy.special import stdtrit

    return stdtrit(np.maximum(freedom, 1), share)


def floor(changed: Array, constant: Array | bool = False) -> Array:
    """The least p that so many non-zero differences can earn by their signs, where a t-test cannot be trusted."""
    return np.where((changed < FEWEST) | constant, np.minimum(2.0 ** (1 - changed), 1), 0.0)


def sign_flip(diffs: Array, draws: int, seed: int) -> Array:
    """The randomisation test's two-sided p: exact up to 16 queries, and from seeded draws beyond."""
    diffs = diffs[:, diffs.any(axis=0)]
    count = diffs.shape[1]
    exact = count <= _EXACT_UP_TO
    draws = 2**count if exact else draws
    kind: Any = np.float32 if count <= 1000 else np.float64
    matrix = np.ascontiguousarray(diffs.T, kind)
    reach = (np.abs(diffs.sum(axis=1)) - 8 * np.finfo(kind).eps * np.abs(diffs).sum(axis=1)).astype(kind)
    rng, reached = np.random.default_rng(seed), np.zeros(len(diffs), np.int64)
    for first, size in _batches(draws, min(255, 4_000_000 // max(count, 1))):
        if exact:
            bits: Array = (np.arange(first, first + size)[:, None] >> np.arange(count)) & 1
        else:
            bits = np.unpackbits(rng.integers(0, 256, (size, -(-count // 8)), np.uint8), axis=1, count=count)
        sums = (bits.astype(kind) * 2 - 1) @ matrix
        reached += (np.abs(sums, out=sums) >= reach).view(np.uint8).sum(axis=0, dtype=np.uint8)
    return reached / draws if exact else (reached + 1) / (draws + 1)


def sign_flip_to_the_tail(diffs: Array, draws: int, seed: int) -> Array:
    """The same p, with those that are too small for so few draws found by importance sampling."""
    p = sign_flip(diffs, draws, seed)
    if np.count_nonzero(diffs.any(axis=0)) > _EXACT_UP_TO:
        small = np.flatnonzero(p * draws < _ENOUGH_HITS)
        p[small] = _tail(diffs[small], seed)
    return p


def _tail(diffs: Array, seed: int) -> Array:
    """Signs are flipped with odds that make the observed sum a typical one, and each draw is weighted back.

    Let a be the differences' sizes, and F the sum of those flipped. A draw reaches the observed sum S if F is at most
    (sum(a) - |S|) / 2. Flipping each with the chance 1 / (1 + exp(t a)) gives it the weight
    exp(t F) prod((1 + exp(-t a)) / 2), and t is chosen so that F is on average at that limit.
    """
    sizes = np.abs(diffs)
    limit, tilt = (sizes.sum(axis=1) - np.abs(diffs.sum(axis=1))) / 2, np.zeros((len(diffs), 1))
    for _ in range(20):  # Newton's method. Any tilt is unbiased, so it need not converge
        chance = 1 / (1 + np.exp(np.minimum(tilt * sizes, 50)))
        excess, slope = (chance * sizes).sum(axis=1) - limit, (chance * (1 - chance) * sizes**2).sum(axis=1)
        tilt += (np.maximum(excess, 0) / np.maximum(slope, NOISE**2))[:, None]
    chance = (1 / (1 + np.exp(np.minimum(tilt * sizes, 50)))).astype(np.float32)
    base = np.log((1 + np.exp(-np.minimum(tilt * sizes, 50))) / 2).sum(axis=1)
    rng, total = np.random.default_rng(seed), np.zeros(len(diffs))
    for _, size in _batches(_TAIL_DRAWS, 100_000 // diffs.shape[1]):
        uniform = rng.random((size, diffs.shape[1]), np.float32)
        for at in counting("Testing", range(len(diffs)), len(diffs)):
            flipped = (uniform < chance[at]) @ sizes[at]
            total[at] += np.exp(tilt[at] * flipped[flipped <= limit[at] + 1e-9] + base[at]).sum()
    return np.maximum(2 * total / _TAIL_DRAWS, np.finfo(float).tiny)


def signed_ranks(diffs: Array) -> tuple[Array, Array]:
    """For each row, Wilcoxon's sum of signed ranks and its two-sided p. Differences of 0 are left out."""
    from scipy.stats import rankdata, wilcoxon

    rows = [row[row != 0] for row in diffs.round(12)]  # so that equal differences tie
    sums = [np.sign(row) @ rankdata(np.abs(row)) for row in rows]
    return np.array(sums), np.array([wilcoxon(row).pvalue if len(row) > 1 else 1.0 for row in rows])


def ranges_by_chance(values: Array, draws: int, seed: int) -> Array:
    """For randomised Tukey HSD: the range of the runs' means, each time every query's scores are dealt out anew."""
    rng = np.random.default_rng(seed)
    ranges = [
        np.ptp(rng.permuted(np.broadcast_to(values.T, (size, *values.T.shape)), axis=2).mean(axis=1), axis=1)
        for _, size in _batches(draws, 1_000_000 // values.size)
    ]
    return np.sort(np.concatenate(ranges))


def tukey(mean: Array, ranges: Array) -> Array:
    return (len(ranges) - ranges.searchsorted(np.abs(mean) - NOISE) + 1) / (len(ranges) + 1)


def _batches(total: int, size: int) -> Iterable[tuple[int, int]]:
    size = max(size, 1)
    batches = [(first, min(size, total - first)) for first in range(0, total, size)]
    return counting("Testing", batches, len(batches))


def corrected(p: Array, method: str) -> Array:
    """p-values corrected for their number, by "holm", "bh" (Benjamini-Hochberg), "bonferroni" or "none"."""
    order, count = p.argsort(), len(p)
    ordered = p[order]
    if method == "holm":
        ordered = np.maximum.accumulate(ordered * np.arange(count, 0, -1))
    elif method == "bh":
        ordered = np.minimum.accumulate((ordered * count / np.arange(1, count + 1))[::-1])[::-1]
    elif method == "bonferroni":
        ordered = ordered * count
    return np.minimum(ordered, 1)[order.argsort()]


def queries_needed(effects: Array, alpha: float, power: float = 0.8) -> Array:
    """How many queries a paired t-test needs to find each effect size. Infinite where there is none to find."""
    from scipy.special import nctdtr, ndtri, stdtrit

    size = np.clip(np.abs(effects), 1e-4, 10)[:, None]
    # The normal approximation falls short by less than ten.
    counts = np.maximum(np.floor(((ndtri(1 - alpha / 2) + ndtri(power)) / size) ** 2), FEWEST) + np.arange(12)
    enough = ~(nctdtr(counts - 1, size * counts**0.5, stdtrit(counts - 1, 1 - alpha / 2)) > 1 - power)
    return np.where(np.abs(effects) < 1e-4, np.inf, counts[:, 0] + np.minimum((~enough).sum(axis=1), 11))


def prediction_powered(human: Array, model: Array, rest: Array) -> tuple[Array, Array]:
    """The mean and its standard error, from people and a model on a random sample, and the model on the rest.

    The model's weight is tuned so that poor labels cost little. It has n - 2 degrees of freedom.
    """
    count, others = human.shape[1], rest.shape[1]
    together = ((human - human.mean(axis=1, keepdims=True)) * model).sum(axis=1) / (count - 1)
    spread = (1 + count / others) * np.hstack([model, rest]).var(axis=1, ddof=1)
    weight = np.clip(np.divide(together, spread, out=np.zeros(len(human)), where=spread > NOISE), 0, 1)
    residual = human - weight[:, None] * model
    variance = (weight * standard_error(rest)) ** 2 + standard_error(residual) ** 2 * (count - 1) / (count - 2)
    return weight * rest.mean(axis=1) + residual.mean(axis=1), variance**0.5


def kendall_tau(first: Array, second: Array) -> Array:
    """Kendall's tau-b between orders of the same runs, along the last axis."""
    a, b = (np.sign(np.round(each[..., :, None] - each[..., None, :], 12)) for each in (first, second))
    scale = (np.abs(a).sum(axis=(-2, -1)) * np.abs(b).sum(axis=(-2, -1))) ** 0.5
    return (a * b).sum(axis=(-2, -1)) / np.maximum(scale, 1)


def tau_ap(reference: Array, other: Array) -> float:
    """Yilmaz, Aslam and Robertson's AP correlation: like Kendall's tau, but a swap near the top costs more."""
    figures = reference[(-other.round(12)).argsort(kind="stable")]
    agreeing = np.tril(np.sign(np.round(figures[None, :] - figures[:, None], 12)), -1).sum(axis=1)
    return float(np.mean(agreeing[1:] / np.arange(1, len(figures))))
