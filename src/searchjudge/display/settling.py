"""Whether judging can stop."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import comb
from typing import Any

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array
from searchjudge.display.result import Result
from searchjudge.display.views import Part, View, percent, shown, span
from searchjudge.errors import counted
from searchjudge.statistics.paired import NOISE, within_range
from searchjudge.statistics.verdicts import NEEDS_JUDGING, Verdict

STEADY_TAU, STEADY_CHANCE = 0.9, 0.9


@dataclass(frozen=True)
class Waiting:
    """What is still to do in a study. `required` counts the judgments that its unspent `budget` will ask for."""

    study: str
    done: int
    required: int
    disputes: int
    unclear: int
    budget: int


@dataclass(repr=False, eq=False)
class Settled(Result):
    """`means` has a row for each draw of the unjudged grades, and `taus` each draw's agreement with today's order."""

    measure: str
    waiting: Waiting | None
    notes: list[str]
    names: Sequence[str] = ()
    means: Array = field(default_factory=lambda: np.zeros((1, 0)))
    taus: Array | None = None
    verdicts: Sequence[Verdict] = ()
    unstarted: int = 0
    swappable: Sequence[tuple[int, int]] = ()  # runs whose order a ruling or a further grade could turn

    @property
    def progress(self) -> dict[str, int] | None:
        return None if self.waiting is None else {"done": self.waiting.done, "required": self.waiting.required}

    @property
    def chance(self) -> float | None:
        """The chance that full judging would agree with today's order at a Kendall's tau of 0.9 or more."""
        if self.taus is None:
            return None
        at_stake = 2 * len(self.swappable) / comb(len(self.names), 2)
        return float(np.mean(self.taus - at_stake >= STEADY_TAU))

    @property
    def is_settled(self) -> bool:
        return (self.chance or 0) >= STEADY_CHANCE and not self.unstarted

    def to_frame(self) -> pl.DataFrame:
        order = (-self.means.mean(axis=0)).argsort(kind="stable").tolist()
        means = self.means[:, order]
        centre, reach = means.mean(axis=0), 1.96 * means.std(axis=0)
        low, high = within_range([centre - reach, centre + reach], centre)
        above = [
            None
            if (run, following) in self.swappable
            else float(np.mean(self.means[:, run] > self.means[:, following]))
            for run, following in pairwise(order)
        ]
        names = pl.Series([self.names[at] for at in order], dtype=pl.String)
        above_next = pl.Series([*above, None][: len(order)], dtype=pl.Float64)
        return pl.DataFrame({"run": names, "estimate": centre, "low": low, "high": high, "above_next": above_next})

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
            "disputes": self.waiting and self.waiting.disputes,
            "swappable": [[self.names[at] for at in pair] for pair in self.swappable],
        }

    def sentence(self, how_to_add: str | None = None) -> str:
        """Which run leads, whether to stop, what still waits, and how to judge more."""
        waiting, jobs = self.waiting, []
        if waiting and waiting.disputes:
            jobs.append(f"{counted(waiting.disputes, 'dispute')} to rule on")
        if waiting and waiting.required > waiting.done:
            jobs.append(f"{counted(waiting.required - waiting.done, 'judgment')} to make")
        if waiting and waiting.unclear:
            jobs.append(f"{counted(waiting.unclear, 'pair')} marked Can't tell")
        left = f"with {' and '.join(jobs)}" if jobs else ""
        if self.taus is None:
            return f"There is no order of runs to settle yet{left and f', {left}'}."
        if self.is_settled:
            return f"{self._leader()}, and you can stop: the order is settled{left and f', even {left}'}."
        reason = "rulings or further grades could change the order" if self.swappable else "the order is not settled"
        if jobs or not waiting:
            return f"{self._leader()}, but do not stop yet: {reason}{left and f', {left}'}."
        command = f"with `searchjudge pool RUN... -o {shlex.quote(waiting.study)} --strategy adaptive --budget 100`"
        return (
            f"{self._leader()}, but do not stop yet: {reason} and nothing waits, so add budget {how_to_add or command}."
        )

    def _leader(self) -> str:
        means = self.means.mean(axis=0)
        first, *level = (self.names[at] for at in (means >= means.max() - NOISE).nonzero()[0])
        if level:
            return f"{first} is level with {', '.join(level[:3])} on {self.measure}"
        return f"{first} leads on {self.measure}"

    def parts(self, digits: int) -> list[Part]:
        made = ["{done:,} of {required:,} judgments are made.".format(**self.progress)] if self.progress else []
        return [self.sentence(), *made, *self.evidence(digits)]

    def evidence(self, digits: int) -> list[Part]:
        if not self.names:
            return []
        rows = [
            [name, shown(mean, digits), span((low, high), digits, False), "open" if above is None else percent(above)]
            for name, mean, low, high, above in self.to_frame().iter_rows()
        ]
        rows[-1][-1] = ""
        caption = "The figures take the grades as they stand." if self.swappable else ""
        table = View(
            "", ["run", f"estimated {self.measure}", "95% interval", "chance above the next"], rows, 1, caption
        )
        return [table, *self._on_order(), *self._on_verdicts()]

    def _on_order(self) -> list[str]:
        said = []
        if self.swappable:
            ahead, behind = (self.names[at] for at in self.swappable[0])
            others = (
                f", and swap {counted(len(self.swappable) - 1, 'other pair')} of runs" if self.swappable[1:] else ""
            )
            said.append(f"Rulings on the disputes, or the grades still due, could put {behind} above {ahead}{others}.")
        elif self.taus is not None:
            said.append(
                f"The order of the runs would agree with that of full judging at a Kendall's tau of about "
                f"{shown(self.taus.mean(), 2)}, with a {percent(self.chance or 0)} chance of {STEADY_TAU} or more."
            )
        if self.unstarted:
            said.append(f"Nothing is judged yet for {counted(self.unstarted, 'query')}.")
        return said

    def _on_verdicts(self) -> list[str]:
        if len(self.verdicts) > 6:
            final = sum(each.verdict != NEEDS_JUDGING for each in self.verdicts)
            return [
                f"Of the {len(self.verdicts):,} verdicts between two runs, {final:,} can no longer change "
                "on the judged queries."
            ]
        return [
            f"The verdict on {each.candidate} against {each.baseline} "
            + (
                "can still change."
                if each.verdict == NEEDS_JUDGING
                else f'is "{each.verdict}", and can no longer change on the judged queries.'
            )
            for each in self.verdicts
        ]
