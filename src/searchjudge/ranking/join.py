"""Rank and join: find the judged documents in a run, without sorting it or copying its ids."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import compress, repeat
from typing import Any

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array, descending, floats, joined, spans, starts_of
from searchjudge.data.judgments import Judgments
from searchjudge.data.runs import Block, MappingRun, Run, id_series, portions
from searchjudge.ranking.hits import Ranked


@dataclass(slots=True)
class Found:
    """What one block adds. `places` and `lengths` have an entry a query; an unjudged one's place is -1."""

    places: Array
    lengths: Array
    row: Array
    rank: Array
    ties: Array | None
    repeats: int = 0


@dataclass(slots=True)
class Joined:
    ranked: Ranked
    unjudged_queries: int
    repeats: int


def join(judgments: Judgments, run: Run, average: bool = False) -> Joined:
    """Where each judged document landed. Equal scores are ordered by document id, descending by bytes."""
    if isinstance(run, MappingRun):
        return assemble(judgments, _find_in_mappings(judgments, run), average)
    return assemble(judgments, run.scan(finder(judgments)), average)


def finder(judgments: Judgments) -> Callable[[Block], Found]:
    """The work to do on each block."""
    judgments.rows_of(pl.DataFrame(schema={"query": pl.String, "doc": pl.String}))  # index now, not once a thread

    def find(block: Block) -> Found:
        places, lengths = judgments.place_of(block.queries), np.diff(block.starts)
        at, row = judgments.index.find(block.docs, block.hashes, places.repeat(lengths))
        top = block.starts[block.starts.searchsorted(at, "right") - 1]
        rank, ties = _rank(judgments, block.starts, block.scores, block.docs.gather, top, at, row)
        return Found(places, lengths, row, rank, ties, block.repeats)

    return find


def assemble(judgments: Judgments, parts: list[Found], average: bool = False) -> Joined:
    """The blocks' findings as one ranking."""
    whole = parts[0]
    if len(parts) > 1:
        ties = None
        if any(part.ties is not None for part in parts):
            ties = np.hstack([_untied(part.rank) if part.ties is None else part.ties for part in parts])
        places, lengths, row, rank = (
            np.concatenate([getattr(part, name) for part in parts]) for name in ("places", "lengths", "row", "rank")
        )
        whole = Found(places, lengths, row, rank, ties, sum(part.repeats for part in parts))
    retrieved = np.zeros(judgments.query_count + 1, np.int64)
    retrieved[whole.places] = whole.lengths  # unjudged queries land in the spare last slot
    query = judgments.query[whole.row]
    order = ((query << 32) + whole.rank).argsort()
    ties = None if whole.ties is None else whole.ties.take(order, axis=1)
    ranked = Ranked(judgments, query[order], whole.rank[order], whole.row[order], retrieved[:-1], ties, average)
    return Joined(ranked, int(np.count_nonzero(whole.places < 0)), whole.repeats)


def _untied(rank: Array) -> Array:
    return np.stack([rank, np.ones_like(rank)])


def _rank(
    judgments: Judgments,
    starts: Array,
    scores: Array,
    docs_at: Callable[[Array], pl.Series],
    top: Array,
    at: Array,
    row: Array,
) -> tuple[Array, Array | None]:
    """The rank and tie group of each judged document. `at` is any row with its score, and `top` its query's first."""
    rank = at - top + 1
    follows = np.zeros(len(scores) + 1, bool)  # whether a row ties with the one before
    np.equal(scores[1:], scores[:-1], out=follows[1:-1])
    follows[starts] = False
    if not np.count_nonzero(follows) or not len(tied := (follows[at] | follows[at + 1]).nonzero()[0]):
        return rank, None

    # Only the tie groups that hold a judged document are ever ordered.
    edges = (follows[1:] != follows[:-1]).nonzero()[0]
    first, size = edges[::2], edges[1::2] - edges[::2] + 1
    needed, group = np.unique(first.searchsorted(at[tied], "right") - 1, return_inverse=True)
    first, size = first[needed], size[needed]
    members = docs_at(spans(first, size))
    by_id = pl.concat([members, judgments.docs.gather(row[tied])]).rank("dense").to_numpy().astype(np.int64)
    ordered = np.sort((np.arange(len(size)).repeat(size) << 32) - by_id[: len(members)])
    ahead = ordered.searchsorted((group << 32) - by_id[len(members) :]) - starts_of(size)[group]

    ties = _untied(rank)
    ties[0, tied], ties[1, tied] = first[group] - top[tied] + 1, size[group]
    rank[tied] = ties[0, tied] + ahead
    return rank, ties


