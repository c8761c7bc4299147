"""What would the scores be with everything judged?"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array, in_threads
from searchjudge.data.judgments import Judgments
from searchjudge.data.runs import Run
from searchjudge.errors import InputError, Note, counted, note
from searchjudge.evaluation.scoring import MeasuredRun, measure_with_holes
from searchjudge.measures.registry import Measure
from searchjudge.pooling.candidates import LOOK_DEEPER, Pool
from searchjudge.pooling.model import CAUTION, GradeModel
from searchjudge.ranking.hits import Ranked

DRAWS = 200


def _depth(measure: Measure) -> int:
    """How deep unjudged results are estimated. Nothing is known about the tail of a deep measure."""
    return measure.cutoff if measure.cutoff and measure.cutoff <= 100 else 10


def estimate_runs(
    judgments: Judgments,
    labels: Judgments | None,
    runs: Sequence[Run],
    measures: Sequence[Measure],
    *,
    average: bool = False,
    seed: int = 0,
) -> tuple[list[MeasuredRun], list[Note]]:
    """Scores with the unjudged results near the top drawn from the model, and notes that say so."""
    if any(each.definition.subtopics for each in measures):
        raise InputError(
            "cannot be 'estimate' for diversity measures: subtopics cannot be guessed.", subject="unjudged"
        )
    by_depth: dict[int, list[Measure]] = {}
    for each in measures:
        if each.definition.shape != "fixed":
            by_depth.setdefault(_depth(each), []).append(each)
    deepest = max(by_depth, default=10)
    tops = list(in_threads(lambda run: run.top(deepest * LOOK_DEEPER), runs))
    tops = [top.filter(judgments.place_of(top["query"]) >= 0) for top in tops]
    extended = judgments.including(pl.concat(tops).filter(pl.col("rank") <= deepest))
    rankings, measured = measure_with_holes(judgments, extended, runs, measures, average=average)
    for run in measured:
        run.samples = {label: values[None] for label, values in run.values.items()}

    notes = []
    for depth, own in sorted(by_depth.items()):
        pool = Pool.of([top.filter(pl.col("rank") <= depth * LOOK_DEEPER) for top in tops], depth)
        grades = judgments.grades_of(pool.pairs)
        holes = extended.rows_of(pool.pairs)[np.isnan(grades)]
        if not len(holes):
            continue
        if judgments.is_answer_key:
            raise InputError(
                "An estimate needs some results that were judged not relevant, but the judgments list only "
                "relevant ones.",
                kind="missing",
            )
        model = GradeModel(pool, grades, judgments.top_grade, None if labels is None else labels.grades_of(pool.pairs))
        _average_over(_filled_in(extended, holes, model.draws(DRAWS, seed)), measured, rankings, own)
        text = (
            f"Estimated for {', '.join(each.label for each in own)}: {len(holes):,} of the "
            f"{counted(len(pool), 'pair')} "
            f"in the runs' top {depth} are unjudged, and were filled in from how the runs rank them"
            f"{'' if labels is None else ' and from model labels'}. Deeper unjudged results count as irrelevant."
        )
        notes.append(note("unjudged", text))
    return measured, notes


def _filled_in(judgments: Judgments, holes: Array, draws: Iterable[Array]) -> Iterator[Judgments]:
    for draw in draws:
        grades = judgments.grades.copy()
        grades[holes] = draw
        yield judgments.regraded(grades)


def _average_over(
    draws: Iterable[Judgments], measured: Sequence[MeasuredRun], rankings: Sequence[Ranked], measures: Sequence[Measure]
) -> None:
    """Set the runs' values to their means over the draws. The samples spread CAUTION times wider."""

    def under(judgments: Judgments) -> Array:
        regraded = (ranked.regraded(judgments) for ranked in rankings)
        return np.array([[each(ranked) for each in measures] for ranked in regraded])

    drawn = np.stack(list(map(under, draws)), axis=2)  # (runs, measures, draws, queries)
    for run, of_run in zip(measured, drawn, strict=True):
        assert run.samples is not None
        for each, samples in zip(measures, of_run, strict=True):
            mean = np.where(np.ptp(samples, axis=0) == 0, samples[0], samples.mean(axis=0))
            run.values[each.label], run.samples[each.label] = mean, mean + CAUTION * (samples - mean)
