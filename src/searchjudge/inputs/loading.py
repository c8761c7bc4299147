"""A dataset and runs, read so that their ids meet."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from searchjudge.data.headers import plain
from searchjudge.data.judgments import Judgments
from searchjudge.data.merging import PAIR
from searchjudge.data.runs import Run
from searchjudge.errors import InputError, Note, Place, counted, listed, note, remedy
from searchjudge.formats import bare_lists, columns, spelling
from searchjudge.formats.chunks import holds_chunks
from searchjudge.formats.evidence import holds_gold
from searchjudge.formats.load import is_file, key_of
from searchjudge.formats.objects import is_frame
from searchjudge.formats.options import DEFAULTS, Options, Reading
from searchjudge.formats.rows import keys_of, rows_in
from searchjudge.formats.tables import EXTRA, Table
from searchjudge.inputs import drift
from searchjudge.inputs.dataset import Dataset, read_dataset
from searchjudge.inputs.evidence import placed_chunks, placed_gold
from searchjudge.inputs.file_names import marked_sheet
from searchjudge.inputs.given import is_nothing, several
from searchjudge.inputs.joined import check_one_collection
from searchjudge.inputs.matrices import as_pairs
from searchjudge.inputs.runs import read_runs
from searchjudge.inputs.scope import scoped
from searchjudge.inputs.sources import Sources, read_sources
from searchjudge.measures.names import FOR_EVIDENCE, Names, parse_all
from searchjudge.measures.registry import Measure

_PADDED = r"^0+([0-9]+)$"


@dataclass(frozen=True)
class Inputs:
    dataset: Dataset
    runs: list[Run]
    reading: Reading
    on_texts: tuple[Note, ...] = ()

    @property
    def judgments(self) -> Judgments:
        return self.dataset.judgments

    def tables(self) -> list[pl.DataFrame]:
        """The rows as read, of each input that keeps them."""
        return [table for table in (*(run.details for run in self.runs), self.judgments.details) if table is not None]

    def notes(self) -> list[Note]:
        """What reading brought to light. A run in a file is read as it is scored, so ask after that."""
        notes = [*self.dataset.judgments.notes, *self.run_notes(), *self.on_texts]
        return [*notes, self._on_pool()] if self.judgments.pooled and self.runs else notes

    def run_notes(self) -> list[Note]:
        notes = [each for run in self.runs for each in run.notes]
        rules = self.runs[0].spelling if self.runs else ()  # they are the same for all
        if "links" in rules and "twins" not in rules and self.tables():
            notes += spelling.twin_note(pl.concat(table.select(PAIR) for table in self.tables()))
        notes += self.chunk_notes() if self.dataset.chunks else []
        return [*notes, self._on_cutoffs()] if any(run.from_chunks for run in self.runs) else notes

    def _on_cutoffs(self) -> Note:
        if self.reading.options.count_chunks:
            return note(
                "assumption", "Cutoffs count chunks. A document's later chunks keep their places, and gain nothing."
            )
        text = "Cutoffs count documents, each at the place of its best chunk."
        return note("assumption", text, remedy("To count chunks", count_chunks=True))

    def chunk_notes(self) -> list[Note]:
        separator = self.dataset.chunks and self.dataset.chunks.separator
        if unknown := self.reading.unknown_chunks:
            lacking = f"{counted(len(unknown), 'id')} ({listed(sorted(unknown))})"
            return [
                note("assumption", f"The table of chunks lacks {lacking}. Each was taken as a document of its own.")
            ]
        if separator and not self.reading.options.chunked_judgments:
            docs = self.judgments.docs
            if len(cut := docs.filter(docs.str.contains(separator, literal=True))):
                too = remedy("If they are chunks", chunked_judgments=True)
                return [note("caution", f"Judged ids hold {separator!r} too ({listed(cut)}).", too)]
        return []

    def _on_pool(self) -> Note:
        sizes, queries = self.judgments.total(1), self.judgments.queries
        first = [f"{size} for {query}" for query, size in zip(queries[:4], sizes, strict=False)]
        return note(
            "assumption",
            "Recall is relative to the pool of relevant results that these engines found: "
            f"{', '.join(first if len(sizes) <= 4 else [*first, '...'])}. "
            "Relevant documents that all of them missed are not counted.",
            gist="Recall is relative to this pool",
        )


def options_for(measures: Iterable[Measure], keywords: Mapping[str, Any]) -> Options:
    """A diversity measure has the judgments read by subtopic, and a measure of evidence as passages, unasked."""
    if any(each.definition.subtopics for each in measures):
        keywords = {**keywords, "subtopics": True}
    if any(each.definition.evidence for each in measures):
        keywords = {**keywords, "evidence": True}
    return Options(**keywords) if keywords else DEFAULTS


def measures_for(
    judgments: Judgments, named: Names, parsed: list[Measure], usual: Sequence[str] = FOR_EVIDENCE
) -> list[Measure]:
    """Evidence has its own usual measures."""
    is_usual = judgments.evidence is not None and not parse_all(named, ())
    return parse_all(None, usual) if is_usual else parsed


def load(
    judgments: object,
    runs: object,
    reading: Reading,
    *,
    queries: object = None,
    docs: object = None,
    fill_with_labels: bool = True,
    only_these_runs: bool = False,
    over: object = "judged",
    open_queries: bool = False,
) -> Inputs:
    judgments, runs = as_pairs(judgments, runs)
    dataset = read_dataset(judgments, reading, queries=queries, docs=docs, fill_with_labels=fill_with_labels)
    dataset, with_own = with_marks_on_runs(dataset, runs, reading)
    inputs = with_runs(dataset, runs if only_these_runs else with_own, reading)
    return inputs if over is None else for_scoring(inputs, over, open_queries=open_queries)


def for_scoring(inputs: Inputs, over: object, *, open_queries: bool = False) -> Inputs:
    """With the queries that count. `open_queries` adds those that were pooled but have no grade yet."""
    dataset, notes = inputs.dataset, list[Note]()
    check_one_collection(dataset.parts, inputs.runs)
    if inputs.tables() and dataset.judgments.evidence is None:
        drift.check_queries(dataset, inputs.runs, in_studies=True)
        notes = drift.on_changed(drift.changed_pairs(dataset, inputs.runs, inputs.reading))
    judgments = scoped(
        dataset.judgments, inputs.runs, over, inputs.reading, dataset.judgments.waiting if open_queries else ()
    )
    if judgments is dataset.judgments and not notes:
        return inputs
    return replace(inputs, dataset=replace(dataset, judgments=judgments), on_texts=tuple(notes))


def with_marks_on_runs(dataset: Dataset, given: object, reading: Reading) -> tuple[Dataset, object]:
    """Where a marked sheet is followed by others, each is an engine's, and the marks of all count."""
    first = dataset.sheets[0][0] if dataset.sheets else None
    if is_nothing(given) or isinstance(given, Mapping):
        return dataset, given
    if dataset.judgments.evidence is not None or (first and first.has("retrieved")):
        return dataset, _with_first(dataset, given, reading)
    if first is None or not first.is_marked_sheet:
        return dataset, given
    files = several(given)
    marked = [each for each in files if (sheet := marked_sheet(each, reading)) and _has_like_marks(sheet, first)]
    known = {key_of(each) for each in dataset.sources}
    if not (new := [each for each in marked if key_of(each) not in known]):
        return dataset, given
    whole = read_dataset([*dataset.sources, *new], reading, fill_with_labels=dataset.fill_with_labels)
    return replace(whole, queries=dataset.queries, docs=dataset.docs), None if marked == files else given


