"""Interpolated precision as tables."""

from functools import partial

from searchjudge.render.ranks import SIDE_BY_SIDE
from searchjudge.render.views import Cell, Part, View, shown
from searchjudge.results.ranks import Budgets, Curves


def _budget_parts(budgets: Budgets, digits: int) -> list[Part]:
    def view(title: str, sizes: list[int], runs: dict[str, list[float]]) -> View:
        kept = (
            range(len(sizes))
            if len(sizes) <= 10
            else [at for at, size in enumerate(sizes) if str(size).rstrip("0") in ("1", "2", "3", "5")]
        )
        best = [max(values[at] for values in runs.values()) for at in kept]
        rows: list[list[str | Cell]] = [
            [
                name,
                *(
                    Cell(shown(values[at], digits), bold=len(runs) > 1 and values[at] == most)
                    for at, most in zip(kept, best, strict=True)
                ),
            ]
            for name, values in runs.items()
        ]
        return View(title, ["run", *(f"{sizes[at]:,}" for at in kept)], rows)

    within = [view("SpanRecall within so many characters", budgets.chars, budgets.by_chars)] if budgets.chars else []
    return [*within, view("SpanRecall at so many chunks", budgets.ks, budgets.by_k)]


def parts(curves: Curves, digits: int) -> list[Part]:
    if curves.budgets:
        return _budget_parts(curves.budgets, digits)
    levels = [shown(level, max(1, *(len(f"{each:g}") - 2 for each in curves.levels))) for level in curves.levels]
    caption = "The highest precision at this recall or above; 0 where a query never reaches it."
    if curves.cutoffs:
        caption += f" Only the ranks {', '.join(map(str, curves.cutoffs))} are used."
    text, means = partial(shown, digits=digits), curves.mean
    if len(means) * len(curves.queries) <= SIDE_BY_SIDE:
        columns = [
            [f"{name}: {query}", *map(text, values)]
            for name, each in curves.per_query.items()
            for query, values in [*each.items(), ("mean", means[name])]
        ]
        headers, *rows = zip(["recall", *levels], *columns, strict=True)
        return [View("Interpolated precision", headers, rows, 0, caption)]
    body = [[name, *map(text, values)] for name, values in means.items()]
    views: list[Part] = [View("Mean interpolated precision at each recall", ["run", *levels], body, caption=caption)]
    if curves.show_queries:
        body = [
            [name, query, *map(text, values)]
            for name, each in curves.per_query.items()
            for query, values in each.items()
        ]
        views.append(View("By query", ["run", "query", *levels], body, left=2))
    return views
