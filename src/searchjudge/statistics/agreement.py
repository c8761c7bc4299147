"""How far assessors agree. It takes rows of query, doc, assessor and grade, one for each assessor of a pair."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array
from searchjudge.errors import InputError
from searchjudge.measures.column import Column
from searchjudge.statistics.paired import NOISE, kendall_tau

MOST_GRADES = 101


@dataclass(frozen=True)
class PairAgreement:
    """Two assessors on the pairs that both graded. A figure is None where it is undefined."""

    a: str
    b: str
    items: int
    same: float
    kappa: float | None
    linear_kappa: float | None
    quadratic_kappa: float | None
    binary_kappa: float | None
    overlap: float | None


class Panel:
    """Assessors with their grades."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self.rows = rows
        self.assessors = rows["assessor"].unique(maintain_order=True).to_list()
        shared = rows.filter(pl.len().over("query", "doc") > 1)
        self.grades = np.unique(shared["grade"].to_numpy())
        if shared.is_empty():
            raise InputError(
                "No pair was graded by two assessors, so there is no agreement to measure.", kind="missing"
            )
        if len(self.grades) > MOST_GRADES:
            raise InputError(
                f"There are {len(self.grades):,} grades, past the limit of {MOST_GRADES}. Round them first.",
                kind="limit",
            )
        self._coded = shared.select(
            item=pl.struct("query", "doc").rank("dense"),
            who=pl.col("assessor").cast(pl.Enum(self.assessors)).to_physical().cast(pl.Int64),
            level=pl.Series(self.grades.searchsorted(shared["grade"].to_numpy())),
            share=1 / (pl.len().over("query", "doc") - 1),
        )
        self.items = self._coded["item"].n_unique()
        both = (
            self._coded.lazy()
            .join(self._coded.lazy().drop("share"), on="item")
            .filter(pl.col("who") < pl.col("who_right"))
        )
        self._cells = (
            both.group_by("who", "who_right", "level", "level_right")
            .agg(pl.len(), pl.col("share").sum())
            .collect(engine="streaming")
        )

    def _table(self, weight: str) -> Array:
        table = np.zeros((len(self.grades),) * 2)
        np.add.at(table, (self._cells["level"], self._cells["level_right"]), self._cells[weight].to_numpy())
        return table

    def confusion(self) -> Array:
        """How often the earlier assessor of two gave the row's grade and the later one the column's."""
        return self._table("len").astype(np.int64)

    def alpha(self, level: str) -> float | None:
        """Krippendorff's alpha."""
        together = self._table("share") + self._table("share").T
        totals = together.sum(axis=0)
        position = totals.cumsum() - totals / 2 if level == "ordinal" else self.grades
        distance = np.subtract.outer(position, position) ** 2
        distance = distance > 0 if level == "nominal" else distance
        expected = (np.outer(totals, totals) * distance).sum() / (totals.sum() - 1)
        return float(1 - (together * distance).sum() / expected) if expected > NOISE else None

    def pairs(self, rel: float) -> list[PairAgreement]:
        gap, relevant = np.abs(np.subtract.outer(self.grades, self.grades)), self.grades >= rel
        distances = (gap > 0, gap, gap**2, np.not_equal.outer(relevant, relevant))
        grouped = self._cells.group_by("who", "who_right").agg("level", "level_right", "len").sort("who", "who_right")
        found = []
        for first, second, rows, columns, counts in grouped.iter_rows():
            table = np.zeros(gap.shape)
            table[rows, columns] = counts
            items = table.sum()
            chance = np.outer(table.sum(axis=1), table.sum(axis=0)) / items
            kappa, linear, quadratic, binary = (
                _one_minus((table * each).sum(), (chance * each).sum()) for each in distances
            )
            overlap = _one_minus((table * distances[3]).sum(), table[np.logical_or.outer(relevant, relevant)].sum())
            a, b, same = self.assessors[first], self.assessors[second], float(table.trace() / items)
            found.append(PairAgreement(a, b, int(items), same, kappa, linear, quadratic, binary, overlap))
        return found

    def disputed(self, most: int) -> pl.DataFrame:
        """The pairs whose grades lie furthest apart: query, doc, and lists of assessor and grade."""
        grade = pl.col("grade")
        spread = self.rows.group_by("query", "doc", maintain_order=True).agg(
            "assessor", grade, gap=grade.max() - grade.min(), spread=grade.var(0)
        )
        ordered = spread.filter(pl.col("gap") > 0).sort("gap", "spread", descending=True, maintain_order=True)
        return ordered.head(most).drop("gap", "spread")


def _one_minus(top: float, bottom: float) -> float | None:
    return float(1 - top / bottom) if bottom > NOISE else None


def wins_by_assessor(
    column: Column, values: Array, judged: Array, merged: Array, draws: int, seed: int
) -> tuple[Array, float]:
    """Each run's share of wins when one assessor is drawn for each query, and the mean tau with the merged order.

    `values` is indexed by assessor, run and query, and `judged` by assessor and query.
    """
    rng, queries = np.random.default_rng(seed), np.arange(judged.shape[1])
    able = (~judged).argsort(axis=0, kind="stable")
    wins, taus = np.zeros(values.shape[1]), []
    for _ in range(draws):
        drawn = values[able[rng.integers(np.maximum(judged.sum(axis=0), 1)), queries], :, queries]
        means = column.summarise_rows(drawn.T)
        best = column.places(means) == 1
        wins += best / best.sum()
        taus.append(kendall_tau(means, merged))
    return wins / draws, float(np.mean(taus))
