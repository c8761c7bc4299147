"""Measures of cumulated gain, which use the grades."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from searchjudge.data.arrays import Array, ratio
from searchjudge.data.judgments import Judgments
from searchjudge.measures.registry import Cutoff, Gains, PerQuery, Positive, measure
from searchjudge.ranking.hits import Ranked, ideal

Formula = Literal["log2", "exp-log2"]
_EXPONENTIAL = {"dcg": "exp-log2"}


def gain_of(
    grades: Array, dcg: Formula = "log2", gains: Mapping[float, float] | None = None, rel: float | None = None
) -> Array:
    """What each grade is worth. Grades under `rel`, and unjudged pairs, are worth nothing."""
    gain = np.maximum(grades, 0)
    if dcg == "exp-log2":
        gain = np.exp2(gain) - 1
    for grade, worth in (gains or {}).items():
        gain[grades == grade] = worth
    return gain if rel is None else gain * (grades >= rel)


def log_discount(rank: Array) -> Array:
    return 1 / np.log2(rank + 1)


def _best(judgments: Judgments, dcg: Formula, gains: Gains | None, rel: float | None) -> tuple[Ranked, Array]:
    """The ideal ranking and its gains."""

    def compute() -> tuple[Ranked, Array]:
        gain = gain_of(judgments.grades, dcg, gains, rel)
        best = ideal(judgments, gain)
        return best, gain[best.row]

    return judgments.remembered(("ideal", dcg, gains and tuple(gains.items()), rel), compute)


@measure("DCG", aliases={"dcg_burges": _EXPONENTIAL}, shape="additive", tie_aware=True)
def discounted_gain(
    ranked: Ranked,
    k: Cutoff | None = None,
    dcg: Formula = "log2",
    gains: Gains | None = None,
    rel: Positive | None = None,
) -> PerQuery:
    """Discounted cumulative gain: the results' gains, each worth less the lower it stands.

        DCG@k = sum over ranks r <= k of gain(r) / log2(r + 1)

    The gain is the grade, or 2^grade - 1 with `dcg=exp-log2`, or what `gains` says. It has no upper limit, so queries
    with many good documents dominate its mean.
    """
    return ranked.sum(gain_of(ranked.grade, dcg, gains, rel) * ranked.weights(log_discount, k))


@measure("IdealDCG", aliases=["IDCG"], tie_aware=True)
def ideal_gain(
    ranked: Ranked,
    k: Cutoff | None = None,
    dcg: Formula = "log2",
    gains: Gains | None = None,
    rel: Positive | None = None,
) -> PerQuery:
    """The DCG of the best possible ranking of all judged documents.

        IdealDCG@k = DCG@k with the judged documents in order of gain

    It describes the judgments, and is the same for every run.
    """
    return ranked.judgments.remembered(
        ("ideal gain", k, dcg, gains and tuple(gains.items()), rel),
        lambda: discounted_gain(_best(ranked.judgments, dcg, gains, rel)[0], k, dcg, gains, rel),
    )


@measure(
    "nDCG",
    aliases={"ndcg_cut": {}, "ndcg_burges": _EXPONENTIAL, "ndcg_exp": _EXPONENTIAL},
    shape="additive",
    tie_aware=True,
    parts=["DCG", "IdealDCG"],
)
def normalised_gain(
    ranked: Ranked,
    k: Cutoff | None = None,
    dcg: Formula = "log2",
    gains: Gains | None = None,
    rel: Positive | None = None,
) -> PerQuery:
    """Normalised DCG: the discounted gain, as a share of the best that was possible.

        nDCG@k = DCG@k / IdealDCG@k

    Unjudged results gain nothing, which punishes a system that finds new documents. Tools differ in the gain: ours is
    the grade, and `dcg=exp-log2` gives 2^grade - 1.
    """
    return ratio(discounted_gain(ranked, k, dcg, gains, rel), ideal_gain(ranked, k, dcg, gains, rel))


def _ndcg_at(ranked: Ranked, gains: Gains | None, query: Array, rank: Array) -> Array:
    """nDCG at any (query, rank)."""
    best, best_gain = _best(ranked.judgments, "log2", gains, None)
    got = ranked.sum_down_to(query, rank, gain_of(ranked.grade, gains=gains) * log_discount(ranked.rank))
    return ratio(got, best.sum_down_to(query, rank, best_gain * log_discount(best.rank)))


@measure("nDCGrel", parts=["nDCG"])
def ndcg_at_relevant(ranked: Ranked, gains: Gains | None = None) -> PerQuery:
    """The mean of nDCG at each document that has a gain.

        nDCGrel = mean of nDCG@rank(d), where a document that was not retrieved takes the whole list's nDCG

    A missed document still earns credit for what the others gained.
    """
    total = _best(ranked.judgments, "log2", gains, None)[0].retrieved
    found = ranked.where(gain_of(ranked.grade, gains=gains) > 0)
    missed = (total - found.sum()) * normalised_gain(ranked, gains=gains)
    return ratio(np.maximum(found.sum(_ndcg_at(ranked, gains, found.query, found.rank)) + missed, 0), total)


@measure("RnDCG", parts=["nDCG"])
def ndcg_at_levels(ranked: Ranked, gains: Gains | None = None, rel: Positive = 1) -> PerQuery:
    """The mean of nDCG at the ranks where the ideal ranking steps down to a lower gain.

        RnDCG = mean of nDCG@r at those ranks, and at the end of a list that is longer than R + 1

    The ranks differ from query to query, and move when more is judged.
    """
    best, gain = _best(ranked.judgments, "log2", gains, None)
    steps = best.where((gain != np.append(gain[1:], 0)) | (best.rank == best.retrieved[best.query]))
    longer = (ranked.retrieved > best.retrieved + 1) & (best.retrieved > 0)
    total = steps.sum(_ndcg_at(ranked, gains, steps.query, steps.rank)) + longer * normalised_gain(ranked, gains=gains)
    return ratio(total, steps.sum() + longer) * (ranked.judgments.total(rel) > 0)


@measure("G")
def gain_over_cost(ranked: Ranked, gains: Gains | None = None) -> PerQuery:
    """Each gain, discounted by how far the ranking has fallen behind the ideal one.

        G = (sum of gain(r) / log2(2 + ideal gain down to r - gain down to r)) / all gain

    Each rank of the ideal ranking counts as at least 1. Few papers report it, so there is little to compare it with.
    """
    best, best_gain = _best(ranked.judgments, "log2", gains, None)
    gain = gain_of(ranked.grade, gains=gains)
    cost = ranked.rank + best.sum_down_to(ranked.query, ranked.rank, np.maximum(best_gain - 1, 0))
    return ratio(ranked.sum(gain / np.log2(2 + cost - ranked.running(gain))), best.sum(best_gain))
