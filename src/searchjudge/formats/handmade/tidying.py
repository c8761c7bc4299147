"""From the blocks on some pages to one table with a row for each result."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from searchjudge.data.headers import plain
from searchjudge.data.places import source_column
from searchjudge.errors import InputError, Note, Place, counted, listed, note, quoted, remedy
from searchjudge.formats import sheets
from searchjudge.formats.delimited import Grid
from searchjudge.formats.handmade.blocks import Block, Scan
from searchjudge.formats.handmade.cells import Page, Row
from searchjudge.formats.handmade.names import Naming
from searchjudge.formats.handmade.styled import colour_names
from searchjudge.formats.handmade.working import says_marks_are_negative
from searchjudge.formats.options import Reading
from searchjudge.formats.tables import Table

_HEADERS = {"run": "engine", "query": "query"}
_WORDS = {"run": "engines", "query": "queries"}


def table_in(name: str, pages: Sequence[Page], reading: Reading) -> Table | None:
    """None if the pages hold nothing that the ordinary reader would miss."""
    scans = [Scan(page, reading.options) for page in pages]
    blocks = [block for scan in scans for block in scan.blocks]
    if not blocks:
        return None
    names, colours = _names(name, blocks, reading), _colours(blocks)
    if len(blocks[0].heading.listings) > 1 and not names and not blocks[0].heading.has_links:
        return None  # rival columns of ids
    is_by_sheet = len(blocks) == len({block.page.title for block in blocks}) and len(_lacking(blocks)) < 2
    has_titles = any(row.cells[block.listing.doc].link for block in blocks for row in block.rows)
    is_plain = all(block.heading.is_plain for block in blocks) and not any(scan.totals for scan in scans)
    is_turned = says_marks_are_negative(pages)
    if is_plain and not is_turned and not colours and not has_titles and (not names or is_by_sheet):
        return None
    for block in blocks:
        named = {header for _, header in reading.options.named_columns}
        reading.matched_columns |= {each for each in named if plain(each) in map(plain, block.heading.texts)}
    tables = [sheets.table_of(name, [grid], reading) for grid in _grids(blocks, names, colours)]
    table = replace(
        tables[0],
        frame=pl.concat([each.frame for each in tables], how="diagonal_relaxed"),
        spelling=frozenset().union(*(each.spelling for each in tables)),
        notes=_notes(name, scans, names),
    )
    table.colours = list(dict.fromkeys(colours.values()))
    if is_turned:
        table.doubt = "a legend says that some mark means not relevant"
    elif colours and _are_bands(blocks, colours):
        table.doubt = "every other row is shaded"
    sheets.check_names(table)
    return table


def _lacking(blocks: Sequence[Block]) -> set[str]:
    return {role for role in _HEADERS if not any(role in block.listing.roles for block in blocks)}


def _names(file: str, blocks: Sequence[Block], reading: Reading) -> dict[str, list[str]]:
    wanted = {role for role in _lacking(blocks) if not reading.options.says_absent(role)}
    if not any(block.heading.has_links or "rank" in block.listing.roles or block.listing.name for block in blocks):
        return {}  # judgments, and not results
    docs = [
        {row.cells[block.listing.doc].address or row.cells[block.listing.doc].text for row in block.rows}
        for block in blocks
    ]
    naming = Naming([block.labels for block in blocks], docs, wanted, reading.options, file)
    reading.matched_columns |= naming.matched
    return naming.found


def _colour(block: Block, row: Row) -> list[str]:
    """The fills of a result's own cells."""
    return [colour for at in block.listing.own if (colour := row.cells[at].colour)]


def _colours(blocks: Sequence[Block]) -> dict[str, str]:
    """The name of each colour that marks results. One that fills whole lists, and nothing else, is decoration."""
    if any(row.filled.get(block.listing.roles.get("grade", -1)) for block in blocks for row in block.rows):
        return {}
    marking = set()
    for block in blocks:
        for column in block.listing.own:
            fills = {row.cells[column].colour for row in block.rows}
            marking |= fills if len(fills) > 1 else set()
    return colour_names(sorted(filter(None, marking)))


