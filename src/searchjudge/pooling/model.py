"""A model of the unjudged grades, from how the runs rank each pair and from the grades so far.

It is a sequential probit regression: a pair climbs the grade scale one step at a time, and its chance at each step
depends on how high the runs put it, together and one by one. Each coefficient has a part that all queries share and a
part for each query, since a run may be good in general and still misread one query, and many queries have no document
of the top grade. The posterior is approximated by expectation propagation.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.special import ndtr

from searchjudge.data.arrays import Array, in_threads, spans, starts_of
from searchjudge.data.runs import portions
from searchjudge.pooling.candidates import Pool
from searchjudge.progress import counting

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
    return ((values - values.mean()) / (values.std() or 1)).astype(np.float32)


def _features(pool: Pool, labels: Array | None, like_open: Array | None) -> tuple[Array, list[str]]:
    first = pool.first_entries
    height = (1 / np.log2(np.arange(2, pool.rank.max() + 2))).astype(np.float32)[pool.rank - 1]
    consensus = _standard(np.log(np.add.reduceat(height, first, dtype=float)))
    height *= (np.add.reduceat(height**2, first) ** -0.25)[pool.pair]  # so that few runs still count
    heights = sparse.csr_array(
        (height, pool.run, np.append(first, len(height)).astype(np.int32)), (len(pool), pool.runs)
    )
    parts = [slice(start, start + 20_000) for start in range(0, len(pool), 20_000)]
    centre, together = np.zeros(pool.runs), np.zeros((pool.runs, pool.runs))
    for rows in (heights[part].toarray().astype(float) for part in parts):
        centre += rows.sum(axis=0) / len(pool)
        together += rows.T @ rows / len(pool)
    spread, directions = np.linalg.eigh(together - np.outer(centre, centre))
    directions = directions[:, -MOST_DIRECTIONS:] / np.sqrt(max(spread.sum(), 1e-9))
    is_shared = np.add.reduceat(pool.rank <= pool.depth, first, dtype=np.int32) > 1
    bends = (consensus**2, np.log(pool.best_rank()), is_shared)
    columns = [("level", 1), ("consensus", consensus), *(("bend", _standard(each)) for each in bends)]
    if labels is not None and (known := ~np.isnan(labels)).any():
        columns.append(("label", label := np.zeros(len(pool))))
        label[known] = _standard(labels[known])
    if like_open is not None:
        columns.append(("open", like_open))
    features = np.empty((len(pool), len(columns) + directions.shape[1]), np.float32)
    for at, (_, values) in enumerate(columns):
        features[:, at] = values
    for part, along in zip(parts, in_threads(lambda part: heights[part] @ directions, parts), strict=True):
        features[part, len(columns) :] = along - centre @ directions
    return features, [*(kind for kind, _ in columns), *["runs"] * directions.shape[1]]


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
        self.features, kinds = _features(pool, labels, like_open)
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
        trials = np.hstack([self.features[judged[pair]], np.eye(self.steps, dtype=np.float32)[step]])
        trials[step == level[pair]] *= -1
        self._fit(trials, pool.query[judged[pair]])

    def _fit(self, x: Array, query: Array) -> None:
        """Each row of x is a trial, signed so that it passed."""
        size, own, batches = len(self._prior), self._own_precision, _batches(x, query)
        self.own_covariance = np.tile(np.diag(1 / own), (len(self.slices), 1, 1))
        own_mean = np.zeros((len(self.slices), size))

        def condition(trials: _Trials) -> None:
            """Each query's coefficients, given Gaussian evidence on its trials, if the shared ones were 0."""
            across = trials.x.transpose(0, 2, 1)
            covariance = np.linalg.inv((across * trials.precision[:, None]) @ trials.x + np.diag(own))
            self.own_covariance[trials.queries] = covariance
            own_mean[trials.queries] = (covariance @ (across @ trials.shift[..., None]))[..., 0]

        for turn in counting("Learning from the grades", range(ROUNDS + 1), ROUNDS + 1):
            if turn:
                list(in_threads(lambda trials: condition(self._updated(trials)), batches))
            learned = np.diag(own) * len(own_mean) - own[:, None] * self.own_covariance.sum(axis=0) * own
            self.shared_covariance = np.linalg.inv(np.diag(self._shared_precision) + learned)
            shared = self.shared_covariance @ (self._shared_precision * self._prior + own * own_mean.sum(axis=0))
            self.coefficients = self.own_covariance @ (own * shared) + own_mean

    def _updated(self, trials: "_Trials") -> "_Trials":
        """With each trial's evidence set anew, by what all the others say of it."""
        x, precision, shift = trials.x, trials.precision, trials.shift
        mean, spread = (x @ self.coefficients[trials.queries, :, None])[..., 0], x @ self.own_covariance[trials.queries]
        variance = np.einsum("qti,qti->qt", spread, x) + _spread(spread * self._own_precision, self.shared_covariance)
        variance[~trials.is_real] = 1
        other_variance = 1 / np.maximum(1 / variance - precision, 1e-3)
        other_mean, scale = other_variance * (mean / variance - shift), np.sqrt(1 + other_variance)
        z = np.maximum(other_mean / scale, -30)
        pull = density(z) / ndtr(z)
        bend = np.clip(pull * (z + pull), 0, 1) / scale**2
        new_precision = bend / (1 - bend * other_variance)
        new_shift = new_precision * other_mean + pull / scale * (1 + new_precision * other_variance)
        trials.precision = (0.25 * precision + 0.75 * new_precision) * trials.is_real
        trials.shift = (0.25 * shift + 0.75 * new_shift) * trials.is_real
        return trials

    @cached_property
    def carry(self) -> Array:
        """How the shared coefficients carry into each query's."""
        return self.own_covariance * self._own_precision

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

    @property
    def fewest_draws(self) -> int:
        return 2 * max(len(self._prior), 20)

    def draws(self, count: int, seed: int) -> Array:
        """(count, unjudged pairs): grades drawn from the posterior, as their places among the `levels`.

        The second half mirrors the first, which steadies the mean. The shared coefficients' draws have exactly their
        covariance, which steadies the spread. That takes `fewest_draws`.
        """
        is_open, half, width = np.isnan(self.grades), count // 2, self.features.shape[1]
        starts = starts_of(np.bincount(self.pool.query[is_open], minlength=len(self.slices)))
        shared = np.linalg.qr(np.random.default_rng(seed).standard_normal((half, len(self._prior))))[0].T * half**0.5
        shared = self._own_precision[:, None] * (np.linalg.cholesky(self.shared_covariance) @ shared)
        drawn = np.zeros((2, half, starts[-1]), np.int8)

        def draw(part: slice) -> None:
            rng, covariance = np.random.default_rng([seed, part.stop]), self.own_covariance[part]
            own = np.linalg.cholesky(covariance) @ rng.standard_normal((len(covariance), *shared.shape))
            # The first column is the posterior's centre, and the others are moves away from it.
            columns = np.dstack([self.coefficients[part], covariance @ shared + own]).astype(np.float32)
            rows = zip(self.slices[part], columns, strict=True)
            heights = np.vstack([self.features[each][is_open[each]] @ weights[:width] for each, weights in rows])
            query = np.arange(len(columns)).repeat(np.diff(starts)[part])
            passed = np.ones((2, len(heights), half), bool)
            level = np.zeros(passed.shape, np.int8)
            for step in range(self.steps):
                at_step = heights + columns[:, width + step][query]
                centre, noise = at_step[:, :1], at_step[:, 1:] + rng.standard_normal(passed.shape[1:], np.float32)
                passed &= [noise > -centre, noise < centre]
                level += passed
            drawn[:, :, starts[part.start] : starts[part.stop]] = level.transpose(0, 2, 1)

        list(in_threads(draw, portions(self.pool.starts * half)))
        return drawn.reshape(2 * half, -1)


@dataclass
class _Trials:
    """Those of some queries, padded to one length. Each trial's evidence is taken as a Gaussian."""

    queries: Array
    x: Array  # (queries, trials, coefficients)
    is_real: Array  # (queries, trials), as are the evidence's precision and shift
    precision: Array
    shift: Array


def _batches(x: Array, query: Array) -> list[_Trials]:
    """Queries with like numbers of trials go together, so that little is padding."""
    counts = np.bincount(query)
    starts, order = starts_of(counts), np.flatnonzero(counts)
    order, batches = order[counts[order].argsort(kind="stable")], []
    for part in portions(starts_of((counts[order] + x.shape[1]) * x.shape[1])) if len(order) else ():
        queries = order[part]
        is_real = np.arange(counts[queries[-1]]) < counts[queries, None]
        padded = np.zeros((*is_real.shape, x.shape[1]))
        padded[is_real] = x[spans(starts[queries], counts[queries])]
        batches.append(_Trials(queries, padded, is_real, *np.zeros((2, *is_real.shape))))
    return batches


def _spread(x: Array, covariance: Array) -> Array:
    return np.einsum("...j,...j->...", x @ covariance, x)
