"""Judgments that are read once, to use in many calls."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from typing import Self, Unpack

import polars as pl

from searchjudge.api.calls import public
from searchjudge.api.convert import convert
from searchjudge.api.keywords import Input, ReadingOptions
from searchjudge.api.shown import Summary
from searchjudge.choices import FileFormat
from searchjudge.data.headers import PUBLIC
from searchjudge.disk import FilePath
from searchjudge.errors import Note
from searchjudge.formats.options import Options, Reading
from searchjudge.inputs.dataset import read_dataset
from searchjudge.inputs.given import Loaded
from searchjudge.results.result import places_of_queries


class Judgments(Loaded):
    """One grade for each judged pair, held in memory. They stand wherever judgments do, and never change.

    source: a file, a study, a dict, a frame or records, or a list of those.
    options: see `ReadingOptions`.

    >>> judgments = sj.Judgments({"q1": {"a": 2, "b": 0}, "q2": ["c"]})
    >>> judgments.queries, len(judgments), judgments.to_frame().columns
    (['q1', 'q2'], 3, ['query_id', 'doc_id', 'grade'])
    >>> judgments.subset(["q1"]).to_dict()
    {'q1': {'a': 2.0, 'b': 0.0}}
    >>> judgments.save("qrels.txt")
    Wrote 3 judgments to qrels.txt.
    >>> sj.Judgments.load("qrels.txt") == judgments
    True
    """

    @public
    def __init__(self, source: Input, **options: Unpack[ReadingOptions]) -> None:
        reading = Reading(Options(**options))
        read = read_dataset(source, reading).judgments
        reading.check_columns()
        self._read_with = {"grades": reading.options.grades}
        self._judgments = replace(read, grades=read.grades.copy())  # they may be a view of the caller's own array

    @classmethod
    @public
    def load(cls, path: FilePath, **options: Unpack[ReadingOptions]) -> Self:
        """Read judgments in any format, or a study's merged grades.

        path, options: as for `Judgments`.
        """
        return cls(path, **options)

    def __searchjudge_input__(self) -> object:
        return self._judgments

    @property
    def name(self) -> str:
        """What messages call them."""
        return self._judgments.name

    @property
    def notes(self) -> list[Note]:
        """What reading them brought to light."""
        return list(self._judgments.notes)

    @property
    def queries(self) -> list[str]:
        """The ids of the judged queries."""
        return self._judgments.queries.to_list()

    def __len__(self) -> int:
        return len(self._judgments)

    def __repr__(self) -> str:
        return repr(self._judgments)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Judgments) and self._by_subtopic() == other._by_subtopic()

    def _by_subtopic(self) -> object:
        rows = self._judgments.details
        if self._judgments.subtopics is None or rows is None:
            return self.to_dict()
        return set(rows.select("query", "subtopic", "doc", "grade").iter_rows())

    @public
    def to_frame(self) -> pl.DataFrame:
        """A row for each pair: query_id, doc_id and grade."""
        return self._judgments.pairs().rename(PUBLIC)

    def to_dict(self) -> dict[str, dict[str, float]]:
        """{query: {doc: grade}}."""
        nested: dict[str, dict[str, float]] = {query: {} for query in self.queries}
        for query, doc, grade in self.to_frame().iter_rows():
            nested[query][doc] = grade
        return nested

    @public
    def subset(self, queries: Iterable[str | int]) -> Self:
        """The judgments of fewer queries.

        queries: their ids.
        """
        known, fewer = self._judgments.queries, copy(self)
        fewer._judgments = self._judgments.only(known.gather(places_of_queries(known, queries)))
        return fewer

    @public
    def save(self, path: FilePath, *, to: FileFormat | None = None, force: bool = False) -> Summary:
        """Write them to a file.

        path, to, force: as for `convert`.
        """
        return convert(self, path, kind="judgments", to=to, force=force)


@public
def read_judgments(source: Input, **options: Unpack[ReadingOptions]) -> Judgments:
    """Read judgments once, to use in many calls.

    source, options: as for `Judgments`.

    >>> sj.read_judgments("examples/two-engines.csv")
    <Judgments 'examples/two-engines.csv': 35 pairs, 2 queries>
    """
    return Judgments(source, **options)
