"""A run: one system's ranked results for many queries, handed out a block of whole queries at a time."""

import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array, descending, distinct, floats, in_threads, joined, spans, starts_of, values_of
from searchjudge.data.index import grouped, hash_ids, pair_keys
from searchjudge.errors import InputError, Note, quoted
from searchjudge.progress import counting

T = TypeVar("T")
Respell = Callable[[pl.Series], pl.Series]

BLOCK_ROWS = 130_000
COPY = "\0"  # starts the id of a later copy, so that it keeps its place, matches no judgment, and comes last among ties
ORDER = "order"  # among a run's details: it falls down each ranking, so it tells the copies of a document apart
LATENCY = "+latency_ms"  # among the details of a collected run


@dataclass(frozen=True)
class Block:
    """Whole queries, with scores descending and each document's later copies marked. Tied rows are in no set order."""

    queries: pl.Series
    starts: Array
    docs: pl.Series
    scores: Array
    hashes: Array
    repeats: int

    @classmethod
    def settle(
        cls, queries: pl.Series, starts: Array, docs: pl.Series, scores: Array, *, merge: bool = False
    ) -> "Block":
        """Put grouped rows in order, and mark each later copy of a document. With `merge`, copies are dropped."""
        if (order := descending(starts, scores)) is not None:
            docs, scores = docs.gather(order), scores[order]
        hashes = hash_ids(docs)
        query = np.arange(len(queries)).repeat(np.diff(starts))
        keys = pair_keys(query, hashes)
        keys.sort()
        if not (keys[1:] == keys[:-1]).any():
            return cls(queries, starts, docs, scores, hashes, 0)
        first = pl.DataFrame({"query": query, "doc": docs}).select(pl.struct(pl.all()).is_first_distinct()).to_series()
        if not merge:
            is_new_copy = ~first & ~docs.str.starts_with(COPY)
            docs = (COPY + docs).zip_with(is_new_copy, docs)
            return cls(queries, starts, docs, scores, hash_ids(docs), int(is_new_copy.sum()))
        keep = first.arg_true().to_numpy()
        starts = starts_of(np.bincount(query[keep], minlength=len(queries)))
        return cls(queries, starts, docs.gather(keep), scores[keep], hashes[keep], 0)

    def only(self, queries: pl.Series) -> "Block":
        chosen = self.queries.is_in(queries.implode()).to_numpy()
        lengths = np.diff(self.starts)[chosen]
        rows = spans(self.starts[:-1][chosen], lengths)
        docs = self.docs.gather(rows) + ""  # copied, so that they keep no block in memory
        return Block(self.queries.filter(chosen), starts_of(lengths), docs, self.scores[rows], self.hashes[rows], 0)

    def head(self, depth: int) -> "Block":
        """The first results of each query, and those that tie with the last."""
        query, rows = self._reaching(np.minimum(np.diff(self.starts), depth))
        starts = starts_of(np.bincount(query, minlength=len(self.queries)))
        return Block(self.queries, starts, self.docs.gather(rows), self.scores[rows], self.hashes[rows], self.repeats)

    def _reaching(self, counts: Array) -> tuple[Array, Array]:
        """The query and the row of each result that scores as high as the last of so many for its query."""
        query = np.arange(len(counts)).repeat(np.diff(self.starts))
        last = self.scores[np.maximum(self.starts[:-1] + counts - 1, 0)] if len(query) else np.zeros(len(counts))
        rows = (self.scores >= last[query]).nonzero()[0]
        return query[rows], rows

    def top(self, depth: int | None, *, with_ties: bool = False, copies: bool = False) -> pl.DataFrame:
        """The first results of each query in their final order. If asked, also ties with the last, and later copies."""
        lengths = np.diff(self.starts)
        shown = lengths if depth is None else np.minimum(lengths, depth)
        query, rows = self._reaching(shown)
        scores = self.scores[rows]
        frame = pl.DataFrame({"place": query, "doc": self.docs.gather(rows), "score": scores})
        if ((scores[1:] == scores[:-1]) & (query[1:] == query[:-1])).any():
            frame = frame.sort("place", "score", "doc", descending=[False, True, True])
        reached = np.bincount(query, minlength=len(lengths))
        shown = reached if with_ties else shown
        kept = spans(starts_of(reached)[:-1], shown)
        rows_shown = frame[kept].select(
            self.queries.gather(query[kept]).alias("query"),
            "doc",
            pl.Series("rank", spans(np.ones_like(shown), shown)),
            "score",
        )
        if not (is_copy := rows_shown["doc"].str.starts_with(COPY)).any():
            return rows_shown
        return rows_shown.with_columns(pl.col("doc").str.strip_prefix(COPY)) if copies else rows_shown.filter(~is_copy)


