"""Measures built on a model of a reader who goes down the list and at some point stops."""

from typing import Annotated, Literal

import numpy as np

from searchjudge.data.arrays import Array, places, ratio
from searchjudge.measures.gain import gain_of
from searchjudge.measures.registry import Cutoff, Gains, Must, PerQuery, Persistence, Positive, measure
from searchjudge.ranking.hits import Ranked, ideal

Target = Annotated[float, Must("a number above 0.5", lambda value: isinstance(value, int | float) and value > 0.5)]


@measure("RBP", shape="additive", tie_aware=True, parts=["RBPResidual"])
def rank_biased_precision(
    ranked: Ranked,
    k: Cutoff | None = None,
    p: Persistence = 0.8,
    rel: Positive | None = None,
    scale: Literal["top", "query", "none"] = "top",
    gains: Gains | None = None,
) -> PerQuery:
    """Rank-biased precision: the gain per result seen by a reader who goes on with probability p.

        RBP = (1 - p) * sum over ranks r of gain(r) * p^(r - 1)

    The gain is the grade over the top grade of all judgments, or of the query, or unscaled. With `rel` it is 0 or 1.
    Unjudged results gain nothing, so read it with `RBPResidual`.
    """
    gain = gain_of(ranked.grade, gains=gains) if rel is None else ranked.grade >= rel
    if rel is None and scale != "none":
        judgments = ranked.judgments
        tops = np.full(judgments.query_count, 1.0 if gains or scale == "query" else judgments.top_grade)
        if gains or scale == "query":
            np.maximum.at(tops, judgments.query, gain_of(judgments.grades, gains=gains))
        gain = gain / (tops[ranked.query] if scale == "query" else tops.max())
    return (1 - p) * ranked.sum(gain * ranked.weights(lambda rank: p ** (rank - 1.0), k))


@measure("RBPResidual", aliases=["rbp_resid"], lower_is_better=True, shape="fixed", tie_aware=True)
def rank_biased_residual(ranked: Ranked, k: Cutoff | None = None, p: Persistence = 0.8, tail: bool = True) -> PerQuery:
    """How much RBP could still rise if every unjudged result, and all past the end, had the top grade.

        RBPResidual = 1 - (1 - p) * sum over judged ranks r of p^(r - 1)

    Lower is better. With `tail=False` a fully judged list gives 0, as in trec_eval, which understates it.
    """
    judged = ranked.judged()
    residual = np.maximum(1 - (1 - p) * judged.sum(judged.weights(lambda rank: p ** (rank - 1.0), k)), 0)
    return residual if tail else residual * (judged.sum() < ranked.retrieved)


@measure("ERR", shape="rising")
def expected_reciprocal_rank(ranked: Ranked, max_rel: Positive | None = None, rel: Positive | None = None) -> PerQuery:
    """Expected reciprocal rank of the result that satisfies the reader.

        ERR = sum over ranks r of s(r) / r * product over i < r of (1 - s(i)), where s = (2^grade - 1) / 2^max_rel

    `max_rel` is 4, as in TREC's gdeval and ir_measures, or the top grade if that is higher. On a scale that ends
    lower, set it, or the values stay small. Grades above a `max_rel` that you set count as `max_rel`.
    """
    max_rel = max_rel or (4 if rel else max(4, ranked.judgments.top_grade))
    useful = ranked.where(ranked.grade > 0)
    stop = np.minimum(np.exp2(np.minimum(gain_of(useful.grade, rel=rel), max_rel) - max_rel) - 2.0**-max_rel, 1 - 1e-16)
    go_on = np.log1p(-stop)
    return useful.sum(stop / useful.rank * np.exp(useful.running(go_on) - go_on))


@measure("INST")
def inst(
    ranked: Ranked, k: Cutoff = 1000, T: Target = 1.0, min_rel: float = 0, max_rel: Positive | None = None
) -> PerQuery:
    """The gain per result seen by a reader who wants a total gain of T, and stops sooner the closer it gets.

        C(r) = ((r + 2T - g(r) - 1) / (r + 2T - g(r)))^2, the chance of going on, where g(r) is the gain so far
        INST = sum of W(r) * gain(r) / sum of W(r), where W(r) is the chance of reaching rank r <= k

    Grades are scaled from `min_rel` to `max_rel`, by default the top grade. It depends much on T, so report T with it.
    """
    from scipy.special import zeta

    useful = ranked.top(k).where(ranked.top(k).grade > max(min_rel, 0))
    top = max_rel or ranked.judgments.top_grade
    gain = ratio(np.minimum(useful.grade, top) - min_rel, top - min_rel)

    # Until the next gain the chances telescope: W falls as 1 / x^2, where x rises by one with each rank.
    def stretch(x: Array, length: Array) -> Array:
        return x**2 * (zeta(2, x) - zeta(2, x + length))

    x = useful.rank + 2 * T - useful.running(gain) - 1
    first = useful.nth == 1
    previous_x = np.where(first, 2 * T, np.roll(x, 1))
    gap = useful.rank - np.where(first, 1, np.roll(useful.rank, 1))
    reach = np.exp(useful.running(2 * np.log(previous_x / (previous_x + gap))))
    length = np.where(np.roll(first, -1), k + 1, np.roll(useful.rank, -1)) - useful.rank
    return ratio(useful.sum(reach * gain), useful.sum(reach * stretch(x, length) + first * stretch(previous_x, gap)))


@measure("Compat", aliases=["compatibility"])
def compatibility(ranked: Ranked, p: Persistence = 0.95, normalize: bool = True) -> PerQuery:
    """How closely the ranking overlaps the ideal ranking that is nearest to it.

        Compat = RBO(ranking, ideal) / RBO(ideal, ideal)

    Grades only order the ideal ranking, so a small difference in grade counts as much as a large one.
    """
    judgments = ranked.judgments
    best = judgments.remembered("compat", lambda: ideal(judgments, judgments.grades))
    found = ranked.where(ranked.grade > 0)
    levels = np.unique(best.grade)

    def level_keys(each: Ranked) -> Array:
        return (each.query + 1) * len(levels) - levels.searchsorted(each.grade)

    order = level_keys(found).argsort(kind="stable")
    keys = level_keys(found)[order]
    ideal_rank = np.empty_like(found.rank)
    ideal_rank[order] = best.rank[level_keys(best).searchsorted(keys)] + places(np.unique(keys, False, True)[1]) - 1

    depth = np.maximum(ranked.retrieved, best.retrieved)
    ranks = np.arange(1, depth.max(initial=0) + 1)
    weight = np.append(0, (p ** (ranks - 1.0) / ranks).cumsum())
    overlap = found.sum(weight[depth[found.query]] - weight[np.maximum(found.rank, ideal_rank) - 1])
    if normalize:
        return ratio(overlap, best.sum(weight[depth[best.query]] - weight[best.rank - 1]))
    return ratio(overlap, (1 - p**depth) / (1 - p))
