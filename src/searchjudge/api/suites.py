"""The same runs on several datasets: a paper's main table."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Unpack, get_args

from searchjudge.api.calls import public
from searchjudge.api.compare import Comparison
from searchjudge.api.contests import Entry
from searchjudge.api.evaluate import Scores, evaluate
from searchjudge.api.keywords import Input, MeasureOptions
from searchjudge.api.report import check_page, reported, written_page
from searchjudge.api.shown import Result, Summary, shown_as
from searchjudge.api.todo import finished
from searchjudge.choices import Correction, OverEach, Test, Ties, UnjudgedWithoutEstimates
from searchjudge.disk import FilePath
from searchjudge.errors import InputError, Message, Note, Voice, counted, listed, note, one_of
from searchjudge.evaluation import reporting
from searchjudge.evaluation.comparing import comparison_of
from searchjudge.evaluation.contest import DEFAULT_MEASURES, Contest
from searchjudge.evaluation.suites import verdicts_on_average
from searchjudge.inputs.loading import Inputs
from searchjudge.inputs.outputs import guard
from searchjudge.inputs.suites import checked, within
from searchjudge.measures.names import Names
from searchjudge.render.suites import parts, tables
from searchjudge.render.views import Part
from searchjudge.results import result, suites
from searchjudge.statistics.verdicts import Method

Datasets = Mapping[str, tuple[Input, Input | None]]


class Suite(Result, suites.Suite):
    """The `means` on each dataset, and their `average`. Index it by a dataset for its own `Scores` or `Comparison`.

    >>> suite = sj.evaluate_datasets({"a": ({"q": ["x"]}, {"q": ["x"]}), "b": ({"q": ["x"]}, {"q": ["y", "x"]})}, "RR")
    >>> suite.average, suite["b"].mean, suite.verdicts
    ({'run': {'RR': 0.75}}, {'RR': 0.5}, [])
    """

    def __getitem__(self, dataset: str) -> Scores | Comparison:
        return (
            shown_as(Scores, self.scores[dataset]) if self.scores else shown_as(Comparison, self.comparisons[dataset])
        )

    def _parts(self, digits: int, voice: Voice) -> list[Part]:
        return parts(self, digits)

    def _parts_for_a_paper(self, digits: int, voice: Voice) -> list[Part]:
        return list(tables(self, digits))


@public
def evaluate_datasets(
    datasets: Datasets,
    measures: Names = None,
    *,
    per_query: bool = False,
    ties: Ties = "id",
    over: OverEach = "judged",
    **options: Unpack[MeasureOptions],
) -> Suite:
    """Score the runs on each dataset, and average those scores so that each dataset counts equally.

    datasets: {name: (judgments, runs)}, each as for `evaluate`. A run has the same name in each, apart
        from the dataset's own.
    measures: by default nDCG@10.
    per_query, ties, over: as for `evaluate`.
    options: see `MeasureOptions`.

    >>> sj.evaluate_datasets({"one": ({"q": ["x"]}, {"bm25": {"q": ["x"]}})}).means
    {'one': {'bm25': {'nDCG@10': 1.0}}}
    """
    one_of("over", over, get_args(OverEach))
    scores: dict[str, Any] = {}
    for name, (judgments, runs) in checked(datasets).items():
        with within(name):
            scores[name] = evaluate(
                judgments, runs, measures or DEFAULT_MEASURES, per_query=per_query, ties=ties, over=over, **options
            )
    return _with_notes(Suite(next(iter(scores.values())).columns, scores, {}, []), scores)


@public
def compare_datasets(
    datasets: Datasets,
    measures: Names = None,
    *,
    baseline: str | None = None,
    all_pairs: bool = False,
    test: Test = "t",
    correction: Correction = "holm",
    alpha: float = 0.05,
    draws: int | None = None,
    seed: int = 0,
    unjudged: UnjudgedWithoutEstimates = "auto",
    ties: Ties = "id",
    over: OverEach = "judged",
    **options: Unpack[MeasureOptions],
) -> Suite:
    """Compare the runs on each dataset and on the average. The correction is for the comparisons within each of those.

    datasets: as for `evaluate_datasets`.
    measures, baseline, all_pairs, test, correction, alpha, draws, seed, unjudged, ties, over: as for `compare`.
    options: see `MeasureOptions`.

    >>> gold = {n: ["a"] for n in range(8)}
    >>> runs = {"old": {n: ["b", "a"] for n in gold}, "new": gold}
    >>> sj.compare_datasets({"news": (gold, runs), "web": (gold, runs)}, "RR").verdicts[0].verdict
    'better'
    """
    method = Method.checked(test, correction, alpha, draws, seed)
    entered = dict(
        _entered(
            datasets,
            measures=measures,
            unjudged=unjudged,
            ties=ties,
            seed=seed,
            over=over,
            options=options,
        )
    )
    return _compared(entered, baseline, method, all_pairs=all_pairs or test == "tukey")


@public
def report_datasets(
    datasets: Datasets,
    measures: Names = None,
    *,
    output: FilePath,
    title: str = "Search evaluation",
    digits: int = 3,
    baseline: str | None = None,
    test: Test = "t",
    correction: Correction = "holm",
    alpha: float = 0.05,
    draws: int | None = None,
    seed: int = 0,
    unjudged: UnjudgedWithoutEstimates = "auto",
    ties: Ties = "id",
    over: OverEach = "judged",
    **options: Unpack[MeasureOptions],
) -> Summary:
    """Write one web page with the table of `compare_datasets`, and each dataset's own report.

    datasets: as for `evaluate_datasets`.
    measures, output, title, digits, baseline, test, correction, alpha, draws, seed, unjudged, ties, over: as for
        `report`.
    options: see `MeasureOptions`.

    >>> sj.report_datasets({"web": ("examples/two-engines.csv", None)}, output="all.html").message
    'Wrote all.html.'
    """
    from searchjudge.render.page import suite_page

    check_page(output, digits)
    guard(output, [each for pair in checked(datasets).values() for each in pair], force=True)
    method, usual = (
        Method.checked(test, correction, alpha, draws, seed),
        (reporting.DEFAULT_MEASURES, reporting.DEFAULT_FOR_EVIDENCE),
    )
    entered = dict(
        _entered(
            datasets,
            measures=measures,
            usual=usual,
            unjudged=unjudged,
            ties=ties,
            seed=seed,
            over=over,
            options=options,
        )
    )
    if all(len(contest.runs) == 1 for _, contest in entered.values()):
        suite = evaluate_datasets(datasets, next(iter(entered.values()))[1].measures, ties=ties, over=over, **options)
    else:
        suite = _compared(entered, baseline, method, all_pairs=test == "tukey")
        baseline = next(iter(suite.comparisons.values()))[0].baseline
    reports = {name: reported(*each, baseline, method, None, None) for name, each in entered.items()}
    return written_page(suite_page(suite, reports, title, digits), output, suite.notes)


def _entered(datasets: Datasets, **shared: Any) -> Iterator[tuple[str, tuple[Inputs, Contest]]]:
    one_of("over", shared["over"], get_args(OverEach))
    one_of("unjudged", shared["unjudged"], get_args(UnjudgedWithoutEstimates))
    for name, (judgments, runs) in checked(datasets).items():
        with within(name):
            entry = Entry(judgments=judgments, runs=runs, **shared)
            yield name, entry.contest()[:2]


def _compared(
    entered: Mapping[str, tuple[Inputs, Contest]], baseline: str | None, method: Method, *, all_pairs: bool
) -> Suite:
    contests = [contest for _, contest in entered.values()]
    if len({tuple(each.values) for each in contests}) > 1:
        raise InputError("must be named, since only some of the datasets have evidence as gold.", subject="measures")
    shared = [name for name in contests[0].names if all(name in each.names for each in contests)]
    baseline, comparisons = baseline or next(iter(shared), contests[0].names[0]), dict[str, Any]()
    for name, (inputs, contest) in entered.items():
        with within(name):
            found = comparison_of(contest, contest.pairs(baseline, all_pairs=all_pairs), method)
            comparisons[name] = finished(Comparison, found, inputs, None)
    columns = [each.column for each in contests[0].measures]
    return _with_notes(
        Suite(columns, {}, comparisons, verdicts_on_average(contests, baseline, method, all_pairs=all_pairs)),
        comparisons,
    )


def _about(dataset: str, said: Message) -> Note:
    if said.run is not None:
        return Note(replace(said, run=f"{said.run} on {dataset}"))
    return Note(said if said.place else replace(said, text=f"On {dataset}: {said.text}"))


def _with_notes(suite: Suite, results: Mapping[str, result.Result]) -> Suite:
    notes, average = [_about(name, one.message) for name, each in results.items() for one in each.notes], suite.average
    if partial := list(dict.fromkeys(run for own in suite.means.values() for run in own if run not in average)):
        text = f"There is no average for {counted(len(partial), 'run')} that some dataset lacks ({listed(partial)})."
        notes.append(note("missing", f"{text} Give a run the same name in each."))
    return replace(suite, notes=notes)
