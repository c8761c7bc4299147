"""The types of arguments that many calls share, and the keywords that say how to read them."""

from collections.abc import Callable, Iterable, Mapping
from typing import IO, Literal, Protocol, TypedDict

from searchjudge.choices import Conflicts, Ids, Order, OverEach
from searchjudge.disk import FilePath
from searchjudge.formats.options import Columns, Pairs
from searchjudge.inputs.given import Loaded


class Frame(Protocol):
    """A table of pandas, Polars or Arrow."""

    @property
    def columns(self) -> object: ...


class HasDict(Protocol):
    """Such as ranx's Qrels and Run."""

    def to_dict(self) -> object: ...


File = FilePath | IO[bytes] | IO[str]
ByQuery = Mapping[str, object] | Mapping[int, object]
# One input, or a list of them. An iterable may also be of records, or a matrix of ids.
Input = File | Loaded | Frame | ByQuery | HasDict | Iterable[object]
# Something for each query, document or run: a table, a mapping, or for queries a plain list.
Keyed = File | Frame | ByQuery | Iterable[object]

Over = OverEach | Keyed


class FileOptions(TypedDict, total=False):
    """How to read any file.

    encoding: that of text which is not UTF-8, or {file: encoding}.
    columns: {role: header} for unusual headers, or {role: number} where there are none. "-" says that there is none.
        For one file alone, {file: {role: header}}.
    sheet: read only this sheet of a workbook.
    """

    encoding: Pairs | None
    columns: Columns | None
    sheet: str | None


class RunOptions(FileOptions, total=False):
    """How to read runs. The keywords of `FileOptions`, and:

    order: which column orders a run that has both.
    chunks: how chunk ids map to documents: a separator, a table of chunk_id and doc_id, a dict, or a function.
    count_chunks: let cutoffs count those chunks, and not the documents.
    ignore_identical_ids: drop a result whose id is the query's, as BEIR does.
    merge_urls: take links that differ in http or https, www, or a last slash as one.
    ids: where ids differ only in letter case, leading zeros or a last ".0": "loose" takes them as one, "exact" as two.
    """

    order: Order | None
    chunks: File | Frame | ByQuery | Callable[[str], str | int] | None
    count_chunks: bool
    ignore_identical_ids: bool
    merge_urls: bool
    ids: Ids | None


class GradeOptions(RunOptions, total=False):
    """How to read grades. The keywords of `RunOptions`, and:

    grades: {mark: number}, to say what words mean or to reverse a scale.
    conflicts: what counts where one person gave a pair two grades: the lower "median", the "newest" or the "highest".
    chunked_judgments: the judged ids are chunks too.
    catalogue: the documents that still exist: a collection, a table or a list of ids. Judgments of others are left out.
    subtopics: the judgments are by subtopic.
    model_labels: bring in a model's labels: its name in a study, True or "any" for the only one, or an input.
    """

    grades: Pairs | None
    conflicts: Conflicts
    chunked_judgments: bool
    catalogue: Keyed | None
    subtopics: bool
    model_labels: Input | Literal[True, False] | None


class RaterOptions(GradeOptions, total=False):
    """For a job that takes every assessor. The keywords of `GradeOptions`, and:

    top_grade: the best grade on the scale, if no judgment has it yet.
    """

    top_grade: float | None


class JudgmentOptions(GradeOptions, total=False):
    """For a job that does not depend on the scale. The keywords of `GradeOptions`, and:

    assessor: only this person's judgments.
    """

    assessor: str | None


class ReadingOptions(RaterOptions, JudgmentOptions, total=False):
    """Every keyword that says how to read: those of `RaterOptions` and of `JudgmentOptions`."""


class MeasureOptions(ReadingOptions, total=False):
    """For a job that takes measures by name. The keywords of `ReadingOptions`, and:

    count_tokens: a function that gives the number of tokens in a text, for a measure such as SpanRecall(tokens=500).
    """

    count_tokens: Callable[[str], int] | None
