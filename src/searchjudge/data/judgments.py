"""Judgments: one grade for each judged (query, document) pair, and an index to find them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array, hash_ids, look_up, pair_keys, starts_of

T = TypeVar("T")

UNLISTED = -np.inf  # the grade of a pair that was added only to follow where it lands


@dataclass(frozen=True)
class Subtopics:
    """Grades by subtopic, ordered by `row`, the pair's row in the judgments. Subtopics are numbered across queries."""

    row: Array
    subtopic: Array
    grade: Array


@dataclass(eq=False, repr=False)
class Judgments:
    """Grades for pairs, grouped by query. A negative grade marks a pair that was pooled but not judged."""

    name: str
    queries: pl.Series
    query: Array  # for each pair, its query's place in `queries`
    docs: pl.Series
    grades: Array
    notes: list[str] = field(default_factory=list)
    spelling: frozenset[str] = frozenset()  # the rules by which ids were tidied
    has_gaps: bool = False  # the source left pairs open, so it is no answer key
    scale_top: float = 0.0  # the best grade that could be given, where the source says
    subtopics: Subtopics | None = None
    details: pl.DataFrame | None = None  # the rows as read, with their lines and any other columns
    _memo: dict[Hashable, Any] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.grades)

    def __repr__(self) -> str:
        return f"<Judgments {self.name!r}: {len(self):,} pairs, {self.query_count:,} queries>"

    @cached_property
    def query_count(self) -> int:
        return len(self.queries)

    @cached_property
    def starts(self) -> Array:
        return starts_of(np.bincount(self.query, minlength=self.query_count))

    @cached_property
    def top_grade(self) -> float:
        return max(float(self.grades.max(initial=1.0)), self.scale_top)

    @cached_property
    def is_answer_key(self) -> bool:
        """Whether only relevant documents are listed, so that an unlisted one is meant as irrelevant."""
        return not self.has_gaps and bool((self.grades > 0).all())

    @cached_property
    def query_places(self) -> dict[str, int]:
        return dict(zip(self.queries.to_list(), range(self.query_count), strict=True))

    @cached_property
    def doc_objects(self) -> Array:
        """The document ids as Python strings, to look up in a caller's dicts."""
        return np.array(self.docs.to_list(), object)

    def remembered(self, key: Hashable, compute: Callable[[], T]) -> T:
        """A value that depends on the judgments alone, computed once for all runs."""
        if key not in self._memo:
            self._memo[key] = compute()
        return self._memo[key]

    def total(self, rel: float) -> Array:
        """For each query, how many documents have this grade or more."""
        return self.remembered(
            ("total", rel), lambda: np.bincount(self.query[self.grades >= rel], minlength=self.query_count)
        )

    def place_of(self, queries: pl.Series) -> Array:
        """Each query's place among the judged ones, or -1."""
        return look_up(queries, self.remembered("enum", lambda: pl.Enum(self.queries)))

    @cached_property
    def index(self) -> tuple[Array, Array]:
        """The pairs' keys in order, and the row of each."""
        keys = pair_keys(self.query, hash_ids(self.docs))
        order = keys.argsort()
        return keys[order], order

    @cached_property
    def _sieve(self) -> Array:
        """Whether any judged document's hash ends in these bits. Most unjudged results stop here."""
        sieve = np.zeros(1 << min(max((16 * len(self)).bit_length(), 10), 22), bool)
        sieve[self.index[0] & (len(sieve) - 1)] = True
        return sieve

    def find(self, query: Array, docs: pl.Series, hashes: Array) -> tuple[Array, Array]:
        """Which of these pairs are listed, and the row of each here."""
        keys, rows = self.index
        asked = self._sieve.take(hashes & (len(self._sieve) - 1)).nonzero()[0]
        wanted = pair_keys(query[asked], hashes[asked])
        at = keys.searchsorted(wanted)
        found = [(asked[:0], rows[:0])]
        while len(asked):  # a second turn is for pairs whose key another judged document shares
            same = ((keys.take(at, mode="clip") == wanted) & (at < len(keys))).nonzero()[0]
            asked, wanted, at = asked[same], wanted[same], at[same]
            equal = (docs.gather(asked) == self.docs.gather(rows[at])).to_numpy()
            found.append((asked[equal], rows[at[equal]]))
            asked, wanted, at = asked[~equal], wanted[~equal], at[~equal] + 1
        return np.concatenate([part[0] for part in found]), np.concatenate([part[1] for part in found])

    def rows_of(self, pairs: pl.DataFrame) -> Array:
        """For each row of a table of query and doc, its row here, or -1."""
        asked, found = self.find(self.place_of(pairs["query"]), pairs["doc"], hash_ids(pairs["doc"]))
        rows = np.full(len(pairs), -1)
        rows[asked] = found
        return rows

    def grades_of(self, pairs: pl.DataFrame) -> Array:
        """For each row of a table of query and doc, its grade, or NaN where it is unjudged."""
        return np.append(np.where(self.grades >= 0, self.grades, np.nan), np.nan)[self.rows_of(pairs)]

    def regraded(self, grades: Array) -> "Judgments":
        """The same pairs with other grades, on the same scale."""
        return replace(self, grades=grades, scale_top=self.top_grade)

    def including(self, pairs: pl.DataFrame) -> "Judgments":
        """These judgments, plus each unlisted pair of a judged query as unjudged."""
        new = pairs.filter((self.place_of(pairs["query"]) >= 0) & (self.rows_of(pairs) < 0))
        new = new.select("query", "doc").unique(maintain_order=True)
        query = np.concatenate([self.query, self.place_of(new["query"])])
        order = query.argsort(kind="stable")
        subtopics = self.subtopics and replace(self.subtopics, row=order.argsort()[self.subtopics.row])
        docs = pl.concat([self.docs, new["doc"]]).gather(order)
        grades = np.concatenate([self.grades, np.full(len(new), UNLISTED)])[order]
        return replace(self, query=query[order], docs=docs, grades=grades, subtopics=subtopics)

    def to_frame(self) -> pl.DataFrame:
        """One row for each pair: query, doc and grade."""
        return pl.DataFrame({"query": self.queries.gather(self.query), "doc": self.docs, "grade": self.grades})
