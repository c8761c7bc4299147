"""The cells of a workbook's sheets."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import fastexcel
import polars as pl

from searchjudge.errors import EmptyInput, InputError, Note, Place, listed, note, quoted, remedy
from searchjudge.formats import columns, strays
from searchjudge.formats.delimited import HEADER_WITHIN, Grid, IsHeader, trimmed
from searchjudge.formats.files import Source
from searchjudge.formats.handmade import styled
from searchjudge.formats.handmade.cells import MOST_COLUMNS, MOST_ROWS, Page, typed
from searchjudge.formats.tables import located


class Workbook:
    """Its visible sheets that hold anything, or the one that is asked for."""

    def __init__(self, source: Source, only: str | None) -> None:
        self.name = source.name
        with self._errors():
            self._data, self._true_rows = strays.drawn_in(self.name, source.read())
            self._book = fastexcel.read_excel(self._data)
        titles = self._book.sheet_names
        if only is not None and only not in titles:
            raise InputError(
                f"{self.name} has no sheet {quoted(only)}. It has {listed(titles, 9)}.",
                remedy("To pick one", sheet=None, choices=titles),
                kind="option",
                place=Place(self.name),
            )
        self._only, self._strays = only, dict[str, strays.Strays]()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (fastexcel.FastExcelError, zipfile.BadZipFile):
            problem = f"{self.name} is not a workbook that can be read. Save it again as xlsx, with no password."
            raise InputError(problem, kind="unreadable", place=Place(self.name)) from None

    def _load(self, title: str, kind: Any) -> Any:
        return self._book.load_sheet(title, header_row=None, skip_rows=0, dtypes=kind, schema_sample_rows=None)

    def _place(self, title: str) -> Place:
        return Place(self.name, unit="row", within=f"sheet {quoted(title)}" if len(self._book.sheet_names) > 1 else "")

    @cached_property
    def _frames(self) -> dict[str, pl.DataFrame]:
        found = {}
        with self._errors():
            for title in [self._only] if self._only else self._book.sheet_names:
                sheet = self._load(title, "string")
                if sheet.width and (sheet.visible == "visible" or self._only):
                    cells = trimmed(located(sheet.to_polars(), self._place(title)))
                    found[title], self._strays[title] = strays.without_strays(cells)
        return found

    def first_rows(self) -> list[list[str]]:
        return [
            [cell or "" for cell in row[:-2]]
            for frame in self._frames.values()
            for row in frame.head(HEADER_WITHIN).iter_rows()
        ]

    @property
    def rows(self) -> int:
        return sum(map(len, self._frames.values()))

    def pages(self) -> list[Page]:
        """With links and colours. There are none if the workbook is too large to have been laid out by hand."""
        if any((frame["line"].max() or 0) > MOST_ROWS or frame.width > MOST_COLUMNS for frame in self._frames.values()):  # type: ignore[operator]
            return []
        if styled.is_styled(self._data):
            rows = styled.styled_rows(self._data, self._frames)
        else:
            rows = {
                title: [(line, [typed(cell or "") for cell in cells]) for *cells, _, line in frame.iter_rows()]
                for title, frame in self._frames.items()
            }
        return [Page.of(title, self._place(title), self._near(title, each)) for title, each in rows.items()]

    def _near(self, title: str, rows: styled.Rows) -> styled.Rows:
        far = self._strays[title]
        return [(self._true_rows.get(line, line), cells[: far.column]) for line, cells in rows if line < far.row]

    def stray_notes(self) -> list[Note]:
        return [
            note(
                "left_out",
                f"passed over {quoted(text)}, which stands far from all else.",
                place=replace(self._place(title), line=self._true_rows.get(line, line)),
            )
            for title in self._frames
            for line, text in self._strays[title].cells
        ]

    def grids(self, is_header: IsHeader) -> list[Grid]:
        """Each sheet that has a header."""
        found, passed = [], []
        for title, frame in self._frames.items():
            rows = [([cell or "" for cell in cells], line) for *cells, _, line in frame.head(HEADER_WITHIN).iter_rows()]
            if (at := next((at for at, (cells, _) in enumerate(rows) if is_header(cells)), None)) is not None:
                headers, line = rows[at]
                found.append(self._grid(title, headers, line, self._exact_scores(title, frame[at + 1 :], headers)))
            elif rows:
                cells, line = max(rows, key=lambda row: _role_count(row[0]))
                passed.append(self._grid(title, cells, line, frame))
        for grid in passed:
            if not found or _role_count(grid.headers) > 2:  # it seems to hold data too
                others = (
                    [remedy("To read another sheet", sheet=None, choices=(each.title for each in found))]
                    if found
                    else []
                )
                raise InputError(
                    f"found {listed(filter(None, grid.headers), 8)}, but no header that names the documents' column.",
                    remedy("To say what yours mean", columns={"query": "HEADER", "doc": "HEADER"}),
                    *others,
                    kind="missing",
                    place=grid.where,
                )
        if not found:
            raise EmptyInput(f"{self.name} is empty: no sheet holds any cells.", place=Place(self.name))
        if passed:
            titles = listed((grid.title for grid in passed), 9)
            found[0].notes.append(note("left_out", f"passed over {titles}, with no header.", place=Place(self.name)))
        return found

    def _grid(self, title: str, headers: list[str], line: int, frame: pl.DataFrame) -> Grid:
        frame = frame.with_columns(pl.col("line").replace(self._true_rows)) if self._true_rows else frame
        return Grid(headers, frame, replace(self._place(title), line=self._true_rows.get(line, line)), title)

    def _exact_scores(self, title: str, frame: pl.DataFrame, headers: list[str]) -> pl.DataFrame:
        """A number that is read as text keeps only nine decimals, so scores are read again as numbers."""
        for role, at in columns.roles_of(headers).items():
            if role in ("score", "distance"):
                numbers = self._load(title, "float").to_polars()[:, at].gather(frame["line"] - 1)
                frame = frame.with_columns(numbers.cast(pl.String).fill_null(frame[str(at)]).rename(str(at)))
        return frame


def _role_count(cells: list[str]) -> int:
    return sum(map(columns.is_known, cells))
