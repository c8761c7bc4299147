"""Reading each file as a command would, and keeping what goes wrong."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from searchjudge.data.runs import Run
from searchjudge.errors import InputError, Note, Place, counted, listed, note
from searchjudge.formats import bare_lists, columns, delimited, jsons, load, markup, texts
from searchjudge.formats.chunks import holds_chunks
from searchjudge.formats.evidence import holds_gold
from searchjudge.formats.files import Source, is_path, stem
from searchjudge.formats.layouts import Sample
from searchjudge.formats.options import Reading
from searchjudge.formats.tables import Table
from searchjudge.inputs.converting import what_it_holds
from searchjudge.inputs.dataset import read_dataset
from searchjudge.inputs.loading import load_runs, with_runs
from searchjudge.inputs.runs import has_offsets
from searchjudge.inputs.sources import PROSE
from searchjudge.results.inspection import InspectedFile

_DOCUMENTS = ("doc", "corpus", "collection", "passage", "segment", "chunk", "product", ".all")
_SEPARATED = {"\t": "TSV", ",": "CSV", ";": "CSV with semicolons"}


@dataclass
class _Found:
    file: InspectedFile
    answered: dict[str, set[str]] = field(default_factory=dict)  # each run's queries
    judged: set[str] = field(default_factory=set)


def inspected(files: Sequence[Any], reading: Reading) -> list[InspectedFile]:
    found = []
    for given in files:
        own = Reading(reading.options)  # so that a hundred files are not held at once
        found.append(_one(given, own))
        reading.matched_columns |= own.matched_columns
    keys = [each.judged for each in found if each.file.kind in ("judgments", "study")]
    answers = [queries for each in found for queries in each.answered.values()]
    for each in found:
        for run, queries in each.answered.items():
            expected, whose = _expected(queries, [each.judged] if each.judged else keys, answers)
            if lacking := sorted(expected - queries):
                text = f"{run} has no results for {counted(len(lacking), 'query')} {whose} ({listed(lacking)})."
                each.file.problems.append(note("missing", text, place=Place(each.file.file)))
    return [each.file for each in found]


def _expected(queries: set[str], keys: list[set[str]], answers: list[set[str]]) -> tuple[set[str], str]:
    """The queries of the judgments that fit this run best or, if there are none, of most runs."""
    if keys:
        return max(keys, key=lambda judged: len(judged & queries)), "with judgments"
    counts = Counter(query for each in answers for query in each)
    return {query for query, count in counts.items() if 2 * count > len(answers)}, "of the other runs"


def _one(given: Any, reading: Reading) -> _Found:
    found = _Found(InspectedFile(os.fspath(given) if is_path(given) else str(getattr(given, "name", "the stream"))))
    try:
        source = load.source_of(given, reading)
        found.file = replace(found.file, format=_format(source))
        if source.binary != "study" and holds_gold(given, reading):
            return _evidence(found, given, reading)
        if Path(source.name).suffix.lower() in PROSE:
            return _Found(replace(found.file, kind="documents", format="text", rows=1))
        try:
            if not source.binary and (markup.entries(source) is not None or _is_id_and_text(source)):
                return _texts(found, given, reading)
            found.file = replace(found.file, kind="study" if source.binary == "study" else _kind(given, reading))
            _read(found, given, reading)
        except InputError as error:
            if error.kind in ("missing", "mismatch", "invalid") and _names_text(source):
                with suppress(InputError):
                    return _texts(found, given, reading)
            raise
    except InputError as error:
        found.file.problems.append(Note(error.message))
    return found


def _evidence(found: _Found, given: Any, reading: Reading) -> _Found:
    dataset, is_both = read_dataset(given, reading), holds_chunks(given, reading)
    gold, runs = dataset.judgments, with_runs(dataset, None, reading).runs if is_both else []
    found.judged, found.answered = set(gold.queries), {run.name: {*run.answered(), *run.empty} for run in runs}
    found.file = replace(
        found.file,
        kind="both" if is_both else "judgments",
        format=f"{found.file.format} of evidence",
        rows=len(gold),
        queries=gold.query_count,
        runs=list(found.answered),
    )
    return found


def _kind(given: Any, reading: Reading) -> str:
    try:
        return what_it_holds(given, reading, both_fit=True)
    except InputError as error:
        if (table := load.table_read_from(given, reading)) and table.has("retrieved") and table.has("gold"):
            return "both"
        if error.option == "kind":
            return "run or judgments"
        raise


def _read(found: _Found, given: Any, reading: Reading) -> None:
    kind, runs, notes, rows = found.file.kind, list[Run](), list[Note](), 0
    table = None if kind == "study" else load.content(given, "run" if kind == "run" else "judgments", reading, "")[1]
    kind = "both" if isinstance(table, Table) and table.is_marked_sheet else kind
    kind = "list" if isinstance(table, Table) and table.form == bare_lists.FORM else kind
    found.file = replace(found.file, kind=kind, **_layout(given, table, kind, reading))
    if kind == "run":
        runs = load_runs(given, reading).runs
    else:
        dataset = read_dataset(given, reading, so_far=kind == "study")
        notes, rows, found.judged = (
            list(dataset.judgments.notes),
            len(dataset.judgments),
            set(dataset.judgments.queries),
        )
        runs = with_runs(dataset, None, reading).runs if kind == "both" else []
    rows = 0 if runs else rows
    for run in runs:
        queries, counts, repeats = zip(
            *run.scan(lambda block: (block.queries, len(block.docs), block.repeats)), strict=True
        )
        found.answered[run.name], rows = {*pl.concat(queries), *run.empty}, rows + sum(counts)
        if sum(repeats) and not has_offsets(run):
            text = f"{run.name} lists a document again for the same query {counted(sum(repeats), 'time')}."
            found.file.problems.append(note("merged", text, place=Place(found.file.file)))
        notes += run.notes
    every = found.judged.union(*found.answered.values())
    found.file = replace(
        found.file, rows=rows, queries=len(every), runs=list(found.answered), notes=list(dict.fromkeys(notes))
    )


def _layout(given: Any, table: object, kind: str | None, reading: Reading) -> dict[str, Any]:
    if isinstance(table, Table) and table.headers:
        return {"columns": dict(table.roles)} | ({"format": table.form} if table.form else {})
    if kind == "study" or not load.is_records(given, reading):
        return {}
    layout = Sample(load.source_of(given, reading), reading.about(given)).layout(
        "run" if kind == "run" else "judgments"
    )
    numbers = {role: str(at + 1) for role, at in sorted(layout.roles.items(), key=lambda each: each[1])}
    return {"columns": numbers, "format": "TREC" if layout.roles["doc"] == 2 else f"{layout.width} fields a line"}


def _format(source: Source) -> str:
    if source.binary:
        return {"parquet": "Parquet"}.get(source.binary, source.binary)
    if jsons.looks_like_json(source):
        return "JSON Lines" if jsons.is_lines(source) else "JSON"
    if markup.entries(source) is not None:
        return "markup"
    counts = {name: sum(mark in line for line in source.head[:50]) for mark, name in _SEPARATED.items()}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else "text"


def _names_text(source: Source) -> bool:
    """Whether its name says that it holds queries or documents. A broken run must not pass for those."""
    name = Path(source.name).name.lower()
    return any(word in name for word in ("quer", "topic", "question", *_DOCUMENTS))


def _is_id_and_text(source: Source) -> bool:
    """Two fields a line would pass for judgments."""
    lines = [line for line in source.head if line.strip()]
    is_named = stem(source.name).lower() in ("queries", "topics", "questions") and not jsons.looks_like_json(source)
    is_worded = all(line.count("\t") <= 1 for line in lines) and (
        is_named or any(re.search(r"[^\W\d]{2} [^\W\d]{2}", line) for line in lines)
    )
    return is_worded and _names_text(source) and not delimited.find_header(source, columns.is_header)


def _texts(found: _Found, given: Any, reading: Reading) -> _Found:
    name = Path(found.file.file).name.lower()
    start = "" if load.source_of(given, reading).binary else "".join(load.source_of(given, reading).head[:5]).lower()
    if "<doc" in start or (any(word in name for word in _DOCUMENTS) and not re.search("quer|topic", name)):
        found.file = replace(found.file, kind="documents", rows=texts.count_documents(given, reading))
    else:
        count = len(texts.queries(given, reading))
        found.file = replace(found.file, kind="queries", rows=count, queries=count)
    return found
