"""What stands behind a contest's verdicts: each query's values, the runs' top results, and the pairs to judge."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from searchjudge.evaluation.contest import Contest, Pair
from searchjudge.evaluation.passages import with_chunks
from searchjudge.evaluation.scoring import (
    rankings_of,
)
from searchjudge.results.evidence import Evidence


def evidence_of(contest: Contest, undecided: Mapping[str, Sequence[Pair]], first: Sequence[str] = ()) -> Evidence:
    """Without any text, and with no query in detail.

    `undecided` has the pairs of runs that need judging. The open pairs of the queries `first` are needed anyway.
    """
    queries = pl.DataFrame({"query": contest.judgments.queries}).with_columns(query_text=pl.lit(None, pl.String))
    columns, size = {each.label: each.column for each in contest.measures}, None
    if contest.estimate:
        todo, size = contest.estimate.todo(label for label, pairs in undecided.items() if pairs)
    if not size:
        todo, size = _todo(contest, undecided), None
    if first:
        needed = _todo(contest, dict.fromkeys(contest.holes, ((0, 1),))).filter(pl.col("query").is_in(first))
        todo, size = (
            pl.concat([needed, todo]).unique(maintain_order=True),
            None if size is None else size + len(needed),
        )
    top = contest.judgments.top_grade
    return Evidence(
        queries,
        contest.names,
        columns,
        contest.values,
        rankings_in(contest, {}, contest.depth),
        todo,
        top,
        contest.weights,
        contest.depth,
        size,
    )


def in_detail(contest: Contest, evidence: Evidence, shown: Iterable[tuple[str, str, pl.Series]]) -> Evidence:
    """With the top results of each (baseline, candidate, queries)."""
    wanted: dict[str, list[pl.Series]] = {}
    for *names, queries in shown:
        for name in names:
            wanted.setdefault(str(name), []).append(queries)
    return replace(
        evidence, tops=rankings_in(contest, {name: pl.concat(each) for name, each in wanted.items()}, contest.depth)
    )


def rankings_in(contest: Contest, wanted: Mapping[str, pl.Series], depth: int, *, copies: bool = False) -> pl.DataFrame:
    """Each run's top results for some queries, and its ranks for those of the others."""
    frames = [pl.DataFrame(schema={"run": pl.String, "query": pl.String, "doc": pl.String, "rank": pl.Int64})]
    for name, queries in wanted.items():
        whole = contest.runs[contest.names.index(name)].top_of(queries.unique(), None, copies=copies)
        frames.append(whole.select(pl.lit(name).alias("run"), "query", "doc", "rank"))
    rows = pl.concat(frames).filter(pl.col("rank").min().over("query", "doc") <= depth)
    if contest.judgments.evidence is not None:
        return with_chunks(rows, dict(zip(contest.names, rankings_of(contest.measured), strict=True)))
    return rows.with_columns(
        grade=pl.Series(contest.judgments.grades_of(rows), nan_to_null=True), title=pl.lit(None, pl.String)
    )


def _todo(contest: Contest, undecided: Mapping[str, Sequence[Pair]]) -> pl.DataFrame:
    """Every open pair, with those that sway the undecided comparisons most coming first."""
    if not any(undecided.values()):
        return pl.DataFrame(schema={"query": pl.String, "doc": pl.String})
    extended = next(iter(contest.holes.values())).judgments
    sway = np.zeros(len(extended))
    for label, holes in contest.holes.items():
        sway[holes.rows] += holes.sway(undecided.get(label, [])) * contest.shares()[holes.query]
    rows = np.concatenate([holes.rows for holes in contest.holes.values()])
    rows = rows[np.sort(np.unique(rows, return_index=True)[1])]
    return extended.pairs().drop("grade")[rows[(-sway[rows].round(12)).argsort(kind="stable")]]
