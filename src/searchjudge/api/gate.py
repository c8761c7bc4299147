"""May this change ship?"""

import math
import os
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Unpack

from searchjudge.api.calls import public
from searchjudge.api.contests import Entry
from searchjudge.api.keywords import Input, Keyed, MeasureOptions, Over
from searchjudge.api.todo import Judgeable, finished, guard_todo
from searchjudge.choices import Ties, Unjudged
from searchjudge.disk import FilePath
from searchjudge.errors import InputError, Voice, at_least
from searchjudge.evaluation.gating import gate_of, protected
from searchjudge.evaluation.rules import Demands
from searchjudge.formats.files import is_path
from searchjudge.inputs.scope import ids_in
from searchjudge.measures.names import Names, parse
from searchjudge.measures.registry import Measure
from searchjudge.render.gates import parts
from searchjudge.render.views import Part
from searchjudge.results import verdicts
from searchjudge.statistics.verdicts import checked_alpha

Margin = float | Mapping[str, float]


class Gate(Judgeable, verdicts.Gate):
    """Its `checks` and further `rules`, and the worst of them as `status`. It is true only if it passed.

    >>> result = sj.gate("examples/two-engines.csv", margin=0.1)
    >>> result.status, result.exit_status, result.checks[0].queries, result.write_todo("todo.csv")["pairs"]
    ('inconclusive', 4, 2, 0)
    """

    def _parts(self, digits: int, voice: Voice) -> list[Part]:
        return parts(self, digits, voice)


class GateOptions(MeasureOptions, total=False):
    """The keywords of `gate`."""

    alpha: float
    groups: Keyed | None
    protect: str | Sequence[str]
    over: Over
    weights: Keyed | None
    must_hold: Keyed | None
    max_newly_empty: int | None
    max_latency: float | None
    max_slowdown: float | None
    changes: int
    seed: int
    unjudged: Unjudged
    ties: Ties
    queries: Keyed | None
    docs: Keyed | None
    todo: FilePath | None
    force: bool


@public
def gate(
    judgments: Input | None = None,
    baseline: Input | None = None,
    candidate: Input | None = None,
    measures: Names = None,
    *,
    margin: Margin,
    scores: Input | None = None,
    alpha: float = 0.05,
    groups: Keyed | None = None,
    protect: str | Sequence[str] = (),
    over: Over = "judged",
    weights: Keyed | None = None,
    must_hold: Keyed | None = None,
    max_newly_empty: int | None = None,
    max_latency: float | None = None,
    max_slowdown: float | None = None,
    changes: int = 0,
    seed: int = 0,
    unjudged: Unjudged = "auto",
    ties: Ties = "id",
    queries: Keyed | None = None,
    docs: Keyed | None = None,
    todo: FilePath | None = None,
    force: bool = False,
    **options: Unpack[MeasureOptions],
) -> Gate:
    """Decide whether the candidate is surely no more than a margin below the baseline, on each measure.

    judgments, over, groups, weights, ties, seed: as for `evaluate`.
    baseline, candidate: the two runs. With neither, the two in the judgments' own sheet.
    margin: the largest drop that may ship, or {measure: margin}, in which "" stands for all the others.
    alpha: the chance of error on each side.
    protect: the groups that must each pass too. With `groups` alone, all must.
    must_hold: queries that must not get worse on any of the measures: a list of ids, or a file.
    max_newly_empty: how many queries may find nothing that found something before.
    max_latency, max_slowdown: the most for the 95th percentile of latency: in milliseconds, and over the baseline's.
    measures, scores, unjudged, changes, queries, docs, todo, force: as for `compare`.
    options: see `MeasureOptions`.

    >>> sj.gate({"q": ["a"]}, {"q": ["a", "b"]}, {"q": ["a", "b"]}, margin=0.01).passed
    True
    """
    at_least(0, max_newly_empty=max_newly_empty, max_latency=max_latency, max_slowdown=max_slowdown, changes=changes)
    named = [name for name in margin if name] if isinstance(margin, Mapping) and "" not in margin else None
    given, alpha = [each for each in (baseline, candidate) if each is not None], checked_alpha(alpha)
    runs = given if all(map(is_path, given)) else dict(zip(("baseline", "candidate"), given, strict=False))
    entry = Entry(
        judgments=judgments,
        runs=runs,
        scores=scores,
        measures=measures or named,
        unjudged=unjudged,
        ties=ties,
        seed=seed,
        over=over,
        groups=groups,
        weights=weights,
        queries=queries,
        docs=docs,
        options=options,
    )
    guard_todo(todo, [*entry.inputs, must_hold], None, force=force)
    inputs, contest, grouped = entry.contest(is_gate=True)
    slices = protected(grouped, [protect] if isinstance(protect, str) else protect)
    is_one_id = isinstance(must_hold, str) and not os.path.exists(must_hold)
    held = [] if must_hold is None else ids_in([must_hold] if is_one_id else must_hold, inputs.reading)
    demands, margins = Demands(held, max_newly_empty, max_latency, max_slowdown), _margins(margin, contest.measures)
    return finished(Gate, gate_of(contest, slices, margins, alpha, demands, changes), inputs, todo)


def _margins(margin: Margin, measures: Sequence[Measure]) -> dict[str, float]:
    given = dict(margin) if isinstance(margin, Mapping) else {"": margin}
    for value in given.values():
        if not isinstance(value, Real) or not 0 <= value < math.inf:
            problem = f"is {value!r}, but must be 0 or more: the largest drop that may ship, such as 0.01."
            raise InputError(problem, subject="margin")
    labelled = {name: each for each in measures for name in (each.label.removeprefix("-"), each.label)}
    keys = {name: name and (labelled.get(name) or parse(name)).column.key for name in given}
    by_key = {keys[name]: float(value) for name, value in given.items()}
    if unused := [name for name in given if name and keys[name] not in {each.column.key for each in measures}]:
        raise InputError(f"names {unused[0]}, which is not among the measures.", subject="margin")
    if lacking := [each.label for each in measures if each.column.key not in by_key and "" not in by_key]:
        raise InputError(f"gives none for {lacking[0]}.", subject="margin")
    return {each.label: by_key.get(each.column.key, by_key.get("", 0)) for each in measures}


@public
def assert_no_regression(
    judgments: Input,
    baseline: Input,
    candidate: Input,
    measures: Names = None,
    *,
    margin: Margin,
    **options: Unpack[GateOptions],
) -> Gate:
    """For tests: raise AssertionError, with the gate's summary, unless the gate passes.

    judgments, baseline, candidate, measures, margin, options: as for `gate`.

    >>> sj.assert_no_regression({"q": ["a"]}, {"q": ["a"]}, {"q": ["b", "a"]}, margin=0.01)
    Traceback (most recent call last):
    AssertionError: INCONCLUSIVE: ...
    """
    __tracebackhide__ = True
    result = gate(judgments, baseline, candidate, measures, margin=margin, **options)
    if not result.passed:
        raise AssertionError(repr(result))
    return result
