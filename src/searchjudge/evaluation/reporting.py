"""What goes onto a page of results."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from searchjudge.data.arrays import Array
from searchjudge.evaluation.comparing import comparison_of, verdicts_on
from searchjudge.evaluation.contest import Contest
from searchjudge.evaluation.explaining import describe
from searchjudge.evaluation.scores import curves_of
from searchjudge.evaluation.scoring import hits_of, rankings_of
from searchjudge.measures.interpolated import LEVELS
from searchjudge.measures.registry import Measure
from searchjudge.results.ranks import FoundBy, RankTable
from searchjudge.results.report import Group, Overview, Report
from searchjudge.statistics.paired import standard_error, t_quantile, within_range
from searchjudge.statistics.verdicts import Method, Verdict

DEFAULT_MEASURES = ("nDCG@10", "AP", "P@10")
SMALL = 500  # a study with no more results than this shows every rank
FEW_QUERIES = 20
MOST_RESULTS = 20_000  # whose ids and titles a report holds


def overview_of(
    contest: Contest, baseline: str | None, method: Method, verdicts: Sequence[Verdict] | None = None
) -> Overview:
    """Only the first measure is tested, unless there are `verdicts` already."""
    measure = contest.measures[0]
    if verdicts is None:
        verdicts = verdicts_on(contest, measure, contest.pairs(baseline), method) if contest.runs[1:] else []
    verdicts = sorted((each for each in verdicts if each.measure == measure.label), key=lambda each: -each.difference)
    means = {label: _means(values, contest) for label, values in contest.values.items()}
    return Overview(
        contest.names,
        verdicts[0].baseline if verdicts else contest.names[0],
        means,
        measure.column.places(means[measure.label]),
        verdicts,
        method.alpha,
        contest.judgments.query_count,
        int(np.count_nonzero(contest.judgments.grades >= 0)),
        contest.depth,
        contest.top_sizes.sum(axis=1),
        contest.unjudged().sum(axis=1),
        "estimated" if is_estimated(contest, measure.label) else "open" if contest.holes else "irrelevant",
    )


def report_of(
    contest: Contest,
    baseline: str | None,
    method: Method,
    cutoffs: list[int] | None,
    groups: Mapping[str, Array] | None,
) -> Report:
    """Its evidence holds no query's documents."""
    judgments, rel, comparison = contest.judgments, relevant_from(contest.measures), None
    hits = hits_of(contest.measured, rel)
    if len(contest.runs) > 1:
        comparison = comparison_of(contest, contest.pairs(baseline), method, changes=None, groups=groups)
    results = sum(int(ranked.retrieved.sum()) for ranked in rankings_of(contest.measured))
    curves, is_small = curves_of(judgments, hits, list(LEVELS), cutoffs), results <= SMALL
    pool = FoundBy.of(hits) if judgments.query_count <= FEW_QUERIES and is_small else None
    is_pool = pool and len(pool.pairs) and not judgments.is_answer_key and pool.ranks.any(axis=1).all()
    return Report(
        comparison.evidence if comparison else contest.evidence({}),
        overview_of(contest, baseline, method, comparison.comparisons if comparison else []),
        comparison,
        {each.label: describe(each.definition) for each in contest.measures},
        {label: _limits(values, contest.shares()) for label, values in contest.values.items()},
        {label: most_of(contest, label) for label in contest.values},
        contest.unjudged(),
        rel,
        curves,
        RankTable(judgments.queries, curves.found, cutoffs, pool if is_pool or judgments.pooled else None),
        judgments.query_count <= FEW_QUERIES and (is_small or bool(cutoffs)),
        [
            Group(
                name,
                rows,
                {label: (each[:, rows] * contest.shares(rows)).mean(axis=1) for label, each in contest.values.items()},
            )
            for name, rows in (groups or {}).items()
        ],
        notes=contest.notes if comparison is None else comparison.notes,
    )


def with_rankings(report: Report, contest: Contest) -> Report:
    """With the documents of as many queries as a file can hold: those that change most, and those that score least."""
    evidence, overview = report.evidence, report.overview
    depth = max(int(each.retrieved.max()) for each in report.curves.found.values()) if report.is_small else 0
    depth, values = max(min(depth, 50), contest.depth), evidence.values[overview.measure]
    sides = values[[evidence.names.index(name) for name in overview.sides]]
    moves = (sides[1:] - sides[0]) * contest.shares()
    keys = [*sides, *moves, *-moves, -np.abs(moves).max(axis=0, initial=0)]
    turn = np.min([each.argsort(kind="stable").argsort() for each in keys], axis=0)
    shown = contest.judgments.queries.gather(turn.argsort(kind="stable")[: MOST_RESULTS // (depth * len(sides))])
    tops = contest.rankings(dict.fromkeys(overview.sides, shown), depth, copies=True)
    return replace(report, evidence=replace(evidence, tops=tops, depth=depth, todo=evidence.todo.clear()))


def relevant_from(measures: Sequence[Measure]) -> float:
    """The threshold of the first measure that names one."""
    return next((each.values["rel"] for each in measures if each.values.get("rel") not in (None, 0, 1)), 1)


def is_estimated(contest: Contest, label: str) -> bool:
    estimate = contest.estimate
    return estimate is not None and label in estimate.samples and estimate.caution(label) is not None


def most_of(contest: Contest, label: str) -> Array:
    """For each run, the highest mean that judging its open results could give."""
    values, judgments = contest.values[label], contest.judgments
    if label not in contest.holes or is_estimated(contest, label):
        return _means(values, contest)
    most = np.array([contest.holes[label].of_run(run, known)[1] for run, known in enumerate(values)])
    # A query with no grades has no open results where all runs rank it alike, but could still score anything.
    is_blank = judgments.queries.is_in(list(judgments.ungraded)).to_numpy() & (contest.top_sizes > 0)
    return _means(np.where(is_blank & (most == 0), 1, most), contest)


def _means(values: Array, contest: Contest) -> Array:
    return np.average(values, axis=1, weights=contest.weights)


def _limits(values: Array, shares: Array) -> Array:
    count, means = values.shape[1], (values * shares).mean(axis=1, keepdims=True)
    # One query says nothing of the others.
    reach = (
        t_quantile(count - 1, 0.975) * standard_error((values - means) * shares) if count > 1 else np.ones(len(values))
    )
    return within_range(means + np.outer(reach, [-1, 1]), values)
