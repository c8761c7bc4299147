"""How good is a run?"""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any, Unpack

from searchjudge.api.details import groups_of, weights_of
from searchjudge.api.inputs import Inputs
from searchjudge.data.arrays import in_threads
from searchjudge.data.runs import MappingRun, Run
from searchjudge.display.curves import Curves
from searchjudge.display.ranks import RankTable, Score, pool_views
from searchjudge.display.scores import Scores
from searchjudge.errors import InputError, counted, one_of, quoted
from searchjudge.evaluation import scoring
from searchjudge.evaluation.scoring import Scored
from searchjudge.formats.options import Options, Reading
from searchjudge.measures.interpolated import LEVELS
from searchjudge.measures.names import Names, parse, parse_all
from searchjudge.measures.registry import Measure
from searchjudge.ranking.hits import Hits
from searchjudge.ranking.join import join


def reading_for(measures: Sequence[Measure], options: Options) -> Reading:
    reading = Reading(**options)
    reading.subtopics = reading.subtopics or any(each.definition.subtopics for each in measures)
    return reading


def score_all(inputs: Inputs, runs: Sequence[Run], measures: Sequence[Measure], average: bool = False) -> list[Scored]:
    def one(run: Run) -> Scored:
        return scoring.score(run.name, inputs.joined(run, average), measures)

    return list(map(one, runs) if isinstance(runs[0], MappingRun) else in_threads(one, runs))


def notes_on(inputs: Inputs, scored: Sequence[Scored], measures: Sequence[Measure]) -> list[str]:
    notes = scoring.judgment_notes(inputs.judgments, measures) + inputs.notes()
    notes += [note for each in scored for note in scoring.run_notes(inputs.judgments, each, measures)]
    return list(dict.fromkeys(notes))


def hole_notes(inputs: Inputs, scored: Sequence[Scored]) -> list[str]:
    """For scores that take unjudged results as irrelevant, where a study left them unjudged on purpose or for now."""
    tops = [each.ranked.top(10) for each in scored if each.ranked is not None and each.samples is None]
    results = sum(int(top.retrieved.sum()) for top in tops) if inputs.has_holes else 0
    if (holes := results - sum(len(top.judged().row) for top in tops)) <= 0:
        return []
    return [
        f"{holes:,} of the {counted(results, 'result')} in the top ten are unjudged, since the study has pairs with no "
        "grade. They count as irrelevant, so these scores may be far too low. `eval --unjudged estimate` fills them in."
    ]


class Evaluator:
    """Judgments and measures, prepared once for many runs or a training loop.

    ties: "id" orders equal scores by document id, as trec_eval does; "average" gives the mean over all orders.
    unjudged: "irrelevant", or "estimate" to fill in unjudged results from how all the given runs rank them.
    groups, weights: a value for each query, as a mapping, a table, or the name of a column in the inputs or `queries`.
    """

    def __init__(
        self,
        judgments: Any,
        measures: Names = None,
        *,
        ties: str = "id",
        unjudged: str = "irrelevant",
        groups: Any = None,
        weights: Any = None,
        queries: Any = None,
        seed: int = 0,
        **options: Unpack[Options],
    ) -> None:
        self.measures = parse_all(measures)
        self._average = scoring.check_ties(ties, self.measures)
        self._estimate = one_of("--unjudged", unjudged, ("irrelevant", "estimate")) == "estimate"
        self._groups, self._weights, self._queries, self._seed = groups, weights, queries, seed
        if judgments is None:
            raise InputError("There are no judgments. Give a path, a dict or a data frame.")
        self._inputs = Inputs(judgments, reading_for(self.measures, options), fill_with_labels=not self._estimate)

    def evaluate(self, run: Any = None, *, per_query: bool = False, cluster: Any = None) -> Scores:
        """Score one run, a list of runs, or {name: run}. With none, score the runs in the judgments' own sheet.

        per_query: also show each query when the result is printed.
        cluster: a Dask scheduler's address or client. Each run is then a file or a folder of shards.
        """
        inputs, measures = self._inputs.again(), self.measures
        extra: list[str] = []
        if cluster is not None:
            from searchjudge.api.cluster import score_shards

            if self._estimate:
                raise InputError("--unjudged estimate does not run on a cluster. Leave one of the two out.")
            scored = score_shards(cluster, inputs, run, measures, self._average)
        elif self._estimate:
            from searchjudge.api.estimating import estimate_all

            scored, extra = estimate_all(inputs, inputs.runs(run), measures, self._average, self._seed)
        else:
            scored = score_all(inputs, inputs.runs(run), measures, self._average)
        groups, weights = (
            groups_of(inputs, self._groups, self._queries),
            weights_of(inputs, self._weights, self._queries),
        )
        scores = Scores(
            inputs.judgments,
            measures,
            scored,
            lambda runs: hole_notes(inputs, runs) + notes_on(inputs, runs, measures) + extra,
            groups,
            weights,
            per_query,
        )
        if inputs.pooled and not self._estimate and inputs.judgments.query_count <= 50 and cluster is None:
            scores.pool = lambda: pool_views(_hits(scored, 1), each_link=False)
        return scores


