"""Precision and recall rank by rank, as fractions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from searchjudge.render.views import Part, View, shown
from searchjudge.results.ranks import FoundBy, ListScore, RankTable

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


def list_parts(score: ListScore, digits: int) -> list[Part]:
    relevant = set(score.found.rank.tolist())
    rows = [
        [str(row["k"]), row["doc_id"], "yes" if row["k"] in relevant else "no", *_fractions(row, digits).values()]
        for row in score.by_rank().iter_rows(named=True)
    ]
    return [
        f"Precision {fraction(score.hits, score.retrieved, digits)}, recall "
        f"{fraction(score.hits, score.relevant, digits)}, F {shown(score.f1, digits)}",
        View("", ["k", "result", "relevant", "precision", "recall", "F"], rows, left=3),
    ]


def pool_view(pool: FoundBy, queries: pl.Series) -> View:
    """How much of each query's pool each run found."""
    counts = {query: np.zeros(1 + len(pool.names), int) for query in queries}
    for query, ranks in zip(pool.pairs["query"], pool.ranks, strict=True):
        counts[query] += np.append(1, ranks > 0)
    return View(
        "The pool",
        ["query", "relevant", *(f"found by {name}" for name in pool.names)],
        [[query, *map(str, numbers)] for query, numbers in counts.items()],
        caption="Recall is relative to this pool: the relevant results that any engine found, each counted once.",
    )


def _who_found_what(pool: FoundBy) -> View:
    rows = [
        [*pair, *(str(rank or "-") for rank in ranks)]
        for pair, ranks in zip(pool.pairs.iter_rows(), pool.ranks, strict=True)
    ]
    return View("Who found what", ["query", "relevant result", *pool.names], rows, 2, "Each number is a rank.")


def table_parts(table: RankTable, digits: int) -> list[Part]:
    rows, queries, runs = table.rows, table.queries.to_list(), list(table.found)
    cells = {(row["run"], row["query_id"], row["k"]): _fractions(row, digits) for row in rows.iter_rows(named=True)}
    deepest = dict(rows.group_by("query_id").agg(pl.col("k").max()).iter_rows())

    def view(title: str, columns: dict[str, tuple[str, str, str]]) -> View:
        ranks = table.cutoffs or range(1, max(deepest.get(query, 0) for _, query, _ in columns.values()) + 1)
        body = [
            [str(k), *(cells.get((run, query, k), {}).get(name, "") for run, query, name in columns.values())]
            for k in ranks
        ]
        return View(title, ["k", *columns], body, left=0)

    parts: list[Part] = [pool_view(table.pool, table.queries), _who_found_what(table.pool)] if table.pool else []
    if len(runs) * len(queries) <= SIDE_BY_SIDE:
        for name, title in _NAMES.items():
            columns = {f"{run}: {query}": (run, query, name) for run in runs for query in queries}
            parts.append(view(f"{title} at rank k", columns))
    else:
        for query in queries:
            columns = {f"{run} {title[0]}": (run, query, name) for run in runs for name, title in _NAMES.items()}
            parts.append(view(f"Query {query}", columns))
    if table.cutoffs and len(queries) > 1:
        parts.append(means_view(table, digits))
    return parts


def means_view(table: RankTable, digits: int) -> View:
    means = table.rows.group_by("run", "k", maintain_order=True).agg(pl.col(*_NAMES).mean())
    body = [[run, str(k), *(shown(each, digits) for each in values)] for run, k, *values in means.iter_rows()]
    return View("Means over the queries", ["run", "k", "precision", "recall", "F"], body)
