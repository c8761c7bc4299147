"""Tables keyed by one id: the text of queries and documents, and what group or weight each has."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import polars as pl

from searchjudge.data.headers import DOCUMENTS, QUERIES, SHOWN, Names, plain
from searchjudge.data.runs import id_series
from searchjudge.errors import InputError, Place, listed, quoted
from searchjudge.formats import (
    columns,
    delimited,
    evidence,
    jsons,
    load,
    markup,
    objects,
    parquet,
    tools,
    values,
)
from searchjudge.formats.files import Source, files_in, is_path, unix_lines
from searchjudge.formats.options import Reading
from searchjudge.formats.tables import EXTRA


def queries(given: Any, reading: Reading) -> pl.DataFrame:
    """query, query_text and need, then any other columns. Without ids, each query's text is its id."""
    frame = _questions_of_gold(given, reading)
    frame = pl.concat(_frames(given, reading, QUERIES), how="diagonal_relaxed") if frame is None else frame
    name = str(given) if is_path(given) else "the queries"
    frame = frame.with_columns(pl.lit(None, pl.String).alias(each) for each in QUERIES if each not in frame.columns)
    frame = frame.with_columns(query=pl.coalesce("query", "query_text")).drop_nulls("query").unique(maintain_order=True)
    if frame.is_empty():
        raise InputError(
            f"{name} is empty: it holds no queries. Give one on each line, or a sheet with a query column.",
            kind="empty",
            place=Place(name),
        )
    if frame["query"].is_duplicated().any() and "doc" in columns.roles_of(frame.columns):  # a row for each judgment
        own = [
            name
            for name in frame.columns
            if not frame[name].dtype.is_nested() and frame.n_unique(list({"query", name})) == frame["query"].n_unique()
        ]
        frame = frame.select(name for name in frame.columns if name in own or name in QUERIES).unique(
            maintain_order=True
        )
    twice = frame["query"].is_duplicated()
    values.refuse(twice, frame["query"], lambda _: Place(name), "the query {} is given twice, in two ways. Keep one.")
    return frame


def _questions_of_gold(given: Any, reading: Reading) -> pl.DataFrame | None:
    """With the ids that they have as gold, so that a run collected for them meets it."""
    try:
        rows = evidence.gold_rows(given, reading)[1] if evidence.holds_gold(given, reading) else None
    except InputError:  # its column of evidence means something else
        return None
    if rows is None:
        return None
    others = {name: name.removeprefix(EXTRA) for name in rows.columns if name.startswith(EXTRA)}
    return rows.select("query", "query_text", *others).unique("query", keep="first", maintain_order=True).rename(others)


def documents(given: Any, wanted: pl.Series | None, reading: Reading) -> pl.DataFrame:
    """The doc, and what is `SHOWN`, of the wanted documents or of all. A collection is read a block at a time."""
    is_wanted = pl.lit(True) if wanted is None else pl.col("doc").is_in(wanted.unique().implode())
    found = [pl.DataFrame(schema=dict.fromkeys(DOCUMENTS, pl.String))]
    for frame in _frames(given, reading, DOCUMENTS):
        if "doc" not in frame.columns:
            raise InputError(
                f"found no column of document ids among {listed(frame.columns, 8)}. Call it doc_id.",
                kind="missing",
                place=Place(str(given)),
            )
        frame = _with_text(
            frame if wanted is None else _by_matching_id(frame, wanted),
            str(given) if is_path(given) else "the documents",
        )
        if len(frame) and set(SHOWN).isdisjoint(frame.columns):
            raise InputError(
                f"found no column of text among {listed(frame.columns, 8)}. Call it text.",
                kind="missing",
                place=Place(str(given)),
            )
        found.append(frame.select(each for each in DOCUMENTS if each in frame.columns).filter(is_wanted))
    return pl.concat(found, how="diagonal").unique("doc", keep="first", maintain_order=True)


def document_ids(given: Any, reading: Reading) -> pl.Series:
    """From a collection, a table, or a plain list of ids."""
    if isinstance(given, list | tuple | set) and not any(map(objects.is_record, islice(given, 1))):
        return id_series(list(given))
    source = (
        load.source_of(given, reading)
        if load.is_file(given) and not (is_path(given) and os.path.isdir(given))
        else None
    )
    is_bare = source and not source.binary and not any(re.search(r"[\s,;<{\[]", line.strip()) for line in source.head)
    if source and is_bare:
        return pl.Series(source.text().decode().split(), dtype=pl.String)
    frames = [frame for frame in _frames(given, reading, DOCUMENTS) if len(frame)]
    if not frames or any("doc" not in frame.columns for frame in frames):
        raise InputError("needs a column of document ids, such as doc_id.", subject="catalogue", kind="missing")
    return pl.concat([frame["doc"] for frame in frames])


def count_documents(given: Any, reading: Reading) -> int:
    return sum(map(len, _frames(given, reading, DOCUMENTS)))


