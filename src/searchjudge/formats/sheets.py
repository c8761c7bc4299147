"""Sheets as people save them, and CSV and TSV among them: finding the header, and tidying what was typed."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array
from searchjudge.data.headers import BY_QUERY, BY_ROW, is_among
from searchjudge.data.places import place_of
from searchjudge.errors import InputError, Note, Place, listed, note, quoted, remedy
from searchjudge.formats import marks, values
from searchjudge.formats.columns import LISTS, is_quepids
from searchjudge.formats.files import LONGEST_LINE, Source, unix_lines
from searchjudge.formats.options import Reading
from searchjudge.formats.tables import Table, located

IsHeader = Callable[[Sequence[str]], bool]

HEADER_WITHIN = 100
_NUMBER_CELL = re.compile(r"(?<![^\s,;])[-\d.]+(?![^\s,;])")
_QUEPID_VALUE = re.compile(rb'(?<![^,\n])(?:"(?:"")*+(?:""|[^"])++"|([^,\n"]*+"[^,\n]*))')
FORMULA = r"'*[=+\-@\t\r]"  # text that a spreadsheet would run, and such text behind apostrophes


@dataclass
class Grid:
    """The cells below a header, as text, with `source` and `line` columns last."""

    headers: list[str]
    frame: pl.DataFrame
    where: Place
    title: str = ""
    separator: str = ""
    notes: list[Note] = field(default_factory=list)


def find_header(source: Source, is_header: IsHeader, within: int = HEADER_WITHIN) -> tuple[int, str, list[str]] | None:
    """The header's line number, separator and cells."""
    numeric = 0
    for number, line in enumerate(source.head[:within], 1):
        numeric = numeric + 1 if len(_NUMBER_CELL.findall(line[:300])) > 1 else 0
        if numeric > 10:  # these are records, not a title
            break
        for separator in sorted("\t;,|", key=lambda mark: -line.count(mark)):
            if separator in line and len(line) < 20_000:
                cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
                if is_header(cells):
                    return number, separator, cells
    return None


def delimited(source: Source, skip: int, separator: str, headers: list[str]) -> Grid:
    """The cells after the first `skip` lines."""
    return _grid(source, source.text().split(b"\n", skip)[-1], skip, separator, headers)


def delimited_blocks(source: Source, skip: int, separator: str, headers: list[str]) -> Iterator[Grid]:
    """The same cells, a block at a time, for a file that may be larger than memory."""
    rest, before = b"", skip
    for at, block in enumerate(source.blocks()):
        rest += unix_lines(block).split(b"\n", 0 if at else skip)[-1]
        end = _whole_rows(rest, separator) or (len(rest) if separator == "\t" and len(rest) > LONGEST_LINE else 0)
        if rows := rest[:end]:
            source.decode(rows, before)
            yield _grid(source, rows, before, separator, headers)
            rest, before = rest[end:], before + rows.count(b"\n")
    if rest:
        source.decode(rest, before)
        yield _grid(source, rest, before, separator, headers)


def _whole_rows(data: bytes, separator: str) -> int:
    """Where the last row ends that no open quote goes on from. One within a cell, as in 27" monitor, opens nothing."""
    codes = np.frombuffer(data, np.uint8)
    if _regular(codes, (codes == 34).nonzero()[0], separator):
        return len(data)
    quoted_cell = rb'(?<![^%s\n]) *"(?:[^"]++|"")*+"?' % separator.encode()
    return re.sub(quoted_cell, lambda cell: b"x" * len(cell[0]), data).rfind(b"\n") + 1


def _grid(source: Source, data: bytes, skip: int, separator: str, headers: list[str]) -> Grid:
    width = len(headers) + 2
    if is_quepids(headers):  # it doubles a quote without always enclosing the value
        data = _QUEPID_VALUE.sub(lambda value: b'"%s"' % value[1] if value[1] else value[0], data)
    codes = np.frombuffer(data, np.uint8)
    quotes = (codes == 34).nonzero()[0] if b'"' in data else np.zeros(0, np.int64)
    regular = _regular(codes, quotes, separator)
    if regular or separator == "\t":  # stray quotes in tab-separated text are only text
        frame = pl.read_csv(
            data,
            has_header=False,
            separator=separator,
            quote_char='"' if regular and len(quotes) else None,
            schema={str(at): pl.String for at in range(width)},
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
            raise_if_empty=False,
        )
        lines = np.arange(len(frame))
        if regular and len(quotes):
            ends = (quotes.searchsorted((codes == 10).nonzero()[0]) % 2 == 0).nonzero()[0]
            lines = np.append(0, ends + 1)[: len(frame)]
    else:
        frame, lines = _loosely_quoted(source, data, skip, separator, width)
    frame = trimmed(located(frame, Place(source.name), lines + skip + 1))
    spare = frame.select(pl.coalesce(str(width - 2), str(width - 1))).to_series()
    problem = f"found {{}} past the last column. Put quotes around a value that holds {separator!r}, or add a header."
    values.refuse(spare.is_not_null(), spare, lambda row: place_of(frame.row(row, named=True)), problem)
    frame = frame.drop(str(width - 2), str(width - 1))
    if b"'" in data:
        frame = frame.with_columns(pl.exclude("source", "line").str.replace(f"^'({FORMULA})", "$1"))
    return Grid(headers, frame, Place(source.name, skip), separator=separator)