def evaluate(
    judgments: Any,
    run: Any = None,
    measures: Names = None,
    *,
    per_query: bool = False,
    cluster: Any = None,
    **options: Any,
) -> Scores:
    """Score one run or several. The other keywords are those of `Evaluator`."""
    return Evaluator(judgments, measures, **options).evaluate(run, per_query=per_query, cluster=cluster)


def score(retrieved: Iterable[Any], relevant: Iterable[Any] | Mapping[Any, Any]) -> Score:
    """Precision, recall and F of one list of results, best first, against the relevant ids or {id: grade}."""
    for name, ids in (("retrieved", retrieved), ("relevant", relevant)):
        if (
            isinstance(ids, str | bytes)
            or not isinstance(ids, Iterable)
            or (name == "retrieved" and isinstance(ids, Set))
        ):
            raise InputError(f"{name} must be a list of ids, not {quoted(ids)}.")
    key, results = (
        ids if isinstance(ids, Mapping) or hasattr(ids, "dtype") else list(ids) for ids in (relevant, retrieved)
    )
    inputs = Inputs({"the search": key}, Reading())
    run = inputs.runs({"the search": results})[0]
    scored = scoring.score("retrieved", join(inputs.judgments, run), [])
    notes = notes_on(inputs, [scored], []) if scored.repeats or not inputs.judgments.total(1)[0] else []
    return Score(_hits([scored], 1)["retrieved"], run.top()["doc"].to_list(), notes)


def _hits(scored: Sequence[Scored], rel: float) -> dict[str, Hits]:
    return {each.name: each.ranked.relevant(rel) for each in scored if each.ranked is not None}


def _by_rank(
    judgments: Any, runs: Any, at: Iterable[int] | int | None, rel: float, options: Options
) -> tuple[dict[str, Hits], list[int] | None, Inputs, list[str]]:
    cutoffs = (
        None
        if at is None
        else sorted(
            {
                parse(f"P@{k}").values["k"]
                for k in (at if isinstance(at, Iterable) and not isinstance(at, str) else str(at).split(","))
            }
        )
    )
    measures = [
        replace(parse(f"AP(rel={rel})"), label="AP")
    ]  # it moves with any change of order, so it shows ties that matter
    inputs = Inputs(judgments, Reading(**options))
    scored = score_all(inputs, inputs.runs(runs), measures)
    return _hits(scored, rel), cutoffs or None, inputs, hole_notes(inputs, scored) + notes_on(inputs, scored, measures)


def table(
    judgments: Any,
    runs: Any = None,
    *,
    at: Iterable[int] | int | None = None,
    rel: float = 1,
    **options: Unpack[Options],
) -> RankTable:
    """Precision, recall and F at each rank, or at the cutoffs `at`, for each run and query."""
    hits, cutoffs, inputs, notes = _by_rank(judgments, runs, at, rel, options)
    return RankTable(hits, cutoffs, inputs.pooled, notes)


def curve(
    judgments: Any,
    runs: Any = None,
    *,
    at: Iterable[int] | int | None = None,
    levels: Iterable[float] | None = None,
    rel: float = 1,
    per_query: bool = False,
    **options: Unpack[Options],
) -> Curves:
    """Interpolated precision at recall levels. With `at`, it is interpolated from those cutoffs alone."""
    checked = [float(parse(f"IPrec@{level}").values["recall"]) for level in (LEVELS if levels is None else levels)]
    hits, cutoffs, _, notes = _by_rank(judgments, runs, at, rel, options)
    return Curves(hits, checked, cutoffs, notes, per_query)
