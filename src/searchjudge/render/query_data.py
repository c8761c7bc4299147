"""What the scripts of a page get: each query's values to sort and filter, and rankings to set side by side."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array
from searchjudge.data.headers import SHOWN
from searchjudge.results.report import Report

LONGEST = {"title": 300, "text": 3000}
_PASSAGE = ("label", "text", "size", "found")


def _units(values: Array, digits: int) -> list[Any]:
    """In whole units of the last digit, rounded as `views.shown` does, so that a script need not round."""
    return (np.sign(values) * np.floor(np.round(np.abs(values) * 10.0**digits, 6) + 0.5)).astype(np.int64).tolist()


def of_report(report: Report, digits: int, scale: Mapping[float, str]) -> dict[str, Any]:
    """`values`, `changes` and `unjudged` have a list for each of the `runs`, whose first is the baseline."""
    evidence, overview = report.evidence, report.overview
    runs, group = [evidence.names.index(name) for name in overview.sides], np.zeros(len(evidence.queries), int)
    for at, each in enumerate(report.groups):
        group[each.queries] = at
    texts = evidence.queries["query_text"].str.head(LONGEST["title"])
    return {
        "runs": overview.sides,
        "digits": digits,
        "rel": report.rel,
        "scale": list(scale.items()),
        "isSmall": report.is_small,
        "depth": evidence.depth,
        "rankings": rankings(evidence.tops, overview.sides, report.passages),
        "ids": evidence.queries["query"].to_list(),
        "texts": texts.to_list() if texts.count() else None,
        "groups": [each.name for each in report.groups],
        "group": group.tolist() if report.groups else None,
        "unjudged": report.unjudged[runs].tolist() if overview.waits_for_grades else None,
        "measures": [
            {
                "label": label,
                "isEstimate": label in report.estimated,
                "values": _units(values[runs], digits),
                "changes": _units(values[runs[1:]] - values[runs[0]], digits),
            }
            for label, values in evidence.values.items()
        ],
    }


def rankings(
    rows: pl.DataFrame, names: Sequence[str], passages: pl.DataFrame | None = None
) -> dict[str, dict[str, Any]]:
    """For each query, its `docs` and, for each run, a list of rank and place among the docs.

    With `passages`, it has those for each run too, and a chunk's title is its text.
    """
    rows = rows if passages is None else rows.rename({"title": "text"})
    shown = [name for name in SHOWN if name in rows.columns]
    rows = rows.with_columns(pl.col(name).str.head(longest) for name, longest in LONGEST.items() if name in shown)
    found: dict[str, dict[str, Any]] = {}
    places: dict[tuple[str, str], int] = {}
    for run, query, doc, rank, *known in rows.select("run", "query", "doc", "rank", "grade", *shown).iter_rows():
        own = found.setdefault(query, {"docs": [], "lists": [[] for _ in names]})
        if (query, doc) not in places:
            places[query, doc] = len(own["docs"])
            fields = zip(["grade", *shown], known, strict=True)
            own["docs"].append({"doc": doc} | {name: value for name, value in fields if value is not None})
        own["lists"][names.index(run)].append((rank, places[query, doc]))
    for run, query, *passage in [] if passages is None else passages.select("run", "query", *_PASSAGE).iter_rows():
        own = found.setdefault(query, {"docs": [], "lists": [[] for _ in names]})
        own.setdefault("passages", [[] for _ in names])[names.index(run)].append(
            dict(zip(_PASSAGE, passage, strict=True))
        )
    return found
