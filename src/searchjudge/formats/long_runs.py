"""The runs in a long table, read a block of whole queries at a time.

Each block goes through the same rules as a whole table. Wherever blocks might give another answer than the whole, as
when they disagree or one has an error, this gives up, and the table is read whole.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

import numpy as np
import polars as pl

from searchjudge.data.arrays import in_threads, stretches
from searchjudge.data.headers import PLACE, SHOWN
from searchjudge.data.runs import BLOCK_ROWS, ORDER, Block, Run, TableRun
from searchjudge.errors import InputError, Note, Place
from searchjudge.formats import columns, delimited, jsons, letor, objects, parquet, sheets, tools
from searchjudge.formats.files import Source
from searchjudge.formats.options import Reading
from searchjudge.formats.table_runs import GAPS, runs_in
from searchjudge.formats.tables import Table

T = TypeVar("T")
Tables = Callable[[], Iterator[Callable[[], Table]]]  # gives a way to read each block, from the first again

HELD_ROWS = 8_000_000  # of all of one call's long tables. Those past it are read again each time
_OF_EACH_ROW = ("rank", "score", "distance", "source", "line", ORDER)


class _ReadWhole(Exception):
    pass


class LongRun(Run):
    """`details` has only each query's first row, with the columns that are the same all through a query."""

    def __init__(self, like: Run, parts: Callable[[], Iterator[Run]]) -> None:
        super().__init__(like.name, like.spelling)
        self.take_traits(like)
        self._parts = parts
        self.queries = pl.Series(dtype=pl.String)

    def scan(self, work: Callable[[Block], T]) -> list[T]:
        return [done for each in in_threads(lambda part: part.scan(work), self._parts()) for done in each]

    def first_rows(self, count: int) -> pl.DataFrame:
        return next(self._parts()).first_rows(count)

    def answered(self) -> pl.Series:
        return self.queries


@dataclass
class _Gathered:
    """What one run's blocks have shown so far."""

    first: Run
    parts: list[Run] = field(default_factory=list)
    queries: set[str] = field(default_factory=set)
    heads: list[pl.DataFrame] = field(default_factory=list)
    latencies: list[pl.DataFrame] = field(default_factory=list)
    empty: list[str] = field(default_factory=list)
    gaps: list[Note] = field(default_factory=list)

    def add(self, part: Run, heads: pl.DataFrame) -> None:
        queries = [*heads["query"].to_list(), *part.empty]
        if _traits(part) != _traits(self.first) or not self.queries.isdisjoint(queries):
            raise _ReadWhole
        self.queries.update(queries)
        self.heads.append(heads)
        self.latencies += [] if part.latency is None else [part.latency.unique(maintain_order=True)]
        self.empty += part.empty
        self.gaps += [each for each in part.notes if each.message.text == GAPS]
        part.latency = None

    def run(self, parts: Callable[[], Iterator[Run]]) -> Run:
        run = LongRun(self.first, parts)
        shared = [name for name in self.heads[0].columns if all(name in each.columns for each in self.heads)]
        run.details = pl.concat([each.select(shared) for each in self.heads], how="vertical_relaxed")
        run.queries, run.empty = run.details["query"], self.empty
        run.latency = pl.concat(self.latencies, how="vertical_relaxed") if self.latencies else None
        run.notes = self.gaps[:1] + _other_notes(self.first)
        return run


def _other_notes(run: Run) -> list[Note]:
    return [each for each in run.notes if each.message.text != GAPS]


def _traits(run: Run) -> object:
    return run.has_scores, run.by_position, run.spelling, _other_notes(run)


def long_runs(source: Source, reading: Reading) -> list[Run] | None:
    """None if the file is short, is no table, or must be read whole."""
    if reading.options.keeps_rows or (tables := _tables(source, reading)) is None:
        return None
    found: dict[str, _Gathered] = {}
    rows, room, is_held = 0, HELD_ROWS - sum(reading.held_rows.values()), True
    try:
        for part, heads, count in _parts(tables, reading):
            gathered = found.setdefault(part.name, _Gathered(part))
            gathered.add(part, heads)
            rows += count
            if is_held:
                gathered.parts.append(part)
            if is_held and rows > room and len(found) == 1:  # several runs would each read all of the file
                gathered.parts, is_held = [], False
    except (InputError, _ReadWhole):
        return None

    def read_again(name: str) -> Iterator[Run]:
        try:
            yield from (part for part, _, _ in _parts(tables, reading) if part.name == name)
        except _ReadWhole:
            raise InputError(f"{source.name} changed while it was read.", place=Place(source.name)) from None

    reading.held_rows[source.name] = rows if is_held else 0
    return [each.run(each.parts.__iter__ if is_held else partial(read_again, name)) for name, each in found.items()]


