"""Going down a page: its headings, the names above them, the rows of results, and the rows that sum them up."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from searchjudge.formats.delimited import HEADER_WITHIN
from searchjudge.formats.handmade.cells import Page, Row
from searchjudge.formats.handmade.headings import Heading, Listing, heading_of
from searchjudge.formats.handmade.names import HEADER, SHEET, labelled, role_named_by
from searchjudge.formats.marks import is_mark
from searchjudge.formats.options import Options

LOOK_AHEAD = 40
_SUMS = (
    "totals? subtotal sum mean average avg count precision recall f1 measure number no p r map ap found "
    "retrieved rate hits"
)
_FILLERS = "of the at f score overall grand relevant results? hit links pages docs documents k relative"
_TOTAL = re.compile(
    rf"(?=.*\b({_SUMS.replace(' ', '|')})\b)(\b({f'{_SUMS} {_FILLERS}'.replace(' ', '|')})\b|[\W\d])+", re.I
)


@dataclass
class Block:
    """One list of results. `labels` are the names that stand over it, by where they stand."""

    page: Page
    heading: Heading
    listing: Listing
    line: int
    labels: dict[str, str]
    rows: list[Row] = field(default_factory=list)


class Scan:
    def __init__(self, page: Page, options: Options) -> None:
        self.page, self.blocks, self.totals = page, list[Block](), list[int]()
        self._heading: Heading | None = None
        self._open: list[Block] = []
        self._captions: list[Row] = []
        self._inherited: dict[tuple[int, str], str] = {}  # names that hold until another takes their place
        for at, row in enumerate(page.rows):
            if not self._heading and at > HEADER_WITHIN:
                break
            below = page.rows[at + 1 : at + LOOK_AHEAD]
            if self._heading and self._is_result(
                row, below, follows_on=at > 0 and page.rows[at - 1].line == row.line - 1
            ):
                self._add(row, below)
            elif self._heading and self._is_total(row):
                self.totals.append(row.line)
            elif heading := self._as_heading(row, below, options):
                self._start(heading, row.line)
            elif (
                not self._heading
                and row.has_address
                and self._captions
                and (heading := heading_of(None, [row, *below], options))
            ):
                self._start(heading, row.line)
                self._add(row, below)
            elif not row.has_address or not self._heading:
                self._captions.append(row)
        self.blocks = [block for block in self.blocks if block.rows]

    def _as_heading(self, row: Row, below: Sequence[Row], options: Options) -> Heading | None:
        below = (
            [each for each in below if each.has_address or len(each.filled) > 1]
            if below and not below[0].has_address
            else below
        )
        is_above_another = len(below) > 1 and not below[0].has_address and heading_of(below[0], below[1:], options)
        return None if is_above_another else heading_of(row, below, options)

    def _is_result(self, row: Row, below: Sequence[Row], *, follows_on: bool) -> bool:
        """A row that is a result but for a slip counts as one, so that the slip is reported."""
        assert self._heading is not None
        listings, filled = self._heading.listings, row.filled
        if any(row.cells[each.doc].address for each in listings):
            return True
        if self._is_total(row) or all(
            text.casefold() == self._heading.texts[at].casefold() for at, text in filled.items()
        ):
            return False
        if any(row.cells[each.roles["rank"]].count is not None for each in listings if "rank" in each.roles):
            return True
        docs = [row.cells[each.doc] for each in listings if each.doc in filled]
        if any(each.doc in filled and is_mark(filled.get(each.roles.get("grade", -1), "")) for each in listings):
            return not self._heading.has_links or not all(cell.is_number for cell in docs)
        named_once = {each.roles.get(role) for each in listings for role in ("run", "query")}
        if set(filled) <= named_once:  # a name on a row of its own, for the rows below it
            return bool(below) and not set(filled) & set(below[0].filled)
        if any("rank" in each.roles for each in listings) or any(map(role_named_by, filled.values())):
            return False
        return (
            bool(docs) and follows_on and not self._captions and (not self._heading.has_links or not docs[0].is_number)
        )

    def _is_total(self, row: Row) -> bool:
        assert self._heading is not None
        listings = self._heading.listings
        if row.has_address or any(
            row.cells[each.roles["rank"]].count is not None for each in listings if "rank" in each.roles
        ):
            return False
        words = [cell.text for cell in row.cells if cell.text and not cell.is_number]
        if not words and set(row.filled) <= {each.roles.get("query") for each in listings}:  # it found nothing
            return False
        if not words:  # bare sums under the marks
            return self._heading.has_links or not any(row.cells[each.doc].text for each in listings)
        summed = (re.sub(r"(?i)^total (for )?\w+$|^\w+ total$", "total", word) for word in words if not is_mark(word))
        return any(map(_TOTAL.fullmatch, summed)) and not any(
            role_named_by(word) for word in words[: len(words) == 1 and len(row.filled) == 1]
        )

    def _start(self, heading: Heading, line: int) -> None:
        self._heading, self._open = heading, []
        for listing in heading.listings:
            labels = {SHEET: self.page.title} | self._names_over(listing) | {HEADER: listing.name or ""}
            self._open.append(
                Block(self.page, heading, listing, line, {key: each for key, each in labels.items() if each})
            )
        self.blocks += self._open
        self._captions = []

    def _add(self, row: Row, below: Sequence[Row]) -> None:
        assert self._heading is not None
        if self._captions and not self._goes_on(row):
            self._start(self._heading, self._open[0].line)
        self._captions = []
        for block in self._open:
            roles = block.listing.roles
            if self._ends_list(block, row, below):
                self.totals.append(row.line)
            elif {block.listing.doc, roles.get("grade"), roles.get("run"), roles.get("query")} & set(row.filled):
                block.rows.append(row)

    def _ends_list(self, block: Block, row: Row, below: Sequence[Row]) -> bool:
        """Whether a figure stands under the last link of this list, with words or nothing in place of a link."""
        doc, grade = block.listing.doc, block.listing.roles.get("grade")
        if (
            not block.heading.has_links
            or not block.rows
            or row.cells[doc].address
            or (below and below[0].cells[doc].address)
        ):
            return False
        text, has_figure = row.cells[doc].text, grade is not None and row.cells[grade].is_number
        return bool(_TOTAL.fullmatch(text)) or row.cells[doc].is_number or (has_figure and not text)

    def _goes_on(self, row: Row) -> bool:
        """Whether the ranks count on past a remark, such as "Page 2"."""
        block, rank = self._open[0], self._open[0].listing.roles.get("rank")
        if rank is None or not block.rows:
            return False
        return (row.cells[rank].count or 0) - 1 == block.rows[-1].cells[rank].count

    def _names_over(self, listing: Listing) -> dict[str, str]:
        """From each caption, nearest first, the cell that stands over this list."""
        assert self._heading is not None
        level, listings = 0, self._heading.listings
        for row in reversed(self._captions):
            texts = labelled(row.filled)
            if len(texts) == len(listings) > 1:
                texts = dict([list(texts.items())[listings.index(listing)]])
            elif len(listings) > 1 and len(texts) > 1:
                texts = dict([each for each in texts.items() if each[0] <= max(listing.own)][-1:])
            for role, text in texts.values():
                self._inherited[listing.doc, role or f"caption {level}"] = text
                level += role is None
        return {key: text for (column, key), text in self._inherited.items() if column == listing.doc}
