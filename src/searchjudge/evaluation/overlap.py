"""Rank-biased overlap between two runs, which needs no judgments."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from searchjudge.data.arrays import ratio
from searchjudge.data.index import encode
from searchjudge.data.runs import Run
from searchjudge.errors import InputError, Note, counted, listed, note


def overlap_of(runs: Sequence[Run], p: float, depth: int | None) -> tuple[dict[str, float], list[Note]]:
    """Each query's overlap, and notes."""
    if len(runs) != 2:
        raise InputError(f"Overlap is between two runs, but there are {len(runs)}: {listed(run.name for run in runs)}.")
    felt = math.ceil(math.log(1e-17) / math.log(p))  # all deeper ranks together weigh less than a rounding error
    first, second = (run.top(min(depth or felt, felt)).drop("score") for run in runs)
    values = dict(rank_biased_overlap(first, second, p).iter_rows())
    shared = first["query"].n_unique() + second["query"].n_unique() - len(values)
    if not shared:
        queries = (listed(top["query"].unique(maintain_order=True)) for top in (first, second))
        raise InputError(f"The runs have no query in common: {' and '.join(queries)}.", kind="mismatch")
    text = f"Only one run answers {counted(len(values) - shared, 'query')}. Such a query scores 0."
    return values, [note("missing", text)] if shared < len(values) else []


def rank_biased_overlap(first: pl.DataFrame, second: pl.DataFrame, p: float) -> pl.DataFrame:
    """The extrapolated RBO of Webber, Moffat and Zobel (2010) for each query, from tables of query, doc and rank.

    Lists may differ in length. A query that only one run answers scores 0.
    """
    shared = first.join(second, on=["query", "doc"])
    queries, codes = encode(pl.concat([first["query"], second["query"], shared["query"]]))
    *own, query = np.split(codes, [len(first), len(first) + len(second)])
    short, long = np.sort([np.bincount(each, minlength=len(queries)) for each in own], axis=0)
    depth = np.maximum(shared["rank"].to_numpy(), shared["rank_right"].to_numpy())  # where both have reached it

    ranks = np.arange(1, long.max(initial=0) + 1)
    over_rank, plain = np.append(0, (p**ranks / ranks).cumsum()), np.append(0, (p**ranks).cumsum())
    seen = np.bincount(query, over_rank[long[query]] - over_rank[depth - 1], len(queries))
    agreement = ratio(np.bincount(query, depth <= short[query], len(queries)), short)
    assumed = agreement * (plain[long] - plain[short] - short * (over_rank[long] - over_rank[short]))
    tail = (np.bincount(query, depth > short[query], len(queries)) / long + agreement) * p**long
    return pl.DataFrame({"query_id": queries, "RBO": (1 - p) / p * (seen + assumed) + tail})
