"""Measures of how well a ranking covers a query's subtopics. They follow TREC's ndeval."""

from dataclasses import dataclass

import numpy as np

from searchjudge.data.arrays import Array, places, ratio, spans, starts_of
from searchjudge.data.judgments import Judgments
from searchjudge.errors import InputError
from searchjudge.measures.gain import log_discount
from searchjudge.measures.registry import Cutoff, PerQuery, Persistence, Share, measure
from searchjudge.ranking.hits import Discount, Hits


@dataclass(frozen=True)
class _Key:
    """The relevant (pair, subtopic) judgments. `wanted` counts each query's subtopics that have any."""

    row: Array
    subtopic: Array
    totals: Array
    wanted: Array


def _key(hits: Hits) -> _Key:
    judgments, all_of = hits.judgments, hits.judgments.subtopics
    if all_of is None:
        raise InputError(f"{judgments.name} was read without subtopics. Read it with subtopics=True.")

    def compute() -> _Key:
        relevant = all_of.grade >= hits.rel
        row, subtopic = all_of.row[relevant], all_of.subtopic[relevant]
        owners = judgments.query[row[np.unique(subtopic, return_index=True)[1]]]
        return _Key(row, subtopic, np.bincount(subtopic), np.bincount(owners, minlength=judgments.query_count))

    return judgments.remembered(("subtopics", hits.rel), compute)


def _covered(hits: Hits, k: int | None) -> tuple[Array, Array, Array, Array]:
    """For each subtopic of each result: the query, the rank, the subtopic, and which of its results this is."""
    key, top = _key(hits), hits.top(k)
    first = key.row.searchsorted(top.row)
    sizes = key.row.searchsorted(top.row, "right") - first
    subtopic = key.subtopic[spans(first, sizes)]
    order = subtopic.argsort(kind="stable")
    return top.query.repeat(sizes)[order], top.rank.repeat(sizes)[order], subtopic[order], places(subtopic[order])


def _novelty(hits: Hits, k: int | None, alpha: float, discount: Discount) -> PerQuery:
    query, rank, _, nth = _covered(hits, k)
    return np.bincount(query, (1 - alpha) ** (nth - 1.0) * discount(rank), len(hits.total))


def _against_perfect(hits: Hits, k: int | None, alpha: float, discount: Discount) -> PerQuery:
    """As a share of what a ranking would gain if every result covered every subtopic."""
    ranks = np.arange(1, min(k or 100_000, 100_000) + 1)
    perfect = ((1 - alpha) ** (ranks - 1.0) * discount(ranks)).sum()
    return ratio(_novelty(hits, k, alpha, discount), _key(hits).wanted * perfect)


def _against_ideal(hits: Hits, k: int | None, alpha: float, discount: Discount) -> PerQuery:
    query, rank, gain = hits.judgments.remembered(
        ("greedy", hits.rel, k, alpha), lambda: _greedy(hits.judgments, _key(hits), k, alpha)
    )
    return ratio(_novelty(hits, k, alpha, discount), np.bincount(query, gain * discount(rank), len(hits.total)))


def _greedy(judgments: Judgments, key: _Key, k: int | None, alpha: float) -> tuple[Array, Array, Array]:
    """The ideal ranking's queries, ranks and gains. Each rank takes the most novel document, then the largest id."""
    rows, doc = np.unique(key.row, return_inverse=True)
    queries, owner, sizes = np.unique(judgments.query[rows], return_inverse=True, return_counts=True)
    by_id, starts = judgments.docs.gather(rows).rank("ordinal").to_numpy(), starts_of(sizes)[:-1]
    worth, left = np.ones(len(key.totals)), np.ones(len(rows), bool)
    gains = np.zeros((min(k or len(rows), sizes.max(initial=0)), len(queries)))
    for best in gains:
        gain = np.bincount(doc, worth[key.subtopic], len(rows)) * left
        best[:] = np.maximum.reduceat(gain, starts)
        if best.max() < 1e-15:
            break
        contenders = by_id * (left & (gain == best[owner]))
        chosen = left & (contenders == np.maximum.reduceat(contenders, starts)[owner])
        left &= ~chosen
        worth[key.subtopic[chosen[doc]]] *= 1 - alpha
    return np.tile(queries, len(gains)), np.arange(1, len(gains) + 1).repeat(len(queries)), gains.ravel()


