"""Measures that count results, whatever their order within the cutoff."""

import numpy as np

from searchjudge.data.arrays import ratio
from searchjudge.measures.registry import Cutoff, PerQuery, Positive, Weight, measure
from searchjudge.ranking.hits import Hits, Ranked


@measure("P", aliases=["Precision", "SetP"], shape="additive", tie_aware=True, parts=["Hits"])
def precision(hits: Hits, k: Cutoff | None = None) -> PerQuery:
    """Precision: the share of the results that are relevant.

        P@k = relevant in the top k / k
        P   = relevant retrieved / retrieved

    P@k divides by k even when fewer results came back. It ignores the order within the top k, and a query with fewer
    than k relevant documents cannot reach 1.
    """
    return ratio(hits.count(), hits.retrieved) if k is None else hits.count(k) / k


@measure("R", aliases=["Recall", "SetR", "set_recall"], shape="additive", tie_aware=True, parts=["Hits", "NumRel"])
def recall(hits: Hits, k: Cutoff | None = None) -> PerQuery:
    """Recall: the share of the relevant documents that were found.

        R@k = relevant in the top k / all relevant

    It knows only the relevant documents in the judgments. With a pool it is relative to that pool, and too high if
    every engine missed some.
    """
    return ratio(hits.count(k), hits.total)


@measure(
    "F",
    aliases={"F1": {}, "F2": {"beta": 2}, "F0.5": {"beta": 0.5}, "SetF": {}, "F-measure": {}},
    shape="additive",
    tie_aware=True,
    parts=["P", "R"],
)
def f_measure(hits: Hits, k: Cutoff | None = None, beta: Weight = 1.0) -> PerQuery:
    """The harmonic mean of precision and recall, with recall beta times as important.

        F = (1 + beta^2) * P * R / (beta^2 * P + R)

    The mean of the queries' F is not the F of their mean precision and recall. On a long list, precision is so low that
    F says little else.
    """
    p, r = precision(hits, k), recall(hits, k)
    return ratio((beta**2 + 1) * p * r, beta**2 * p + r)


@measure("Hits", shape="additive", tie_aware=True)
def hit_count(hits: Hits, k: Cutoff | None = None) -> PerQuery:
    """The number of relevant results.

        Hits@k = relevant in the top k

    Queries with many relevant documents dominate its mean.
    """
    return hits.count(k)


@measure("Rprec", aliases=["R-precision"], tie_aware=True, parts=["NumRel"])
def r_precision(hits: Hits, k: Cutoff | None = None) -> PerQuery:
    """Precision at the rank where a perfect ranking would have found everything.

        Rprec = relevant in the top R / R, where R is the number of relevant documents

    It is coarse for queries with one or two relevant documents.
    """
    return ratio(hits.count(hits.total if k is None else np.minimum(hits.total, k)), hits.total)


@measure("RprecMult", at="times", parts=["NumRel"])
def precision_at_multiple(hits: Hits, times: Positive) -> PerQuery:
    """Precision at a multiple of the number of relevant documents.

        RprecMult@m = P@k, where k = floor(m * R + 0.9)

    Above 1, even a perfect ranking scores less than 1.
    """
    k = (times * hits.total + 0.9).astype(np.int64)
    return ratio(hits.count(k), k)


@measure("RelP", aliases=["relative_P", "set_relative_P", "SetRelP", "R_cap"], tie_aware=True, parts=["Hits", "NumRel"])
def relative_precision(hits: Hits, k: Cutoff | None = None) -> PerQuery:
    """Precision as a share of the best that was possible. BEIR calls it capped recall.

        RelP@k = relevant in the top k / min(k, R)

    It is precision for some queries and recall for others, so its mean mixes the two.
    """
    return ratio(hits.count(k), np.minimum(hits.total, hits.retrieved if k is None else k))


@measure("SetAP", aliases=["set_map"], parts=["P", "R"])
def set_average_precision(hits: Hits) -> PerQuery:
    """Precision times recall, for results that have no order.

        SetAP = P * R

    Despite its name, it does not reward putting relevant results first.
    """
    return ratio(hits.count() ** 2.0, hits.retrieved * hits.total)


@measure("Utility", parts=["Hits", "NumRet", "NumRel"])
def utility(hits: Hits, hit: float = 1, noise: float = -1, miss: float = 0, rest: float = 0, n: int = 0) -> PerQuery:
    """A payoff for each kind of outcome, in a collection of n documents.

        Utility = hit * relevant retrieved + noise * others retrieved + miss * relevant missed + rest * others left

    It has no upper or lower limit, so a few queries can decide its mean.
    """
    found = hits.count()
    left = n + found - hits.retrieved - hits.total
    return hit * found + noise * (hits.retrieved - found) + miss * (hits.total - found) + rest * left


@measure("NumQ", summary="sum", shape="fixed", tie_aware=True)
def query_count(hits: Hits, k: Cutoff | None = None) -> PerQuery:
    """The number of queries that count.

        NumQ = judged queries

    It includes judged queries that the run did not answer.
    """
    return np.ones(len(hits.total))


@measure("NumRet", summary="sum", tie_aware=True)
def retrieved_count(ranked: Ranked, k: Cutoff | None = None, rel: Positive | None = None) -> PerQuery:
    """The number of results, added up over the queries.

        NumRet = retrieved, or with `rel` those of that grade or more

    Results for unjudged queries, and later copies of a document, are not counted.
    """
    return ranked.top(k).retrieved if rel is None else ranked.relevant(rel).count(k)


@measure("NumRel", summary="sum", tie_aware=True)
def relevant_count(hits: Hits, k: Cutoff | None = None) -> PerQuery:
    """The number of relevant documents, added up over the queries.

        NumRel = all relevant

    It describes the judgments, and is the same for every run.
    """
    return hits.total


@measure("NumRelRet", summary="sum", shape="additive", tie_aware=True)
def relevant_retrieved_count(hits: Hits, k: Cutoff | None = None) -> PerQuery:
    """The number of relevant results, added up over the queries.

        NumRelRet = relevant retrieved

    It grows with the depth of the run. `Hits` is the mean of the same counts.
    """
    return hits.count(k)
