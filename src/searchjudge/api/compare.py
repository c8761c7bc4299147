"""Is the difference real?"""

from typing import Unpack

from searchjudge.api.calls import public
from searchjudge.api.keywords import Input, Keyed, Over, ReadingOptions
from searchjudge.api.todo import Judgeable, check_estimable, check_scope, finished, guard_todo
from searchjudge.choices import Correction, Test, Ties, Unjudged
from searchjudge.disk import FilePath
from searchjudge.errors import InputError, Voice, at_least
from searchjudge.evaluation.comparing import comparison_of
from searchjudge.evaluation.contest import DEFAULT_MEASURES, Contest
from searchjudge.formats.options import Reading
from searchjudge.inputs.loading import load, options_for
from searchjudge.inputs.slices import groups_of, weights_of
from searchjudge.measures.names import Names, parse_all
from searchjudge.render.comparisons import means_view, parts
from searchjudge.render.views import Part
from searchjudge.results import verdicts
from searchjudge.statistics.verdicts import Method


class Comparison(Judgeable, verdicts.Comparison):
    """A `Verdict` for each pair of runs and measure. Index it, or loop over it.

    >>> judgments = {query: {"a": 1, "b": 0} for query in range(8)}
    >>> runs = {"old": {query: ["b", "a"] for query in range(8)}, "new": {query: ["c", "a"] for query in range(8)}}
    >>> result = sj.compare(judgments, runs, "RR")
    >>> result.verdict, result[0].bounds, result.changes()
    ('needs judging', (0.0, 0.5), [])
    >>> result.todo.row(0), result.write_todo("todo.csv")["pairs"]
    (('0', 'c'), 8)
    """

    def _parts(self, digits: int, voice: Voice) -> list[Part]:
        return parts(self, digits, voice)

    def _parts_for_a_paper(self, digits: int, voice: Voice) -> list[Part]:
        return [means_view(self, digits)]


@public
def compare(
    judgments: Input,
    runs: Input | None = None,
    measures: Names = None,
    *,
    baseline: str | None = None,
    all_pairs: bool = False,
    test: Test = "t",
    correction: Correction = "holm",
    alpha: float = 0.05,
    draws: int | None = None,
    seed: int = 0,
    unjudged: Unjudged = "auto",
    ties: Ties = "id",
    over: Over = "judged",
    groups: Keyed | None = None,
    weights: Keyed | None = None,
    ppi: bool = False,
    changes: int = 0,
    queries: Keyed | None = None,
    docs: Keyed | None = None,
    todo: FilePath | None = None,
    force: bool = False,
    **options: Unpack[ReadingOptions],
) -> Comparison:
    """Compare each run with a baseline, or all runs with each other.

    judgments, runs, ties, over, groups, weights: as for `evaluate`. A query that is pooled but not graded counts too.
    measures: by default nDCG@10.
    baseline: the run to compare with, if not the first.
    all_pairs: compare every run with every other.
    test: the paired test. "tukey" takes all pairs.
    correction: for several comparisons on one measure.
    alpha: the significance level.
    draws, seed: for the randomised tests. By default 10,000 draws, or more for many pairs.
    unjudged: "bounds" says "needs judging" where unjudged results could change the verdict, "irrelevant" scores them 0,
        and "estimate" decides from a sample of them. "auto" is "bounds" unless the judgments are an answer key.
    ppi: combine `model_labels` on all queries with the judgments on a random sample of them.
    changes: how many of the largest losses and gains to show, with their documents.
    queries, docs: their text, for display and for the sheet.
    todo: a sheet to write of the pairs to judge, or a study to queue them in.
    force: overwrite it.
    options: see `ReadingOptions`.

    >>> (each,) = sj.compare("examples/two-engines.csv", measures="P@10", baseline="Lycos")
    >>> each.candidate, round(each.difference, 2), each.verdict
    ('Google', 0.3, 'no clear difference')
    """
    method, parsed = Method.checked(test, correction, alpha, draws, seed), parse_all(measures, DEFAULT_MEASURES)
    at_least(0, changes=changes)
    if ppi and unjudged == "estimate":
        raise InputError("cannot be combined with estimates.", subject="ppi")
    if ppi and (groups is not None or weights is not None or not isinstance(over, str) or over != "judged"):
        raise InputError(
            "needs the judged queries to be a plain random sample: no groups, weights or other queries.", subject="ppi"
        )
    check_scope(over, unjudged)
    check_estimable(keeps_labels_apart := ppi or unjudged == "estimate", method.test)
    reading = Reading(options_for(parsed, options))
    guard_todo(todo, [judgments, runs, queries, docs, over, groups, weights], reading.options, force=force)
    inputs = load(
        judgments,
        runs,
        reading,
        queries=queries,
        docs=docs,
        fill_with_labels=not keeps_labels_apart,
        over=None if ppi else over,
        open_queries=unjudged != "irrelevant",
    )
    contest = Contest(
        inputs.judgments,
        inputs.runs,
        parsed,
        unjudged=unjudged,
        ties=ties,
        labels=inputs.dataset.labels,
        seed=seed,
        weights=weights_of(inputs, weights),
    )
    pairs = contest.pairs(baseline, all_pairs=all_pairs or method.test == "tukey")
    return finished(
        Comparison,
        comparison_of(contest, pairs, method, ppi=ppi, changes=changes, groups=groups_of(inputs, groups)),
        inputs,
        todo,
    )
