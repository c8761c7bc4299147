"""Is the difference real, and may this change ship?"""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any, Unpack

import numpy as np
import polars as pl

from searchjudge.api.inputs import Inputs
from searchjudge.api.scoring import notes_on, reading_for, score_all
from searchjudge.data.arrays import Array, in_threads
from searchjudge.data.judgments import UNLISTED
from searchjudge.data.runs import Run
from searchjudge.display.comparisons import Comparison, Evidence, Gate
from searchjudge.errors import InputError, counted, listed, one_of, quoted
from searchjudge.evaluation import scoring
from searchjudge.evaluation.scoring import Scored
from searchjudge.formats.options import Options
from searchjudge.measures.names import Names, parse_all
from searchjudge.measures.registry import Measure
from searchjudge.ranking.hits import Ranked
from searchjudge.statistics import paired
from searchjudge.statistics.bounds import Holes, alike, open_depth
from searchjudge.statistics.verdicts import PASS, Estimator, Method, decide, non_inferiority, plain_mean

UNJUDGED = ("auto", "bounds", "irrelevant", "estimate")
DEFAULT = ("nDCG@10",)


class Contest:
    """Runs scored on the same queries, with the unjudged results near their tops."""

    def __init__(
        self, inputs: Inputs, runs: Any, measures: Sequence[Measure], unjudged: str, ties: str, seed: int = 0
    ) -> None:
        for each in measures:
            if each.definition.summary != "mean":
                raise InputError(f"{each.label} is not a mean of queries, so it cannot be tested. Compare AP or Hits.")
            if each.definition.lower_is_better:
                raise InputError(
                    f"A lower {each.label} is better, so a verdict would point the wrong way. See it with `eval`."
                )
        self.inputs, self.measures, self.runs = inputs, measures, inputs.runs(runs)
        self.names = [run.name for run in self.runs]
        self.notes: list[str] = []
        self.holes: dict[str, Holes] = {}
        average, judgments = scoring.check_ties(ties, measures), inputs.judgments
        self._average = average
        if one_of("--unjudged", unjudged, UNJUDGED) == "auto" and judgments.is_answer_key:
            unjudged = "irrelevant"
            self.notes.append(
                "The judgments list only relevant documents, so they are taken as an answer key: an unlisted result "
                "is irrelevant. If such results are merely unjudged, pass --unjudged bounds."
            )
        if unjudged == "estimate":
            from searchjudge.api.estimating import estimate_all

            self.scored, self.notes = estimate_all(inputs, self.runs, measures, average, seed)
        elif unjudged == "irrelevant":
            self.scored = score_all(inputs, self.runs, measures, average)
        else:
            self.scored = self._score_with_holes(average)
        self.values = {each.label: np.array([run.values[each.label] for run in self.scored]) for each in measures}

    @cached_property
    def tops(self) -> list[pl.DataFrame]:
        depth = max(10, *map(open_depth, self.measures))
        return list(in_threads(lambda run: run.top(depth, with_ties=self._average), self.runs))

    def _score_with_holes(self, average: bool) -> list[Scored]:
        extended = self.inputs.judgments.including(pl.concat(self.tops))

        def one(run: Run) -> tuple[Ranked, Scored]:
            joined = self.inputs.joined(run, average, extended)
            whole, joined.ranked = joined.ranked, joined.ranked.where(joined.ranked.grade > UNLISTED)
            return whole, scoring.score(run.name, joined, self.measures)

        rankings, scored = zip(*in_threads(one, self.runs), strict=True)
        self.holes = {each.label: Holes(each, rankings) for each in self.measures}
        deep = [label for label, holes in self.holes.items() if len(holes.rows) and holes.depth != holes.measure.cutoff]
        if deep:
            self.notes.append(
                f"For {', '.join(deep)}, only unjudged results in the top 10 count as open. Deeper ones count as irrelevant."
            )
        return list(scored)

    def pairs(self, baseline: str | None, all_pairs: bool) -> list[tuple[int, int]]:
        if len(self.runs) < 2:
            raise InputError(f"A comparison needs two runs or more, but there is only {quoted(self.names[0])}.")
        if baseline is not None and baseline not in self.names:
            raise InputError(f"The baseline {quoted(baseline)} is not among the runs: {listed(self.names, 9)}.")
        first = 0 if baseline is None else self.names.index(baseline)
        order = [first, *(at for at in range(len(self.runs)) if at != first)]
        return list(combinations(order, 2)) if all_pairs else [(first, at) for at in order[1:]]

    def differences(self, label: str, pairs: Sequence[tuple[int, int]]) -> tuple[Array, Array, Array]:
        """For each pair and query: the difference today, and the least and the most that judging could make it."""
        diffs = paired.differences(self.values[label], *np.transpose(pairs))
        holes = self.holes.get(label)
        if holes is None or not len(holes.rows):
            return diffs, diffs, diffs
        low, high = np.stack([holes.between(*pair, known) for pair, known in zip(pairs, diffs, strict=True)], axis=1)
        return diffs, low, high

    def identical(self, measure: Measure) -> Array:
        """For each query, whether the first two runs rank the same documents alike, as far as the measure looks."""
        judgments, depth = self.inputs.judgments, measure.cutoff or 10
        first, second = (top.filter(pl.col("rank") <= depth).drop("score") for top in self.tops)
        differing = pl.concat([first, second]).unique(keep="none")["query"]
        rankings = (
            self.holes[measure.label].rankings if self.holes else [run.ranked for run in self.scored if run.ranked]
        )
        return alike(rankings[0], rankings[1], measure) & ~judgments.queries.is_in(differing.implode()).to_numpy()

    def open_count(self, label: str, pair: tuple[int, int]) -> int:
        return int(self.holes[label].own(*pair).sum()) if self.holes else 0

    def todo(self, undecided: Iterable[tuple[str, str, str]]) -> pl.DataFrame:
        """Every open pair, with those that sway the undecided (measure, baseline, candidate) most coming first."""
        frames = [pl.DataFrame(schema={"query": pl.String, "doc": pl.String, "sway": pl.Float64})]
        undecided = list(undecided)
        for label, holes in self.holes.items() if undecided else ():
            sway = np.zeros(len(holes.rows))
            for measure, *names in undecided if len(holes.rows) else ():
                sway += holes.sway(*map(self.names.index, names)) * (measure == label)
            frames.append(holes.judgments.to_frame()[holes.rows].select("query", "doc", sway=sway))
        total = pl.concat(frames).group_by("query", "doc", maintain_order=True).sum()
        return total.sort(pl.col("sway").round(12), descending=True, maintain_order=True).drop("sway")

    def evidence(self, queries: Any, docs: Any) -> Evidence:
        return Evidence(
            self.inputs.judgments,
            self.names,
            self.values,
            top=lambda name: self.tops[self.names.index(name)],
            describe=lambda pairs: self.inputs.described(pairs, queries, docs),
            todo=self.todo,
        )

    def all_notes(self) -> list[str]:
        return notes_on(self.inputs, self.scored, self.measures) + self.notes


