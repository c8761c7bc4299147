"""One ranking from several. Each run gives each of its results a share, and a document's score adds up its shares."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TypeVar, get_args

import numpy as np
import polars as pl

from searchjudge.choices import FusionMethod, Scaling
from searchjudge.data.arrays import Array, descending, in_threads, spans, starts_of, stretches
from searchjudge.data.index import Index, hash_ids
from searchjudge.data.runs import Block, Run, portions
from searchjudge.errors import InputError, at_least, counted, one_of, quoted, remedy

T = TypeVar("T")
RRF_K = 60
_LEAST_DIVISOR = 1e-9


@dataclass(frozen=True)
class Recipe:
    method: FusionMethod
    scaling: Scaling = "min-max"
    k: float = RRF_K

    @classmethod
    def checked(cls, method: FusionMethod, scaling: Scaling | None, k: float | None) -> "Recipe":
        one_of("method", method, get_args(FusionMethod))
        if scaling is not None and method == "rrf":
            raise InputError("does not go with rrf, which looks only at ranks.", subject="scaling")
        if k is not None and method != "rrf":
            raise InputError("goes only with rrf.", subject="rrf_k")
        at_least(0, rrf_k=k)
        one_of("scaling", scaling or "min-max", get_args(Scaling))
        return cls(method, scaling or "min-max", RRF_K if k is None else k)

    @property
    def needs_scores(self) -> bool:
        return self.method != "rrf" and self.scaling != "rank"

    def shares(self, name: str, rows: pl.DataFrame, starts: Array) -> Array:
        """For a run's rows of query, rank and score, which are grouped by query and in order."""
        ranks, scores, lengths = rows["rank"].to_numpy(), rows["score"].to_numpy().astype(float), np.diff(starts)
        first, last = starts[:-1].repeat(lengths), (starts[1:] - 1).repeat(lengths)
        if not self.needs_scores:
            return 1 / (self.k + ranks) if self.method == "rrf" else 1 - (ranks - 1) / ranks[last]
        is_unfit = ~np.isfinite(scores) | ((scores < 0) if self.scaling == "max" else False)
        if is_unfit.any():
            query, score = rows.select("query", "score").row(int(is_unfit.argmax()))
            problem = f"{name} has the score {score} for the query {quoted(query)}, which {self.scaling} cannot scale."
            raise InputError(problem, remedy("To go by ranks", scaling="rank"))

        def total(values: Array) -> Array:
            return np.add.reduceat(values, starts[:-1]).repeat(lengths)

        if self.scaling == "none" or not len(scores):
            return scores
        if self.scaling == "z-score":
            shifted = scores - total(scores) / (last - first + 1)
            divisor = np.sqrt(total(shifted**2) / (last - first + 1))
        else:
            shifted = scores if self.scaling == "max" else scores - scores[last]
            divisor = total(shifted) if self.scaling == "sum" else shifted[first]
        return shifted / np.maximum(divisor, _LEAST_DIVISOR)


class _Shares:
    """One run's results, each with its share."""

    def __init__(self, run: Run, recipe: Recipe, only: pl.Series | None) -> None:
        def of_block(block: Block) -> tuple[pl.Series, Array, pl.DataFrame]:
            rows = (block if only is None else block.only(only)).top(None)
            queries, starts = stretches(rows["query"])
            return queries, np.diff(starts), rows.select("doc", share=recipe.shares(run.name, rows, starts))

        queries, lengths, rows = zip(*run.scan(of_block), strict=True)
        if recipe.needs_scores and not run.has_scores:
            raise InputError(
                f"{run.name} has no scores to add up.", remedy("To go by ranks", scaling="rank"), kind="missing"
            )
        self.queries, self.starts, self.rows = (
            pl.concat(queries),
            starts_of(np.concatenate(lengths)),
            pl.concat(rows, rechunk=False),
        )

    def placed(self, queries: pl.Series) -> tuple[Array, Array]:
        """The first row of each of these queries, and how many it has."""
        at = Index(self.queries).rows_of(queries)
        return self.starts[at], np.append(np.diff(self.starts), 0)[at]


