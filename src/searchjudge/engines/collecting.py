"""Asking an engine, or a function, every query."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from searchjudge.data.headers import SHOWN, plain
from searchjudge.data.retrieved import Result
from searchjudge.engines.results import from_function, function_of
from searchjudge.engines.search import Engine
from searchjudge.engines.settings import Settings, load
from searchjudge.errors import InputError, quoted
from searchjudge.transport import Client

Query = tuple[str, str]  # its id and its text
Answer = tuple[list[Result], float]  # the results, and the milliseconds that they took

_COLUMNS = {"query": pl.String, "rank": pl.Int64, "doc": pl.String, "score": pl.Float64}
_COLUMNS |= dict.fromkeys((*SHOWN, "source"), pl.String) | dict.fromkeys(("start", "end", "page"), pl.Int64)
_COLUMNS |= {"query_text": pl.String, "latency_ms": pl.Float64}
_NOTHING: Any = None, (None,) * len(Result._fields)


class Collector:
    """`job` is all that the answers depend on, so that those from another address or index are never resumed.

    `fixed` slots hold for every query. A function gets them as keywords. `queries` may have a column for any other.
    """

    def __init__(
        self,
        engine: Any,
        depth: int | None,
        pacing: Mapping[str, Any],
        fixed: Mapping[str, Any] | None = None,
        queries: pl.DataFrame | None = None,
    ) -> None:
        fixed, self._function = dict(fixed or {}), function_of(engine)
        settings = Settings(depth=depth or 100, concurrency=1, retries=0) if self._function else load(engine, depth)
        settings = replace(
            settings,
            slots=settings.slots | {name: _like(settings.slots.get(name), each) for name, each in fixed.items()},
        )
        self.job = (
            vars(settings)
            | dict.fromkeys(pacing)
            | {"function": getattr(engine, "__qualname__", type(engine).__name__) if self._function else None}
        )
        self._settings = settings = replace(
            settings, **{key: value for key, value in pacing.items() if value is not None}
        )
        columns = {} if queries is None else {plain(each.name): each for each in queries if each.count()}
        columns = {name: each for name, each in columns.items() if name not in map(plain, fixed)}
        self._remote = None if self._function else Engine(settings, columns)
        self.asked_depth = depth if self._function else settings.depth
        self._cells: dict[str, dict[str, Any]] = {}
        if self._function and fixed:
            self._function = partial(self._function, **fixed)
        if self._remote:
            if unused := [name for name in fixed if name not in self._remote.slots]:
                raise InputError(
                    f"names {quoted(unused[0])}, which is no slot of yours in the engine's request.",
                    subject="slots",
                    choices=self._remote.slots,
                )
            used = {name: columns[plain(name)] for name in self._remote.slots if plain(name) in columns}
            self._cells = _cells(columns["query"], used, settings.slots) if used else {}
        self.job |= {"places": self._remote and self._remote.places} | ({"cells": self._cells} if self._cells else {})
        secrets = self._remote.secrets if self._remote else ()
        self.client = Client(
            settings.concurrency, settings.rate or None, settings.timeout, settings.retries, secrets, settings.ca_file
        )

    def ask(self, query: Query) -> Answer:
        if self._remote:
            return self._remote.search(self.client, *query, self._cells.get(query[0], {}))
        assert self._function is not None
        self.client.wait_turn()
        return from_function(self._function, query[1], self._settings.depth)


def _like(usual: Any, given: Any) -> Any:
    """A slot whose own value is text takes text."""
    return str(given) if isinstance(usual, str) and isinstance(given, int | float) else given


def _cells(queries: pl.Series, columns: Mapping[str, pl.Series], usual: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Each query's slots. Text is JSON if it is a list or an object, or if the slot's own value is no text."""
    found: dict[str, dict[str, Any]] = {query: {} for query in queries}
    for name, column in columns.items():
        for query, cell in zip(queries, column.to_list(), strict=True):
            if cell in (None, "") and name not in usual:
                problem = (
                    f"The query {quoted(query)} has no {name}. Fill it in, or give the slot a value in the engine file."
                )
                raise InputError(problem, kind="missing")
            is_json = isinstance(cell, str) and (
                re.match(r'\s*(\[\s*[-\d"\[\]{]|\{\s*["}])', cell) or not isinstance(usual.get(name, ""), str)
            )
            try:
                found[query] |= {} if cell in (None, "") else {name: json.loads(cell) if is_json else cell}
            except (ValueError, RecursionError):
                raise InputError(
                    f"The {name} of the query {quoted(query)} is {quoted(cell)}, which is no valid JSON."
                ) from None
    return found


def rows_of(queries: Sequence[Query], answers: Sequence[Answer]) -> pl.DataFrame:
    """A row for each result and for each query that found nothing, without the columns that are empty."""
    records = [
        (query, rank, *result, text, round(latency, 2))
        for (query, text), (results, latency) in zip(queries, answers, strict=True)
        for rank, result in list(enumerate(results, 1)) or [_NOTHING]
    ]
    rows = pl.DataFrame(records, _COLUMNS, orient="row").select("query", "doc", pl.exclude("query", "doc"))
    return rows.select(column.name for column in rows if column.count() or column.name in ("doc", "rank"))