def _with_estimates(contest: Contest, label: str, pairs: Sequence[tuple[int, int]]) -> Estimator:
    """The variance between queries within each draw of the grades, plus the variance between draws."""
    samples = [each.samples[label] for each in contest.scored if each.samples]
    drawn = (samples[second] - samples[first] for first, second in pairs)
    error = np.sqrt([np.mean(paired.standard_error(each) ** 2) + each.mean(axis=1).var() for each in drawn])
    return lambda diffs: (diffs.mean(axis=1), np.where(error < paired.NOISE, 0, error), diffs.shape[1] - 1)


def _with_labels(contest: Contest, measure: Measure, pairs: Sequence[tuple[int, int]], ties: str) -> Estimator:
    """Prediction-powered inference: the judged queries are a random sample of those that the model labelled."""
    labels = contest.inputs.labels
    if labels is None:
        raise InputError("--ppi needs --model-labels, with the model's labels for all the queries.")
    sample = labels.place_of(contest.inputs.judgments.queries)
    if (sample < 0).any():
        lacking = listed(contest.inputs.judgments.queries.filter(sample < 0))
        raise InputError(
            f"--ppi needs the model's labels for the judged queries too, but there are none for {lacking}."
        )
    others = labels.query_count - len(sample)
    if len(sample) < paired.FEWEST or others < 2:
        raise InputError(
            f"--ppi needs at least {paired.FEWEST} queries that people judged and 2 that only the model labelled. "
            f"There are {len(sample)} and {others}."
        )
    values = np.array([measure(contest.inputs.joined(run, ties == "average", labels).ranked) for run in contest.runs])
    model = paired.differences(values, *np.transpose(pairs))
    contest.notes.append(
        f"Differences combine people's judgments on {counted(len(sample), 'query')} with model labels alone on "
        f"{others:,} more ({others / labels.query_count:.0%} of the queries). This is valid only if the judged queries "
        "were drawn at random. Means, wins and losses are from the judged queries."
    )
    rest = np.delete(model, sample, axis=1)
    return lambda diffs: (*paired.prediction_powered(diffs, model[:, sample], rest), len(sample) - 2)


