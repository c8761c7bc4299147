"""How good is each run: over all queries, and rank by rank?"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from searchjudge.data.arrays import Array
from searchjudge.data.judgments import Judgments
from searchjudge.data.respelling import loosely
from searchjudge.data.runs import Run
from searchjudge.errors import InputError, Note
from searchjudge.evaluation.notes import notes_on, on_holes
from searchjudge.evaluation.scoring import MeasuredRun, hits_of, measure_run, measure_runs
from searchjudge.measures.column import Column
from searchjudge.measures.interpolated import LEVELS, interpolate
from searchjudge.measures.names import parse
from searchjudge.measures.registry import Measure
from searchjudge.ranking.hits import Hits
from searchjudge.ranking.join import join
from searchjudge.results.ranks import Curves, FoundBy, HitRanks, ListScore, RankTable
from searchjudge.results.scores import Scores
from searchjudge.statistics.paired import within_range

SMALL_POOL = 50  # up to so many queries, the scores of a pool come with what each run found of it


def scores_of(
    judgments: Judgments,
    measured: Sequence[MeasuredRun],
    measures: Sequence[Measure],
    *,
    groups: dict[str, Array] | None,
    weights: Array | None,
    show_queries: bool,
) -> Scores:
    columns, notes, estimates, pool = (
        [each.column for each in measures],
        notes_on(judgments, measured, measures),
        None,
        None,
    )
    if measured[0].samples is not None:
        estimates = {run.name: {each.label: interval_of(run, each, weights) for each in columns} for run in measured}
    else:
        notes = on_holes(judgments, measured) + notes
        if judgments.pooled and judgments.query_count <= SMALL_POOL and (hits := hits_of(measured)):
            pool = FoundBy.of(hits)
    values = {run.name: run.values for run in measured}
    return Scores(judgments.queries, columns, values, estimates, groups, weights, pool, show_queries, notes=notes)


def interval_of(run: MeasuredRun, column: Column, weights: Array | None = None) -> list[float]:
    """For an estimate, the 95% interval of what the fully judged score would be."""
    assert run.samples is not None
    means = column.summarise_rows(run.samples[column.label], weights)
    centre, reach = column.summarise(run.values[column.label], weights), 1.96 * means.std() if np.ptp(means) else 0
    return within_range([centre - reach, centre + reach], run.values[column.label]).tolist()


def list_score(judgments: Judgments, run: Run) -> ListScore:
    measured = measure_run("retrieved", join(judgments, run), [])
    if measured.found_nothing and loosely(run.top()["doc"]).is_in(loosely(judgments.docs).implode()).any():
        raise InputError(
            "The two lists match only if letter case or leading zeros are ignored. Spell the ids alike.",
            kind="mismatch",
        )
    notes = notes_on(judgments, [measured], []) if measured.repeats or not judgments.total(1)[0] else []
    return ListScore(tuple(run.top()["doc"]), HitRanks.of(hits_of([measured])["retrieved"]), notes=notes)


def checked_cutoffs(at: Iterable[int] | int | None) -> list[int] | None:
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
