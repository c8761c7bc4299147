"""What would the scores be with everything judged?"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from searchjudge.choices import Guess
from searchjudge.data.arrays import Array, in_threads, order_of
from searchjudge.data.judgments import Judgments
from searchjudge.data.merging import PAIR
from searchjudge.data.runs import Run
from searchjudge.errors import InputError, Note, counted, note
from searchjudge.evaluation.scoring import MeasuredRun, measure_with_holes, measure_with_tops, worth_judging
from searchjudge.measures.registry import Measure, reach_of
from searchjudge.pooling.candidates import LOOK_DEEPER, Pool
from searchjudge.pooling.model import GradeModel
from searchjudge.pooling.sampling import ENOUGH, LEAST_ROUND, Sample, importance, in_a_whole_run, sample_of
from searchjudge.progress import counting
from searchjudge.ranking.hits import Ranked
from searchjudge.statistics.bounds import Holes

MOST_DRAWS = 200
DRAWN_RESULTS = 40_000_000  # scores of many runs and queries take fewer draws, so as to draw about so many results
SAMPLED_CAUTION = 1.3  # how much larger than the model's own the errors are taken to be, once a sample backs it
# That grows with this power of a random sample's size: people have looked more often, and the model's faults remain.
GROWTH = 0.1


@dataclass
class Estimate:
    """The runs' `values` are means over the draws in their `samples`. All else has an entry for each measure."""

    measured: list[MeasuredRun]
    known: dict[str, Array]  # (runs, queries): the values with unjudged results as irrelevant
    holes: dict[str, Holes] = field(default_factory=dict)
    samples: dict[str, Sample] = field(default_factory=dict)  # only for measures that have open results
    waiting: dict[str, tuple[pl.DataFrame, Array]] = field(default_factory=dict)  # the pool, and which are to judge
    cautions: dict[str, float | None] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)

    def caution(self, label: str) -> float | None:
        """How much to widen the draws by, or None while no sample backs them."""
        return self.cautions.get(label, 1.0)

    def bounds(self, label: str, run: int) -> Array:
        """(2, queries): the least and the most that judging could make of a run's values."""
        return self.holes[label].of_run(run, self.known[label][run])

    def todo(self, labels: Iterable[str]) -> tuple[pl.DataFrame, int]:
        """The pairs that are open under these measures, in the order to judge them, and how many make a round."""
        labels = [each for each in labels if each in self.samples]
        if not labels:
            return pl.DataFrame(schema=dict.fromkeys(PAIR, pl.String)), 0
        by_pool = {id(self.samples[each]): (self.samples[each].priority, *self.waiting[each]) for each in labels}
        pairs = pl.concat(pool.with_columns(priority=order).filter(is_due) for order, pool, is_due in by_pool.values())
        pairs = pairs.select(PAIR)[pairs["priority"].to_numpy().argsort(kind="stable")]
        return pairs.unique(maintain_order=True) if len(by_pool) > 1 else pairs, self.round_size(labels)

    def round_size(self, labels: Sequence[str]) -> int:
        wanted = max(LEAST_ROUND, *(self.samples[each].next_round for each in labels))
        return min(wanted, max(int(self.waiting[each][1].sum()) for each in labels))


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
    weights: Array | None = None,
    of_differences: bool = False,
    guess: Guess = "always",
    needs_no_sample: bool = False,
) -> Estimate:
    """Scores with the unjudged results near the top drawn from the model or, where it may not `guess`, as 0.

    If the caller `needs_no_sample`, the model itself must doubt that a fully judged run says much of the others.
    """
    if any(each.definition.subtopics for each in measures):
        raise InputError(
            "cannot be 'estimate' for diversity measures: subtopics cannot be guessed.", subject="unjudged"
        )
    if judgments.evidence is not None:
        raise InputError(
            "cannot be 'estimate' where the gold is evidence: no chunk is then unjudged.", subject="unjudged"
        )
    by_depth: dict[int, list[Measure]] = {}
    for each in measures:
        if each.definition.shape != "fixed":
            by_depth.setdefault(_depth(each), []).append(each)
    deepest = max(by_depth, default=10)
    tops, measured = measure_with_tops(judgments, runs, measures, deepest * LOOK_DEEPER, average=average)
    tops = worth_judging(judgments, tops, deepest if of_differences else None)
    pools = {depth: Pool.of(tops, depth, down_to=depth * LOOK_DEEPER) for depth in sorted({deepest, *by_depth})}
    del tops
    extended = judgments.including(pools[deepest].pairs)
    if average or reach_of(measures) > deepest:
        rankings = measure_with_holes(judgments, extended, runs, [], average=average)[0]
    else:
        rankings = _tops_as_ranked(pools[deepest], extended, measured)
    estimate = Estimate(
        measured,
        {each.label: np.array([run.values[each.label] for run in measured]) for each in measures},
        {each.label: Holes(each, rankings, _depth(each)) for each in measures},
    )
    for run in measured:
        run.samples = {label: values[None] for label, values in run.values.items()}

    for depth, own in sorted(by_depth.items()):
        pool = pools.pop(depth)
        grades = judgments.grades_of(pool.pairs)
        if not (is_open := np.isnan(grades)).any():
            continue
        weight = importance(pool, of_differences=of_differences)
        if weights is not None:
            weight = weight * weights[judgments.places_in(pool.pairs)]
        # Replays bear the order by weight out for verdicts on judged queries of equal weight. The rest keep to chance.
        is_plain = of_differences and weights is None and not judgments.ungraded
        sample = sample_of(pool, judgments, weight, seed, may_go_by_weight=is_plain)
        waiting = pool.pairs, is_open & np.isfinite(sample.priority)
        caution = SAMPLED_CAUTION * (1 if sample.by_weight else (sample.size / ENOUGH) ** GROWTH * sample.doubt)
        for each in own:
            estimate.cautions[each.label] = caution if sample.is_enough and guess != "never" else None
            estimate.samples[each.label], estimate.waiting[each.label] = sample, waiting
        if guess == "never" or (guess == "if sampled" and not sample.is_enough):
            continue
        like_open = is_open | sample.asked if sample.is_enough and not sample.by_weight else None
        if like_open is None and needs_no_sample and (is_whole := in_a_whole_run(pool, is_open)).any():
            like_open = ~is_whole
        hints = None if labels is None else labels.grades_of(pool.pairs)
        model = GradeModel(pool, grades, judgments.top_grade, hints, like_open)
        count = MOST_DRAWS if of_differences else DRAWN_RESULTS // (len(runs) * judgments.query_count * depth)
        levels, drawn = model.levels, model.draws(min(max(count, model.fewest_draws), MOST_DRAWS), seed)
        del model
        holes = extended.rows_of(pool.pairs)[is_open]
        _average_over(levels, drawn, holes, measured, rankings, own)
        text = (
            f"Estimated for {', '.join(each.label for each in own)}: {len(holes):,} of the "
            f"{counted(len(pool), 'pair')} "
            f"in the runs' top {depth} are unjudged, and were filled in from how the runs rank them"
            f"{'' if labels is None else ', from model labels'}"
            f"{f' and from a sample of {sample.size:,}' if sample.is_enough else ''}."
            f"{' Deeper unjudged results count as irrelevant.' if reach_of(own) > depth else ''}"
        )
        estimate.notes.append(note("unjudged", text))
    return estimate


