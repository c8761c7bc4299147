"""How far assessors agree, and whether that changes the winner."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from searchjudge.data.arrays import Array
from searchjudge.display.result import Result
from searchjudge.display.views import Part, View, percent, shown
from searchjudge.errors import counted, listed
from searchjudge.statistics.agreement import PairAgreement


@dataclass
class Survival:
    """`means` and `winner` are under the merged grades. `wins` is each run's share of the draws."""

    measure: str
    draws: int
    winner: str
    tau: float
    means: dict[str, float]
    wins: dict[str, float]


@dataclass(repr=False, eq=False)
class Agreement(Result):
    alpha: float | None
    level: str
    items: int
    assessors: list[str]
    pairs: list[PairAgreement]
    grades: list[float]
    confusion: Array
    disputed: pl.DataFrame
    survival: Survival | None
    rel: float
    notes: list[str]
    digits = 3

    def to_frame(self) -> pl.DataFrame:
        return pl.DataFrame(list(map(vars, self.pairs)), infer_schema_length=None)

    def _data(self) -> dict[str, Any]:
        disputed = [
            {"query": query, "doc": doc, "grades": dict(zip(names, grades, strict=True))}
            for query, doc, names, grades in self.disputed.iter_rows()
        ]
        return {
            "alpha": self.alpha,
            "level": self.level,
            "items": self.items,
            "assessors": self.assessors,
            "pairs": list(map(vars, self.pairs)),
            "confusion": {"grades": self.grades, "counts": self.confusion.tolist()},
            "disputed": disputed,
            "survival": self.survival and vars(self.survival),
        }

    def parts(self, digits: int) -> list[Part]:
        alpha = "undefined, since every grade is the same," if self.alpha is None else shown(self.alpha, digits)
        pairs = [
            [
                each.a,
                each.b,
                f"{each.items:,}",
                percent(each.same),
                *(
                    shown(value, digits)
                    for value in (each.kappa, each.quadratic_kappa, each.binary_kappa, each.overlap)
                ),
            ]
            for each in self.pairs
        ]
        grades = [f"{grade:g}" for grade in self.grades]
        sides = " \\ ".join(self.assessors) if len(self.assessors) == 2 else "one \\ the other"
        parts: list[Part] = [
            f"Krippendorff's alpha ({self.level}) is {alpha} for {counted(len(self.assessors), 'assessor')} "
            f"({listed(self.assessors, 8)}) on "
            f"{counted(self.items, 'pair')} graded more than once. 1 is full agreement, and 0 is chance.",
            View(
                "Each two assessors",
                ["a", "b", "items", "same", "kappa", "quadratic", "binary", "overlap"],
                pairs,
                2,
                f"Cohen's kappa on the grades, with quadratic weights, and on relevant ({self.rel:g} or more) or not. "
                "Overlap is relevant to both over relevant to either.",
            ),
            View(
                "Confusion",
                [sides, *grades],
                [[grade, *map("{:,}".format, row)] for grade, row in zip(grades, self.confusion, strict=True)],
            ),
        ]
        if len(self.disputed):
            rows = [
                [each["query"], each["doc"], ", ".join(f"{name} {grade:g}" for name, grade in each["grades"].items())]
                for each in self._data()["disputed"]
            ]
            parts.append(View("Most disputed", ["query", "document", "grades"], rows, 3))
        if each := self.survival:
            best = sorted(each.means, key=lambda name: -each.means[name])
            rows = [
                [name, shown(each.means[name], 4), percent(each.wins[name])]
                for at, name in enumerate(best)
                if at < 5 or each.wins[name]
            ]
            caption = (
                f"{each.winner} stays the winner in {percent(each.wins[each.winner])} of {each.draws:,} draws of one "
                "assessor "
                "for each query. "
                f"The drawn orders agree with the merged one at a Kendall's tau of {shown(each.tau, 2)}."
            )
            parts.append(View("Does the winner survive?", ["run", each.measure, "wins"], rows, caption=caption))
        return parts
