"""Interpolated precision at recall levels, for each query and averaged."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array
from searchjudge.display.ranks import SIDE_BY_SIDE
from searchjudge.display.result import Result
from searchjudge.display.views import Part, View, shown
from searchjudge.measures.interpolated import interpolate
from searchjudge.ranking.hits import Hits

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(repr=False, eq=False)
class Curves(Result):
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
        text = partial(shown, digits=digits)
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
