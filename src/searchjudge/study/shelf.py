"""The runs that a study keeps: the tops that were pooled, or whole runs with their text, and how each was made."""

import io
import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from searchjudge.data.runs import Run, TableRun
from searchjudge.study.answers import stamp
from searchjudge.study.store import Store, unused

TOP = 30  # how much of a whole run also stands as its top, for pooling and for `settled`
POOLED = {"kind": "pooled"}
_RANKING = ["query", "doc", "rank"]


@dataclass(frozen=True)
class Entry:
    """`how` has a "kind": "pooled", "file", "pasted" or "engine". A run of format 1 was `made` nobody knows when."""

    name: str
    made: str | None
    how: dict[str, Any]
    is_whole: bool
    size: int  # in bytes


@dataclass(frozen=True)
class Kept:
    """A run with all that `put` takes."""

    name: str
    rows: pl.DataFrame
    how: dict[str, Any]
    made: str | None


def everything(study: Store) -> list[Kept]:
    return [Kept(each.name, rows_of(study, each.name), each.how, each.made) for each in entries(study)]


def entries(study: Store) -> list[Entry]:
    """In the order in which they were added."""
    sql = "SELECT name, made, how, length(results), length(ranking) FROM runs ORDER BY rowid"
    return [
        Entry(name, made, json.loads(how) if how else POOLED, whole is not None, whole or top)
        for name, made, how, whole, top in study.rows(sql)
    ]


def tops(study: Store) -> dict[str, pl.DataFrame]:
    """Each run's top results: query, doc and rank."""
    return {name: pl.read_parquet(data) for name, data in study.rows("SELECT name, ranking FROM runs ORDER BY rowid")}


def rows_of(study: Store, name: str) -> pl.DataFrame:
    """All that is kept of a run. A query that found nothing has a row with no document."""
    return pl.read_parquet(study.value("SELECT coalesce(results, ranking) FROM runs WHERE name = ?", name))


def run_of(study: Store, name: str) -> Run:
    run = TableRun.ranked(name, rows_of(study, name))
    run.spelling = frozenset(["exact"])  # any doubt about its ids was settled when it was added
    return run


def add_tops(study: Store, given: Mapping[str, pl.DataFrame]) -> None:
    """Remember how runs ranked. A different run with a known name gets a number."""
    with study.writing() as sql:
        known = tops(study)
        for name, top in given.items():
            top = top.select(_RANKING)
            stored = unused(name, [each for each, other in known.items() if not _agree(other, top)])
            if stored in known:
                top = pl.concat([known[stored], top]).unique(maintain_order=True)
            sql.execute(
                "INSERT INTO runs (name, ranking, made) VALUES (?, ?, ?) "
                "ON CONFLICT (name) DO UPDATE SET ranking = excluded.ranking",
                [stored, _packed(top), stamp(time.time())],
            )


def name_for(study: Store, name: str, rows: pl.DataFrame) -> str:
    """The name that this run has already, whole or as its top, or else a free one."""

    def is_other(entry: Entry) -> bool:
        kept = rows_of(study, entry.name).select(_RANKING)
        if entry.is_whole:
            return not kept.equals(rows.select(_RANKING))
        return not kept.join(rows, _RANKING, "anti").is_empty()

    return unused(name, [each.name for each in entries(study) if each.name.startswith(name) and is_other(each)])


def put(study: Store, name: str, rows: pl.DataFrame, how: Mapping[str, Any], made: str | None = None) -> None:
    """Keep a whole run, in place of any of that name. By default it was `made` now."""
    top = (
        rows.filter(pl.col("rank") <= TOP).select(_RANKING).unique(["query", "doc"], keep="first", maintain_order=True)
    )
    values = [name, _packed(top), made or stamp(time.time()), json.dumps(how), _packed(rows)]
    with study.writing() as sql:
        sql.execute(
            "INSERT INTO runs VALUES (?1, ?2, ?3, ?4, ?5) "
            "ON CONFLICT (name) DO UPDATE SET ranking = ?2, made = ?3, how = ?4, results = ?5",
            values,
        )
        study.configure(depth=study.setting("depth", 10))


def remove(study: Store, name: str) -> None:
    with study.writing() as sql:
        sql.execute("DELETE FROM runs WHERE name = ?", [name])


def gold(study: Store) -> pl.DataFrame | None:
    """The passages, where the study's gold is evidence."""
    return next((pl.read_parquet(data) for (data,) in study.rows("SELECT passages FROM evidence")), None)


def put_gold(study: Store, rows: pl.DataFrame | None) -> None:
    with study.writing() as sql:
        sql.execute("DELETE FROM evidence")
        if rows is not None:
            sql.execute("INSERT INTO evidence VALUES (?)", [_packed(rows)])
        study.configure(gold_edition=study.setting("gold_edition", 0) + 1)


def _packed(rows: pl.DataFrame) -> bytes:
    rows.write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def _agree(first: pl.DataFrame, second: pl.DataFrame) -> bool:
    """Whether two tops could be of one run, cut at different depths or queries."""
    both = first.join(second, on=["query", "rank"])
    return bool((both["doc"] == both["doc_right"]).all())
