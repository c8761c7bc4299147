"""Drawing queries from a log, and what its clicks say."""

from dataclasses import dataclass

import numpy as np

from searchjudge.data.arrays import Array

_TURNS = 40
_STRENGTHS = np.geomspace(0.2, 200, 16)


def drawn(counts: Array, size: int, seed: int) -> tuple[Array, Array]:
    """Places among counts that descend, each with a chance in proportion to its count, and how much each stands for.

    A query that would be drawn at least once is taken for sure, and stands for itself. The others are drawn
    systematically in a random order, and share the rest equally. So the weights add up to the log, and a weighted mean
    is unbiased.
    """
    if size >= len(counts):
        return np.arange(len(counts)), counts
    rest = counts[::-1].cumsum()[::-1][:size]
    sure = int((counts[:size] * (size - np.arange(size)) < rest).argmax())
    rng, share = np.random.default_rng(seed), rest[sure] / (size - sure)
    order = sure + rng.permutation(len(counts) - sure)
    picked = counts[order].cumsum().searchsorted((rng.random() + np.arange(size - sure)) * share, "right")
    places = np.append(np.arange(sure), np.sort(order[picked.clip(max=len(order) - 1)]))
    return places, np.append(counts[:sure], np.full(size - sure, share))


@dataclass(frozen=True)
class ClickModel:
    """The rate of clicks is a position's `attention`, which is 1 at the top, times a pair's `appeal`."""

    attention: Array
    appeal: Array
    usual: float  # the appeal of a pair of which nothing is known
    evidence: Array  # for each pair, the share of its appeal that comes from its own clicks

    @classmethod
    def fitted(cls, pair: Array, place: Array, impressions: Array, clicks: Array) -> "ClickModel":
        """Appeals have a gamma prior whose strength is fitted too, so a pair that was seldom seen stays near the usual.

        Results that were shown at several places tell attention from appeal. If none was, this is clicks over
        expected clicks.
        """
        from scipy.optimize import isotonic_regression

        own, at_place = np.bincount(pair, clicks), np.bincount(place, clicks)
        appeal, strength = np.ones(len(own)), 1.0  # relative to the usual
        for turn in range(_TURNS):
            shown = np.bincount(place, impressions * appeal[pair])
            rate = isotonic_regression(at_place / shown, weights=shown, increasing=False).x
            rate = np.maximum(rate, rate[0] / 1000)
            expected = np.bincount(pair, impressions * rate[place])
            strength = strength if turn % 8 else _likeliest_strength(own, expected)
            appeal = (own + strength) / (expected + strength)
            appeal /= appeal.mean()
        return cls(rate / rate[0], appeal * rate[0], float(rate[0]), expected / (expected + strength))

    def grades(self, top: float) -> Array:
        """In proportion to appeal. The top is what a twentieth of the pairs reach, and the usual stays under 1."""
        full = min(max(np.quantile(self.appeal, 0.95), (top + 1) * self.usual), max(self.appeal.max(), 1))
        return top * np.minimum(self.appeal / full, 1)


def _likeliest_strength(clicks: Array, expected: Array) -> float:
    """Under the negative binomial."""
    from scipy.special import gammaln

    fits = [
        np.sum(gammaln(clicks + each) - gammaln(each) + each * np.log(each) - (clicks + each) * np.log(expected + each))
        for each in _STRENGTHS
    ]
    return float(_STRENGTHS[np.argmax(fits)])
