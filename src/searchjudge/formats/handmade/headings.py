"""What the columns of a hand-made table hold, where one header may span the lists of several engines."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations, takewhile

from searchjudge.data import headers as known
from searchjudge.data.headers import is_among, plain
from searchjudge.formats.columns import is_id
from searchjudge.formats.handmade.cells import Cell, Row
from searchjudge.formats.handmade.names import role_named_by
from searchjudge.formats.handmade.working import working_columns
from searchjudge.formats.marks import is_mark
from searchjudge.formats.options import Options

_SHARED = ("rank", "query", "query_text", "need", "run")  # one such column may serve every list
_OWN = ("rank", "grade", "title", "text", "note", "score")


@dataclass
class Listing:
    """The columns of one list of results: `doc`, and each other column with the header to read it by."""

    doc: int
    name: str | None = None
    others: dict[int, str] = field(default_factory=dict)
    roles: dict[str, int] = field(default_factory=dict)
    own: list[int] = field(default_factory=list)  # those that no other list shares


@dataclass(frozen=True)
class Heading:
    listings: list[Listing]
    texts: list[str]
    has_links: bool
    is_plain: bool  # an ordinary header, which the ordinary reader would take the same way


def _role(header: str, options: Options) -> tuple[str | None, str | None]:
    """A header's role, and any name in it, as in "Google URL" or "Relevant (Bing)"."""
    for role, given in options.named_columns:
        if plain(given) == plain(header):
            return "doc" if role == "url" else role, header if role == "doc" else None
    words = re.findall(r"[^\s_:()\[\]-]+", header)
    cuts = [(header, remark[1] if (remark := re.search(r"[(\[](.+)[)\]]", header)) else None)]
    cuts += [(words[-1], " ".join(words[:-1])), (words[0], " ".join(words[1:]))] if 2 <= len(words) <= 5 else []
    for at, (word, name) in enumerate(cuts):
        for role in ("doc", *_OWN) if at else ("title", *known.BY_ROW):
            if is_among(word, *known.BY_ROW[role]) and not (role == "doc" and is_among(word, "title")):
                return role, name and name.removesuffix("'s")
    return None, header or None


def heading_of(row: Row | None, below: Sequence[Row], options: Options) -> Heading | None:
    """The heading that this row is, if any. With no row, the one that the rows `below` imply."""
    if not below or (row and (row.has_address or any(cell.is_number for cell in row.cells))):
        return None
    texts = [cell.text for cell in row.cells] if row else [""] * len(below[0].cells)
    roles, names = map(list, zip(*(_role(text, options) for text in texts), strict=True))
    body = [
        below[0],
        *takewhile(lambda each: each.has_address or any(cell.is_number for cell in each.cells), below[1:]),
    ]
    columns = [[each.cells[at] for each in body if each.cells[at].text] for at in range(len(texts))]
    working = set[int]()
    if any(cell.address for cells in columns for cell in cells):
        named = {plain(header) for _, header in options.named_columns}
        results = [each for each in body if each.has_address]
        listed = [[each.cells[at] for each in results if each.cells[at].text] for at in range(len(texts))]
        working = {at for at in working_columns(texts, listed, len(results)) if plain(texts[at]) not in named}
        working -= {at for at, role in enumerate(roles) if role in ("query", "rank") and at not in _after_gap(texts)}
    for at in working:
        texts[at], roles[at], names[at], columns[at] = "", None, None, []
    docs = _doc_columns(texts, roles, names, columns, options)
    has_links = any(cell.address for at in docs for cell in columns[at][:3])
    if not docs or (not has_links and len(set(filter(None, roles)) | {"doc"}) < 2 and len(docs) < 2):
        return None
    if row and len(docs) == 1 and not any(roles) and not working:  # a name above its links
        return None
    said = list(roles)
    for at, cells in enumerate(columns):
        if at not in docs and cells and not roles[at] and is_among(texts[at] or "no", "no nr number num"):
            roles[at] = _by_content(cells, said)
    if row is None and any(cells and not roles[at] and at not in docs for at, cells in enumerate(columns)):
        return None
    listings = [Listing(at, names[at], own=[at]) for at in docs]
    if (
        len(docs) > 1
        and not has_links
        and all(map(is_id, (texts[at] for at in docs)))
        and len({texts[at] for at in docs}) > 1
        and "grade" not in roles
    ):
        return None  # rivals, such as "doc id" and "docid"
    if len(docs) > 1 and not _share_out(listings, roles, names):
        return None
    if len(docs) == 1:
        _keep_all(listings[0], texts, roles, said)
        listings[0].own = [at for at in listings[0].own if at not in working]
    is_plain = (
        len(docs) == 1
        and said[docs[0]] in ("doc", "title")
        and roles == said
        and not working
        and is_among(texts[docs[0]], *known.BY_ROW["doc"])
    )
    return Heading(listings, texts, has_links, is_plain)


