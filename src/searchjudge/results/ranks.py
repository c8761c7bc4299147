"""Precision and recall rank by rank: for one list, as a table of runs and queries, and as curves."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array, places
from searchjudge.data.judgments import Judgments
from searchjudge.errors import InputError
from searchjudge.measures.by_rank import by_rank
from searchjudge.measures.interpolated import LEVELS, interpolate
from searchjudge.measures.sets import f_measure, precision, recall
from searchjudge.ranking.hits import Hits, Ranked
from searchjudge.results.result import Result, places_of_queries


@dataclass(frozen=True)
class HitRanks:
    """Where one run has its relevant results, which is all that precision and recall depend on."""

    query: Array  # (hits,): the place of its query
    rank: Array  # (hits,)
    total: Array  # (queries,): relevant documents
    retrieved: Array  # (queries,)

    @classmethod
    def of(cls, hits: Hits) -> Self:
        return cls(hits.query, hits.rank, hits.total, hits.retrieved)

    def hits(self, queries: pl.Series) -> Hits:
        """As measures take them, with numbers standing in for the documents."""
        owner = np.arange(len(queries)).repeat(self.total)
        judgments = Judgments("", queries, owner, pl.Series(np.arange(len(owner))), np.ones(len(owner)))
        row = judgments.starts[self.query] + places(self.query) - 1
        return Ranked(judgments, self.query, self.rank, row, self.retrieved).relevant()

    def only(self, kept: Array) -> "HitRanks":
        chosen = np.isin(self.query, kept)
        return HitRanks(
            kept.searchsorted(self.query[chosen]), self.rank[chosen], self.total[kept], self.retrieved[kept]
        )


@dataclass(frozen=True)
class FoundBy:
    """The relevant pairs of a pool, and who found each."""

    names: tuple[str, ...]
    pairs: pl.DataFrame  # query and doc
    ranks: Array  # (pairs, runs): the pair's rank in that run, or 0

    @classmethod
    def of(cls, hits: Mapping[str, Hits]) -> Self:
        first = next(iter(hits.values()))
        ranks = np.zeros((len(first.judgments), len(hits)), np.int64)
        for at, each in enumerate(hits.values()):
            ranks[each.row, at] = each.rank
        relevant = first.judgments.grades >= first.rel
        return cls(tuple(hits), first.judgments.pairs().filter(relevant).drop("grade"), ranks[relevant])

    def only(self, queries: pl.Series) -> "FoundBy":
        chosen = self.pairs["query"].is_in(queries.implode()).to_numpy()
        return FoundBy(self.names, self.pairs.filter(chosen), self.ranks[chosen])


@dataclass(frozen=True, eq=False, repr=False)
class ListScore(Result):
    docs: tuple[str, ...]
    found: HitRanks

    @property
    def _hits(self) -> Hits:
        return self.found.hits(pl.Series([""]))

    @property
    def hits(self) -> int:
        """How many of the results are relevant."""
        return len(self.found.rank)

    @property
    def retrieved(self) -> int:
        """How many results there are."""
        return int(self.found.retrieved[0])

    @property
    def relevant(self) -> int:
        """How many documents are relevant, retrieved or not."""
        return int(self.found.total[0])

    @property
    def precision(self) -> float:
        """Hits over results."""
        return float(precision(self._hits)[0])

    @property
    def recall(self) -> float:
        """Hits over relevant documents."""
        return float(recall(self._hits)[0])

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return self.f(1)

    def f(self, beta: float) -> float:
        """The F measure.

        beta: how many times as important recall is as precision.
        """
        return float(f_measure(self._hits, beta=beta)[0])

    def by_rank(self) -> pl.DataFrame:
        """A row for each rank: k, hits, relevant, precision, recall, f1 and doc_id."""
        return self.to_frame()

    def interpolated(self, levels: Sequence[float] = LEVELS) -> list[float]:
        """Interpolated precision.

        levels: the recall levels, by default 0, 0.1, ..., 1.
        """
        return interpolate(self._hits, levels)[:, 0].tolist()

    def _frame(self) -> pl.DataFrame:
        return by_rank(self._hits).drop("query").with_columns(doc_id=pl.Series(self.docs, dtype=pl.String))

    def _answer(self) -> dict[str, Any]:
        return {"precision": self.precision, "recall": self.recall, "f1": self.f1, "rows": self._frame().to_dicts()}


@dataclass(frozen=True, eq=False, repr=False)
class RankTable(Result):
    queries: pl.Series
    found: dict[str, HitRanks]
    cutoffs: list[int] | None
    pool: FoundBy | None

    @property
    def rows(self) -> pl.DataFrame:
        """run, query_id, k, hits, relevant, precision, recall and f1."""
        return self.to_frame()

    def subset(self, queries: Iterable[str | int]) -> Self:
        """The same for fewer queries.

        queries: their ids.
        """
        kept = places_of_queries(self.queries, queries)
        found, ids = {name: each.only(kept) for name, each in self.found.items()}, self.queries.gather(kept)
        return replace(self, queries=ids, found=found, pool=self.pool and self.pool.only(ids))

    def _frame(self) -> pl.DataFrame:
        tables = (
            by_rank(each.hits(self.queries), self.cutoffs).select(pl.lit(name).alias("run"), pl.all())
            for name, each in self.found.items()
        )
        return pl.concat(tables).rename({"query": "query_id"})

    def _answer(self) -> dict[str, Any]:
        data: dict[str, Any] = {"rows": self._frame().rename({"query_id": "query"}).to_dicts()}
        if pool := self.pool:
            data["pool"] = [
                pair | {"found_by": {name: rank for name, rank in zip(pool.names, ranks, strict=True) if rank}}
                for pair, ranks in zip(pool.pairs.iter_rows(named=True), pool.ranks.tolist(), strict=True)
            ]
        return data


@dataclass(frozen=True)
class Budgets:
    """Where gold is evidence: each run's mean SpanRecall at some numbers of chunks, and within some of characters."""

    ks: list[int]
    chars: list[int]
    by_k: dict[str, list[float]]
    by_chars: dict[str, list[float]]

    def rows(self) -> pl.DataFrame:
        parts = (("k", self.ks, self.by_k), ("chars", self.chars, self.by_chars))
        return pl.DataFrame(
            {"run": name, "budget": unit, "size": size, "SpanRecall": value}
            for unit, sizes, runs in parts
            for name, values in runs.items()
            for size, value in zip(sizes, values, strict=True)
        )


