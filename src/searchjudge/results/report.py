"""All that a report shows."""

from dataclasses import dataclass

import polars as pl

from searchjudge.data.arrays import Array
from searchjudge.results.evidence import Judgeable
from searchjudge.results.ranks import Curves, RankTable
from searchjudge.results.verdicts import Comparison
from searchjudge.statistics.verdicts import Verdict


@dataclass(frozen=True, eq=False, repr=False)
class Report(Judgeable):
    comparison: Comparison | None
    leading: list[Verdict]  # the comparisons that are plotted; the first is also shown side by side
    shown_queries: list[str]
    limits: dict[str, Array]  # for each measure, (runs, 2): the 95% interval of the mean
    coverage: pl.DataFrame  # run, the judged share of its top 5, 10 and 20, and the queries it answered
    curves: Curves
    table: RankTable | None  # only for a small study
    group_means: dict[str, dict[str, Array]]  # for each group and measure, (runs,)
