"""A study's list of queries, with their other columns."""

import json
from collections.abc import Iterable

import polars as pl

from searchjudge.study.store import Store, among

_OWN = ("query", "query_text", "need")


def listed(study: Store, only: Iterable[str] | None = None) -> pl.DataFrame:
    """Those that are not retired: query, query_text and need, and then their other columns as text."""
    within, names = among(only)
    sql = f"SELECT name, text, need, fields FROM queries WHERE NOT retired AND {within} ORDER BY id"
    rows = study.frame(sql, *names, **dict.fromkeys([*_OWN, "fields"], pl.String))
    if not rows["fields"].count():
        return rows.drop("fields")
    others = pl.DataFrame([json.loads(each or "{}") for each in rows["fields"]], infer_schema_length=None)
    return rows.drop("fields").hstack(others)


def add(study: Store, queries: pl.DataFrame, *, reword: bool = False) -> None:
    """Add queries, or columns to known ones. Text that is there stays, unless they are to be reworded."""
    text = "coalesce(?2, text)" if reword else "coalesce(text, ?2)"
    rows = [
        (*(row.pop(name, None) for name in _OWN), json.dumps(_as_text(row)) if row else None)
        for row in queries.iter_rows(named=True)
    ]
    with study.writing() as sql:
        sql.executemany(
            "INSERT INTO queries (name, text, need, fields) VALUES (?1, ?2, ?3, ?4) ON CONFLICT (name) DO UPDATE SET "
            f"text = {text}, need = coalesce(need, ?3), fields = coalesce(json_patch(fields, ?4), ?4, fields), "
            f"retired = 0",
            rows,
        )
        _changed(study)


def retire(study: Store, names: Iterable[str]) -> None:
    """Their grades stay. Their ungraded pairs leave the queue."""
    own = "SELECT id FROM queries WHERE name = ?"
    with study.writing() as sql:
        for name in names:
            sql.execute("UPDATE queries SET retired = 1 WHERE name = ?", [name])
            sql.execute(f"UPDATE pairs SET position = NULL WHERE query = ({own}) AND votes = 0 AND NOT ruled", [name])
        _changed(study)


def _as_text(row: dict[str, object]) -> dict[str, str]:
    return {
        name: json.dumps(value) if isinstance(value, list | dict) else str(value)
        for name, value in row.items()
        if value is not None
    }


def _changed(study: Store) -> None:
    study.configure(queries_edition=study.setting("queries_edition", 0) + 1)
