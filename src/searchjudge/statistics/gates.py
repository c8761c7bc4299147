"""Whether a candidate is surely no more than a margin below the baseline."""

from dataclasses import dataclass

import numpy as np

from searchjudge.data.arrays import Array
from searchjudge.statistics import paired
from searchjudge.statistics.verdicts import NEEDS_JUDGING, extremes, intervals, surely_changed

PASS, FAIL, INCONCLUSIVE = "pass", "fail", "inconclusive"
# Similar systems differ by rare, large losses, which a sample of queries often lacks. So the lower limit also counts
# this share of one more query, which loses all of a typical score.
IMAGINED = 0.25
IMAGINED_FROM = 30  # queries. Among fewer it is less, so that it does not outweigh a small group's real ones
MOST_QUERIES = 1_000_000


@dataclass(frozen=True)
class Check:
    """A gate's decision on one measure, over all queries or one group. `limits` are one-sided.

    An inconclusive one has the `margin_needed` to pass, and the `queries_needed` to decide it.
    With estimates, `certainty` is the chance that full judging would give the same status.
    """

    measure: str
    group: str | None
    queries: int
    changed: int
    difference: float
    limits: tuple[float, float]
    bounds: tuple[float, float]
    status: str
    margin: float = 0.0
    margin_needed: float | None = None
    queries_needed: int | None = None
    certainty: float | None = None


@dataclass(frozen=True)
class NonInferiority:
    """Differences come already multiplied by `weights`, whose mean is 1. `baseline` has that run's values."""

    margin: float
    alpha: float
    baseline: Array
    weights: Array

    @property
    def _loss(self) -> float:
        """A typical score, where each query counts by how much it has to lose."""
        return float((self.baseline**2).sum() / max(np.abs(self.baseline).sum(), paired.NOISE))

    def _shifted(self, diffs: Array) -> Array:
        shifted = np.atleast_2d(diffs + self.margin * self.weights)
        return np.where(np.abs(shifted) < paired.NOISE, 0, shifted)

    def _cautious_limit(self, mean: Array, variance: Array, count: int | Array) -> Array:
        imagined = IMAGINED * np.minimum(count / IMAGINED_FROM, 1)
        gap, total = self.margin - self._loss - mean, count + imagined
        squares = variance * count + gap**2 * count * imagined / total
        error = np.sqrt(squares / (total - 1) / total)
        return mean + gap * imagined / total - paired.t_quantile(count - 1, 1 - self.alpha) * error

    def _limits(self, shifted: Array) -> Array:
        limits = intervals(shifted, self.alpha)
        cautious = self._cautious_limit(shifted.mean(axis=1), shifted.var(axis=1), shifted.shape[1])
        return np.stack([np.minimum(limits[:, 0], cautious), limits[:, 1]], axis=1)

    def _statuses(self, shifted: Array) -> Array:
        lower, upper = self._limits(shifted).T
        enough = np.count_nonzero(shifted, axis=1) >= paired.FEWEST
        return np.where(enough & (lower > 0), PASS, np.where(enough & (upper < 0), FAIL, INCONCLUSIVE))

    def statuses(self, diffs: Array) -> Array:
        """For each row of differences, with nothing left to judge."""
        return self._statuses(self._shifted(diffs))

    def status(self, diffs: Array, low: Array, high: Array) -> str:
        """However the open results are judged."""
        today, least, most = map(self._shifted, (diffs, low, high))
        at_least, at_most, *others = self._statuses(np.concatenate([least, most, today, *extremes(today, least, most)]))
        if at_least == PASS:  # a larger gain on some query adds variance, but is no reason to wait
            return PASS
        if at_most == FAIL:
            return FAIL
        found = {*map(str, others), *([PASS] if at_most == PASS else [])}
        if surely_changed(least, most)[0] < paired.FEWEST:
            found.add(INCONCLUSIVE)
        return found.pop() if len(found) == 1 else NEEDS_JUDGING

    def limits(self, diffs: Array) -> Array:
        return self._limits(self._shifted(diffs))[0] - self.margin

    def reach_under(self, drawn: Array) -> Array:
        """How far the limits lie from the mean, allowing for both the choice of queries and the draws of grades."""
        within = self._limits(self._shifted(drawn)).mean(axis=0) - self.margin - drawn.mean()
        between = paired.t_quantile(len(drawn), 1 - self.alpha) * drawn.mean(axis=1).std()
        return np.array([-1, 1]) * np.hypot(within, between)

    def margin_needed(self, diffs: Array) -> float | None:
        """The least margin that would pass, rounded up to two figures."""
        for margin in (float(f"{digits}e{power}") for power in range(-5, -1) for digits in range(10, 100)):
            if margin > max(self.margin, -diffs.mean()):
                wider = NonInferiority(margin, self.alpha, self.baseline, self.weights)
                if wider.statuses(diffs)[0] == PASS:
                    return margin
        return None

    def queries_needed(self, diffs: Array) -> int | None:
        """How many queries in all would decide it, if their differences had this mean and spread."""
        if self.weights.max() > max(0.1 * len(diffs), 2):
            return None  # there are no more queries like one that has a tenth of all traffic
        shifted = self._shifted(diffs)[0]
        counts = np.unique(np.geomspace(max(len(diffs) + 1, paired.FEWEST), MOST_QUERIES + len(diffs), 600).astype(int))
        mean, variance = shifted.mean(), shifted.var()
        upper = mean + paired.t_quantile(counts - 1, 1 - self.alpha) * np.sqrt(variance / (counts - 1))
        decided = counts[(self._cautious_limit(mean, variance, counts) > 0) | (upper < 0)]
        return int(decided[0]) if len(decided) else None
