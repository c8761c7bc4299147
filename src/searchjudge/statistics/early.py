"""Deciding before all is judged: the answer that most draws of the missing grades lead to, and how sure it is."""

import numpy as np

from searchjudge.data.arrays import Array
from searchjudge.statistics import paired
from searchjudge.statistics.verdicts import BETTER, UNCLEAR, WORSE, Method

SURE = 0.95


def widened(drawn: Array, caution: float) -> Array:
    """(draws, queries) whose means spread wider. Widening each query would add noise that full judging lacks."""
    varies, means = np.ptp(drawn, axis=0) > 0, drawn.mean(axis=1, keepdims=True)
    return drawn + (caution - 1) * (means - means.mean()) * varies / max(varies.mean(), paired.NOISE)


def likeliest(outcomes: Array) -> tuple[str, float]:
    """The commonest outcome, and its share."""
    names, counts = np.unique(outcomes, return_counts=True)
    return str(names[counts.argmax()]), float(counts.max() / len(outcomes))


def tested(drawn: Array) -> Array:
    """(2, draws): the mean and the p of each draw of one comparison."""
    mean, error = drawn.mean(axis=1), paired.standard_error(drawn)
    least = paired.floor(np.count_nonzero(drawn, axis=1), error == 0)
    return np.stack([mean, np.maximum(paired.t_test(mean, error, drawn.shape[1] - 1), least)])


def verdicts(means: Array, p: Array, method: Method) -> Array:
    """(comparisons, draws), with the correction made within each draw."""
    adjusted = np.stack([paired.corrected(each, method.correction) for each in p.T], axis=1)
    return np.where(adjusted < method.alpha, np.where(means > 0, BETTER, WORSE), UNCLEAR)
