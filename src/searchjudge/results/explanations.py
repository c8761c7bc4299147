"""What a measure means, and how one query got its value."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from searchjudge.results import codec
from searchjudge.results.result import Result


@dataclass(frozen=True)
class Description:
    name: str
    meaning: str
    formula: list[str]
    caveats: str
    parameters: list[str]
    aliases: list[str]


@dataclass(frozen=True)
class Working:
    """One query of one run. `rows` say what each rank adds, and `figures` are the totals behind the value."""

    run: str
    query: str
    measure: str
    value: float
    figures: dict[str, float]
    rows: pl.DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Result):
    measures: list[Description]
    workings: list[Working]
    graded: bool = False  # the measure goes by grades, and not by relevant or not

    def _answer(self) -> dict[str, Any]:
        workings = [vars(each) | {"rows": each.rows.to_dicts()} for each in self.workings]
        return {"measures": codec.encode(self.measures), "workings": workings}

    def _frame(self) -> pl.DataFrame:
        if self.workings:
            return pl.concat(each.rows.select(pl.lit(each.run).alias("run"), pl.all()) for each in self.workings)
        return pl.DataFrame(
            {key: "; ".join(value) if isinstance(value, list) else value for key, value in vars(each).items()}
            for each in self.measures
        )
