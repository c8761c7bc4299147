"""What runs are scored against: judgments, with what is known of the queries and the documents."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from searchjudge.data import headers
from searchjudge.data.chunks import ChunkMap
from searchjudge.data.judgments import Judgments
from searchjudge.data.merging import merge
from searchjudge.errors import InputError, Place
from searchjudge.formats import load, mappings, objects, spelling, texts
from searchjudge.formats.evidence import holds_gold
from searchjudge.formats.files import KNOWN_SUFFIXES, Source
from searchjudge.formats.options import Options, Reading
from searchjudge.formats.tables import Table
from searchjudge.inputs.evidence import gold_of, read_gold
from searchjudge.inputs.given import is_nothing, opened, several, study_among
from searchjudge.inputs.joined import may_be_collections
from searchjudge.inputs.ratings import Ratings, assemble, labels_in, names_a_model, rating_tables

_NOTHING_JUDGED = Judgments.none()


@dataclass(frozen=True)
class Dataset:
    judgments: Judgments = _NOTHING_JUDGED
    labels: Judgments | None = None  # a model's labels that were asked for, by themselves
    queries: pl.DataFrame | None = None  # query, query_text and need, then any other columns
    docs: object = None  # a collection, which is read only for the documents that are wanted
    chunks: ChunkMap | None = None
    studies: tuple[Source, ...] = ()
    sheets: tuple[tuple[Table, object], ...] = ()  # each input that is a table, which may hold runs too
    sources: tuple[object, ...] = ()
    fill_with_labels: bool = True
    parts: tuple[Table, ...] = ()  # those of the judgments that could each be a collection of its own

    @property
    def is_judged(self) -> bool:
        return self.judgments.query_count > 0


def read_dataset(
    judgments: object,
    reading: Reading,
    *,
    queries: object = None,
    docs: object = None,
    fill_with_labels: bool = True,
    so_far: bool = False,
) -> Dataset:
    """With `so_far`, nothing need be judged yet, and a model's labels are kept apart."""
    chunks = read_chunks(reading)
    texts_of_queries = None if queries is None else texts.queries(queries, reading)
    if so_far and (is_nothing(judgments) or (isinstance(judgments, dict) and not judgments)):
        return Dataset(_NOTHING_JUDGED, _labels_alone(reading), texts_of_queries, docs, chunks)
    if judgments is None:
        raise InputError("There are no judgments. Give a path, a dict or a data frame.", kind="missing")
    sources = several(judgments)
    if (gold := gold_in(sources, reading)) is not None:
        return Dataset(gold, None, texts_of_queries, docs, sources=tuple(sources), studies=_studies(sources, reading))
    if len(sources) == 1 and (ready := _as_they_are(sources[0], reading.options)) is not None:
        return Dataset(ready, None, texts_of_queries, docs, chunks)
    if queries is None and hasattr(judgments, "queries_iter"):  # a dataset of ir_datasets has its own
        texts_of_queries = texts.queries(judgments, reading)
    merged, labels = _NOTHING_JUDGED, None
    if tables := rating_tables(judgments, reading, may_be_empty=so_far):
        ratings = assemble(tables, reading, chunks, labels_may_come_later=so_far)
        labels = ratings.label_judgments()
        if ratings.has_grades or not so_far:
            merged = ratings.judgments(fill_with_labels=fill_with_labels and not so_far)
    studies = _studies(sources, reading)
    sheets = tuple((table, each) for each in sources if (table := load.table_read_from(each, reading)))
    return Dataset(
        merged,
        labels,
        texts_of_queries,
        docs,
        chunks,
        studies,
        sheets,
        tuple(sources),
        fill_with_labels,
        may_be_collections(tables),
    )


def _studies(sources: Sequence[object], reading: Reading) -> tuple[Source, ...]:
    return tuple(source for each in sources if (source := study_among(each, reading)))


def gold_in(sources: Sequence[Any], reading: Reading) -> Judgments | None:
    """The judgments, if they are evidence."""
    first, options = sources[0], reading.options
    if isinstance(first, Judgments):
        return first if first.evidence is not None else None
    if type(first) is dict and not options.evidence and type(next(iter(first.values()), None)) is dict:
        return None
    if study := study_among(first, reading):
        from searchjudge.study import shelf

        with opened(study) as held:
            return None if (rows := shelf.gold(held)) is None else gold_of(study.name, rows)
    if not options.evidence and (options.columns or options.chunks is not None or not holds_gold(first, reading)):
        return None
    for name in ("chunks", "grades", "catalogue", "model_labels", "assessor"):
        if not is_nothing(getattr(options, name)):
            raise InputError("does not go with gold that is evidence.", subject=name)
    return read_gold(sources, reading)


def read_ratings(judgments: object, reading: Reading) -> Ratings:
    """Each rater's grades, before they are merged."""
    return assemble(rating_tables(judgments, reading), reading, read_chunks(reading))


def _labels_alone(reading: Reading) -> Judgments | None:
    wanted = reading.options.model_labels
    if not reading.options.wants_labels or names_a_model(wanted, []):
        return None
    return merge("the model labels", labels_in(wanted, reading))


def _as_they_are(given: Any, options: Options) -> Judgments | None:
    """Judgments that are in shape already, if no option would change them. This spares a table of their rows."""
    changed = options.grades or options.subtopics or options.assessor or options.chunked_judgments or options.top_grade
    if changed or options.wants_labels or options.catalogue is not None:
        return None
    ready = mappings.plain_judgments(given, "the judgments") if isinstance(given, Mapping) else given
    return spelling.respelled_judgments(ready, options.spelling) if isinstance(ready, Judgments) else None


def read_chunks(reading: Reading) -> ChunkMap | None:
    given: Any = reading.options.chunks
    if given is None:
        return None
    if hasattr(given, "to_dict") and hasattr(given, "dtype"):  # a pandas Series
        return ChunkMap(given.to_dict())
    if objects.is_frame(given) or isinstance(given, os.PathLike) or (isinstance(given, str) and os.path.isfile(given)):
        return ChunkMap(texts.lookup(given, headers.CHUNKS, reading))
    if isinstance(given, str) and Path(given).suffix in KNOWN_SUFFIXES:
        problem = f"Cannot read {given}: there is no such file. Chunks are mapped by a table or a separator."
        raise InputError(problem, kind="unreadable", place=Place(given))
    return ChunkMap(given)
