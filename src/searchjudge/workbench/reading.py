"""A dropped file: what it holds, read as the user has said so far. The working folder is the one that holds it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from searchjudge.data.judgments import Judgments
from searchjudge.data.runs import Run
from searchjudge.disk import read_text
from searchjudge.errors import InputError, Note, one_of, quoted
from searchjudge.formats import load, markup, texts
from searchjudge.formats.chunks import chunk_table
from searchjudge.formats.evidence import holds_gold
from searchjudge.formats.files import stem
from searchjudge.formats.options import Options, Reading
from searchjudge.inputs import loading
from searchjudge.inputs.dataset import read_dataset
from searchjudge.inputs.sources import PLAIN_TEXT
from searchjudge.judging.importing import Grades, read_grades

KINDS = ("run", "judgments", "both", "queries", "documents")
# The options that a page may set, with their types. None of them can name a file.
OPTIONS: dict[str, type] = {
    **dict.fromkeys(["encoding", "sheet", "order", "ids", "conflicts", "chunks"], str),
    **dict.fromkeys(["merge_urls", "chunked_judgments", "subtopics"], bool),
    **dict.fromkeys(["columns", "grades"], list),  # of a key and its value
}


@dataclass(frozen=True)
class Dropped:
    name: str
    kind: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    made: float | None = None  # when it was saved


@dataclass
class Contents:
    files: Sequence[Dropped]
    runs: list[Run] = field(default_factory=list)
    grades: Grades | None = None
    gold: Judgments | None = None  # where it is evidence
    queries: pl.DataFrame | None = None
    roles: dict[str, str] = field(default_factory=dict)
    headers: list[str] = field(default_factory=list)

    @property
    def notes(self) -> list[Note]:
        tables = self.grades.ratings.tables if self.grades else []
        return [*(each for table in tables for each in table.notes), *(each for run in self.runs for each in run.notes)]


def check_options(given: Mapping[str, Any]) -> None:
    for name, value in given.items():
        is_pairs = not isinstance(value, list) or all(
            isinstance(each, list) and list(map(type, each)) == [str, str] for each in value
        )
        if type(value) is not OPTIONS[one_of("option", name, OPTIONS)] or not is_pairs:
            raise InputError("is of the wrong type.", subject=name)
    if set(given.get("chunks", "")) & set("\\.") or (
        "/" in given.get("chunks", "") and given["chunks"] not in ("/", "/chunk")
    ):
        raise InputError(f"{quoted(given['chunks'])} is no separator. Give one such as #.", kind="option")


def options_of(files: Sequence[Dropped]) -> Options:
    """Columns and encodings hold for their own file, and the rest for all."""
    shared = {name: value for each in files for name, value in each.options.items()}
    columns = {each.name: _roles(each.options["columns"]) for each in files if each.options.get("columns")}
    encodings = {each.name: each.options["encoding"] for each in files if each.options.get("encoding")}
    shared |= {"columns": columns, "encoding": encodings, "grades": dict(shared.get("grades", [])) or None}
    return Options(keeps_rows=True, **shared)


def _roles(pairs: list[tuple[str, str]]) -> dict[str, str] | list[str]:
    """Several columns may each be one rater's grades."""
    roles = dict(pairs)
    return roles if len(roles) == len(pairs) else [f"{role}={header}" for role, header in pairs]


def read(files: Sequence[Dropped], *, are_chunks: bool = False) -> Contents:
    """Files of one kind. Ids keep their spelling here: `spelling` makes them meet once all is read."""
    options, names, kind = options_of(files), [each.name for each in files], files[0].kind
    reading = Reading(replace(options, merge_urls=False, ids="exact" if options.ids else None))
    found = Contents(files)
    if kind == "queries":
        found.queries = texts.queries(names[0], reading)
    if kind in ("judgments", "both") and holds_gold(names[0], reading):
        dataset = read_dataset(names, reading)
        return replace(
            found, gold=dataset.judgments, runs=loading.with_runs(dataset, None, reading).runs if kind == "both" else []
        )
    if kind == "run" and are_chunks and (chunks := chunk_table(names[0], reading, "")) is not None:
        return replace(found, runs=load.runs(chunks, reading, stem(names[0])))
    if kind in ("run", "both"):
        found.runs = (loading.load_runs(names, reading) if kind == "run" else loading.load(names, None, reading)).runs
    if kind in ("judgments", "both", "study"):
        found.grades = read_grades(names, reading)
    if table := load.table_read_from(names[0], reading):
        found.roles, found.headers = table.roles, table.headers
    return found


def documents_in(file: Dropped, wanted: pl.Series | None) -> pl.DataFrame:
    """A file of prose is one document, which goes by the file's name."""
    reading = Reading(options_of([file]))
    is_keyed = (
        all("\t" in line for line in load.source_of(file.name, reading).head if line.strip())
        if file.name.endswith(".txt")
        else False
    )
    if (
        file.name.lower().endswith(PLAIN_TEXT)
        and not is_keyed
        and markup.entries(load.source_of(file.name, reading)) is None
    ):
        return pl.DataFrame({"doc": stem(file.name), "text": read_text(file.name)})
    return texts.documents(file.name, wanted, reading)