def _with_first(dataset: Dataset, given: object, reading: Reading) -> object:
    """Of several inputs that each have both gold and results, the first is a run too."""
    first, others = dataset.sources[0], several(given)
    if key_of(first) in map(key_of, others) or not all(_has_both(each, dataset, reading) for each in (first, *others)):
        return given
    return [first, *others]


def _has_both(given: Any, dataset: Dataset, reading: Reading) -> bool:
    if not is_file(given) and not is_frame(given):
        return False
    if dataset.judgments.evidence is not None:
        return holds_gold(given, reading) and holds_chunks(given, reading)
    first = rows_in(given, reading, columns.is_header, only_first=True)
    headers = [] if isinstance(first, Mapping) else [each.removeprefix(EXTRA) for each in keys_of(first)]
    return {"retrieved", "gold"} <= set(columns.roles_of(headers, reading.about(given).options))


def _has_like_marks(sheet: Table, first: Table) -> bool:
    """A run's "rating" may be its products' stars."""
    header = plain(sheet.roles.get("grade"))
    return header != "rating" or header == plain(first.roles.get("grade"))


def _check_bare_lists(dataset: Dataset, runs: list[Run], reading: Reading) -> None:
    """A list of ids names no query, so it fits only an input that has just one."""
    lists = [table.name for table, _ in reading.tables.values() if table.form == bare_lists.FORM]
    if lists and dataset.is_judged:
        queries = pl.concat([dataset.judgments.queries, *(run.answered() for run in runs)]).unique(maintain_order=True)
        if len(queries) > 1:
            problem = f"{lists[0]} is one list of ids, but the other input names queries. Give a query beside each id."
            raise InputError(problem, kind="mismatch", place=Place(lists[0]))


