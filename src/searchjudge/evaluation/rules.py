"""What a release must meet besides its margins, and what can be seen of it without judgments."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from searchjudge.data.runs import LATENCY, Run
from searchjudge.errors import InputError, listed, remedy
from searchjudge.evaluation.contest import Contest
from searchjudge.results.verdicts import ChangedTop, Rule
from searchjudge.statistics.gates import FAIL, PASS
from searchjudge.statistics.paired import NOISE
from searchjudge.statistics.verdicts import NEEDS_JUDGING

SHOWN = 5


@dataclass(frozen=True)
class Demands:
    must_hold: Sequence[str] = ()
    max_newly_empty: int | None = None
    max_latency: float | None = None  # in milliseconds
    max_slowdown: float | None = None  # as a factor


def newly_empty(contest: Contest) -> list[str]:
    before, after = (top["query"].unique(maintain_order=True) for top in contest.tops)
    return before.filter(~before.is_in(after.implode())).to_list()


def most_changed(contest: Contest) -> list[ChangedTop]:
    """Among the queries with no judgments, those that kept the least of their top ten."""
    judgments = contest.judgments
    graded = judgments.queries.filter(~judgments.queries.is_in(list(judgments.ungraded))).implode()
    before, after = (top.filter(pl.col("rank") <= 10, ~pl.col("query").is_in(graded)) for top in contest.tops)
    rows = before.join(after, "query", "semi").join(after, ["query", "doc"], "left", maintain_order="left")
    is_lost = pl.col("rank_right").is_null()
    counts = rows.group_by("query").agg(kept=(~is_lost).sum(), of=pl.len(), lost=(is_lost / pl.col("rank")).sum())
    worst = counts.filter(pl.col("lost") > 0).sort(pl.col("kept") / pl.col("of"), -pl.col("lost"), "query").head(SHOWN)
    return [ChangedTop(*row) for row in worst.drop("lost").iter_rows()]


def ruled(contest: Contest, demands: Demands, empty: Sequence[str]) -> tuple[list[Rule], list[str]]:
    """The rules that were asked for, and the queries whose open pairs some rule waits for."""
    rules, waiting = list[Rule](), list[str]()
    if demands.must_hold:
        rules, waiting = _held(contest, demands.must_hold)
    if (most := demands.max_newly_empty) is not None:
        rules.append(Rule("queries that newly find nothing", len(empty), most, _within(len(empty), most), list(empty)))
    if (limit := demands.max_latency) is not None:
        slow = _slow(contest, contest.runs[1], "max_latency")
        rules.append(Rule("95th percentile of latency, ms", slow, limit, _within(slow, limit)))
    if (limit := demands.max_slowdown) is not None:
        before, after = (max(_slow(contest, run, "max_slowdown"), 0.01) for run in contest.runs)
        rules.append(
            Rule(
                "95th percentile of latency, over the baseline's", after / before, limit, _within(after / before, limit)
            )
        )
    return rules, waiting


def _within(found: float, limit: float) -> str:
    return PASS if found <= limit else FAIL


def _held(contest: Contest, queries: Sequence[str]) -> tuple[list[Rule], list[str]]:
    names = pl.Series(queries, dtype=pl.String)
    places, rules, waiting = contest.judgments.place_of(names), [], []
    if (places < 0).any():
        problem = f"names {listed(names.filter(places < 0))}, which is no file, and not among the queries that count."
        raise InputError(problem, remedy("To count every query of the runs", over="all"), subject="must_hold")
    for measure in contest.measures:
        _, low, high = np.concatenate(contest.unweighted(measure.label, [(0, 1)]))[:, places]
        worse, unsure = names.filter(high < -NOISE).to_list(), names.filter((low < -NOISE) & (high >= -NOISE)).to_list()
        status = FAIL if worse else NEEDS_JUDGING if unsure else PASS
        rules.append(
            Rule(f"queries that must hold but fell on {measure.label}", len(worse), 0, status, worse or unsure)
        )
        waiting += unsure
    return rules, waiting


def _slow(contest: Contest, run: Run, option: str) -> float:
    """With weights, among the queries that count, by those weights."""
    if run.latency is None:
        problem = (
            f"needs the column latency_ms, which {run.name} lacks. `collect` records it in .jsonl, .csv and .parquet."
        )
        raise InputError(problem, subject=option)
    rows = run.latency.group_by("query", maintain_order=True).agg(pl.col(LATENCY).cast(pl.Float64, strict=False).max())
    if len(lacking := rows.filter(pl.col(LATENCY).is_null())["query"]):
        raise InputError(f"needs every query's latency, but {run.name} has none for {listed(lacking)}.", subject=option)
    times, places = rows[LATENCY].to_numpy(), contest.judgments.place_of(rows["query"])
    if contest.weights is None or not (weights := np.append(contest.weights, 0)[places]).any():
        return float(np.percentile(times, 95))
    return float(np.percentile(times, 95, method="inverted_cdf", weights=weights))
