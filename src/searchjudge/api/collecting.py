"""What does a live engine return?"""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from searchjudge.data.runs import TableRun
from searchjudge.display.result import Summary
from searchjudge.engines.results import from_function
from searchjudge.engines.search import Engine
from searchjudge.engines.settings import Settings, load
from searchjudge.errors import InputError, counted, listed, quoted
from searchjudge.formats import texts
from searchjudge.formats.files import refuse_overwrite, stem
from searchjudge.formats.journal import Journal
from searchjudge.formats.options import Pairs, Reading
from searchjudge.formats.tables import EXTRA
from searchjudge.formats.write import format_of, write
from searchjudge.transport import Client, Progress

_LATENCY = f"{EXTRA}latency_ms"
_SCHEMA: dict[str, Any] = {"query": pl.String, "rank": pl.Int64, "doc": pl.String, "score": pl.Float64}
_SCHEMA |= dict.fromkeys(("title", "text", "url", "query_text"), pl.String) | {_LATENCY: pl.Float64}


class Collected(Summary, TableRun):
    """A run, ready for `evaluate`, `compare` or `pool`. `details` has its rows with their text and latency."""

    def __init__(self, name: str, rows: pl.DataFrame, message: str, notes: list[str], **figures: Any) -> None:
        TableRun.__init__(
            self, name, *self.parts_of(rows.select("query", "doc", score=-pl.col("rank").cast(pl.Float64)))
        )
        Summary.__init__(self, message, notes, **figures)
        self.details, self.has_scores = rows, False


def collect(
    engine: str | os.PathLike[str] | Mapping[str, Any] | Callable[[str], Any],
    queries: Any,
    output: str | os.PathLike[str] | None = None,
    *,
    depth: int | None = None,
    concurrency: int | None = None,
    rate: float | None = None,
    timeout: float | None = None,
    retries: int | None = None,
    force: bool = False,
    encoding: Pairs | None = None,
    progress: Progress | None = None,
) -> Collected:
    """Ask an engine every query. `engine` is an engine file, its keys as a dict, or a function of the query's text.

    A function runs on one thread unless `concurrency` says otherwise, and is not retried unless `retries` does.
    If any query fails, no run is written. With an `output`, the same call resumes where it stopped.
    """
    settings = Settings(depth=depth or 100, concurrency=1, retries=0) if callable(engine) else load(engine, depth)
    given: dict[str, Any] = {"concurrency": concurrency, "rate": rate, "timeout": timeout, "retries": retries}
    job = vars(settings) | dict.fromkeys(given) | {"function": getattr(engine, "__qualname__", None)}
    settings = replace(settings, **{key: value for key, value in given.items() if value is not None})
    remote = None if callable(engine) else Engine(settings)
    job["places"] = remote and remote.places  # answers from another address or index must not be resumed
    client = Client(
        settings.concurrency,
        settings.rate or None,
        settings.timeout,
        settings.retries,
        remote.secrets if remote else (),
    )
    asked = texts.queries(queries, Reading(encoding=encoding)).select("query", "query_text").rows()
    if blank := [query for query, text in asked if not (text or "").strip()]:
        raise InputError(f"There is no text for the query {listed(blank)}. Give each query its text.")
    if output is not None:
        refuse_overwrite(output, force)
        if format_of(output) == "trec" and (spaced := [query for query, _ in asked if len(query.split()) > 1]):
            raise InputError(
                f"{output} would be a TREC file, which cannot hold the query id {quoted(spaced[0])}. "
                "End its name in .jsonl or .csv."
            )

    with Journal(output, job) as journal:

        def one(query: tuple[str, str]) -> None:
            if remote:
                journal.add(query, remote.search(client, *query))
            elif callable(engine):
                client.wait_turn()
                journal.add(query, from_function(engine, query[1], settings.depth))

        left = [query for query in asked if query not in journal.done]
        if failures := client.each(one, left, progress):
            reasons = "; ".join(f"{quoted(query)}: {reason}" for (query, _), reason in failures[:3])
            resume = " The other answers are kept; run the same command again to retry these." * (output is not None)
            raise InputError(
                f"No run was made, because {len(failures):,} of {counted(len(asked), 'query')} failed. "
                f"{reasons}.{resume}"
            )
        answers = [(query, text, *journal.done[query, text]) for query, text in asked]
        records = [
            (query, rank, *each, text, round(latency, 2))
            for query, text, found, latency in answers
            for rank, each in enumerate(found, 1)
        ]
        rows = pl.DataFrame(records, _SCHEMA, orient="row").select("query", "doc", pl.exclude("query", "doc"))
        if rows.is_empty():
            journal.finish()
            raise InputError("The engine found nothing for any query. Check the index and its fields.")
        rows = rows.select(column.name for column in rows if column.count())
        notes = [f"Resumed: {len(asked) - len(left):,} of the answers are from an earlier try."] * (
            len(left) < len(asked)
        )
        if empty := [query for query, _, found, _ in answers if not found]:
            notes.append(
                f"The engine found nothing for {counted(len(empty), 'query')} ({listed(empty)}). "
                "Such a query will score 0."
            )
        if output is not None:
            notes += write(rows, output, "records" if format_of(output) == "json" else None)
            notes += ["To keep the text and latency, end the name in .jsonl, .csv or .parquet."] * (
                format_of(output) == "trec"
            )
        journal.finish()
    median, slow = np.percentile([latency for *_, latency in answers], [50, 95]).tolist()
    message = (
        f"Collected {counted(len(rows), 'result')} for "
        f"{counted(len(asked), 'query')}{f' into {output}' * (output is not None)}. "
        f"Latency: median {median:.0f} ms, 95th percentile {slow:.0f} ms."
    )
    name = "run" if output is None else stem(str(output))
    return Collected(name, rows, message, notes, queries=len(asked), results=len(rows), median_ms=median, p95_ms=slow)
