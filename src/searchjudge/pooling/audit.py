"""Pool bias: what a run would score had it, or its team, not helped to choose what was judged."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array
from searchjudge.data.judgments import UNLISTED
from searchjudge.measures.registry import Measure
from searchjudge.ranking.hits import Ranked


def sole_owner(rankings: Sequence[Ranked], owners: Array, depth: int) -> Array:
    """For each judged pair, the one owner whose runs have it within the depth, or else a negative number."""
    found = np.full(len(rankings[0].judgments), -1)
    for ranked, owner in zip(rankings, owners, strict=True):
        rows = ranked.top(depth).judged().row
        found[rows] = np.where((found[rows] == -1) | (found[rows] == owner), owner, -2)
    return found


def left_out(rankings: Sequence[Ranked], measure: Measure, owners: Array, depth: int) -> tuple[Array, Array, Array]:
    """For each run: the relevant pairs that only its owner found, and its score and place without its owner's."""
    judgments, sole = rankings[0].judgments, sole_owner(rankings, owners, depth)
    unique, scores, standing = np.zeros((3, len(rankings)))
    for owner in np.unique(owners):
        reduced = judgments.regraded(np.where(sole == owner, UNLISTED, judgments.grades))
        rescored = (ranked.regraded(reduced) for ranked in rankings)
        means = np.array(
            [measure.column.summarise(measure(ranked.where(ranked.grade > UNLISTED))) for ranked in rescored]
        )
        own = owners == owner
        unique[own] = np.count_nonzero((sole == owner) & (judgments.grades >= (measure.values.get("rel") or 1)))
        scores[own], standing[own] = means[own], measure.column.places(means)[own]
    return unique.astype(np.int64), scores, standing.astype(np.int64)


def yield_by_depth(best_rank: Array, grades: Array, depth: int, rel: float) -> pl.DataFrame:
    """For each band of ranks: the pairs that first enter the pool there, and how many are judged and relevant."""
    edges = [*(edge for edge in (0, 1, 3, 5, 10, 20, 50, 100, 200, 500) if edge < depth), depth]
    rows = []
    for low, high in pairwise(edges):
        band = grades[(best_rank > low) & (best_rank <= high)]
        rows.append((low + 1, high, len(band), np.count_nonzero(band >= 0), np.count_nonzero(band >= rel)))
    return pl.DataFrame(rows, ["first", "last", "pairs", "judged", "relevant"], orient="row")
