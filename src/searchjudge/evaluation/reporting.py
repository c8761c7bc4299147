"""What goes onto a page of results."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array
from searchjudge.evaluation.comparing import comparison_of, verdicts_on
from searchjudge.evaluation.contest import Contest
from searchjudge.evaluation.explaining import describe
from searchjudge.evaluation.particulars import evidence_of, rankings_in
from searchjudge.evaluation.passages import found_in_passages
from searchjudge.evaluation.scores import budget_curves, curves_of
from searchjudge.evaluation.scoring import hits_of, rankings_of
from searchjudge.measures.interpolated import LEVELS
from searchjudge.measures.registry import Measure
from searchjudge.pooling.model import CAUTION
from searchjudge.results.ranks import Curves, FoundBy, RankTable
from searchjudge.results.report import Group, Overview, Report, UnjudgedAre
from searchjudge.statistics.paired import standard_error, t_quantile, within_range
from searchjudge.statistics.verdicts import Method, Verdict

DEFAULT_MEASURES = ("nDCG@10", "AP", "P@10")
MORE_FOR_MARKED_SHEETS = ("R", "F")
DEFAULT_FOR_EVIDENCE = ("SpanRecall(chars=2000)", "EvidenceRecall(chars=2000)", "SpanRecall@5", "SpanPrecision@5")
SMALL = 500  # a study with no more results than this shows every rank
FEW_QUERIES = 20
MOST_RESULTS, MOST_CHUNKS = 20_000, 4000  # whose ids and text a report holds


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
        bool((contest.judgments.grades >= 0).any()) or not contest.can_be_unjudged,
        contest.depth,
        contest.top_sizes.sum(axis=1),
        contest.unjudged().sum(axis=1),
        _unjudged_are(contest),
    )


def _unjudged_are(contest: Contest) -> UnjudgedAre:
    if not contest.can_be_unjudged:
        return "none"
    return (
        "estimated" if is_estimated(contest, contest.measures[0].label) else "open" if contest.holes else "irrelevant"
    )


def report_of(
    contest: Contest,
    baseline: str | None,
    method: Method,
    cutoffs: list[int] | None,
    groups: Mapping[str, Array] | None,
) -> Report:
    """Its evidence holds no query's documents."""
    rel, comparison = relevant_from(contest.measures), None
    if len(contest.runs) > 1:
        comparison = comparison_of(contest, contest.pairs(baseline), method, changes=None, groups=groups)
    notes = contest.notes if comparison is None else comparison.notes
    if is_estimated(contest, contest.measures[0].label):  # such a query does not score 0 then
        notes = [each for each in notes if not each.startswith("Nothing is relevant")]
    return Report(
        comparison.evidence if comparison else evidence_of(contest, {}),
        overview_of(contest, baseline, method, comparison.comparisons if comparison else []),
        comparison,
        {each.label: describe(each.definition) for each in contest.measures},
        {label: _limits(contest, label) for label in contest.values},
        {label: most_of(contest, label) for label in contest.values},
        contest.unjudged(),
        rel,
        *_by_rank(contest, rel, cutoffs),
        [
            Group(
                name,
                rows,
                {label: (each[:, rows] * contest.shares(rows)).mean(axis=1) for label, each in contest.values.items()},
            )
            for name, rows in (groups or {}).items()
        ],
        [label for label in contest.values if is_estimated(contest, label)],
        notes=notes,
    )


def _by_rank(contest: Contest, rel: float, cutoffs: list[int] | None) -> tuple[Curves | None, RankTable | None, bool]:
    """With whether every rank of every query can be shown."""
    judgments = contest.judgments
    if not contest.can_be_unjudged:
        return budget_curves(contest.measured, cutoffs, contest.weights) if contest.measured else None, None, False
    hits, has_few = hits_of(contest.measured, rel), judgments.query_count <= FEW_QUERIES
    is_small = has_few and sum(int(each.retrieved.sum()) for each in hits.values()) <= SMALL
    curves, pool = curves_of(judgments, hits, list(LEVELS), cutoffs), FoundBy.of(hits) if is_small else None
    is_pool = pool and len(pool.pairs) and not judgments.is_answer_key and pool.ranks.any(axis=1).all()
    table = RankTable(judgments.queries, curves.found, cutoffs, pool if is_pool or judgments.pooled else None)
    return curves, table, is_small or (has_few and bool(cutoffs))


def with_rankings(report: Report, contest: Contest) -> Report:
    """With the documents of as many queries as a file can hold: those that change most, and those that score least."""
    evidence, overview = report.evidence, report.overview
    if not contest.measured:
        return report
    depth = max(int(each.retrieved.max()) for each in contest.measured) if report.is_small else 0
    depth, values = max(min(depth, 50), contest.depth), evidence.values[overview.measure]
    sides = values[[evidence.names.index(name) for name in overview.sides]]
    moves = (sides[1:] - sides[0]) * contest.shares()
    keys = [*sides, *moves, *-moves, -np.abs(moves).max(axis=0, initial=0)]
    turn = np.min([each.argsort(kind="stable").argsort() for each in keys], axis=0)
    most = MOST_RESULTS if contest.judgments.evidence is None else MOST_CHUNKS
    shown = contest.judgments.queries.gather(turn.argsort(kind="stable")[: most // (depth * len(sides))])
    tops = rankings_in(contest, dict.fromkeys(overview.sides, shown), depth, copies=True)
    evidence = replace(evidence, tops=tops, depth=depth, todo=evidence.todo.clear())
    return replace(report, evidence=evidence, passages=passages_of(contest, overview.sides, shown))


def passages_of(contest: Contest, names: Sequence[str], queries: pl.Series) -> pl.DataFrame | None:
    """Where gold is evidence, what the leading measure finds of it."""
    if contest.judgments.evidence is None:
        return None
    rankings = dict(zip(contest.names, rankings_of(contest.measured), strict=True))
    return found_in_passages({name: rankings[name] for name in names}, contest.measures[0], queries)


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


def _limits(contest: Contest, label: str) -> Array:
    """Estimated values vary less than the true ones, and are uncertain besides. Their draws show both."""
    values, shares = contest.values[label], contest.shares()
    count, means = values.shape[1], (values * shares).mean(axis=1, keepdims=True)
    error = standard_error((values - means) * shares)
    if contest.estimate and is_estimated(contest, label):
        drawn = [(run.samples or {})[label] for run in contest.measured]
        within = [np.mean(standard_error((each - mean) * shares) ** 2) for each, mean in zip(drawn, means, strict=True)]
        caution = CAUTION * (contest.estimate.caution(label) or 1)
        error = np.sqrt(within + (caution * np.array([(each * shares).mean(axis=1).std() for each in drawn])) ** 2)
    reach = t_quantile(count - 1, 0.975) * error if count > 1 else np.ones(len(values))  # one says nothing of others
    return within_range(means + np.outer(reach, [-1, 1]), values)