def _regular(codes: Array, quotes: Array, separator: str) -> bool:
    """Whether every quote opens a cell, closes one, or is doubled."""
    edges = [ord(separator), 10, 34]
    return len(quotes) % 2 == 0 and bool(
        np.isin(codes[quotes[::2] - 1], edges).all() and np.isin(codes[quotes[1::2] + 1], edges).all()
    )


def _loosely_quoted(source: Source, data: bytes, skip: int, separator: str, width: int) -> tuple[pl.DataFrame, Array]:
    csv.field_size_limit(max(LONGEST_LINE, csv.field_size_limit()))
    text = re.sub(f'" +(?=[{separator}\n])', '"', data.decode())
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    rows, lines = [], [0]
    try:
        for row in reader:
            rows.append((row + [""] * width)[:width])
            lines.append(reader.line_num)
    except csv.Error:
        raise InputError(
            'a value opens with a quote but does not end with one. Close it, and write a quote inside it as "".',
            place=Place(source.name, skip + lines[-1] + 1),
        ) from None
    return pl.DataFrame(rows, {str(at): pl.String for at in range(width)}, orient="row"), np.array(lines[:-1])


def trimmed(frame: pl.DataFrame) -> pl.DataFrame:
    """Without spaces around cells, and without empty rows."""
    cells = pl.exclude("source", "line")
    stripped = frame.with_columns(cells.str.strip_chars())
    return stripped.with_columns(pl.when(cells != "").then(cells)).filter(pl.any_horizontal(cells.is_not_null()))


def table_of(name: str, grids: list[Grid], reading: Reading) -> Table:
    """One table from a file's sheets. Of several, each stands for a query or an engine, whichever has no column."""
    tables = [_table(name, grid, reading) for grid in grids]
    if len(tables) == 1:
        return replace(tables[0], notes=grids[0].notes)
    titles = listed((grid.title for grid in grids), 9)
    if len({(table.has_query, *map(table.has, ("run", "rank", "grade"))) for table in tables}) > 1:
        raise InputError(
            f"the sheets {titles} do not have the same columns.",
            remedy("To read just one", sheet=None, choices=(grid.title for grid in grids)),
            kind="ambiguous",
            place=Place(name),
        )
    first = tables[0]
    role = (
        "query"
        if not first.has_query
        else "run"
        if not first.has("run") and (first.has("rank", "score") or "links" in first.spelling)
        else None
    )
    frames = [
        table.frame.with_columns(pl.lit(grid.title).alias(role)) if role else table.frame
        for table, grid in zip(tables, grids, strict=True)
    ]
    meaning = {"query": ", each as a query", "run": ", each as an engine", None: ""}[role]
    one = remedy("To read just one", sheet=None, choices=(grid.title for grid in grids))
    notes = [note("assumption", f"read the sheets {titles}{meaning}.", one, place=Place(name)), *grids[0].notes]
    return replace(first, frame=pl.concat(frames, how="diagonal"), notes=notes)


