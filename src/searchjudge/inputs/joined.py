"""Judgments of two collections that were given as one, so that their query numbers run together."""

from collections.abc import Sequence
from itertools import combinations

import polars as pl

from searchjudge.data.merging import PAIR
from searchjudge.data.runs import Run
from searchjudge.errors import InputError, counted, listed, remedy
from searchjudge.formats.tables import Table

FEWEST_SHARED, DEPTH = 5, 100


def may_be_collections(tables: Sequence[Table]) -> tuple[Table, ...]:
    """Not studies, nor sheets that people filled in: those add to a collection."""
    plain = tuple(
        each
        for each in tables
        if not each.scale_top
        and "grade" not in each.headers
        and not any(map(each.has, ("query_text", "assessor", "model")))
    )
    return plain if len(plain) > 1 else ()


def check_one_collection(tables: Sequence[Table], runs: Sequence[Run]) -> None:
    """On the queries that two files share, some run of one collection finds relevant documents of both."""
    tops = [run.top(DEPTH).select(PAIR) for run in runs] if tables else []
    for first, second in combinations(tables, 2):
        a, b = (each.frame.filter(pl.col("grade") > 0).select(PAIR) for each in (first, second))
        a, b = a.join(b, "query", "semi"), b.join(a, "query", "semi")
        shared = a["query"].unique(maintain_order=True)
        if len(shared) < FEWEST_SHARED:
            continue
        found = [sorted(len(each.join(top, PAIR, "semi")) / len(each) for each in (a, b)) for top in tops]
        if any(most > 0.1 for _, most in found) and all(least < 0.03 and 5 * least <= most for least, most in found):
            raise InputError(
                f"{first.name} and {second.name} seem to be two collections. They share the ids of "
                f"{counted(len(shared), 'query')} "
                f"({listed(shared)}), but no run finds what both call relevant. If they are one, put them in one file.",
                remedy("For a column for each", datasets=None),
                kind="ambiguous",
            )
