"""Rank and join: find the judged documents in a run, without sorting it or copying its ids."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import compress, pairwise, repeat
from typing import Any

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array, descending, floats, joined, order_of, spans, starts_of
from searchjudge.data.evidence import ChunkRun
from searchjudge.data.judgments import Judgments
from searchjudge.data.runs import Block, MappingRun, Run, id_series, portions
from searchjudge.ranking.coverage import Coverage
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
    top: pl.DataFrame | None = None


def join(judgments: Judgments, run: Run, *, average: bool = False, top: int = 0) -> Joined:
    """Where each judged document landed. Equal scores are ordered by document id, descending by bytes.

    A run that is read in blocks also gives its `top` results, so that it need not be read twice.
    """
    if isinstance(run, ChunkRun):
        coverage = Coverage(judgments, run)
        ranked = Ranked(judgments, *coverage.hits(), coverage.count)
        ranked.coverage = coverage
        return Joined(ranked, coverage.unjudged_queries, 0)
    if isinstance(run, MappingRun):
        return assemble(judgments, _find_in_mappings(judgments, run), average=average)
    find = finder(judgments)
    parts, tops = zip(*run.scan(lambda block: (find(block), block.top(top) if top else None)), strict=True)
    joined = assemble(judgments, list(parts), average=average)
    joined.top = pl.concat(tops) if top else None
    return joined


def finder(judgments: Judgments) -> Callable[[Block], Found]:
    """The work to do on each block."""
    index = judgments.index  # made now, and not once a thread

    def find(block: Block) -> Found:
        places, lengths = judgments.place_of(block.queries), np.diff(block.starts)
        at, row = index.find(block.docs, block.hashes, places.repeat(lengths))
        top = block.starts[block.starts.searchsorted(at, "right") - 1]
        rank, ties = _rank(judgments, block.starts, block.scores, block.docs.gather, top, at, row)
        return Found(places, lengths, row, rank, ties, block.repeats)

    return find


def assemble(judgments: Judgments, parts: list[Found], *, average: bool = False) -> Joined:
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
    order = order_of(query * (int(whole.rank.max(initial=0)) + 1) + whole.rank)
    ties = None if whole.ties is None else whole.ties.take(order, axis=1)
    ranked = Ranked(judgments, query[order], whole.rank[order], whole.row[order], retrieved[:-1], ties, average=average)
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
    if count == 1:
        return [_find_in_portion(judgments, run, run.results, places, lengths)]
    return [
        _find_in_portion(judgments, run, run.results[part], places[part], lengths[part])
        for part in portions(starts_of(lengths), 2)  # the dicts are visited twice, so they should fit the cache
    ]


def _find_in_portion(
    judgments: Judgments, run: MappingRun, results: list[dict[Any, Any]], places: Array, lengths: Array
) -> Found:
    """Rank the judged documents of some queries, whose {doc: score} are `results`, without reading the other ids.

    Each judged id is looked up in its query's dict. Its rank is then where that score stands among the query's sorted
    scores. `places` and `lengths` have an entry for each query, as in `Found`.
    """
    starts, scores = starts_of(lengths), run.scores(results)
    order = descending(starts, scores)  # from a sorted row to its row in the dicts, or None if they are the same
    scores = scores if order is None else scores[order]
    judged_row, query, score = _look_up_judged(judgments, results, places)

    def docs_at(sorted_rows: Array) -> pl.Series:
        """The ids at some rows, which only ties need. Only the dicts that hold them are listed."""
        holder = starts.searchsorted(sorted_rows, "right") - 1
        is_holder = np.zeros(len(results), bool)
        is_holder[holder] = True
        ids = joined(map(dict.keys, compress(results, is_holder.tolist())))
        place_in_dict = (sorted_rows if order is None else order[sorted_rows]) - starts[holder]
        return id_series(list(map(ids.__getitem__, (starts_of(lengths * is_holder)[holder] + place_in_dict).tolist())))

    first_row = starts[query]
    if len(results) > 1:
        row_with_score = _first_with(scores, score, first_row, starts[query + 1])
    else:
        row_with_score = (-scores).searchsorted(-score)
    rank, ties = _rank(judgments, starts, scores, docs_at, first_row, row_with_score, judged_row)
    return Found(places, lengths, judged_row, rank, ties)


def _look_up_judged(judgments: Judgments, results: list[dict[Any, Any]], places: Array) -> tuple[Array, Array, Array]:
    """For each judged pair that these dicts hold: its row in the judgments, which dict holds it, and its score."""
    judged_counts = judgments.remembered("sizes", lambda: np.append(np.diff(judgments.starts), 0))[places]
    row, query = spans(judgments.starts[places], judged_counts), np.arange(len(results)).repeat(judged_counts)
    ids = judgments.doc_list
    is_one_stretch = len(row) and row[-1] - row[0] == len(row) - 1 and (len(results) == 1 or (np.diff(row) == 1).all())
    docs = ids[row[0] : row[-1] + 1] if is_one_stretch else list(map(ids.__getitem__, row.tolist()))
    holders = np.fromiter(results, object, len(results))
    if len(row) > 100 * len(results):
        edges = pairwise(starts_of(judged_counts).tolist())
        score = np.concatenate(
            [_many_scores(each, docs[slice(*own)]) for each, own in zip(results, edges, strict=True)]
        )
    else:
        score = _scores_of(holders[query].tolist(), docs)  # NaN where the dict lacks the id
    numeric = judgments.remembered("numeric", lambda: _look_like_integers(judgments.docs))
    if numeric is not None and len(again := (np.isnan(score) & numeric[row]).nonzero()[0]):  # "7" may be held as 7
        score = score.copy()
        score[again] = _scores_of(holders[query[again]].tolist(), map(int, map(docs.__getitem__, again.tolist())))
    found = (~np.isnan(score)).nonzero()[0]
    return row[found], query[found], score[found]


def _look_like_integers(ids: pl.Series) -> Array | None:
    if str(ids.min()) >= ":":  # all start with something later than a digit
        return None
    numeric = ids.str.contains(r"^(0|-?[1-9][0-9]*)$").to_numpy() & (ids.str.len_bytes() < 100).to_numpy()
    return numeric if numeric.any() else None


def _scores_of(dicts: Iterable[dict[Any, Any]], docs: Iterable[object]) -> Array:
    return floats(map(dict.get, dicts, docs, repeat(np.nan)))


def _many_scores(scores: dict[Any, Any], docs: list[str]) -> Array:
    if len(scores) < 10 * len(docs):  # going through it in order first brings it into the cache, and halves the time
        list(dict.keys(scores))
    return _scores_of(repeat(scores), docs)


def _first_with(scores: Array, wanted: Array, low: Array, end: Array) -> Array:
    """A binary search in many descending stretches at once, for scores that are known to be there."""
    before, last = low - 1, end - 1
    for bit in reversed(range(int((end - low).max(initial=0)).bit_length())):
        before += (scores.take(np.minimum(before + (1 << bit), last)) > wanted) << bit
    return before + 1