def _parts(tables: Tables, reading: Reading) -> Iterator[tuple[Run, pl.DataFrame, int]]:
    """For each run in each block: the run with no details, its queries' first rows, and the number of its rows."""

    def one(read: Callable[[], Table]) -> tuple[dict[str, str], list[tuple[Run, pl.DataFrame, int]]]:
        table = read()
        runs = runs_in(table, reading)
        if table.has("run") and stretches(table.frame["run"].drop_nulls())[0].n_unique() > len(runs):
            raise _ReadWhole  # a run has nothing in this block but queries that found nothing
        return table.roles, list(map(_without_details, runs))

    first = None
    for roles, parts in in_threads(one, tables()):
        if roles != (first := first or roles):
            raise _ReadWhole
        yield from parts


def _without_details(run: Run) -> tuple[Run, pl.DataFrame, int]:
    rows, run.details = run.details, None
    if rows is None or not isinstance(run, TableRun) or _are_needed(rows.columns, run):
        raise _ReadWhole
    run.shrink()
    others = rows.drop("query", "doc", *_OF_EACH_ROW, strict=False)
    first = run.starts[:-1]
    of_query = first.repeat(np.diff(run.starts)) if others.width else first
    same = [cells.name for cells in others if cells.equals(cells.gather(of_query))]
    return run, rows.select("query", "doc", *same)[first], len(rows)


def _are_needed(names: list[str], run: Run) -> bool:
    """Whether rows hold more than a ranking: text to show, marks, chunks' places, or links that may be twins."""
    has_place = not {"start", "page"}.isdisjoint(columns.columns_among(names, PLACE))
    return has_place or "links" in run.spelling or not {"grade", *SHOWN}.isdisjoint(names)


def _tables(source: Source, reading: Reading) -> Tables | None:
    if source.binary == "parquet":
        return _of_parquet(source, reading)
    if source.binary or not source.is_long:
        return None
    return _of_json_lines(source, reading) if jsons.looks_like_json(source) else _of_delimited(source, reading)


def _query_column(headers: list[str], reading: Reading) -> int | None:
    return columns.roles_of(headers, reading.options).get("query")


def _of_parquet(source: Source, reading: Reading) -> Tables | None:
    count, headers = parquet.shape(source)
    if count <= BLOCK_ROWS or (query := _query_column(headers, reading)) is None:
        return None
    return lambda: (partial(_table, source, reading, "row", *each) for each in parquet.pieces(source, headers[query]))


def _of_json_lines(source: Source, reading: Reading) -> Tables | None:
    first = jsons.first_record(source) if jsons.is_lines(source) else {}
    if not tools.is_row(first, reading.options) or (query := _query_column(list(first), reading)) is None:
        return None

    def table(data: bytes, before: int) -> Table:
        if (frame := jsons.regular_lines(data, first)) is not None:
            return _table(source, reading, "line", frame, before)
        found = list(jsons.records_in(source, data, before))
        frame = objects.frame_of_rows((record for _, record in found), source.name)
        return objects.table_of(frame, source.name, reading, "line", [line for line, _ in found])

    key = partial(jsons.field_of, list(first)[query])
    return lambda: (partial(table, *each) for each in jsons.pieces(source, key))


def _of_delimited(source: Source, reading: Reading) -> Tables | None:
    header = delimited.find_header(source, partial(columns.is_header, options=reading.options))
    if header is None or letor.is_letor(source) or (query := _query_column(header[2], reading)) is None:
        return None
    skip, separator, headers = header

    def table(data: bytes, before: int) -> Table:
        if delimited.depends_on_the_rest(data, separator):
            raise _ReadWhole
        return sheets.table_of(source.name, [delimited.grid_of(source, data, before, separator, headers)], reading)

    key = partial(delimited.cell_of, separator, query)
    return lambda: (partial(table, *each) for each in delimited.pieces(source, skip, separator, key))


def _table(source: Source, reading: Reading, unit: str, frame: pl.DataFrame, before: int) -> Table:
    return objects.table_of(frame.rechunk(), source.name, reading, unit, np.arange(len(frame)) + (before + 1))
