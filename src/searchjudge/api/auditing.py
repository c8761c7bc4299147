"""Are these judgments fair to a run that was not pooled?"""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
import polars as pl

from searchjudge.api.inputs import Inputs
from searchjudge.api.scoring import notes_on, reading_for, score_all
from searchjudge.data.arrays import in_threads
from searchjudge.data.index import encode
from searchjudge.display.audits import Audit
from searchjudge.errors import InputError, listed
from searchjudge.formats import texts
from searchjudge.formats.options import Options
from searchjudge.measures.coverage import judged_share
from searchjudge.measures.names import parse
from searchjudge.pooling.audit import left_out, places_of, yield_by_depth
from searchjudge.pooling.candidates import Pool


def audit(
    judgments: Any,
    runs: Any = None,
    measure: str = "nDCG@10",
    *,
    groups: Any = None,
    depth: int | None = None,
    **options: Unpack[Options],
) -> Audit:
    """Score each run again without the judgments that only it, or only its team, brought into the pool.

    groups: each run's team, as a mapping or a table of run and group.
    depth: the pool's depth. By default, the deepest of 100, 50, 20 and 10 to which half of the runs are 98% judged.
    """
    parsed = parse(str(measure))
    if depth is not None and depth < 1:
        raise InputError("--depth must be 1 or more.")
    inputs = Inputs(judgments, reading_for([parsed], options))
    loaded = inputs.runs(runs)
    scored, names = score_all(inputs, loaded, [parsed]), [run.name for run in loaded]
    rankings, known = [each.ranked for each in scored if each.ranked is not None], inputs.judgments

    def coverage(k: int) -> list[float]:
        return [float(judged_share(ranked, k)[ranked.retrieved > 0].mean()) for ranked in rankings]

    depth = depth or next((k for k in (100, 50, 20) if np.median(coverage(k)) >= 0.98), 10)
    teams = names
    if groups is not None:
        given = (
            groups if isinstance(groups, Mapping) else texts.lookup(groups, "run", ["group", "team"], inputs.reading)
        )
        if lacking := [name for name in names if name not in given]:
            raise InputError(f"--groups gives no team for {listed(lacking)}. It names {listed(given)}.")
        teams = [str(given[name]) for name in names]

    means = np.array([parsed.summarise(each.values[parsed.label]) for each in scored])
    columns: dict[str, Any] = {
        "run": names,
        "team": teams,
        "judged_at_10": coverage(10),
        "judged_at_depth": coverage(depth),
        "score": means,
        "place": places_of(means),
    }
    for who, owners in (("run", names), ("team", teams)):
        if who == "run" or teams != names:
            figures = left_out(rankings, parsed, encode(pl.Series(owners))[1], depth)
        columns |= dict(
            zip((f"only_{who}_found", f"score_without_{who}", f"place_without_{who}"), figures, strict=True)
        )
    tops = in_threads(lambda run: run.top(depth), loaded)
    pool = Pool.of([top.filter(known.place_of(top["query"]) >= 0) for top in tops], depth)
    bands = yield_by_depth(pool.best_rank(), known.grades_of(pool.pairs), depth, parsed.values.get("rel") or 1)
    return Audit(parsed.label, depth, pl.DataFrame(columns), bands, notes_on(inputs, scored, [parsed]))
