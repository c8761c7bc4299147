"""Other tools' variants of the usual measures, to reproduce their numbers."""

import numpy as np

from searchjudge.data.arrays import ratio
from searchjudge.measures.gain import discounted_gain, gain_of, ideal_gain, log_discount
from searchjudge.measures.ranks import average_precision
from searchjudge.measures.registry import Cutoff, PerQuery, measure
from searchjudge.ranking.hits import Hits, Ranked, ideal


@measure("AP_cap", aliases=["MAP_cap", "apk", "mapk"], tie_aware=True, parts=["NumRel"])
def capped_average_precision(hits: Hits, k: Cutoff | None = None) -> PerQuery:
    """AP at k as sentence-transformers and recommenders have it, so that a perfect top k scores 1.

        AP_cap@k = (sum of P@r over the ranks r <= k that hold a relevant document) / min(k, all relevant)

    It is higher than AP@k wherever more than k documents are relevant.
    """
    return ratio(average_precision(hits, k) * hits.total, np.minimum(hits.total, k or np.inf))


@measure("nDCG_quepid", tie_aware=True)
def gain_over_whole_ideal(ranked: Ranked, k: Cutoff | None = None) -> PerQuery:
    """Quepid's nDCG@10 scorer, whose gain is 2^grade - 1 and whose ideal ranking is not cut.

        nDCG_quepid@k = DCG@k / IdealDCG of all judged documents

    With more than k relevant documents no ranking reaches 1, and the score falls as more is judged.
    """
    return ratio(discounted_gain(ranked, k, "exp-log2"), ideal_gain(ranked, None, "exp-log2"))


@measure("nDCG_rank_eval", tie_aware=True)
def gain_over_returned_ideal(ranked: Ranked, k: Cutoff | None = None) -> PerQuery:
    """The nDCG of OpenSearch's _rank_eval, whose gain is 2^grade - 1 and whose ideal ranking is as long as the list.

        nDCG_rank_eval@k = DCG@k / IdealDCG@min(k, results returned)

    An engine that returns fewer results can score more.
    """
    gains = gain_of(ranked.judgments.grades, "exp-log2")
    best = ideal(ranked.judgments, gains).top(ranked.top(k).retrieved)
    return ratio(discounted_gain(ranked, k, "exp-log2"), best.sum(gains[best.row] * log_discount(best.rank)))
