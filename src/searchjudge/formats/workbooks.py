"""The cells of a workbook's sheets."""

import io
import re
import zipfile
from dataclasses import replace
from typing import Any

import fastexcel
import polars as pl

from searchjudge.data.places import place_of
from searchjudge.errors import EmptyInput, InputError, Place, listed, note, quoted, remedy
from searchjudge.formats import columns, values
from searchjudge.formats.files import Source
from searchjudge.formats.options import Reading
from searchjudge.formats.sheets import HEADER_WITHIN, Grid, IsHeader, trimmed
from searchjudge.formats.tables import located

LARGEST_WORKBOOK = 2 << 30
MOST_CELLS = 100_000_000


def grids(source: Source, reading: Reading, is_header: IsHeader) -> list[Grid]:
    """Each visible sheet that has a header."""
    data, found, passed = source.read(), [], []
    try:
        _check_size(source.name, data)
        book = fastexcel.read_excel(data)
        if reading.options.sheet is not None and reading.options.sheet not in book.sheet_names:
            raise InputError(
                f"{source.name} has no sheet {quoted(reading.options.sheet)}. It has {listed(book.sheet_names, 9)}.",
                remedy("To pick one", sheet=None, choices=book.sheet_names),
                kind="option",
                place=Place(source.name),
            )
        for title in [reading.options.sheet] if reading.options.sheet else book.sheet_names:
            sheet = _load(book, title, "string")
            if not sheet.width or (sheet.visible != "visible" and not reading.options.sheet):
                continue
            where = Place(source.name, unit="row", within=f"sheet {quoted(title)}" if len(book.sheet_names) > 1 else "")
            frame = trimmed(located(sheet.to_polars(), where))
            rows = [([cell or "" for cell in cells], line) for *cells, _, line in frame.head(HEADER_WITHIN).iter_rows()]
            if (at := next((at for at, (cells, _) in enumerate(rows) if is_header(cells)), None)) is not None:
                frame = _exact_scores(book, title, frame[at + 1 :], rows[at][0])
                _check_links(data, frame, rows[at][0])
                found.append(Grid(rows[at][0], frame, replace(where, line=rows[at][1]), title))
            elif rows:
                cells, line = max(rows, key=lambda row: _role_count(row[0]))
                passed.append(Grid(cells, frame, replace(where, line=line), title))
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        reason = str(error).splitlines()[0]
        raise InputError(
            f"{source.name} is not a workbook that can be read ({reason}). Save it again as xlsx.",
            kind="unreadable",
            place=Place(source.name),
        ) from None
    for grid in passed:
        if not found or _role_count(grid.headers) > 2:  # it seems to hold data too
            raise InputError(
                f"found {listed(grid.headers, 8)}, but no header that names the documents' column.",
                remedy("To say what yours mean", columns={"query": "HEADER", "doc": "HEADER"}),
                remedy("To read another sheet", sheet=None, choices=(each.title for each in found)),
                kind="missing",
                place=grid.where,
            )
    if not found:
        raise EmptyInput(f"{source.name} is empty: no sheet holds any cells.", place=Place(source.name))
    if passed:
        titles = listed((grid.title for grid in passed), 9)
        found[0].notes.append(note("left_out", f"passed over {titles}, with no header.", place=Place(source.name)))
    return found


def _role_count(cells: list[str]) -> int:
    return sum(map(columns.is_known, cells))


def _load(book: Any, title: str, kind: str, **choice: Any) -> Any:
    return book.load_sheet(title, header_row=None, skip_rows=0, dtypes=kind, schema_sample_rows=None, **choice)


def _check_links(data: bytes, frame: pl.DataFrame, headers: list[str]) -> None:
    """A pasted link shows a title and hides its address, and two pages may share a title."""
    at = columns.roles_of(headers).get("doc")
    if at is None or not columns.is_url(headers[at]) or not data.startswith(b"PK"):
        return
    titles = ~frame[str(at)].str.contains(r"^\S+[./]\S+$") & (frame[str(at)] != headers[at])
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = (archive.read(name) for name in archive.namelist() if name.endswith(".xml.rels"))
        if titles.any() and any(b"/hyperlink" in part for part in parts):
            problem = "found {}, which may hide a link's address. Put the address itself in the cell."
            values.refuse(titles, frame[str(at)], lambda row: place_of(frame.row(row, named=True)), problem)


def _exact_scores(book: Any, title: str, frame: pl.DataFrame, headers: list[str]) -> pl.DataFrame:
    """A number that is read as text keeps only nine decimals, so scores are read again as numbers."""
    for role, at in columns.roles_of(headers).items():
        if role in ("score", "distance"):
            numbers = _load(book, title, "float").to_polars()[:, at].gather(frame["line"] - 1)
            frame = frame.with_columns(numbers.cast(pl.String).fill_null(frame[str(at)]).rename(str(at)))
    return frame


def _check_size(name: str, data: bytes) -> None:
    """A workbook is read as a full rectangle of cells, so a small file can ask for any amount of memory."""
    if not data.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(part.file_size for part in archive.infolist()) > LARGEST_WORKBOOK:
            raise InputError(
                f"{name} expands past the limit of {LARGEST_WORKBOOK >> 30} GiB. Save the data as CSV.",
                kind="limit",
                place=Place(name),
            )
        for part in archive.namelist():
            with archive.open(part) as xml:
                if corner := re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', xml.read(4096)):
                    width = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(corner[1])))
                    if width * int(corner[2]) > MOST_CELLS:
                        raise InputError(
                            f"a sheet reaches {corner[1].decode()}{corner[2].decode()}, past the limit of "
                            f"{MOST_CELLS:,} cells. Delete the stray cells, or save the data as CSV.",
                            kind="limit",
                            place=Place(name),
                        )
