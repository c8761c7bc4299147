"""What a rank column says about a run: shared ranks, gaps, and scores that run against it."""

from collections.abc import Mapping
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array, descending, stretches
from searchjudge.data.index import all_differ
from searchjudge.errors import InputError, Note, Place, counted, note, quoted, remedy
from searchjudge.formats.options import Reading

_NUMBERS: Any = (float, int, Real)  # the first two are far quicker to test for


class Ranks:
    """The ranks of rows that are grouped by query. `order` sorts the rows by rank; the other arrays follow it."""

    def __init__(self, starts: Array, rank: Array) -> None:
        by_rank = descending(starts, -rank)
        self.order: Array | slice = slice(None) if by_rank is None else by_rank
        self._starts, self._rank = starts, rank[self.order]
        self._inner = np.ones(max(len(rank) - 1, 0), bool)  # whether the next row is of the same query
        self._inner[starts[1:-1] - 1] = False
        self._same = (self._rank[1:] == self._rank[:-1]) & self._inner

    def count_from_top(self) -> bool:
        """Whether the rows of each query stand in order and count 1, 2, 3 or 0, 1, 2, as nearly always."""
        first = self._rank[self._starts[:-1]]
        is_in_order = isinstance(self.order, slice) and ((first == 1) | (first == 0)).all()
        return bool(is_in_order and not ((np.diff(self._rank) != 1) & self._inner).any())

    def shared(self) -> Array:
        """The rows whose rank the next row has too."""
        return self._same.nonzero()[0]

    def come_twice(self, scores: Array) -> bool:
        """Whether many ranks are given twice with different scores, though the ranks do count."""
        twice = np.count_nonzero(self._same & (np.diff(scores[self.order]) != 0))
        return bool(twice > 1 and 4 * twice >= len(scores) and (self._inner & ~self._same).any())

    def gaps(self) -> Array:
        """The rows that do not follow on from the one before, or that start a query below rank 1."""
        late = self._starts[:-1][self._rank[self._starts[:-1]] > 1]
        if len(late) >= len(self._starts) - 2 > 0 and (np.diff(self._rank) == 1).all():  # one count through all queries
            late = late[:0]
        return np.union1d(late, ((np.diff(self._rank) > 1) & self._inner).nonzero()[0] + 1)

    def trend(self, scores: Array) -> Array:
        """How often the score rises from one rank to the next, and how often it falls."""
        scores, steps = scores[self.order], self._inner & ~self._same
        rises = (scores[1:] > scores[:-1]) & steps
        if rises.any():  # an infinite score is a marker, and no sign of distances
            rises &= np.isfinite(scores[1:]) & np.isfinite(scores[:-1])
        return np.array([np.count_nonzero(rises), np.count_nonzero((scores[1:] < scores[:-1]) & steps)])


def _may_be_distances(name: str, problem: str, first: str) -> InputError:
    return InputError(
        problem,
        remedy(f"If {first} is the best result", order="rank"),
        remedy("If the highest score is", order="score"),
        kind="ambiguous",
        place=Place(name),
    )


def check_trend(name: str, trend: Array, reading: Reading) -> list[Note]:
    """Where scores are to decide the order: stop if they look like distances, and note any lesser disagreement."""
    rises, falls = trend.tolist()
    if reading.options.order or reading.options.scores_decide or not rises:
        return []
    if rises > 1 and not falls:
        raise _may_be_distances(name, "scores rise with rank throughout, as distances do.", "rank 1")
    return [
        note(
            "assumption",
            f"ranks and scores disagree in {counted(rises, 'place')}. Scores decide the order.",
            place=Place(name),
        )
    ]


def check_rows(name: str, starts: Array, scores: Array, reading: Reading) -> None:
    """Where there are no ranks: stop if the rows' order says that the scores are distances."""
    if reading.options.order or reading.options.scores_decide:
        return
    rises, falls = Ranks(starts, np.arange(len(scores))).trend(scores).tolist()
    if rises > 2 and not falls:
        raise _may_be_distances(name, "scores rise down the rows of every query, as distances do.", "the first row")


def check_one_run(name: str, frame: pl.DataFrame, reading: Reading) -> None:
    """For rows whose queries do not stand together: stop if they start again from the top, as in two joined runs."""
    queries, starts = stretches(frame["query"])
    by = next((role for role in ("rank", "score") if role in frame.columns and frame[role].dtype.is_numeric()), None)
    if by is None or reading.options.order == "score" or reading.options.scores_decide or 3 * len(queries) > len(frame):
        return
    goodness = frame[by].to_numpy() * (-1 if by == "rank" else 1)
    parts = pl.DataFrame({"query": queries, "first": goodness[starts[:-1]], "last": goodness[starts[1:] - 1]})
    again = parts.select((pl.col("first") > pl.col("last").shift()).over("query")).to_series()
    is_ranked_once = by == "rank" and all_differ(frame.select("query", "rank").hash_rows())
    if 2 * again.sum() >= queries.n_unique() and not is_ranked_once:
        by_score = (
            [remedy("If it is one run, which its scores order", order="score")] if "score" in frame.columns else []
        )
        raise InputError(
            f"the query {quoted(queries.filter(again)[0])} comes twice, from its top each time, as if two "
            f"runs had been "
            "put together. Give a file for each, or a column that names the run.",
            *by_score,
            kind="conflict",
            place=Place(name),
        )


def checked_mapping(
    data: Mapping[Any, Any], name: str, reading: Reading, *, is_file: bool
) -> tuple[Mapping[Any, Any], list[Note]]:
    """{doc: number} whose numbers rise throughout may hold ranks or distances. A caller's own dict gets only a note."""
    rises = 0
    for entry in data.values() if reading.options.order != "score" else ():
        if not isinstance(entry, dict | Mapping):
            return data, []
        for before, after in pairwise(entry.values()):
            if not isinstance(before, _NUMBERS) or not isinstance(after, _NUMBERS) or after < before:
                return data, []
            rises += before < after
    if rises and reading.options.order == "rank":
        return {query: list(entry) for query, entry in data.items()}, []
    if rises < 3:
        return data, []
    text = "scores rise through every query's results, as ranks and distances do."
    if is_file:
        raise _may_be_distances(name, text, "the first")
    by_rank = remedy("If the first is the best result", order="rank")
    return data, [note("caution", f"{text} The highest counts as best.", by_rank, place=Place(name))]


def as_compared(scores: Array, reading: Reading) -> Array:
    if not reading.options.single_precision:
        return scores
    with np.errstate(over="ignore"):
        return scores.astype(np.float32).astype(float)
