"""May this change ship?"""

import os
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from searchjudge.api.contest import DEFAULT, UNJUDGED, Contest
from searchjudge.api.details import groups_of
from searchjudge.api.inputs import Inputs
from searchjudge.api.scoring import reading_for
from searchjudge.display.gates import Gate
from searchjudge.errors import InputError, counted, listed, one_of, quoted
from searchjudge.formats import load
from searchjudge.formats.options import Options
from searchjudge.measures.names import Names, parse_all
from searchjudge.statistics import paired
from searchjudge.statistics.verdicts import PASS, Method, non_inferiority


def gate(
    judgments: Any,
    baseline: Any = None,
    candidate: Any = None,
    measures: Names = None,
    *,
    margin: float,
    alpha: float = 0.05,
    groups: Any = None,
    protect: str | Sequence[str] = (),
    unjudged: str = "auto",
    ties: str = "id",
    queries: Any = None,
    docs: Any = None,
    todo: str | os.PathLike[str] | None = None,
    force: bool = False,
    **options: Unpack[Options],
) -> Gate:
    """Decide whether the candidate is surely no more than `margin` below the baseline, on each measure.

    groups, protect: the named groups of queries, or with no names all of them, must each pass too.
    """
    if not 0 <= margin < np.inf:
        raise InputError(f"--margin is {margin}, but must be 0 or more: the largest drop that may ship, such as 0.01.")
    one_of("--unjudged", unjudged, UNJUDGED[:3])
    parsed, alpha = parse_all(measures, DEFAULT), Method(alpha=alpha).alpha
    given = [each for each in (baseline, candidate) if each is not None]
    named = (
        given
        if all(isinstance(each, str | os.PathLike) for each in given)
        else dict(zip(("baseline", "candidate"), given, strict=False))
    )
    contest = Contest(Inputs(judgments, reading_for(parsed, options)), named, parsed, unjudged, ties)
    if len(contest.runs) != 2:
        raise InputError(f"A gate takes a baseline and one candidate, but the runs are {listed(contest.names, 9)}.")
    known = groups_of(contest.inputs, groups, queries) or {}
    protect = [protect] if isinstance(protect, str) else protect
    if unknown := [name for name in protect if name not in known]:
        raise InputError(
            f"There is no group {quoted(unknown[0])}. "
            + (f"There are {listed(known, 9)}." if known else "Give the groups with --groups.")
        )
    slices: dict[str | None, Any] = {None: slice(None)} | {name: known[name] for name in protect or known}
    checks = []
    for each in parsed:
        same, bounds = contest.identical(each), np.concatenate(contest.differences(each.label, [(0, 1)]))
        for name, rows in slices.items():
            diffs, low, high = bounds[:, rows]
            checks.append(non_inferiority(each.label, name, diffs, low, high, margin, alpha, bool(same[rows].all())))
        if not contest.values[each.label].any() and not bounds.any():
            raise InputError(
                f"Both runs score 0 on {each.label} for every query, so the gate would measure nothing. "
                "Check that the runs hold results, and use the same document ids as the judgments."
            )
    notes = contest.all_notes()
    if checks[0].status == PASS and checks[0].changed < paired.FEWEST and not same.all():
        notes.append(
            f"The scores differ on only {counted(checks[0].changed, 'query')}. A loss that strikes fewer than about "
            f"{min(3 / checks[0].queries, 1):.0%} of queries could be missing from these {checks[0].queries:,}."
        )
    result = Gate(checks, margin, alpha, contest.evidence(queries, docs), notes)
    if todo is not None:
        load.refuse_input(todo, contest.inputs.reading)
        result.write_todo(todo, force=force)
    return result


def assert_no_regression(
    judgments: Any, baseline: Any, candidate: Any, measures: Names = None, *, margin: float, **options: Any
) -> Gate:
    """For tests: raise AssertionError, with the gate's summary, unless the gate passes."""
    __tracebackhide__ = True
    result = gate(judgments, baseline, candidate, measures, margin=margin, **options)
    if not result.passed:
        raise AssertionError(repr(result))
    return result
