"""Runs scored on the same queries, with the unjudged results near their tops."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any, Self, get_args

import numpy as np
import polars as pl

from searchjudge.choices import Guess, Ties, Unjudged
from searchjudge.data.arrays import Array
from searchjudge.data.judgments import Judgments
from searchjudge.data.runs import Run, each_run
from searchjudge.errors import InputError, Note, listed, note, one_of, quoted, remedy
from searchjudge.evaluation.notes import notes_on
from searchjudge.evaluation.scoring import (
    MeasuredRun,
    averages_ties,
    measure_runs,
    measure_with_holes,
    rankings_of,
    remeasured,
    worth_judging,
)
from searchjudge.measures.registry import Measure
from searchjudge.ranking.hits import Ranked
from searchjudge.statistics import early, paired
from searchjudge.statistics.bounds import Holes, alike, open_depth

if TYPE_CHECKING:
    from searchjudge.evaluation.estimating import Estimate

Rows = Array | slice  # some of the queries
ALL = slice(None)
Pair = tuple[int, int]  # the places of a baseline and a candidate among the runs
DEFAULT_MEASURES, DEFAULT_FOR_EVIDENCE = ("nDCG@10",), ("SpanRecall(chars=2000)",)


def check_testable(measures: Sequence[Measure]) -> None:
    for each in measures:
        if each.column.summary != "mean":
            raise InputError(
                f"{each.label} is not a mean of queries, so it cannot be tested. Compare AP or Hits.", kind="option"
            )
        if each.column.lower_is_better:
            raise InputError(
                f"A lower {each.label} is better, so a verdict would point the wrong way.",
                remedy("To see its values", command="evaluate", judgments=None, run=None, measures=each.label),
                kind="option",
            )


def for_evidence(unjudged: Unjudged) -> Unjudged:
    if unjudged not in ("auto", "irrelevant"):
        raise InputError(
            f"cannot be {unjudged!r} where the gold is evidence: no chunk is then unjudged.", subject="unjudged"
        )
    return "irrelevant"


def _has_unjudged(ranked: Ranked) -> bool:
    return len(ranked.judged().row) < ranked.retrieved.sum()


class Contest:
    """`values` has, for each measure, an array of (runs, queries). `holes` is empty if no result counts as open."""

    def __init__(
        self,
        judgments: Judgments,
        runs: Sequence[Run],
        measures: Sequence[Measure],
        *,
        unjudged: Unjudged,
        ties: Ties = "id",
        labels: Judgments | None = None,
        seed: int = 0,
        weights: Array | None = None,
        guess: Guess = "always",
        open_to: int | None = None,
        like: "Estimate | None" = None,
    ) -> None:
        """`open_to` is how deep results are open under a measure with no cutoff, if not just the top ten.

        With `like`, an estimate for the same runs and measures, bounds need no other look at the runs.
        """
        check_testable(measures)
        self.judgments, self.labels, self.runs, self.measures = judgments, labels, runs, measures
        self.names, self.average, self.weights = [run.name for run in runs], averages_ties(ties, measures), weights
        self._depths = {each.label: open_depth(each) if each.cutoff or not open_to else open_to for each in measures}
        self.holes: dict[str, Holes] = {}
        self.estimate: Estimate | None = None
        self._notes: list[Note] = []
        self._differences: dict[tuple[str, tuple[Pair, ...]], tuple[Array, Array, Array]] = {}
        if judgments.evidence is not None:
            unjudged = for_evidence(unjudged)
        self._is_key = one_of("unjudged", unjudged, get_args(Unjudged)) == "auto" and judgments.is_answer_key
        if self._is_key:
            text = (
                "The judgments list only relevant documents, so they are taken as an answer key: an unlisted result is "
                "irrelevant."
            )
            self._notes.append(
                note("assumption", text, remedy("If such results are merely unjudged", unjudged="bounds"))
            )
        if unjudged == "estimate":
            from searchjudge.evaluation.estimating import estimate_runs  # it loads SciPy's sparse arrays

            self.estimate = estimate_runs(
                judgments,
                labels,
                runs,
                measures,
                average=self.average,
                seed=seed,
                weights=weights,
                of_differences=True,
                guess=guess,
            )
            self.measured, self.holes, self._notes = self.estimate.measured, self.estimate.holes, self.estimate.notes
        elif unjudged == "irrelevant" or (self._is_key and not judgments.ungraded):
            self.measured = measure_runs(judgments, runs, measures, average=self.average)
        elif like:
            rankings = next(iter(like.holes.values())).rankings
            self.measured = [remeasured(*each, measures) for each in zip(like.measured, rankings, strict=True)]
            self.holes = {each.label: Holes(each, rankings, self._depths[each.label]) for each in measures}
        else:
            self.measured = self._measure_with_holes()
        self.values = self._values()

    def _values(self) -> dict[str, Array]:
        return {each.label: np.array([run.values[each.label] for run in self.measured]) for each in self.measures}

    def regraded(self, pairs: pl.DataFrame) -> Self | None:
        """The same contest once these pairs have this `grade`, without another look at the runs.

        None if one of them is neither judged nor near the top of a run.
        """
        old = self._followed[0].judgments
        if ((rows := old.rows_of(pairs)) < 0).any():
            return None
        grades, contest = old.grades.copy(), copy(self)
        grades[rows] = pairs["grade"].to_numpy()
        contest.judgments = old.regraded(grades)
        contest.judgments.ungraded = old.ungraded.difference(pairs["query"])
        contest._followed = [ranked.regraded(contest.judgments) for ranked in self._followed]
        contest.measured = [
            remeasured(run, ranked, self.measures) for run, ranked in zip(self.measured, contest._followed, strict=True)
        ]
        contest.holes = {
            label: Holes(holes.measure, contest._followed, holes.depth) for label, holes in self.holes.items()
        }
        contest.values, contest._differences = contest._values(), {}
        return contest

    @cached_property
    def _followed(self) -> list[Ranked]:
        """Where the judged pairs land, and the unjudged ones near the top."""
        if self.holes:
            return list(next(iter(self.holes.values())).rankings)
        extended = self.judgments.including(pl.concat(self.tops))
        return measure_with_holes(self.judgments, extended, self.runs, [], average=self.average)[0]

    @property
    def notes(self) -> list[Note]:
        on_bounds = self._on_open_results() if self.holes and not self.estimate else []
        return notes_on(self.judgments, self.measured, self.measures) + self._notes + on_bounds

    @property
    def depth(self) -> int:
        return max([10, *self._depths.values()])

    @cached_property
    def tops(self) -> list[pl.DataFrame]:
        return list(each_run(lambda run: run.top(self.depth, with_ties=self.average), self.runs))

    @cached_property
    def top_sizes(self) -> Array:
        """(runs, queries): how many different results there are down to the `depth`."""
        places = (self.judgments.place_of(top.filter(pl.col("rank") <= self.depth)["query"]) for top in self.tops)
        return np.array([np.bincount(each[each >= 0], minlength=self.judgments.query_count) for each in places])

    @property
    def can_be_unjudged(self) -> bool:
        return bool(self.measured) and self.judgments.evidence is None

    def unjudged(self) -> Array:
        """(runs, queries): how many of those have no grade."""
        if not self.can_be_unjudged:
            return np.zeros_like(self.top_sizes)
        return self.top_sizes - [ranked.judged().top(self.depth).sum() for ranked in rankings_of(self.measured)]

    def _measure_with_holes(self) -> list[MeasuredRun]:
        pairs = pl.concat(worth_judging(self.judgments, self.tops, None if self.average else self.depth))
        if self._is_key:
            pairs = pairs.filter(pl.col("query").is_in(list(self.judgments.ungraded)))
        extended = self.judgments.including(pairs)
        rankings, measured = measure_with_holes(
            self.judgments, extended, self.runs, self.measures, average=self.average
        )
        self.holes = {each.label: Holes(each, rankings, self._depths[each.label]) for each in self.measures}
        return measured

    def _on_open_results(self) -> list[Note]:
        notes = []
        if any(len(holes.rows) for holes in self.holes.values()) and not self.judgments.scale_top:
            text = (
                f"Bounds take {self.judgments.top_grade:g}, the highest grade so far, as the best that an unjudged "
                f"result could get."
            )
            notes.append(note("assumption", text, remedy("If the scale goes higher", top_grade=None)))
        deep = [
            each.label
            for each in self.measures
            if self._depths[each.label] == 10 != each.cutoff
            and any(_has_unjudged(run.top(each.cutoff)) for run in self._followed)
        ]
        if deep and not self._is_key:
            text = (
                f"For {', '.join(deep)}, only unjudged results in the top 10 count as open. Deeper ones count as "
                f"irrelevant."
            )
            notes.append(note("assumption", text, remedy("To go down to a cutoff of 100", unjudged="estimate")))
        return notes

    def pairs(self, baseline: str | None = None, *, all_pairs: bool = False) -> list[Pair]:
        if len(self.runs) < 2:
            raise InputError(
                f"A comparison needs two runs or more, but there is only {quoted(self.names[0])}.", kind="missing"
            )
        if baseline is not None and baseline not in self.names:
            raise InputError(
                f"The baseline {quoted(baseline)} is not among the runs: {listed(self.names, 9)}.",
                remedy("To pick one", baseline=None, choices=self.names),
                kind="option",
            )
        first = 0 if baseline is None else self.names.index(baseline)
        order = [first, *(at for at in range(len(self.runs)) if at != first)]
        return list(combinations(order, 2)) if all_pairs else [(first, at) for at in order[1:]]

    def shares(self, rows: Rows = ALL) -> Array:
        """These queries' weights, with a mean of 1. The mean of values times these is their weighted mean."""
        weights = (np.ones(self.judgments.query_count) if self.weights is None else self.weights)[rows]
        return weights / weights.mean() if weights.any() else np.ones(len(weights))

    def unweighted(self, label: str, pairs: Sequence[Pair]) -> tuple[Array, Array, Array]:
        """For each pair and query: the difference today, and the least and the most that judging could make it."""
        if (key := (label, tuple(pairs))) not in self._differences:
            self._differences[key] = self._bounded(label, pairs)
        return self._differences[key]

    def _bounded(self, label: str, pairs: Sequence[Pair]) -> tuple[Array, Array, Array]:
        diffs = paired.differences(self.values[label], *np.transpose(pairs))
        holes = self.holes.get(label)
        if holes is None or not len(holes.rows):
            return diffs, diffs, diffs
        known = paired.differences(self.estimate.known[label], *np.transpose(pairs)) if self.estimate else diffs
        low, high = np.stack(holes.between_each(pairs, known), axis=1)
        return diffs, np.minimum(low, diffs), np.maximum(high, diffs)

    def differences(self, label: str, pairs: Sequence[Pair], rows: Rows = ALL) -> tuple[Array, Array, Array]:
        """The same for some queries, times their `shares`."""
        found = self.unweighted(label, pairs)
        if self.weights is None and rows is ALL:
            return found
        diffs, low, high = (each[:, rows] * self.shares(rows) for each in found)
        return diffs, low, high

    def drawn(self, label: str, pair: Pair, rows: Rows = ALL) -> Array | None:
        """(draws, queries): the differences under each draw of the missing grades, if a sample backs those."""
        if self.estimate is None or (caution := self.estimate.caution(label)) is None:
            return None
        before, after = ((self.measured[run].samples or {})[label][:, rows] for run in pair)
        diffs = np.where(np.abs(after - before) < paired.NOISE, 0, after - before)
        return early.widened(diffs * self.shares(rows), caution)

    def within_range(self, label: str, limits: Any) -> tuple[float, float]:
        """Limits on a difference, cut to what a measure from 0 to 1 allows."""
        reach = 1 if self.values[label].min() >= 0 and self.values[label].max() <= 1 else np.inf
        low, high = np.clip(limits, -reach, reach).tolist()
        return low, high

    def heavy_losses(self, label: str, pair: Pair) -> list[Note]:
        """On queries that each have a twentieth of all the weight, and several times their even share."""
        if self.weights is None:
            return []
        share, before, after = self.weights / self.weights.sum(), *self.values[label][list(pair)]
        cost = share * (before - after) * (share >= max(0.05, 2 / len(share)))
        return [
            note(
                "caution",
                f"the query {quoted(self.judgments.queries[int(at)])} has {share[at]:.0%} of the weight, and "
                f"{'is estimated to fall' if self.estimate else 'fell'} from "
                f"{before[at]:.2f} to {after[at]:.2f} on {label}.",
                run=self.names[pair[1]],
            )
            for at in (-cost).argsort()[:3]
            if cost[at] > 0.001
        ]

    def identical(self, measure: Measure) -> Array:
        """For each query, whether the first two runs rank the same documents alike, as far as the measure looks."""
        first, second = (top.filter(pl.col("rank") <= (measure.cutoff or 10)).drop("score") for top in self.tops)
        differing = pl.concat([first, second]).unique(keep="none")["query"]
        rankings = self.holes[measure.label].rankings if self.holes else rankings_of(self.measured)
        are_level = np.equal(*self.values[measure.label][:2])
        return (
            are_level
            & alike(rankings[0], rankings[1], measure)
            & ~self.judgments.queries.is_in(differing.implode()).to_numpy()
        )

    def open_count(self, label: str, pair: Pair) -> int:
        return int(self.holes[label].own(*pair).sum()) if self.holes else 0
