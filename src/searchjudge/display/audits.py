"""Whether judgments are fair to a run that was not pooled."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from searchjudge.display.result import Result
from searchjudge.display.views import Part, View, percent, shown
from searchjudge.errors import counted, listed

FAIR_LOSS, UNFAIR_LOSS, WELL_JUDGED = 0.05, 0.10, 0.9


@dataclass(repr=False, eq=False)
class Audit(Result):
    """`runs` has a row for each run, and `bands` one for each band of ranks."""

    measure: str
    depth: int
    runs: pl.DataFrame
    bands: pl.DataFrame
    notes: list[str]

    def _losses(self) -> pl.Series:
        """Each run's relative loss when its team is left out."""
        return (1 - self.runs["score_without_team"] / self.runs["score"]).fill_nan(0)

    def _poorly_judged(self) -> pl.Series:
        return self.runs.filter(pl.col("judged_at_10") < WELL_JUDGED)["run"]

    @property
    def trust(self) -> str:
        """Whether to trust the judgments for a new run: "yes", "with care" or "no"."""
        losses = self._losses().to_numpy()
        if (
            self.runs["team"].n_unique() < 2
            or losses.mean() > FAIR_LOSS
            or np.median(self.runs["judged_at_10"]) < WELL_JUDGED
        ):
            return "no"
        return (
            "with care"
            if losses.max() > UNFAIR_LOSS or len(self._poorly_judged()) or self.runs["team"].n_unique() < 5
            else "yes"
        )

    @property
    def statement(self) -> str:
        losses, teams = self._losses(), self.runs["team"].n_unique()
        worst = self.runs.row(losses.arg_max() or 0, named=True)
        poorly = self._poorly_judged()
        advice = {
            "yes": "These judgments can be trusted for a new run that is like these.",
            "with care": "Trust these judgments for a new run only with care: on a close call, judge its top results.",
            "no": "These judgments cannot be trusted for a new run: judge its top results first.",
        }[self.trust]
        return (
            f"Left out of the pool with its team, a run loses {shown(100 * losses.to_numpy().mean(), 1)}% of its "
            f"{self.measure} on average. "
            f"{worst['run']} loses most, {shown(100 * losses.to_numpy().max(), 1)}%, and goes from place "
            f"{worst['place']} to {worst['place_without_team']}. "
            + f"Less than {percent(WELL_JUDGED)} of the top ten is judged for {listed(poorly)}. " * (len(poorly) > 0)
            + f"With {counted(teams, 'team')}, that says little about a new kind of system. " * (teams < 5)
            + advice
        )

    def to_frame(self) -> pl.DataFrame:
        return self.runs

    def _data(self) -> dict[str, Any]:
        runs = {row.pop("run"): row for row in self.runs.to_dicts()}
        return {
            "measure": self.measure,
            "depth": self.depth,
            "runs": runs,
            "yield": self.bands.to_dicts(),
            "trust": self.trust,
            "statement": self.statement,
        }

    def parts(self, digits: int) -> list[Part]:
        owners = ["run", "team"] if (self.runs["run"] != self.runs["team"]).any() else ["run"]
        rows = []
        for row in self.runs.sort("place", maintain_order=True).iter_rows(named=True):
            cells = [
                *(row[who] for who in owners),
                percent(row["judged_at_depth"]),
                shown(row["score"], digits),
                str(row["place"]),
            ]
            for who in owners:
                cells += [
                    str(row[f"only_{who}_found"]),
                    shown(row[f"score_without_{who}"] - row["score"], digits, True),
                    str(row[f"place_without_{who}"]),
                ]
            rows.append(cells)
        headers = [
            *owners,
            f"judged@{self.depth}",
            self.measure,
            "place",
            *(each for who in owners for each in (f"only {who}", f"without {who}", "place")),
        ]
        caption = (
            f'"Only" counts the relevant documents that no other had in its top {self.depth}. "Without" is the change '
            "in score, and then the place, once the judgments that no other brought are left out."
        )
        bands = [
            [
                f"{first}-{last}" if last > first else str(first),
                f"{pairs:,}",
                f"{judged:,}",
                f"{relevant:,}",
                percent(relevant / judged) if judged else "-",
            ]
            for first, last, pairs, judged, relevant in self.bands.iter_rows()
        ]
        yields = View(
            "Yield by depth",
            ["best rank", "new pairs", "judged", "relevant", "yield"],
            bands,
            caption="A yield that is still high at the bottom means that more relevant documents lie deeper.",
        )
        return [View("", headers, rows, len(owners), caption), yields, self.statement]
