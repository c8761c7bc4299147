"""What the fields mean in a file that has no header, going by its first lines."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice, pairwise

from searchjudge.choices import Contents
from searchjudge.errors import SWAPPED, EmptyInput, InputError, Place, quoted, remedy
from searchjudge.formats import columns
from searchjudge.formats.files import Source
from searchjudge.formats.options import Reading, for_file

_UNUSED = ("0", "Q0", "q0")


@dataclass(frozen=True)
class Layout:
    separator: str
    width: int
    roles: dict[str, int]
    skip: int = 0  # lines above the records: a header and its title
    spaced_ids: bool = False  # only the separator parts fields, and ids may hold spaces
    tag: str | None = None


def _number(text: str) -> float | None:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return None


def _words(line: str) -> list[str]:
    """Only spaces and tabs part fields. A no-break space belongs to an id."""
    return line.split() if line.isascii() else re.findall(r"[^ \t]+", line)


def _usual(rows: list[list[str]]) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0]


class Sample:
    """The first records of a file, split into fields."""

    def __init__(self, source: Source, reading: Reading) -> None:
        self.source, self.reading = source, reading
        records = ((at, line) for at, line in enumerate(source.head, 1) if line.lstrip()[:1] not in ("", "#"))
        numbered = list(islice(records, 120))
        if not numbered:
            raise EmptyInput(
                f"{source.name} is empty: it holds no records. Check the file, and what wrote it.",
                place=Place(source.name),
            )
        self.header: list[str] = []
        self.skip = 0
        for place, (at, line) in enumerate(numbered[:5]):
            if columns.is_header(_words(line), reading.options) and not any(map(_number, _words(line))):
                self.header, self.skip, numbered = _words(line), at, numbered[place + 1 :]
                break
        if not numbered:
            raise EmptyInput(
                f"{source.name} is empty apart from its header. Check the file, and what wrote it.",
                place=Place(source.name),
            )
        self.first = numbered[0]
        lines = [line for _, line in numbered]
        self.separator, self.spaced_ids = self._separator(lines)
        split = [line.strip(" \t").split(self.separator) if self.spaced_ids else _words(line) for line in lines]
        rows = [[cell.strip().strip('"') for cell in cells] for cells in split]
        self.width = _usual(rows)
        self.rows = [row for row in rows if len(row) == self.width]

    @staticmethod
    def _separator(lines: list[str]) -> tuple[str, bool]:
        words = [_words(line) for line in lines]
        trec = _usual(words) >= 4 and all(row[1] in _UNUSED for row in words if len(row) > 1)
        tabbed = [line.strip().split("\t") for line in lines]
        if _usual(tabbed) > 1:
            spaced = any(" " in cell.strip() for row in tabbed for cell in row)
            is_padded = all(line.startswith(" ") for line in lines)  # columns are lined up with spaces
            mixed = (is_padded or len(set(map(len, tabbed))) > 1) and len(set(map(len, words))) == 1
            shifted = trec and any(len(row) < 4 or row[1].strip() not in _UNUSED for row in tabbed)
            return "\t", spaced and not mixed and not shifted
        for separator in ";,":
            parts = [line.split(separator) for line in lines]
            regular = len(set(map(len, parts))) == 1 or _usual(words) == 1
            if not trec and regular and _usual(parts) >= (2 if _usual(words) == 1 else 3):
                return separator, True
        return " ", False

    def _column(self, at: int) -> list[str]:
        return [row[at] for row in self.rows]

    def _numeric(self, at: int) -> bool:
        """Whether a column mostly holds numbers. The odd one out is reported later, with its line."""
        return at < self.width and 2 * sum(_number(cell) is not None for cell in self._column(at)) >= len(self.rows)

    def _constant(self, at: int) -> bool:
        return self.width > 3 and set(self._column(at)) <= set(_UNUSED)

    def _steps(self, at: int) -> set[float]:
        """How a column changes from each line to the next within a query."""
        numbers = [(row[0], _number(row[at]) or 0) for row in self.rows]
        return {after[1] - before[1] for before, after in pairwise(numbers) if before[0] == after[0]}

    def _counts_up(self, at: int, past: int = 4) -> bool:
        return self._steps(at) == {1} and max(_number(cell) or 0 for cell in self._column(at)) > past

    def kind(self) -> Contents:
        """What the file looks like, where the user has not said."""
        if self.header or self._given("judgments") or self._given("run"):
            named = {*columns.roles_of(self.header, self.reading.options), *dict(self.reading.options.named_columns)}
            graded = "grade" in named
            return "judgments" if graded else "run"
        if self.width == 3:
            return "run" if self._counts_up(2, 2) or len(set(self._column(2))) > 20 else "judgments"
        if self.width == 4:
            return "run" if not self._constant(1) and self._steps(2) == {1} else "judgments"
        return "run" if self._numeric(4) else "judgments"

    def _given(self, kind: Contents) -> dict[str, int]:
        given = [(role, at) for role, at in self.reading.options.named_columns if at.isdecimal()]
        roles = {"doc" if role == "url" else role: int(at) - 1 for role, at in given}
        options = self.reading.options
        are_judgments = "grade" in roles or options.says_absent("grade")
        is_for_this = options.file or are_judgments == (kind == "judgments")
        if not {"query", "doc"} <= set(roles) or not is_for_this:
            return {}
        if not all(0 <= at < self.width for at in roles.values()):
            raise InputError(
                f"can name only the columns 1 to {self.width}.", subject="columns", place=Place(self.source.name)
            )
        return roles

    def layout(self, kind: Contents) -> Layout:
        if roles := self._given(kind):
            self.reading.matched_columns.update(str(at + 1) for at in roles.values())
        elif self.header and len(self.header) == self.width:
            roles = self._named(kind)
        else:
            if any(map(columns.names_queries, self.first[1].replace(self.separator, "\t").split("\t")[:2])) and not any(
                map(_number, self.rows[0] if self.skip else self.first[1].replace(self.separator, " ").split())
            ):
                self._refuse("This header names no column of links or documents. Give one row for each result.")
            roles = self._run() if kind == "run" else self._judgments()
        width = min(self.width, max(roles.values()) + 1) if "tag" in roles and self.width > 7 else self.width
        tag = self.rows[0][roles["tag"]] if "tag" in roles else None
        return Layout(self.separator, width, roles, self.skip, self.spaced_ids, tag)

    def _named(self, kind: Contents) -> dict[str, int]:
        roles = columns.assign_roles(self.header, self.reading, Place(self.source.name, self.skip))
        if self.header[roles.get("run", 0)].lower() == "tag":
            roles["tag"] = roles.pop("run")
        if kind == "judgments" and not {"grade", "rank"} & set(roles) and "score" in roles:
            roles["grade"] = roles.pop("score")
        if not {"query", "doc"} <= set(roles) or not ({"grade"} if kind == "judgments" else {"rank", "score"}) & set(
            roles
        ):
            return self._run() if kind == "run" else self._judgments()
        return roles

    def _judgments(self) -> dict[str, int]:
        if (
            self._numeric(4)
            or (self.width > 2 and self._counts_up(min(self.width, 4) - 1, 4 if self.width == 3 else 10))
            or self._ranked_four()
        ):
            self._refuse(f"This looks like a run, not judgments, so {SWAPPED}")
        if self.width == 2:
            return {"query": 0, "doc": 1}
        if self.width == 3:
            if set(self._column(1)) <= set(_UNUSED) and len(self.rows) > 1:
                self._refuse("The grade is missing. Add it.")
            return {"query": 0, "doc": 1, "grade": 2}
        if self.width < 2 or (self.separator != " " and not self._numeric(1) and not self._constant(1)):
            self._refuse("Expected a header, or the fields: query, 0, document, grade.")
        return {"query": 0, "subtopic": 1, "doc": 2, "grade": 3}

    def _ranked_four(self) -> bool:
        return self.width == 4 and not self._constant(1) and self._counts_up(2) and len(set(self._column(3))) > 5

    def _run(self) -> dict[str, int]:
        if self.width == 2:
            return {"query": 0, "doc": 1}
        if self.width == 3 and self._numeric(2):
            return {"query": 0, "doc": 1, self._third(): 2}
        if self.width == 4 and not self._constant(1) and self._numeric(2) and self._numeric(3):
            return self._with_whole_ranks({"query": 0, "doc": 1, "rank": 2, "score": 3})
        if self.width == 4 and self._numeric(3):
            self._refuse(f"This looks like judgments, not a run, so {SWAPPED}")
        if self.width < 5 or not (self._numeric(4) or self._constant(1)):
            self._refuse("Expected a header, or the fields: query, Q0, document, rank, score, tag.")
        roles = {"query": 0, "doc": 2, "score": 4} | ({"tag": 5} if self.width > 5 else {})
        unranked = not self._numeric(3) and self._numeric(4) and self.width < 7
        return roles if unranked else self._with_whole_ranks(roles | {"rank": 3})

    def _with_whole_ranks(self, roles: dict[str, int]) -> dict[str, int]:
        fractions = (not (_number(cell) or 0.0).is_integer() for cell in self._column(roles["rank"]))
        if 2 * sum(fractions) > len(self.rows) and not self.reading.options.scores_decide:
            self._refuse(f"Field {roles['rank'] + 1} should be the rank, but looks like a score. Put the rank first.")
        return roles

    def _third(self) -> str:
        """Whether the third of three fields is a rank or a score."""
        if self.reading.options.order:
            return self.reading.options.order
        numbers = [_number(cell) or 0.0 for cell in self._column(2)]
        if not all(number.is_integer() and number >= 0 for number in numbers):
            return "score"
        steps = self._steps(2)
        if steps and (max(steps) < 0 or (min(numbers) > 1 and steps != {1})):
            raise InputError(
                "the third column could hold scores or ranks.",
                remedy("If the highest is best", order="score"),
                remedy("If the lowest is", order="rank"),
                kind="ambiguous",
                place=Place(self.source.name),
            )
        return "rank"

    def _refuse(self, advice: str) -> None:
        at, line = self.first
        raise InputError(
            f"found {quoted(line.strip())}. {advice}",
            remedy(
                "To say which column is which, by header or by number",
                columns=for_file(self.source.name, query="COLUMN", doc="COLUMN"),
            ),
            place=Place(self.source.name, at),
        )
