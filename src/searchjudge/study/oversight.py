"""What a lead looks after: who holds what, and the pairs that wait for a ruling or have one."""

import json
import time
from collections.abc import Collection
from typing import Any

import polars as pl

from searchjudge.study.pictures import screened
from searchjudge.study.store import ITEM, PAIRS, PAIRS_SHOWN, Store

PAGE = 20

# For each list: which pairs are in it, and their order. The conditions are those of the study's partial indexes.
LISTS = {
    "disputes": ("gap > 0 AND NOT ruled", "gap DESC, pairs.id"),
    "unclear": ("unsure > 0 AND remaining > 0 AND gap = 0", "position"),
    "rulings": (
        "pairs.id IN (SELECT pair FROM latest WHERE ruling)",
        "(SELECT max(judgment) FROM latest WHERE pair = pairs.id AND ruling) DESC",
    ),
}


def counts(study: Store) -> dict[str, int]:
    """How long each list is."""
    return {name: study.value(f"SELECT count(*) FROM pairs WHERE {within}") for name, (within, _) in LISTS.items()}


def state(study: Store) -> list[int]:
    """Figures of which one changes whenever the answers, the queue, the runs or the budget do."""
    sql = (
        "SELECT (SELECT max(id) FROM judgments), (SELECT max(id) FROM pairs), "
        "(SELECT total(length(ranking)) FROM runs), required FROM tally"
    )
    return [*study.rows(sql)[0], study.setting("budget", 0), len(study.scale)]


def holdings(study: Store) -> list[dict[str, Any]]:
    """Each reserved pair, with who holds it and for how many more minutes."""
    return study.records(
        "SELECT assessor, coalesce(queries.text, queries.name) AS query, coalesce(title, doc) AS doc, "
        "CAST((expires - ?1) / 60 AS INTEGER) + 1 AS minutes "
        f"FROM {PAIRS_SHOWN} JOIN reservations ON pair = pairs.id "
        "WHERE expires > ?1 AND remaining > 0 ORDER BY reservations.rowid",
        time.time(),
    )


def more_of(study: Store, name: str, known: Collection[int] = (), search: str = "") -> list[dict[str, Any]]:
    """The first page of a list's pairs that are not `known`, and whose query, id or title holds `search`."""
    within, order = LISTS[name]
    searched = "queries.name || ' ' || coalesce(queries.text, '') || ' ' || doc || ' ' || coalesce(title, '')"
    found = study.records(
        f"SELECT {ITEM} FROM {PAIRS_SHOWN} WHERE {within} AND pairs.id NOT IN (SELECT value FROM json_each(?)) "
        f"AND instr(lower({searched}), lower(?)) ORDER BY {order} LIMIT {PAGE}",
        json.dumps(list(known)),
        search,
    )
    return screened(study, found)


def answers_on(study: Store, pairs: Collection[int]) -> dict[int, list[dict[str, Any]]]:
    """Everyone's current answer on each of these pairs, and any ruling, oldest first."""
    found: dict[int, list[dict[str, Any]]] = {pair: [] for pair in pairs}
    for answer in study.records(
        "SELECT latest.pair, name, latest.kind, latest.grade, latest.ruling, note FROM latest "
        "JOIN assessors ON assessors.id = latest.assessor JOIN judgments ON judgments.id = judgment "
        "WHERE latest.pair IN (SELECT value FROM json_each(?)) AND latest.kind != 'later' ORDER BY judgment",
        json.dumps(list(pairs)),
    ):
        found[answer.pop("pair")].append(answer)
    return found


def provisional(study: Store) -> pl.DataFrame:
    """The graded pairs whose grade may yet change, with the least and the most that it could become.

    A ruling is taken to lie between the disputed grades. A pair that awaits another grade could end up anywhere.
    """
    scale = list(study.scale)
    return study.frame(
        f"SELECT name, doc, CASE WHEN remaining THEN {scale[0]} ELSE min(grade) END, "
        f"CASE WHEN remaining THEN {scale[-1]} ELSE max(grade) END FROM {PAIRS} JOIN latest ON pair = pairs.id "
        "WHERE NOT ruled AND votes > 0 AND (gap > 0 OR remaining > 0) GROUP BY pairs.id",
        query=pl.String,
        doc=pl.String,
        low=pl.Float64,
        high=pl.Float64,
    )
