"""Results about pools: what was pooled, whether judging can stop, and whether the judgments are fair."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array
from searchjudge.display.result import Result, Summary
from searchjudge.display.views import Part, View, percent, shown, span
from searchjudge.errors import counted, listed
from searchjudge.statistics.verdicts import NEEDS_JUDGING, Verdict

STEADY_TAU, STEADY_CHANCE = 0.9, 0.9
FAIR_LOSS, UNFAIR_LOSS, WELL_JUDGED = 0.05, 0.10, 0.9


class Pooled(Summary):
    """`pairs` has query_id, doc_id and whatever text is known."""

    def __init__(
        self, pairs: pl.DataFrame, size: int, known: int, later: int, depth: int, output: Any, notes: list[str]
    ) -> None:
        self.pairs = pairs.rename({"query": "query_id", "doc": "doc_id"}).rename({"query_text": "query"})
        message = (
            f"{'Pooled' if output is None else 'Wrote'} {counted(len(pairs), 'pair')} for {counted(pairs['query'].n_unique(), 'query')}"
            f"{f' to {output}' * (output is not None)}. The runs' top {depth} hold {size:,}"
            f"{f', of which {known:,} are judged or waiting already' * (known > 0)}."
            f"{f' {later:,} more will be chosen as people judge.' * (later > 0)}"
        )
        super().__init__(
            message, notes, output=output, pairs=len(pairs), pool=size, known=known, later=later, depth=depth
        )

    def __len__(self) -> int:
        return len(self.pairs)


@dataclass(repr=False, eq=False)
class Settled(Result):
    """`means` has a row for each draw of the unjudged grades, and `taus` each draw's agreement with today's order."""

    measure: str
    progress: dict[str, int] | None
    notes: list[str]
    names: Sequence[str] = ()
    means: Array = field(default_factory=lambda: np.zeros((1, 0)))
    taus: Array | None = None
    verdicts: Sequence[Verdict] = ()
    unstarted: int = 0

    @property
    def chance(self) -> float | None:
        """The chance that full judging would agree with today's order at a Kendall's tau of 0.9 or more."""
        return None if self.taus is None else float(np.mean(self.taus >= STEADY_TAU))

    @property
    def is_settled(self) -> bool:
        return (self.chance or 0) >= STEADY_CHANCE and not self.unstarted

    def to_frame(self) -> pl.DataFrame:
        order = (-self.means.mean(axis=0)).argsort()
        means = self.means[:, order]
        centre, reach = means.mean(axis=0), 1.96 * means.std(axis=0)
        above = [*(means[:, :-1] > means[:, 1:]).mean(axis=0), None][: len(order)]
        names = pl.Series([self.names[at] for at in order], dtype=pl.String)
        return pl.DataFrame(
            {"run": names, "estimate": centre, "low": centre - reach, "high": centre + reach, "above_next": above}
        )

    def _data(self) -> dict[str, Any]:
        verdicts = [
            {"a": each.baseline, "b": each.candidate, "verdict": each.verdict, "final": each.verdict != NEEDS_JUDGING}
            for each in self.verdicts
        ]
        tau = None if self.taus is None else float(self.taus.mean())
        return {
            "measure": self.measure,
            "progress": self.progress,
            "settled": self.is_settled,
            "expected_tau": tau,
            "chance": self.chance,
            "runs": self.to_frame().to_dicts(),
            "verdicts": verdicts,
        }

    def parts(self, digits: int) -> list[Part]:
        parts: list[Part] = (
            ["{done:,} of {required:,} judgments are made.".format(**self.progress)] if self.progress else []
        )
        if self.taus is not None:
            parts.append(
                f"The order of the runs on {self.measure} is {'' if self.is_settled else 'not yet '}settled: full judging would "
                f"agree with it at a Kendall's tau of about {shown(self.taus.mean(), 2)}, with a {percent(self.chance or 0)} chance "
                f"of {STEADY_TAU} or more."
                + f" Nothing is judged yet for {counted(self.unstarted, 'query')}."
                * (self.unstarted > 0)
            )
            final = [each for each in self.verdicts if each.verdict != NEEDS_JUDGING]
            if len(self.verdicts) > 6:
                parts.append(
                    f"Of the {len(self.verdicts):,} verdicts between two runs, {len(final):,} can no longer change on the judged queries."
                )
            for each in self.verdicts if len(self.verdicts) <= 6 else ():
                state = (
                    "can still change"
                    if each.verdict == NEEDS_JUDGING
                    else f'is "{each.verdict}", and can no longer change on the judged queries'
                )
                parts.append(f"The verdict on {each.candidate} against {each.baseline} {state}.")
        if self.names:
            rows = [
                [name, shown(mean, digits), span((low, high), digits, False), "" if above is None else percent(above)]
                for name, mean, low, high, above in self.to_frame().iter_rows()
            ]
            parts.append(View("", ["run", f"estimated {self.measure}", "95% interval", "chance above the next"], rows))
        return parts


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
            "with care": "Trust these judgments for a new run only with care: judge its top results before you rely on a close call.",
            "no": "These judgments cannot be trusted for a new run: judge its top results first.",
        }[self.trust]
        return (
            f"Left out of the pool with its team, a run loses {shown(100 * losses.to_numpy().mean(), 1)}% of its {self.measure} on average. "
            f"{worst['run']} loses most, {shown(100 * losses.to_numpy().max(), 1)}%, and goes from place {worst['place']} to {worst['place_without_team']}. "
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
        caption = f'"Only" counts the relevant documents that no other had in its top {self.depth}. "Without" is the change in score, and then the place, once the judgments that no other brought are left out.'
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
