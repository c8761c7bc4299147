"""CSV, TSV and their kin as grids of text: finding the header, and splitting the rows below it."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array, in_threads
from searchjudge.data.places import place_of
from searchjudge.errors import InputError, Note, Place
from searchjudge.formats import values
from searchjudge.formats.columns import is_quepids
from searchjudge.formats.files import LONGEST_LINE, Key, Source, count_lines, unix_lines
from searchjudge.formats.tables import located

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
    is_ascii: bool = False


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


def whole_grid(source: Source, skip: int, separator: str, headers: list[str]) -> Grid:
    """The cells after the first `skip` lines."""
    parts = list(pieces(source, skip, separator))
    if not parts or any(depends_on_the_rest(data, separator) for data, _ in parts):
        parts = [(b"".join(data for data, _ in parts), skip)]
    grids = list(in_threads(lambda part: grid_of(source, *part, separator, headers), parts))
    frame = pl.concat([each.frame for each in grids], rechunk=False)
    return replace(grids[0], frame=frame, is_ascii=all(each.is_ascii for each in grids))


def grids(source: Source, skip: int, separator: str, headers: list[str]) -> Iterator[Grid]:
    """The same cells, a block at a time, for a file that may be larger than memory."""
    return in_threads(lambda part: grid_of(source, *part, separator, headers), pieces(source, skip, separator))


def depends_on_the_rest(data: bytes, separator: str) -> bool:
    """In tab-separated text, quotes enclose cells only if all of the file's do."""
    return separator == "\t" and b'"' in data


def pieces(source: Source, skip: int, separator: str, key: Key | None = None) -> Iterator[tuple[bytes, int]]:
    """The text after the first `skip` lines as blocks of whole rows, each with the number of lines before it."""
    rest, before = b"", 0
    for block in source.blocks(key):
        rest += unix_lines(block)
        if before < skip:
            *above, rest = rest.split(b"\n", skip - before)
            before += len(above)
        end = _whole_rows(rest, separator) or (len(rest) if len(rest) > LONGEST_LINE else 0)
        if rows := rest[:end]:
            yield rows, before
            rest, before = rest[end:], before + count_lines(rows)
    if rest:
        yield rest, before


def _whole_rows(data: bytes, separator: str) -> int:
    """Where the last row ends that no open quote goes on from. One within a cell, as in 27" monitor, opens nothing."""
    codes = np.frombuffer(data, np.uint8)
    if b'"' not in data or _regular(codes, (codes == 34).nonzero()[0], separator):
        return len(data)
    quoted_cell = rb'(?<![^%s\n]) *"(?:[^"]++|"")*+"?' % re.escape(separator).encode()
    return re.sub(quoted_cell, lambda cell: b"x" * len(cell[0]), data).rfind(b"\n") + 1


def grid_of(source: Source, data: bytes, skip: int, separator: str, headers: list[str]) -> Grid:
    """The cells of some whole rows, which come after `skip` lines."""
    width, is_ascii = len(headers) + 2, data.isascii()
    if not is_ascii or b"\0" in data:
        source.decode(data, skip)
    if is_quepids(headers):  # it doubles a quote without always enclosing the value
        data = _QUEPID_VALUE.sub(lambda value: b'"%s"' % value[1] if value[1] else value[0], data)
    codes = np.frombuffer(data, np.uint8)
    quotes = (codes == 34).nonzero()[0] if b'"' in data else np.zeros(0, np.int64)
    regular = _regular(codes, quotes, separator)
    has_blanks = not is_ascii or any(blank in data for blank in b" \t\v\f".replace(separator.encode(), b""))
    if regular or separator == "\t":  # stray quotes in tab-separated text are only text
        frame, lines = _split(data, separator, width, quoted=regular and len(quotes) > 0), None
        if regular and len(quotes) and len(frame) != count_lines(data):
            ends = (quotes.searchsorted((codes == 10).nonzero()[0]) % 2 == 0).nonzero()[0]
            lines = np.append(0, ends + 1)[: len(frame)]
    else:
        frame, lines = _loosely_quoted(source, data, skip, separator, width)
    frame = located(frame, Place(source.name), (np.arange(len(frame)) if lines is None else lines) + (skip + 1))
    if has_blanks or lines is not None or frame["0"].has_nulls() or (np.diff(quotes) == 1).any():
        frame = trimmed(frame)
    spare = frame[str(width - 2)], frame[str(width - 1)]
    if spare[0].count() or spare[1].count():
        found = spare[0].fill_null(spare[1])
        problem = (
            f"found {{}} past the last column. Put quotes around a value that holds {separator!r}, or add a header."
        )
        values.refuse(found.is_not_null(), found, lambda row: place_of(frame.row(row, named=True)), problem)
    frame = frame.select(str(at) for at in range(len(headers))).rechunk().hstack(frame.select("source", "line"))
    if b"'" in data:
        frame = frame.with_columns(pl.exclude("source", "line").str.replace(f"^'({FORMULA})", "$1"))
    return Grid(headers, frame, Place(source.name, skip), separator=separator, is_ascii=is_ascii)


def _split(data: bytes, separator: str, width: int, *, quoted: bool) -> pl.DataFrame:
    return pl.read_csv(
        data,
        has_header=False,
        separator=separator,
        quote_char='"' if quoted else None,
        schema={str(at): pl.String for at in range(width)},
        missing_columns="insert",
        extra_columns="ignore",
        truncate_ragged_lines=True,
        raise_if_empty=False,
    )


def cell_of(separator: str, at: int, line: bytes) -> object:
    """One cell of a line, as a key."""
    with suppress(csv.Error):
        cells = next(csv.reader([line.decode(errors="replace")], delimiter=separator, skipinitialspace=True), [])
        return cells[at : at + 1]
    return None


def _regular(codes: Array, quotes: Array, separator: str) -> bool:
    """Whether every quote opens a cell, closes one, or is doubled."""
    if len(quotes) % 2:
        return False
    beside = np.concatenate([codes[quotes[::2] - 1], codes[quotes[1::2] + 1]])
    return bool(((beside == ord(separator)) | (beside == 10) | (beside == 34)).all())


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
