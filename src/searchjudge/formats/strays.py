"""Stray cells, far from all else on a sheet. It is read as a full rectangle, so one could take any amount of memory."""

import io
import re
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from searchjudge.errors import InputError, Place
from searchjudge.formats.delimited import trimmed

LARGEST_WORKBOOK = 2 << 30
MOST_CELLS = 100_000_000
_WIDEST_GAP = {"rows": 100, "columns": 10}  # a layout that was made by hand has none wider
_SMALL = 100_000  # bytes. A larger sheet is taken at its word about its size, and a smaller one is searched
_REFERENCE = re.compile(rb'(<(?:\w+:)?(?:c|row|hyperlink)\b[^>]*? r(?:ef)?=")([A-Z]{0,3})(\d{1,9})"')
_CORNER = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')


def drawn_in(name: str, data: bytes) -> tuple[bytes, dict[int, int]]:
    """The workbook with its wide empty stretches closed, and the true number of each row that moved."""
    if not data.startswith(b"PK"):
        return data, {}
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(part.file_size for part in archive.infolist()) > LARGEST_WORKBOOK:
            problem = f"{name} expands past the limit of {LARGEST_WORKBOOK >> 30} GiB. Save the data as CSV."
            raise InputError(problem, kind="limit", place=Place(name))
        sheets = [part for part in archive.infolist() if re.search(r"worksheets/[^/]+\.xml$", part.filename)]
        # A cell takes some thirty bytes, so a sheet with more places than bytes is nearly all empty.
        if not any(_area(archive, part) > part.file_size for part in sheets):
            return data, {}
        parts = {part.filename: archive.read(part) for part in archive.infolist()}
    taken = {part.filename: _taken(parts[part.filename]) for part in sheets}
    # Rows move alike on all sheets, so that one table tells where each stood.
    rows = _closed((row for own, _ in taken.values() for row in own), _WIDEST_GAP["rows"])
    with zipfile.ZipFile(compact := io.BytesIO(), "w") as archive:
        for path, xml in parts.items():
            archive.writestr(path, _moved(name, xml, rows, *taken[path]) if path in taken else xml)
    return compact.getvalue(), {new: old for old, new in rows.items() if new != old}


def _area(archive: zipfile.ZipFile, sheet: zipfile.ZipInfo) -> int:
    with archive.open(sheet) as xml:
        start = xml.read(_SMALL)
        if sheet.file_size > _SMALL and (corner := _CORNER.search(start)):
            return _number(corner[1]) * int(corner[2])
        rows, columns = _taken(start + xml.read())
    return max(rows, default=0) * max(columns, default=0)


def _taken(xml: bytes) -> tuple[set[int], set[int]]:
    """The numbers of a sheet's rows and columns that hold anything."""
    found = _REFERENCE.findall(xml)
    return set(map(int, {each[2] for each in found})), set(map(_number, {each[1] for each in found})) - {0}


def _closed(taken: Iterable[int], widest: int) -> dict[int, int]:
    moved, last, new = {}, 0, 0
    for old in sorted(set(taken)):
        last, new = old, new + min(old - last, widest + 1)
        moved[old] = new
    return moved


def _moved(name: str, xml: bytes, rows: dict[int, int], own_rows: set[int], own_columns: set[int]) -> bytes:
    columns = _closed(own_columns, _WIDEST_GAP["columns"])
    if max(map(rows.__getitem__, own_rows), default=0) * max(columns.values(), default=0) > MOST_CELLS:
        problem = f"a sheet spreads past the limit of {MOST_CELLS:,} cells. Save the data as CSV."
        raise InputError(problem, kind="limit", place=Place(name))
    letters = {b"": b""} | {_letters(old): _letters(new) for old, new in columns.items()}
    moved = _REFERENCE.sub(lambda cell: b'%s%s%d"' % (cell[1], letters[cell[2]], rows[int(cell[3])]), xml)
    return re.sub(rb"<(?:\w+:)?dimension [^>]*/>", b"", moved, count=1)


def _number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _letters(number: int) -> bytes:
    return _letters((number - 1) // 26) + bytes([65 + (number - 1) % 26]) if number else b""


@dataclass(frozen=True)
class Strays:
    """Cells that stand alone, far to the right of all else or far below it. The rest lies before `column` and `row`."""

    cells: list[tuple[int, str]]  # each one's row and text
    column: int
    row: int


def without_strays(frame: pl.DataFrame) -> tuple[pl.DataFrame, Strays]:
    """Of a sheet's rows that hold anything, as `located` gives them."""
    cells, column, row = list[tuple[int, str]](), MOST_CELLS, MOST_CELLS
    filled = [at for at in range(frame.width - 2) if frame[str(at)].count()]
    while len(filled) > 1 and filled[-1] - filled[-2] > _WIDEST_GAP["columns"] and frame[str(filled[-1])].count() < 3:
        column = filled.pop()
        cells += frame.select("line", str(column)).drop_nulls().rows()
    if cells:
        frame = trimmed(frame.select(*map(str, range(filled[-1] + 1)), "source", "line"))
    while len(frame) > 1 and frame["line"][-1] - frame["line"][-2] > _WIDEST_GAP["rows"]:
        *last, _, line = frame.row(-1)
        if len(texts := list(filter(None, last))) > 1:
            break
        frame, row = frame[:-1], line
        cells.append((line, texts[0]))
    return frame, Strays(cells, column, row)
