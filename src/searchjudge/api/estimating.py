"""What would the scores be with everything judged, and how settled is the order of the runs?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import polars as pl

from searchjudge.api.comparing import judge_contest
from searchjudge.api.contest import Contest, score_judged
from searchjudge.api.inputs import Inputs
from searchjudge.api.judging import inputs_so_far
from searchjudge.api.sources import studies_in
from searchjudge.data.arrays import in_threads
from searchjudge.data.judgments import Judgments
from searchjudge.data.runs import Run
from searchjudge.display.settling import Settled, Waiting
from searchjudge.errors import InputError, counted
from searchjudge.evaluation import scoring
from searchjudge.evaluation.scoring import Scored
from searchjudge.formats.options import Options, Reading
from searchjudge.formats.spelling import respelled_rows
from searchjudge.measures.names import parse
from searchjudge.measures.registry import Measure
from searchjudge.pooling.candidates import LOOK_DEEPER, Pool
from searchjudge.pooling.model import CAUTION, GradeModel
from searchjudge.statistics.paired import kendall_tau
from searchjudge.statistics.provisional import swappable
from searchjudge.statistics.verdicts import Method
from searchjudge.study import oversight

DRAWS = 200


def _depth(measure: Measure) -> int:
    """How deep unjudged results are estimated. Nothing is known about the tail of a deep measure."""
    return measure.cutoff if measure.cutoff and measure.cutoff <= 100 else 10


def estimate_all(
    inputs: Inputs, runs: Sequence[Run], measures: Sequence[Measure], average: bool, seed: int
) -> tuple[list[Scored], list[str]]:
    """Scores with the unjudged results near the top drawn from the model, and notes that say so."""
    judgments, labels = inputs.judgments, inputs.labels
    if any(each.definition.subtopics for each in measures):
        raise InputError("--unjudged estimate cannot guess subtopics. Leave out the diversity measures.")
    drawn = [each for each in measures if each.definition.shape != "fixed"]
    depths = sorted(set(map(_depth, drawn))) or [10]
    tops = list(in_threads(lambda run: run.top(depths[-1] * LOOK_DEEPER), runs))
    tops = [top.filter(judgments.place_of(top["query"]) >= 0) for top in tops]
    extended = judgments.including(pl.concat(tops).filter(pl.col("rank") <= depths[-1]))
    scored, rankings, notes = [], [], []
    for run in runs:
        ranked, known = score_judged(run.name, inputs.joined(run, average, extended), measures)
        rankings.append(ranked)
        scored.append(known)
        scored[-1].samples = {label: values[None] for label, values in scored[-1].values.items()}

    for depth in depths if drawn else ():
        pool = Pool.of([top.filter(pl.col("rank") <= depth * LOOK_DEEPER) for top in tops], depth)
        grades = judgments.grades_of(pool.pairs)
        rows, own = extended.rows_of(pool.pairs)[np.isnan(grades)], [each for each in drawn if _depth(each) == depth]
        if not len(rows):
            continue
        model = GradeModel(pool, grades, judgments.top_grade, None if labels is None else labels.grades_of(pool.pairs))
        scoring.estimate(scored, rankings, own, _worlds(extended, rows, model.draws(DRAWS, seed)), CAUTION)
        notes.append(
            f"Estimated for {', '.join(each.label for each in own)}: "
            f"{len(rows):,} of the {counted(len(pool), 'pair')} in "
            f"the runs' top {depth} are unjudged, and were filled in from how the runs rank them"
            f"{' and from model labels' * (labels is not None)}. Deeper unjudged results count as irrelevant."
        )
    if notes and judgments.is_answer_key:
        raise InputError(
            "An estimate needs some results that were judged not relevant, but the judgments list only relevant ones."
        )
    return scored, notes


def _worlds(judgments: Judgments, rows: np.ndarray, draws: Iterator[np.ndarray]) -> Iterator[Judgments]:
    for draw in draws:
        grades = judgments.grades.copy()
        grades[rows] = draw
        yield judgments.regraded(grades)


def settled(
    judgments: Any, runs: Any = None, measure: str | None = None, *, seed: int = 0, **options: Unpack[Options]
) -> Settled:
    """Whether judging can stop: how likely the order of the runs is to hold, and which verdicts can no longer change.

    A study remembers its pooled runs, so it needs none. The measure is nDCG at the pool's depth, or at 10.
    """
    reading, waiting, depth, stored, provisional = Reading(**options), None, 10, None, None
    for study in studies_in(judgments, reading):
        depth, stored, provisional = min(study.setting("depth", 10), 10), study.runs(), oversight.provisional(study)
        lists, budget = oversight.counts(study), study.setting("budget", 0)
        waiting = Waiting(
            study.path, **study.progress(), disputes=lists["disputes"], unclear=lists["unclear"], budget=budget
        )
    parsed = parse(measure or f"nDCG@{depth}")
    inputs = inputs_so_far(judgments, reading)
    runs = stored if runs is None or (isinstance(runs, tuple) and not runs) else runs
    if inputs.judgments is None or (runs is not None and stored is runs and not stored):
        return Settled(
            parsed.label,
            waiting,
            ["Nothing is judged yet." if inputs.judgments is None else "The study holds no runs."],
        )
    inputs.judgments = replace(inputs.judgments, has_gaps=True)
    loaded = inputs.runs(runs)
    scored, notes = estimate_all(inputs, loaded, [parsed], False, seed)
    means = np.array([each.samples[parsed.label].mean(axis=1) for each in scored if each.samples]).T
    result = Settled(parsed.label, waiting, notes, [run.name for run in loaded], means)
    result.unstarted = max(each.unjudged_queries for each in scored)
    if len(scored) == 1:
        return result
    result.taus = np.array([kendall_tau(each, means.mean(axis=0)) for each in means])
    if not np.ptp(means, axis=0).any():  # nothing is left to chance, even if the runs are level
        result.taus[:] = 1
    if provisional is not None and len(provisional):
        known = inputs.judgments
        rows = known.rows_of(respelled_rows(provisional, known.spelling))
        low, high = (provisional[name].to_numpy()[rows >= 0] for name in ("low", "high"))
        rows, rankings = rows[rows >= 0], [inputs.joined(run).ranked for run in loaded]
        result.swappable = swappable(parsed, rankings, means.mean(axis=0), rows, low, high)
        grades = known.grades.copy()
        grades[rows] = -1  # a verdict is final only if it holds whatever these become
        inputs.judgments = known.regraded(grades)
    bounded = Contest(inputs, loaded, [parsed], "bounds", "id")
    # Each pair by itself, as when A is compared with B alone.
    result.verdicts = judge_contest(bounded, bounded.pairs(None, True), Method(correction="none")).comparisons
    return result
