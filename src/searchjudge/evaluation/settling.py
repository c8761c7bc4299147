"""How settled is the order of the runs?"""

from collections.abc import Sequence
from dataclasses import replace
from math import comb

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array
from searchjudge.data.judgments import Judgments
from searchjudge.data.runs import Run
from searchjudge.evaluation.comparing import verdicts_on
from searchjudge.evaluation.contest import Contest, Pair, check_testable
from searchjudge.evaluation.estimating import estimate_runs
from searchjudge.evaluation.matching import matched
from searchjudge.evaluation.scores import interval_of
from searchjudge.evaluation.scoring import MeasuredRun
from searchjudge.measures.column import Column
from searchjudge.measures.registry import Measure
from searchjudge.pooling.model import CAUTION
from searchjudge.results.judging import STEADY_TAU, Settled, Standing, Waiting
from searchjudge.statistics.paired import kendall_tau
from searchjudge.statistics.provisional import swappable
from searchjudge.statistics.verdicts import Method

STEADY_CHANCE = 0.9


def settling_of(
    judgments: Judgments,
    labels: Judgments | None,
    runs: Sequence[Run],
    measure: Measure,
    *,
    waiting: Waiting | None,
    provisional: pl.DataFrame | None,
    seed: int,
) -> Settled:
    """`provisional` has the pairs whose grades may yet change, with the `low` and the `high` that each could become."""
    check_testable([measure])
    judgments, column, names = replace(judgments, has_gaps=True), measure.column, [run.name for run in runs]
    estimate = estimate_runs(judgments, labels, runs, [measure], seed=seed, needs_no_sample=True)
    measured, notes = estimate.measured, estimate.notes
    drawn = np.array([column.summarise_rows(run.samples[column.label]) for run in measured if run.samples]).T
    means, swaps = drawn.mean(axis=0), list[Pair]()
    drawn = np.where(np.ptp(drawn, axis=0) == 0, drawn, means + CAUTION * (drawn - means))
    is_reopened = provisional is not None and len(runs) > 1 and len(provisional) > 0
    if provisional is not None and is_reopened:
        swaps, judgments = _allow_for(provisional, judgments, runs, measure, means)
    result = Settled(
        column.label,
        waiting,
        _standings(measured, column, drawn, swaps),
        [name for name, place in zip(names, column.places(means), strict=True) if place == 1],
        unstarted=max(run.unjudged_queries for run in measured),
        swappable=[[names[ahead], names[behind]] for ahead, behind in swaps],
        notes=notes,
    )
    if len(runs) == 1:
        return result
    is_certain = not np.ptp(drawn, axis=0).any()  # even if the runs are level, where tau is undefined
    taus = np.array([1.0 if is_certain else kendall_tau(each, means) for each in drawn])
    chance = float(np.mean(taus - 2 * len(swaps) / comb(len(runs), 2) >= STEADY_TAU))
    bounded = Contest(judgments, runs, [measure], unjudged="bounds", like=None if is_reopened else estimate)
    return replace(
        result,
        is_settled=chance >= STEADY_CHANCE and not result.unstarted,
        expected_tau=float(taus.mean()),
        chance=chance,
        # Each pair by itself, as when A is compared with B alone.
        verdicts=verdicts_on(bounded, measure, bounded.pairs(all_pairs=True), Method(correction="none")),
    )


def _allow_for(
    provisional: pl.DataFrame, judgments: Judgments, runs: Sequence[Run], measure: Measure, means: Array
) -> tuple[list[Pair], Judgments]:
    """The runs that could swap, and the judgments with those grades open: a verdict is final only if it holds then."""
    provisional = provisional.filter(judgments.rows_of(provisional) >= 0)
    rows, rankings = judgments.rows_of(provisional), [matched(judgments, run).ranked for run in runs]
    swaps = swappable(measure, rankings, means, rows, provisional["low"].to_numpy(), provisional["high"].to_numpy())
    grades = judgments.grades.copy()
    grades[rows] = -1
    return swaps, judgments.regraded(grades)


def _standings(measured: Sequence[MeasuredRun], column: Column, drawn: Array, swaps: Sequence[Pair]) -> list[Standing]:
    """`drawn` is (draws, runs)."""
    means, merit = drawn.mean(axis=0), column.merit(drawn)
    order, standings = column.best_first(means).tolist(), []
    for run, following in zip(order, [*order[1:], None], strict=True):
        is_open = (
            following is None or (run, following) in swaps or np.allclose(merit[:, run], merit[:, following], 0, 1e-12)
        )
        above = None if is_open else float(np.mean(merit[:, run] > merit[:, following]))
        low, high = interval_of(measured[run], column, CAUTION)
        standings.append(Standing(measured[run].name, float(means[run]), low, high, above))
    return standings