def _by_matching_id(frame: pl.DataFrame, wanted: pl.Series) -> pl.DataFrame:
    """A passage may have its own id and its page's. The one that the results use counts."""
    ids = wanted.implode()
    others = [name for name in frame.columns if name != "doc" and plain(name) in (*DOCUMENTS["doc"], "chunkid")]
    for name in others if not frame["doc"].is_in(ids).any() else ():
        if not frame[name].dtype.is_nested() and frame[name].cast(pl.String).is_in(ids).any():
            return frame.with_columns(doc=frame[name].cast(pl.String))
    return frame


def _with_text(frame: pl.DataFrame, name: str) -> pl.DataFrame:
    """Where no key is known to mean the text, it is what reads like prose."""
    if "text" in frame.columns:
        return frame
    others = frame.head(100).select(pl.exclude(*DOCUMENTS)).select(pl.col(pl.String))
    prose = [
        cells.name
        for cells in others
        if (cells.str.count_matches(" ").cast(pl.Float64).fill_null(0).to_numpy() >= 4).any()
    ]
    if len(prose) > 1:
        problem = f"{listed(prose, 5)} could each be the text. Call the one that is text."
        raise InputError(problem, kind="ambiguous", place=Place(name))
    return frame.with_columns(text=prose[0]) if prose else frame


def lookup(given: Any, fields: Names, reading: Reading) -> dict[str, str]:
    """A mapping from a table that has the two fields, such as a query and its group."""
    key, value = fields
    frame = pl.concat(_frames(given, reading, fields), how="diagonal_relaxed")
    if key in frame.columns and value not in frame.columns and frame.width == 2:
        frame = frame.select(key, pl.exclude(key).cast(pl.String).alias(value))
    place = Place(os.fspath(given) if is_path(given) else "The table")
    if not set(fields) <= set(frame.columns):
        raise InputError(f"expected a column called {key} and one called {value}.", kind="missing", place=place)
    frame = frame.select(key, value).drop_nulls().unique(maintain_order=True)
    problem = "{} is given two values. Keep one."
    values.refuse(frame[key].is_duplicated(), frame[key], lambda _: place, problem, kind="conflict")
    return dict(frame.iter_rows())


def _named(frame: pl.DataFrame, headers: Sequence[str], fields: Names, name: str) -> pl.DataFrame:
    """The frame with the wanted columns under their own names, as text."""
    spelled = list(map(plain, headers))
    chosen: dict[str, int] = {}
    for field, choices in fields.items():
        found = [spelled.index(each) for each in choices if each in spelled]
        if found := [at for at in found if field == "url" or at not in chosen.values()]:
            chosen[field] = found[0]

    def text(cells: pl.Series, is_id: bool) -> pl.Series:
        if cells.dtype == pl.List(pl.String):
            return cells.list.join(" ")
        if cells.dtype.is_nested() and not is_id:
            raise InputError(f"{quoted(cells.name)} holds nested values. Give it as text.", place=Place(name))
        return values.ids(cells, lambda _: Place(name)) if is_id else cells.cast(pl.String)

    wanted = {field: text(frame[:, at], field == next(iter(fields))) for field, at in chosen.items()}
    others = {header: frame[:, at] for at, header in enumerate(headers) if header and at not in chosen.values()}
    return pl.DataFrame(wanted | {header: cells for header, cells in others.items() if header not in fields})


def _frames(given: Any, reading: Reading, fields: Names) -> Iterator[pl.DataFrame]:
    key, text = next(iter(fields)), "text" if "text" in fields else list(fields)[1]
    if load.is_file(given):
        for path in files_in(given) if is_path(given) and os.path.isdir(given) else [given]:
            yield from _file(load.source_of(path, reading), reading, fields, key, text)
    elif method := getattr(given, "docs_iter" if fields is DOCUMENTS else "queries_iter", None):  # of ir_datasets
        yield from _batches(method(), fields, key, text, "the dataset")
    elif objects.is_frame(given):
        frame = objects.frame_of(given)
        yield _named(frame, frame.columns, fields, "the table")
    elif isinstance(given, Mapping):
        records = [
            {**each, fields[key][0]: name}
            if isinstance(each, Mapping)
            else {fields[text][0]: each, fields[key][0]: name}
            for name, each in given.items()
        ]
        yield from _batches(records, fields, key, text, "the dict")
    elif not isinstance(given, Iterable):
        raise InputError(
            f"Cannot read {quoted(given)}. Give a path, a dict, a data frame or a list.", kind="unreadable"
        )
    else:
        yield from _batches(given, fields, key, text, "the records")


def _batches(records: Iterable[Any], fields: Names, key: str, text: str, name: str) -> Iterator[pl.DataFrame]:
    records = iter(records)
    yield pl.DataFrame(schema={key: pl.String})
    while batch := list(islice(records, 20_000)):
        if objects.is_record(batch[0]):
            frame = objects.records_frame(batch, name)
            yield _named(
                frame.select(pl.exclude("metadata")),
                [each for each in frame.columns if each != "metadata"],
                fields,
                name,
            )
        else:
            yield pl.DataFrame({text: id_series(batch)})


