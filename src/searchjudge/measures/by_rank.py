"""Precision, recall and F at each rank, and how a measure's value builds up down one ranking."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array, ratio, spans
from searchjudge.measures.registry import Measure
from searchjudge.ranking.hits import Hits, Ranked


def by_rank(hits: Hits, cutoffs: Sequence[int] | None = None) -> pl.DataFrame:
    """A row for each query and each of its ranks, or each cutoff: query, k, hits, relevant, precision, recall, f1."""
    count = len(hits.total)
    if cutoffs is None:
        query, k = np.arange(count).repeat(hits.retrieved), spans(np.ones(count, np.int64), hits.retrieved)
    else:
        query, k = np.arange(count).repeat(len(cutoffs)), np.tile(cutoffs, count)
    found, total = hits.sum_down_to(query, k), hits.total[query]
    counts = {"query": hits.judgments.queries.gather(query), "k": k, "hits": found, "relevant": total}
    return pl.DataFrame(counts | {"precision": found / k, "recall": ratio(found, total), "f1": 2 * found / (k + total)})


def build_up(measure: Measure, ranked: Ranked, query: int, ranks: Sequence[int]) -> Array:
    """One query's value if its list ended at each of these ranks."""
    alone = ranked.where(ranked.query == query)
    return np.array([measure(alone.top(rank))[query] for rank in ranks])
