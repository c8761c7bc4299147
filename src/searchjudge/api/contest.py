"""Runs scored on the same queries, with the unjudged results near their tops."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from searchjudge.api.details import described
from searchjudge.api.inputs import Inputs
from searchjudge.api.scoring import notes_on, score_all
from searchjudge.data.arrays import Array, in_threads
from searchjudge.data.judgments import UNLISTED
from searchjudge.display.evidence import Evidence
from searchjudge.errors import InputError, listed, one_of, quoted
from searchjudge.evaluation import scoring
from searchjudge.evaluation.scoring import Scored
from searchjudge.measures.registry import Measure
from searchjudge.ranking.hits import Ranked
from searchjudge.ranking.join import Joined
from searchjudge.statistics import paired
from searchjudge.statistics.bounds import Holes, alike, open_depth

UNJUDGED = ("auto", "bounds", "irrelevant", "estimate")
DEFAULT = ("nDCG@10",)


def score_judged(name: str, joined: Joined, measures: Sequence[Measure]) -> tuple[Ranked, Scored]:
    """For a run joined to judgments that list its holes: the ranking with the holes, and the scores without them."""
    whole = joined.ranked
    return whole, scoring.score(name, replace(joined, ranked=whole.where(whole.grade > UNLISTED)), measures)


class Contest:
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
        both = in_threads(
            lambda run: score_judged(run.name, self.inputs.joined(run, average, extended), self.measures), self.runs
        )
        rankings, scored = zip(*both, strict=True)
        self.holes = {each.label: Holes(each, rankings) for each in self.measures}
        deep = [label for label, holes in self.holes.items() if len(holes.rows) and holes.depth != holes.measure.cutoff]
        if any(len(holes.rows) for holes in self.holes.values()) and not self.inputs.judgments.scale_top:
            self.notes.append(
                f"Bounds take {extended.top_grade:g}, the highest grade so far, as the best that an unjudged result "
                "could get. If the scale goes higher, pass --top-grade."
            )
        if deep:
            self.notes.append(
                f"For {', '.join(deep)}, only unjudged results in the top 10 count as open. "
                "Deeper ones count as irrelevant."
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
            describe=lambda pairs: described(self.inputs, pairs, queries, docs),
            todo=self.todo,
        )

    def all_notes(self) -> list[str]:
        return notes_on(self.inputs, self.scored, self.measures) + self.notes
