"""Which setting is best, and what it is worth on queries that had no say in the choice."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from searchjudge.results import codec
from searchjudge.results.result import Result
from searchjudge.statistics.verdicts import Verdict


@dataclass(frozen=True)
class GroupGain:
    group: str
    queries: int
    held_out: float
    baseline: float


@dataclass(frozen=True, eq=False, repr=False)
class Tuning(Result):
    measure: str
    best: str
    apparent: float
    held_out: float
    baseline_mean: float
    gain: Verdict  # of the held-out scores over the baseline's
    alpha: float
    queries: int
    means: dict[str, float]  # each setting's, on all queries
    chosen: list[str]  # in each fold
    rivals: list[str]  # the settings that judging could put first
    run_weights: dict[str, float] | None
    by_group: list[GroupGain]

    @property
    def verdict(self) -> str:
        """Of the held-out scores against the baseline's."""
        return self.gain.verdict

    def _frame(self) -> pl.DataFrame:
        return pl.DataFrame(
            {"setting": name, self.measure: mean, "folds": self.chosen.count(name)} for name, mean in self.means.items()
        )

    def _answer(self) -> dict[str, Any]:
        own = {name: each for name, each in codec.encode(self).items() if name != "notes"}
        return own | {"verdict": self.verdict, "baseline": self.gain.baseline}
