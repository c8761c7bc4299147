"""How much of the gold passages a run's chunks cover, within any number of chunks, characters or tokens.

All passages are laid on one line, with each query's documents apart. So a union of ranges, for every query at once, is
one sort and one running maximum. A page, or a whole document, has a length of 1.
"""

from bisect import bisect_right
from collections.abc import Callable, Sized
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array, in_threads, ratio, spans, starts_of
from searchjudge.data.evidence import ChunkRun
from searchjudge.data.judgments import Judgments
from searchjudge.data.runs import portions
from searchjudge.errors import InputError, remedy
from searchjudge.ranking.quotes import Squeezed, matches


def union_lengths(owner: Array, low: Array, high: Array, count: int) -> Array:
    """For each owner, the length of the union of its ranges. Two owners' ranges must not overlap."""
    order = low.argsort()
    low, high = low[order], high[order]
    reached = np.append(0, np.maximum.accumulate(high)[:-1])
    return np.bincount(owner[order], np.maximum(high - np.maximum(low, reached), 0), count)


def _numbers(column: pl.Series) -> Array:
    return column.fill_null(-1).to_numpy()


class Gold:
    """The passages of some judgments, on the line."""

    def __init__(self, judgments: Judgments) -> None:
        assert judgments.evidence is not None
        rows, self.query, self.query_count = judgments.evidence, judgments.query, judgments.query_count
        self.rows, self.is_in_units = (
            rows,
            not (rows["start"].count() or (rows["text"].count() and not rows["page"].count())),
        )
        self.start = _numbers(rows["page"]).clip(0) if self.is_in_units else _numbers(rows["start"])
        self.is_placed = self.start >= 0
        lengths = pl.coalesce(pl.col("end") - pl.col("start"), pl.col("text").str.len_chars())
        self.size = np.ones(len(rows), np.int64) if self.is_in_units else rows.select(lengths).to_series().to_numpy()
        # A passage that is known only by its text has a stretch of the line to itself.
        parent = np.where(
            self.is_placed, _numbers(rows["parent"].rank("dense").cast(pl.Int64)) + 1, -1 - np.arange(len(rows))
        )
        stretch = np.unique((self.query << 32) + parent + (1 << 31), return_inverse=True)[1]
        self.low = stretch * (int((self.start.clip(0) + self.size).max(initial=0)) + 1) + self.start.clip(0)
        self.group = np.unique((self.query << 32) + rows["group"].to_numpy(), return_inverse=True)[1]
        self.has_alternatives = len(rows) > self.group.max(initial=-1) + 1

    def length(self, chosen: Array | slice = slice(None)) -> Array:
        return union_lengths(self.query[chosen], self.low[chosen], (self.low + self.size)[chosen], self.query_count)

    @cached_property
    def whole_length(self) -> Array:
        return self.length()

    def best(self, covered: Array) -> Array:
        """Of each group of alternatives, the one that is covered best."""
        order = np.lexsort((-covered, -covered / self.size, self.group))
        chosen = np.zeros(len(order), bool)
        chosen[order[np.diff(self.group[order], prepend=-1) > 0]] = True
        return chosen


@dataclass(frozen=True)
class Pieces:
    """Each overlap of a chunk with a passage, from `start` to `end` in the passage, and from `offset` in the chunk."""

    chunk: Array
    passage: Array
    start: Array
    end: Array
    offset: Array

    def where(self, chosen: Array) -> "Pieces":
        return Pieces(*(each[chosen] for each in vars(self).values()))


@dataclass(frozen=True)
class Found:
    """Lengths for each query, and what they come from."""

    read: Array  # of the chunks, summed
    covered: Array
    gold: Array
    whole: Array  # the share of the passages that are covered whole
    pieces: Pieces
    chosen: Array  # for each passage, whether it stands for its alternatives


