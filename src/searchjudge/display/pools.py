"""Results about pools: what was pooled, and whether judging can stop."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array
from searchjudge.display.result import Result, Summary
from searchjudge.display.views import Part, View, percent, shown, span
from searchjudge.errors import counted
from searchjudge.statistics.paired import within_range
from searchjudge.statistics.verdicts import NEEDS_JUDGING, Verdict

STEADY_TAU, STEADY_CHANCE = 0.9, 0.9


class Pooled(Summary):
    """`pairs` has query_id, doc_id and whatever text is known."""

    def __init__(
        self, pairs: pl.DataFrame, size: int, known: int, later: int, depth: int, output: Any, notes: list[str]
    ) -> None:
        self.pairs = pairs.rename({"query": "query_id", "doc": "doc_id"}).rename({"query_text": "query"})
        message = (
            f"{'Pooled' if output is None else 'Wrote'} {counted(len(pairs), 'pair')} for "
            f"{counted(pairs['query'].n_unique(), 'query')}"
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
        low, high = within_range([centre - reach, centre + reach], centre)
        above = [*(means[:, :-1] > means[:, 1:]).mean(axis=0), None][: len(order)]
        names = pl.Series([self.names[at] for at in order], dtype=pl.String)
        return pl.DataFrame({"run": names, "estimate": centre, "low": low, "high": high, "above_next": above})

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
                f"The order of the runs on {self.measure} is {'' if self.is_settled else 'not yet '}settled: "
                "full judging would "
                f"agree with it at a Kendall's tau of about {shown(self.taus.mean(), 2)}, with a "
                f"{percent(self.chance or 0)} chance "
                f"of {STEADY_TAU} or more."
                + f" Nothing is judged yet for {counted(self.unstarted, 'query')}."
                * (self.unstarted > 0)
            )
            final = [each for each in self.verdicts if each.verdict != NEEDS_JUDGING]
            if len(self.verdicts) > 6:
                parts.append(
                    f"Of the {len(self.verdicts):,} verdicts between two runs, {len(final):,} can no longer change "
                    "on the judged queries."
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
