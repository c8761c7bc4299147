"""Measures of how much evidence the chunks hold. They compare chunkings, since they need no chunk's id."""

from searchjudge.data.arrays import ratio
from searchjudge.errors import InputError
from searchjudge.measures.registry import Cutoff, PerQuery, measure
from searchjudge.ranking.coverage import Found
from searchjudge.ranking.hits import Ranked

Budget = Cutoff | None


def found_by(ranked: Ranked, chars: Budget = None, tokens: Budget = None) -> Found:
    if ranked.coverage is None:
        raise InputError(
            f"{ranked.judgments.name} grades documents by id, but this measure needs gold as offsets, quotes or pages.",
            kind="mismatch",
        )
    return ranked.coverage.found(ranked.retrieved, chars, tokens)


@measure("SpanRecall", evidence=True)
def span_recall(ranked: Ranked, chars: Budget = None, tokens: Budget = None) -> PerQuery:
    """The share of the evidence's characters that the chunks hold.

        SpanRecall = gold characters covered / gold characters

    With a budget of `chars` or `tokens`, chunks are taken in order up to it, and the last is cut. At k chunks, larger
    chunks win just by being larger, so compare chunkings within a budget.
    """
    found = found_by(ranked, chars, tokens)
    return ratio(found.covered, found.gold)


@measure("SpanPrecision", evidence=True)
def span_precision(ranked: Ranked, chars: Budget = None, tokens: Budget = None) -> PerQuery:
    """The share of the chunks' characters that are evidence.

        SpanPrecision = gold characters covered / the chunks' summed lengths

    Where chunks overlap, the overlap is paid for twice and counts once.
    """
    found = found_by(ranked, chars, tokens)
    return ratio(found.covered, found.read).clip(max=1)


@measure("SpanIoU", aliases=["IoU"], evidence=True)
def span_overlap(ranked: Ranked, chars: Budget = None, tokens: Budget = None) -> PerQuery:
    """How nearly the chunks are the evidence and nothing else.

        SpanIoU = gold characters covered / (the chunks' summed lengths + gold characters missed)

    Evidence is usually far shorter than the chunks, and then this is close to SpanPrecision.
    """
    found = found_by(ranked, chars, tokens)
    return ratio(found.covered, found.read + found.gold - found.covered).clip(max=1)


@measure("EvidenceRecall", evidence=True)
def evidence_recall(ranked: Ranked, chars: Budget = None, tokens: Budget = None) -> PerQuery:
    """The share of the gold passages that the chunks hold whole, in one or in several.

        EvidenceRecall = passages covered whole / passages

    One missing character loses a passage. By offsets, that may be a space that the chunker dropped between two chunks.
    """
    return found_by(ranked, chars, tokens).whole
