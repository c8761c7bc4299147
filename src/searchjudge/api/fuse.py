"""One ranking from several."""

import os
from collections.abc import Sequence
from typing import Unpack

from searchjudge.api.calls import public
from searchjudge.api.keywords import Input, RunOptions
from searchjudge.api.run import Run
from searchjudge.choices import FusionMethod, Scaling
from searchjudge.disk import FilePath
from searchjudge.errors import at_least
from searchjudge.formats.files import stem
from searchjudge.formats.options import Options, Reading
from searchjudge.formats.write import format_of, write, write_trec
from searchjudge.inputs.converting import rows_of_run
from searchjudge.inputs.fusing import fused
from searchjudge.inputs.loading import load_runs
from searchjudge.inputs.outputs import guard
from searchjudge.ranking.fusion import Recipe


@public
def fuse(
    runs: Input,
    output: FilePath | None = None,
    *,
    method: FusionMethod = "rrf",
    run_weights: Sequence[float] | None = None,
    scaling: Scaling | None = None,
    rrf_k: float | None = None,
    depth: int | None = None,
    force: bool = False,
    **options: Unpack[RunOptions],
) -> Run:
    """Make one run from several. A run that lacks a result adds nothing to it.

    runs: a list or a folder of them, or {name: input}.
    output: also write it to this file.
    method: "rrf" adds up 1 / (rrf_k + rank), and "sum" the scaled scores. "mnz" is that times the runs that have it.
    run_weights: one for each run. By default all are 1.
    scaling: of each query's scores, for "sum" and "mnz". By default "min-max".
    rrf_k: by default 60.
    depth: keep only so many results for each query.
    force: overwrite the output.
    options: see `RunOptions`.

    >>> runs = {"words": {"q": {"a": 9, "b": 7, "c": 1}}, "dense": {"q": {"b": 0.8, "c": 0.3}}}
    >>> sj.fuse(runs, method="sum").to_dict()
    {'q': {'b': 1.75, 'a': 1.0, 'c': 0.0}}
    """
    recipe = Recipe.checked(method, scaling, rrf_k)
    reading = Reading(Options(keeps_rows=recipe.needs_scores, **options))
    at_least(1, depth=depth)
    guard(output, [runs], reading.options, force=force)
    name = method if output is None else stem(os.fspath(output))
    run = fused(load_runs(runs, reading).runs, recipe, run_weights, name, depth)
    if output is not None and format_of(output) == "trec" and run.details is None and not run.empty:
        run.notes += write_trec((block.top(None) for block in run.blocks), output)
    elif output is not None:
        run.notes += write(rows_of_run(run)[0].drop("run"), output, links="links" in run.spelling)
    return Run._of(run, None)
