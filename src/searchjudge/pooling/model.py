"""A model of the unjudged grades, from how the runs rank each pair and from the grades so far.

It is a sequential probit regression: a pair climbs the grade scale one step at a time, and its chance at each step
depends on how high the runs put it, together and one by one. Each coefficient has a part that all queries share and a
part for each query, since a run may be good in general and still misread one query, and many queries have no document
of the top grade. The posterior is approximated by expectation propagation.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.special import ndtr

from searchjudge.data.arrays import Array
from searchjudge.pooling.candidates import Pool

MOST_LEVELS = 11
MOST_DIRECTIONS = 40  # the runs' rankings are reduced to this many patterns
ROUNDS = 10

# Prior standard deviations, in units of the noise in one grade: for all queries together, and for each query.
SHARED = {"level": 1.0, "consensus": 0.4, "bend": 0.15, "runs": 0.7, "label": 1.0, "open": 3.0, "step": 1.0}
OWN = {"level": 0.7, "consensus": 0.4, "bend": 0.15, "runs": 1.1, "label": 0.3, "open": 0.3, "step": 0.8}
CONSENSUS = 0.5  # the prior mean of its coefficient: what many runs rank high is more often relevant
# The model is never exactly right. In replays its errors were up to this many times its own standard deviation.
CAUTION = 2.0


def density(z: Array) -> Array:
    return np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi)


def _standard(values: Array) -> Array:
    return (values - values.mean()) / (values.std() or 1)


def _features(pool: Pool, labels: Array | None) -> tuple[Array, list[str]]:
    heights = sparse.csr_array((1 / np.log2(pool.rank + 1), (pool.pair, pool.run)), (len(pool), pool.runs))
    consensus = _standard(np.log(heights.sum(axis=1)))
    heights = sparse.diags_array(heights.power(2).sum(axis=1) ** -0.25) @ heights  # so that few runs still count
    centre = heights.mean(axis=0)
    spread, directions = np.linalg.eigh((heights.T @ heights).toarray() / len(pool) - np.outer(centre, centre))
    directions = directions[:, -MOST_DIRECTIONS:] / np.sqrt(max(spread.sum(), 1e-9))
    bends = [
        _standard(each) for each in (consensus**2, np.log(pool.best_rank()), pool.total(np.ones(len(pool.rank))) > 1)
    ]
    columns = [np.ones(len(pool)), consensus, *bends, heights @ directions - centre @ directions]
    kinds = ["level", "consensus", *["bend"] * len(bends), *["runs"] * directions.shape[1]]
    if labels is not None and (known := ~np.isnan(labels)).any():
        columns.append(np.zeros(len(pool)))
        columns[-1][known] = _standard(labels[known])
        kinds.append("label")
    return np.column_stack(columns), kinds


def _levels(grades: Array, top: float) -> tuple[Array, Array]:
    """The grades that the model can give, and which of them each given grade counts as."""
    levels = np.unique(grades)
    if len(levels) > MOST_LEVELS:
        levels = np.unique(np.quantile(grades, np.linspace(0, 1, MOST_LEVELS), method="nearest"))
    levels = np.unique([0, *levels, *([top] if len(levels) < 2 or len(grades) < 30 else [])])
    return levels, ((levels[1:] + levels[:-1]) / 2).searchsorted(grades)


class GradeModel:
    """`grades` has one entry for each pair of the pool, NaN where unjudged. So do a model's `labels`, if given.

    A query's coefficients are one for each feature, and then one for each step up the scale. `like_open` marks the
    unjudged pairs and a random sample of them, which may differ from the other judged ones in ways that no rank shows.
    """

    def __init__(
        self, pool: Pool, grades: Array, top: float = 1, labels: Array | None = None, like_open: Array | None = None
    ) -> None:
        self.pool, self.grades = pool, grades
        self.slices = [slice(*each) for each in pairwise(pool.starts.tolist())]
        self.features, kinds = _features(pool, labels)
        if like_open is not None:
            self.features, kinds = np.column_stack([self.features, like_open]), [*kinds, "open"]
        judged = (~np.isnan(grades)).nonzero()[0]
        self.levels, level = _levels(grades[judged], top)
        self.steps = len(self.levels) - 1
        kinds += ["step"] * self.steps
        self._shared_precision, self._own_precision = (
            np.array([each[kind] for kind in kinds]) ** -2.0 for each in (SHARED, OWN)
        )
        self._prior = CONSENSUS * (np.array(kinds) == "consensus")

        # A grade is a series of trials: it passed each step below its level, and failed the next.
        pair, step = (np.arange(self.steps) <= level[:, None]).nonzero()
        trials = np.hstack([self.features[judged[pair]], np.eye(self.steps)[step]])
        self._fit(trials * np.where(step < level[pair], 1, -1)[:, None], pool.query[judged[pair]])

    def _fit(self, x: Array, query: Array) -> None:
        """Each row of x is a trial, signed so that it passed."""
        edges = query.searchsorted(np.arange(len(self.slices) + 1)).tolist()
        parts = [(at, slice(*each)) for at, each in enumerate(pairwise(edges)) if each[1] > each[0]]
        precision, shift, mean, variance = np.zeros((4, len(x)))  # each trial's evidence is taken as a Gaussian
        for _ in range(ROUNDS if len(x) else 0):
            self._condition(x, parts, precision, shift)
            for at, rows in parts:
                mean[rows], variance[rows] = x[rows] @ self.coefficients[at], _spread(x[rows], self.covariance(at))
            other_variance = 1 / np.maximum(1 / variance - precision, 1e-3)  # what the other trials say of this one
            other_mean, scale = other_variance * (mean / variance - shift), np.sqrt(1 + other_variance)
            z = np.maximum(other_mean / scale, -30)
            pull = density(z) / ndtr(z)
            bend = np.clip(pull * (z + pull), 0, 1) / scale**2
            new_precision = bend / (1 - bend * other_variance)
            new_shift = new_precision * other_mean + pull / scale * (1 + new_precision * other_variance)
            precision, shift = 0.25 * precision + 0.75 * new_precision, 0.25 * shift + 0.75 * new_shift
        self._condition(x, parts, precision, shift)

    def _condition(self, x: Array, parts: list[tuple[int, slice]], precision: Array, shift: Array) -> None:
        """The coefficients' posterior, given Gaussian evidence on the trials."""
        size, own = len(self._prior), self._own_precision
        seen, pulled = np.zeros((len(self.slices), size, size)), np.zeros((len(self.slices), size))
        for at, rows in parts:
            seen[at], pulled[at] = (x[rows].T * precision[rows]) @ x[rows], shift[rows] @ x[rows]
        self.own_covariance = np.linalg.inv(seen + np.diag(own))
        self.carry = self.own_covariance * own  # how the shared coefficients carry into each query's
        own_mean = np.einsum("qij,qj->qi", self.own_covariance, pulled)
        learned = np.diag(own) * len(seen) - own[:, None] * self.carry.sum(axis=0)
        self.shared_covariance = np.linalg.inv(np.diag(self._shared_precision) + learned)
        shared = self.shared_covariance @ (self._shared_precision * self._prior + own * own_mean.sum(axis=0))
        self.coefficients = self.carry @ shared + own_mean

    def covariance(self, query: int) -> Array:
        return self.own_covariance[query] + self.carry[query] @ self.shared_covariance @ self.carry[query].T

    def moments(self, query: int) -> tuple[Array, Array, Array]:
        """For a query's pairs: the expected grade, its slope in each coefficient, and the variance that is its own."""
        x, grades = self.features[self.slices[query]], self.grades[self.slices[query]]
        width, covariance, coefficients = x.shape[1], self.covariance(query), self.coefficients[query]
        variance = _spread(x, covariance[:width, :width])[:, None] + 2 * x @ covariance[:width, width:]
        scale = np.sqrt(1 + variance + np.diag(covariance)[width:])
        z = np.maximum(((x @ coefficients[:width])[:, None] + coefficients[width:]) / scale, -30)
        reach = ndtr(z).cumprod(axis=1)
        expected, square = (each[0] + reach @ np.diff(each) for each in (self.levels, self.levels**2))
        at_stake = (reach * np.diff(self.levels))[:, ::-1].cumsum(axis=1)[:, ::-1]
        is_open = np.isnan(grades)
        by_step = at_stake * density(z) / ndtr(z) / scale * is_open[:, None]
        slopes, spread = np.hstack([x * by_step.sum(axis=1)[:, None], by_step]), square - expected**2
        return (
            np.where(is_open, expected, grades),
            slopes,
            np.maximum(spread - _spread(slopes, covariance), 0.3 * spread) * is_open,
        )

    def draws(self, count: int, seed: int) -> Iterator[Array]:
        """Grades for the unjudged pairs, drawn from the posterior."""
        rng, is_open = np.random.default_rng(seed), np.isnan(self.grades)
        x, query = self.features[is_open], self.pool.query[is_open]
        columns = (query[:, None] * x.shape[1] + np.arange(x.shape[1])).ravel()
        by_query = sparse.csr_array(
            (x.ravel(), columns, np.arange(len(x) + 1) * x.shape[1]), (len(x), len(self.slices) * x.shape[1])
        )
        own_root, shared_root = np.linalg.cholesky(self.own_covariance), np.linalg.cholesky(self.shared_covariance)

        def heights(coefficients: Array) -> Array:
            return by_query @ coefficients[:, : -self.steps].ravel() + coefficients[:, -self.steps :].T[:, query]

        centre = heights(self.coefficients)
        for _ in range(count // 2):
            moved = self.carry @ (shared_root @ rng.standard_normal(len(shared_root)))
            moved += np.einsum("qij,qj->qi", own_root, rng.standard_normal(self.coefficients.shape))
            noise = heights(moved) + rng.standard_normal(centre.shape)
            for sign in (1, -1):  # mirrored draws steady the mean
                yield self.levels[np.logical_and.accumulate(centre + sign * noise > 0).sum(axis=0)]


def _spread(x: Array, covariance: Array) -> Array:
    return np.einsum("ij,ij->i", x @ covariance, x)