@measure("alpha-nDCG", subtopics=True)
def alpha_ndcg(hits: Hits, k: Cutoff | None = None, alpha: Share = 0.5) -> PerQuery:
    """nDCG in which a subtopic is worth less each time that it comes again.

        gain(r) = sum over the result's subtopics of (1 - alpha)^(earlier results on that subtopic)
        alpha-nDCG@k = DCG@k / DCG@k of the ideal ranking

    The ideal ranking is built greedily, so a value can exceed 1.
    """
    return _against_ideal(hits, k, alpha, log_discount)


@measure("alpha-DCG", subtopics=True)
def alpha_dcg(hits: Hits, k: Cutoff | None = None, alpha: Share = 0.5) -> PerQuery:
    """The novelty gain of alpha-nDCG, against results that each cover every subtopic.

        alpha-DCG@k = DCG@k / DCG@k of that perfect ranking

    The collection may hold no such documents, so 1 is often out of reach.
    """
    return _against_perfect(hits, k, alpha, log_discount)


@measure("ERR-IA", subtopics=True)
def intent_aware_err(hits: Hits, k: Cutoff | None = None, alpha: Share = 0.5) -> PerQuery:
    """Intent-aware ERR: the novelty gain, discounted by the rank.

        ERR-IA@k = (sum of gain(r) / r) / the same for results that each cover every subtopic

    All subtopics count equally, however rare, and grades count only as relevant or not.
    """
    return _against_perfect(hits, k, alpha, lambda rank: 1 / rank)


@measure("nERR-IA", subtopics=True)
def normalised_intent_aware_err(hits: Hits, k: Cutoff | None = None, alpha: Share = 0.5) -> PerQuery:
    """ERR-IA as a share of the ideal ranking's.

        nERR-IA@k = ERR-IA@k / ERR-IA@k of the ideal ranking

    The ideal ranking is built greedily, so a value can exceed 1.
    """
    return _against_ideal(hits, k, alpha, lambda rank: 1 / rank)


@measure("NRBP", subtopics=True)
def novelty_biased_precision(
    hits: Hits, k: Cutoff | None = None, alpha: Share = 0.5, beta: Persistence = 0.5
) -> PerQuery:
    """Novelty- and rank-biased precision, for a reader who goes on with probability beta.

        NRBP = (1 - (1 - alpha) * beta) / subtopics * sum of gain(r) * beta^(r - 1)

    At the default beta, the first three results decide nearly all of it.
    """
    gained = _novelty(hits, k, alpha, lambda rank: beta ** (rank - 1.0))
    return ratio((1 - (1 - alpha) * beta) * gained, _key(hits).wanted)


@measure("nNRBP", subtopics=True)
def normalised_novelty_biased_precision(
    hits: Hits, k: Cutoff | None = None, alpha: Share = 0.5, beta: Persistence = 0.5
) -> PerQuery:
    """NRBP as a share of the ideal ranking's.

        nNRBP = NRBP / NRBP of the ideal ranking

    The ideal ranking is built greedily, so a value can exceed 1.
    """
    return _against_ideal(hits, k, alpha, lambda rank: beta ** (rank - 1.0))


@measure("P-IA", subtopics=True)
def intent_aware_precision(hits: Hits, k: Cutoff | None = None) -> PerQuery:
    """Intent-aware precision.

        P-IA@k = mean over subtopics of P@k for that subtopic

    Ten results on one subtopic score as well as ten spread over all.
    """
    return ratio(_novelty(hits, k, 0, np.ones_like), _key(hits).wanted * (k or hits.retrieved))


@measure("AP-IA", aliases=["MAP-IA"], subtopics=True)
def intent_aware_average_precision(hits: Hits, k: Cutoff | None = None) -> PerQuery:
    """Intent-aware average precision.

        AP-IA = mean over subtopics of AP for that subtopic

    It does not penalise saying the same thing twice.
    """
    query, rank, subtopic, nth = _covered(hits, k)
    return ratio(np.bincount(query, nth / rank / _key(hits).totals[subtopic], len(hits.total)), _key(hits).wanted)


@measure("StRecall", aliases=["strec", "subtopic_recall"], subtopics=True)
def subtopic_recall(hits: Hits, k: Cutoff | None = None) -> PerQuery:
    """The share of the subtopics that the results cover.

        StRecall@k = subtopics with a relevant result in the top k / subtopics with any relevant document

    It ignores the order, and how well each subtopic is covered.
    """
    return ratio(_novelty(hits, k, 1, np.ones_like), _key(hits).wanted)
