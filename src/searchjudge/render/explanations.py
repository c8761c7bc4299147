"""What a measure means, and a query's working."""

from collections.abc import Mapping
from typing import Any

from searchjudge.errors import Voice
from searchjudge.render.views import Part, View, shown
from searchjudge.results.explanations import Explanation, Working


def parts(result: Explanation, digits: int, voice: Voice) -> list[Part]:
    if len(result.measures) > 1:
        more = voice.call("explain", {"measure": "nDCG"})
        caption = f"Write them like nDCG@10 or P(rel=2,judged_only=True)@5. {more} tells more of one."
        return [View("", ["measure", "meaning"], [[each.name, each.meaning] for each in result.measures], 2, caption)]
    (each,) = result.measures
    also = f" Also called {', '.join(each.aliases)}." if each.aliases else ""
    said = [
        f"{each.name}. {each.meaning}",
        *(f"    {line}" for line in each.formula),
        each.caveats,
        f"Parameters: {', '.join(each.parameters)}.{also}",
    ]
    return [*filter(None, said), *(_working(working, digits, graded=result.graded) for working in result.workings)]


def _working(working: Working, digits: int, *, graded: bool) -> View:
    is_dcg = "gain" in working.rows.columns

    def middle(row: Mapping[str, Any]) -> list[str]:
        if is_dcg:
            return [
                shown(row["gain"], 2),
                shown(row["discount"], digits),
                "-" if row["ideal"] is None else f"{row['ideal']:g}",
            ]
        return [] if graded else [f"{row['hits']}/{row['rank']}", f"{row['hits']}/{row['relevant']}"]

    rows = [
        [
            str(row["rank"]),
            row["doc_id"],
            "unjudged" if row["grade"] is None else f"{row['grade']:g}",
            *middle(row),
            shown(row["adds"], digits, sign=True) if abs(row["adds"]) > 1e-12 else "",
            shown(row["so_far"], digits),
        ]
        for row in working.rows.iter_rows(named=True)
    ]
    headers = ["gain", "discount", "ideal grade"] if is_dcg else [] if graded else ["precision", "recall"]
    figures = ", ".join(
        f"{name} = {shown(value, 0 if value.is_integer() else digits)}" for name, value in working.figures.items()
    )
    caption = f"{working.measure} = {shown(working.value, digits)}" + (f", where {figures}." if figures else ".")
    return View(
        f"{working.run}, query {working.query}",
        ["rank", "document", "grade", *headers, "adds", "so far"],
        rows,
        2,
        caption,
    )
