"""Queries and events in the format of User Behavior Insights."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from searchjudge.data.runs import id_text
from searchjudge.errors import InputError, Note, Place, counted, note

CLICKS = ["click", "clicked", "clickthrough", "itemclick", "resultclick"]
IMPRESSIONS = ["impression", "view", "shown"]
_EVENTS = {"search": pl.String, "text": pl.String, "doc": pl.String, "position": pl.Int64, "action": pl.String}


def records_in(records: Sequence[Mapping[str, Any]]) -> Iterable[Mapping[str, Any]]:
    """Without the lines of a bulk request, and out of the hits of an export."""
    inner = [each.get("_source", each) for each in records]
    if any("action_name" in each or ("user_query" in each and "query_id" in each) for each in inner[:20]):
        yield from (each for each in inner if "action_name" in each or "user_query" in each)


def events_of(records: Sequence[Mapping[str, Any]], name: str) -> pl.DataFrame:
    """A search that lists its hits has a row for each, with the action "hit"."""
    rows: list[tuple[Any, ...]] = []
    for number, record in enumerate(records, 1):
        try:
            search, text = str(record.get("query_id") or f"record {number}"), record.get("user_query")
            text, about = None if text is None else str(text), record.get("event_attributes") or {}
            doc, place = (about.get("object") or {}).get("object_id"), (about.get("position") or {}).get("ordinal")
            action = re.sub(r"[\W_]", "", str(record.get("action_name")).lower())
            rows.append(
                (search, text, None if doc is None else id_text(doc), None if place is None else int(place), action)
            )
            hits = record.get("query_response_hit_ids") or record.get("query_response_object_ids") or ()
            rows += [(search, text, id_text(hit), rank, "hit") for rank, hit in enumerate(hits, 1)]
        except (AttributeError, TypeError, ValueError):
            raise InputError(
                "this is not a query or an event in the UBI format.", place=Place(name, number, "record")
            ) from None
    events = pl.DataFrame(rows, _EVENTS, orient="row")
    return events.with_columns(pl.col("text").fill_null(pl.col("text").drop_nulls().first().over("search")))


def shown_in(events: pl.DataFrame, name: str) -> tuple[pl.DataFrame, list[Note]]:
    """A search's hits stand in for its impressions where it has none. A result counts once in each search."""
    action, search = pl.col("action"), ["search", "text"]
    is_hit, is_seen, is_click = action == "hit", action.is_in(IMPRESSIONS), action.is_in(CLICKS)
    rows = events.drop_nulls("doc").filter(is_seen | is_click | (is_hit & ~is_seen.any().over(search)))
    from_zero = (pl.col("position").filter(~is_hit).min() == 0).fill_null(False)
    rows = rows.with_columns(pl.col("position") + (~is_hit & from_zero), is_listed=(~is_click).any().over(search))
    rows = (
        rows.sort(is_click, maintain_order=True)
        .group_by(*search, "doc", maintain_order=True)
        .agg(
            pl.col("position").drop_nulls().first(), pl.col("is_listed").first(), clicks=is_click.any().cast(pl.Float64)
        )
    )
    # A click with nothing known of what else was shown would make its result look better than it is.
    kept = rows.filter("is_listed").drop_nulls(["text", "position"]).with_columns(impressions=1.0)
    if kept.is_empty():
        raise InputError(
            f"{name} has no impressions with a query and a position, nor searches that list their hits.",
            kind="missing",
            place=Place(name),
        )
    lost = int(rows["clicks"].sum()) - int(kept["clicks"].sum())
    text = f"left out {counted(lost, 'click')} whose query, position or list of results is not in the log."
    return kept, [note("left_out", text, place=Place(name))] if lost else []
