"""How good is each run: over all queries, and rank by rank?"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from searchjudge.data.arrays import Array
from searchjudge.data.judgments import Judgments
from searchjudge.data.respelling import loosely
from searchjudge.data.runs import Run
from searchjudge.errors import InputError, Note, counted, note, remedy
from searchjudge.evaluation.notes import notes_on, on_holes
from searchjudge.evaluation.passages import budgets_of
from searchjudge.evaluation.scoring import MeasuredRun, hits_of, measure_run, measure_runs, rankings_of
from searchjudge.measures.column import Column
from searchjudge.measures.interpolated import LEVELS, interpolate
from searchjudge.measures.names import parse
from searchjudge.measures.registry import Measure
from searchjudge.ranking.hits import Hits
from searchjudge.ranking.join import join
from searchjudge.results.ranks import Curves, FoundBy, HitRanks, ListScore, RankTable
from searchjudge.results.scores import Scores
from searchjudge.statistics.paired import t_quantile, within_range

if TYPE_CHECKING:
    from searchjudge.evaluation.estimating import Estimate

SMALL_POOL = 50  # up to so many queries, the scores of a pool come with what each run found of it


def scores_of(
    judgments: Judgments,
    measured: Sequence[MeasuredRun],
    measures: Sequence[Measure],
    *,
    groups: dict[str, Array] | None,
    weights: Array | None,
    show_queries: bool,
    estimate: "Estimate | None" = None,
) -> Scores:
    columns, notes, estimates, pool = (
        [each.column for each in measures],
        notes_on(judgments, measured, measures),
        None,
        None,
    )
    if estimate:
        estimates = {
            run.name: {each.label: _interval(estimate, at, each, weights) for each in columns}
            for at, run in enumerate(measured)
        }
        notes = notes + estimate.notes + _on_sample(estimate)
    else:
        notes = on_holes(judgments, measured) + notes
        if judgments.pooled and judgments.query_count <= SMALL_POOL and (hits := hits_of(measured)):
            pool = FoundBy.of(hits)
    values = {run.name: run.values for run in measured}
    return Scores(judgments.queries, columns, values, estimates, groups, weights, pool, show_queries, notes=notes)


def _interval(estimate: "Estimate", run: int, column: Column, weights: Array | None) -> list[float]:
    """Until a sample backs the model, all that judging could make of the score."""
    bounds = column.summarise_rows(estimate.bounds(column.label, run), weights)
    if (caution := estimate.caution(column.label)) is None:
        return bounds.tolist()
    sample = estimate.samples.get(column.label)
    floor = sample.misplaced_share * np.ptp(bounds) if sample else 0
    return np.clip(interval_of(estimate.measured[run], column, caution, weights, floor), *bounds).tolist()


def _on_sample(estimate: "Estimate") -> list[Note]:
    if not (lacking := [label for label in estimate.samples if estimate.caution(label) is None]):
        return []
    text = (
        f"The intervals of {', '.join(lacking)} are all that judging could give, since nothing yet shows that unjudged "
        f"results are like the judged ones. A random {counted(estimate.round_size(lacking), 'pair')} would narrow them."
    )
    return [note("unjudged", text, remedy("To list those first", todo=None))]


def interval_of(
    run: MeasuredRun, column: Column, caution: float, weights: Array | None = None, more: float = 0
) -> list[float]:
    """The model's 95% interval of what the fully judged score would be, `caution` times wider and with `more` error."""
    assert run.samples is not None
    means = column.summarise_rows(run.samples[column.label], weights)
    centre = column.summarise(run.values[column.label], weights)
    reach = t_quantile(len(means) // 2, 0.975) * np.hypot(caution * means.std(), more) if np.ptp(means) else 0
    return within_range([centre - reach, centre + reach], run.values[column.label]).tolist()


def list_score(judgments: Judgments, run: Run) -> ListScore:
    measured = measure_run("retrieved", join(judgments, run), [])
    if measured.found_nothing and loosely(run.top()["doc"]).is_in(loosely(judgments.docs).implode()).any():
        raise InputError(
            "The two lists match only if letter case or leading zeros are ignored. Spell the ids alike.",
            kind="mismatch",
        )
    notes = notes_on(judgments, [measured], []) if measured.repeats or not judgments.total(1)[0] else []
    return ListScore(tuple(run.top(copies=True)["doc"]), HitRanks.of(hits_of([measured])["retrieved"]), notes=notes)


def checked_cutoffs(at: Iterable[int | str] | int | None) -> list[int] | None:
    if at is None:
        return None
    given = at if isinstance(at, Iterable) and not isinstance(at, str) else str(at).split(",")
    return sorted({parse(f"P@{k}").values["k"] for k in given}) or None


def checked_levels(levels: Iterable[float] | None) -> list[float]:
    return [float(parse(f"IPrec@{level}").values["recall"]) for level in (LEVELS if levels is None else levels)]


def find_hits(judgments: Judgments, runs: Sequence[Run], rel: float) -> tuple[dict[str, Hits], list[Note]]:
    measures = [
        replace(parse(f"AP(rel={rel})"), label="AP")
    ]  # any change of order moves it, so it shows ties that matter
    measured = measure_runs(judgments, runs, measures)
    return hits_of(measured, rel), on_holes(judgments, measured) + notes_on(judgments, measured, measures)


def table_of(judgments: Judgments, hits: dict[str, Hits], cutoffs: list[int] | None) -> RankTable:
    found = {name: HitRanks.of(each) for name, each in hits.items()}
    return RankTable(judgments.queries, found, cutoffs, FoundBy.of(hits) if judgments.pooled else None)


def budget_curves(measured: Sequence[MeasuredRun], cutoffs: list[int] | None, weights: Array | None = None) -> Curves:
    rankings = dict(zip((run.name for run in measured), rankings_of(measured), strict=True))
    return Curves(
        rankings[measured[0].name].judgments.queries,
        {},
        [],
        cutoffs,
        {},
        budgets=budgets_of(rankings, cutoffs, weights),
    )


def curves_of(
    judgments: Judgments,
    hits: dict[str, Hits],
    levels: list[float],
    cutoffs: list[int] | None,
    *,
    show_queries: bool = False,
) -> Curves:
    found = {name: HitRanks.of(each) for name, each in hits.items()}
    values = {name: interpolate(each, levels, cutoffs) for name, each in hits.items()}
    return Curves(judgments.queries, found, levels, cutoffs, values, show_queries)
