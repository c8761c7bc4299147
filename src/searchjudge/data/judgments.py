"""Judgments: one grade for each judged (query, document) pair, and an index to find them."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array, order_of, starts_of, stretches
from searchjudge.data.index import Index
from searchjudge.errors import Note

T = TypeVar("T")

UNLISTED = -np.inf  # the grade of a pair that was added only to follow where it lands
_OF_THE_PAIRS = ("index", "_query_index", "starts", "query_places")  # what is cached, and holds for any grades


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
    notes: list[Note] = field(default_factory=list)
    spelling: frozenset[str] = frozenset()  # the rules by which ids were tidied
    has_gaps: bool = False  # the source left pairs open, so it is no answer key
    has_holes: bool = False  # a study among the sources has pooled pairs with no grade
    pooled: bool = False  # the grades are marks on the runs' own results
    unnamed_numbers: bool = False  # nothing in the source but their size tells the grades from scores
    from_table: bool = False  # they may have been through a spreadsheet or pandas
    waiting: tuple[str, ...] = ()  # queries that were pooled, but have no grade yet
    ungraded: frozenset[str] = frozenset()  # those among `queries` that count though they have no judgments
    catalogue: pl.Series | None = None  # the documents that still exist, if that is known
    is_narrowed: bool = False  # some judged queries were taken out
    scale_top: float = 0.0  # the best grade that could be given, where the source says
    subtopics: Subtopics | None = None
    evidence: pl.DataFrame | None = None  # where gold is passages, each one's place or text. See `data.evidence`
    details: pl.DataFrame | None = None  # the rows as read, with their lines and any other columns
    _memo: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @classmethod
    def none(cls) -> "Judgments":
        """What there is before anything is judged."""
        ids = pl.Series(dtype=pl.String)
        return cls("the judgments", ids, np.zeros(0, np.int64), ids, np.zeros(0))

    def __getstate__(self) -> dict[str, Any]:
        """Without what can be worked out again. Hashes may differ on another machine."""
        return {each.name: getattr(self, each.name) for each in fields(self)} | {"_memo": {}}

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
    def doc_list(self) -> list[str]:
        """The document ids as Python strings, to look up in a caller's dicts."""
        return self.docs.to_list()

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
        if len(queries) == self.query_count and queries.equals(self.queries):
            return np.arange(len(queries))
        if len(queries) > 1000:  # a run's queries often stand in the judgments' order
            first = int(self._query_index.rows_of(queries[:1])[0])
            if first >= 0 and queries.equals(self.queries[first : first + len(queries)]):
                return np.arange(first, first + len(queries))
        return self._query_index.rows_of(queries)

    @cached_property
    def _query_index(self) -> Index:
        return Index(self.queries)

    @cached_property
    def index(self) -> Index:
        return Index(self.docs, self.query)

    def rows_of(self, pairs: pl.DataFrame) -> Array:
        """For each row of a table of query and doc, its row here, or -1."""
        return self.index.rows_of(pairs["doc"], self.places_in(pairs))

    def places_in(self, pairs: pl.DataFrame) -> Array:
        """For each row of a table, its query's place, or -1."""
        queries, starts = stretches(pairs["query"])
        return self.place_of(queries).repeat(np.diff(starts))

    def grades_of(self, pairs: pl.DataFrame) -> Array:
        """For each row of a table of query and doc, its grade, or NaN where it is unjudged."""
        return self.grades_at(self.rows_of(pairs))

    def grades_at(self, rows: Array) -> Array:
        return np.append(np.where(self.grades >= 0, self.grades, np.nan), np.nan)[rows]

    def regraded(self, grades: Array) -> "Judgments":
        """The same pairs with other grades, on the same scale."""
        regraded = replace(self, grades=grades, scale_top=self.top_grade)
        vars(regraded).update({name: vars(self)[name] for name in _OF_THE_PAIRS if name in vars(self)})
        return regraded

    def including(self, pairs: pl.DataFrame) -> "Judgments":
        """These judgments, plus each unlisted pair of a judged query as unjudged."""
        new = pairs.filter((self.places_in(pairs) >= 0) & (self.rows_of(pairs) < 0))
        if Index(new["doc"], self.places_in(new)).may_repeat():
            new = new.select("query", "doc").unique(maintain_order=True)
        query = np.concatenate([self.query, self.places_in(new)])
        order = order_of(query)
        subtopics = self.subtopics and replace(self.subtopics, row=order.argsort()[self.subtopics.row])
        docs = pl.concat([self.docs, new["doc"]]).gather(order)
        grades = np.concatenate([self.grades, np.full(len(new), UNLISTED)])[order]
        return replace(self, query=query[order], docs=docs, grades=grades, subtopics=subtopics)

    def with_queries(self, queries: Iterable[str]) -> "Judgments":
        """These judgments, in which those queries count too."""
        names = pl.Series(list(queries), dtype=pl.String).unique(maintain_order=True)
        if (new := names.filter(self.place_of(names) < 0)).is_empty():
            return self
        return replace(self, queries=pl.concat([self.queries, new]), ungraded=self.ungraded.union(new))

    def only(self, queries: pl.Series) -> "Judgments":
        """The judgments of those among these queries."""
        chosen = self.queries.is_in(queries.implode()).to_numpy()
        kept, subtopics, details = chosen[self.query], self.subtopics, self.details
        if subtopics is not None:
            held = kept[subtopics.row]
            numbers = np.unique(subtopics.subtopic[held], return_inverse=True)[1]
            subtopics = Subtopics((kept.cumsum() - 1)[subtopics.row[held]], numbers, subtopics.grade[held])
        return replace(
            self,
            queries=self.queries.filter(chosen),
            query=(chosen.cumsum() - 1)[self.query[kept]],
            docs=self.docs.filter(kept),
            grades=self.grades[kept],
            subtopics=subtopics,
            evidence=None if self.evidence is None else self.evidence.filter(kept),
            details=None if details is None else details.filter(pl.col("query").is_in(queries.implode())),
            has_gaps=not self.is_answer_key,
            is_narrowed=self.is_narrowed or not chosen.all(),
            waiting=tuple(set(self.waiting).intersection(queries)),
        )

    def pairs(self) -> pl.DataFrame:
        """One row for each pair: query, doc and grade."""
        return pl.DataFrame({"query": self.queries.gather(self.query), "doc": self.docs, "grade": self.grades})
