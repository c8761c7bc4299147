"""Which of the names on a sheet are engines, and which are queries."""

import re
from collections.abc import Mapping, Sequence

from searchjudge.data.headers import ENGINE_NAMES, ENGINE_WORDS, QUERY_WORDS
from searchjudge.errors import InputError, Place, listed, remedy
from searchjudge.formats.options import Options, for_file

SHEET, HEADER, FILE = "sheets", "columns", "files"  # where a name may stand, besides in a caption

_ENGINE = re.compile(rf"(?<![^\W_])({'|'.join(ENGINE_NAMES)})(?![^\W_])(\.com| search| scholar)?", re.IGNORECASE)
_NUMBERED_ENGINE = re.compile(rf"(?<![^\W_])({ENGINE_WORDS})[\s_]*(\d+|[a-z])(?![^\W_])", re.IGNORECASE)
_NUMBERED_QUERY = re.compile(rf"(?<![^\W_])(?:q|{QUERY_WORDS})[\s_#.]*(?:no\.?\s*)?(\d+)(?![^\W_])", re.IGNORECASE)
_SAYS = {
    "run": re.compile(rf"({ENGINE_WORDS})\s*[:=]\s*(.*)", re.I | re.S),
    "query": re.compile(rf"({QUERY_WORDS})\s*[:=]\s*(.*)", re.I | re.S),
}
_EDGES = " \t-\N{EN DASH}\N{EM DASH}_:;,|/()[]\"'\N{LEFT DOUBLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}"

Labels = Mapping[str, str]


def labelled(cells: Mapping[int, str]) -> dict[int, tuple[str | None, str]]:
    """A caption's cells, each with its role if it says so, as "Query: tea" does, or "Query" beside "tea"."""
    found, left = {}, list(cells.items())
    while left:
        at, text = left.pop(0)
        said = ((role, pattern.fullmatch(text) or pattern.fullmatch(f"{text}:")) for role, pattern in _SAYS.items())
        role, match = next((each for each in said if each[1]), (None, None))
        value = match[2].removesuffix(":") if match else text
        if match and not value and left:
            value = left.pop(0)[1]
        if value:
            found[at] = role, value.strip(_EDGES) if role else value
    return found


def parts_of(name: str) -> dict[str, str]:
    """The engine and the query that a name plainly holds, as "Google Q1" and "Query 2: tea" do."""
    engine = _ENGINE.search(name) or _NUMBERED_ENGINE.search(name)
    if query := _NUMBERED_QUERY.search(name):
        before, after = name[: query.start()].strip(_EDGES), name[query.end() :].strip(_EDGES)
        is_text = name[query.end() :].lstrip().startswith(":") or not engine
        run = before or ("" if is_text else after)
        return {"query": query[0], "number": str(int(query[1])), "after": after} | ({"run": run} if run else {})
    if not engine:
        return {}
    rest = re.sub(
        r"(?i)^(search )?results?\b( (for|from|of))?|\btop \d+$",
        "",
        (name[: engine.start()] + name[engine.end() :]).strip(_EDGES),
    )
    return {"run": engine[0], "rest": rest.strip(_EDGES)}


def role_named_by(name: str) -> str | None:
    """The role of a name that is an engine or a query and little else."""
    parts, said = parts_of(name), labelled({0: name}).get(0, (None, ""))[0]
    return said or (
        "query" if "query" in parts else "run" if "run" in parts and len(parts["rest"].split()) < 2 else None
    )