def _mark(block: Block, row: Row, colours: dict[str, str]) -> str | None:
    return next((colours[each] for each in _colour(block, row) if each in colours), None)


def _are_bands(blocks: Sequence[Block], colours: dict[str, str]) -> bool:
    """Whether every other row is shaded, as in a table's style."""
    marks = [[_mark(block, row, colours) for row in block.rows] for block in blocks]
    return all(len(each) > 5 and each[2:] == each[:-2] for each in marks)


def _grids(blocks: Sequence[Block], names: dict[str, list[str]], colours: dict[str, str]) -> list[Grid]:
    """Blocks that have the same headers go into one grid."""
    frames: dict[tuple[str, ...], list[tuple[Block, pl.DataFrame]]] = {}
    for at, block in enumerate(blocks):
        columns = _columns(block, colours)
        columns += [(_HEADERS[role], [each[at]] * len(block.rows)) for role, each in names.items()]
        if names and not {"rank", "score", "run", "query"} & set(block.listing.roles):  # the block is one list
            columns.append(("rank", [str(rank) for rank in range(1, len(block.rows) + 1)]))
        frame = pl.DataFrame([pl.Series(str(place), cells, pl.String) for place, (_, cells) in enumerate(columns)])
        frame = frame.with_columns(
            source=source_column(block.page.place), line=pl.Series([row.line for row in block.rows])
        )
        frames.setdefault(tuple(header for header, _ in columns), []).append((block, frame))
    grids = []
    for headers, parts in frames.items():
        first = parts[0][0]
        frame, place = pl.concat([frame for _, frame in parts]), replace(first.page.place, line=first.line)
        grids.append(Grid(list(headers), frame, place, separator=first.page.separator))
    return grids


def _columns(block: Block, colours: dict[str, str]) -> list[tuple[str, list[str | None]]]:
    listing, rows = block.listing, block.rows
    docs = [row.cells[listing.doc] for row in rows]
    others = {at: header for at, header in listing.others.items() if not colours or at != listing.roles.get("grade")}
    columns = [(header, [row.cells[at].text or None for row in rows]) for at, header in others.items()]
    if any(cell.link for cell in docs):
        for row, cell in zip(rows, docs, strict=True):
            if cell.text and not cell.address and (" " in cell.text or "." not in cell.text):
                problem = (
                    f"found {quoted(cell.text)}, which links to nothing, among links. Put its address in the cell."
                )
                raise InputError(problem, place=replace(block.page.place, line=row.line))
        if "title" not in listing.roles or listing.roles["title"] == listing.doc:
            columns.append(("title", [None if cell.text == cell.address else cell.text or None for cell in docs]))
    header = (
        "url" if block.heading.has_links else block.heading.texts[listing.doc] if block.heading.is_plain else "doc_id"
    )
    columns.append((header, [cell.address or cell.text or None for cell in docs]))
    return [*columns, ("grade", [_mark(block, row, colours) for row in rows])] if colours else columns


def _notes(name: str, scans: Sequence[Scan], names: dict[str, list[str]]) -> list[Note]:
    place, notes = Place(name), []
    if read := [
        f"{listed(dict.fromkeys(each), 6)} as {_WORDS[role]}" for role, each in names.items() if len(set(each)) > 1
    ]:
        notes.append(note("assumption", f"read {', and '.join(read)}.", place=place))
    if totals := sum(len(set(scan.totals)) for scan in scans):
        notes.append(note("left_out", f"passed over {counted(totals, 'row')} of totals.", place=place))
    for page in (scan.page for scan in scans if not scan.blocks):
        is_own_pool = re.search("(?i)pool|relevant", page.title)  # the student's list of what is marked elsewhere
        if sum(row.has_address for row in page.rows) > 2 and not is_own_pool:
            raise InputError(
                "this sheet holds links, but no header says what they are.",
                remedy(
                    "To read another sheet alone",
                    sheet=None,
                    choices=(each.page.title for each in scans if each.blocks),
                ),
                kind="missing",
                place=replace(page.place, line=page.rows[0].line),
            )
    if passed := [scan.page.title for scan in scans if not scan.blocks and scan.page.rows]:
        notes.append(note("left_out", f"passed over {listed(passed, 9)}, with no header.", place=place))
    return notes
