"""From whatever the user gave, a path or an object, to a table, a mapping or a run."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from searchjudge.choices import Contents
from searchjudge.data.places import source_column
from searchjudge.data.runs import Run
from searchjudge.errors import EmptyInput, InputError, Place, quoted
from searchjudge.formats import (
    bare_lists,
    columns,
    delimited,
    jsons,
    letor,
    mappings,
    objects,
    parquet,
    sheets,
    spelling,
    tools,
)
from searchjudge.formats.files import Source, is_path, stem
from searchjudge.formats.layouts import Sample
from searchjudge.formats.long_runs import long_runs
from searchjudge.formats.options import Reading
from searchjudge.formats.order import checked_mapping
from searchjudge.formats.record_runs import RecordRun
from searchjudge.formats.records import Records
from searchjudge.formats.table_judgments import judgments_in
from searchjudge.formats.table_runs import runs_in
from searchjudge.formats.tables import Table

Content = Table | Mapping[Any, Any] | Run
_OF_IR_DATASETS = {"judgments": "qrels_iter", "run": "scoreddocs_iter"}


def is_file(given: Any) -> bool:
    return type(given) is not dict and (is_path(given) or hasattr(given, "read"))


def key_of(given: Any) -> str | int:
    return os.fspath(given) if is_path(given) else id(given)


def source_of(given: Any, reading: Reading) -> Source:
    key = key_of(given)
    if key not in reading.sources:
        reading.sources[key] = Source(given, reading.options.encoding_of(str(key)))
    return reading.sources[key]


def table_read_from(given: Any, reading: Reading) -> Table | None:
    return reading.tables.get(key_of(given), (None, None))[0]


def content(given: Any, kind: Contents, reading: Reading, name: str) -> tuple[str, Content]:
    """The input's name, and what it holds. An input that stands for both judgments and runs is read once."""
    reading = reading.about(given)
    if reading.tables and (table := table_read_from(given, reading)):
        return table.name, table
    if is_file(given):
        source = source_of(given, reading)
        name, found = source.name, _structured(source, reading)
        if found is None:
            return name, _records(source, kind, reading)
    else:
        found = given
    if not isinstance(found, Table):
        found = _from_object(found, kind, reading, name)
    if isinstance(found, Table):
        if "links" in found.spelling:
            found.frame = spelling.respelled_rows(found.frame, frozenset(["links"]))
        if not found.is_part:
            reading.tables[key_of(given)] = found, given  # kept alive, so that no other object takes its id
    return name, found


def table_in_file(given: Any, reading: Reading) -> Table | None:
    """The file's table if it is a sheet, whether that is then taken for a run or for judgments."""
    source = source_of(given, reading)
    if not source.binary and jsons.looks_like_json(source):
        return None
    found = content(given, "judgments", reading, "")[1]
    return found if isinstance(found, Table) else None


def is_records(given: Any, reading: Reading) -> bool:
    """Whether a file is plain records, with no header that a sheet would have."""
    source, reading = source_of(given, reading), reading.about(given)
    return not source.binary and not jsons.looks_like_json(source) and _text_table(source, reading) is None


def _structured(source: Source, reading: Reading) -> Any:
    """What a file holds, unless it is plain records with no header."""
    if source.binary == "workbook":
        return _from_workbook(source, reading)
    if source.binary == "parquet":
        return parquet.whole(source)
    if source.binary:
        raise InputError(
            f"{source.name} is a study, which holds judgments. Give it first, and then the runs.",
            kind="mismatch",
            place=Place(source.name),
        )
    return _from_json(source, reading) if jsons.looks_like_json(source) else _text_table(source, reading)


def _from_workbook(source: Source, reading: Reading) -> Table:
    from searchjudge.formats.handmade.tidying import table_in
    from searchjudge.formats.workbooks import Workbook

    book = Workbook(source, reading.options.sheet)
    header = next((row for row in book.first_rows() if columns.is_header(row, reading.options)), None)
    table = table_in(source.name, book.pages(), reading) if _may_be_handmade(header, book.rows) else None
    if table is None:
        table = sheets.table_of(source.name, book.grids(partial(columns.is_header, options=reading.options)), reading)
    return replace(table, notes=[*table.notes, *book.stray_notes()])


def _may_be_handmade(header: Sequence[str] | None, rows: int) -> bool:
    """A long table with a plain header came from a program, and is spared a look at every cell."""
    if header is None or rows <= 300:
        return True
    return rows <= (1000 if any(map(columns.is_id, header)) else 5000)


def _from_json(source: Source, reading: Reading) -> Any:
    if not jsons.is_lines(source):
        return jsons.document(source)
    if tools.is_row(jsons.first_record(source), reading.options) and (rows := jsons.regular_file(source)) is not None:
        return objects.table_of(rows, source.name, reading, "line")
    lines, records = zip(*jsons.records(source), strict=True)
    if tools.layout_of(records[0]):
        return list(records)
    if not columns.is_header(list(records[0]), reading.options) and all(len(record) == 1 for record in records):
        return jsons.as_object([pair for record in records for pair in record.items()])
    return objects.table_of(objects.records_frame(list(records), source.name), source.name, reading, "line", lines)


