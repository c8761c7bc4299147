"""The queries that changed most, and the documents behind them."""

from collections.abc import Mapping
from typing import Any

from searchjudge.errors import Voice
from searchjudge.render.views import Part, View, shown
from searchjudge.results.evidence import Evidence

MANY = 40  # open pairs, above which a sample saves work


def short(text: str | None, longest: int) -> str:
    text = " ".join((text or "")[: 4 * longest].split())
    return text if len(text) <= longest else text[: longest - 3] + "..."


def _named(row: Mapping[str, Any]) -> str:
    return f"{row['query']} ({short(row['query_text'], 50)})" if row["query_text"] else row["query"]


def sureness(certainty: float | None) -> str:
    if certainty is None:
        return ""
    return (
        f" It is {'over 99' if certainty > 0.99 else int(100 * certainty)}% sure that full judging would say the same."
    )


def what_to_judge(evidence: Evidence, voice: Voice) -> str:
    todo = voice.name("todo")
    if evidence.round is not None:
        return f"Judge the first {evidence.round:,} open pairs on the sheet from {todo}, and ask again."
    shorter = f" With {voice.setting('unjudged', 'estimate')}, a sample of them often decides it."
    return f"Judge the pairs that {todo} writes.{shorter if len(evidence.todo) > MANY else ''}"


def largest_changes(
    evidence: Evidence, baseline: str, candidate: str, measure: str, most: int, digits: int
) -> list[Part]:
    rows = [
        [
            _named(row),
            shown(row["baseline"], digits),
            shown(row["candidate"], digits),
            shown(row["difference"], digits, sign=True),
        ]
        for row in evidence.moved(baseline, candidate, measure, most).iter_rows(named=True)
    ]
    title = f"Largest changes in {measure}{'' if evidence.weights is None else ', times their weights'}"
    return [View(title, ["query", baseline, candidate, "difference"], rows)] if rows else []


def _change(doc: Mapping[str, Any]) -> str:
    """A document that only crossed the cutoff has neither come nor gone."""
    if doc["change"] == "entered" and doc["was"]:
        return f"was at rank {doc['was']}"
    return f"now at rank {doc['now']}" if doc["change"] == "left" else doc["change"]


def changed_documents(change: Mapping[str, Any]) -> View:
    """One of `Evidence.changes`."""
    headers = ["document", "change", "was", "now", "grade", "title"]
    rows = [
        [
            doc["doc"],
            _change(doc),
            str(doc["was"] or "-"),
            str(doc["now"] or "-"),
            "unjudged" if doc["grade"] is None else f"{doc['grade']:g}",
            short(doc["title"], 60),
        ]
        for doc in change["documents"]
    ]
    if not any(row[-1] for row in rows):
        headers, rows = headers[:-1], [row[:-1] for row in rows]
    return View(f"Query {_named(change)}", headers, rows, 2, words=[5])
