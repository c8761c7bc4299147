"""From per-query differences, and the bounds on them, to a verdict."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from searchjudge.data.arrays import Array, ratio
from searchjudge.errors import InputError, at_least, one_of
from searchjudge.statistics import paired
from searchjudge.statistics.bounds import most_positive

BETTER, WORSE, UNCLEAR, NEEDS_JUDGING = "better", "worse", "no clear difference", "needs judging"
TESTS = {
    "t": "paired t-test",
    "randomisation": "paired randomisation test",
    "tukey": "randomised Tukey HSD test",
    "wilcoxon": "Wilcoxon signed-rank test",
}
CORRECTIONS = {"holm": "Holm", "bh": "Benjamini-Hochberg", "bonferroni": "Bonferroni", "none": "no"}
USUAL_DRAWS = 10_000

Estimator = Callable[[Array], tuple[Array, Array, int]]  # differences to their means, standard errors and freedom


@dataclass(frozen=True)
class Method:
    test: str = "t"
    correction: str = "holm"
    alpha: float = 0.05
    draws: int | None = None
    seed: int = 0

    @classmethod
    def checked(cls, test: str, correction: str, alpha: float, draws: int | None, seed: int) -> "Method":
        test = one_of("test", test.replace("randomization", "randomisation"), TESTS)
        one_of("correction", correction, CORRECTIONS)
        at_least(1, draws=draws)
        at_least(0, seed=seed)
        # Tukey's test allows for the number of runs by itself.
        return cls(test, "none" if test == "tukey" else correction, checked_alpha(alpha), draws, seed)

    def draws_for(self, comparisons: int) -> int:
        """By default, enough draws for the smallest p to survive the correction, unless `samples_tails`."""
        return self.draws or (
            USUAL_DRAWS if self.samples_tails(comparisons) else max(USUAL_DRAWS, self.needed(comparisons))
        )

    def needed(self, comparisons: int) -> int:
        return 0 if self.correction == "none" else int(4 * comparisons / self.alpha)

    def samples_tails(self, comparisons: int) -> bool:
        """Whether so many draws would be needed that the smallest p-values are better found by importance sampling."""
        return self.test == "randomisation" and not self.draws and self.needed(comparisons) > 10 * USUAL_DRAWS


def checked_alpha(alpha: float) -> float:
    if not 0 < alpha < 0.5:
        raise InputError(f"is {alpha}, but must be between 0 and 0.5, such as 0.05.", subject="alpha")
    return alpha


@dataclass(frozen=True)
class Verdict:
    """One comparison on one measure. Differences are the candidate's value minus the baseline's."""

    baseline: str
    candidate: str
    measure: str
    difference: float
    interval: tuple[float, float]
    effect_size: float | None
    p: float
    p_adjusted: float
    wins: int
    ties: int
    losses: int
    bounds: tuple[float, float]
    verdict: str
    queries_needed: int | None
    unjudged: int
    group: str | None = None
    certainty: float | None = None  # with estimates, the chance that full judging would give the same verdict


def plain_mean(diffs: Array) -> tuple[Array, Array, int]:
    return diffs.mean(axis=1), paired.standard_error(diffs), diffs.shape[1] - 1


def _p_values(diffs: Array, method: Method, estimator: Estimator, ranges: Array | None) -> tuple[Array, Array]:
    """Each row's mean, or what else the test takes for the direction, and its two-sided p."""
    mean, error, freedom = estimator(diffs)
    if ranges is not None:
        p = paired.tukey(mean, ranges)
    elif method.test == "wilcoxon":
        mean, p = paired.signed_ranks(diffs)
    elif method.test == "randomisation":
        test = paired.sign_flip_to_the_tail if method.samples_tails(len(diffs)) else paired.sign_flip
        p = test(diffs, method.draws_for(len(diffs)), method.seed)
    else:
        p = paired.t_test(mean, error, freedom)
    return mean, np.maximum(p, paired.floor(np.count_nonzero(diffs, axis=1), error == 0))


