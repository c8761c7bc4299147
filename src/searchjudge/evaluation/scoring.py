"""One run's value on each measure for each query."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

import polars as pl

from searchjudge.choices import Ties
from searchjudge.data.arrays import Array
from searchjudge.data.judgments import UNLISTED, Judgments
from searchjudge.data.runs import MappingRun, Run, each_run
from searchjudge.errors import InputError, one_of
from searchjudge.evaluation.matching import matched
from searchjudge.measures.registry import DEFINITIONS, Measure
from searchjudge.ranking.hits import Hits, Ranked
from searchjudge.ranking.join import Joined


@dataclass(slots=True)
class MeasuredRun:
    """Arrays have one entry for each judged query."""

    name: str
    values: dict[str, Array]
    retrieved: Array
    unjudged_queries: int
    repeats: int
    found_nothing: bool  # no result at all is among the judgments
    ranked: Ranked | None = None  # a run that was scored in shards has none
    samples: dict[str, Array] | None = None  # for an estimate, (draws, queries): the values under each draw of grades


def averages_ties(ties: Ties, measures: Sequence[Measure]) -> bool:
    """Whether to average over the orders of ties."""
    if one_of("ties", ties, get_args(Ties)) == "average":
        for each in measures:
            if not each.definition.tie_aware:
                able = ", ".join(name for name, definition in DEFINITIONS.items() if definition.tie_aware)
                raise InputError(f"cannot be 'average' for {each.label}. That works for {able}.", subject="ties")
    return ties == "average"


def measure_run(name: str, joined: Joined, measures: Sequence[Measure]) -> MeasuredRun:
    ranked = joined.ranked
    values = {each.label: each(ranked) for each in measures}
    return MeasuredRun(
        name, values, ranked.retrieved, joined.unjudged_queries, joined.repeats, not len(ranked.row), ranked
    )


def remeasured(run: MeasuredRun, followed: Ranked, measures: Sequence[Measure]) -> MeasuredRun:
    """The same run under other grades."""
    listed = followed.where(followed.grade > UNLISTED)
    return measure_run(run.name, Joined(listed, run.unjudged_queries, run.repeats), measures)


def measure_runs(
    judgments: Judgments, runs: Sequence[Run], measures: Sequence[Measure], *, average: bool = False
) -> list[MeasuredRun]:
    def one(run: Run) -> MeasuredRun:
        return measure_run(run.name, matched(judgments, run, average=average), measures)

    return list(map(one, runs) if isinstance(runs[0], MappingRun) else each_run(one, runs))


def measure_with_holes(
    judgments: Judgments, extended: Judgments, runs: Sequence[Run], measures: Sequence[Measure], *, average: bool
) -> tuple[list[Ranked], list[MeasuredRun]]:
    """The rankings with the unjudged pairs that `extended` lists, and the scores without those."""

    def one(run: Run) -> tuple[Ranked, MeasuredRun]:
        joined = matched(judgments, run, average=average, extended=extended)
        whole = joined.ranked
        return whole, measure_run(run.name, replace(joined, ranked=whole.where(whole.grade > UNLISTED)), measures)

    rankings, measured = zip(*each_run(one, runs), strict=True)
    return list(rankings), list(measured)


def measure_with_tops(
    judgments: Judgments, runs: Sequence[Run], measures: Sequence[Measure], depth: int, *, average: bool
) -> tuple[list[pl.DataFrame], list[MeasuredRun]]:
    """Each run's query, doc and rank down to `depth`, and its scores, from one look at it."""

    def one(run: Run) -> tuple[pl.DataFrame, MeasuredRun]:
        joined = matched(judgments, run, average=average, top=depth)
        top = run.top(depth) if joined.top is None else joined.top
        top = top.select("query", pl.col("doc") + "", pl.col("rank").cast(pl.Int32))  # a copy keeps no block in memory
        return top, measure_run(run.name, joined, measures)

    tops, measured = zip(*each_run(one, runs), strict=True)
    return list(tops), list(measured)


def worth_judging(judgments: Judgments, tops: Sequence[pl.DataFrame], alike_to: int | None) -> list[pl.DataFrame]:
    """The runs' tops on the queries that count, but for unjudged ones that all runs rank alike down to `alike_to`."""
    tops = [top.filter(judgments.places_in(top) >= 0) for top in tops]
    if judgments.catalogue is not None:  # a document that is gone can gain nothing
        tops = [top.filter(pl.col("doc").is_in(judgments.catalogue.implode())) for top in tops]
    if not judgments.ungraded or alike_to is None:
        return tops
    rows = pl.concat(top.filter(pl.col("rank") <= alike_to).select("query", "doc", "rank") for top in tops)
    differing = rows.filter(pl.len().over("query", "doc", "rank") < len(tops))["query"].unique().implode()
    return [
        top.filter(~pl.col("query").is_in(list(judgments.ungraded)) | pl.col("query").is_in(differing)) for top in tops
    ]


def rankings_of(measured: Sequence[MeasuredRun]) -> list[Ranked]:
    return [each.ranked for each in measured if each.ranked is not None]


def hits_of(measured: Sequence[MeasuredRun], rel: float = 1) -> dict[str, Hits]:
    return {each.name: each.ranked.relevant(rel) for each in measured if each.ranked is not None}
