"""Every grade that a call was given, by whom, and the judgments that they add up to. Nothing else assembles them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from searchjudge.data.chunks import ChunkMap
from searchjudge.data.headers import plain
from searchjudge.data.judgments import Judgments
from searchjudge.data.merging import PAIR, merge, settled, without_repeats
from searchjudge.errors import EmptyInput, InputError, Note, Place, counted, listed, note, quoted, remedy
from searchjudge.formats import load, spelling, texts
from searchjudge.formats.files import KNOWN_SUFFIXES, stem
from searchjudge.formats.options import Options, Reading
from searchjudge.formats.tables import PROMPT, Table
from searchjudge.inputs.file_names import name_by_files
from searchjudge.inputs.given import opened, several, study_among, unwrapped

ANY_MODEL = "any"
_RATER = ("assessor", "ruling", "model")
_PLAIN = {*PAIR, "grade", "subtopic", "source", "line"}


def rating_table(given: Any, reading: Reading) -> Table:
    """One input's rows of judgments, before any merging."""
    if isinstance(given, Judgments):
        return Table(
            given.name,
            spelling.rows_of(given),
            given.spelling,
            scale_top=given.scale_top,
            marked_results=given.has_gaps,
            has_holes=given.has_holes,
            queued=given.waiting,
        )
    if source := study_among(given, reading):
        with opened(source) as study:
            prompt = pl.col("model").replace_strict(study.prompts(), default=None, return_dtype=pl.String)
            rows = study.ratings().with_columns(prompt.alias(PROMPT))
            return Table(
                source.name,
                rows,
                scale_top=max(study.scale),
                has_holes=study.ungraded() > 0,
                queued=study.queued_queries(),
            )
    return load.judgment_table(given, reading, "the judgments")


def rating_tables(given: Any, reading: Reading, *, may_be_empty: bool = False) -> list[Table]:
    """Each input's rows. Some may be empty, as a sheet of pairs to judge is when there were none."""
    tables, sources = [], several(given)
    name_by_files(sources, reading)
    for at, source in enumerate(sources, 1):
        try:
            tables.append(rating_table(source, reading))
        except EmptyInput:
            if at == len(sources) and not tables and not may_be_empty:
                raise
    return tables


