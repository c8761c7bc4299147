"""Are these judgments fair to a run that was not pooled?"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array, ratio
from searchjudge.data.index import encode
from searchjudge.data.judgments import Judgments
from searchjudge.data.runs import Run, each_run
from searchjudge.evaluation.notes import notes_on
from searchjudge.evaluation.scoring import measure_runs, rankings_of
from searchjudge.measures.coverage import judged_share
from searchjudge.measures.registry import Measure
from searchjudge.pooling.audit import left_out, yield_by_depth
from searchjudge.pooling.candidates import Pool
from searchjudge.results.judging import ENOUGH_TEAMS, WELL_JUDGED, Audit, Trust

FAIR_LOSS, UNFAIR_LOSS = 0.05, 0.10


def audit_of(judgments: Judgments, runs: Sequence[Run], measure: Measure, teams: list[str], depth: int | None) -> Audit:
    measured, names, column = measure_runs(judgments, runs, [measure]), [run.name for run in runs], measure.column
    rankings = rankings_of(measured)

    def coverage(k: int) -> Array:
        return np.array([judged_share(ranked, k)[ranked.retrieved > 0].mean() for ranked in rankings])

    depth = depth or next((k for k in (100, 50, 20) if np.median(coverage(k)) >= 0.98), 10)
    means = np.array([column.summarise(run.values[column.label]) for run in measured])
    table: dict[str, Any] = {
        "run": names,
        "team": teams,
        "judged_at_10": coverage(10),
        "judged_at_depth": coverage(depth),
    }
    table |= {"score": means, "place": column.places(means)}
    by_run = left_out(rankings, measure, np.arange(len(runs)), depth)
    by_team = by_run if teams == names else left_out(rankings, measure, encode(pl.Series(teams))[1], depth)
    for who, (found, score, place) in (("run", by_run), ("team", by_team)):
        table |= {f"only_{who}_found": found, f"score_without_{who}": score, f"place_without_{who}": place}
    losses = ratio(column.merit(means - table["score_without_team"]), np.abs(means))

    tops = each_run(lambda run: run.top(depth), runs)
    pool = Pool.of([top.filter(judgments.places_in(top) >= 0) for top in tops], depth)
    return Audit(
        column.label,
        depth,
        pl.DataFrame(table),
        yield_by_depth(pool.best_rank(), judgments.grades_of(pool.pairs), depth, measure.values.get("rel") or 1),
        losses.tolist(),
        [name for name, share in zip(names, table["judged_at_10"], strict=True) if share < WELL_JUDGED],
        _trust(losses, table["judged_at_10"], len(set(teams))),
        notes=notes_on(judgments, measured, [measure]),
    )


def _trust(losses: Array, judged: Array, teams: int) -> Trust:
    if teams < 2 or losses.mean() > FAIR_LOSS or np.median(judged) < WELL_JUDGED:
        return "no"
    return "with care" if losses.max() > UNFAIR_LOSS or judged.min() < WELL_JUDGED or teams < ENOUGH_TEAMS else "yes"
