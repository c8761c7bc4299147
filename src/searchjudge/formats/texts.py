"""Tables keyed by one id: the text of queries and documents, and what group or weight each has."""

import html
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import polars as pl

from searchjudge.data.headers import DOCUMENTS, QUERIES, Names, plain
from searchjudge.data.runs import id_series
from searchjudge.errors import InputError, Place, listed, quoted
from searchjudge.formats import jsons, load, objects, sheets, values
from searchjudge.formats.files import LONGEST_LINE, Source, files_in, is_path, unix_lines
from searchjudge.formats.options import Reading


def queries(given: Any, reading: Reading) -> pl.DataFrame:
    """query, query_text and need, then any other columns. Without ids, each query's text is its id."""
    frame = pl.concat(_frames(given, reading, QUERIES), how="diagonal_relaxed")
    name = str(given) if is_path(given) else "the queries"
    frame = frame.with_columns(pl.lit(None, pl.String).alias(each) for each in QUERIES if each not in frame.columns)
    frame = frame.with_columns(query=pl.coalesce("query", "query_text")).drop_nulls("query").unique(maintain_order=True)
    if frame.is_empty():
        raise InputError(
            f"{name} is empty: it holds no queries. Give one on each line, or a sheet with a query column.",
            kind="empty",
            place=Place(name),
        )
    twice = frame["query"].is_duplicated()
    values.refuse(twice, frame["query"], lambda _: Place(name), "the query {} is given twice, in two ways. Keep one.")
    return frame


def documents(given: Any, wanted: pl.Series, reading: Reading) -> pl.DataFrame:
    """doc, title, text and url for the wanted documents. A large collection is read a block at a time."""
    ids = wanted.unique().implode()
    found = [pl.DataFrame(schema=dict.fromkeys(DOCUMENTS, pl.String))]
    for frame in _frames(given, reading, DOCUMENTS):
        if "doc" not in frame.columns:
            raise InputError(
                f"found no column of document ids among {listed(frame.columns, 8)}. Call it doc_id.",
                kind="missing",
                place=Place(str(given)),
            )
        if len(frame) and not {"title", "text", "url"} & set(frame.columns):
            raise InputError(
                f"found no column of text among {listed(frame.columns, 8)}. Call it text.",
                kind="missing",
                place=Place(str(given)),
            )
        found.append(frame.select(each for each in DOCUMENTS if each in frame.columns).filter(pl.col("doc").is_in(ids)))
    return pl.concat(found, how="diagonal").unique("doc", keep="first", maintain_order=True)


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
        for grid in load.workbook(source, reading, is_header):
            yield _named(grid.frame, grid.headers, fields, source.name)
    elif source.binary:
        yield from _frames(load.parquet(source), reading, fields)
    elif jsons.looks_like_json(source):
        lines = jsons.is_lines(source)
        yield from _frames(
            (record for _, record in jsons.records(source)) if lines else jsons.document(source), reading, fields
        )
    elif (
        re.search(r"<(top|topic|doc)[\s>]", "\n".join(source.head), re.IGNORECASE)
        and "".join(source.head).lstrip()[0] == "<"
    ):
        yield from _batches(_markup(source), fields, key, text, source.name)
    elif header := sheets.find_header(source, is_header, within=10):
        for grid in sheets.delimited_blocks(source, *header):
            yield _named(grid.frame, grid.headers, fields, source.name)
    else:
        yield from _lines(source, key, text, known, keyed=fields is not QUERIES)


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


def _markup(source: Source) -> Iterator[dict[str, str]]:
    """TREC's topics and documents, whose tags need not close."""
    rest, before = "", 0
    for block in source.blocks():
        *entries, rest = re.split(r"(?i)</(?:top|topic|doc)>", rest + source.decode(unix_lines(block), before))
        before += block.count(b"\n")
        if len(rest) > 4 * LONGEST_LINE:
            raise InputError(
                "an entry is longer than the limit of 64 MiB. Close its tag.",
                kind="limit",
                place=Place(source.name, before),
            )
        for entry in entries:
            if opening := re.search(r'(?i)<(top|topic|doc)(?:\s[^<>]*?number="([^"]*)")?(?:\s[^<>]*)?>', entry):
                body = entry[opening.end() :]
                yield _document(body) if opening[1].lower() == "doc" else _topic(body, opening[2])


def _clean(text: str) -> str:
    return html.unescape(" ".join(re.sub(r"<[/!A-Za-z][^<>]*>", " ", text).split()))


def _topic(body: str, number: str | None) -> dict[str, str]:
    label = r"(?i)^(Number|Topic|Description):\s*|^Narrative:?\s+"
    parts = {tag.lower(): re.sub(label, "", _clean(text)) for tag, text in re.findall(r"<(\w+)>([^<]*)", body)}
    need = [parts[tag] for tag in ("desc", "description", "question", "narr", "narrative") if parts.get(tag)]
    return {
        "id": number or parts.get("num", ""),
        "query": parts.get("title") or parts.get("query", ""),
        "need": "\n\n".join(need),
    }


def _document(body: str) -> dict[str, str]:
    record = {}
    for field, tags in (("docno", "docno"), ("title", "title|headline"), ("", "docid|dochdr")):
        if found := re.search(rf"(?is)<({tags})>(.*?)</\1>", body):
            record[field], body = _clean(found[2]), body[: found.start()] + body[found.end() :]
    return record | {"text": _clean(body)}
