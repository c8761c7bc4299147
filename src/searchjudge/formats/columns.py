"""Which column of a table plays which role, going by its header."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache

from searchjudge.data import headers as known
from searchjudge.data.headers import Names, is_among, plain
from searchjudge.errors import InputError, Place, listed, remedy
from searchjudge.formats.options import ABSENT, DEFAULTS, Options, Reading

Roles = dict[str, int]  # each role's column

LISTS = ("retrieved", "gold", "ids")
_DECISIVE = ("query", "doc", "run", "rank", "score", "grade")  # the wrong column for one of these changes the numbers
_KNOWN = {name for tiers in (*known.BY_ROW.values(), *known.BY_QUERY.values()) for name in " ".join(tiers).split()}


def is_url(header: str) -> bool:
    return is_among(header, known.URLS)


def is_known(header: str) -> bool:
    return plain(header) in _KNOWN


def is_id(header: str) -> bool:
    return is_among(header, known.DOC_NUMBER, known.DOC_IDS)


def names_queries(header: str) -> bool:
    return is_among(header, known.QUERY_IDS, known.QUERY_TEXTS)


def is_quepids(cells: Sequence[str]) -> bool:
    return {"Case ID", "Query Text", "Doc ID"} <= set(cells)


class Header:
    """A table's headers. Under those in `lists` the cells are lists, and under `marks` they look like grades."""

    def __init__(
        self,
        cells: Sequence[str],
        options: Options = DEFAULTS,
        *,
        lists: Collection[str] = (),
        marks: Collection[str] = (),
    ) -> None:
        self.cells, self._lists, self._marks = cells, lists, marks
        self._plain = [plain(cell) for cell in cells]
        self.matched = {role: header for role, header in options.named_columns if plain(header) in self._plain}
        self._absent = {role for role, header in options.named_columns if header == ABSENT}
        self.named = [header for _, header in options.named_columns if plain(header) in self._plain]
        if sum(role == "grade" and header in self.named for role, header in set(options.named_columns)) > 1:
            self._absent.add("grade")  # each is one rater's
            del self.matched["grade"]
        self._given = {
            role: list(cells).index(header) if header in cells else self._plain.index(plain(header))
            for role, header in self.matched.items()
        }
        if "url" in self._given and not any(map(is_id, cells)):
            self._given.setdefault("doc", self._given["url"])
        if is_quepids(cells):
            for role, name in known.QUEPID.items():
                if name in self._plain and role not in self._absent:
                    self._given.setdefault(role, self._plain.index(name))
                self._absent.add(role)
        if "q0" in self._plain and "tag" in self._plain:
            self._given.setdefault("run", self._plain.index("tag"))

    def roles(self, place: Place | None = None) -> Roles:
        """The column of each role. Given the header's place, two columns that could play one role are an error."""
        roles = self._assign(known.BY_QUERY if self._has_row_for_each_query() else known.BY_ROW, place)
        is_guess = "grade" in roles and "grade" not in self._given and self._plain[roles["grade"]] == "relevancescore"
        if is_guess and not {"rank", "score"} & set(roles):
            roles["score"] = roles.pop("grade")  # as a score, it serves for a run and for judgments alike
        return roles

    def _assign(self, names: Names, place: Place | None = None) -> Roles:
        roles = dict(self._given)
        for role, tiers in names.items():
            if role in roles or role in self._absent:
                continue
            found = self._candidates(tiers, taken=roles.values())
            if role == "grade" and len(found) == 1 and self._plain[found[0]] == "rating":  # it may be a product's stars
                found += self._candidates(tiers[1:], taken=roles.values())
            if len(found) > 1 and place and role in _DECISIVE:
                rivals = list(dict.fromkeys(self.cells[at] for at in found))
                if len(rivals) == 1:
                    problem = f"several columns are headed {listed(rivals)}. Keep one {role} column for each list."
                    raise InputError(problem, kind="ambiguous", place=place)
                raise InputError(
                    f"the columns {listed(rivals)} could each be the {role}.",
                    *(remedy(f"If it is {each}", columns={role: each}) for each in rivals[:3]),
                    kind="ambiguous",
                    place=place,
                )
            if found:
                roles[role] = found[0]
        return roles

    def _candidates(self, tiers: Sequence[str], taken: Collection[int]) -> list[int]:
        """The free columns of the best tier that has any."""
        for tier in map(str.split, tiers):
            if found := [at for at, name in enumerate(self._plain) if name in tier and at not in taken]:
                return found
        return []

    def _has_row_for_each_query(self) -> bool:
        """Whether cells hold lists of documents. Headers such as "results" and "relevant" occur in both layouts."""
        if {"retrieved", "gold"} & set(self._given):
            return True
        by_query = self._assign(known.BY_QUERY)
        holders = [self.cells[by_query[role]] for role in LISTS if role in by_query]
        if any(header in self._lists for header in holders):
            return True
        return any(plain(header) != "relevant" for header in holders) and not self._has_one_document_a_row()

    def _has_one_document_a_row(self) -> bool:
        by_row = self._assign(known.BY_ROW)
        names_one = any(is_id(cell) or is_among(cell, known.URLS, known.OTHER_IDS) for cell in self.cells)
        if names_one or "doc" in self._given or "rank" in by_row:
            return True
        if "doc" not in by_row or not is_among(self.cells[by_row["doc"]], known.ONE_OR_A_LIST):
            return False
        grade = self.cells[by_row["grade"]] if "grade" in by_row else None
        return "score" in by_row or (grade is not None and (plain(grade) != "relevant" or grade in self._marks))


def roles_of(cells: Sequence[str], options: Options = DEFAULTS) -> Roles:
    """The likeliest roles, for a first look at a table."""
    return Header(cells, options).roles()


def assign_roles(
    cells: Sequence[str], reading: Reading, place: Place, *, lists: Collection[str] = (), marks: Collection[str] = ()
) -> Roles:
    """The roles by which a table is read."""
    header = Header(cells, reading.options, lists=lists, marks=marks)
    reading.matched_columns.update(header.named)
    return header.roles(place)


def is_header(cells: Sequence[str], options: Options = DEFAULTS) -> bool:
    """Whether a row names a column of documents and at least one other role."""
    if not options.columns and not any(map(is_known, cells)):
        return False
    roles = roles_of(cells, options)
    return len(set(roles.values())) >= 2 and bool({"doc", *LISTS} & set(roles))


@cache
def _columns(keys: tuple[str, ...], fields: tuple[tuple[str, tuple[str, ...]], ...]) -> dict[str, str]:
    spelled = {plain(str(key).removeprefix("+")): key for key in reversed(keys)}
    found = {field: next((spelled[name] for name in names if name in spelled), None) for field, names in fields}
    return {field: key for field, key in found.items() if key is not None}


def columns_among(keys: Iterable[str], fields: Names) -> dict[str, str]:
    """The key that holds each field."""
    return _columns(tuple(keys), tuple((field, tuple(names)) for field, names in fields.items()))