def _text_table(source: Source, reading: Reading) -> Table | None:
    if source not in reading.texts:
        reading.texts[source] = _from_text(source, reading)
    return reading.texts[source]


def _from_text(source: Source, reading: Reading) -> Table | None:
    if letor.is_letor(source):
        rows = letor.judgments(source)
        return replace(objects.table_of(rows.drop("line"), source.name, reading, "line", rows["line"]), form="LETOR")
    header = delimited.find_header(source, partial(columns.is_header, options=reading.options))
    if header or not _starts_with_records(source):
        from searchjudge.formats.handmade.cells import page_of_text
        from searchjudge.formats.handmade.tidying import table_in

        page = page_of_text(source) if _may_be_handmade(header and header[2], len(source.head)) else None
        if (
            page
            and _may_be_handmade(header and header[2], len(page.rows))
            and (table := table_in(source.name, [page], reading))
        ):
            return table
    if header:
        return sheets.table_of(source.name, [delimited.whole_grid(source, *header)], reading)
    if (ids := bare_lists.ids_in(source, reading.options)) is not None:
        frame = pl.DataFrame({"doc_id": ids}, {"doc_id": pl.String})
        return replace(objects.table_of(frame, source.name, reading, "id"), form=bare_lists.FORM)
    return None


def _starts_with_records(source: Source) -> bool:
    """Whether each of the first lines has a field that is a number."""
    lines = [line for line in source.head[:20] if line.strip() and not line.startswith("#")]
    return all(re.search(r"(?<![^\s,;])-?[\d.]+(?![^\s,;])", line[:1000]) for line in lines)


def _records(source: Source, kind: Contents, reading: Reading) -> Content:
    records = Records(source, Sample(source, reading).layout(kind), reading)
    if kind == "run" and "run" not in records.layout.roles:
        return RecordRun(records)
    frame, notes = records.table()
    frame = frame.drop("tag", strict=False).with_columns(source=source_column(Place(source.name)))
    return Table(source.name, frame, by_score=True, notes=notes)


def _from_object(data: Any, kind: Contents, reading: Reading, name: str) -> Content:
    if not isinstance(data, dict):
        if objects.is_frame(data):
            return objects.table_of(objects.frame_of(data), name, reading)
        if method := getattr(data, _OF_IR_DATASETS[kind], None):
            return replace(
                objects.table_of(objects.frame_of_rows(method(), name), name, reading, "record"), is_part=True
            )
        data = data.to_dict() if hasattr(data, "to_dict") else data  # ranx's Qrels and Run
    if export := tools.export_in(data, kind, name, reading.options.sheet):
        if isinstance(export.contents, Mapping):
            return export.contents
        table = objects.table_of(objects.frame_of_rows(export.contents, name), name, reading, "record")
        return replace(table, form=export.tool, scale_top=export.scale_top, is_part=True)
    if isinstance(data, Mapping):
        if not _is_columns(data, reading):
            return mappings.with_plain_entries(data)
        frame = pl.DataFrame([objects.series(str(key), list(cells)) for key, cells in data.items()])
        return objects.table_of(frame, name, reading)
    if not isinstance(data, Iterable) or isinstance(data, bytes):
        raise InputError(
            f"cannot read {quoted(data)}. Give a path, a dict, a data frame or records.", place=Place(name)
        )
    rows = data if isinstance(data, np.ndarray) else list(data)
    if not len(rows):
        raise EmptyInput(
            f"{name} is empty. If it is an iterator, it may have been used up: make a list of it.", place=Place(name)
        )
    if objects.is_record(rows[0]):
        return objects.table_of(objects.records_frame(list(rows), name), name, reading, "record")
    return mappings.by_position(rows, name, kind)


def _is_columns(data: Mapping[Any, Any], reading: Reading) -> bool:
    """Whether a dict is a table by columns, such as {"query_id": [...], "doc_id": [...]}."""
    if not 2 <= len(data) <= 30 or not all(isinstance(cells, list | np.ndarray) for cells in data.values()):
        return False
    roles = columns.roles_of(list(map(str, data)), reading.options)
    return (
        "query" in roles
        and columns.is_header(list(map(str, data)), reading.options)
        and len(set(map(len, data.values()))) == 1
    )


def judgment_table(given: Any, reading: Reading, name: str) -> Table:
    """A table whose frame holds rows as `data.merging` takes them."""
    reading = reading.about(given)
    name, found = content(given, "judgments", reading, name)
    if isinstance(found, Table):
        return judgments_in(found, reading)
    assert not isinstance(found, Run)
    return Table(name, mappings.mapping_rows(found, name, reading), unnamed_numbers=is_file(given))


def runs(given: Any, reading: Reading, name: str) -> list[Run]:
    reading = reading.about(given)
    is_unread = is_file(given) and not table_read_from(given, reading)
    if is_unread and (in_blocks := long_runs(source_of(given, reading), reading)):
        return in_blocks
    name, found = content(given, "run", reading, name)
    if isinstance(found, Table):
        return runs_in(found, reading)
    if isinstance(found, Run):
        run = found
    else:
        found, notes = checked_mapping(found, name, reading, is_file=is_file(given))
        run = mappings.mapping_run(found, name)
        run.notes += notes
        run.empty = mappings.empty_queries(found)
    run.name = stem(name) if is_file(given) else name
    return [run]