def _file(source: Source, reading: Reading, fields: Names, key: str, text: str) -> Iterator[pl.DataFrame]:
    known = {plain(header) for choices in fields.values() for header in choices}

    def is_header(cells: Sequence[str]) -> bool:
        found = [plain(cell) in known for cell in cells]
        return found[0] or sum(found) > 1 or (any(found) and not re.search(r"\d", cells[0]))

    if source.binary == "workbook":
        from searchjudge.formats.workbooks import Workbook

        for grid in Workbook(source, reading.options.sheet).grids(is_header):
            yield _named(grid.frame, grid.headers, fields, source.name)
    elif source.binary:
        for part in parquet.parts(source):
            yield from _frames(part, reading, fields)
    elif jsons.looks_like_json(source):
        yield from _frames(_json(source, fields), reading, fields)
    elif (entries := markup.entries(source)) is not None:
        wanted = ({name: each for name, each in entry.items() if _belongs(name, entry, fields)} for entry in entries)
        yield from _batches(wanted, fields, key, text, source.name)
    elif (header := delimited.find_header(source, is_header, within=10)) and _heads_a_table(source, header, known):
        for grid in delimited.grids(source, *header):
            yield _named(grid.frame, grid.headers, fields, source.name)
    else:
        yield from _lines(source, key, text, known, keyed=fields is not QUERIES)


def _json(source: Source, fields: Names) -> Any:
    wanted: tools.Wanted = "docs" if fields is DOCUMENTS else "queries"
    if not jsons.is_lines(source):
        data = jsons.document(source)
        return export.contents if (export := tools.export_in(data, wanted, source.name)) else data
    records = (record for _, record in jsons.records(source))
    if not tools.layout_of(jsons.first_record(source)):
        return records
    return (
        row for record in records if (export := tools.export_in(record, wanted, source.name)) for row in export.contents
    )


def _belongs(field: str, entry: Mapping[str, str], fields: Names) -> bool:
    """SMART's markup is the same for queries and documents."""
    return "text" not in entry or "query" not in entry or field == "id" or (field == "query") == (fields is QUERIES)


def _heads_a_table(source: Source, header: tuple[int, str, list[str]], known: set[str]) -> bool:
    """A query such as "title, author and year" is no header: the lines around it have no such fields."""
    line, separator, cells = header
    below = [each for each in source.head[line : line + 50] if each.strip()]
    return all(plain(cell) in known for cell in cells if cell) or 2 * sum(separator in each for each in below) > len(
        below
    )


def _lines(source: Source, key: str, text: str, headers: set[str], *, keyed: bool) -> Iterator[pl.DataFrame]:
    """An id and its text on each line or, unless every line must be `keyed`, only text."""
    head = [line for line in source.head if line.strip()]
    patterns = [r"^([^\t]*)\t(.*)$", r"^([A-Za-z_-]*[0-9][\w.-]*)[:,;](.*)$"]
    if keyed:
        patterns += [r"^([^,;]*)[,;](.*)$", r"^(\S+)\s+(.*)$"]
    pattern = next((each for each in patterns if head and all(re.match(each, line) for line in head)), None)
    if pattern is None and 2 * sum("\t" in line for line in head) > len(head):
        pattern = patterns[0]
    before = 0
    yield pl.DataFrame(schema={text: pl.String, **({key: pl.String} if key == "doc" else {})})

    def where(row: int) -> Place:
        return Place(source.name, before + row + 1)

    for block in source.blocks():
        lines = pl.Series(source.decode(unix_lines(block), before).split("\n")[:-1], dtype=pl.String)
        filled = lines.str.strip_chars() != ""
        if pattern:
            parts = (
                lines.str.extract_groups(pattern)
                .struct.unnest()
                .select(pl.all().str.strip_chars().str.replace(r'^"([^"]*)"$', "$1"))
            )
            problem = "expected an id and then its text, but found {}. Correct the line."
            values.refuse(filled & parts["1"].is_null(), lines, where, problem)
            yield pl.DataFrame({key: parts["1"], text: parts["2"].str.replace_all("\t", "\n")}).filter(filled)
        elif not keyed:
            typed = lines.filter(filled).str.strip_chars()
            if head and plain(head[0]) in headers:  # a sheet of one column, which quotes what holds a comma
                unquoted = typed.str.extract(r'^"(.*)"$').str.replace_all('""', '"')
                typed = unquoted.fill_null(typed)[int(before == 0) :]
            yield typed.to_frame(text)
        else:
            raise InputError(
                f"expected an id and then its text, but found {quoted(head[:1])}.", place=Place(source.name)
            )
        before += len(lines)
