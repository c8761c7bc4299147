"""Measures of how early the relevant results come."""

import numpy as np

from searchjudge.data.arrays import Array, ratio
from searchjudge.measures.registry import Cutoff, PerQuery, measure
from searchjudge.ranking.hits import Hits


@measure("AP", aliases=["MAP", "map_cut", "average_precision"], shape="rising", tie_aware=True, parts=["NumRel"])
def average_precision(hits: Hits, k: Cutoff | None = None) -> PerQuery:
    """Average precision: the mean of the precision at each relevant document.

        AP@k = (sum of P@r over the ranks r <= k that hold a relevant document) / all relevant

    A relevant document that is never retrieved counts as zero, so shallow runs score low. It ignores grades.
    """
    if hits.average:
        # A place holds a hit with chance r / n. If it does, b + 1 + (j - 1)(r - 1) / (n - 1) hits are expected so far.
        tied = hits.tied_places(k)
        so_far = tied.hits_above + 1 + (tied.place - 1) * (tied.hits - 1) / np.maximum(tied.size - 1, 1)
        return ratio(np.bincount(tied.query, tied.hits / tied.size * so_far / tied.rank, len(hits.total)), hits.total)
    top = hits.top(k)
    return ratio(top.sum(top.nth / top.rank), hits.total)


@measure("GMAP", aliases=["gm_map"], summary="geometric", tie_aware=True, parts=["NumRel"])
def geometric_average_precision(hits: Hits, k: Cutoff | None = None) -> PerQuery:
    """The geometric mean of AP, which stresses the worst queries.

        GMAP = exp(mean of log(max(AP, 0.00001)))

    With queries that score 0, it depends mostly on that floor.
    """
    return average_precision(hits, k)


@measure("YAAP", parts=["AP", "NumRel"])
def log_odds_average_precision(hits: Hits) -> PerQuery:
    """The smoothed log odds of AP.

        YAAP = log((1 + AP * R) / (1 + R - AP * R))

    It is negative whenever AP is under a half.
    """
    found = hits.sum(hits.nth / hits.rank)
    return np.log((1 + found) / (1 + hits.total - found))


@measure("RR", aliases=["MRR", "recip_rank", "reciprocal_rank"], shape="rising", tie_aware=True)
def reciprocal_rank(hits: Hits, k: Cutoff | None = None) -> PerQuery:
    """Reciprocal rank: how soon the first relevant result comes.

        RR = 1 / rank of the first relevant result, or 0 if there is none

    It ignores everything after that result, and falls as much from rank 1 to 2 as from 2 to nowhere.
    """
    if hits.average:
        query, rank, chance = _first_hit(hits, k)
        return np.bincount(query, chance / rank, len(hits.total))
    top = hits.top(k)
    return top.max(1 / top.rank)


@measure("Success", aliases=["hit_rate", "Accuracy"], shape="rising", tie_aware=True)
def success(hits: Hits, k: Cutoff | None = None) -> PerQuery:
    """Whether any result is relevant.

        Success@k = 1 if the top k hold a relevant document, else 0

    Each query gives only 0 or 1, so telling two systems apart takes many queries.
    """
    if hits.average:
        query, _, chance = _first_hit(hits, k)
        return np.bincount(query, chance, len(hits.total))
    return hits.count(k) > 0


def _first_hit(hits: Hits, k: int | None) -> tuple[Array, Array, Array]:
    """Over all orders of ties: queries, ranks, and the chance that the first relevant result is there."""
    tied = hits.tied_places(k)
    possible = (tied.hits_above == 0) & (tied.place <= tied.size - tied.hits + 1)
    j, n, r = tied.place[possible], tied.size[possible], tied.hits[possible]
    log_factorial = np.append(0, np.log(np.arange(1, n.max(initial=0) + 1)).cumsum())
    # C(n - j, r - 1) / C(n, r)
    logs = log_factorial[n - j] - log_factorial[n - j - r + 1] - log_factorial[n] + log_factorial[n - r]
    return tied.query[possible], tied.rank[possible], r * np.exp(logs)


@measure("binG", shape="rising", parts=["NumRel"])
def binary_gain(hits: Hits) -> PerQuery:
    """Each relevant document, discounted by the number of other results above it.

        binG = (sum of 1 / log2(2 + results above that are not relevant)) / all relevant

    Few papers report it, so there is little to compare it with.
    """
    return ratio(hits.sum(1 / np.log2(2 + hits.rank - hits.nth)), hits.total)
