"""The same runs on several datasets."""

from dataclasses import dataclass
from statistics import fmean
from typing import Any

import polars as pl

from searchjudge.measures.column import Column
from searchjudge.results import codec
from searchjudge.results.evidence import flat_frame
from searchjudge.results.result import Result
from searchjudge.results.scores import Scores
from searchjudge.results.verdicts import Comparison
from searchjudge.statistics.verdicts import Verdict

AVERAGE = "average"
Means = dict[str, dict[str, float]]  # for each run and measure


@dataclass(frozen=True, eq=False, repr=False)
class Suite(Result):
    """It has `scores` for each dataset, or else `comparisons`, and then the `verdicts` on the average."""

    columns: list[Column]
    scores: dict[str, Scores]
    comparisons: dict[str, Comparison]
    verdicts: list[Verdict]

    @property
    def means(self) -> dict[str, Means]:
        """For each dataset, run and measure."""
        compared = {
            name: {
                run: {label: each.evidence.mean(run, label) for label in each.evidence.values}
                for run in each.evidence.names
            }
            for name, each in self.comparisons.items()
        }
        return compared or {name: each.means for name, each in self.scores.items()}

    @property
    def average(self) -> Means:
        """For each run that all datasets have, the mean of their means."""
        first, *_ = every = list(self.means.values())
        return {
            run: {each.label: fmean(own[run][each.label] for own in every) for each in self.columns}
            for run in first
            if all(run in own for own in every)
        }

    def _frame(self) -> pl.DataFrame:
        if self.comparisons:
            tested = {name: each.comparisons for name, each in self.comparisons.items()} | {AVERAGE: self.verdicts}
            frames = (
                flat_frame(own).select(pl.lit(name).alias("dataset"), pl.all()) for name, own in tested.items() if own
            )
            return pl.concat(frames, how="diagonal_relaxed")
        parts = [*self.means.items(), (AVERAGE, self.average)]
        return pl.DataFrame({"dataset": name, "run": run, **own} for name, means in parts for run, own in means.items())

    def _answer(self) -> dict[str, Any]:
        parts: dict[str, Result] = {**self.scores, **self.comparisons}
        answer = {"datasets": {name: each.to_dict(state=False) for name, each in parts.items()}, AVERAGE: self.average}
        return answer | ({"comparisons": codec.encode(self.verdicts)} if self.comparisons else {})
