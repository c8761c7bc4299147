"""The judgments and runs of one call, read so that their ids meet."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import polars as pl

from searchjudge.api import assessors
from searchjudge.api.sources import is_named_run, rating_tables, renamed, several, told_apart
from searchjudge.data.judgments import Judgments
from searchjudge.data.merging import PAIR, merge
from searchjudge.data.runs import Respell, RespelledRun, Run
from searchjudge.errors import InputError, counted, listed, quoted
from searchjudge.formats import columns, load, objects, spelling, texts
from searchjudge.formats.files import KNOWN_SUFFIXES
from searchjudge.formats.layouts import SWAPPED
from searchjudge.formats.options import Options, Reading
from searchjudge.formats.table_runs import runs_in
from searchjudge.ranking.join import Joined, join


def read_judgments(source: Any, **options: Unpack[Options]) -> Judgments:
    """Read judgments once, from a path, an object or a list of them, to use in many calls."""
    inputs = Inputs(source, Reading(**options))
    inputs.check_columns()
    return inputs.judgments


def read_runs(source: Any, **options: Unpack[Options]) -> dict[str, Run]:
    """The runs in a file, a folder or an object, by name. `run.top(k)` gives a run's results as a data frame."""
    inputs = Inputs(None, Reading(**options))
    return {run.name: run for run in inputs.runs(source)}


