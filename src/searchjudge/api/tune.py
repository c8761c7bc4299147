"""Which run, or which mix, is best, and how much of that is luck?"""

from typing import TYPE_CHECKING, Unpack, get_args

from searchjudge.api.calls import public
from searchjudge.api.contests import Entry
from searchjudge.api.keywords import Input, Keyed, MeasureOptions, Over
from searchjudge.api.plotting import saved, warn
from searchjudge.api.shown import Result, shown_as
from searchjudge.api.todo import guard_todo, written
from searchjudge.choices import FusionMethod, Scaling, Ties, UnjudgedWithoutEstimates
from searchjudge.disk import FilePath
from searchjudge.errors import InputError, Voice, at_least, one_of, remedy
from searchjudge.evaluation.particulars import evidence_of
from searchjudge.evaluation.tuning import Mixes, mixed, tuning_of
from searchjudge.inputs.fusing import with_scores
from searchjudge.inputs.outputs import guard
from searchjudge.inputs.texts import described
from searchjudge.measures.names import Names
from searchjudge.measures.registry import reach_of
from searchjudge.ranking.fusion import Recipe
from searchjudge.render.tuning import parts
from searchjudge.render.views import Part
from searchjudge.results import tuning
from searchjudge.statistics.verdicts import Method, checked_alpha

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Tuning(Result, tuning.Tuning):
    """The `best` setting, its `apparent` mean, the `held_out` mean, and that one's `gain` over the baseline.

    `rivals` are the settings that judging could put first. `run_weights` are those of the best mix.

    >>> runs = {"k=1": {n: ["b", "a"] for n in range(10)}, "k=2": {n: ["a", "b"] for n in range(10)}}
    >>> result = sj.tune({n: ["a"] for n in range(10)}, runs, "RR")
    >>> result.best, result.held_out, result.verdict, result.plot("tuning.svg").axes[0].get_xlabel()
    ('k=2', 1.0, 'better', 'k')
    """

    def _parts(self, digits: int, voice: Voice) -> list[Part]:
        return parts(self, digits)

    @public
    def plot(self, path: FilePath | None = None) -> "Figure":
        """A matplotlib figure of the score against the setting.

        path: also save it there, as .svg, .png or .pdf.
        """
        guard(path, [self], force=True)
        warn(saved(figure := _figure(self), path))
        return figure


def _figure(result: tuning.Tuning) -> "Figure":
    from searchjudge.render import plots  # it loads matplotlib

    return plots.tuning(result)


@public
def tune(
    judgments: Input | None = None,
    runs: Input | None = None,
    measures: Names = None,
    *,
    scores: Input | None = None,
    fuse: FusionMethod | None = None,
    scaling: Scaling | None = None,
    rrf_k: float | None = None,
    step: float | None = None,
    folds: int = 5,
    baseline: str | None = None,
    alpha: float = 0.05,
    seed: int = 0,
    unjudged: UnjudgedWithoutEstimates = "auto",
    ties: Ties = "id",
    over: Over = "judged",
    groups: Keyed | None = None,
    weights: Keyed | None = None,
    queries: Keyed | None = None,
    docs: Keyed | None = None,
    output: FilePath | None = None,
    todo: FilePath | None = None,
    force: bool = False,
    **options: Unpack[MeasureOptions],
) -> Tuning:
    """Choose among runs, or among mixes of them, and score the choice by cross-validation over the queries.

    measures: the one to go by. By default as for `compare`.
    fuse: search the runs' weights under this method, and not the runs themselves.
    scaling, rrf_k: as for `fuse`.
    step: between the weights that are tried. By default 0.1, or more for over four runs.
    folds: how many parts the queries are cut into. Each is scored by the choice that the others make.
    baseline: the run to beat. By default the first or, with `fuse`, the best one by itself.
    seed: for the folds.
    groups: each is spread evenly over the folds, and gets its own held-out score.
    output: a plot to write, as .svg, .png or .pdf.
    judgments, runs, scores, alpha, unjudged, ties, over, weights, queries, docs, todo, force: as for `compare`.
    options: see `MeasureOptions`.

    >>> words = {n: {"a": 3, "x": 4, "y": 0} for n in range(10)}
    >>> dense = {n: {"a": 3, "y": 4, "x": 0} for n in range(10)}
    >>> result = sj.tune({n: ["a"] for n in range(10)}, {"words": words, "dense": dense}, "RR", fuse="sum")
    >>> result.run_weights, result.held_out, result.baseline_mean
    ({'words': 0.3, 'dense': 0.7}, 1.0, 0.5)
    """
    one_of("unjudged", unjudged, get_args(UnjudgedWithoutEstimates))
    at_least(0, seed=seed)
    method, mixes = Method(alpha=checked_alpha(alpha), seed=seed), Mixes()
    recipe = Recipe.checked(fuse, scaling, rrf_k) if fuse else None
    for name, value in {"scaling": scaling, "rrf_k": rrf_k, "step": step}.items():
        if value is not None and recipe is None:
            raise InputError("is for a search of weights.", remedy("To ask for one", fuse="sum"), subject=name)
    entry = Entry(
        judgments=judgments,
        runs=runs,
        scores=scores,
        measures=measures,
        unjudged=unjudged,
        ties=ties,
        seed=seed,
        over=over,
        groups=groups,
        weights=weights,
        queries=queries,
        docs=docs,
        options={**options, "keeps_rows": bool(recipe and recipe.needs_scores)},
    )
    if recipe and entry.has_scores:
        raise InputError("needs runs, and not their scores.", subject="fuse")
    guard_todo(todo, entry.inputs, None, force=force)
    guard(output, entry.inputs, force=True)
    if recipe:
        inputs = entry.loaded()
        fused, mixes = mixed(inputs.judgments, with_scores(inputs.runs, recipe), recipe, step, reach_of(entry.parsed))
        contest, grouped = entry.contest_of(inputs, [*inputs.runs, *fused])
    else:
        inputs, contest, grouped = entry.contest()
    if len(contest.measures) > 1:
        labels = [each.label for each in contest.measures]
        raise InputError("must be just one, to choose by.", subject="measures", choices=labels)
    result, undecided = tuning_of(contest, mixes, baseline, folds, method, grouped or {})
    notes = [] if output is None else saved(_figure(result), output)
    if todo is not None:
        pairs = evidence_of(contest, {result.measure: undecided}).todo
        notes += written(described(inputs, pairs), None, inputs.judgments.top_grade, todo)
    return shown_as(Tuning, result, inputs.notes(), notes)
