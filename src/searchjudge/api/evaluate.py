"""How good is each run?"""

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol, Unpack, get_args

from searchjudge.api.calls import public
from searchjudge.api.keywords import Input, Keyed, MeasureOptions, Over
from searchjudge.api.shown import Result, shown_as
from searchjudge.api.todo import guard_todo, written
from searchjudge.choices import Ties, UnjudgedInScores
from searchjudge.data.arrays import Array
from searchjudge.data.headers import GROUPS, WEIGHTS
from searchjudge.disk import FilePath
from searchjudge.errors import InputError, Note, Voice, one_of, remedy
from searchjudge.evaluation.scores import scores_of
from searchjudge.evaluation.scoring import MeasuredRun, averages_ties, measure_runs
from searchjudge.formats.options import Reading
from searchjudge.inputs.dataset import read_dataset
from searchjudge.inputs.loading import Inputs, for_scoring, measures_for, options_for, with_marks_on_runs, with_runs
from searchjudge.inputs.matrices import as_pairs
from searchjudge.inputs.scope import ids_in
from searchjudge.inputs.slices import groups_of, held, weights_of
from searchjudge.inputs.texts import described
from searchjudge.measures.names import Names, parse_all
from searchjudge.render.scores import parts
from searchjudge.render.views import Part
from searchjudge.results import scores

if TYPE_CHECKING:
    from searchjudge.evaluation.estimating import Estimate


class DaskClient(Protocol):
    def gather(self, futures: list[object], /) -> object: ...


class Scores(Result, scores.Scores):
    """The scores of one run or several. Index it by run and then by measure, however many runs it holds.

    With one run, the run may be left out. A measure may be spelled in any way.

    >>> gold = {"q1": ["a"], "q2": ["b"]}
    >>> scores = sj.evaluate(gold, {"old": {"q1": ["x", "a"], "q2": ["b"]}, "new": gold}, "RR")
    >>> scores["old"]["RR"], scores["old", "recip_rank"], scores["old"].mean
    (0.75, 0.75, {'RR': 0.75})
    >>> scores.keys(), [name for name, own in scores.items()], scores.best
    (['old', 'new'], ['old', 'new'], {'RR': ['new']})
    >>> scores.subset(["q1"]).means
    {'old': {'RR': 0.5}, 'new': {'RR': 1.0}}
    >>> scores.per_query.columns
    ['run', 'query_id', 'RR']
    """

    def _parts(self, digits: int, voice: Voice) -> list[Part]:
        return parts(self, digits)


class Evaluator:
    """Judgments and measures, prepared once for many runs or a training loop.

    judgments, measures, ties, unjudged, groups, weights, over, queries, docs, seed, options: as for `evaluate`.

    >>> evaluator = sj.Evaluator({"q": ["a"]}, ["RR"])
    >>> [evaluator.evaluate({"q": ranking})["RR"] for ranking in (["a", "b"], ["b", "a"])]
    [1.0, 0.5]
    """

    @public
    def __init__(
        self,
        judgments: Input,
        measures: Names = None,
        *,
        ties: Ties = "id",
        unjudged: UnjudgedInScores = "irrelevant",
        groups: Keyed | None = None,
        weights: Keyed | None = None,
        over: Over = "judged",
        queries: Keyed | None = None,
        docs: Keyed | None = None,
        seed: int = 0,
        **options: Unpack[MeasureOptions],
    ) -> None:
        self._measures = parse_all(measures)
        self._average = averages_ties(ties, self._measures)
        self._estimates = one_of("unjudged", unjudged, get_args(UnjudgedInScores)) == "estimate"
        self._seed = seed
        self._reading = Reading(options_for(self._measures, options))
        self._dataset = read_dataset(
            judgments, self._reading, queries=queries, docs=docs, fill_with_labels=not self._estimates
        )
        self._measures = measures_for(self._dataset.judgments, measures, self._measures)
        self._over = over if isinstance(over, str) and not os.path.exists(over) else ids_in(over, self._reading)
        self._groups, self._weights = held(groups, GROUPS, self._reading), held(weights, WEIGHTS, self._reading)

    @public
    def evaluate(
        self, run: Input | None = None, *, per_query: bool = False, cluster: str | DaskClient | None = None
    ) -> Scores:
        """Score one run or several. Nothing of them is kept for the next call.

        run, per_query, cluster: as for `evaluate`.
        """
        reading = Reading(self._reading.options, self._reading.matched_columns)
        return self._evaluate(run, reading, cluster, per_query=per_query)

    def _evaluate(
        self, run: object, reading: Reading, cluster: object, *, per_query: bool, todo: FilePath | None = None
    ) -> Scores:
        measured: list[MeasuredRun] = []
        if cluster is None:
            inputs = for_scoring(with_runs(self._dataset, run, reading), self._over)
        else:
            inputs, measured = self._on_cluster(cluster, run, reading)
        groups, weights = groups_of(inputs, self._groups), weights_of(inputs, self._weights)
        if estimate := self._estimate(inputs, weights) if self._estimates else None:
            measured = estimate.measured
        elif cluster is None:
            measured = measure_runs(inputs.judgments, inputs.runs, self._measures, average=self._average)
        result = scores_of(
            inputs.judgments,
            measured,
            self._measures,
            groups=groups,
            weights=weights,
            show_queries=per_query,
            estimate=estimate,
        )
        notes: list[Note] = []
        if estimate:
            pairs, size = estimate.todo(result.values[measured[0].name])
            result = replace(result, to_judge=pairs, next_round=size)
            notes = [] if todo is None else written(described(inputs, pairs), size, inputs.judgments.top_grade, todo)
        return shown_as(Scores, result, inputs.notes(), notes)

    def _estimate(self, inputs: Inputs, weights: Array | None) -> "Estimate":
        from searchjudge.evaluation.estimating import estimate_runs

        judgments, labels = inputs.judgments, inputs.dataset.labels
        return estimate_runs(
            judgments, labels, inputs.runs, self._measures, average=self._average, seed=self._seed, weights=weights
        )

    def _on_cluster(self, cluster: object, shards: object, reading: Reading) -> tuple[Inputs, list[MeasuredRun]]:
        from searchjudge.cluster import measure_shards

        if self._estimates or self._over == "all" or self._dataset.judgments.evidence is not None:
            raise InputError("works with no estimates, no evidence, and not over all queries.", subject="cluster")
        inputs = Inputs(self._dataset, [], reading)
        return measure_shards(cluster, inputs, shards, self._measures, over=self._over, average=self._average)


