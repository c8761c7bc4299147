"""Measures of how much is judged, and measures made for incomplete judgments."""

import numpy as np

from searchjudge.data.arrays import ratio
from searchjudge.measures.registry import Cutoff, PerQuery, Positive, measure
from searchjudge.ranking.hits import Ranked


@measure("Judged", shape="fixed", tie_aware=True)
def judged_share(ranked: Ranked, k: Cutoff | None = None) -> PerQuery:
    """The share of the results that have a grade.

        Judged@k = judged in the top k / results in the top k

    It says how far to trust the other measures, not how good the run is. Against an answer key, which lists only
    relevant documents, it is low by design.
    """
    return ratio(ranked.judged().count(k), ranked.retrieved if k is None else np.minimum(ranked.retrieved, k))


@measure("Unjudged", aliases=["unj", "Hole"], lower_is_better=True, shape="fixed", tie_aware=True)
def unjudged_share(ranked: Ranked, k: Cutoff | None = None) -> PerQuery:
    """The share of the first k places that hold an unjudged result.

        Unjudged@k = unjudged in the top k / k

    Lower is better. Empty places do not count as unjudged, so on a short list it is not 1 - Judged@k.
    """
    shown = ranked.retrieved if k is None else np.minimum(ranked.retrieved, k)
    return ratio(shown - ranked.judged().count(k), shown if k is None else k)


@measure("NumNonRelRet", aliases=["num_nonrel_judged_ret"], summary="sum", lower_is_better=True, tie_aware=True)
def irrelevant_retrieved_count(ranked: Ranked, k: Cutoff | None = None, rel: Positive = 1) -> PerQuery:
    """The number of results that were judged not relevant, added up over the queries.

        NumNonRelRet = judged retrieved - relevant retrieved

    A run can keep it low by returning what nobody judged.
    """
    return ranked.judged().count(k) - ranked.relevant(rel).count(k)


@measure("Bpref", parts=["NumRel"])
def binary_preference(ranked: Ranked, rel: Positive = 1) -> PerQuery:
    """How seldom a result judged not relevant stands above a relevant one. Unjudged results are skipped.

        Bpref = (sum over relevant results of 1 - min(n, R) / min(N, R)) / R

    n counts the non-relevant results above, and N all the non-relevant judgments. Without any of those, it is recall.
    """
    hits, judged = ranked.relevant(rel), ranked.judged()
    above = judged.nth[judged.grade >= rel] - hits.nth
    limit = np.minimum(ranked.judgments.total(0) - hits.total, hits.total)[hits.query]
    return ratio(hits.sum(1 - ratio(np.minimum(above, hits.total[hits.query]), limit)), hits.total)


@measure("GMBpref", summary="geometric", parts=["NumRel"])
def geometric_binary_preference(ranked: Ranked, rel: Positive = 1) -> PerQuery:
    """The geometric mean of Bpref, which stresses the worst queries.

        GMBpref = exp(mean of log(max(Bpref, 0.00001)))

    With queries that score 0, it depends mostly on that floor.
    """
    return binary_preference(ranked, rel)


@measure("infAP", parts=["NumRel"])
def inferred_average_precision(ranked: Ranked, rel: Positive = 1) -> PerQuery:
    """AP estimated from a random sample of the pool. Pooled pairs outside the sample have a negative grade.

        infAP = (sum over relevant results of (1 + pooled above * share relevant among the judged above) / rank) / R

    It is only an estimate of AP if the judged pairs were drawn at random.
    """
    hits, judged, smoothing = ranked.relevant(rel), ranked.judged(), 1e-5
    pooled, sampled = ranked.nth[ranked.grade >= rel] - 1, judged.nth[judged.grade >= rel] - 1
    share = (hits.nth - 1 + smoothing) / (sampled + 2 * smoothing)
    return ratio(hits.sum((1 + pooled * share) / hits.rank), hits.total)
