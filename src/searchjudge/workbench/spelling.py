"""Making new ids meet a study's. A study spells each id one way: the first in which it came."""

from collections.abc import Sequence

import polars as pl

from searchjudge.data.merging import PAIR
from searchjudge.formats.spelling import respelled_rows


def as_first_spelled(
    known: Sequence[pl.DataFrame], new: Sequence[pl.DataFrame], rules: frozenset[str]
) -> list[pl.DataFrame]:
    """The new tables, with each query and document spelled as the first that is the same under the rules."""
    if not rules:
        return list(new)

    def keyed(rows: pl.DataFrame) -> pl.DataFrame:
        keys = respelled_rows(rows.select(PAIR), rules)
        return rows.with_columns(query_key=keys["query"], doc_key=keys["doc"])

    every = keyed(pl.concat(each.select(PAIR) for each in (*known, *new)))
    queries = every.select("query_key", "query").unique("query_key", keep="first")
    docs = every.select("query_key", "doc_key", "doc").unique(["query_key", "doc_key"], keep="first")
    return [
        keyed(rows)
        .drop(PAIR)
        .join(queries, "query_key", "left", maintain_order="left")
        .join(docs, ["query_key", "doc_key"], "left", maintain_order="left")
        .select(rows.columns)
        for rows in new
    ]
