"""Is the difference real?"""

from typing import Unpack

from searchjudge.api.calls import public
from searchjudge.api.contests import Entry, check_estimable
from searchjudge.api.keywords import Input, Keyed, MeasureOptions, Over
from searchjudge.api.todo import Judgeable, finished, guard_todo
from searchjudge.choices import Correction, Test, Ties, Unjudged
from searchjudge.disk import FilePath
from searchjudge.errors import InputError, Voice, at_least
from searchjudge.evaluation.comparing import comparison_of
from searchjudge.measures.names import Names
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
    judgments: Input | None = None,
    runs: Input | None = None,
    measures: Names = None,
    *,
    scores: Input | None = None,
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
    **options: Unpack[MeasureOptions],
) -> Comparison:
    """Compare each run with a baseline, or all runs with each other.

    judgments, runs, ties, over, groups, weights: as for `evaluate`. A query that is pooled but not graded counts too.
    measures: by default nDCG@10 or, for evidence, SpanRecall(chars=2000).
    scores: in place of judgments and runs, per-query values from elsewhere: a table of run, query and a column for each
        measure, or a table for each run. Higher is better; "-name" among the measures turns one round.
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
    options: see `MeasureOptions`.

    >>> (each,) = sj.compare("examples/two-engines.csv", measures="P@10", baseline="Lycos")
    >>> each.candidate, round(each.difference, 2), each.verdict
    ('Google', 0.3, 'no clear difference')
    """
    method = Method.checked(test, correction, alpha, draws, seed)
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
        options=options,
    )
    at_least(0, changes=changes)
    if ppi and unjudged == "estimate":
        raise InputError("cannot be combined with estimates.", subject="ppi")
    if ppi and (groups is not None or weights is not None or not isinstance(over, str) or over != "judged"):
        raise InputError(
            "needs the judged queries to be a plain random sample: no groups, weights or other queries.", subject="ppi"
        )
    check_estimable(ppi or unjudged == "estimate", method.test)
    guard_todo(todo, entry.inputs, None, force=force)
    inputs, contest, grouped = entry.contest(ppi=ppi)
    pairs = contest.pairs(baseline, all_pairs=all_pairs or method.test == "tukey")
    return finished(
        Comparison, comparison_of(contest, pairs, method, ppi=ppi, changes=changes, groups=grouped), inputs, todo
    )
