"""Which pairs should be judged next? Nothing here writes."""

from dataclasses import dataclass
from typing import Self, get_args

import numpy as np
import polars as pl

from searchjudge.choices import Strategy
from searchjudge.data.arrays import Array
from searchjudge.data.merging import PAIR
from searchjudge.data.runs import each_run
from searchjudge.disk import FilePath
from searchjudge.errors import InputError, Note, at_least, counted, listed, note, one_of, remedy
from searchjudge.inputs.loading import Inputs
from searchjudge.inputs.texts import described
from searchjudge.judging.studies import blind, exists
from searchjudge.pooling.candidates import LOOK_DEEPER, Pool
from searchjudge.pooling.strategies import choose
from searchjudge.study.store import Store

BATCH = 20  # pairs that a live adaptive study chooses at a time


@dataclass(frozen=True)
class Request:
    strategy: Strategy
    depth: int
    budget: int | None
    seed: int
    study: FilePath | None  # the one that the pairs are for

    @classmethod
    def checked(
        cls, strategy: Strategy, depth: int | None, budget: int | None, seed: int, study: FilePath | None
    ) -> Self:
        one_of("strategy", strategy, get_args(Strategy))
        at_least(1, depth=depth, budget=budget)
        if budget is None and strategy in ("maxmean", "adaptive"):
            how_many = remedy("To say how many pairs to judge", budget=None)
            raise InputError(f"The strategy {strategy} needs a budget.", how_many, kind="missing")
        return cls(strategy, depth or (100 if budget and strategy in ("depth", "rbp") else 10), budget, seed, study)

    @property
    def is_live(self) -> bool:
        """Whether most of the budget is left to be spent while people judge."""
        return self.study is not None and self.strategy == "adaptive"


@dataclass(frozen=True)
class Plan:
    tops: dict[str, pl.DataFrame]  # each run's top results
    chosen: pl.DataFrame  # the pairs to judge now, in the order to show them, with their text
    stored: pl.DataFrame  # for a study: also those in its queue, which may gain text, or all that it may choose
    size: int  # of the whole pool
    known: int  # judged, or in the queue already
    later: int  # the budget that is left to spend
    notes: list[Note]


def plan(inputs: Inputs, request: Request, again: pl.DataFrame) -> Plan:
    """`again` are judged pairs to offer once more, whose new grades are to replace the old."""
    reach = request.depth * LOOK_DEEPER if request.study or request.strategy == "adaptive" else request.depth
    tops, notes = _of_listed_queries(list(each_run(lambda run: run.top(reach), inputs.runs)), inputs.dataset.queries)
    if (catalogue := inputs.judgments.catalogue) is not None:
        tops = [top.filter(pl.col("doc").is_in(catalogue.implode())) for top in tops]
    pool = Pool.of(tops, request.depth)
    if not len(pool):
        raise InputError("The runs are empty: they hold no results to pool.", kind="empty")
    judgments, labels = inputs.judgments, inputs.dataset.labels
    grades, waiting = judgments.grades_of(pool.pairs), _queued(request.study, pool)
    is_again = pool.pairs.join(again.with_columns(ruling=True), PAIR, "left", maintain_order="left")["ruling"]
    grades = np.where(is_again.is_not_null(), np.nan, grades)
    free = int((np.isnan(grades) & ~waiting).sum())
    now = min(request.budget or BATCH, BATCH) if request.is_live else request.budget
    hints = None if labels is None else labels.grades_of(pool.pairs)
    picks = choose(pool, request.strategy, grades, waiting, now, request.seed, judgments.top_grade, hints)
    chosen = blind(pool.pairs[picks], request.seed)
    stored = described(inputs, pool.pairs if request.is_live else pl.concat([chosen, pool.pairs.filter(waiting)]))
    if len(again):
        stored = stored.join(again.with_columns(ruling=pl.lit("yes")), PAIR, "left", maintain_order="left")
    return Plan(
        tops={run.name: top for run, top in zip(inputs.runs, tops, strict=True)},
        chosen=chosen.join(stored, PAIR, "left", maintain_order="left"),
        stored=stored,
        size=len(pool),
        known=len(pool) - free,
        later=min(request.budget or 0, free) - len(chosen) if request.is_live else 0,
        notes=notes,
    )


def _queued(path: FilePath | None, pool: Pool) -> Array:
    if path is None or not exists(path):
        return np.zeros(len(pool), bool)
    with Store(path) as study:
        return pool.pairs.join(study.pairs(), PAIR, "left", maintain_order="left")["queued"].fill_null(False).to_numpy()


def _of_listed_queries(tops: list[pl.DataFrame], queries: pl.DataFrame | None) -> tuple[list[pl.DataFrame], list[Note]]:
    if queries is None:
        return tops, []
    wanted = queries["query"].implode()
    answered = pl.concat(top["query"].unique(maintain_order=True) for top in tops).unique(maintain_order=True)
    left_out = answered.filter(~answered.is_in(wanted))
    if len(left_out) == len(answered):
        raise InputError(
            f"The runs and the given queries have no query in common: {listed(answered)} and "
            f"{listed(queries['query'])}. "
            "Use the same ids in both.",
            kind="mismatch",
        )
    text = f"Left out {counted(len(left_out), 'query')} that the given queries do not list ({listed(left_out)})."
    return [top.filter(pl.col("query").is_in(wanted)) for top in tops], [note("left_out", text)] if len(
        left_out
    ) else []


def on_missing_text(pairs: pl.DataFrame, *, has_collection: bool) -> list[Note]:
    bare = pairs.filter(
        pl.all_horizontal(pl.col("title", "text", "url").is_null()), ~pl.col("doc").str.contains("^https?://")
    )
    if bare.is_empty():
        return []
    text = f"There is no document text for {len(bare):,} of {counted(len(pairs), 'pair')}"
    if has_collection:
        return [note("missing", f"{text} ({listed(bare['doc'])}). Check the ids in the collection.")]
    return [note("missing", f"{text}.", remedy("To attach it", docs=None))]
