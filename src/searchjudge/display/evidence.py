"""What lies behind a verdict: the queries and documents that changed, and the pairs left to judge."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from searchjudge.data.arrays import Array
from searchjudge.data.judgments import Judgments
from searchjudge.display.result import Result
from searchjudge.display.views import Part, View, shown
from searchjudge.errors import counted
from searchjudge.formats.write import write_pool
from searchjudge.statistics.paired import NOISE


def short(text: str | None, longest: int) -> str:
    text = " ".join((text or "")[: 4 * longest].split())
    return text if len(text) <= longest else text[: longest - 3] + "..."


@dataclass
class Evidence:
    """What lies behind a comparison. `values` has, for each measure, a row for each run."""

    judgments: Judgments
    names: list[str]
    values: dict[str, Array]
    top: Callable[[str], pl.DataFrame]
    describe: Callable[[pl.DataFrame], pl.DataFrame]
    todo: Callable[[Iterable[tuple[str, str, str]]], pl.DataFrame]

    def of(self, name: str, measure: str) -> Array:
        return self.values[measure][self.names.index(name)]

    def moved(self, baseline: str, candidate: str, measure: str, most: int) -> pl.DataFrame:
        """The queries that gained most and lost most: query, baseline, candidate and difference."""
        before, after = self.of(baseline, measure), self.of(candidate, measure)
        frame = pl.DataFrame(
            {"query": self.judgments.queries, "baseline": before, "candidate": after, "difference": after - before}
        )
        change = pl.col("difference")
        ordered = frame.sort(change, descending=True, maintain_order=True)
        return pl.concat([ordered.filter(change > NOISE).head(most), ordered.filter(change < -NOISE).tail(most)])

    def documents(self, baseline: str, candidate: str, queries: pl.Series) -> pl.DataFrame:
        """The documents near the top of either run for these queries, with ranks, grades and text."""
        before, after = (
            self.top(name).filter(pl.col("query").is_in(queries.implode())) for name in (baseline, candidate)
        )
        both = before.select("query", "doc", was="rank").join(
            after.select("query", "doc", now="rank"), ["query", "doc"], "full", coalesce=True
        )
        was, now = pl.col("was"), pl.col("now")
        change = pl.when(was.is_null()).then(pl.lit("entered")).when(now.is_null()).then(pl.lit("left"))
        change = change.when(now < was).then(pl.lit("moved up")).when(now > was).then(pl.lit("moved down"))
        both = both.sort("now", "was", "query", nulls_last=True).with_columns(change=change)
        return self.describe(both.with_columns(grade=pl.Series(self.judgments.grades_of(both), nan_to_null=True)))

    def changes(self, baseline: str, candidate: str, measure: str, most: int) -> list[dict[str, Any]]:
        moved = self.moved(baseline, candidate, measure, most)
        documents = self.documents(baseline, candidate, moved["query"]).with_columns(
            title=pl.coalesce("title", pl.col("text").str.head(200))
        )
        found = []
        for row in moved.iter_rows(named=True):
            own = documents.filter(pl.col("query") == row["query"])
            changed = own.drop_nulls("change").select("doc", "title", "grade", "change", "was", "now")
            found.append(row | {"query_text": own["query_text"].first(), "documents": changed.to_dicts()})
        return found

    def change_views(
        self, baseline: str, candidate: str, measure: str, most: int, documents: bool, digits: int
    ) -> list[Part]:
        changes = self.changes(baseline, candidate, measure, most)
        names = [
            each["query"] + (f" ({short(each['query_text'], 50)})" if each["query_text"] else "") for each in changes
        ]
        rows = [
            [
                name,
                shown(each["baseline"], digits),
                shown(each["candidate"], digits),
                shown(each["difference"], digits, True),
            ]
            for name, each in zip(names, changes, strict=True)
        ]
        views: list[Part] = (
            [View(f"Largest changes in {measure}", ["query", baseline, candidate, "difference"], rows)] if rows else []
        )
        for name, each in zip(names, changes, strict=True) if documents else ():
            body = [
                [
                    doc["doc"],
                    doc["change"],
                    str(doc["was"] or "-"),
                    str(doc["now"] or "-"),
                    "unjudged" if doc["grade"] is None else f"{doc['grade']:g}",
                    short(doc["title"], 60),
                ]
                for doc in each["documents"]
            ]
            titled = any(row[-1] for row in body)
            headers = ["document", "change", "was", "now", "grade", "title"][: 5 + titled]
            views.append(View(f"Query {name}", headers, [row[: 5 + titled] for row in body], 2, words=[5]))
        return views


class Judgeable(Result):
    evidence: Evidence

    def _undecided(self) -> Iterable[tuple[str, str, str]]:
        raise NotImplementedError

    @property
    def todo(self) -> pl.DataFrame:
        """The pairs to judge, most decisive first: query_id and doc_id."""
        return self.evidence.todo(self._undecided()).rename({"query": "query_id", "doc": "doc_id"})

    def write_todo(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the pairs to judge as a sheet. Filled in, it can be given along with the old judgments."""
        pairs = self.evidence.todo(self._undecided())
        scale = range(int(self.evidence.judgments.top_grade) + 1)
        self.notes += write_pool(self.evidence.describe(pairs), path, scale if len(scale) < 12 else (), force)
        advice = f" Fill in the grades, then add --judgments {path}." if len(pairs) else ""
        self.notes.append(f"Wrote {counted(len(pairs), 'pair')} to judge to {path}.{advice}")


def flat_frame(records: Sequence[Any]) -> pl.DataFrame:
    """A frame of records, with each pair of limits as two columns."""
    rows = []
    for record in records:
        row: dict[str, Any] = {}
        for name, value in vars(record).items():
            row |= {f"{name}_low": value[0], f"{name}_high": value[1]} if isinstance(value, tuple) else {name: value}
        rows.append(row)
    return pl.DataFrame(rows, infer_schema_length=None)
