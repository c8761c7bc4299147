"""Interpolated precision at recall levels."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Annotated, Literal

import numpy as np

from searchjudge.data.arrays import Array
from searchjudge.measures.registry import Must, PerQuery, Share, measure
from searchjudge.ranking.hits import Hits

LEVELS = tuple(step / 10 for step in range(11))

Rounding = Literal["exact", "trec9", "trec10"]
Levels = Annotated[
    Sequence[float],
    Must(
        "like (0.25,0.5,0.75)",
        lambda value: (
            isinstance(value, tuple | list)
            and len(value) > 0
            and all(isinstance(each, int | float) and 0 <= each <= 1 for each in value)
        ),
    ),
]


def interpolate(
    hits: Hits, levels: Sequence[float], cutoffs: Sequence[int] | None = None, rounding: Rounding = "exact"
) -> Array:
    """Interpolated precision, with a row for each level. With cutoffs, only the precision at those ranks is used."""
    if cutoffs is None:
        query, rank, found = hits.query, hits.rank, hits.nth
    else:
        query, rank = np.arange(len(hits.total)).repeat(len(cutoffs)), np.tile(cutoffs, len(hits.total))
        found = hits.sum_down_to(query, rank)
    precision = found / rank
    best = np.zeros((len(levels), len(hits.total)))
    for row, level in zip(best, levels, strict=True):
        np.maximum.at(row, query, precision * (found >= _needed(level, hits.total, rounding)[query]))
    return best


def _needed(level: float, total: Array, rounding: Rounding) -> Array:
    if rounding != "exact":
        return np.floor(level * total + (0.9 if rounding == "trec9" else 0.5))
    exact = Fraction(level).limit_denominator(10**6)
    return -(-exact.numerator * total // exact.denominator)


@measure("IPrec", aliases=["iprec_at_recall"], at="recall", parts=["NumRel"])
def interpolated_precision(hits: Hits, recall: Share, rounding: Rounding = "exact") -> PerQuery:
    """Interpolated precision: the best precision at this recall or beyond.

        IPrec@x = max of P@r over the ranks r with at least ceil(x * R) relevant results, or 0

    It is optimistic, since no reader knows where to stop. trec_eval rounds x * R in other ways, which `rounding` can
    follow.
    """
    return interpolate(hits, [recall], rounding=rounding)[0]


@measure("11pt", aliases=["11pt_avg", "IPrecAvg"], parts=["NumRel"])
def eleven_point(hits: Hits, levels: Levels = LEVELS, rounding: Rounding = "exact") -> PerQuery:
    """The 11-point average of interpolated precision.

        11pt = mean of IPrec@x for x = 0, 0.1, ..., 1

    It runs higher than AP, so the two cannot be compared with each other.
    """
    return interpolate(hits, sorted(levels, reverse=True), rounding=rounding).cumsum(axis=0)[-1] / len(levels)
