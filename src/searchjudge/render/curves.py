"""Interpolated precision as tables."""

from functools import partial

from searchjudge.render.ranks import SIDE_BY_SIDE
from searchjudge.render.views import Part, View, shown
from searchjudge.results.ranks import Curves


def parts(curves: Curves, digits: int) -> list[Part]:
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