def compare(
    judgments: Any,
    runs: Any = None,
    measures: Names = None,
    *,
    baseline: str | None = None,
    all_pairs: bool = False,
    test: str = "t",
    correction: str = "holm",
    alpha: float = 0.05,
    draws: int | None = None,
    seed: int = 0,
    unjudged: str = "auto",
    ties: str = "id",
    ppi: bool = False,
    changes: int = 0,
    queries: Any = None,
    docs: Any = None,
    todo: str | os.PathLike[str] | None = None,
    force: bool = False,
    **options: Unpack[Options],
) -> Comparison:
    """Compare each run with the baseline, which is the first unless named, or compare all pairs.

    test: "t", "randomisation" or "tukey" (which takes all pairs).
    unjudged: "bounds" says "needs judging" where unjudged results could change the verdict; "irrelevant" scores them 0;
        "estimate" fills them in; "auto" is "bounds" unless the judgments are an answer key.
    ppi: combine `model_labels` on all queries with the judgments on a random sample of them.
    changes: how many of the most changed queries to show in each direction, with their documents.
    queries, docs: text for display and for the `todo` sheet, which gets the pairs to judge.
    """
    method, parsed = Method(test, correction, alpha, draws, seed), parse_all(measures, DEFAULT)
    if (ppi or unjudged == "estimate") and (method.test != "t" or (ppi and unjudged == "estimate")):
        raise InputError("--ppi and --unjudged estimate each work with the t-test alone, and not with each other.")
    inputs = Inputs(judgments, reading_for(parsed, options), fill_with_labels=not ppi and unjudged != "estimate")
    contest = Contest(inputs, runs, parsed, unjudged, ties, seed)
    result = judge_contest(
        contest, contest.pairs(baseline, all_pairs or method.test == "tukey"), method, ppi, ties, queries, docs
    )
    result.show_changes = changes
    if todo is not None:
        result.write_todo(todo, force=force)
    return result


def judge_contest(
    contest: Contest,
    pairs: list[tuple[int, int]],
    method: Method,
    ppi: bool = False,
    ties: str = "id",
    queries: Any = None,
    docs: Any = None,
) -> Comparison:
    verdicts, estimated = [], contest.scored[0].samples is not None
    for measure in contest.measures:
        label = measure.label
        estimator = (
            _with_labels(contest, measure, pairs, ties)
            if ppi
            else _with_estimates(contest, label, pairs)
            if estimated
            else plain_mean
        )
        diffs, low, high = contest.differences(label, pairs)
        names = [(contest.names[first], contest.names[second], label) for first, second in pairs]
        unjudged = [contest.open_count(label, pair) for pair in pairs]
        verdicts += decide(names, contest.values[label], diffs, (low, high), unjudged, method, estimator)
    notes = list(dict.fromkeys(contest.all_notes()))
    if (count := contest.inputs.judgments.query_count) < paired.FEWEST:
        notes.append(
            f"Too few queries: no test can show a difference with {count}. That takes at least {paired.FEWEST}, and usually 30 or more."
        )
    if method.test != "t" and method.correction != "none" and len(pairs) / method.draws_for(len(pairs)) >= method.alpha:
        notes.append(
            f"{method.draws} draws are too few for any of {len(pairs)} comparisons to pass the correction. Raise --draws."
        )
    return Comparison(verdicts, method, contest.evidence(queries, docs), notes, estimated, ppi)


