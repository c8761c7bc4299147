"""From the results to blind judging: a short round that may settle the verdict, or all that is unjudged."""

from typing import Any

import numpy as np
import polars as pl

from searchjudge.data.merging import PAIR
from searchjudge.errors import InputError
from searchjudge.evaluation.particulars import evidence_of
from searchjudge.judging.studies import blind
from searchjudge.pooling.sampling import LEAST_ROUND
from searchjudge.statistics.verdicts import NEEDS_JUDGING
from searchjudge.study.desk import Desk
from searchjudge.transport import Progress
from searchjudge.workbench.bench import Bench
from searchjudge.workbench.turns import in_turns


def next_round(bench: Bench, lead: int) -> dict[str, Any]:
    """Queue the round's pairs, and put them on the lead's desk."""
    study, scored, desk = bench.study, bench.scored(), Desk(bench.study, lead)
    overview = scored.overview
    contest = scored.contest if bench.typed_depth(scored.setup) else bench.read(guess="never").contest
    undecided = [
        (0, contest.names.index(each.candidate)) for each in overview.verdicts if each.verdict == NEEDS_JUDGING
    ]
    evidence = evidence_of(contest, {overview.measure: undecided})
    unsure = pl.DataFrame(desk.unsure_of(), dict.fromkeys(PAIR, pl.String), orient="row")
    pairs = blind(
        evidence.todo.join(unsure, PAIR, "anti", maintain_order="left").head(evidence.round or 2 * LEAST_ROUND), 0
    )
    if pairs.is_empty() and undecided:
        raise InputError(
            "You could not tell for any of the pairs that are left. Invite someone else, or grade them in place."
        )
    described = bench.described(pairs, contest.runs)
    with study.writing():
        study.add_pairs(described)
        study.enqueue(pairs)
        numbers = pairs.join(study.pairs(pairs["query"]), PAIR, maintain_order="left")["pair"].to_list()
        desk.take(numbers)
        study.configure(has_rounds=True)
        return {"pairs": desk.held()}


def queue_all(bench: Bench, progress: Progress) -> dict[str, Any]:
    """Every unjudged result near the top of a compared run, on the queries that count."""
    study, contest, added = bench.study, bench.scored().contest, 0
    pairs, judgments = pl.concat(contest.tops).select(PAIR).unique(maintain_order=True), contest.judgments
    pairs = pairs.filter((judgments.place_of(pairs["query"]) >= 0) & np.isnan(judgments.grades_of(pairs)))
    for part in in_turns(bench.described(blind(pairs, 0), contest.runs), progress):
        with study.writing():
            study.add_pairs(part)
            added += study.enqueue(part)
    return {"added": added}
