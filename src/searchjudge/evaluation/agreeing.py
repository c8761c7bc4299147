"""Do the judges agree, and does it change the winner?"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array
from searchjudge.data.judgments import Judgments
from searchjudge.data.merging import PAIR, RULING, merge
from searchjudge.data.runs import HeldRun, Run, each_run
from searchjudge.errors import InputError, note
from searchjudge.evaluation.matching import matched
from searchjudge.measures.registry import Measure
from searchjudge.ranking.join import join
from searchjudge.results.judging import Agreement, Dispute, OrderAgreement, Survival
from searchjudge.statistics.agreement import PairAgreement, Panel, wins_by_assessor
from searchjudge.statistics.paired import kendall_tau, tau_ap

MERGED = "people, merged"


def voters(people: pl.DataFrame, labels: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows of all who graded, and of those that alpha is for: people alone, if any two of them overlap."""
    votes = people.filter(~RULING)
    everyone = pl.concat([votes, labels.with_columns(assessor="model: " + pl.col("model"))], how="diagonal_relaxed")
    return everyone, votes if votes.n_unique(PAIR) < len(votes) else everyone


def agreement_of(people: pl.DataFrame, labels: pl.DataFrame, level: str, rel: float) -> Agreement:
    """Each frame has one row for each pair and rater. Rulings are among the people's."""
    notes = []
    if len(people) and (people["grade"] % 1 == 0).all() and (labels["grade"] % 1 != 0).any():
        labels = labels.with_columns(pl.col("grade").round(mode="half_away_from_zero"))
        notes.append(note("assumption", "Labels that are fractions were rounded, to set them beside people's grades."))
    everyone, core_rows = voters(people, labels)
    core = Panel(core_rows)
    if len(core_rows) == len(everyone):
        pairs = core.pairs(rel)
    else:
        text = "Alpha, the confusion table and the disputes are for people alone. Models appear among the pairs."
        notes.append(note("assumption", text))
        merged = merge("people", people).pairs().with_columns(assessor=pl.lit(MERGED))
        with_merged = Panel(pl.concat([merged, everyone.drop_nulls("model")], how="diagonal"))
        pairs = Panel(everyone).pairs(rel) + [each for each in with_merged.pairs(rel) if each.a == MERGED]
    disputed = [
        Dispute(query, doc, dict(zip(names, grades, strict=True)))
        for query, doc, names, grades in core.disputed(10).iter_rows()
    ]
    if core.items >= 100 and not disputed:
        text = (
            "Every assessor gave the same grade to every pair, which is most unusual. "
            "Check that the export did not repeat one person's grades."
        )
        notes.append(note("caution", text))
    return Agreement(
        alpha=core.alpha(level),
        level=level,
        items=core.items,
        assessors=core.assessors,
        pairs=pairs,
        grades=core.grades.tolist(),
        confusion=core.confusion(),
        disputed=disputed,
        survival=None,
        rel=rel,
        notes=notes,
    )


def survival_of(
    merged: Judgments, votes: pl.DataFrame, runs: Sequence[Run], measure: Measure, draws: int, seed: int
) -> Survival:
    """How often each run wins when one assessor's grades are drawn for each query."""
    if len(runs) < 2:
        raise InputError("To see whether the winner survives, give two runs or more.", kind="missing")
    column, rankings = measure.column, list(each_run(lambda run: matched(merged, run).ranked, runs))
    values, judged = [], []
    for own in votes.partition_by("assessor"):
        rows, grades = merged.rows_of(own), merged.grades.copy()
        grades[rows] = own["grade"].to_numpy()  # a pair that this assessor skipped keeps its merged grade
        theirs = merged.regraded(grades)
        values.append([measure(ranked.regraded(theirs)) for ranked in rankings])
        judged.append(np.bincount(merged.query[rows], minlength=merged.query_count) > 0)
    means = np.array([column.summarise(measure(ranked)) for ranked in rankings])
    wins, tau = wins_by_assessor(column, np.array(values), np.array(judged), means, draws, seed)
    order = column.best_first(means).tolist()
    return Survival(
        column.label,
        draws,
        winner=runs[order[0]].name,
        tau=tau,
        means={runs[at].name: float(means[at]) for at in order},
        wins={runs[at].name: float(wins[at]) for at in order},
    )


def orders_of(
    people: pl.DataFrame, labels: pl.DataFrame, runs: Sequence[Run], measure: Measure, pairs: Sequence[PairAgreement]
) -> list[OrderAgreement]:
    """Under one rater's judgments, a pair that they did not grade is irrelevant."""
    everyone = voters(people, labels)[0]
    sets = {name: merge(name, own.select(*PAIR, "grade")) for (name,), own in everyone.group_by("assessor")}
    if any(each.a == MERGED for each in pairs):
        sets[MERGED] = merge(MERGED, people)

    def under_each(run: Run) -> list[Array]:
        held = HeldRun(run)
        return [measure(join(own, held).ranked) for own in sets.values()]

    by_run = list(each_run(under_each, runs))
    values = {name: np.array([each[at] for each in by_run]) for at, name in enumerate(sets)}
    found, column = [], measure.column
    for pair in pairs:
        shared = sets[pair.a].queries.filter(sets[pair.b].place_of(sets[pair.a].queries) >= 0)
        first, second = (
            column.merit(column.summarise_rows(values[name][:, sets[name].place_of(shared)]))
            for name in (pair.a, pair.b)
        )
        found.append(
            OrderAgreement(pair.a, pair.b, len(shared), float(kendall_tau(first, second)), tau_ap(first, second))
        )
    return found
