"""A table whose columns have roles. Every format but TREC runs comes this way."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import polars as pl

from searchjudge.data.headers import plain
from searchjudge.data.places import place_of, source_column
from searchjudge.errors import EmptyInput, InputError, Note, Place, Remedy, listed, quoted, remedy
from searchjudge.formats import columns, marks, values
from searchjudge.formats.columns import LISTS
from searchjudge.formats.options import Reading, for_file

EXTRA = "+"  # starts the name of a column that has no role
PROMPT = f"{EXTRA}prompt"  # recorded beside a model's labels
ANSWER = f"{EXTRA}answer"  # "cant_tell" or "later", in an export of a study's answers
# Beside an id that a spreadsheet would take for a number or a date, a sheet to fill in has a copy that it will not.
EXACT, GUARD = {"query": "exact_query_id", "doc": "exact_doc_id"}, "id:"
_IDS = ("query", "doc", "run", "assessor", "subtopic", "model")


@dataclass
class Table:
    """`frame` has a column for each role found, the other columns under EXTRA, and each row's `source` and `line`."""

    name: str
    frame: pl.DataFrame
    spelling: frozenset[str] = frozenset()
    decimal_comma: bool = False
    by_score: bool = False  # a TREC run in all but its separator, so scores decide the order
    notes: list[Note] = field(default_factory=list)
    scale_top: float = 0.0
    has_holes: bool = False  # a study with pooled pairs that have no grade
    queued: tuple[str, ...] = ()  # the queries in a study's queue
    gave_judgments: bool = False
    unnamed_numbers: bool = False  # nothing but their size tells grades from scores
    has_query: bool = True
    marked_results: bool = False  # someone graded results that were shown to them, so it is no answer key
    headers: list[str] = field(default_factory=list)  # as the input has them
    roles: dict[str, str] = field(default_factory=dict)  # the header of each role
    form: str = ""  # what kind of file it was, where that is more than its ending says
    colours: list[str] = field(default_factory=list)  # the fills that stand in the grade column, by name
    doubt: str = ""  # why a lone colour or sign may not mean relevant
    is_part: bool = False  # the input may hold other things besides, as a snapshot holds both ratings and results

    @classmethod
    def of(cls, name: str, frame: pl.DataFrame, headers: list[str], reading: Reading, where: Place) -> "Table":
        """Give roles to a frame's first columns, which have these headers. Its last two are `source` and `line`."""
        lists = [header for header, dtype in zip(headers, frame.dtypes, strict=False) if dtype.is_nested()]
        marked = [
            header
            for at, header in enumerate(headers)
            if plain(header) == "relevant" and _are_all_marks(frame[:200, at])
        ]
        roles = columns.assign_roles(headers, reading, where, lists=lists, marks=marked)
        named = {role: frame[:, at] for role, at in roles.items()}
        for at, header in enumerate(headers):
            if at not in roles.values() and header and plain(header) != "q0":
                named[f"{EXTRA}{header} ({at + 1})" if EXTRA + header in named else EXTRA + header] = frame[:, at]
        for role, header in EXACT.items():
            if (exact := named.pop(EXTRA + header, None)) is not None and role in named:
                named[role] = exact.cast(pl.String).str.strip_prefix(GUARD).fill_null(named[role].cast(pl.String))
        table = cls(
            name, pl.DataFrame(named).hstack(frame.select("source", "line"))
        )  # as a Series, `source` would grow
        table.headers, table.roles = headers, {role: headers[at] for role, at in roles.items()}
        if not {"doc", *LISTS} & set(roles):
            table.missing("doc", where)
        if "query" not in roles:
            is_one_list = table.has("rank") and not table.frame.select(pl.col("^(run|rank)$")).is_duplicated().any()
            if table.extras and not is_one_list and not reading.options.says_absent("query"):
                table.missing(
                    "query", where, otherwise=[remedy("If it is all one query", columns=for_file(name, query="-"))]
                )
            table.frame = table.frame.with_columns(query=pl.lit("1"))
            table.has_query = False
        table.frame = table.frame.with_columns(
            (values.repeated_ids if role == "query" else values.ids)(table.frame[role], table.where)
            for role in _IDS
            if role in roles and table.frame[role].dtype != pl.String
        )
        if "doc" in roles and not columns.is_id(header := headers[roles["doc"]]):
            docs = table.frame["doc"].drop_nulls().head(1000)
            if roles["doc"] == roles.get("url") or columns.is_url(header) or docs.str.contains("^(?i)https?://").all():
                table.spelling = frozenset(["links"])
            if "doc" not in dict(reading.options.named_columns):
                table._check_not_a_count(header, where)
        table.by_score = "q0" in map(plain, headers)
        return table

    def _check_not_a_count(self, header: str, where: Place) -> None:
        """A vague header such as "id" or "page" may stand over the rows' numbers, or those of the pages of results."""
        rows = self.frame.drop_nulls("doc").head(1000)
        numbers = rows["doc"].cast(pl.Int64, strict=False)
        if len(rows) < 2 or numbers.has_nulls():
            return
        others = [self.roles["title"]] if self.has("title") else []
        others += [name for name in self.extras if _could_name_documents(rows[EXTRA + name])]
        counts_rows = (
            numbers[0] in (0, 1) and numbers[1] - numbers[0] == 1 if self.has("title") else (numbers.diff() == 1).all()
        )
        if plain(header) == "page" and numbers[0] in (0, 1) and rows.select("query", "doc").is_duplicated().any():
            what = "the pages of results"
        elif counts_rows and others:
            what = "the rows"
        else:
            return
        raise InputError(
            f"{quoted(header)} looks like a count of {what}, not the documents' ids.",
            *(
                remedy(f"If {quoted(each)} tells documents apart", columns=for_file(self.name, doc=each))
                for each in others[:2]
            ),
            remedy("If those are ids", columns=for_file(self.name, doc=header)),
            kind="ambiguous",
            place=where,
        )

    @property
    def extras(self) -> list[str]:
        return [name.removeprefix(EXTRA) for name in self.frame.columns if name.startswith(EXTRA)]

    @property
    def holds_results(self) -> bool:
        """Whether a table of judgments can stand for the runs too."""
        is_ranked = self.has("grade") and self.has("rank", "score", "run", "distance")
        return is_ranked or self.has("retrieved") or "links" in self.spelling or bool(self.colours)

    @property
    def is_marked_sheet(self) -> bool:
        """Whether it lists results with someone's marks on them."""
        return self.has("doc") and self.has("grade") and self.holds_results

    def has(self, *roles: str) -> bool:
        return any(role in self.frame.columns for role in roles)

    def where(self, row: int) -> Place:
        return (
            place_of(self.frame.select("source", "line").row(row, named=True)) if len(self.frame) else Place(self.name)
        )

    def missing(
        self, role: str, where: Place | None = None, *, hint: str = "", otherwise: Sequence[Remedy] = ()
    ) -> NoReturn:
        others = f" Its other columns are {listed(self.extras, 8)}." if self.extras else ""
        raise InputError(
            f"found no {role} column.{others} {hint}".strip(),
            remedy("To name it", columns={role: "HEADER"}, choices=[f"{role}={each}" for each in self.extras]),
            *otherwise,
            kind="missing",
            place=where or Place(self.name),
        )

    def complete(self) -> "Table":
        """Without rows that hold no record. A record that lacks an id is an error."""
        frame = self.frame
        if frame["doc"].has_nulls():
            filled = [pl.col(role).is_not_null() for role in ("rank", "score", "grade") if self.has(role)]
            lost = frame.select(pl.col("doc").is_null() & pl.any_horizontal(False, *filled)).to_series()
            values.refuse(lost, frame["doc"], self.where, "the document is {}. Fill it in, or remove the row.")
            frame = frame.drop_nulls("doc")
        table = replace(self, frame=frame)
        for role in ("query", "run"):
            if self.has(role):
                values.refuse(frame[role].is_null(), frame[role], table.where, f"the {role} is {{}}. Fill it in.")
        if frame.is_empty():
            raise EmptyInput(
                f"{self.name} is empty apart from its header. Check the file, and what wrote it.",
                place=Place(self.name),
            )
        return table


def _could_name_documents(cells: pl.Series) -> bool:
    return (
        cells.dtype == pl.String
        and not cells.has_nulls()
        and not _are_all_marks(cells)
        and 2 * cells.n_unique() > len(cells) + 1
    )


def _are_all_marks(cells: pl.Series) -> bool:
    simple = cells.dtype in (pl.String, pl.Boolean) or cells.dtype.is_numeric()
    return simple and cells.count() > 0 and bool(marks.look_like_marks(cells).all())


def located(frame: pl.DataFrame, source: Place, lines: Any = None) -> pl.DataFrame:
    """With the two columns that say where each row stood. Rows count from 1 unless `lines` says otherwise."""
    frame = frame.rename({name: str(at) for at, name in enumerate(frame.columns)})
    line = pl.int_range(1, pl.len() + 1) if lines is None else pl.Series(lines, dtype=pl.Int64)
    return frame.with_columns(source=source_column(source), line=line)