def numbered_as(queries: pl.DataFrame | None, other_ids: Callable[[], pl.Series]) -> pl.DataFrame | None:
    """TREC numbers a topic 051, and its judgments and runs 51."""
    if queries is None or not (ids := queries["query"]).str.contains(_PADDED).any():
        return queries
    short, used = ids.str.replace(_PADDED, "$1"), other_ids().implode()
    is_meant = short.is_in(used) & ~ids.is_in(used) & ~short.is_in(ids.implode())
    return queries.with_columns(short.zip_with(is_meant, ids))


def _numbered_as(dataset: Dataset, other_ids: Callable[[], pl.Series]) -> Dataset:
    return dataset if dataset.queries is None else replace(dataset, queries=numbered_as(dataset.queries, other_ids))


def load_runs(runs: object, reading: Reading) -> Inputs:
    """For a job that needs no judgments."""
    return with_runs(read_dataset(None, reading, so_far=True), runs, reading)


def with_runs(dataset: Dataset, given: object, reading: Reading) -> Inputs:
    """A rule by which any input's ids were tidied holds for all of them."""
    if dataset.is_judged:
        dataset = _numbered_as(dataset, lambda: dataset.judgments.queries)
    runs = read_runs(given, dataset, reading)
    reading.check_columns()
    if dataset.judgments.evidence is not None:
        sources = None if dataset.docs is None else Sources(read_sources(dataset.docs, reading))
        gold = dataset.judgments if sources is None else placed_gold(dataset.judgments, sources)
        chunks: list[Run] = [placed_chunks(run, gold, sources, reading) for run in runs]
        return Inputs(replace(dataset, judgments=gold, docs=None), chunks, reading)
    _check_bare_lists(dataset, runs, reading)
    dataset = _numbered_as(dataset, lambda: runs[0].answered())
    rules = reading.options.spelling.union(dataset.judgments.spelling, *[run.spelling for run in runs])
    if not rules:
        return Inputs(dataset, runs, reading)
    judgments = spelling.respelled_judgments(dataset.judgments, rules)
    labels = None if dataset.labels is None else spelling.respelled_judgments(dataset.labels, rules)
    return Inputs(
        replace(dataset, judgments=judgments, labels=labels),
        [spelling.respelled_run(run, rules) for run in runs],
        reading,
    )