def _table(name: str, grid: Grid, reading: Reading) -> Table:
    frame, headers = grid.frame, grid.headers
    named = [at for at, header in enumerate(headers) if header]
    first = pl.col(str(named[0]))
    if frame.select(first.str.contains(f"(?i)^({pl.escape_regex(headers[named[0]])}$|#|```|:?---)").any()).item():
        repeated = pl.all_horizontal(pl.col(str(at)).str.to_lowercase() == headers[at].lower() for at in named)
        alone = pl.all_horizontal(True, *(pl.col(str(at)).is_null() for at in named[1:]))
        ruled = pl.all_horizontal(pl.col(str(at)).str.contains("^:?-{3,}:?$") for at in named)
        frame = frame.filter(~(repeated | ruled | (first.str.contains("^(#|```)") & alone)).fill_null(False))
    frame, headers = _two_lists(frame, headers)
    table = Table.of(name, frame, headers, reading, grid.where)
    table.decimal_comma, table.spelling = grid.separator == ";", table.spelling | {"typed"}
    if table.has("doc"):
        total = table.frame["doc"].str.contains("^(?i)(total|sum|mean|average):?$") & table.frame["query"].is_null()
        values.refuse(
            total, table.frame["doc"], table.where, "found {} among the results. Remove the rows that sum them up."
        )
    for role in ("run", "query", "query_text"):
        if table.has(role) and not table.has(*LISTS) and table.frame[role].has_nulls():
            table.frame = table.frame.with_columns(_filled_down(table, role))
    typed = [role for role in ("run", "query", "doc", "assessor") if table.has(role)]
    table.frame = table.frame.with_columns(composed(table.frame[role]) for role in typed)
    check_names(table)
    return table


def check_names(table: Table) -> None:
    for role in ("run", "query"):
        _check_case(table, role)


def _two_lists(frame: pl.DataFrame, headers: list[str]) -> tuple[pl.DataFrame, list[str]]:
    """A column of retrieved ids beside a column of relevant ones, or beside their marks, is one search."""
    named = [at for at, header in enumerate(headers) if header]
    retrieved, gold = ([at for at in named if is_among(headers[at], *BY_QUERY[role])] for role in ("retrieved", "gold"))
    others = [at for at in named if at not in retrieved + gold and not is_among(headers[at], *BY_ROW["note"])]
    if (
        len(retrieved) != 1
        or len(gold) != 1
        or len(frame) < 2
        or not all(is_among(headers[at], "no k", *BY_ROW["rank"]) for at in others)
    ):
        return frame, headers
    ids, relevant = (frame[:, at].drop_nulls() for at in retrieved + gold)
    if pl.concat([ids, relevant]).str.contains(r"^[\[({]").any():
        return frame, headers
    are_marks = marks.look_like_marks(relevant).all()
    if are_marks and (relevant.is_duplicated().any() or relevant.cast(pl.Int64, strict=False).has_nulls()):
        names = {retrieved[0]: "doc_id", gold[0]: "grade"} | dict.fromkeys(others, "rank")
        headers = [names.get(at, "") for at in range(len(headers))]
        if others:
            return frame, headers
        ranks = pl.int_range(1, pl.len() + 1).cast(pl.String).alias(str(len(headers)))
        return frame.select(pl.exclude("source", "line"), ranks, "source", "line"), [*headers, "rank"]
    both = {str(at): [json.dumps(each.to_list())] for at, each in enumerate((ids, relevant))}
    return pl.DataFrame(both).hstack(frame.select("source", "line").head(1)), ["retrieved", "gold"]


def composed(ids: pl.Series) -> pl.Series:
    """With each accented letter in its composed form."""
    return ids.str.normalize("NFC") if (ids.str.len_bytes() != ids.str.len_chars()).any() else ids


def _filled_down(table: Table, role: str) -> pl.Series:
    """A name on the first row of a block stands for the rows below it."""
    cells = table.frame[role]
    above = cells.forward_fill()
    if role == "query_text":
        return table.frame.select(pl.col(role).forward_fill().over("query")).to_series()
    if (cells == cells.shift()).sum() > cells.null_count():  # most rows are named, so a blank is a slip
        doubtful = cells.is_null() & table.frame["doc"].is_not_null() & (above != cells.backward_fill())
        values.refuse(doubtful, cells, table.where, f"the {role} is {{}}, between two different ones. Fill it in.")
    return above


def _check_case(table: Table, role: str) -> None:
    """Two typed names that barely differ are more often a slip than two engines or queries."""
    if not table.has(role) or not table.has("rank") or not table.has("grade"):
        return
    names = table.frame[role].drop_nulls().unique(maintain_order=True)
    plain = names.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".").str.replace_all(r"\s+", " ")
    if plain.is_duplicated().any():
        twins = names.filter(plain == plain.filter(plain.is_duplicated())[0])
        other = twins[1]
        raise InputError(
            f"the {role} {quoted(other)} differs from "
            f"{quoted(twins[0])} only in letter case, spaces or a full stop. "
            "Spell them alike or, if they are two, tell them apart.",
            kind="ambiguous",
            place=table.where((table.frame[role] == other).arg_true()[0]),
        )