def _find_in_mappings(judgments: Judgments, run: MappingRun) -> list[Found]:
    count = len(run.queries)
    if count > 1000:
        places = judgments.place_of(pl.Series(run.queries, dtype=pl.String))
    else:
        places = np.fromiter(map(judgments.query_places.get, run.queries, repeat(-1)), np.int64, count)
    lengths = np.fromiter(map(len, run.results), np.int64, count)
    return [
        _find_in_portion(judgments, run, run.results[part], places[part], lengths[part])
        for part in portions(starts_of(lengths), 2)  # the dicts are visited twice, so they should fit the cache
    ]


def _find_in_portion(
    judgments: Judgments, run: MappingRun, results: list[dict[Any, Any]], places: Array, lengths: Array
) -> Found:
    starts = starts_of(lengths)
    scores = run.scores(results)
    order = descending(starts, scores)
    scores = scores if order is None else scores[order]

    sizes = judgments.remembered("sizes", lambda: np.append(np.diff(judgments.starts), 0))[places]
    row, owner = spans(judgments.starts[places], sizes), np.arange(len(results)).repeat(sizes)
    holders = np.fromiter(results, object, len(results))[owner]
    known = judgments.doc_list
    in_order = len(row) and row[-1] - row[0] == len(row) - 1 and (len(results) == 1 or (np.diff(row) == 1).all())
    docs = known[row[0] : row[-1] + 1] if in_order else list(map(known.__getitem__, row.tolist()))
    score = _scores_of(holders, docs)
    numeric = judgments.remembered("numeric", lambda: _look_like_integers(judgments.docs))
    if numeric is not None and len(again := ((score != score) & numeric[row]).nonzero()[0]):  # "7" may be held as 7
        score[again] = _scores_of(holders[again], map(int, map(docs.__getitem__, again.tolist())))
    found = (score == score).nonzero()[0]
    row, owner, score = row[found], owner[found], score[found]

    def docs_at(rows: Array) -> pl.Series:
        holder = starts.searchsorted(rows, "right") - 1
        needed = np.zeros(len(results), bool)
        needed[holder] = True
        ids = joined(compress(results, needed.tolist()))
        within = (rows if order is None else order[rows]) - starts[holder]
        return id_series(list(map(ids.__getitem__, (starts_of(lengths * needed)[holder] + within).tolist())))

    top = starts[owner]
    at = _first_with(scores, score, top, starts[owner + 1]) if len(results) > 1 else (-scores).searchsorted(-score)
    return Found(places, lengths, row, *_rank(judgments, starts, scores, docs_at, top, at, row))


def _look_like_integers(ids: pl.Series) -> Array | None:
    numeric = ids.str.contains(r"^(0|-?[1-9][0-9]*)$").to_numpy() & (ids.str.len_bytes() < 100).to_numpy()
    return numeric if numeric.any() else None


def _scores_of(holders: Array, docs: Iterable[object]) -> Array:
    return floats(map(dict.get, holders.tolist(), docs, repeat(np.nan))).copy()


def _first_with(scores: Array, wanted: Array, low: Array, end: Array) -> Array:
    """A binary search in many descending stretches at once, for scores that are known to be there."""
    before, last = low - 1, end - 1
    for bit in reversed(range(int((end - low).max(initial=0)).bit_length())):
        before += (scores.take(np.minimum(before + (1 << bit), last)) > wanted) << bit
    return before + 1
