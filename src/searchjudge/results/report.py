"""All that a page of results shows."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from searchjudge.data.arrays import Array
from searchjudge.results.evidence import Judgeable
from searchjudge.results.explanations import Description
from searchjudge.results.ranks import Curves, RankTable
from searchjudge.results.verdicts import Comparison
from searchjudge.statistics.verdicts import NEEDS_JUDGING, Verdict

UnjudgedAre = Literal["open", "irrelevant", "estimated", "none"]  # the last is for evidence, and for given scores


@dataclass(frozen=True)
class Overview:
    """The answer in brief. Arrays have an entry for each run."""

    names: list[str]
    baseline: str
    means: dict[str, Array]  # the first measure leads
    places: Array
    verdicts: list[Verdict]  # against the baseline on the leading measure, the largest gain first
    alpha: float
    queries: int
    is_judged: bool
    depth: int
    results: Array  # down to that depth
    unjudged: Array  # of those
    unjudged_are: UnjudgedAre

    @property
    def measure(self) -> str:
        return next(iter(self.means))

    @property
    def needs_judging(self) -> bool:
        return any(each.verdict == NEEDS_JUDGING for each in self.verdicts)

    @property
    def waits_for_grades(self) -> bool:
        """Whether some result near the top is unjudged, and is not just taken as irrelevant."""
        return self.unjudged_are in ("open", "estimated") and bool(self.unjudged.any())

    @property
    def leading(self) -> list[Verdict]:
        """The three runs that gain most, and the one that gains least."""
        return self.verdicts if len(self.verdicts) <= 4 else [*self.verdicts[:3], self.verdicts[-1]]

    @property
    def sides(self) -> list[str]:
        """The runs to show side by side, the baseline first."""
        chosen = {each.candidate for each in (self.verdicts if len(self.names) <= 6 else self.leading)}
        return [self.baseline, *(name for name in self.names if name in chosen)]


@dataclass(frozen=True)
class Group:
    name: str
    queries: Array  # their places
    means: dict[str, Array]  # for each measure, (runs,)


@dataclass(frozen=True, eq=False, repr=False)
class Report(Judgeable):
    overview: Overview
    comparison: Comparison | None
    descriptions: dict[str, Description]
    limits: dict[str, Array]  # for each measure, (runs, 2): the 95% interval of the mean
    most: dict[str, Array]  # for each measure, (runs,): the highest mean that judging could give
    unjudged: Array  # (runs, queries), down to the overview's depth
    rel: float  # the least grade that the curves and the tables by rank take as relevant
    curves: Curves | None
    table: RankTable | None
    is_small: bool  # every rank of every query can be shown
    groups: list[Group]
    estimated: list[str]  # the measures whose values are
    passages: pl.DataFrame | None = None  # for evidence: run, query, label, text, size, and the ranges that are `found`
