"""What lies behind a verdict: the queries and documents that changed, and the pairs left to judge."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array
from searchjudge.data.headers import PUBLIC
from searchjudge.forks import refuse_fork
from searchjudge.measures.column import Column
from searchjudge.results.result import Result
from searchjudge.statistics.paired import NOISE


@dataclass(frozen=True)
class Evidence:
    queries: pl.DataFrame  # query and query_text
    names: list[str]
    columns: dict[str, Column]
    values: dict[str, Array]  # for each measure, (runs, queries)
    tops: pl.DataFrame  # run, query, doc, rank, grade and title, for the queries that are shown in detail
    todo: pl.DataFrame  # query and doc with their text, most decisive first
    top_grade: float
    weights: Array | None = None
    depth: int = 10  # `tops` has deeper ranks too, for documents that another run has this high
    round: int | None = None  # with estimates, how many of `todo` to judge before looking again

    def means(self, measure: str) -> Array:
        return np.average(self.values[measure], axis=1, weights=self.weights)

    def mean(self, name: str, measure: str) -> float:
        return float(np.average(self.of(name, measure), weights=self.weights))

    def of(self, name: str, measure: str) -> Array:
        return self.values[measure][self.names.index(name)]

    def change(self, baseline: str, candidate: str, measure: str) -> Array:
        return self.of(candidate, measure) - self.of(baseline, measure)

    def best(self, measure: str) -> list[str]:
        places = self.columns[measure].places(self.means(measure))
        return [name for name, place in zip(self.names, places, strict=True) if place == 1]

    def best_first(self, measure: str) -> list[str]:
        return [self.names[at] for at in self.columns[measure].best_first(self.means(measure))]

    def moved(self, baseline: str, candidate: str, measure: str, most: int) -> pl.DataFrame:
        """The largest losses, then the largest gains: query, query_text, baseline, candidate and difference."""
        before, after = self.of(baseline, measure), self.of(candidate, measure)
        frame, change = (
            self.queries.with_columns(baseline=before, candidate=after, difference=after - before),
            pl.col("difference"),
        )
        size = pl.Series(np.abs(after - before) * (1 if self.weights is None else self.weights))
        ordered = frame.sort(size, descending=True, maintain_order=True)
        return pl.concat([ordered.filter(change < -NOISE).head(most), ordered.filter(change > NOISE).head(most)])

    def documents(self, baseline: str, candidate: str, query: str) -> pl.DataFrame:
        """The documents near the top of either run: doc, title, grade, change, and the ranks `was` and `now`."""
        before, after = (self.tops.filter(run=name, query=query).drop("run", "query") for name in (baseline, candidate))
        both = before.rename({"rank": "was"}).join(
            after.rename({"rank": "now"}), ["doc", "title", "grade"], "full", coalesce=True, nulls_equal=True
        )
        was, now = pl.col("was"), pl.col("now")
        was_near, is_near = ((rank <= self.depth).fill_null(False) for rank in (was, now))
        change = pl.when(~was_near).then(pl.lit("entered")).when(now.is_null()).then(pl.lit("gone"))
        change = change.when(~is_near).then(pl.lit("left"))
        change = change.when(now < was).then(pl.lit("moved up")).when(now > was).then(pl.lit("moved down"))
        return (
            both.filter(was_near | is_near)
            .sort("now", "was", nulls_last=True)
            .select("doc", "title", "grade", change.alias("change"), was, now)
        )

    def changes(self, baseline: str, candidate: str, measure: str, most: int) -> list[dict[str, Any]]:
        return [
            row | {"documents": self.documents(baseline, candidate, row["query"]).drop_nulls("change").to_dicts()}
            for row in self.moved(baseline, candidate, measure, most).iter_rows(named=True)
        ]


@dataclass(frozen=True, eq=False, repr=False)
class Judgeable(Result):
    """A result that more judgments could change."""

    evidence: Evidence

    @property
    def todo(self) -> pl.DataFrame:
        """The pairs to judge, most decisive first: query_id and doc_id."""
        refuse_fork()
        return self.evidence.todo.select("query", "doc").rename(PUBLIC)

    @property
    def next_round(self) -> int:
        """How many of `todo` to judge before asking again: a few with estimates, and otherwise all."""
        return len(self.evidence.todo) if self.evidence.round is None else self.evidence.round


def flat_frame(records: Sequence[object]) -> pl.DataFrame:
    """A frame of records, with each pair of limits as two columns."""
    rows = []
    for record in records:
        row: dict[str, Any] = {}
        for name, value in vars(record).items():
            row |= {f"{name}_low": value[0], f"{name}_high": value[1]} if isinstance(value, tuple) else {name: value}
        rows.append(row)
    return pl.DataFrame(rows, infer_schema_length=None)
