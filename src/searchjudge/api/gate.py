"""May this change ship?"""

import math
from collections.abc import Sequence
from typing import Unpack, get_args

from searchjudge.api.calls import public
from searchjudge.api.keywords import Input, Keyed, ReadingOptions
from searchjudge.api.todo import Judgeable, finished, guard_todo
from searchjudge.choices import Ties, UnjudgedInGates
from searchjudge.disk import FilePath
from searchjudge.errors import InputError, Voice, one_of
from searchjudge.evaluation.contest import DEFAULT_MEASURES, Contest
from searchjudge.evaluation.gating import gate_of, protected
from searchjudge.formats.files import is_path
from searchjudge.formats.options import Reading
from searchjudge.inputs.loading import load, options_for
from searchjudge.inputs.slices import groups_of
from searchjudge.measures.names import Names, parse_all
from searchjudge.render.gates import parts
from searchjudge.render.views import Part
from searchjudge.results import verdicts
from searchjudge.statistics.verdicts import checked_alpha


class Gate(Judgeable, verdicts.Gate):
    """A `Check` for each measure and group, and the worst of them as `status`. It is true only if it passed.

    >>> result = sj.gate("examples/two-engines.csv", margin=0.1)
    >>> result.status, result.exit_status, result.checks[0].queries, result.write_todo("todo.csv")["pairs"]
    ('inconclusive', 4, 2, 0)
    """

    def _parts(self, digits: int, voice: Voice) -> list[Part]:
        return parts(self, digits, voice)


class GateOptions(ReadingOptions, total=False):
    """The keywords of `gate`."""

    alpha: float
    groups: Keyed | None
    protect: str | Sequence[str]
    unjudged: UnjudgedInGates
    ties: Ties
    queries: Keyed | None
    docs: Keyed | None
    todo: FilePath | None
    force: bool


@public
def gate(
    judgments: Input,
    baseline: Input | None = None,
    candidate: Input | None = None,
    measures: Names = None,
    *,
    margin: float,
    alpha: float = 0.05,
    groups: Keyed | None = None,
    protect: str | Sequence[str] = (),
    unjudged: UnjudgedInGates = "auto",
    ties: Ties = "id",
    queries: Keyed | None = None,
    docs: Keyed | None = None,
    todo: FilePath | None = None,
    force: bool = False,
    **options: Unpack[ReadingOptions],
) -> Gate:
    """Decide whether the candidate is surely no more than a margin below the baseline, on each measure.

    judgments, groups, ties: as for `evaluate`.
    baseline, candidate: the two runs. With neither, the two in the judgments' own sheet.
    margin: the largest drop that may ship.
    alpha: the chance of error on each side.
    protect: the groups that must each pass too. With `groups` alone, all must.
    measures, unjudged, queries, docs, todo, force: as for `compare`.
    options: see `ReadingOptions`.

    >>> sj.gate({"q": ["a"]}, {"q": ["a", "b"]}, {"q": ["a", "b"]}, margin=0.01).passed
    True
    """
    if not 0 <= margin < math.inf:
        raise InputError(
            f"is {margin}, but must be 0 or more: the largest drop that may ship, such as 0.01.", subject="margin"
        )
    one_of("unjudged", unjudged, get_args(UnjudgedInGates))
    parsed, alpha = parse_all(measures, DEFAULT_MEASURES), checked_alpha(alpha)
    reading, given = Reading(options_for(parsed, options)), [each for each in (baseline, candidate) if each is not None]
    guard_todo(todo, [judgments, *given, groups, queries, docs], reading.options, force=force)
    runs = given if all(map(is_path, given)) else dict(zip(("baseline", "candidate"), given, strict=False))
    inputs = load(judgments, runs, reading, queries=queries, docs=docs, only_these_runs=len(given) == 2)
    slices = protected(groups_of(inputs, groups), [protect] if isinstance(protect, str) else protect)
    contest = Contest(inputs.judgments, inputs.runs, parsed, unjudged=unjudged, ties=ties)
    return finished(Gate, gate_of(contest, slices, margin, alpha), inputs, todo)


@public
def assert_no_regression(
    judgments: Input,
    baseline: Input,
    candidate: Input,
    measures: Names = None,
    *,
    margin: float,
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
