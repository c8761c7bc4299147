"""Are these judgments fair to a run that was not pooled?"""

from typing import Unpack

from searchjudge.api.calls import public
from searchjudge.api.keywords import Input, Keyed, ReadingOptions
from searchjudge.api.shown import Result, shown_as
from searchjudge.errors import Voice, at_least
from searchjudge.evaluation.auditing import audit_of
from searchjudge.formats.options import Reading
from searchjudge.inputs.loading import load, options_for
from searchjudge.inputs.slices import teams_of
from searchjudge.measures.names import parse
from searchjudge.render.audits import parts
from searchjudge.render.views import Part
from searchjudge.results import judging


class Audit(Result, judging.Audit):
    """Whether to `trust` the judgments for a new run: "yes", "with care" or "no".

    `runs` has a row for each run, and `bands` one for each band of ranks.

    >>> sj.audit("examples/two-engines.csv").runs.select("run", "place", "place_without_run").rows()
    [('Google', 1, 2), ('Lycos', 2, 2)]
    """

    def _parts(self, digits: int, voice: Voice) -> list[Part]:
        return parts(self, digits)


@public
def audit(
    judgments: Input,
    runs: Input | None = None,
    measure: str = "nDCG@10",
    *,
    groups: Keyed | None = None,
    depth: int | None = None,
    **options: Unpack[ReadingOptions],
) -> Audit:
    """Score each run again without the judgments that only it, or only its team, brought into the pool.

    judgments, runs: as for `evaluate`.
    measure: the one to score.
    groups: each run's team, as a mapping or a table of run and group.
    depth: the pool's depth. By default, the deepest of 100, 50, 20 and 10 to which half of the runs are 98% judged.
    options: see `ReadingOptions`.

    >>> sj.audit("examples/two-engines.csv").trust
    'no'
    """
    at_least(1, depth=depth)
    parsed = parse(str(measure))
    inputs = load(judgments, runs, Reading(options_for([parsed], options)))
    result = audit_of(inputs.judgments, inputs.runs, parsed, teams_of(inputs, groups), depth)
    return shown_as(Audit, result, inputs.notes())
