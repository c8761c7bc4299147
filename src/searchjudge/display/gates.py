"""A gate's decision, in plain words and a table."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import polars as pl

from searchjudge.display.evidence import Evidence, Judgeable, flat_frame
from searchjudge.display.views import Part, View, shown, span
from searchjudge.errors import counted
from searchjudge.statistics import verdicts as words
from searchjudge.statistics.paired import FEWEST
from searchjudge.statistics.verdicts import Check

EXIT_STATUS = {words.FAIL: 1, words.NEEDS_JUDGING: 3, words.INCONCLUSIVE: 4, words.PASS: 0}  # the worst first


@dataclass(repr=False, eq=False)
class Gate(Judgeable):
    """`status` is "pass", "fail", "needs judging" or "inconclusive": the worst of the checks."""

    checks: list[Check]
    margin: float
    alpha: float
    evidence: Evidence
    notes: list[str]

    @property
    def status(self) -> str:
        return next(status for status in EXIT_STATUS if any(each.status == status for each in self.checks))

    @property
    def passed(self) -> bool:
        return self.status == words.PASS

    def __bool__(self) -> bool:
        return self.passed

    @property
    def exit_status(self) -> int:
        return EXIT_STATUS[self.status]

    def _undecided(self) -> Iterable[tuple[str, str, str]]:
        baseline, candidate = self.evidence.names
        return {(each.measure, baseline, candidate) for each in self.checks if each.status == words.NEEDS_JUDGING}

    def _data(self) -> dict[str, Any]:
        checks = [vars(each) | {"limits": list(each.limits), "bounds": list(each.bounds)} for each in self.checks]
        baseline, candidate = self.evidence.names
        return {
            "status": self.status,
            "baseline": baseline,
            "candidate": candidate,
            "margin": self.margin,
            "checks": checks,
        }

    def to_frame(self) -> pl.DataFrame:
        return flat_frame(self.checks)

    def parts(self, digits: int) -> list[Part]:
        baseline, candidate = self.evidence.names
        worst = next(each for each in self.checks if each.status == self.status)
        where = f"on {worst.measure}" + (f" in the group {worst.group}" if worst.group is not None else "")
        headline = {
            words.PASS: f"PASS: {candidate} is no more than {self.margin:g} below {baseline}.",
            words.FAIL: f"FAIL: {candidate} is more than {self.margin:g} below {baseline} {where}.",
            words.NEEDS_JUDGING: f"NEEDS JUDGING: unjudged results could change the decision {where}. "
            "Judge the pairs that --todo writes.",
            words.INCONCLUSIVE: f"INCONCLUSIVE: with {counted(worst.queries, 'query')}, a drop of more than "
            f"{self.margin:g} {where} can be neither shown nor ruled out. "
            + (
                f"That takes at least {FEWEST} queries."
                if worst.queries < FEWEST
                else "Judge more queries, or widen the margin."
            ),
        }[self.status]
        rows = [
            [
                each.measure,
                "all" if each.group is None else each.group,
                str(each.queries),
                shown(each.difference, digits, True),
                span(each.limits, digits),
                span(each.bounds, digits),
                each.status,
            ]
            for each in self.checks
        ]
        caption = (
            f"One-sided {100 * (1 - self.alpha):g}% limits from a paired t-test on {candidate} minus {baseline}. "
            "A check passes "
            f"if its lower limit is above -{self.margin:g}. Bounds are what judging could make of the difference."
        )
        table = View(
            "", ["measure", "group", "queries", "difference", "limits", "bounds", "status"], rows, 2, caption, [-1]
        )
        return [headline, table, *self.evidence.change_views(baseline, candidate, worst.measure, 3, False, digits)]