def extremes(diffs: Array, low: Array, high: Array) -> tuple[Array, Array]:
    """The differences within the bounds that speak most against the candidate, and most for it."""
    against, favouring, wide = diffs.copy(), diffs.copy(), np.flatnonzero((high > low).any(axis=1))
    for rows in np.array_split(wide, 1 + len(wide) * diffs.shape[1] // 200_000):
        against[rows], favouring[rows] = -most_positive(-high[rows], -low[rows]), most_positive(low[rows], high[rows])
    return against, favouring


def surely_changed(low: Array, high: Array) -> Array:
    return np.count_nonzero((low > 0) | (high < 0), axis=1)


def intervals(diffs: Array, share: float, estimator: Estimator = plain_mean) -> Array:
    """Limits that leave `share` of the chance on each side. They reach 0 if the differences are too few to test."""
    mean, error, freedom = estimator(diffs)
    critical, least_p = paired.t_quantile(freedom, 1 - share), paired.floor(np.count_nonzero(diffs, axis=1), error == 0)
    guarded = np.abs(mean) / np.maximum(-paired.t_quantile(freedom, np.maximum(least_p, 1e-300) / 2), paired.NOISE)
    limits = mean[:, None] + np.outer(critical * np.maximum(error, guarded * (least_p > 0)), [-1, 1])
    limit = np.where((least_p > 0) & (guarded > error), max(1.0, np.abs(diffs).max()), np.inf)[:, None]
    return np.clip(limits, -limit, limit)


def decide(
    names: list[tuple[str, str, str]],
    values: Array,
    diffs: Array,
    bounds: tuple[Array, Array],
    unjudged: list[int],
    method: Method,
    estimator: Estimator = plain_mean,
) -> list[Verdict]:
    """A verdict for each row of differences. `names` are baseline, candidate and measure; `values` has a row a run."""
    ranges = paired.ranges_by_chance(values, method.draws_for(1), method.seed) if method.test == "tukey" else None
    mean, (direction, p) = estimator(diffs)[0], _p_values(diffs, method, estimator, ranges)
    low, high = bounds
    strongest = weakest = p
    if (high > low).any():
        ends = (low, high) if method.test in ("tukey", "wilcoxon") else extremes(diffs, low, high)
        (down, p_down), (up, p_up) = (_p_values(end, method, estimator, ranges) for end in ends)
        strongest = np.min([p, p_down, p_up], axis=0)
        p_between = np.where(down * up <= 0, 1.0, 0.0)  # if the ends differ in sign, some grading gives no difference
        weakest = np.max([p, p_down, p_up, p_between, paired.floor(surely_changed(low, high))], axis=0)
    possible, sure = (paired.corrected(each, method.correction) < method.alpha for each in (strongest, weakest))
    if method.test == "wilcoxon":  # many small gains and one great loss are no win
        possible, sure = possible & (~sure | (direction * mean > 0)), sure & (direction * mean > 0)
    verdicts = np.where(sure, np.where(mean > 0, BETTER, WORSE), np.where(possible, NEEDS_JUDGING, UNCLEAR))

    spread = paired.standard_error(diffs) * diffs.shape[1] ** 0.5
    effect = ratio(diffs.mean(axis=1), spread)
    needed = paired.queries_needed(np.where(spread > 0, effect, 10 * np.sign(mean)), method.alpha)
    adjusted, limits = paired.corrected(p, method.correction), intervals(diffs, method.alpha / 2, estimator)
    wins, losses = (diffs > 0).sum(axis=1), (diffs < 0).sum(axis=1)
    reach = np.stack([(low - diffs).mean(axis=1), (high - diffs).mean(axis=1)], axis=1) + mean[:, None]
    return [
        Verdict(
            *names[at],
            difference=float(mean[at]),
            interval=tuple(limits[at].tolist()),
            effect_size=float(effect[at]) if spread[at] else None,
            p=float(p[at]),
            p_adjusted=float(adjusted[at]),
            wins=int(wins[at]),
            ties=int(diffs.shape[1] - wins[at] - losses[at]),
            losses=int(losses[at]),
            bounds=tuple(reach[at].tolist()),
            verdict=str(verdicts[at]),
            queries_needed=int(needed[at]) if verdicts[at] == UNCLEAR and np.isfinite(needed[at]) else None,
            unjudged=unjudged[at],
        )
        for at in range(len(diffs))
    ]
