"""A run that stays in its file of records, and is read a block of whole queries at a time."""

import io
from collections import deque
from collections.abc import Callable
from typing import TypeVar

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array, in_threads, stretches
from searchjudge.data.index import all_differ, grouped
from searchjudge.data.runs import Block, Run, TableRun
from searchjudge.errors import SWAPPED, InputError, Note, Place, listed, note, quoted, remedy
from searchjudge.formats.files import stem
from searchjudge.formats.options import for_file
from searchjudge.formats.order import Ranks, as_compared, check_one_run, check_rows, check_trend
from searchjudge.formats.records import Records

T = TypeVar("T")


class _Scattered(Exception):
    """A query's lines do not stand together."""


class RecordRun(Run):
    def __init__(self, records: Records) -> None:
        super().__init__(stem(records.source.name))
        self._records, self._file, self._reading = records, records.source.name, records.reading
        self._gathered: Run | None = None
        self._ranks_alone_order = False
        roles, order = records.layout.roles, records.reading.options.order
        self._roles: list[str] = [role for role in ("query", "doc", "rank", "score") if role in roles]
        self._by = order if order in roles else "score" if "score" in roles else "rank" if "rank" in roles else None
        self.has_scores, self.by_position = self._by == "score", self._by is None

    def scan(self, work: Callable[[Block], T]) -> list[T]:
        if self._gathered is None:
            try:
                return self._stream(work)
            except _Scattered:
                self._gathered = self._gather()
        return self._gathered.scan(work)

    def _stream(self, work: Callable[[Block], T]) -> list[T]:
        records = self._records

        def one(piece: tuple[bytes, int]) -> tuple[T, pl.Series, Array, int]:
            parsed = records.parse(*piece, self._roles)
            frame = parsed.frame
            queries, starts = stretches(frame["query"])
            if not all_differ(queries):
                raise _Scattered
            trend = self._check(frame, starts, lambda: records.parse(*piece, ["query", "tag"]).frame["tag"])
            return (
                work(Block.settle(queries, starts, frame["doc"], self._scores(frame))),
                queries,
                trend,
                parsed.comments,
            )

        results, queries, trends, comments = zip(*in_threads(one, records.pieces(whole_queries=True)), strict=True)
        if len(queries) > 1 and not all_differ(pl.concat(queries)):
            raise _Scattered
        self.notes[:] = records.comment_note(sum(comments)) + self._on_order(np.sum(trends, axis=0))
        return list(results)

    def _gather(self) -> Run:
        frame, notes = self._records.table(self._roles)
        queries, starts, order = grouped(frame["query"])
        scattered, frame = frame, frame if order is None else frame.drop("line")[order]

        def tags() -> pl.Series:
            found = self._records.table(["query", "tag"])[0]["tag"]
            return found if order is None else found.gather(order)

        if order is not None and ("tag" not in self._records.layout.roles or self._has_one_tag()):
            check_one_run(self._file, scattered, self._reading)
        del scattered
        self.notes[:] = notes + self._on_order(self._check(frame, starts, tags))
        return TableRun(self.name, queries, starts, frame["doc"], self._scores(frame))

    def _has_one_tag(self) -> bool:
        return self.last_tag() == self._records.layout.tag

    def _on_order(self, trend: Array) -> list[Note]:
        if self._ranks_alone_order and not trend.any() and not self._reading.options.order:
            text = (
                "all of a query's scores are equal, so its results are ordered by id, as in trec_eval, and not by rank."
            )
            return [note("ties", text, remedy("If the ranks are right", order="rank"), place=Place(self._file))]
        return check_trend(self._file, trend, self._reading)

    def _scores(self, frame: pl.DataFrame) -> Array:
        if self._by == "score":
            return as_compared(frame["score"].to_numpy(), self._reading)
        return -(frame["rank"].to_numpy() if self._by else np.arange(len(frame))).astype(float)

    def _check(self, frame: pl.DataFrame, starts: Array, tags: Callable[[], pl.Series]) -> Array:
        """Check that grouped rows are one ranking for each query, and return how their scores go with their ranks."""
        if "rank" not in frame.columns:
            if self._by == "score":
                check_rows(self._file, starts, frame["score"].to_numpy(), self._reading)
            return np.zeros(2, int)
        ranks = Ranks(starts, frame["rank"].to_numpy())
        if len(at := ranks.shared()):
            if "tag" in self._records.layout.roles and ((tag := tags()[ranks.order])[at] != tag[at + 1]).any():
                raise InputError(
                    f"{self._file} holds several runs, with the tags {listed(tag.unique(maintain_order=True))}.",
                    remedy(
                        "To read each as a run", columns=for_file(self._file, query="1", doc="3", score="5", run="6")
                    ),
                    kind="conflict",
                    place=Place(self._file),
                )
            if self._by == "score":
                self._check_shared_ranks(frame["score"].to_numpy(), ranks)
            if self._by == "rank" and (clash := (rows := frame[ranks.order])["doc"][at] != rows["doc"][at + 1]).any():
                row = rows.row(int(at[clash.arg_true()[0]]), named=True)
                raise InputError(
                    f"several results share rank {row['rank']:g} for query {quoted(row['query'])}. "
                    f"If this file holds judgments, {SWAPPED}",
                    remedy("If that column holds scores", order="score"),
                    kind="conflict",
                    place=Place(self._file),
                )
        if "score" not in frame.columns:
            return np.zeros(2, int)
        trend = ranks.trend(frame["score"].to_numpy())
        if not trend.any() and not len(at) and len(frame) >= len(starts):
            self._ranks_alone_order = self._by == "score" and not self._reading.options.scores_decide
        return trend

    def _check_shared_ranks(self, scores: Array, ranks: Ranks) -> None:
        options = self._reading.options
        if not options.order and not options.scores_decide and ranks.come_twice(scores):
            raise InputError(
                "most ranks come twice in a query, as if two runs had been put in one file. Give a file for each.",
                remedy("If it is one run, which its scores order", order="score"),
                kind="conflict",
                place=Place(self._file),
            )

    def first_rows(self, count: int) -> pl.DataFrame:
        return (
            self._records.parse(*next(self._records.pieces()), ["query", "doc"])
            .frame.select("query", "doc")
            .head(count)
        )

    def last_tag(self) -> str:
        """The name that the file's last line gives the run."""
        at = self._records.layout.roles.get("tag")
        with self._records.source.open() as stream:
            if stream.seekable():
                stream.seek(max(stream.seek(0, io.SEEK_END) - 65_536, 0))
            end = b"".join(deque(iter(lambda: stream.read(1 << 20), b""), 2))[-65_536:]
        rows = [line.split() for line in end.decode(errors="replace").splitlines() if not line.startswith("#")]
        return next((row[at] for row in reversed(rows) if at and len(row) > at), self.name)