class Run:
    """One system's results. `spelling` names the rules by which its ids were tidied."""

    def __init__(self, name: str, spelling: frozenset[str] = frozenset()) -> None:
        self.name = name
        self.spelling = spelling
        self.notes: list[Note] = []
        self.empty: list[str] = []  # the queries that it records as having found nothing
        self.latency: pl.DataFrame | None = None  # query and LATENCY, where it was recorded
        self.has_scores = True  # if not, the blocks' scores only stand for the order
        self.by_position = False  # only the order of the rows ranks them, so two parts cannot be merged
        self.from_chunks = False  # its ids were mapped from chunks to documents
        self.details: pl.DataFrame | None = None  # the rows as read, where they hold text or other columns

    def take_traits(self, other: "Run") -> None:
        self.has_scores, self.by_position, self.from_chunks = other.has_scores, other.by_position, other.from_chunks
        self.empty, self.latency = other.empty, other.latency

    def scan(self, work: Callable[[Block], T]) -> list[T]:
        """The result of `work` on each block. It may run on several threads, and more than once for a query."""
        raise NotImplementedError

    def top(self, depth: int | None = None, *, with_ties: bool = False, copies: bool = False) -> pl.DataFrame:
        """The first results of each query: query, doc, rank and score."""
        return pl.concat(self.scan(lambda block: block.top(depth, with_ties=with_ties, copies=copies)))

    def first_rows(self, count: int) -> pl.DataFrame:
        """A sample of query and doc that costs little."""
        return (self.top(100) if self.details is None else self.details).select("query", "doc").head(count)

    def top_of(self, queries: pl.Series, depth: int | None, *, copies: bool = False) -> pl.DataFrame:
        """The same, for a few queries."""
        return pl.concat(self.scan(lambda block: block.only(queries).top(depth, copies=copies)))

    def answered(self) -> pl.Series:
        """The queries that have results."""
        return self.top(1)["query"]

    def __repr__(self) -> str:
        return f"<Run {self.name!r}>"


