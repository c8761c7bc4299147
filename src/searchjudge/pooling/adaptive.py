"""Choosing the pairs whose grades would teach most about the order of the runs."""

import math

import numpy as np
from scipy import sparse

from searchjudge.data.arrays import Array, places
from searchjudge.pooling.model import GradeModel, density
from searchjudge.progress import counting


class _Forecast:
    """Each run's summed nDCG as a linear function of the unknown grades, with its uncertainty."""

    def __init__(self, model: GradeModel) -> None:
        pool = model.pool
        self.model = model
        means, self.slopes, self.own = zip(*map(model.moments, range(len(model.slices))), strict=True)
        expected = np.concatenate(means)
        order = np.lexsort((-expected, pool.query))
        place = places(pool.query)
        ideal = np.bincount(pool.query, expected[order] / np.log2(place + 1) * (place <= pool.depth))
        ideal = np.maximum(ideal, 0.5 * model.levels[-1])  # an expected ideal near 0 would promise too much
        weight = (pool.rank <= pool.depth) / np.log2(pool.rank + 1) / ideal[pool.query[pool.pair]]
        self.weights = sparse.csr_array((weight, (pool.pair, pool.run)), (len(pool), pool.runs))
        self.means = self.weights.T @ expected

        # How each query's coefficients, and the shared ones, move each run's score.
        self.exposure = np.array(
            [slopes.T @ self.dense(rows) for slopes, rows in zip(self.slopes, model.slices, strict=True)]
        )
        self.shared = np.einsum("qij,qir->jr", model.carry, self.exposure, optimize=True)
        flat = self.exposure.reshape(-1, pool.runs)
        self.shared_with_scores = model.shared_covariance @ self.shared  # (coefficients, runs)
        self.covariance = self.shared.T @ self.shared_with_scores
        self.covariance += flat.T @ (model.own_covariance @ self.exposure).reshape(flat.shape)
        self.covariance += (self.weights.T @ (sparse.diags_array(np.concatenate(self.own)) @ self.weights)).toarray()

    def dense(self, rows: slice) -> Array:
        first, last = self.weights.indptr[[rows.start, rows.stop]]
        block = np.zeros((rows.stop - rows.start, self.weights.shape[1]))
        block[self.model.pool.pair[first:last] - rows.start, self.weights.indices[first:last]] = self.weights.data[
            first:last
        ]
        return block

    def stakes(self) -> Array:
        """A root of the matrix that turns a change in the runs' scores into its worth. Close races count most."""
        variance = np.diag(self.covariance)
        variance = np.maximum(np.add.outer(variance, variance) - 2 * self.covariance, 0)
        variance += 1e-3 * variance.mean() + 1e-12
        worth = (density(np.subtract.outer(self.means, self.means) / np.sqrt(variance)) + 1e-6) / variance
        np.fill_diagonal(worth, 0)
        if len(worth) == 1:  # with one run there is no race, only its score to learn
            return np.ones((1, 1))
        values, vectors = np.linalg.eigh(np.diag(worth.sum(axis=1)) - worth)
        return vectors * np.sqrt(np.maximum(values, 0))


def most_telling(model: GradeModel, budget: int, pending: Array, seed: int) -> Array:
    """Up to `budget` unjudged pairs, best first. `pending` marks those that are already on their way to a judge.

    This is greedy Bayesian experimental design, with grades and scores taken as jointly Gaussian. Let g be a pair's
    grade, s the runs' scores, and W the forecast's stakes. Learning g removes this much of the weighted variance of s:

        worth(g) = |Cov(g, s) W|^2 / Var(g)

    Each query offers its best few pairs, and the best offers are taken. A query with no grade gets one first, since a
    query counts only once it has some.
    """
    forecast, rng = _Forecast(model), np.random.default_rng(seed)
    stakes, unjudged = forecast.stakes(), np.isnan(model.grades)
    is_free = unjudged & ~pending
    free_counts = np.bincount(model.pool.query, is_free).astype(np.int64)
    offer_counts = _offer_counts(free_counts, budget)
    offers, worths = [], []
    queries = free_counts.nonzero()[0].tolist()
    for query in counting("Choosing pairs", queries, len(queries)):
        rows = model.slices[query]
        belief, left = _Belief(forecast, query, stakes), is_free[rows].copy()
        tie_breaker, is_untouched = 1 + 1e-6 * rng.random(len(left)), bool(left.all())
        for pair in (unjudged[rows] & pending[rows]).nonzero()[0][::-1]:
            belief.reveal(pair)
        ceiling = np.inf  # a later offer is worth no more than an earlier one, so that a query's offers stay in order
        for turn in range(offer_counts[query]):
            worth = np.where(left, belief.worth() * tie_breaker, -1)
            pair = int(worth.argmax())
            ceiling, left[pair] = min(ceiling, worth[pair]), False
            offers.append(rows.start + pair)
            worths.append(np.inf if is_untouched and turn == 0 else ceiling)
            belief.reveal(pair)
    return np.array(offers, np.int64)[np.argsort(-np.array(worths), kind="stable")[:budget]]


def _offer_counts(free_counts: Array, budget: int) -> Array:
    """How many pairs each query offers: a few times its even share, and enough for twice the budget in all."""
    most = 4 * math.ceil(budget / len(free_counts)) + 2
    while np.minimum(free_counts, most).sum() < min(2 * budget, free_counts.sum()):
        most *= 2
    return np.minimum(free_counts, most)


class _Belief:
    """What is still unknown about one query's grades, as more of them are taken to be revealed.

    A grade is slopes . coefficients, plus noise of its own.
    """

    def __init__(self, forecast: _Forecast, query: int, stakes: Array) -> None:
        model = forecast.model
        self._slopes, self._noise = forecast.slopes[query], forecast.own[query]  # (pairs, coefficients), (pairs,)
        coefficients_with_scores = (
            model.own_covariance[query] @ forecast.exposure[query] + model.carry[query] @ forecast.shared_with_scores
        )
        noise_with_scores = self._noise[:, None] * forecast.dense(model.slices[query])
        # Cov(g, s) W, of shape (pairs, runs)
        self._with_scores = self._slopes @ (coefficients_with_scores @ stakes) + noise_with_scores @ stakes
        self._with_coefficients = self._slopes @ model.covariance(query)  # (pairs, coefficients)
        self._variance = (self._with_coefficients * self._slopes).sum(axis=1) + self._noise + 1e-12

    def worth(self) -> Array:
        return np.einsum("ij,ij->i", self._with_scores, self._with_scores) / self._variance

    def reveal(self, pair: int) -> None:
        """Condition on one grade h: Cov(g, x | h) = Cov(g, x) - Cov(g, h) Cov(h, x) / Var(h)."""
        regression = self._with_coefficients @ self._slopes[pair] / self._variance[pair]
        self._with_scores -= np.outer(regression, self._with_scores[pair])
        self._variance = np.maximum(self._variance - regression**2 * self._variance[pair], self._noise + 1e-12)
        self._with_coefficients -= np.outer(regression, self._with_coefficients[pair])
