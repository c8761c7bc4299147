"""Results about judgments: whether judging can stop, whether judges agree, and whether a pool is fair."""

from dataclasses import dataclass, field
from typing import Any, Literal

import polars as pl

from searchjudge.data.arrays import Array
from searchjudge.errors import counted, listed
from searchjudge.results import codec
from searchjudge.results.result import Result
from searchjudge.statistics.agreement import PairAgreement
from searchjudge.statistics.verdicts import NEEDS_JUDGING, Verdict

STEADY_TAU = 0.9
WELL_JUDGED, ENOUGH_TEAMS = 0.9, 5


@dataclass(frozen=True)
class Waiting:
    """What is still to do in a study. `required` counts the judgments that its unspent budget will ask for."""

    study: str
    done: int
    required: int
    disputes: int
    unclear: int


@dataclass(frozen=True)
class Standing:
    """A run's estimated score, and the chance that it beats the next, unless they are level or wait on rulings."""

    run: str
    estimate: float
    low: float
    high: float
    above_next: float | None


@dataclass(frozen=True, eq=False, repr=False)
class Settled(Result):
    measure: str
    waiting: Waiting | None
    standings: list[Standing] = field(default_factory=list)  # best first
    leaders: list[str] = field(default_factory=list)
    is_settled: bool = False
    expected_tau: float | None = None
    chance: float | None = None  # that full judging would agree with today's order at a tau of STEADY_TAU or more
    verdicts: list[Verdict] = field(default_factory=list)
    unstarted: int = 0  # queries with no judgment yet
    swappable: list[list[str]] = field(default_factory=list)  # runs whose order a ruling or a further grade could turn

    @property
    def progress(self) -> dict[str, int] | None:
        """For a study, the judgments that are `done` and `required`."""
        return None if self.waiting is None else {"done": self.waiting.done, "required": self.waiting.required}

    def _frame(self) -> pl.DataFrame:
        schema = {"run": pl.String} | dict.fromkeys(["estimate", "low", "high", "above_next"], pl.Float64)
        return pl.DataFrame(codec.encode(self.standings), schema)

    def _answer(self) -> dict[str, Any]:
        verdicts = [
            {"a": each.baseline, "b": each.candidate, "verdict": each.verdict, "final": each.verdict != NEEDS_JUDGING}
            for each in self.verdicts
        ]
        return {
            "measure": self.measure,
            "progress": self.progress,
            "settled": self.is_settled,
            "expected_tau": self.expected_tau,
            "chance": self.chance,
            "runs": codec.encode(self.standings),
            "verdicts": verdicts,
            "disputes": None if self.waiting is None else self.waiting.disputes,
            "swappable": self.swappable,
        }


@dataclass(frozen=True)
class Survival:
    """`means`, best first, and `winner` are under the merged grades. `wins` is each run's share of the draws."""

    measure: str
    draws: int
    winner: str
    tau: float
    means: dict[str, float]
    wins: dict[str, float]


@dataclass(frozen=True)
class OrderAgreement:
    """Between the runs' orders under two sets of judgments, on the queries that both have. `a` is the reference."""

    a: str
    b: str
    queries: int
    tau: float
    tau_ap: float


@dataclass(frozen=True)
class Dispute:
    query: str
    doc: str
    grades: dict[str, float]


@dataclass(frozen=True, eq=False, repr=False)
class Agreement(Result):
    alpha: float | None
    level: str
    items: int
    assessors: list[str]
    pairs: list[PairAgreement]
    grades: list[float]
    confusion: Array
    disputed: list[Dispute]
    survival: Survival | None
    rel: float
    orders: list[OrderAgreement] = field(default_factory=list)

    def _frame(self) -> pl.DataFrame:
        return pl.DataFrame(codec.encode(self.pairs), infer_schema_length=None)

    def _answer(self) -> dict[str, Any]:
        names = ("alpha", "level", "items", "assessors", "pairs", "disputed", "survival", "orders")
        confusion = {"grades": self.grades, "counts": self.confusion.tolist()}
        return {name: codec.encode(getattr(self, name)) for name in names} | {"confusion": confusion}


Trust = Literal["yes", "with care", "no"]
_ADVICE = {
    "yes": "These judgments can be trusted for a new run that is like these.",
    "with care": "Trust these judgments for a new run only with care: on a close call, judge its top results.",
    "no": "These judgments cannot be trusted for a new run: judge its top results first.",
}


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Result):
    measure: str
    depth: int
    runs: pl.DataFrame
    bands: pl.DataFrame
    losses: list[float]  # each run's relative loss when its team is left out
    poorly_judged: list[str]
    trust: Trust

    @property
    def statement(self) -> str:
        """The finding in words."""
        worst, teams = self.runs.row(self.losses.index(max(self.losses)), named=True), self.runs["team"].n_unique()
        before, after = worst["place"], worst["place_without_team"]
        move = f"stays in place {before}" if before == after else f"goes from place {before} to {after}"
        said = [
            f"Left out of the pool with its team, a run loses {sum(self.losses) / len(self.losses):z.1%} of its "
            f"{self.measure} on average. {worst['run']} loses most, {max(self.losses):z.1%}, and {move}."
        ]
        if self.poorly_judged:
            said.append(f"Less than {WELL_JUDGED:.0%} of the top ten is judged for {listed(self.poorly_judged)}.")
        if teams < ENOUGH_TEAMS:
            said.append(f"With {counted(teams, 'team')}, that says little about a new kind of system.")
        return " ".join([*said, _ADVICE[self.trust]])

    def _frame(self) -> pl.DataFrame:
        return self.runs

    def _answer(self) -> dict[str, Any]:
        return {
            "measure": self.measure,
            "depth": self.depth,
            "runs": {row.pop("run"): row for row in self.runs.to_dicts()},
            "yield": self.bands.to_dicts(),
            "trust": self.trust,
            "statement": self.statement,
        }
