"""Asking an engine, or a function, every query."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from searchjudge.data.headers import SHOWN
from searchjudge.data.retrieved import Result
from searchjudge.engines.results import from_function, function_of
from searchjudge.engines.search import Engine
from searchjudge.engines.settings import Settings, load
from searchjudge.transport import Client

Query = tuple[str, str]  # its id and its text
Answer = tuple[list[Result], float]  # the results, and the milliseconds that they took

_COLUMNS = {"query": pl.String, "rank": pl.Int64, "doc": pl.String, "score": pl.Float64}
_COLUMNS |= dict.fromkeys((*SHOWN, "source"), pl.String) | dict.fromkeys(("start", "end", "page"), pl.Int64)
_COLUMNS |= {"query_text": pl.String, "latency_ms": pl.Float64}
_NOTHING: Any = None, (None,) * len(Result._fields)


class Collector:
    """`job` is all that the answers depend on, so that those from another address or index are never resumed."""

    def __init__(
        self,
        engine: Any,
        depth: int | None,
        pacing: Mapping[str, Any],
    ) -> None:
        self._function = function_of(engine)
        settings = Settings(depth=depth or 100, concurrency=1, retries=0) if self._function else load(engine, depth)
        self.job = (
            vars(settings)
            | dict.fromkeys(pacing)
            | {"function": getattr(engine, "__qualname__", type(engine).__name__) if self._function else None}
        )
        self._settings = settings = replace(
            settings, **{key: value for key, value in pacing.items() if value is not None}
        )
        self._remote = None if self._function else Engine(settings)
        self.job["places"] = self._remote and self._remote.places
        secrets = self._remote.secrets if self._remote else ()
        self.client = Client(settings.concurrency, settings.rate or None, settings.timeout, settings.retries, secrets)

    def ask(self, query: Query) -> Answer:
        if self._remote:
            return self._remote.search(self.client, *query)
        assert self._function is not None
        self.client.wait_turn()
        return from_function(self._function, query[1], self._settings.depth)


def rows_of(queries: Sequence[Query], answers: Sequence[Answer]) -> pl.DataFrame:
    """A row for each result and for each query that found nothing, without the columns that are empty."""
    records = [
        (query, rank, *result, text, round(latency, 2))
        for (query, text), (results, latency) in zip(queries, answers, strict=True)
        for rank, result in list(enumerate(results, 1)) or [_NOTHING]
    ]
    rows = pl.DataFrame(records, _COLUMNS, orient="row").select("query", "doc", pl.exclude("query", "doc"))
    return rows.select(column.name for column in rows if column.count() or column.name == "doc")