class Inputs:
    def __init__(self, judgments: Any, reading: Reading, fill_with_labels: bool = True) -> None:
        self.given, self.reading, self._fill = judgments, reading, fill_with_labels
        self.loaded: list[Run] = []
        self.pooled = False  # the judgments are the marks on the runs' own results
        self.has_holes = False  # a study among them has pairs with no grade
        self._unnamed_numbers = False
        self._unmapped: set[str] = set()  # chunks that the table of chunks lacks
        self._label_rows: pl.DataFrame | None = None
        self._twins = frozenset(["links", "twins"] if reading.merge_urls else [])
        self.judgments: Judgments = self._judgments() if judgments is not None else None  # type: ignore[assignment]

    def again(self) -> "Inputs":
        """The same judgments, ready for other runs. What is read for those is not kept here: files change."""
        # copy() would slow a training loop by a tenth.
        other, reading = Inputs.__new__(Inputs), Reading.__new__(Reading)
        reading.__dict__ = vars(self.reading) | {"opened": dict(self.reading.opened)}
        other.__dict__ = vars(self) | {"reading": reading}
        return other

    def _judgments(self) -> Judgments:
        given, reading = self.given, self.reading
        changed = (
            reading.grades or reading.subtopics or reading.assessor or reading.chunked_judgments or reading.top_grade
        )
        if not changed and reading.model_labels is None:
            if isinstance(given, Judgments):
                return spelling.respelled_judgments(given, self._twins)
            if type(given) is dict and (plain := objects.plain_judgments(given, "the judgments")):
                return spelling.respelled_judgments(plain, self._twins)
        tables = rating_tables(given, reading)
        name = " + ".join(table.name for table in tables)
        rules = self._twins.union(*(table.spelling for table in tables))
        rows = pl.concat([table.frame for table in tables], how="diagonal_relaxed") if tables[1:] else tables[0].frame
        rows = rows if len(tables) == 1 and not self._twins else spelling.respelled_rows(rows, rules)
        self.pooled = any(table.has("rank", "run") for table in tables)
        self.has_holes = any(table.ungraded for table in tables)
        self._unnamed_numbers = all(table.unnamed_numbers for table in tables)
        notes = [note for table in tables for note in table.notes]
        rows, labels = assessors.people_and_models(rows)
        if reading.assessor is not None:
            rows = assessors.one_assessor(rows, reading.assessor, name)
        if reading.model_labels is None:
            notes += assessors.unused_labels(rows, labels, name)
        else:
            self._label_rows = assessors.wanted_labels(labels, reading, name)
            if self._fill:
                rows, note = assessors.filled(rows, self._label_rows)
                notes.append(note)
        if reading.chunked_judgments:  # a document is as good as its best chunk
            rows = rows.with_columns(doc=self._chunk_rule(rows["doc"]))
            rows = rows.with_columns(pl.col("grade").max().over(PAIR)).unique(PAIR, maintain_order=True)
        judgments = merge(name, rows, by_subtopic=reading.subtopics, pooled=self.pooled)
        judgments.notes, judgments.spelling = notes + judgments.notes, rules
        judgments.scale_top = max(table.scale_top for table in tables)
        judgments.has_gaps |= judgments.scale_top > 0 or any(table.marked_results for table in tables)
        if not rules and not reading.subtopics and set(rows.columns) <= {*PAIR, "grade", "subtopic", "source", "line"}:
            judgments.details = None  # plain qrels hold nothing more, and may be large
        judgments.scale_top = max(judgments.scale_top, reading.top_grade or 0)
        return judgments

    @property
    def labels(self) -> Judgments | None:
        """The model's labels that were asked for, by themselves."""
        if self._label_rows is None:
            return None
        rules = self.judgments.spelling if self.judgments is not None else frozenset()
        return replace(merge("the model labels", spelling.respelled_rows(self._label_rows, rules)), spelling=rules)

    @cached_property
    def _chunk_rule(self) -> Respell:
        chunks: Any = self.reading.chunks
        chunks = chunks.to_dict() if hasattr(chunks, "to_dict") and hasattr(chunks, "dtype") else chunks
        if chunks is None:
            raise InputError("--chunked-judgments needs --chunks, which says how chunks map to documents.")
        if (
            objects.is_frame(chunks)
            or isinstance(chunks, os.PathLike)
            or (isinstance(chunks, str) and os.path.isfile(chunks))
        ):
            chunks = texts.lookup(chunks, "chunk", ["doc_id", "doc", "document", "parent"], self.reading)
        elif isinstance(chunks, str) and Path(chunks).suffix in KNOWN_SUFFIXES:
            raise InputError(f"Cannot read {chunks}: there is no such file. Give --chunks a table or a separator.")
        return spelling.chunk_rule(chunks, self._unmapped)

    def runs(self, given: Any = None) -> list[Run]:
        """The runs in one input, a list of inputs, or {name: input}. With none, those in the judgments' own sheet."""
        if (
            isinstance(given, list)
            and given
            and isinstance(given[0], str)
            and "@" in given[0]
            and not os.path.exists(given[0])
        ):
            raise InputError(f"There is no file {given[0]}. If it is a measure, name the argument: measures=[...].")
        if given is None or (isinstance(given, list | tuple) and not given and self.given is not None):
            found = self._own_runs()
        elif isinstance(given, Mapping) and given and all(map(is_named_run, given.values())):
            found = []
            for name, each in given.items():
                inner = [(run, None) for item in several(each) for run in self._read(item, str(name))]
                found += [
                    (renamed(run, f"{name}/{run.name}" if len(inner) > 1 else str(name)), None) for run, _ in inner
                ]
        else:
            found = [(run, item) for item in several(given) for run in self._read(item, "run")]
        self.check_columns()
        runs = told_apart(found) if len(found) > 1 else [found[0][0]]
        if self.reading.chunks is not None:
            runs = [RespelledRun(run, frozenset(), lambda ids: ids, self._chunk_rule) for run in runs]
        rules = self._twins.union(*(run.spelling for run, _ in found))
        if self.judgments is not None:
            self.judgments = spelling.respelled_judgments(self.judgments, rules)
            rules |= self.judgments.spelling
        self.loaded = [spelling.respelled_run(run, rules) for run in runs] if rules else runs
        return self.loaded

    def _read(self, item: Any, name: str) -> list[Run]:
        return [item] if isinstance(item, Run) else load.runs(item, self.reading, name)

    def _own_runs(self) -> list[tuple[Run, Any]]:
        first = several(self.given)[0]
        table = self.reading.opened.get(load.key_of(first), (None, None))[1]
        if table is None or not (
            table.has("retrieved")
            or (table.has("grade") and table.has("rank", "score", "run", "distance"))
            or "links" in table.spelling
        ):
            raise InputError(
                f"{self.judgments.name} holds no results, so a run is needed too. Give one after the judgments, "
                "or give one sheet with the columns engine, query, rank, url and relevant."
            )
        return [
            (run if load.is_file(first) or table.has("run") else renamed(run, "run"), first)
            for run in runs_in(table, self.reading)
        ]

    def check_columns(self) -> None:
        if self.reading.columns:
            columns.check_all_matched(self.reading)

    def joined(self, run: Run, average: bool = False, judgments: Judgments | None = None) -> Joined:
        """The run against the judgments, once it is plain that the two belong together."""
        own = self.judgments
        joined = join(own if judgments is None else judgments, run, average)
        if not np.count_nonzero(joined.ranked.grade >= 0):
            self._explain_no_match(run, joined)
        if own.remembered("like scores", self._like_scores) and run.has_scores:
            scores = run.top(20)["score"].unique()
            if scores.is_in([0.0, 1.0, 2.0, 3.0, 4.0]).all() and (
                self._unnamed_numbers or joined.ranked.ties is not None
            ):
                raise InputError(f"{own.name} holds what look like scores, and {run.name} grades, so {SWAPPED}")
        return joined

    def _like_scores(self) -> bool:
        grades = self.judgments.grades[:1000]
        fractions = np.count_nonzero(grades % 0.5)
        return len(set(grades.tolist())) > 20 or (self._unnamed_numbers and 2 * int(fractions) > len(grades))

    def _explain_no_match(self, run: Run, joined: Joined) -> None:
        judgments = self.judgments
        if joined.unjudged_queries and not joined.ranked.retrieved.any():
            raise InputError(
                f"{run.name} and {judgments.name} have no query in common. The run has "
                f"{listed(run.top(1)['query'])}, and the judgments have {listed(judgments.queries)}. "
                "Use the same ids in both."
            )
        docs = run.top(10)["doc"].head(50_000)
        for chunks, whole, option in ((docs, judgments.docs, ""), (judgments.docs, docs, " --chunked-judgments")):
            if (self.reading.chunks is None or option) and (separator := spelling.chunk_separator(chunks, whole)):
                raise InputError(
                    f"No result of {run.name} is judged, and ids such as {quoted(chunks[0])} look like chunks of "
                    f"documents such as {quoted(whole[0])}. Map them with --chunks '{separator}'{option}, or give "
                    "--chunks a table of chunk_id and doc_id."
                )

    def tables(self) -> list[pl.DataFrame]:
        """The rows as read, of each input that keeps them."""
        found = [run.details for run in self.loaded] + ([] if self.judgments is None else [self.judgments.details])
        return [table for table in found if table is not None]

    def notes(self) -> list[str]:
        """What reading the runs brought to light."""
        notes = [note for run in self.loaded for note in run.notes]
        if not self._twins and any("links" in run.spelling for run in self.loaded) and self.tables():
            notes += spelling.twin_note(pl.concat(table.select(PAIR) for table in self.tables()))
        if self._unmapped:
            lacking = f"{counted(len(self._unmapped), 'id')} ({listed(sorted(self._unmapped))})"
            notes.append(f"The table of chunks lacks {lacking}. Each was taken as a document of its own.")
        separator = self.reading.chunks
        if isinstance(separator, str) and self.judgments is not None and not self.reading.chunked_judgments:
            cut = self.judgments.docs.filter(self.judgments.docs.str.contains(separator, literal=True))
            if len(cut):
                notes.append(
                    f"Judged ids hold {separator!r} too ({listed(cut)}). If they are chunks, pass --chunked-judgments."
                )
        if self.pooled:
            sizes = self.judgments.total(1)
            each = ", ".join(
                f"{size} for {query}" for query, size in zip(self.judgments.queries[:4], sizes, strict=False)
            )
            notes.append(
                f"Recall is relative to the pool of relevant results that these engines found: {each}"
                f"{', ...' * (len(sizes) > 4)}. Relevant documents that all of them missed are not counted."
            )
        return notes
