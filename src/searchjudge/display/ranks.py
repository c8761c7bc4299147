"""Precision and recall rank by rank: for one list, as a table of runs and queries, and as interpolated curves."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array
from searchjudge.display.result import Result
from searchjudge.display.views import Part, View, shown
from searchjudge.evaluation.by_rank import by_rank
from searchjudge.measures.interpolated import LEVELS, interpolate
from searchjudge.measures.sets import f_measure, precision, recall
from searchjudge.ranking.hits import Hits

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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


@dataclass(repr=False, eq=False)
class Curves(Result):
    """Interpolated precision at recall levels, for each query and averaged."""

    hits: Mapping[str, Hits]
    levels: Sequence[float]
    cutoffs: Sequence[int] | None
    notes: list[str]
    show_queries: bool = False
    digits = 2

    def __post_init__(self) -> None:
        self.queries: list[str] = next(iter(self.hits.values())).judgments.queries.to_list()
        self.values: dict[str, Array] = {
            name: interpolate(each, self.levels, self.cutoffs) for name, each in self.hits.items()
        }

    @property
    def mean(self) -> dict[str, list[float]]:
        """For each run, the mean at each level."""
        return {name: values.mean(axis=1).tolist() for name, values in self.values.items()}

    @property
    def per_query(self) -> dict[str, dict[str, list[float]]]:
        """For each run and query, the value at each level."""
        return {name: dict(zip(self.queries, values.T.tolist(), strict=True)) for name, values in self.values.items()}

    def _data(self) -> dict[str, Any]:
        runs = {
            name: {"mean": mean, "per_query": each}
            for (name, mean), each in zip(self.mean.items(), self.per_query.values(), strict=True)
        }
        return {"levels": list(self.levels), "runs": runs}

    def to_frame(self) -> pl.DataFrame:
        """run, query, recall and precision. The rows of the mean have no query."""
        queries = pl.Series([*self.queries, None]).gather(np.arange(len(self.queries) + 1).repeat(len(self.levels)))
        recalls = np.tile(self.levels, len(self.queries) + 1)
        return pl.concat(
            pl.DataFrame(
                {
                    "run": name,
                    "query": queries,
                    "recall": recalls,
                    "precision": np.append(values.T, values.mean(axis=1)),
                }
            )
            for name, values in self.values.items()
        )

    def parts(self, digits: int) -> list[Part]:
        levels = [shown(level, max(1, *(len(f"{each:g}") - 2 for each in self.levels))) for level in self.levels]
        caption = "The highest precision at this recall or above; 0 where a query never reaches it."
        if self.cutoffs:
            caption += f" Only the ranks {', '.join(map(str, self.cutoffs))} are used."
        text: Callable[[float], str] = lambda value: shown(value, digits)  # noqa: E731
        if len(self.values) * len(self.queries) <= SIDE_BY_SIDE:
            columns = []
            for (name, each), mean in zip(self.per_query.items(), self.mean.values(), strict=True):
                columns += [
                    [f"{name}: {query}", *map(text, values)] for query, values in [*each.items(), ("mean", mean)]
                ]
            headers, *rows = zip(["recall", *levels], *columns, strict=True)
            return [View("Interpolated precision", headers, rows, 0, caption)]
        means = [[name, *map(text, values)] for name, values in self.mean.items()]
        parts: list[Part] = [
            View("Mean interpolated precision at each recall", ["run", *levels], means, caption=caption)
        ]
        if self.show_queries:
            body = [
                [name, query, *map(text, values)]
                for name, each in self.per_query.items()
                for query, values in each.items()
            ]
            parts.append(View("By query", ["run", "query", *levels], body, left=2))
        return parts

    def plot(
        self, path: str | os.PathLike[str] | None = None, kind: str = "all", queries: Sequence[str] = ()
    ) -> "Figure":
        """A matplotlib figure of the "raw" curves, the "interpolated" ones, the runs' "mean" curves, or "all".

        With a path that ends in .svg, .png or .pdf, it is also saved.
        """
        from searchjudge.display import plots

        figure = plots.curves(self, kind, queries)
        if path is not None:
            self.notes += plots.save(figure, path)
        return figure
