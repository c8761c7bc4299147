"""Files with one record a line and no quoting: TREC runs and qrels, MS MARCO's three columns, and their kin."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from searchjudge.data.arrays import in_threads
from searchjudge.errors import InputError, Note, Place, counted, note, quoted
from searchjudge.formats import marks, values
from searchjudge.formats.files import BOM, Source, unix_lines
from searchjudge.formats.layouts import Layout
from searchjudge.formats.options import Reading

_NUMBERS = {"rank": pl.Int32, "score": pl.Float64, "grade": pl.Float64}


@dataclass
class _Parsed:
    frame: pl.DataFrame  # a column for each role; `line` counts from the start of the block
    lines: int
    comments: int = 0


class Records:
    """A file's records. One parser reads every block; an untidy block is tidied for it first."""

    def __init__(self, source: Source, layout: Layout, reading: Reading) -> None:
        self.source, self.layout, self.reading = source, layout, reading

    def parse(self, data: bytes, offset: int, roles: list[str]) -> _Parsed:
        data = data.removeprefix(BOM)
        if offset == 0 and self.layout.skip:
            data = b"\n" * self.layout.skip + unix_lines(data).split(b"\n", self.layout.skip)[-1]
        frame = self._tidy(data, roles)
        return self._untidy(data, offset, roles) if frame is None else _Parsed(frame, len(frame))

    def _split(self, data: bytes, separator: str, width: int, types: dict[int, Any]) -> pl.DataFrame:
        return pl.read_csv(
            data,
            has_header=False,
            separator=separator,
            quote_char=None,
            schema={str(at): types.get(at, pl.String()) for at in range(width)},
            columns=sorted(types),
            missing_columns="insert",
            extra_columns="ignore",
            raise_if_empty=False,
        ).rechunk()

    def _tidy(self, data: bytes, roles: list[str]) -> pl.DataFrame | None:
        """The records, if every line has exactly the expected fields with one separator between them."""
        layout, separator = self.layout, self.layout.separator
        others = {" ": b"\t", "\t": b" "}.get(separator, b' "') + b"\0"
        if any(byte in data for byte in others) or (BOM[:1] in data and BOM in data) or self.reading.options.grades:
            return None
        types = {layout.roles[role]: _NUMBERS.get(role, pl.String)() for role in roles}
        try:
            frame = self._split(data, separator, layout.width, types)
        except pl.exceptions.PolarsError:
            return None
        frame = pl.DataFrame({role: frame[str(layout.roles[role])] for role in roles})
        separators = np.count_nonzero(np.frombuffer(data, np.uint8) == ord(separator))
        if separators != len(frame) * (layout.width - 1) or any(column.has_nulls() for column in frame):
            return None
        if any(not np.isfinite(frame[role].to_numpy()).all() for role in roles if role in ("score", "grade")):
            return None
        if b"#" in data and frame["query"].str.starts_with("#").any():
            return None
        return frame

    def _untidy(self, data: bytes, offset: int, roles: list[str]) -> _Parsed:
        layout, separator = self.layout, self.layout.separator
        data = unix_lines(data)
        if not data.isascii() or b"\0" in data:
            try:
                self.source.decode(data)
            except InputError:
                self.source.decode(data, self.source.lines_before(offset))
        by_blanks = separator == " " or (separator == "\t" and not layout.spaced_ids)
        if by_blanks:
            data, separator = _single_spaced(data), " "
        width = layout.width + 1
        cells = self._split(data, separator, width, dict.fromkeys(range(width), pl.String()))
        if not by_blanks:
            cells = cells.select(pl.all().str.strip_chars().str.replace(r'^"([^"]*)"$', "$1").replace("", None))
        comment = cells["0"].str.starts_with("#").fill_null(False)
        lines, comments = len(cells), int(comment.sum())
        cells = cells.with_row_index("line", 1).filter(~comment & pl.any_horizontal(pl.exclude("line").is_not_null()))

        def where(row: int) -> Place:
            return Place(self.source.name, self.source.lines_before(offset) + cells["line"][row])

        self._check_fields(cells, where)
        frame = {"line": cells["line"]}
        for role in roles:
            column = cells[str(layout.roles[role])]
            if role == "grade":
                column = marks.grades(column, self.reading, where, separator == ";")
            elif role in _NUMBERS:
                column = values.numbers(column, role, where, separator == ";")
            frame[role] = column
        return _Parsed(pl.DataFrame(frame), lines, comments)

    def _check_fields(self, cells: pl.DataFrame, where: values.Where) -> None:
        """A missing field means a cut line. A spare number means that an id held a space, and the rest has shifted."""
        layout = self.layout
        needed = [str(at) for role, at in layout.roles.items() if role != "grade" or layout.separator == " "]
        spare = cells[str(layout.width)]
        shifted = spare.is_not_null()
        if "tag" in layout.roles:
            tag = cells[str(layout.roles["tag"])]
            shifted &= tag.cast(pl.Float64, strict=False).is_not_null() & (tag != layout.tag)
        elif layout.width > 3:
            shifted &= spare.cast(pl.Float64, strict=False).is_not_null()
        joined = spare.is_in(["Q0", "q0", "0"] if "grade" in layout.roles else ["Q0", "q0"]).fill_null(False) & (
            layout.width > 3
        )
        shifted |= joined
        short = cells.select(pl.any_horizontal(pl.col(needed).is_null())).to_series()
        if (bad := (short | shifted).arg_true()).len():
            found = " ".join(filter(None, cells.row(bad[0])[1:]))
            cause = "It may have been cut short" if short[bad[0]] else "An id may hold a space"
            cause = "Two files may have been joined with no line break" if joined[bad[0]] else cause
            names = ", ".join(sorted(layout.roles, key=layout.roles.__getitem__))
            raise InputError(
                f"expected {layout.width} fields ({names}) but found {quoted(found)}. {cause}; correct the line.",
                place=where(bad[0]),
            )

    def pieces(self, whole_queries: bool = False) -> Iterator[tuple[bytes, int]]:
        """Blocks with their offsets, cut between two queries if asked."""
        offset = 0
        for block in self.source.blocks(partial(_query_of, self.layout) if whole_queries else None):
            yield block, offset
            offset += len(block)

    def table(self, roles: list[str] | None = None) -> tuple[pl.DataFrame, list[Note]]:
        """All records with their line numbers, and notes."""
        frames, before, comments = [], 0, 0
        for part in in_threads(lambda piece: self.parse(*piece, roles or list(self.layout.roles)), self.pieces()):
            line = pl.col("line") if "line" in part.frame.columns else pl.int_range(1, part.lines + 1)
            frames.append(part.frame.select(pl.exclude("line"), line=line.cast(pl.Int64) + before))
            before, comments = before + part.lines, comments + part.comments
        return pl.concat(frames, how="vertical_relaxed"), self.comment_note(comments)

    def comment_note(self, comments: int) -> list[Note]:
        skipped = f"skipped {counted(comments, 'comment line')}."
        return [note("left_out", skipped, place=Place(self.source.name))] if comments else []


def _single_spaced(data: bytes) -> bytes:
    """With one space between fields, and none around them."""
    codes = np.frombuffer(data.replace(b"\t", b" "), np.uint8)
    gap = (codes == 32) | (codes == 10)
    spare = (codes == 32) & np.append(True, gap[:-1])
    codes = codes[~spare] if spare.any() else codes
    trailing = (codes[:-1] == 32) & (codes[1:] == 10)
    return (codes[np.append(~trailing, True)] if trailing.any() else codes).tobytes()


def _query_of(layout: Layout, line: bytes) -> object:
    separator = None if layout.separator in " \t" and not layout.spaced_ids else layout.separator.encode()
    return line.split(separator)[layout.roles["query"] :][:1]
