"""Scores as tables."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from searchjudge.errors import counted
from searchjudge.measures.column import Column
from searchjudge.render.columns import of_numbers, of_texts
from searchjudge.render.ranks import pool_view
from searchjudge.render.views import Cell, Part, View, shown, span
from searchjudge.results.scores import Scores


def best_first(columns: Sequence[Column], means: Mapping[str, Mapping[str, float]]) -> list[str]:
    """The runs, by the first measure that rates them."""
    column = next((each for each in columns if each.rates_runs), None)
    if column is None:
        return list(means)
    return [list(means)[at] for at in column.best_first(np.array([own[column.label] for own in means.values()]))]


def parts(scores: Scores, digits: int) -> list[Part]:
    labels = [each.label for each in scores.columns]
    decimals = [0 if each.summary == "sum" else digits for each in scores.columns]

    def cells(values: Iterable[float]) -> list[str]:
        return list(map(shown, values, decimals))

    def mean_cell(run: str, label: str, text: str) -> Cell:
        limits = scores.estimates[run][label] if scores.estimates else (0, 0)
        text = f"~{text} ({span(limits, digits, sign=False)})" if limits[0] != limits[1] else text
        return Cell(text, bold=len(scores) > 1 and run in best.get(label, ()))

    best, means = scores.best, scores.means
    rows: list[list[str | Cell]] = [
        [run, *(mean_cell(run, *each) for each in zip(labels, cells(means[run].values()), strict=True))]
        for run in best_first(scores.columns, means)
    ]
    caption = f"{'Mean' if scores.weights is None else 'Weighted mean'} of {counted(len(scores.queries), 'query')}."
    if scores.estimates:
        caption += " ~ marks an estimate, with the 95% interval of what full judging would give."
    views: list[Part] = [View("", ["run", *labels], rows, caption=caption)]
    if scores.groups:
        grouped = [
            [run, name, f"{count:,}", *cells(values)] for run, name, count, *values in scores.by_group.iter_rows()
        ]
        views.append(View("By group", ["run", "group", "queries", *labels], grouped, left=2))
    if scores.show_queries:
        run, query, *values = scores.to_frame()
        numbers = (of_numbers(each.to_numpy(), places) for each, places in zip(values, decimals, strict=True))
        columns = [of_texts(run), of_texts(query), *numbers]
        views.append(View("By query", ["run", "query", *labels], [], left=2, columns=columns))
    if scores.pool:
        views.append(pool_view(scores.pool, scores.queries))
    return views
