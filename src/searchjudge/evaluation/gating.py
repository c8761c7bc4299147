"""May this change ship?"""

from collections.abc import Mapping, Sequence

import numpy as np

from searchjudge.data.arrays import Array
from searchjudge.errors import InputError, Note, counted, listed, note, quoted, remedy
from searchjudge.evaluation.contest import Contest
from searchjudge.results.verdicts import Gate
from searchjudge.statistics import paired
from searchjudge.statistics.verdicts import NEEDS_JUDGING, PASS, Check, non_inferiority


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


def gate_of(contest: Contest, groups: Mapping[str, Array], margin: float, alpha: float) -> Gate:
    if len(contest.runs) != 2:
        raise InputError(f"A gate takes a baseline and one candidate, but the runs are {listed(contest.names, 9)}.")
    slices: list[tuple[str | None, Array | slice]] = [(None, slice(None)), *groups.items()]
    checks, notes = list[Check](), contest.notes
    for measure in contest.measures:
        label, same = measure.label, contest.identical(measure)
        bounds = np.concatenate(contest.differences(label, [(0, 1)]))
        if not contest.values[label].any() and not bounds.any():
            raise InputError(
                f"Both runs score 0 on {label} for every query, so the gate would measure nothing. "
                "Check that the runs hold results, and use the same document ids as the judgments.",
                kind="mismatch",
            )
        for group, rows in slices:
            diffs, low, high = bounds[:, rows]
            checks.append(non_inferiority(label, group, diffs, low, high, margin, alpha, same=bool(same[rows].all())))
        if measure is contest.measures[0] and not same.all():
            notes += _on_rare_losses(checks[0])
    undecided = {each.measure: [(0, 1)] for each in checks if each.status == NEEDS_JUDGING}
    return Gate(contest.evidence(undecided), checks, margin, alpha, notes=notes)


def _on_rare_losses(check: Check) -> list[Note]:
    text = (
        f"The scores differ on only {counted(check.changed, 'query')}. A loss that strikes fewer than about "
        f"{min(3 / check.queries, 1):.0%} of queries could be missing from these {check.queries:,}."
    )
    return [note("caution", text)] if check.status == PASS and check.changed < paired.FEWEST else []