class TableRun(Run):
    """A run held in memory, as rows that are grouped by query."""

    def __init__(self, name: str, queries: pl.Series, starts: Array, docs: pl.Series, scores: Array) -> None:
        super().__init__(name)
        self._queries, self.starts, self._docs, self._scores = queries, starts, docs.rechunk(), scores

    @classmethod
    def ranked(cls, name: str, rows: pl.DataFrame) -> Self:
        """From query, doc and rank, with any other columns. A row with no doc is for a query that found nothing."""
        results = rows.drop_nulls("doc")
        results = results.with_columns((-pl.col("rank").cast(pl.Float64)).alias(ORDER))
        run = cls(name, *cls.parts_of(results.select("query", "doc", score=ORDER)))
        run.has_scores, run.empty = False, rows.filter(pl.col("doc").is_null())["query"].to_list()
        run.details = results if rows.width > 3 else None
        run.latency = rows.select("query", LATENCY) if LATENCY in rows.columns else None
        return run

    @staticmethod
    def parts_of(frame: pl.DataFrame) -> tuple[pl.Series, Array, pl.Series, Array]:
        """The arguments for a run, from query, doc and score columns in any row order."""
        queries, starts, order = grouped(frame["query"])
        frame = frame.select("doc", "score") if order is None else frame.select("doc", "score")[order]
        return queries, starts, frame["doc"], frame["score"].to_numpy()

    def scan(self, work: Callable[[Block], T]) -> list[T]:
        def one(part: slice) -> T:
            starts = self.starts[part.start : part.stop + 1]
            rows = slice(int(starts[0]), int(starts[-1]))
            scores = self._scores[rows].astype(float, copy=False)
            return work(Block.settle(self._queries[part], starts - starts[0], self._docs[rows], scores))

        return list(in_threads(one, portions(self.starts)))

    def top_of(self, queries: pl.Series, depth: int | None, *, copies: bool = False) -> pl.DataFrame:
        chosen = self._queries.is_in(queries.implode()).to_numpy()
        lengths = np.diff(self.starts)[chosen]
        rows = spans(self.starts[:-1][chosen], lengths)
        part = self._queries.filter(chosen), starts_of(lengths), self._docs.gather(rows), self._scores[rows]
        return TableRun(self.name, *part).top(depth, copies=copies)

    def shrink(self) -> None:
        """Hold scores that are small whole numbers, as those made of ranks are, in a quarter of the memory."""
        with np.errstate(invalid="ignore"):
            small = self._scores.astype(np.int16)
        self._scores = small if np.array_equal(small, self._scores) else self._scores

    def answered(self) -> pl.Series:
        return self._queries.filter(np.diff(self.starts) > 0)


class MappingRun(Run):
    """A run that stays in the caller's {query: {doc: score}}. Scoring looks judged ids up in it, and copies none."""

    def __init__(self, name: str, queries: list[str], results: list[dict[Any, Any]]) -> None:
        super().__init__(name)
        self.queries, self.results, self._source = queries, results, name

    def scores(self, results: list[dict[Any, Any]]) -> Array:
        """The scores of some of this run's queries, end to end."""
        try:
            scores = values_of(results)
            if not np.count_nonzero(scores != scores):
                return scores
        except (struct.error, OverflowError):
            pass
        query, doc, score = next(
            (query, doc, score)
            for query, each in zip(self.queries, self.results, strict=True)
            for doc, score in each.items()
            if not _is_number(score)
        )
        raise InputError(
            f"{self._source}: the score of {quoted(doc)} for query {quoted(query)} is {quoted(score)}. Give a number."
        )

    def scan(self, work: Callable[[Block], T]) -> list[T]:
        everything = starts_of(np.fromiter(map(len, self.results), np.int64))

        def one(part: slice) -> T:
            starts = everything[part.start : part.stop + 1] - everything[part.start]
            results = self.results[part]
            queries, docs = pl.Series(self.queries[part], dtype=pl.String), id_series(joined(map(dict.keys, results)))
            return work(Block.settle(queries, starts, docs, self.scores(results)))

        return [one(part) for part in portions(everything)]

    def top_of(self, queries: pl.Series, depth: int | None, *, copies: bool = False) -> pl.DataFrame:
        wanted = set(queries)
        chosen = {query: each for query, each in zip(self.queries, self.results, strict=True) if query in wanted}
        return MappingRun(self.name, list(chosen), list(chosen.values())).top(depth, copies=copies)


class HeldRun(Run):
    """A copy of another run, or of some of its queries, that no later change to a file or a dict can reach."""

    def __init__(self, run: Run, queries: pl.Series | None = None) -> None:
        def held(block: Block) -> Block:
            block = block if queries is None else block.only(queries)
            return replace(block, scores=block.scores.copy(), hashes=block.hashes[:0].copy())  # those differ by machine

        self.blocks = run.scan(held)
        super().__init__(run.name, run.spelling)
        self.take_traits(run)
        self.notes, self.details = list(run.notes), run.details
        if queries is not None:
            self.empty = queries.filter(queries.is_in(run.empty)).to_list()
        if queries is not None and run.details is not None:
            self.details = run.details.filter(pl.col("query").is_in(queries.implode()))

    def scan(self, work: Callable[[Block], T]) -> list[T]:
        return list(in_threads(lambda block: work(replace(block, hashes=hash_ids(block.docs))), self.blocks))