@public
def evaluate(
    judgments: Input,
    run: Input | None = None,
    measures: Names = None,
    *,
    per_query: bool = False,
    ties: Ties = "id",
    unjudged: UnjudgedInScores = "irrelevant",
    groups: Keyed | None = None,
    weights: Keyed | None = None,
    over: Over = "judged",
    queries: Keyed | None = None,
    docs: Keyed | None = None,
    todo: FilePath | None = None,
    force: bool = False,
    seed: int = 0,
    cluster: str | DaskClient | None = None,
    **options: Unpack[MeasureOptions],
) -> Scores:
    """Score one run or several.

    judgments: a file, a study, a dict, a frame or records, or a list of those.
    run: one such input, a list or a folder of them, or {name: input}. With none, the runs in the judgments' own sheet.
    measures: by default nDCG@10, AP, P@10, R@100, RR and Judged@10; or, for evidence, its own.
    per_query: also show each query when the result is printed.
    ties: "id" orders equal scores by document id, as trec_eval does. "average" gives the mean over all orders.
    unjudged: "irrelevant", or "estimate" to fill in unjudged results from how all the given runs rank them.
    groups, weights: a value for each query: a mapping, a table, or the name of a column in the inputs or in `queries`.
    over: the queries that a mean is over. "judged" ones, and those that found nothing; those judged and "answered" by
        every run; "all" that the runs have; or those of a file or a list.
    queries, docs: a table of the queries, and the documents' text, in which passages and chunks are also found.
    todo, force: with estimates, a sheet or a study for the pairs to judge; and whether to overwrite a sheet.
    seed: for the draws of an estimate.
    cluster: a Dask scheduler's address or client, or "here". Each run is then a file or a folder of shards.
    options: see `MeasureOptions`.

    >>> sj.evaluate({"q1": {"a": 2, "c": 1}}, {"q1": ["b", "a", "c"]}, ["P@2", "RR"]).mean
    {'P@2': 0.5, 'RR': 0.5}
    """
    judgments, run = as_pairs(judgments, run)
    evaluator = Evaluator(
        judgments,
        measures,
        ties=ties,
        unjudged=unjudged,
        groups=groups,
        weights=weights,
        over=over,
        queries=queries,
        docs=docs,
        seed=seed,
        **options,
    )
    if todo is not None and unjudged != "estimate":
        raise InputError(
            "lists the pairs that narrow an estimate.", remedy("To ask for one", unjudged="estimate"), subject="todo"
        )
    guard_todo(todo, [judgments, run, groups, weights, over, queries, docs], evaluator._reading.options, force=force)
    runs: object = run
    if cluster is None:
        evaluator._dataset, runs = with_marks_on_runs(evaluator._dataset, run, evaluator._reading)
    return evaluator._evaluate(runs, evaluator._reading, cluster, per_query=per_query, todo=todo)
