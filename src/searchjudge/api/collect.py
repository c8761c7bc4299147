"""What does a live engine return?"""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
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
from searchjudge.engines.sweeps import path_for, settings_of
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
    slots: Mapping[str, object] | None = None,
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
    queries: a table of them, {id: text}, or a list. A table's other columns fill the slots of their names.
    output: the run to write. With one, the same call resumes where it stopped.
    slots: {name: value}, in place of those in the engine file.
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
    pacing = {"concurrency": concurrency, "rate": rate, "timeout": timeout, "retries": retries}
    table, name = (
        texts.queries(queries, Reading(Options(encoding=encoding))),
        "run" if output is None else stem(os.fspath(output)),
    )
    return _collected({name: (Collector(engine, depth, pacing, slots, table), output)}, table, progress)[name]


@public
def sweep(
    engine: FilePath | Mapping[str, object] | Callable[..., object],
    queries: Keyed,
    output: FilePath | None = None,
    *,
    slots: Mapping[str, Sequence[object]],
    depth: int | None = None,
    concurrency: int | None = None,
    rate: float | None = None,
    timeout: float | None = None,
    retries: int | None = None,
    force: bool = False,
    encoding: Pairs | None = None,
    progress: Progress | None = None,
) -> dict[str, Collected]:
    """Collect a run for each value of a slot, or for each combination of several, as `tune` takes them.

    output: a folder for the runs. Or a file's name, such as run.csv, which gives run-boost=2.csv and so on.
    slots: {name: values}. A function gets them as keywords.
    engine, queries, depth, concurrency, rate, timeout, retries, force, encoding, progress: as for `collect`.

    >>> runs = sj.sweep(lambda text, words: text.split()[:words], ["red shoes"], slots={"words": [1, 2]})
    >>> {name: each["results"] for name, each in runs.items()}
    {'words=1': 1, 'words=2': 2}
    """
    pacing = {"concurrency": concurrency, "rate": rate, "timeout": timeout, "retries": retries}
    table, settings = texts.queries(queries, Reading(Options(encoding=encoding))), settings_of(slots)
    paths = {name: None if output is None else path_for(output, name) for name in settings}
    jobs = {name: (Collector(engine, depth, pacing, each, table), paths[name]) for name, each in settings.items()}
    for path in filter(None, paths.values()):
        path.parent.mkdir(parents=True, exist_ok=True)
        guard(path, [engine, queries], force=force)
    return _collected(jobs, table, progress)


def _collected(
    jobs: Mapping[str, tuple[Collector, FilePath | None]], queries: pl.DataFrame, progress: Progress | None
) -> dict[str, Collected]:
    """Nothing is written until all is answered, so that the same call can resume."""
    asked: list[Query] = queries.select("query", "query_text").rows()
    with ExitStack() as stack:
        journals, resumed = {}, {}
        for at, (name, (collector, output)) in enumerate(jobs.items()):
            _check(asked, output)
            journals[name] = journal = stack.enter_context(Journal(output, collector.job))
            left = [query for query in asked if query not in journal.done]
            resumed[name] = len(asked) - len(left)
            told = (
                progress
                if not progress or len(jobs) == 1
                else partial(_tell, progress, at * len(asked) + resumed[name], len(jobs) * len(asked))
            )
            if failures := collector.client.each(partial(_ask, collector, journal), left, told):
                raise _failure(failures, len(asked), can_resume=output is not None and len(failures) < len(asked))
        if not any(journal.done[query][0] for journal in journals.values() for query in asked):
            for journal in journals.values():
                journal.finish()
            raise InputError("The engine found nothing for any query. Check the index and its fields.", kind="empty")
        runs = {name: _run(name, asked, journal, resumed[name], *jobs[name]) for name, journal in journals.items()}
        for journal in journals.values():
            journal.finish()
    return runs


def _ask(collector: Collector, journal: Journal, query: Query) -> None:
    journal.add(query, collector.ask(query))


def _tell(progress: Progress, before: int, total: int, done: int, _: int) -> None:
    progress(before + done, total)


def _run(
    name: str, asked: Sequence[Query], journal: Journal, resumed: int, collector: Collector, output: FilePath | None
) -> Collected:
    answers = [journal.done[query] for query in asked]
    rows = rows_of(asked, answers)
    notes = _notes(resumed, [query for (query, _), (found, _) in zip(asked, answers, strict=True) if not found])
    notes += _on_cut([len(found) for found, _ in answers], collector.asked_depth)
    notes += [] if output is None else _write(rows, output)
    median, slow = np.percentile([latency for _, latency in answers], [50, 95]).tolist()
    into, count = "" if output is None else f" into {output}", rows["doc"].count()
    message = (
        f"Collected {counted(count, 'result')} for {counted(len(asked), 'query')}{into}. "
        f"Latency: median {median:.0f} ms, 95th percentile {slow:.0f} ms."
    )
    figures = {"queries": len(asked), "results": count, "median_ms": median, "p95_ms": slow}
    return Collected(message, figures, name, rows.rename(PUBLIC), notes=notes)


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


def _on_cut(lengths: Sequence[int], depth: int | None) -> list[Note]:
    """An engine's own limit shows only as many lists of the same round length."""
    most = max(lengths)
    is_common = lengths.count(most) >= max(5, len(lengths) / 4) or lengths.count(most) == len(lengths) > 1
    if depth is None or most >= depth or not most or most % 10 or not is_common:
        return []
    text = (
        f"{counted(lengths.count(most), 'query')} got exactly {most:,} results, and none got the {depth:,} asked for."
    )
    return [
        note("caution", f"{text} Check the size in the request, and any limit of the engine's, such as maxTotalHits.")
    ]


def _write(rows: pl.DataFrame, output: FilePath) -> list[Note]:
    form = format_of(output)
    notes = write(
        rows.rename({"source": _AS_READ["source"]}, strict=False), output, "records" if form == "json" else None
    )
    if form == "trec":
        notes.append(note("output", "To keep the text and latency, end the name in .jsonl, .csv or .parquet."))
    return notes