def _after_gap(texts: list[str]) -> range:
    gaps = [at for at in range(1, len(texts)) if not texts[at] and texts[at - 1]]
    return range(gaps[0], len(texts)) if gaps else range(0)


def _doc_columns(
    texts: list[str], roles: list[str | None], names: list[str | None], columns: list[list[Cell]], options: Options
) -> list[int]:
    def linked(candidates: list[int]) -> list[int]:
        return [at for at in candidates if any(cell.address for cell in columns[at][:3])]

    everywhere = range(len(texts))
    given = [plain(header) for role, header in options.named_columns if role in ("doc", "url")]
    if named := [at for at in everywhere if plain(texts[at]) in given]:
        return named
    unheaded = linked([at for at in everywhere if not texts[at]])
    for tier in known.BY_ROW["doc"][:-1]:
        exact = [at for at in everywhere if is_among(texts[at], tier) and roles[at] == "doc"]
        if exact and tier == known.URLS and not linked(exact) and len(unheaded) == len(exact) == 1:
            roles[exact[0]] = "title"  # and the addresses stand beside the titles
            return unheaded
        is_vague = tier not in known.BY_ROW["doc"][:4] and linked(list(everywhere))  # such as "Result" over 1, 2, 3
        if exact and not (
            is_vague and all(cell.is_number or is_mark(cell.text) for at in exact for cell in columns[at])
        ):
            return exact
    compound = [at for at in everywhere if roles[at] == "doc" and names[at]]
    unknown = [at for at in everywhere if roles[at] is None and (texts[at] or not any(texts))]
    titles = [at for at in everywhere if roles[at] == "title"]
    if found := linked(sorted(compound + unknown)) or linked(titles) or unheaded[: len(unheaded) == 1]:
        return found
    # Without links, only names of engines, or ids that come again from column to column, show several lists.
    worded = [at for at in sorted(compound + unknown) if texts[at] and len({cell.text for cell in columns[at]}) > 2]
    engines = [at for at in worded if role_named_by(names[at] or "") == "run"]
    ids = [{cell.text for cell in columns[at] if not is_mark(cell.text)} for at in worded]
    if len(worded) > 1 and (engines or ("rank" in roles and any(a & b for a, b in combinations(ids, 2)))):
        return worded
    return titles if "rank" in roles or "grade" in roles else []


def _by_content(cells: list[Cell], said: list[str | None]) -> str | None:
    """The role of a column that has no header to speak of."""
    counts = [cell.count for cell in cells[:3]]
    if "rank" not in said and counts == list(range(1, len(counts) + 1)) and len(counts) > 1:
        return "rank"
    return "grade" if "grade" not in said and all(is_mark(cell.text) for cell in cells[:-1] or cells) else None


def _keep_all(listing: Listing, texts: list[str], roles: list[str | None], said: list[str | None]) -> None:
    for at, (text, role) in enumerate(zip(texts, roles, strict=True)):
        if at == listing.doc:
            continue
        listing.own.append(at)
        if not (text or role):
            continue
        is_implied = role != said[at] or (listing.name and listing.name in text)
        listing.others[at] = role if role and (is_implied or role == "title") else text
        if role and (is_implied or role in _SHARED or is_among(text, *known.BY_ROW.get(role, ()))):
            listing.roles.setdefault(role, at)


def _share_out(listings: list[Listing], roles: list[str | None], names: list[str | None]) -> bool:
    """Give each list its columns. False if some column could belong to more than one."""
    for role in {*_SHARED, *_OWN} & set(roles):
        found = [at for at, each in enumerate(roles) if each == role and at not in (one.doc for one in listings)]
        by_name = [[each for each in listings if names[at] and plain(names[at]) == plain(each.name)] for at in found]
        if all(len(each) == 1 for each in by_name):
            owners = by_name
        elif len(found) == len(listings):
            owners = [[each] for each in listings]
        elif role in _SHARED:  # each serves the lists from it to the next
            ends = [*found[1:], len(roles)]
            owners = [
                [each for each in listings if at < each.doc < end or len(found) == 1]
                for at, end in zip(found, ends, strict=True)
            ]
        elif role == "grade" and (
            len(found) > len(listings) or found[0] < listings[0].doc or found[0] > listings[-1].doc
        ):
            return False
        else:
            owners = [[each for each in listings if each.doc < at][-1:] for at in found]
        for at, own in zip(found, owners, strict=True):
            for listing in own:
                listing.others[at], listing.roles[role] = role, at
                if len(own) == 1:
                    listing.own.append(at)
    return True