def _tops_as_ranked(pool: Pool, extended: Judgments, measured: Sequence[MeasuredRun]) -> list[Ranked]:
    """Each run down to the pool's depth. `extended` lists all of the pool."""
    near = pool.rank <= pool.depth
    row, rank, run = extended.rows_of(pool.pairs)[pool.pair[near]], pool.rank[near].astype(np.int64), pool.run[near]
    query = extended.query[row]
    order = order_of((run.astype(np.int64) * extended.query_count + query) * (pool.depth + 1) + rank)
    parts = np.split(order, np.bincount(run, minlength=pool.runs).cumsum()[:-1])
    return [
        Ranked(extended, query[own], rank[own], row[own], each.retrieved)
        for own, each in zip(parts, measured, strict=True)
    ]


def _average_over(
    levels: Array,
    draws: Array,
    holes: Array,
    measured: Sequence[MeasuredRun],
    rankings: Sequence[Ranked],
    measures: Sequence[Measure],
) -> None:
    """Set the runs' values to their means over the draws, each of which has a level for every row in `holes`."""
    judgments = rankings[0].judgments
    rankings = [each.where(each.first_rank <= reach_of(measures)) for each in rankings]
    drawn = np.empty((len(rankings), len(measures), len(draws), judgments.query_count))

    def score(draw: int) -> None:
        grades = judgments.grades.copy()
        grades[holes] = levels.take(draws[draw])
        filled = judgments.regraded(grades)
        for values, ranked in zip(drawn, (each.regraded(filled) for each in rankings), strict=True):
            values[:, draw] = [each(ranked) for each in measures]

    scored = (in_threads if len(judgments) > 20_000 else map)(score, range(len(draws)))
    list(counting("Scoring the draws", scored, len(draws)))
    for run, of_run in zip(measured, drawn, strict=True):
        assert run.samples is not None
        for each, samples in zip(measures, of_run, strict=True):
            run.values[each.label] = np.where(np.ptp(samples, axis=0) == 0, samples[0], samples.mean(axis=0))
            run.samples[each.label] = samples
