"""What does a live engine return?"""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import polars as pl

from searchjudge.api.calls import public
from searchjudge.api.keywords import Keyed
from searchjudge.api.run import Run
from searchjudge.api.shown import Summary
from searchjudge.data.headers import PUBLIC
from searchjudge.data.runs import TableRun
from searchjudge.disk import FilePath
from searchjudge.engines.collecting import Collector, Query, rows_of
from searchjudge.errors import InputError, Note, counted, listed, note, quoted
from searchjudge.formats import texts
from searchjudge.formats.files import stem
from searchjudge.formats.journal import Journal
from searchjudge.formats.options import Options, Pairs, Reading
from searchjudge.formats.tables import EXTRA
from searchjudge.formats.write import format_of, write
from searchjudge.inputs.given import Loaded
from searchjudge.inputs.outputs import guard
from searchjudge.transport import Progress

AS_EXTRAS = {name: EXTRA + name for name in ("latency_ms", "source", "start", "end", "page")}
_AS_READ = {public: own for own, public in PUBLIC.items()} | AS_EXTRAS


class _OfLangChain(Protocol):
    def invoke(self, text: str, /) -> object: ...


class _OfLlamaIndex(Protocol):
    def retrieve(self, text: str, /) -> object: ...


class _OfHaystack(Protocol):
    def run(self, *, query: str) -> object: ...


Retriever = _OfLangChain | _OfLlamaIndex | _OfHaystack


@dataclass(frozen=True, eq=False, repr=False)
class Collected(Summary, Loaded):
    """A run, ready for `evaluate`, `compare` or `pool`. `details` has its rows with their text and latency.

    >>> collected = sj.collect(lambda text: text.split(), {"q": "red shoes"})
    >>> collected.details.select("query_id", "doc_id", "rank").rows()
    [('q', 'red', 1), ('q', 'shoes', 2)]
    >>> collected.run.to_dict()
    {'q': {'red': 2.0, 'shoes': 1.0}}
    """

    name: str
    details: pl.DataFrame

    @property
    def run(self) -> Run:
        """The same results as a `Run`."""
        return Run(self)

    def __searchjudge_input__(self) -> TableRun:
        run = TableRun.ranked(self.name, self.details.rename(_AS_READ, strict=False))
        run.notes = self.notes
        return run


@public
def collect(
    engine: FilePath | Mapping[str, object] | Callable[[str], object] | Retriever,
    queries: Keyed,
    output: FilePath | None = None,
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
    """Ask an engine every query. If any fails, no run is made.

    engine: an engine file, its keys as a dict, a function of the query's text, which may be async, or a retriever of
        LangChain, LlamaIndex or Haystack.
    queries: a table of them, {id: text}, or a list.
    output: the run to write. With one, the same call resumes where it stopped.
    depth: the results for each query.
    concurrency: requests at a time. A function gets one unless this says otherwise.
    rate: the most requests a second.
    timeout: the seconds to wait for a reply.
    retries: further tries after a failure that may pass. A function gets none unless this says otherwise.
    force: overwrite the output.
    encoding: that of the queries' file, if it is not UTF-8.
    progress: a function to call with the work done and the total.

    >>> run = sj.collect(lambda text: ["d1", "d2"], {"q": "red shoes"})
    >>> sj.evaluate({"q": ["d2"]}, run, "RR")["RR"]
    0.5
    """
    guard(output, [engine, queries], force=force)
    collector = Collector(
        engine, depth, {"concurrency": concurrency, "rate": rate, "timeout": timeout, "retries": retries}
    )
    asked = texts.queries(queries, Reading(Options(encoding=encoding))).select("query", "query_text").rows()
    _check(asked, output)
    with Journal(output, collector.job) as journal:
        left = [query for query in asked if query not in journal.done]
        if failures := collector.client.each(lambda query: journal.add(query, collector.ask(query)), left, progress):
            raise _failure(failures, len(asked), can_resume=output is not None)
        answers = [journal.done[query] for query in asked]
        rows = rows_of(asked, answers)
        if not (count := rows["doc"].count()):
            journal.finish()
            raise InputError("The engine found nothing for any query. Check the index and its fields.", kind="empty")
        notes = _notes(
            len(asked) - len(left), [query for (query, _), (found, _) in zip(asked, answers, strict=True) if not found]
        )
        if output is not None:
            notes += _write(rows, output)
        journal.finish()
    median, slow = np.percentile([latency for _, latency in answers], [50, 95]).tolist()
    into = "" if output is None else f" into {output}"
    message = (
        f"Collected {counted(count, 'result')} for {counted(len(asked), 'query')}{into}. "
        f"Latency: median {median:.0f} ms, 95th percentile {slow:.0f} ms."
    )
    figures = {"queries": len(asked), "results": count, "median_ms": median, "p95_ms": slow}
    return Collected(
        message, figures, "run" if output is None else stem(os.fspath(output)), rows.rename(PUBLIC), notes=notes
    )


def _check(asked: Sequence[Query], output: FilePath | None) -> None:
    if blank := [query for query, text in asked if not (text or "").strip()]:
        raise InputError(f"There is no text for the query {listed(blank)}. Give each query its text.", kind="missing")
    if (
        output is not None
        and format_of(output) == "trec"
        and (spaced := [query for query, _ in asked if len(query.split()) > 1])
    ):
        raise InputError(
            f"{output} would be a TREC file, which cannot hold the query id {quoted(spaced[0])}. End its name in "
            f".jsonl or .csv.",
            kind="output",
        )


def _failure(failures: Sequence[tuple[Query, str]], total: int, *, can_resume: bool) -> InputError:
    reasons = "; ".join(f"{quoted(query)}: {reason}" for (query, _), reason in failures[:3])
    resume = " The other answers are kept; do the same again to retry these." if can_resume else ""
    return InputError(
        f"No run was made, because {len(failures):,} of {counted(total, 'query')} failed. {reasons}.{resume}",
        kind="service",
    )


def _notes(resumed: int, empty: Sequence[str]) -> list[Note]:
    notes = [note("done", f"Resumed: {resumed:,} of the answers are from an earlier try.")] if resumed else []
    if empty:
        text = (
            f"The engine found nothing for {counted(len(empty), 'query')} ({listed(empty)}). Such a query will score 0."
        )
        notes.append(note("empty", text))
    return notes


def _write(rows: pl.DataFrame, output: FilePath) -> list[Note]:
    form = format_of(output)
    notes = write(
        rows.rename({"source": _AS_READ["source"]}, strict=False), output, "records" if form == "json" else None
    )
    if form == "trec":
        notes.append(note("output", "To keep the text and latency, end the name in .jsonl, .csv or .parquet."))
    return notes
