"""What goes into a report."""

from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array
from searchjudge.evaluation.comparing import comparison_of
from searchjudge.evaluation.contest import Contest
from searchjudge.evaluation.scores import curves_of, table_of
from searchjudge.evaluation.scoring import hits_of, rankings_of
from searchjudge.measures.coverage import judged_share
from searchjudge.measures.interpolated import LEVELS
from searchjudge.results.report import Report
from searchjudge.statistics.paired import standard_error, t_quantile, within_range
from searchjudge.statistics.verdicts import Method, Verdict

SMALL = 500  # a study with no more results than this gets its tables by rank
QUERIES_SHOWN = 8  # in each direction


def report_of(
    contest: Contest,
    baseline: str | None,
    method: Method,
    cutoffs: list[int] | None,
    groups: Mapping[str, Array] | None,
) -> Report:
    judgments, rankings, hits = contest.judgments, rankings_of(contest.measured), hits_of(contest.measured)
    is_small = sum(int(ranked.retrieved.sum()) for ranked in rankings) <= SMALL and judgments.query_count <= 20
    comparison = (
        comparison_of(contest, contest.pairs(baseline), method, groups=groups) if len(contest.runs) > 1 else None
    )
    evidence, shown = contest.evidence({}), judgments.queries.clear()
    if leading := _leading(comparison or [], contest.measures[0].label):
        names = leading[0].baseline, leading[0].candidate
        shown = judgments.queries if is_small else evidence.moved(*names, leading[0].measure, QUERIES_SHOWN)["query"]
        evidence = contest.in_detail(evidence, [(*names, shown)])
    coverage = pl.DataFrame(
        {"run": name}
        | {f"top {k}": float(judged_share(ranked, k).mean()) for k in (5, 10, 20)}
        | {"queries answered": int(np.count_nonzero(ranked.retrieved))}
        for name, ranked in zip(contest.names, rankings, strict=True)
    )
    return Report(
        evidence,
        comparison,
        leading,
        shown.to_list(),
        {label: _limits(values, contest.shares()) for label, values in contest.values.items()},
        coverage,
        curves_of(judgments, hits, list(LEVELS), cutoffs),
        table_of(judgments, hits, cutoffs) if is_small or (cutoffs and judgments.query_count <= 20) else None,
        {
            name: {
                label: (values[:, rows] * contest.shares(rows)).mean(axis=1) for label, values in contest.values.items()
            }
            for name, rows in (groups or {}).items()
        },
        notes=contest.notes if comparison is None else comparison.notes,
    )


def _leading(verdicts: Iterable[Verdict], measure: str) -> list[Verdict]:
    """The three best against the baseline, and the worst."""
    ordered = sorted((each for each in verdicts if each.measure == measure), key=lambda each: -each.difference)
    return ordered if len(ordered) <= 4 else [*ordered[:3], ordered[-1]]


def _limits(values: Array, shares: Array) -> Array:
    count, means = values.shape[1], (values * shares).mean(axis=1, keepdims=True)
    # One query says nothing of the others.
    reach = (
        t_quantile(count - 1, 0.975) * standard_error((values - means) * shares) if count > 1 else np.ones(len(values))
    )
    return within_range(means + np.outer(reach, [-1, 1]), values)