class Coverage:
    """`first` and `count` are each judged query's rows among the run's chunks."""

    def __init__(self, judgments: Judgments, run: ChunkRun) -> None:
        self.gold, self.run = judgments.remembered("gold", lambda: Gold(judgments)), run
        places = judgments.place_of(run.queries)
        first, count = np.zeros(
            (2, judgments.query_count + 1), np.int64
        )  # unjudged queries land in the spare last slot
        first[places], count[places] = run.starts[:-1], np.diff(run.starts)
        self.first, self.count, self.unjudged_queries = first[:-1], count[:-1], int(np.count_nonzero(places < 0))
        parts = [self._by_place(), self._by_text()]
        self.pieces = Pieces(*map(np.concatenate, zip(*(vars(each).values() for each in parts), strict=True)))
        self._found: dict[tuple[object, ...], Found] = {}

    @cached_property
    def _start(self) -> Array:
        chunks = self.run.chunks
        if not self.gold.is_in_units:
            return _numbers(chunks["start"])
        return _numbers(chunks["page"]) if self.gold.rows["page"].count() else np.zeros(len(chunks), np.int64)

    def _by_place(self) -> Pieces:
        gold, start = self.gold, self._start
        end = start + 1 if gold.is_in_units else _numbers(self.run.chunks["end"])
        counts, gold_end = self.count[gold.query] * gold.is_placed, gold.start + gold.size

        def overlapping(some: slice) -> Array:
            """Whatever their documents. A portion at a time, the arrays stay in the cache."""
            chunk = spans(self.first[gold.query[some]], counts[some])
            passage = np.arange(some.start, some.stop).repeat(counts[some])
            near = np.flatnonzero((end[chunk] > gold.start[passage]) & (start[chunk] < gold_end[passage]))
            return np.stack([chunk[near], passage[near]])

        chunk, passage = np.hstack(list(in_threads(overlapping, portions(starts_of(counts)))))
        is_same = self.run.chunks["parent"].gather(chunk).eq_missing(gold.rows["parent"].gather(passage)).to_numpy()
        chunk, passage = (
            each[is_same & (start[chunk] >= 0) & (end[chunk] > start[chunk])] for each in (chunk, passage)
        )
        low, high = np.maximum(start[chunk], gold.start[passage]), np.minimum(end[chunk], gold_end[passage])
        return Pieces(chunk, passage, low - gold.start[passage], high - gold.start[passage], low - start[chunk])

    def _by_text(self) -> Pieces:
        """For each passage and chunk that do not both have a place."""
        gold, chunks, found = self.gold, self.run.chunks, list[tuple[int, ...]]()
        if not gold.is_in_units and not (gold.is_placed.all() and (self._start >= 0).all()):
            texts, parents, is_placed = (
                chunks["text"].to_list(),
                chunks["parent"].to_list(),
                (self._start >= 0).tolist(),
            )
            sources, last, squeezed = set(gold.rows["parent"].drop_nulls()), -1, dict[int, Squeezed]()
            names_sources = not sources.isdisjoint(parents)  # and not, say, the chunks' own ids
            rows = zip(
                gold.query.tolist(), gold.is_placed.tolist(), gold.rows["text"], gold.rows["parent"], strict=True
            )
            for passage, (query, has_place, text, parent) in enumerate(rows):
                if query != last:
                    own = range(self.first[query], self.first[query] + self.count[query])
                    last, squeezed = query, {at: Squeezed(texts[at]) for at in own if texts[at]}
                allowed = (parent, None) if names_sources and parent is not None else None
                fit = [
                    at
                    for at in squeezed
                    if not (has_place and is_placed[at]) and (not allowed or parents[at] in allowed)
                ]
                overlaps = matches(Squeezed(text or ""), [squeezed[at] for at in fit])
                found += [(fit[at], passage, *rest) for at, *rest in overlaps]
        pieces = Pieces(*np.array(found, np.int64).reshape(-1, 5).T)
        size = gold.size[pieces.passage]  # its offsets may span less than its text
        return replace(pieces, start=np.minimum(pieces.start, size), end=np.minimum(pieces.end, size))

    @cached_property
    def is_exact(self) -> bool:
        """Whether each chunk is a passage or has nothing of one, as when gold and results come from one chunking."""
        pieces, gold = self.pieces, self.gold
        lengths = _numbers(self.run.chunks["length"])[pieces.chunk]
        are_same = (np.abs(lengths - gold.size[pieces.passage]) <= 2) & (
            pieces.end - pieces.start == gold.size[pieces.passage]
        )
        is_once = len(set(pieces.passage.tolist())) == len(set(pieces.chunk.tolist())) == len(pieces.chunk)
        return bool(len(are_same) and are_same.all() and is_once and not gold.has_alternatives)

    def hits(self) -> tuple[Array, Array, Array]:
        """The query, the rank and a passage of each chunk that overlaps gold. A later copy of a chunk gains nothing."""
        pieces, query = self.pieces, self.gold.query[self.pieces.passage]
        rank = pieces.chunk - self.first[query] + 1
        at = np.unique((query << 32) + rank, return_index=True)[1]
        chunks = self.run.chunks.select("parent", "start", "end", "page", "text")[pieces.chunk[at]].with_columns(
            query=query[at]
        )
        at = at[chunks.select(pl.struct(pl.all()).is_first_distinct()).to_series().to_numpy()]
        return query[at], rank[at], pieces.passage[at]

    @cached_property
    def _before(self) -> Array:
        """The characters in all earlier chunks."""
        lengths = self.run.chunks["length"]
        if lengths.has_nulls():
            raise InputError(
                f"A budget needs each chunk's length, but {self.run.name} has neither their text nor offsets.",
                kind="missing",
            )
        return starts_of(lengths.to_numpy())

    @property
    def characters(self) -> Array:
        """In all of each query's chunks."""
        return self._before[self.first + self.count] - self._before[self.first]

    def found(self, depth: Array, chars: int | None = None, tokens: int | None = None) -> Found:
        """Within each query's first `depth` chunks, and within a budget, at which the last chunk is cut."""
        if (key := (depth.tobytes(), chars, tokens)) not in self._found:
            self._found = {key: self._find(depth, chars, tokens)}  # the four measures of one cutoff come together
        return self._found[key]

    def _find(self, depth: Array, chars: int | None, tokens: int | None) -> Found:
        gold, first = self.gold, self.first
        pieces = self.pieces.where(self.pieces.chunk < (first + depth)[gold.query[self.pieces.passage]])
        read = depth
        if chars or tokens or not gold.is_in_units:
            before, query = self._before, gold.query[pieces.passage]
            read = before[first + depth] - before[first]
            read = np.minimum(read, chars) if chars else read
            read = np.minimum(read, self._chars_within(depth, tokens)) if tokens else read
            room = (read + before[first])[query] - before[pieces.chunk] - pieces.offset
            is_cut = room < before[pieces.chunk + 1] - before[pieces.chunk] - pieces.offset
            end = np.where(is_cut, np.minimum(pieces.end, pieces.start + room), pieces.end)
            pieces = Pieces(pieces.chunk, pieces.passage, pieces.start, end, pieces.offset).where(room > 0)
            if gold.is_in_units:
                read = np.minimum(before.searchsorted(before[first] + read) - first, depth).clip(0)
        apart = starts_of(gold.size + 1)[pieces.passage]
        covered = union_lengths(pieces.passage, apart + pieces.start, apart + pieces.end, len(gold.size))
        chosen = gold.best(covered) if gold.has_alternatives else np.ones(len(covered), bool)
        counting = pieces.where(chosen[pieces.passage])
        low, count = gold.low[counting.passage], gold.query_count
        return Found(
            read,
            union_lengths(gold.query[counting.passage], low + counting.start, low + counting.end, count),
            gold.length(chosen) if gold.has_alternatives else gold.whole_length,
            ratio(
                np.bincount(gold.query, chosen & (covered == gold.size), count), np.bincount(gold.query, chosen, count)
            ),
            pieces,
            chosen,
        )

    @cached_property
    def _count_tokens(self) -> Callable[[str], int]:
        if self.run.count_tokens is None:
            raise InputError(
                "A budget of tokens needs a way to count them.",
                remedy("To give one", count_tokens=None),
                kind="missing",
            )
        if self.run.chunks["text"].has_nulls():
            raise InputError(
                f"A budget of tokens needs the text of {self.run.name}'s chunks.",
                remedy("To take it from their sources", docs=None),
                kind="missing",
            )
        given = self.run.count_tokens

        def count(text: str) -> int:
            found = given(text)
            return len(found) if isinstance(found, Sized) else found  # the tokens themselves

        return count

    def _chars_within(self, depth: Array, tokens: int) -> Array:
        """For each query, how many characters of its chunks make up so many tokens."""
        count, texts, chars = (
            cache(self._count_tokens),
            self.run.chunks["text"].to_list(),
            np.zeros(len(depth), np.int64),
        )
        for query, (first, most) in enumerate(zip(self.first.tolist(), depth.tolist(), strict=True)):
            left = tokens
            for text in texts[first : first + most]:
                if count(text) > left:
                    chars[query] += _longest_start(text, left, self._count_tokens)
                    break
                chars[query], left = chars[query] + len(text), left - count(text)
        return chars


def _longest_start(text: str, tokens: int, count: Callable[[str], int]) -> int:
    return bisect_right(range(1, len(text) + 1), tokens, key=lambda size: count(text[:size])) if tokens else 0
