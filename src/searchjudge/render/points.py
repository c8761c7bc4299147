"""What a figure draws, whether matplotlib or a page does the drawing."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array
from searchjudge.measures.by_rank import by_rank
from searchjudge.results.ranks import Curves

MOST_LINES, MOST_PANELS = 8, 6
MOST_BARS = 120


def highest(result: Curves) -> list[str]:
    """The runs that get a line of their own."""
    means = result.budgets.by_k if result.budgets else result.mean
    return sorted(means, key=lambda name: -sum(means[name]))[:MOST_LINES] if len(means) > MOST_LINES else list(means)


def curve_points(result: Curves, name: str, sort: str, query: str | None) -> tuple[Any, Any]:
    if query is None:
        return result.levels, result.values[name].mean(axis=1)
    if sort == "interpolated":
        return result.levels, result.values[name][:, result.queries.index_of(query)]
    rows = raw_points(result, name, query)
    return rows["recall"], rows["precision"]


def ranks_of(result: Curves, name: str, query: str) -> pl.DataFrame:
    is_this = np.arange(len(result.queries)) == result.queries.index_of(query)
    hits = result.found[name].hits(result.queries).top(np.where(is_this, 2**31, 0))
    return by_rank(hits, result.cutoffs).filter(query=query)


def raw_points(result: Curves, name: str, query: str) -> pl.DataFrame:
    """Before the first relevant result there is no point."""
    rows = ranks_of(result, name, query).filter(pl.col("hits") > 0)
    found = rows["hits"]
    is_corner = found.ne_missing(found.shift(1)) | found.ne_missing(found.shift(-1))
    return rows.filter(is_corner) if len(rows) > 50 else rows


def mean_by_rank(result: Curves, name: str) -> pl.DataFrame:
    deepest = max(int(each.retrieved.max(initial=1)) for each in result.found.values())
    cutoffs = result.cutoffs or np.unique(np.linspace(1, deepest, 100).round().astype(int)).tolist()
    rows = by_rank(result.found[name].hits(result.queries), cutoffs)
    return rows.group_by("k").agg(pl.col("precision", "recall").mean()).sort("k")


def labels_of(lines: Sequence[pl.DataFrame]) -> Iterator[tuple[int, float, float, int]]:
    """The line, the place and the k of each label that covers no other and no point."""
    points = [
        (at, *row) for at, rows in enumerate(lines) for row in rows.select("k", "recall", "precision").iter_rows()
    ]
    taken = [(recall, precision, 0.04) for _, _, recall, precision in points]  # with the room that each needs
    for at, k, recall, precision in sorted(points, key=lambda point: (point[1] % 5 != 0, point[1])):  # round ones first
        is_on_a_drop = any(each[0] == at and each[1] < k and each[2] == recall for each in points)
        for right, up in [(0, 0.065), (0, -0.065), (0.045, 0), (-0.045, 0)][2 * is_on_a_drop :]:
            x, y = recall + right, precision + up
            if all(abs(x - other_x) > room or abs(y - other_y) > 1.25 * room for other_x, other_y, room in taken):
                taken.append((x, y, 0.058))
                yield at, x, y, k
                break


def bars_of(changes: Array) -> tuple[Array, Array, Array]:
    """The edges of bars from the largest gain to the largest loss, and each one's largest gain and loss.

    A bar may stand for many queries. It then shows their extreme, so that a few large losses are never lost.
    """
    edges = np.unique(np.linspace(0, len(changes), MOST_BARS + 1).round().astype(int))
    ordered = np.sort(changes)[::-1]
    return edges, np.maximum(ordered[edges[:-1]], 0), np.minimum(ordered[edges[1:] - 1], 0)