class RespelledRun(Run):
    """Another run with its ids rewritten, as from chunks to their documents."""

    def __init__(self, run: Run, spelling: frozenset[str], queries: Respell, docs: Respell) -> None:
        super().__init__(run.name, spelling)
        self.take_traits(run)
        self.notes = run.notes  # shared, since a run in a file gains notes as it is read
        if run.details is not None:
            self.details = run.details.with_columns(query=queries(run.details["query"]), doc=docs(run.details["doc"]))
        self._run, self._queries, self._docs = run, queries, docs
        self.empty = queries(pl.Series(run.empty, dtype=pl.String)).to_list()
        self.merges = False  # results that come to have one id become one, as a document's chunks do

    def scan(self, work: Callable[[Block], T]) -> list[T]:
        def respelled(old: Block) -> T:
            docs = self._docs(old.docs.str.strip_prefix(COPY))
            return work(Block.settle(self._queries(old.queries), old.starts, docs, old.scores, merge=self.merges))

        return self._run.scan(respelled)

    def first_rows(self, count: int) -> pl.DataFrame:
        rows = self._run.first_rows(count)
        return rows.with_columns(query=self._queries(rows["query"]), doc=self._docs(rows["doc"]))


class RunWithoutSelf(Run):
    """Another run without the results whose id is their query's. Later ones move up."""

    def __init__(self, run: Run) -> None:
        super().__init__(run.name, run.spelling)
        self.take_traits(run)
        self._run, self.notes, self.details = run, run.notes, run.details

    def scan(self, work: Callable[[Block], T]) -> list[T]:
        def without(old: Block) -> T:
            query = np.arange(len(old.queries)).repeat(np.diff(old.starts))
            kept = (old.docs.str.strip_prefix(COPY) != old.queries.gather(query)).arg_true().to_numpy()
            starts = starts_of(np.bincount(query[kept], minlength=len(old.queries)))
            return work(
                Block(old.queries, starts, old.docs.gather(kept), old.scores[kept], old.hashes[kept], old.repeats)
            )

        return self._run.scan(without)


def each_run(work: Callable[[Run], T], runs: Sequence[Run]) -> Iterable[T]:
    return counting("Going through the runs", in_threads(work, runs), len(runs))


def portions(starts: Array, share: int = 1) -> Iterator[slice]:
    """Slices of queries that each hold about a block's rows, or a share of that. There is always at least one."""
    if starts[-1] <= (rows := BLOCK_ROWS // share):
        yield slice(0, len(starts) - 1)
        return
    cuts = distinct(np.append(starts.searchsorted(np.arange(0, starts[-1], rows)), len(starts) - 1))
    yield from (slice(first, last) for first, last in pairwise(cuts.tolist()))


def id_text(value: object) -> str:
    """An id as text. A whole number is the same id whether it comes as 7, 7.0 or "7"."""
    if isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < 2**53:
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if not isinstance(value, str | int | np.integer) and type(value).__module__.partition(".")[0] not in (
        "uuid",
        "pathlib",
        "bson",
        "decimal",
    ):
        advice = "Flatten nested lists." if isinstance(value, list) else "Give ids as text or whole numbers."
        raise InputError(f"{quoted(value)} cannot be an id. {advice}")
    return str(value)


def id_series(values: list[Any]) -> pl.Series:
    if values and type(values[0]) is str:
        with suppress(TypeError):
            if not (texts := pl.Series(values, dtype=pl.String)).has_nulls():
                return texts
    kinds = set(map(type, values))
    if kinds == {int} and max(values) < 2**63 and min(values) >= -(2**63):
        return pl.Series(values, dtype=pl.Int64).cast(pl.String)
    return pl.Series(values if kinds <= {str} else list(map(id_text, values)), dtype=pl.String)


def _is_number(value: Any) -> bool:
    try:
        return not np.isnan(floats([value])[0])
    except (struct.error, OverflowError):
        return False