@dataclass(frozen=True)
class Candidates:
    """Whole queries, with each document that any run has for them. `shares` and `is_held` are (runs, documents)."""

    queries: pl.Series
    starts: Array
    docs: pl.Series
    hashes: Array
    shares: Array
    is_held: Array

    def fused(self, weights: Array, method: FusionMethod) -> Block:
        """A run with no weight has no part in it."""
        scores, starts = reduce(np.add, map(np.multiply, weights, self.shares)), self.starts
        if method == "mnz":
            scores *= self.is_held[weights > 0].sum(axis=0)
        rows = np.arange(len(scores))
        if not weights.all():
            rows = np.flatnonzero(self.is_held[weights > 0].any(axis=0))
            scores, starts = scores[rows], rows.searchsorted(starts)
        if (order := descending(starts, scores)) is not None:
            rows, scores = rows[order], scores[order]
        return Block(self.queries, starts, self.docs.gather(rows), scores, self.hashes[rows], 0)


class Fusion:
    """With `only`, for those queries alone."""

    def __init__(self, runs: Sequence[Run], recipe: Recipe, only: pl.Series | None = None) -> None:
        if len(runs) < 2:
            raise InputError(
                f"Fusion needs two runs or more, but there is only {quoted(runs[0].name)}.", kind="missing"
            )
        self.recipe, self.runs = recipe, runs
        self.parts = [_Shares(run, recipe, only) for run in runs]
        self.queries = pl.concat(part.queries for part in self.parts).unique(maintain_order=True)

    def weights(self, given: Sequence[float] | None) -> Array:
        weights = np.ones(len(self.runs)) if given is None else np.array(given, float)
        if len(weights) != len(self.runs):
            problem = f"has {counted(len(weights), 'number')} for {len(self.runs)} runs. Give one for each."
            raise InputError(problem, subject="run_weights")
        if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
            raise InputError("must be numbers of 0 or more, and not all 0.", subject="run_weights")
        return weights

    def candidates(self) -> Iterator[Candidates]:
        placed = [part.placed(self.queries) for part in self.parts]

        def one(some: slice) -> Candidates:
            frames = [
                part.rows[spans(first[some], count[some])].with_columns(
                    query=np.arange(some.stop - some.start).repeat(count[some]), run=at
                )
                for at, (part, (first, count)) in enumerate(zip(self.parts, placed, strict=True))
            ]
            rows = pl.concat(frames).sort("query", maintain_order=True).with_row_index()
            earliest = rows.select(pl.col("index").first().over("query", "doc")).to_series().to_numpy()
            is_first = earliest == np.arange(len(rows))
            shares = np.full((len(frames), is_first.sum()), np.nan)
            shares[rows["run"].to_numpy(), (is_first.cumsum() - 1)[earliest]] = rows["share"].to_numpy()
            lengths = np.bincount(rows["query"].to_numpy()[is_first], minlength=some.stop - some.start)
            docs = rows["doc"].filter(is_first)
            return Candidates(
                self.queries[some], starts_of(lengths), docs, hash_ids(docs), np.nan_to_num(shares), ~np.isnan(shares)
            )

        return in_threads(one, portions(starts_of(np.sum([count for _, count in placed], axis=0))))


class FusedRun(Run):
    """It is worked out anew for each scan, from `candidates` if those are kept for many weights.

    With a `depth`, it ends there.
    """

    def __init__(
        self, name: str, fusion: Fusion, weights: Array, candidates: Sequence[Candidates] = (), depth: int = 0
    ) -> None:
        super().__init__(name, fusion.runs[0].spelling)
        self._fusion, self._weights, self._candidates, self._depth = fusion, weights, candidates, depth
        recorded = pl.Series([query for run in fusion.runs for query in run.empty], dtype=pl.String)
        self.empty = recorded.filter(~recorded.is_in(fusion.queries.implode())).unique(maintain_order=True).to_list()
        self.from_chunks = any(run.from_chunks for run in fusion.runs)

    def scan(self, work: Callable[[Block], T]) -> list[T]:
        method = self._fusion.recipe.method
        blocks = (each.fused(self._weights, method) for each in self._candidates or self._fusion.candidates())
        return [work(block.head(self._depth) if self._depth else block) for block in blocks]
