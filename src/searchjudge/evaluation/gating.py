"""May this change ship?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from searchjudge.data.arrays import Array
from searchjudge.errors import InputError, Note, counted, listed, note, quoted, remedy
from searchjudge.evaluation import rules
from searchjudge.evaluation.contest import ALL, Contest, Rows
from searchjudge.evaluation.particulars import evidence_of, in_detail
from searchjudge.results.verdicts import Gate
from searchjudge.statistics import early, paired
from searchjudge.statistics.gates import INCONCLUSIVE, PASS, Check, NonInferiority
from searchjudge.statistics.verdicts import NEEDS_JUDGING

_BOTH = (0, 1)


def protected(groups: Mapping[str, Array] | None, names: Sequence[str]) -> Mapping[str, Array]:
    """The groups that must pass by themselves: those named, or else all."""
    known = groups or {}
    if unknown := [name for name in names if name not in known]:
        problem = f"There is no group {quoted(unknown[0])}."
        if not known:
            raise InputError(problem, remedy("To give each query's group", groups=None), kind="missing")
        raise InputError(
            f"{problem} There are {listed(known, 9)}.",
            remedy("To pick one", protect=None, choices=known),
            kind="option",
        )
    return {name: known[name] for name in names or known}


def gate_of(
    contest: Contest,
    groups: Mapping[str, Array],
    margins: Mapping[str, float],
    alpha: float,
    demands: rules.Demands,
    changes: int,
) -> Gate:
    if len(contest.runs) != 2:
        raise InputError(f"A gate takes a baseline and one candidate, but the runs are {listed(contest.names, 9)}.")
    slices: list[tuple[str | None, Rows]] = [(None, ALL), *groups.items()]
    checks, notes = list[Check](), contest.notes
    for measure in contest.measures:
        label, same = measure.label, contest.identical(measure)
        if not contest.values[label].any() and not np.any(contest.differences(label, [_BOTH])):
            raise InputError(
                f"Both runs score 0 on {label} for every query, so the gate would measure nothing. "
                "Check that the runs hold results, and use the same document ids as the judgments.",
                kind="mismatch",
            )
        checks += [
            _check(contest, label, *each, margins[label], alpha, same=bool(same[each[1]].all())) for each in slices
        ]
        notes += contest.heavy_losses(label, _BOTH)
        if measure is contest.measures[0] and not same.all():
            notes += _on_rare_losses(checks[0])
    empty = rules.newly_empty(contest)
    ruled, first = rules.ruled(contest, demands, empty)
    undecided = {each.measure: [_BOTH] for each in checks if each.status == NEEDS_JUDGING}
    evidence = evidence_of(contest, undecided, first)
    changes = changes if contest.measured else 0
    if changes:
        old, new = contest.names
        evidence = in_detail(
            contest, evidence, ((old, new, evidence.moved(old, new, label, changes)["query"]) for label in margins)
        )
    return Gate(
        evidence, checks, checks[0].margin, alpha, ruled, empty, rules.most_changed(contest), changes, notes=notes
    )


def _check(
    contest: Contest, label: str, group: str | None, rows: Rows, margin: float, alpha: float, *, same: bool
) -> Check:
    """`same` says that the rankings are identical."""
    diffs, low, high = np.concatenate(contest.differences(label, [_BOTH], rows))
    test = NonInferiority(margin, alpha, contest.values[label][0][rows], contest.shares(rows))
    status, certainty = PASS if same else test.status(diffs, low, high), None
    limits = np.zeros(2) if same else test.limits(diffs)
    if contest.estimate and (high > low).any():
        drawn, certainty = contest.drawn(label, _BOTH, rows), None if status == NEEDS_JUDGING else 1.0
        if drawn is None:
            limits = np.array([test.limits(low)[0], test.limits(high)[1]])
        else:
            limits = diffs.mean() + test.reach_under(drawn)
            if status == NEEDS_JUDGING:
                likely, certainty = early.likeliest(test.statuses(drawn))
                status = likely if certainty >= early.SURE else status
    check = Check(
        label,
        group,
        len(diffs),
        int(np.count_nonzero(diffs)),
        float(diffs.mean()),
        contest.within_range(label, limits),
        (float(low.mean()), float(high.mean())),
        status,
        margin,
        certainty=certainty,
    )
    if status != INCONCLUSIVE:
        return check
    if (high > low).any() and contest.drawn(label, _BOTH, rows) is None:  # open results could move both figures far
        return replace(check, margin_needed=test.margin_needed(low))
    return replace(check, margin_needed=test.margin_needed(diffs), queries_needed=test.queries_needed(diffs))


def _on_rare_losses(check: Check) -> list[Note]:
    text = (
        f"The scores differ on only {counted(check.changed, 'query')}. A loss that strikes fewer than about "
        f"{min(3 / check.queries, 1):.0%} of queries could be missing from these {check.queries:,}."
    )
    return [note("caution", text)] if check.status == PASS and check.changed < paired.FEWEST else []
