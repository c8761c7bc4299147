"""Gold as passages, and results as chunks. Neither has an id that the other would know.

A passage or a chunk has any of: the `parent` document; its characters there, from `start` up to `end`; its `page`;
and its `text`. Passages with the same `group` are alternatives, of which any one will do.
"""

import re
from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

import numpy as np
import polars as pl

from searchjudge.data.arrays import spans
from searchjudge.data.index import encode, grouped
from searchjudge.data.judgments import Judgments
from searchjudge.data.runs import Block, Run, TableRun

T = TypeVar("T")
PIECE_TYPES = {"parent": pl.String, "start": pl.Int64, "end": pl.Int64, "page": pl.Int64, "text": pl.String}
# What to call a passage or a chunk.
LABEL = pl.coalesce(
    pl.format("{}:{}-{}", "parent", "start", "end"),
    pl.format("{}, page {}", "parent", "page"),
    pl.col("text").str.replace_all(r"\s+", " "),
    "parent",
    pl.format("{}-{}", "start", "end"),
)


def is_prose(text: str) -> bool:
    """Whether it is a text and no id: it has a space, or is in a script that has none and is no file's name."""
    return " " in text or bool(
        re.fullmatch(
            r"(?s).*[\u0e00-\u0eff\u3001-\u30ff\u3400-\u9fff]{4}.*(?<!\.\w{2})(?<!\.\w{3})(?<!\.\w{4})", text, re.ASCII
        )
    )


def with_all_fields(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(
        pl.lit(None, kind).alias(name) for name, kind in PIECE_TYPES.items() if name not in rows.columns
    )


def is_blank(rows: pl.DataFrame) -> pl.Series:
    return rows.select(pl.all_horizontal(pl.col(*PIECE_TYPES).is_null())).to_series()


def as_judgments(name: str, rows: pl.DataFrame) -> Judgments:
    """From a row for each passage, or a blank one for a question that has none."""
    queries, query = encode(rows["query"])
    is_passage = ~is_blank(rows).to_numpy()
    order = np.flatnonzero(is_passage)[query[is_passage].argsort(kind="stable")]
    passages = rows.select("group", *PIECE_TYPES)[order]
    return Judgments(
        name, queries, query[order], passages.select(LABEL).to_series(), np.ones(len(order)), evidence=passages
    )


class ChunkRun(Run):
    """`chunks` stand query by query, best first. `length` is how many characters each takes of a context, if known."""

    def __init__(self, run: Run, rows: pl.DataFrame, count_tokens: Callable[[str], int] | None = None) -> None:
        super().__init__(run.name, frozenset(["exact"]))
        self.take_traits(run)
        self.notes, self.has_scores, self.count_tokens = run.notes, False, count_tokens
        self.queries, self.starts, _ = grouped(rows["query"])
        self.chunks = rows

    @cached_property
    def _named(self) -> TableRun:
        """Ids are only for people to read, and would cost more than the scoring."""
        places = spans(np.zeros(len(self.queries), np.int64), np.diff(self.starts))
        return TableRun(
            self.name, self.queries, self.starts, self.chunks.select(LABEL).to_series(), -places.astype(float)
        )

    def scan(self, work: Callable[[Block], T]) -> list[T]:
        return self._named.scan(work)

    def answered(self) -> pl.Series:
        return self.queries

    def only(self, queries: pl.Series) -> "ChunkRun":
        return ChunkRun(self, self.chunks.filter(pl.col("query").is_in(queries.implode())), self.count_tokens)

    def top_of(self, queries: pl.Series, depth: int | None, *, copies: bool = False) -> pl.DataFrame:
        return self.only(queries).top(depth, copies=copies)
