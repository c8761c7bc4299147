"""Whether a difference is real, and whether a change may ship."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from searchjudge.errors import InputError, remedy
from searchjudge.forks import refuse_fork
from searchjudge.results import codec
from searchjudge.results.evidence import Judgeable, flat_frame
from searchjudge.statistics.gates import FAIL, INCONCLUSIVE, PASS, Check
from searchjudge.statistics.verdicts import NEEDS_JUDGING, Method, Verdict

EXIT_STATUS = {FAIL: 1, NEEDS_JUDGING: 3, INCONCLUSIVE: 4, PASS: 0}  # the worst first


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Judgeable):
    comparisons: list[Verdict]
    method: Method
    estimated: bool = False
    prediction_powered: bool = False
    kept_changes: int = 0  # how many gains and losses have their documents in the evidence
    show_changes: int = 0
    by_group: list[Verdict] = field(default_factory=list)

    def __iter__(self) -> Iterator[Verdict]:
        return iter(self.comparisons)

    def __len__(self) -> int:
        return len(self.comparisons)

    def __getitem__(self, at: int) -> Verdict:
        return self.comparisons[at]

    @property
    def verdict(self) -> str:
        """The verdict, where there is just one comparison."""
        if len(self) > 1:
            raise InputError(
                f"There are {len(self)} comparisons. Take each one's verdict from `comparisons`.", kind="ambiguous"
            )
        return self[0].verdict

    def changes(self, most: int | None = None, comparison: int = 0) -> list[dict[str, Any]]:
        """The queries that lost and gained most, with the documents that entered, left or moved.

        most: how many in each direction. By default all that were kept: what `changes` asked for or, for two runs, 5.
        comparison: which one, by its place in `comparisons`.
        """
        refuse_fork()
        most, each = most or self.kept_changes or 5, self[comparison]
        if most > self.kept_changes:
            again = remedy("To keep more", command="compare", judgments=None, runs=None, changes=most)
            raise InputError(
                f"This comparison kept the documents of {self.kept_changes} changes.", again, kind="missing"
            )
        return self.evidence.changes(each.baseline, each.candidate, each.measure, most)

    def _answer(self) -> dict[str, Any]:
        rows, evidence = codec.encode(self.comparisons), self.evidence
        if self.show_changes:
            rows = [row | {"changes": self.changes(self.show_changes, at)} for at, row in enumerate(rows)]
        means = {
            name: {"mean": {label: evidence.mean(name, label) for label in evidence.values}} for name in evidence.names
        }
        settings = {"test": self.method.test, "correction": self.method.correction, "alpha": self.method.alpha}
        return {
            "comparisons": rows,
            "runs": means,
            "queries": len(evidence.queries),
            "estimate": self.estimated,
            "next_round": self.next_round,
            **({"groups": codec.encode(self.by_group)} if self.by_group else {}),
            **settings,
        }

    def _frame(self) -> pl.DataFrame:
        return flat_frame(self.comparisons + self.by_group)


@dataclass(frozen=True)
class Rule:
    """A demand besides the margins. `queries` are those that break it, or that it waits for."""

    name: str
    found: float
    limit: float
    status: str
    queries: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ChangedTop:
    """An unjudged query, and how many `of` the baseline's top ten the candidate `kept` there."""

    query: str
    kept: int
    of: int


@dataclass(frozen=True, eq=False, repr=False)
class Gate(Judgeable):
    checks: list[Check]
    margin: float
    alpha: float
    rules: list[Rule] = field(default_factory=list)
    newly_empty: list[str] = field(default_factory=list)
    most_changed: list[ChangedTop] = field(default_factory=list)
    show_changes: int = 0

    @property
    def status(self) -> str:
        """The worst of the checks and rules: "pass", "fail", "needs judging" or "inconclusive"."""
        found = {each.status for each in self.checks} | {each.status for each in self.rules}
        return next(status for status in EXIT_STATUS if status in found)

    @property
    def passed(self) -> bool:
        """Whether every check passed. The gate itself is true only then."""
        return self.status == PASS

    def __bool__(self) -> bool:
        return self.passed

    @property
    def exit_status(self) -> int:
        """0 for pass, 1 for fail, 3 for needs judging, and 4 for inconclusive."""
        return EXIT_STATUS[self.status]

    def _answer(self) -> dict[str, Any]:
        baseline, candidate = self.evidence.names
        checks = codec.encode(self.checks)
        return {
            "status": self.status,
            "baseline": baseline,
            "candidate": candidate,
            "margin": self.margin,
            "checks": checks,
            "rules": codec.encode(self.rules),
            "newly_empty": list(self.newly_empty),
            "most_changed": codec.encode(self.most_changed),
            "next_round": self.next_round,
            **(
                {"changes": self.evidence.changes(baseline, candidate, self.checks[0].measure, self.show_changes)}
                if self.show_changes
                else {}
            ),
        }

    def _frame(self) -> pl.DataFrame:
        return flat_frame(self.checks)
