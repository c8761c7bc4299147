"""A sheet as a person sees it."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from searchjudge.errors import Place
from searchjudge.formats.delimited import FORMULA
from searchjudge.formats.files import Source

MOST_ROWS, MOST_COLUMNS = 20_000, 500  # nobody lays out more by hand
MOST_BYTES = 1 << 20

HYPERLINK = re.compile(
    r'=\s*HYPERLINK\(\s*(?:"([^"]*)"|\$?([A-Z]+)\$?(\d+))\s*(?:[,;]\s*(?:"(.*)"|.*?))?\s*\)$', re.I | re.S
)
_ADDRESS = re.compile(r"(https?://|www\.)\S+( \S+)*|([\w-]+\.)+[a-z]{2,}/\S*", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"#?(\d+)(\.0?|st|nd|rd|th)?", re.IGNORECASE)


@dataclass(frozen=True)
class Cell:
    text: str = ""
    link: str | None = None
    colour: str | None = None  # as RRGGBB

    @cached_property
    def address(self) -> str | None:
        """Where it leads. A whole address in the text wins, since editing a cell leaves its old link behind."""
        is_whole = self.text.lower().startswith(("http://", "https://")) and not self.text.endswith(("...", "…"))
        if self.link and not is_whole:
            return self.link
        return self.text if _ADDRESS.fullmatch(self.text) else None

    @property
    def count(self) -> int | None:
        found = _WHOLE_NUMBER.fullmatch(self.text)
        return int(found[1]) if found else None

    @cached_property
    def is_number(self) -> bool:
        return self.count is not None or bool(re.fullmatch(r"[-+\d.,/=% ]*\d[.,%]?|#[A-Z/0]+[!?]", self.text))


@dataclass(frozen=True)
class Row:
    line: int
    cells: Sequence[Cell]

    @cached_property
    def filled(self) -> dict[int, str]:
        return {at: cell.text for at, cell in enumerate(self.cells) if cell.text}

    @cached_property
    def has_address(self) -> bool:
        return any(cell.address for cell in self.cells if cell.text)


@dataclass(frozen=True)
class Page:
    """The rows that hold anything, all of one length."""

    title: str
    place: Place
    rows: list[Row]
    separator: str = ""

    @classmethod
    def of(cls, title: str, place: Place, rows: Iterable[tuple[int, list[Cell]]], separator: str = "") -> "Page":
        kept = [(line, cells) for line, cells in rows if any(cell.text for cell in cells)]
        texts = max((at + 1 for _, cells in kept for at, cell in enumerate(cells) if cell.text), default=0)
        # A fill may stand for a mark in an empty column near the rest, but not far off.
        fills = (at + 1 for _, cells in kept for at, cell in enumerate(cells[: texts + 10]) if cell.colour)
        width = max([texts, *fills])
        return cls(title, place, [Row(line, (cells + [Cell()] * width)[:width]) for line, cells in kept], separator)


def typed(text: str) -> Cell:
    text = text.strip()
    if (formula := HYPERLINK.match(text)) and formula[1]:
        return Cell((formula[4] or formula[1]).replace('""', '"'), formula[1])
    return Cell(text[1:] if re.match(f"'{FORMULA}", text) else text)


def page_of_text(source: Source) -> Page | None:
    """A small file of separated values, unless its quotes are amiss."""
    with source.open() as stream:
        if len(stream.read(MOST_BYTES + 1)) > MOST_BYTES:
            return None
    lines = [line for line in source.head[:100] if line.strip()]
    separator = max("\t;,", key=lambda mark: sum(mark in line for line in lines))
    if 3 * sum(separator in line for line in lines) < len(lines):  # a comma here and there belongs to the text
        separator = "\x1f"
    reader = csv.reader(io.StringIO(source.text().decode()), delimiter=separator, skipinitialspace=True, strict=True)
    rows, line = [], 1
    try:
        for cells in reader:
            if not (cells and re.match("sep=|# ", cells[0])):
                rows.append((line, list(map(typed, cells[:MOST_COLUMNS]))))
            line = reader.line_num + 1
    except csv.Error:
        return None
    return Page.of("", Place(source.name), rows, separator)
