"""Which queries a mean is over."""

import os
from collections.abc import Sequence
from typing import Any, get_args

import polars as pl

from searchjudge.choices import OverEach
from searchjudge.data.judgments import Judgments
from searchjudge.data.runs import Run, id_series
from searchjudge.errors import InputError, listed
from searchjudge.formats import texts
from searchjudge.formats.options import Reading

CHOICES = get_args(OverEach)


def ids_in(given: Any, reading: Reading) -> list[str]:
    """The queries of a list, or of a file."""
    if isinstance(given, list | tuple | set):
        return id_series(list(given)).to_list()
    return texts.queries(given, reading)["query"].to_list()


def scoped(
    judgments: Judgments, runs: Sequence[Run], over: object, reading: Reading, also: Sequence[str] = ()
) -> Judgments:
    """The judgments with just the queries that count. `also` are unjudged ones that count with the judged."""
    if not isinstance(over, str) or (over not in CHOICES and os.path.exists(over)):
        wanted = pl.Series(ids_in(over, reading), dtype=pl.String)
        if not wanted.is_in(pl.concat([judgments.queries, *(run.answered() for run in runs)]).implode()).any():
            raise InputError(f"lists {listed(wanted)}, none of which is in the judgments or the runs.", subject="over")
        return judgments.only(wanted).with_queries(wanted)
    if over not in CHOICES:
        raise InputError(f"is {over!r}, which is no file of queries.", subject="over", choices=CHOICES)
    empty = [query for run in runs for query in run.empty]
    if over == "judged":
        return judgments.with_queries([*empty, *also]) if empty or also else judgments
    answered = [run.answered() for run in runs]
    if over == "all":
        wanted = pl.concat([*answered, pl.Series(empty, dtype=pl.String)]).unique(maintain_order=True)
        return judgments.only(wanted).with_queries(wanted)
    wanted = judgments.queries
    for own, run in zip(answered, runs, strict=True):
        wanted = wanted.filter(wanted.is_in(own.implode()) | wanted.is_in(run.empty))
    if wanted.is_empty():
        raise InputError("is 'answered', but no judged query is in every run.", subject="over")
    return judgments.only(wanted)
