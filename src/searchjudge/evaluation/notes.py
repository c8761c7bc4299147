"""What the user should know about the scores."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from searchjudge.data.judgments import Judgments
from searchjudge.errors import Note, counted, listed, note, remedy
from searchjudge.evaluation.scoring import MeasuredRun, rankings_of
from searchjudge.measures.registry import Measure
from searchjudge.ranking.hits import Ranked


def notes_on(judgments: Judgments, measured: Sequence[MeasuredRun], measures: Sequence[Measure]) -> list[Note]:
    key = ("notes", *[(each.label, each.column.key) for each in measures])
    shared = judgments.remembered(key, lambda: _on_judgments(judgments, measures))
    on_chunks = [] if judgments.evidence is None else _on_sizes(measured, measures) + _on_unspent(measured, measures)
    return shared + on_chunks + [each for run in measured for each in _on_run(judgments, run, measures)]


def _on_sizes(measured: Sequence[MeasuredRun], measures: Sequence[Measure]) -> list[Note]:
    """At k chunks, a run of larger ones gets more text to find the evidence in."""
    if measured[0].ranked is None or measured[0].ranked.coverage is None or len(measured) < 2:
        return []
    sizes = [
        each.coverage.run.chunks["length"].cast(pl.Float64).mean() for each in rankings_of(measured) if each.coverage
    ]
    known = [each for each in sizes if isinstance(each, float)]
    budgeted = [each for each in measures if each.values.get("chars") or each.values.get("tokens")]
    if budgeted or not measures or not known or max(known) < 1.5 * min(known):
        return []
    text = (
        f"The runs' chunks average from {min(known):,.0f} to {max(known):,.0f} characters, so the same number of "
        f"them is no fair fight."
    )
    return [note("caution", text, remedy("To give each the same room", measures="SpanRecall(chars=2000)"))]


def _on_unspent(measured: Sequence[MeasuredRun], measures: Sequence[Measure]) -> list[Note]:
    budget, notes = max((each.values.get("chars") or 0 for each in measures), default=0), []
    for run in measured if budget else ():
        coverage = run.ranked and run.ranked.coverage
        if coverage and 2 * np.count_nonzero(coverage.characters < budget) > len(coverage.characters):
            text = f"for most questions, all its chunks come to less than the budget of {budget:,} characters."
            notes.append(note("caution", f"{text} Retrieve more of them, for a fair fight.", run=run.name))
    return notes


def on_holes(judgments: Judgments, measured: Sequence[MeasuredRun]) -> list[Note]:
    """For scores that take unjudged results as irrelevant, where a study left them unjudged on purpose or for now."""
    if not judgments.has_holes:
        return []
    tops = [ranked.top(10) for ranked in rankings_of(measured)]
    results = sum(int(top.retrieved.sum()) for top in tops)
    holes = results - sum(len(top.judged().row) for top in tops)
    text = (
        f"{holes:,} of the {counted(results, 'result')} in the top ten are unjudged, since the study has pairs with no "
        "grade. They count as irrelevant, so these scores may be far too low."
    )
    estimate = remedy("To fill them in", command="evaluate", judgments=None, run=None, unjudged="estimate")
    return [note("unjudged", text, estimate)] if holes else []


def _on_judgments(judgments: Judgments, measures: Sequence[Measure]) -> list[Note]:
    notes = []
    thresholds = sorted({each.values["rel"] for each in measures if each.values.get("rel")})
    for rel in thresholds or [np.nextafter(0, 1)]:
        empty = judgments.total(rel) == 0
        if judgments.ungraded:
            empty &= ~judgments.queries.is_in(list(judgments.ungraded)).to_numpy()
        if empty.any():
            grade = f" at grade {rel:g} or more" if thresholds not in ([], [1]) else ""
            queries = f"{counted(int(empty.sum()), 'judged query')} ({listed(judgments.queries.filter(empty))})"
            notes.append(note("caution", f"Nothing is relevant{grade} for {queries}. Such a query scores 0."))
    if judgments.ungraded:
        which = listed(query for query in judgments.queries if query in judgments.ungraded)
        text = f"Counted {counted(len(judgments.ungraded), 'query')} with no judgments yet ({which})."
        notes.append(note("unjudged", text))
    for each in measures:
        if each.label.startswith("Accuracy") or (each.label.startswith("SetF") and each.values["beta"] != 1):
            meaning = "BEIR's, which is Success" if each.label[0] == "A" else "the textbook F-beta"
            notes.append(
                note("assumption", f"{each.label} is {meaning}. ir_measures means something else by that name.")
            )
    if (judgments.grades != judgments.grades.round()).any():
        text = "Some grades are fractions. Graded measures use them as they are; relevant means 1 or more."
        notes.append(note("assumption", text))
    return notes


def _on_run(judgments: Judgments, run: MeasuredRun, measures: Sequence[Measure]) -> list[Note]:
    notes = []
    if missing := len(run.retrieved) - int(np.count_nonzero(run.retrieved)):
        which = listed(judgments.queries.filter(run.retrieved == 0))
        text = (
            f"no results for {counted(missing, 'query' if judgments.ungraded else 'judged query')} of "
            f"{len(run.retrieved):,} ({which})."
        )
        notes.append(note("missing", f"{text} A missing query scores 0.", run=run.name))
    if run.unjudged_queries:
        notes.append(
            note(
                "left_out",
                f"left out {counted(run.unjudged_queries, 'query')} "
                f"{'that were not asked for' if judgments.is_narrowed else 'with no judgments'}.",
                run=run.name,
            )
        )
    if run.repeats:
        notes.append(on_repeats(run.name, run.repeats))
    if run.found_nothing and len(judgments) and judgments.evidence is None:
        text = f"none of its documents is among the judged ones ({listed(judgments.docs)})."
        notes.append(note("mismatch", f"{text} Check that both use the same kind of id.", run=run.name))
    if run.ranked is not None and run.ranked.ties is not None and not run.ranked.average and run.samples is None:
        notes += _on_ties(run, run.ranked, measures)
    return notes


def on_repeats(run: str, repeats: int) -> Note:
    return note(
        "merged",
        f"found {counted(repeats, 'duplicate result')}. A later copy keeps its place and gains nothing.",
        run=run,
    )


def _on_ties(run: MeasuredRun, ranked: Ranked, measures: Sequence[Measure]) -> list[Note]:
    assert ranked.ties is not None
    tied = ranked.sum(ranked.ties[1] > 1) > 0
    part = ranked.where(tied[ranked.query])
    extremes = part.ties_broken(best=False), part.ties_broken(best=True)
    if np.array_equal(extremes[0].rank, extremes[1].rank) and np.array_equal(extremes[0].grade, extremes[1].grade):
        return []
    moved = []
    for each in measures:
        if each.column.rates_runs:
            low, high = sorted(
                each.column.summarise(np.where(tied, each(order), run.values[each.label])) for order in extremes
            )
            if high - low >= 5e-5 and f"{low:.4f}" != f"{high:.4f}":
                moved.append(f"{each.label} from {low:.4f} to {high:.4f}")
    text = (
        f"tied scores could move {', '.join(moved[:3])}{' and more' if moved[3:] else ''}. Ties are ordered by "
        f"document id."
    )
    return [note("ties", text, remedy("For the mean over all orders", ties="average"), run=run.name)] if moved else []
