"""What there is to show where gold is evidence: which chunks hold some, what is found and missed, and at what cost."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array, ratio
from searchjudge.measures.evidence import found_by
from searchjudge.measures.registry import Measure
from searchjudge.ranking.hits import Ranked
from searchjudge.results.ranks import Budgets

MOST_CHUNKS = 50


def with_chunks(rows: pl.DataFrame, rankings: Mapping[str, Ranked]) -> pl.DataFrame:
    """Rows of run, query and rank, with a `grade` of 1 for a chunk that holds evidence, and its text as its `title`."""
    parts = [rows.clear().with_columns(grade=pl.lit(0.0), title=pl.lit(""))]
    for name, ranked in rankings.items():
        assert ranked.coverage is not None
        own = rows.filter(run=name)
        query = ranked.judgments.place_of(own["query"])
        own, query = own.filter(query >= 0), query[query >= 0]
        chunk = ranked.coverage.first[query] + own["rank"].to_numpy() - 1
        grade = np.isin(chunk, ranked.coverage.pieces.chunk).astype(float)
        parts.append(own.with_columns(grade=grade, title=ranked.coverage.run.chunks["text"].gather(chunk)))
    return pl.concat(parts)


def found_in_passages(rankings: Mapping[str, Ranked], measure: Measure, queries: pl.Series) -> pl.DataFrame:
    """For each run and passage that counts: its label, text and size, and the ranges of it that the measure finds."""
    parts = []
    for name, ranked in rankings.items():
        judgments = ranked.judgments
        assert judgments.evidence is not None and ranked.coverage is not None
        found = found_by(ranked.top(measure.cutoff), measure.values.get("chars"), measure.values.get("tokens"))
        pieces = pl.DataFrame({"passage": found.pieces.passage, "found": np.c_[found.pieces.start, found.pieces.end]})
        passages = judgments.pairs().select(
            "query", label="doc", text=judgments.evidence["text"], size=ranked.coverage.gold.size
        )
        passages = passages.with_columns(run=pl.lit(name), passage=pl.int_range(pl.len())).filter(
            found.chosen, pl.col("query").is_in(queries.implode())
        )
        parts.append(passages.join(pieces.group_by("passage").agg("found"), "passage", "left", maintain_order="left"))
    return pl.concat(parts)


def _round_steps(most: int) -> list[int]:
    """Round budgets, each about half as large again as the last."""
    steps = [int(step * 10**power) for power in range(2, 9) for step in (1, 1.5, 2, 3, 5, 7.5)]
    return [each for each in steps if each <= most] or [max(most, 1)]


def budgets_of(rankings: Mapping[str, Ranked], cutoffs: list[int] | None, weights: Array | None = None) -> Budgets:
    """The budgets reach as far as every run has chunks for most questions, so that none is held back by running out."""

    def recall(ranked: Ranked, chars: int | None = None) -> float:
        found = found_by(ranked, chars)
        return float(np.average(ratio(found.covered, found.gold), weights=weights))

    deepest = min(max(int(each.retrieved.max()) for each in rankings.values()), MOST_CHUNKS)
    ks, totals = cutoffs or list(range(1, deepest + 1)), []
    for ranked in rankings.values():
        assert ranked.coverage is not None
        lengths, answered = ranked.coverage.run.chunks["length"], len(ranked.coverage.run.queries)
        totals.append(0 if lengths.has_nulls() else int(lengths.sum()) // answered)
    chars = _round_steps(min(totals)) if min(totals) else []
    return Budgets(
        ks,
        chars,
        {name: [recall(ranked.top(k)) for k in ks] for name, ranked in rankings.items()},
        {name: [recall(ranked, each) for each in chars] for name, ranked in rankings.items()},
    )
