"""Choosing the pairs whose grades would teach most about the order of the runs."""

import numpy as np
from scipy import sparse

from searchjudge.data.arrays import Array, places
from searchjudge.pooling.model import GradeModel, density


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
        self.covariance = self.shared.T @ model.shared_covariance @ self.shared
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

    Within a query, each choice allows for what the earlier ones will reveal. A query with no grade gets one first,
    since a query counts only once it has some.
    """
    forecast, rng = _Forecast(model), np.random.default_rng(seed)
    stakes, is_open = forecast.stakes(), np.isnan(model.grades)
    shared = model.shared_covariance @ forecast.shared
    free = np.bincount(model.pool.query, is_open & ~pending)
    most = 4 * -(-budget // len(model.slices)) + 2
    while np.minimum(free, most).sum() < min(2 * budget, free.sum()):
        most *= 2
    chosen, worths = [], []
    for at, rows in enumerate(model.slices):
        if not free[at]:
            continue
        x, own = forecast.slopes[at], forecast.own[at]
        through = model.own_covariance[at] @ forecast.exposure[at] + model.carry[at] @ shared
        tells = x @ (through @ stakes) + (own[:, None] * forecast.dense(rows)) @ stakes  # covariance with the scores
        spread = x @ model.covariance(at)
        variance = (spread * x).sum(axis=1) + own + 1e-12
        left, waiting = is_open[rows] & ~pending[rows], (is_open[rows] & pending[rows]).nonzero()[0].tolist()
        jitter, worth, untouched = 1 + 1e-6 * rng.random(len(x)), np.inf, bool(left.all())
        for _ in range(len(waiting) + min(most, int(free[at]))):
            if waiting:
                pick = waiting.pop()
            else:
                gains = np.where(left, np.einsum("ij,ij->i", tells, tells) / variance * jitter, -1)
                pick = int(gains.argmax())
                worth, left[pick] = min(worth, gains[pick]), False
                chosen.append(rows.start + pick)
                worths.append(np.inf if untouched else worth)
                untouched = False
            link = spread @ x[pick] / variance[pick]
            tells -= np.outer(link, tells[pick])
            variance = np.maximum(variance - link**2 * variance[pick], own + 1e-12)
            spread -= np.outer(link, spread[pick])
    return np.array(chosen, np.int64)[np.argsort(-np.array(worths), kind="stable")[:budget]]