@dataclass(frozen=True, eq=False, repr=False)
class Curves(Result):
    queries: pl.Series
    found: dict[str, HitRanks]
    levels: list[float]
    cutoffs: list[int] | None
    values: dict[str, Array]  # for each run, (levels, queries)
    show_queries: bool = False
    budgets: Budgets | None = None  # in place of all else

    @property
    def mean(self) -> dict[str, list[float]]:
        """For each run, the mean at each level."""
        return {name: values.mean(axis=1).tolist() for name, values in self.values.items()}

    @property
    def per_query(self) -> dict[str, dict[str, list[float]]]:
        """For each run and query, the value at each level."""
        return {name: dict(zip(self.queries, values.T.tolist(), strict=True)) for name, values in self.values.items()}

    def subset(self, queries: Iterable[str | int]) -> Self:
        """The same for fewer queries, with the means over those.

        queries: their ids.
        """
        if self.budgets:
            raise InputError("These curves are means over all questions. Take a subset of the gold instead.")
        kept = places_of_queries(self.queries, queries)
        return replace(
            self,
            queries=self.queries.gather(kept),
            found={name: each.only(kept) for name, each in self.found.items()},
            values={name: values[:, kept] for name, values in self.values.items()},
        )

    def _answer(self) -> dict[str, Any]:
        if self.budgets:
            return {"rows": self.budgets.rows().to_dicts()}
        means, each_query = self.mean, self.per_query
        return {
            "levels": list(self.levels),
            "runs": {name: {"mean": means[name], "per_query": each_query[name]} for name in means},
        }

    def _frame(self) -> pl.DataFrame:
        """The rows of the mean have no query."""
        if self.budgets:
            return self.budgets.rows()
        count = len(self.queries) + 1
        queries = self.queries.extend_constant(None, 1).gather(np.arange(count).repeat(len(self.levels)))
        shared = {"query_id": queries, "recall": np.tile(self.levels, count)}
        return pl.concat(
            pl.DataFrame({"run": name, **shared, "precision": np.append(values.T, values.mean(axis=1))})
            for name, values in self.values.items()
        )
