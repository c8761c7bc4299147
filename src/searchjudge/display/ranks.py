"""Precision and recall rank by rank: for one list, and as a table of runs and queries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from searchjudge.display.result import Result
from searchjudge.display.views import Part, View, shown
from searchjudge.evaluation.by_rank import by_rank
from searchjudge.measures.interpolated import LEVELS, interpolate
from searchjudge.measures.sets import f_measure, precision, recall
from searchjudge.ranking.hits import Hits

SIDE_BY_SIDE = 8  # the most columns of runs and queries that one table takes
_NAMES = {"precision": "Precision", "recall": "Recall", "f1": "F"}


def fraction(top: int, bottom: int, digits: int) -> str:
    return f"{top}/{bottom} = {shown(top / bottom if bottom else 0, digits)}"


def _fractions(row: Mapping[str, Any], digits: int) -> dict[str, str]:
    hits, k, relevant = row["hits"], row["k"], row["relevant"]
    return {
        "precision": fraction(hits, k, digits),
        "recall": fraction(hits, relevant, digits),
        "f1": shown(row["f1"], digits),
    }


class Score(Result):
    """One list of results against its answer key."""

    digits = 2

    def __init__(self, hits: Hits, docs: Sequence[str], notes: list[str]) -> None:
        self._hits, self._docs, self.notes = hits, docs, notes
        self.hits, self.retrieved, self.relevant = int(hits.count()[0]), len(docs), int(hits.total[0])
        self.precision, self.recall, self.f1 = float(precision(hits)[0]), float(recall(hits)[0]), self.f(1)

    def f(self, beta: float) -> float:
        """F with recall beta times as important as precision."""
        return float(f_measure(self._hits, beta=beta)[0])

    def by_rank(self) -> pl.DataFrame:
        """A row for each rank: k, hits, relevant, precision, recall, f1 and doc_id."""
        return by_rank(self._hits).drop("query").with_columns(doc_id=pl.Series(self._docs, dtype=pl.String))

    def interpolated(self, levels: Sequence[float] = LEVELS) -> list[float]:
        """Interpolated precision at each recall level."""
        return interpolate(self._hits, levels)[:, 0].tolist()

    to_frame = by_rank

    def _data(self) -> dict[str, Any]:
        return {"precision": self.precision, "recall": self.recall, "f1": self.f1, "rows": self.by_rank().to_dicts()}

    def parts(self, digits: int) -> list[Part]:
        marks = np.diff(self.by_rank()["hits"].to_numpy(), prepend=0)
        rows = [
            [str(row["k"]), row["doc_id"], "yes" if mark else "no", *_fractions(row, digits).values()]
            for row, mark in zip(self.by_rank().iter_rows(named=True), marks, strict=True)
        ]
        return [
            f"Precision {fraction(self.hits, self.retrieved, digits)}, recall "
            f"{fraction(self.hits, self.relevant, digits)}, F {shown(self.f1, digits)}",
            View("", ["k", "result", "relevant", "precision", "recall", "F"], rows, left=3),
        ]


def pool_frame(hits: Mapping[str, Hits]) -> pl.DataFrame:
    """Each relevant pair, with a list of its rank in each run, or 0."""
    first = next(iter(hits.values()))
    ranks = np.zeros((len(first.judgments), len(hits)), np.int64)
    for at, each in enumerate(hits.values()):
        ranks[each.row, at] = each.rank
    return first.judgments.to_frame().with_columns(ranks=ranks).filter(pl.col("grade") >= first.rel).drop("grade")


def pool_views(hits: Mapping[str, Hits], each_link: bool) -> list[Part]:
    """How much of each query's pool each run found, and who found what."""
    first = next(iter(hits.values()))
    counts = zip(first.judgments.queries, first.total, *(each.count() for each in hits.values()), strict=True)
    rows = [[query, *map(str, numbers)] for query, *numbers in counts]
    caption = "Recall is relative to this pool: the relevant results that any engine found, each counted once."
    views: list[Part] = [
        View("The pool", ["query", "relevant", *(f"found by {name}" for name in hits)], rows, caption=caption)
    ]
    if each_link:
        links = [
            [query, doc, *(str(rank or "-") for rank in ranks)] for query, doc, ranks in pool_frame(hits).iter_rows()
        ]
        views.append(View("Who found what", ["query", "relevant result", *hits], links, 2, "Each number is a rank."))
    return views


@dataclass(repr=False, eq=False)
class RankTable(Result):
    """Precision, recall and F of each run and query, at each rank or at chosen cutoffs."""

    hits: Mapping[str, Hits]
    cutoffs: Sequence[int] | None
    pooled: bool
    notes: list[str]
    digits = 2

    @property
    def rows(self) -> pl.DataFrame:
        """run, query, k, hits, relevant, precision, recall and f1."""
        return pl.concat(
            by_rank(each, self.cutoffs).select(pl.lit(name).alias("run"), pl.all()) for name, each in self.hits.items()
        )

    def to_frame(self) -> pl.DataFrame:
        return self.rows

    def _data(self) -> dict[str, Any]:
        data: dict[str, Any] = {"rows": self.rows.to_dicts()}
        if self.pooled:
            data["pool"] = [
                {
                    "query": query,
                    "doc": doc,
                    "found_by": {name: rank for name, rank in zip(self.hits, ranks, strict=True) if rank},
                }
                for query, doc, ranks in pool_frame(self.hits).iter_rows()
            ]
        return data

    def parts(self, digits: int) -> list[Part]:
        rows, queries = self.rows, next(iter(self.hits.values())).judgments.queries.to_list()
        cells = {(row["run"], row["query"], row["k"]): _fractions(row, digits) for row in rows.iter_rows(named=True)}
        deepest = dict(rows.group_by("query").agg(pl.col("k").max()).iter_rows())

        def view(title: str, columns: dict[str, tuple[str, str, str]]) -> View:
            ranks = self.cutoffs or range(1, max(deepest.get(query, 0) for _, query, _ in columns.values()) + 1)
            body = [
                [str(k), *(cells.get((run, query, k), {}).get(name, "") for run, query, name in columns.values())]
                for k in ranks
            ]
            return View(title, ["k", *columns], body, left=0)

        parts = pool_views(self.hits, each_link=True) if self.pooled else []
        if len(self.hits) * len(queries) <= SIDE_BY_SIDE:
            for name, title in _NAMES.items():
                columns = {f"{run}: {query}": (run, query, name) for run in self.hits for query in queries}
                parts.append(view(f"{title} at rank k", columns))
        else:
            for query in queries:
                columns = {
                    f"{run} {title[0]}": (run, query, name) for run in self.hits for name, title in _NAMES.items()
                }
                parts.append(view(f"Query {query}", columns))
        if self.cutoffs and len(queries) > 1:
            means = rows.group_by("run", "k", maintain_order=True).agg(pl.col(*_NAMES).mean())
            body = [[run, str(k), *(shown(each, digits) for each in values)] for run, k, *values in means.iter_rows()]
            parts.append(View("Means over the queries", ["run", "k", "precision", "recall", "F"], body))
        return parts