class Naming:
    """For each block, its engine and its query, where the tables have no column for them."""

    def __init__(
        self, labels: Sequence[Labels], docs: Sequence[set[str]], wanted: set[str], options: Options, file: str
    ) -> None:
        self._docs, self._wanted, self._file = docs, wanted, file
        self.found: dict[str, list[str]] = {}
        self.matched: set[str] = set()
        places = dict.fromkeys(key for each in labels for key in each)
        names = {place: [each.get(place, "") for each in labels] for place in places}
        for role, where in options.named_columns:
            for place in names:
                if role in wanted and where == _kind(place) and role not in self.found and _varies(names[place]):
                    self.found[role] = names[place]
                    self.matched.add(where)
        self._take_plain_names({place: each for place, each in names.items() if all(each)})
        # A name that stands over several of the lists that are told apart so far tells them apart no further.
        for place, each in sorted(names.items(), key=lambda item: (item[0] != HEADER, len(set(item[1])))):
            if _varies(each) and not self._follow_from_found(each) and self._free:
                self._take_other_names(place, each)

    @property
    def _free(self) -> set[str]:
        return {role for role in self._wanted if not _varies(self.found.get(role, []))}

    def _offer(self, role: str, names: list[str], *, even_if_alone: bool = False) -> None:
        if role in self._free and (_varies(names) or (even_if_alone and role not in self.found)):
            self.found[role] = names

    def _take_plain_names(self, names: Mapping[str, list[str]]) -> None:
        for place, each in names.items():
            parts = list(map(parts_of, each))
            if place in _SAYS:
                self._offer(place, each, even_if_alone=place == "query")
            elif all("query" in part for part in parts):
                spelled = {part["number"]: part["query"] for part in reversed(parts)}  # "Q1" and "Query 1" are one
                self._offer("query", [spelled[part["number"]] for part in parts])
                runs = [part.get("run") or part["after"] for part in parts]
                if all(runs) and not self._follow_from_found(runs):
                    self._offer("run", runs)
            elif (
                all("run" in part for part in parts)
                and all(part.get("rest") for part in parts)
                and len(self._free) == 2
                and _cross([part["run"].casefold() for part in parts], [part["rest"] for part in parts])
            ):
                self._offer("run", [part["run"] for part in parts])
                self._offer("query", [part["rest"] for part in parts])
            elif any(role_named_by(name) == "run" for name in each):
                self._offer(
                    "run",
                    [part["run"] if part.get("rest") == "" else name for name, part in zip(each, parts, strict=True)],
                )

    def _follow_from_found(self, names: Sequence[str]) -> bool:
        keys = list(zip(*self.found.values(), strict=True)) or [()] * len(names)
        return len(set(zip(keys, names, strict=True))) == len(set(keys))

    def _take_other_names(self, place: str, names: list[str]) -> None:
        if not all(names):
            return  # the lists that nothing tells apart will clash, and be reported
        if len(self._free) == 2 and (halves := self._halves(names)):
            for each in halves:
                self._take_other_names(place, each)
            return
        shares = self._share_documents(names)
        if len(self._free) == 1:
            (role,) = self._free
        elif place == HEADER and (shares or not _sound_like_queries(names)):
            role = "run"
        elif not shares and (_sound_like_queries(names) or role_named_by(self._file) == "run"):
            role = "query"
        elif shares and not _sound_like_queries(names):
            role = "run"
        else:
            raise InputError(
                f"{listed(dict.fromkeys(names))} could name engines or queries.",
                remedy("If they are engines", columns=for_file(self._file, run=_kind(place))),
                remedy("If they are queries", columns=for_file(self._file, query=_kind(place))),
                kind="ambiguous",
                place=Place(self._file),
            )
        self.found[role] = names

    def _halves(self, names: list[str]) -> tuple[list[str], list[str]] | None:
        """Names such as "Alpha tea" and "Beta tea", in which each first part goes with each second."""
        for pattern in (r"(.+?)\s*[-\N{EN DASH}:|,/_]\s*(.+)", r"(\S+)\s+(.+)", r"(.+)\s+(\S+)"):
            cuts = [re.fullmatch(pattern, name) for name in names]
            first, second = ([cut[at] for cut in cuts if cut] for at in (1, 2))
            if all(cuts) and _cross(first, second):
                return first, second
        return None

    def _share_documents(self, names: list[str]) -> bool:
        """Whether a fair part of what is listed under one name is under another too, as among engines."""
        held: dict[str, set[str]] = {}
        for name, docs in zip(names, self._docs, strict=True):
            held.setdefault(name, set()).update(docs)
        listings = sum(map(len, held.values()))
        return listings - len(set().union(*held.values())) >= max(0.04 * listings, 1)


def _kind(place: str) -> str:
    """What the `columns` option calls the names that stand there."""
    return place if place in (SHEET, HEADER, FILE) else "blocks"


def _varies(names: Sequence[str]) -> bool:
    return len(set(names)) > 1


def _cross(first: Sequence[str], second: Sequence[str]) -> bool:
    pairs = len(set(zip(first, second, strict=True)))
    return _varies(first) and _varies(second) and pairs > max(len(set(first)), len(set(second)))


def _sound_like_queries(names: Sequence[str]) -> bool:
    return all(len(name.split()) > 1 or (name.isalpha() and name.islower()) for name in names)
