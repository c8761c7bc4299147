"""Having a model grade pairs: which to ask about, and where the labels go."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Protocol

import polars as pl

from searchjudge.data.merging import PAIR
from searchjudge.disk import FilePath
from searchjudge.errors import InputError, Note, counted, note, quoted, remedy
from searchjudge.formats import load
from searchjudge.formats.journal import Journal
from searchjudge.formats.options import Reading
from searchjudge.formats.tables import PROMPT, Table
from searchjudge.formats.write import write
from searchjudge.inputs.ratings import rating_table
from searchjudge.labelling.grader import CHARACTERS_PER_TOKEN, Grader
from searchjudge.study.store import Store

Key = tuple[str, ...]  # a query and a document


@dataclass(frozen=True)
class LabelPlan:
    pairs: list[dict[str, Any]]  # those to ask about, with their text
    tokens: int
    notes: list[Note]


def plan_labels(pairs: pl.DataFrame, done: Collection[Key], grader: Grader, limit: int | None) -> LabelPlan:
    readable = pairs.filter(pl.col("title").is_not_null() | pl.col("text").is_not_null())
    if readable.is_empty():
        raise InputError(
            "No pair has any document text for the model to read.", remedy("To give it", docs=None), kind="missing"
        )
    left = [pair for pair in readable.iter_rows(named=True) if (pair["query"], pair["doc"]) not in done][:limit]
    if bare := {pair["query"] for pair in left if not pair["query_text"] and not any(map(str.isalpha, pair["query"]))}:
        problem = f"The query {quoted(min(bare))} has no text for the model to read."
        raise InputError(problem, remedy("To give it", queries=None), kind="missing")
    notes = []
    if len(readable) < len(pairs):
        notes.append(note("left_out", f"Left out {counted(len(pairs) - len(readable), 'pair')} with no document text."))
    if cut := sum(len(pair["text"] or "") > grader.longest for pair in left):
        text = f"The model sees only the first {grader.longest:,} characters of {counted(cut, 'document')}."
        notes.append(note("left_out", text, remedy("To show it more", max_chars=None)))
    return LabelPlan(left, sum(len(grader.message(pair)) for pair in left) // CHARACTERS_PER_TOKEN, notes)


def pairs_in(source: object, reading: Reading) -> pl.DataFrame:
    """The rows of a pool sheet, a collected run, or judgments."""
    details = getattr(source, "details", None)
    if isinstance(details, pl.DataFrame):
        return details.drop_nulls(PAIR)
    table = load.content(source, "judgments", reading, "the pairs")[1] if not hasattr(source, "grades") else None
    rows = table.frame if isinstance(table, Table) and table.has("doc") else rating_table(source, reading).frame
    return rows.drop_nulls(PAIR)


class Labels(Protocol):
    """Where labels go. `done` are the pairs that this model has labelled with this prompt before."""

    done: set[Key]

    def add(self, pair: dict[str, Any], grade: float) -> None: ...

    def finish(self) -> list[Note]: ...


class StudyLabels:
    def __init__(self, study: Store, grader: Grader) -> None:
        self._study, self._grader = study, grader
        pairs = study.pairs()
        self._numbers = {(query, doc): number for query, doc, number in pairs.select(*PAIR, "pair").iter_rows()}
        labelled = study.labelled(study.labeller(grader.model, grader.prompt, create=False))
        self.done: set[Key] = set(pairs.filter(pl.col("pair").is_in(labelled)).select(PAIR).iter_rows())

    def add(self, pair: dict[str, Any], grade: float) -> None:
        with self._study.writing():
            labeller = self._study.labeller(self._grader.model, self._grader.prompt)
            self._study.add_labels(labeller, [(self._numbers[pair["query"], pair["doc"]], grade)])

    def finish(self) -> list[Note]:
        return []


class SheetLabels:
    """Labels wait in a journal until the sheet is written whole."""

    def __init__(self, journal: Journal, output: FilePath | None, grader: Grader, earlier: dict[Key, float]) -> None:
        self._journal, self._output, self._grader = journal, output, grader
        journal.done |= earlier
        self.done = set(journal.done)

    def add(self, pair: dict[str, Any], grade: float) -> None:
        self._journal.add((pair["query"], pair["doc"]), grade)

    def finish(self) -> list[Note]:
        if self._output is None or not self._journal.done:
            return []
        rows = pl.DataFrame(
            [(*pair, grade) for pair, grade in sorted(self._journal.done.items())], [*PAIR, "grade"], orient="row"
        )
        notes = write(
            rows.with_columns(pl.lit(self._grader.model).alias("model"), pl.lit(self._grader.prompt).alias(PROMPT)),
            self._output,
        )
        self._journal.finish()
        return notes


def earlier_labels(output: FilePath | None, grader: Grader) -> dict[Key, float]:
    """The labels in an output that this model and prompt wrote. Any other file is someone's work."""
    if output is None or not os.path.exists(output):
        return {}
    try:
        rows = rating_table(output, Reading()).frame
    except InputError:
        return {}
    if not {"model", PROMPT} <= set(rows.columns) or rows.select("model", PROMPT).unique().rows() != [
        (grader.model, grader.prompt)
    ]:
        return {}
    return {(query, doc): grade for query, doc, grade in rows.select(*PAIR, "grade").drop_nulls().iter_rows()}