@dataclass(frozen=True)
class Ratings:
    """Rows as `data.merging` takes them, with their ids spelled alike and mapped from chunks if that was asked for."""

    name: str
    people: pl.DataFrame
    held_labels: pl.DataFrame  # the models' rows that came with the people's
    labels: pl.DataFrame | None  # the labels that the options ask for
    spelling: frozenset[str]
    tables: Sequence[Table]
    options: Options
    catalogue: pl.Series | None = None

    @property
    def has_grades(self) -> bool:
        return self.people["grade"].count() > 0

    @property
    def model_rows(self) -> pl.DataFrame:
        """The labels asked for or, if none were, all that are held."""
        return self.held_labels if self.labels is None else self.labels

    def one_for_each_rater(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Of these rows, each rater's one grade for each pair, with a column for each way to name a rater."""
        rows = rows.with_columns(pl.lit(None, pl.String).alias(name) for name in _RATER if name not in rows.columns)
        rows = rows.drop_nulls("doc").filter(pl.col("grade") >= 0)
        return without_repeats(_best_of_each(rows, _RATER) if self.options.subtopics else rows, [*PAIR, "model"])

    def judgments(self, *, fill_with_labels: bool = True) -> Judgments:
        """One grade for each pair."""
        rows, tables, options = self.people, self.tables, self.options
        notes = [each for table in tables for each in table.notes]
        if any(plain(name) in ("+quote", "quote") for name in rows.columns):
            text = "has grades, so whole documents count as relevant, and not just the quotes."
            notes.append(
                note("assumption", f"{self.name} {text}", remedy("To score the quotes", measures="SpanRecall@5"))
            )
        if self.labels is None:
            notes += self._on_unused_labels()
        elif fill_with_labels:
            rows, share = _filled(rows, self.labels)
            notes.append(share)
        pooled = any(table.has("rank", "run") for table in tables)
        repeat_gold = all("retrieved" in table.roles for table in tables)  # a file for each retriever
        merged = merge(self.name, rows, by_subtopic=options.subtopics, pooled=pooled or repeat_gold)
        scale_top = max(table.scale_top for table in tables)
        merged.notes, merged.spelling, merged.pooled = notes + merged.notes, self.spelling, pooled
        merged.scale_top = max(scale_top, options.top_grade or 0)
        merged.has_gaps |= scale_top > 0 or any(table.marked_results for table in tables)
        merged.has_holes = any(table.has_holes for table in tables)
        merged.waiting += tuple(query for table in tables for query in table.queued)
        merged.catalogue = self.catalogue
        merged.from_table = any(table.headers for table in tables)
        merged.unnamed_numbers = all(table.unnamed_numbers for table in tables)
        if not self.spelling and not options.subtopics and set(rows.columns) <= _PLAIN:
            merged.details = None  # plain qrels hold nothing more, and may be large
        return merged

    def merged(self, rows: pl.DataFrame) -> Judgments:
        """Some of the rows as judgments by themselves, on the same scale."""
        merged = merge(self.name, rows)
        merged.spelling = self.spelling
        merged.scale_top = max(self.options.top_grade or 0, *(table.scale_top for table in self.tables))
        return merged

    def label_judgments(self) -> Judgments | None:
        """The labels that were asked for, by themselves."""
        if self.labels is None:
            return None
        return replace(self.merged(self.labels), name="the model labels")

    def _on_unused_labels(self) -> list[Note]:
        if self.held_labels.is_empty():
            return []
        models = self.held_labels["model"].unique(maintain_order=True).to_list()
        which = ANY_MODEL if len(models) == 1 else models[0]
        if not self.has_grades:
            use = remedy("To score with them", model_labels=which, choices=models)
            raise InputError(f"{self.name} holds only a model's labels.", use, kind="missing", place=Place(self.name))
        use, count = remedy("To bring them in", model_labels=which, choices=models), len(self.held_labels)
        return [note("left_out", f"left out {counted(count, 'model label')}.", use, place=Place(self.name))]


def assemble(
    tables: Sequence[Table], reading: Reading, chunks: ChunkMap | None, *, labels_may_come_later: bool = False
) -> Ratings:
    options, name = reading.options, " + ".join(table.name for table in tables)
    rules = options.spelling.union(*(table.spelling for table in tables))
    if options.chunked_judgments and chunks is None:
        raise InputError(
            "needs to know how chunks map to documents.", remedy("To say so", chunks=None), subject="chunked_judgments"
        )

    def spelled_alike(rows: pl.DataFrame, own: frozenset[str]) -> pl.DataFrame:
        if chunks and options.chunked_judgments:
            rows = rows.with_columns(doc=chunks.documents(rows["doc"], reading.unknown_chunks))
            rows = _best_of_each(rows, (*_RATER, "subtopic"))  # a document is as good as its best chunk
        return rows if own == rules else spelling.respelled_rows(rows, rules)

    rows = pl.concat([table.frame for table in tables], how="diagonal_relaxed") if tables[1:] else tables[0].frame
    rows = spelled_alike(rows, tables[0].spelling if len(tables) == 1 else frozenset())
    rows, clashes = settled(rows, options.conflicts, by_subtopic=options.subtopics)
    if clashes:
        said = note(
            "merged",
            f"took the {options.conflicts} grade for {counted(clashes, 'pair')} with conflicting ones.",
            place=Place(name),
        )
        tables = [replace(tables[0], notes=[*tables[0].notes, said]), *tables[1:]]
    catalogue = None
    if options.catalogue is not None:
        listing = texts.document_ids(options.catalogue, reading).to_frame("doc").with_columns(query=pl.lit(""))
        catalogue = spelling.respelled_rows(listing, rules)["doc"]
        rows, gone = _in_catalogue(rows, catalogue)
        tables = [replace(tables[0], notes=[*tables[0].notes, *gone]), *tables[1:]]
    people, held = (
        (rows.filter(pl.col("model").is_null()), rows.drop_nulls("model"))
        if "model" in rows.columns
        else (rows, rows.clear())
    )
    if options.assessor is not None:
        people = _of_assessor(people, options.assessor, name)
    labels = None
    if options.wants_labels and not names_a_model(options.model_labels, _models(held)):
        labels = spelled_alike(labels_in(options.model_labels, reading), frozenset())
    elif options.wants_labels and (len(held) or not labels_may_come_later):
        labels = _of_model(held, options.model_labels, name)
    if labels is not None:
        labels = labels.drop_nulls("grade").drop("assessor", strict=False)
    return Ratings(name, people, held, labels, rules, tables, options, catalogue)


def _in_catalogue(rows: pl.DataFrame, ids: pl.Series) -> tuple[pl.DataFrame, list[Note]]:
    is_held = rows["doc"].is_in(ids.implode())
    if not is_held.any():
        problem = f"holds none of the judged documents. It has {listed(ids)}, and they are {listed(rows['doc'])}."
        raise InputError(problem, subject="catalogue", kind="mismatch")
    gone = rows["doc"].filter(~is_held).unique(maintain_order=True)
    text = (
        f"Left out the judgments of {counted(len(gone), 'document')} that the catalogue no longer holds "
        f"({listed(gone)})."
    )
    return rows.filter(is_held.fill_null(True)), [note("left_out", text)] if len(gone) else []


def _best_of_each(rows: pl.DataFrame, apart: Sequence[str]) -> pl.DataFrame:
    within = [*PAIR, *(name for name in apart if name in rows.columns)]
    return rows.with_columns(pl.col("grade").max().over(within)).unique(within, keep="first", maintain_order=True)


def _of_assessor(rows: pl.DataFrame, assessor: str, name: str) -> pl.DataFrame:
    known = rows["assessor"].drop_nulls().unique(maintain_order=True).to_list() if "assessor" in rows.columns else []
    if assessor not in known:
        pick = [remedy("To pick one", assessor=None, choices=known)] if known else []
        problem = f"{name} has no assessor {quoted(assessor)}. It has {listed(known, 9) or 'none'}."
        raise InputError(problem, *pick, kind="option", place=Place(name))
    return rows.filter(pl.col("assessor") == assessor)


def _models(held: pl.DataFrame) -> list[str]:
    return held["model"].unique(maintain_order=True).to_list() if len(held) else []


def names_a_model(wanted: object, models: Sequence[str]) -> bool:
    """Whether the `model_labels` option means a model among the judgments' own, and not another input."""
    if not isinstance(wanted, str):
        return wanted is True
    return wanted in (ANY_MODEL, *models) or not (os.path.exists(wanted) or Path(wanted).suffix in KNOWN_SUFFIXES)


def _of_model(held: pl.DataFrame, wanted: object, name: str) -> pl.DataFrame:
    models = _models(held)
    if wanted in models:
        return held.filter(pl.col("model") == wanted)
    if wanted in (True, ANY_MODEL) and len(models) == 1:
        return held
    problem = f"must name a file, or one of the models in {name}{'.' if models else ': it has none.'}"
    raise InputError(problem, subject="model_labels", choices=models)


def labels_in(given: object, reading: Reading) -> pl.DataFrame:
    """An input's grades as a model's. If it does not name the model, that is called after the input."""
    table = rating_table(unwrapped(given), reading)
    table = replace(table, frame=settled(table.frame, reading.options.conflicts, by_subtopic=False)[0])
    if table.has("model"):
        return table.frame.drop_nulls("model")
    return table.frame.with_columns(model=pl.lit(stem(table.name) if load.is_file(given) else "model"))


def _filled(people: pl.DataFrame, labels: pl.DataFrame) -> tuple[pl.DataFrame, Note]:
    """People's rows with labels for the pairs that they left unjudged, and a note on the labels' share."""
    judged = people.filter(pl.col("grade") >= 0).select(PAIR).unique()
    added = labels.join(judged, on=PAIR, how="anti", maintain_order="left")
    total = max(len(added) + len(judged), 1)
    rows = pl.concat([people.join(added, on=PAIR, how="anti", maintain_order="left"), added], how="diagonal_relaxed")
    share = f"Model labels are {len(added) / total:.0%} of the judgments: {len(added):,} of {total:,} pairs."
    return rows, note("assumption", share)
