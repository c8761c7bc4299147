"""How alike are two runs?"""

from statistics import fmean
from typing import Unpack

from searchjudge.api.calls import public
from searchjudge.api.keywords import Input, RunOptions
from searchjudge.api.shown import Summary
from searchjudge.errors import InputError, at_least, counted
from searchjudge.evaluation.overlap import overlap_of
from searchjudge.formats.options import Options, Reading
from searchjudge.inputs.loading import load_runs
from searchjudge.render.views import shown


@public
def overlap(
    first: Input,
    second: Input | None = None,
    *,
    p: float = 0.9,
    depth: int | None = None,
    **options: Unpack[RunOptions],
) -> Summary:
    """Rank-biased overlap of two runs: 1 if they rank alike, and 0 if they share nothing.

    first, second: the runs, or one input that holds both.
    p: the nearer to 1, the deeper it looks.
    depth: only the top results.
    options: see `RunOptions`.

    >>> round(sj.overlap({"q": ["a", "b"]}, {"q": ["b", "a"]}, p=0.5)["mean"], 3)
    0.5
    """
    if not 0 < p < 1:
        raise InputError(f"is {p}, but must be between 0 and 1.", subject="p")
    at_least(1, depth=depth)
    inputs = load_runs(first if second is None else [first, second], Reading(Options(**options)))
    values, notes = overlap_of(inputs.runs, p, depth)
    mean, names = fmean(values.values()), " and ".join(run.name for run in inputs.runs)
    message = f"RBO(p={p:g}) of {names} is {shown(mean, 4)}, the mean of {counted(len(values), 'query')}."
    return Summary(message, {"mean": mean, "per_query": values}, notes=inputs.notes() + notes)
