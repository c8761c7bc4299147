"""Can judging stop?"""

from typing import Unpack

from searchjudge.api.calls import public
from searchjudge.api.keywords import Input, ReadingOptions
from searchjudge.api.shown import Result, shown_as
from searchjudge.errors import Voice, note
from searchjudge.evaluation.settling import settling_of
from searchjudge.formats.options import Options, Reading
from searchjudge.formats.spelling import respelled_rows
from searchjudge.inputs.dataset import read_dataset
from searchjudge.inputs.given import is_nothing
from searchjudge.inputs.loading import with_runs
from searchjudge.judging.standing import state_of
from searchjudge.measures.names import parse
from searchjudge.render.settling import parts
from searchjudge.render.views import Part
from searchjudge.results import judging


class Settled(Result, judging.Settled):
    """Whether the order of the runs `is_settled`, with its `chance`, the runs' `standings`, and their `verdicts`.

    >>> result = sj.settled("examples/two-engines.csv")
    >>> result.leaders, result.chance
    (['Google'], 1.0)
    """

    def _parts(self, digits: int, voice: Voice) -> list[Part]:
        return parts(self, digits, voice)


@public
def settled(
    judgments: Input,
    runs: Input | None = None,
    measure: str | None = None,
    *,
    seed: int = 0,
    **options: Unpack[ReadingOptions],
) -> Settled:
    """How likely the order of the runs is to hold under full judging, and which verdicts can no longer change.

    judgments, runs: as for `evaluate`. A study remembers its pooled runs, so it needs none.
    measure: by default nDCG at the pool's depth, or at 10.
    seed: for the draws of the unjudged grades.
    options: see `ReadingOptions`.

    >>> sj.settled("examples/two-engines.csv").is_settled
    True
    """
    reading = Reading(Options(**options))
    dataset = read_dataset(judgments, reading, so_far=True)
    study = state_of(dataset)
    parsed, uses_own_runs = parse(str(measure or f"nDCG@{min(study.depth, 10)}")), is_nothing(runs) and dataset.studies
    if not dataset.is_judged or (uses_own_runs and not study.runs):
        why = "The study holds no runs." if dataset.is_judged else "Nothing is judged yet."
        return Settled(parsed.label, study.waiting, notes=[note("empty", why)])
    inputs = with_runs(dataset, study.runs if uses_own_runs else runs, reading)
    provisional = None if study.provisional is None else respelled_rows(study.provisional, inputs.judgments.spelling)
    result = settling_of(
        inputs.judgments,
        inputs.dataset.labels,
        inputs.runs,
        parsed,
        waiting=study.waiting,
        provisional=provisional,
        seed=seed,
    )
    return shown_as(Settled, result, inputs.notes())