def gate(
    judgments: Any,
    baseline: Any = None,
    candidate: Any = None,
    measures: Names = None,
    *,
    margin: float,
    alpha: float = 0.05,
    groups: Any = None,
    protect: str | Sequence[str] = (),
    unjudged: str = "auto",
    ties: str = "id",
    queries: Any = None,
    docs: Any = None,
    todo: str | os.PathLike[str] | None = None,
    force: bool = False,
    **options: Unpack[Options],
) -> Gate:
    """Decide whether the candidate is surely no more than `margin` below the baseline, on each measure.

    groups, protect: the named groups of queries, or with no names all of them, must each pass too.
    """
    if not 0 <= margin < np.inf:
        raise InputError(f"--margin is {margin}, but must be 0 or more: the largest drop that may ship, such as 0.01.")
    one_of("--unjudged", unjudged, UNJUDGED[:3])
    parsed, alpha = parse_all(measures, DEFAULT), Method(alpha=alpha).alpha
    given = [each for each in (baseline, candidate) if each is not None]
    named = (
        given
        if all(isinstance(each, str | os.PathLike) for each in given)
        else dict(zip(("baseline", "candidate"), given, strict=False))
    )
    contest = Contest(Inputs(judgments, reading_for(parsed, options)), named, parsed, unjudged, ties)
    if len(contest.runs) != 2:
        raise InputError(f"A gate takes a baseline and one candidate, but the runs are {listed(contest.names, 9)}.")
    known = contest.inputs.groups(groups, queries) or {}
    protect = [protect] if isinstance(protect, str) else protect
    if unknown := [name for name in protect if name not in known]:
        raise InputError(
            f"There is no group {quoted(unknown[0])}. "
            + (f"There are {listed(known, 9)}." if known else "Give the groups with --groups.")
        )
    slices: dict[str | None, Any] = {None: slice(None)} | {name: known[name] for name in protect or known}
    checks = []
    for each in parsed:
        same, bounds = contest.identical(each), np.concatenate(contest.differences(each.label, [(0, 1)]))
        for name, rows in slices.items():
            diffs, low, high = bounds[:, rows]
            checks.append(non_inferiority(each.label, name, diffs, low, high, margin, alpha, bool(same[rows].all())))
        if not contest.values[each.label].any() and not bounds.any():
            raise InputError(
                f"Both runs score 0 on {each.label} for every query, so the gate would measure nothing. "
                "Check that the runs hold results, and use the same document ids as the judgments."
            )
    notes = contest.all_notes()
    if checks[0].status == PASS and checks[0].changed < paired.FEWEST and not same.all():
        notes.append(
            f"The scores differ on only {counted(checks[0].changed, 'query')}. A loss that strikes fewer than about "
            f"{min(3 / checks[0].queries, 1):.0%} of queries could be missing from these {checks[0].queries:,}."
        )
    result = Gate(checks, margin, alpha, contest.evidence(queries, docs), notes)
    if todo is not None:
        result.write_todo(todo, force=force)
    return result


def assert_no_regression(
    judgments: Any, baseline: Any, candidate: Any, measures: Names = None, *, margin: float, **options: Any
) -> Gate:
    """For tests: raise AssertionError, with the gate's summary, unless the gate passes."""
    __tracebackhide__ = True
    result = gate(judgments, baseline, candidate, measures, margin=margin, **options)
    if not result.passed:
        raise AssertionError(repr(result))
    return result
