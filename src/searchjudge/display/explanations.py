"""What a measure means, and how one query got its value. All of it comes from the measures' declarations."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from searchjudge.display.result import Result
from searchjudge.display.views import Part, View, shown
from searchjudge.measures.registry import DEFINITIONS, Definition


def describe(definition: Definition) -> dict[str, Any]:
    """A docstring's first paragraph is the meaning, an indented one the formula, and the rest the caveats."""
    meaning, *rest = definition.doc.split("\n\n")
    return {
        "name": definition.name,
        "meaning": " ".join(meaning.split()),
        "formula": [line.strip() for part in rest if part.startswith(" ") for line in part.splitlines()],
        "caveats": " ".join(" ".join(part for part in rest if not part.startswith(" ")).split()),
        "parameters": [
            name if default is inspect.Parameter.empty else f"{name}={default}"
            for name, default in definition.defaults.items()
        ],
        "aliases": list(definition.aliases),
    }


@dataclass
class Working:
    """One query of one run. `rows` say what each rank adds, and `figures` are the totals behind the value."""

    run: str
    query: str
    measure: str
    value: float
    figures: dict[str, float]
    rows: pl.DataFrame

    def view(self, graded: bool, digits: int) -> View:
        rows = []
        for row in self.rows.iter_rows(named=True):
            counts = (
                [
                    shown(row["gain"], 2),
                    shown(row["discount"], digits),
                    "-" if row["ideal"] is None else f"{row['ideal']:g}",
                ]
                if "gain" in row
                else []
                if graded
                else [f"{row['hits']}/{row['rank']}", f"{row['hits']}/{row['relevant']}"]
            )
            grade = "unjudged" if row["grade"] is None else f"{row['grade']:g}"
            adds = shown(row["adds"], digits, sign=True) if abs(row["adds"]) > 1e-12 else ""
            rows.append([str(row["rank"]), row["doc_id"], grade, *counts, adds, shown(row["so_far"], digits)])
        middle = (
            ["gain", "discount", "ideal grade"]
            if "gain" in self.rows.columns
            else []
            if graded
            else ["precision", "recall"]
        )
        figures = ", ".join(
            f"{name} = {shown(value, 0 if value.is_integer() else digits)}" for name, value in self.figures.items()
        )
        caption = f"{self.measure} = {shown(self.value, digits)}" + (f", where {figures}." if figures else ".")
        return View(
            f"{self.run}, query {self.query}",
            ["rank", "document", "grade", *middle, "adds", "so far"],
            rows,
            2,
            caption,
        )


@dataclass(repr=False, eq=False)
class Explanation(Result):
    """All measures in brief, or one in full, with any workings."""

    definition: Definition | None
    workings: Sequence[Working]
    notes: list[str]

    def _described(self) -> list[dict[str, Any]]:
        return list(map(describe, [self.definition] if self.definition else DEFINITIONS.values()))

    def _data(self) -> dict[str, Any]:
        workings = [vars(each) | {"rows": each.rows.to_dicts()} for each in self.workings]
        return {"measures": self._described(), "workings": workings}

    def to_frame(self) -> pl.DataFrame:
        if self.workings:
            return pl.concat(each.rows.select(pl.lit(each.run).alias("run"), pl.all()) for each in self.workings)
        return pl.DataFrame(
            [
                {key: "; ".join(value) if isinstance(value, list) else value for key, value in each.items()}
                for each in self._described()
            ]
        )

    def parts(self, digits: int) -> list[Part]:
        if self.definition is None:
            rows = [[each["name"], each["meaning"]] for each in self._described()]
            caption = "Write them like nDCG@10 or P(rel=2,judged_only=True)@5. `searchjudge explain NAME` tells more."
            return [View("", ["measure", "meaning"], rows, 2, caption)]
        each = self._described()[0]
        also = f" Also called {', '.join(each['aliases'])}." if each["aliases"] else ""
        parts: list[Part] = [
            f"{each['name']}. {each['meaning']}",
            *(f"    {line}" for line in each["formula"]),
            each["caveats"],
        ]
        parts.append(f"Parameters: {', '.join(each['parameters'])}.{also}")
        return [part for part in parts if part] + [
            working.view(self.definition.graded, digits) for working in self.workings
        ]
