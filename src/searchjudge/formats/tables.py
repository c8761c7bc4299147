"""A table whose columns have roles, and the runs or judgments in it. Every format but TREC runs comes this way."""

import ast
import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from searchjudge.data.arrays import descending, encode, starts_of
from searchjudge.data.merging import place
from searchjudge.data.runs import Run, TableRun, id_text
from searchjudge.errors import EmptyInput, InputError, counted, listed, quoted
from searchjudge.formats import columns, values
from searchjudge.formats.files import stem
from searchjudge.formats.layouts import SWAPPED
from searchjudge.formats.options import Reading

EXTRA = "+"  # starts the name of a column that has no role
LISTS = ("retrieved", "gold", "ids")
_IDS = ("query", "doc", "run", "assessor", "subtopic", "model")
_MAYBE_RUN = "model method variant version config pipeline experiment algorithm approach provider source tag name"
_RATER = re.compile("agent|rater|judge|assessor|annotator|reviewer|@", re.IGNORECASE)


@dataclass
class Table:
    """`frame` has a column for each role found, the other columns under EXTRA, and each row's `source` and `line`."""

    name: str
    frame: pl.DataFrame
    spelling: frozenset[str] = frozenset()
    decimal_comma: bool = False
    by_score: bool = False  # a TREC run in all but its separator, so scores decide the order
    notes: list[str] = field(default_factory=list)
    scale_top: float = 0.0
    gave_judgments: bool = False

    @classmethod
    def of(cls, name: str, frame: pl.DataFrame, headers: list[str], reading: Reading, where: str) -> "Table":
        """Give roles to a frame's first columns, which have these headers. Its last two are `source` and `line`."""
        lists = [header for header, dtype in zip(headers, frame.dtypes, strict=False) if dtype.is_nested()]
        roles = columns.roles_of(headers, reading, where, lists)
        named = {role: frame[:, at] for role, at in roles.items()}
        for at, header in enumerate(headers):
            if at not in roles.values() and header and columns.plain(header) != "q0":
                named.setdefault(EXTRA + header, frame[:, at])
        table = cls(name, pl.DataFrame(named | {"source": frame[:, -2], "line": frame[:, -1]}))
        if not {"doc", *LISTS} & set(roles):
            table.missing("doc", where)
        if "query" not in roles:
            if table.extras and not said_absent("query", reading):
                table.missing("query", where)
            table.frame = table.frame.with_columns(query=pl.lit("1"))
        table.frame = table.frame.with_columns(
            values.ids(table.frame[role], table.where) for role in _IDS if role in roles
        )
        if "doc" in roles and (roles["doc"] == roles.get("url") or columns.is_url(headers[roles["doc"]])):
            table.spelling = frozenset(["links"])
        table.by_score = "q0" in map(columns.plain, headers)
        return table

    @property
    def extras(self) -> list[str]:
        return [name.removeprefix(EXTRA) for name in self.frame.columns if name.startswith(EXTRA)]

    def has(self, *roles: str) -> bool:
        return any(role in self.frame.columns for role in roles)

    def where(self, row: int) -> str:
        return place(self.frame.select("source", "line").row(row, named=True)) if len(self.frame) else self.name

    def missing(self, role: str, where: str, otherwise: str = "") -> None:
        others = f" Its other columns are {listed(self.extras, 8)}." if self.extras else ""
        example = self.extras[0] if self.extras else "HEADER"
        raise InputError(
            f"{where}: found no {role} column.{others} Name it, as in --columns {role}={example}.{otherwise}"
        )

    def _complete(self) -> "Table":
        """Without rows that hold no record. A record that lacks an id is an error."""
        frame = self.frame
        if frame["doc"].has_nulls():
            marks = [pl.col(role).is_not_null() for role in ("rank", "score", "grade") if self.has(role)]
            lost = frame.select(pl.col("doc").is_null() & pl.any_horizontal(False, *marks)).to_series()
            values.refuse(lost, frame["doc"], self.where, "the document is {}. Fill it in, or remove the row.")
            frame = frame.drop_nulls("doc")
        table = replace(self, frame=frame)
        for role in ("query", "run"):
            if self.has(role):
                values.refuse(frame[role].is_null(), frame[role], table.where, f"the {role} is {{}}. Fill it in.")
        if frame.is_empty():
            raise EmptyInput(f"{self.name} is empty apart from its header. Check the file, and what wrote it.")
        return table

    def judgment_rows(self, reading: Reading) -> pl.DataFrame:
        """Rows as `data.merging` takes them."""
        self.gave_judgments = True
        if self.has(*LISTS):
            if not self.has("gold", "ids"):
                self.missing("gold", self.name, f" If this file is a run, {SWAPPED}")
            table = self._exploded("gold" if self.has("gold") else "ids")
            grade = table.frame["value"].fill_null(1.0).rename("grade")
            return table.frame.drop("value").with_columns(values.grades(grade, reading, table.where))
        table = self._complete()
        if not self.has("grade"):
            if raters := [name for name in self.extras if _RATER.search(name)]:
                return self.by_rater(raters, reading)
            if self.has("rank", "distance", "run"):
                self.missing("grade", self.name, f" If this file is a run, {SWAPPED}")
            if self.extras and not self.has("score") and not said_absent("grade", reading):
                self.missing("grade", self.name, " If every listed document is relevant, pass --columns grade=-.")
            grade = pl.col("score") if self.has("score") else pl.lit(1.0)
            table = replace(table, frame=table.frame.with_columns(grade=grade).drop("score", strict=False))
        return table.frame.with_columns(values.grades(table.frame["grade"], reading, table.where, self.decimal_comma))

    def by_rater(self, raters: list[str], reading: Reading) -> pl.DataFrame:
        """Judgment rows from a column for each rater."""
        table = self._complete()
        shared = table.frame.drop("grade", "assessor", *(EXTRA + name for name in raters), strict=False)
        return pl.concat(
            shared.with_columns(
                assessor=pl.lit(name),
                grade=values.grades(table.frame[EXTRA + name], reading, table.where, self.decimal_comma),
            )
            for name in raters
        )

    def rater_columns(self, by_marks: bool) -> list[str]:
        """The columns that are named like raters or, failing that and if asked, that hold nothing but marks."""

        def holds_marks(name: str) -> bool:
            try:
                marks = values.grades(self.frame[EXTRA + name], Reading(), self.where, self.decimal_comma)
            except InputError:
                return False
            return 0 < marks.drop_nulls().n_unique() <= 11

        return [name for name in self.extras if _RATER.search(name)] or list(
            filter(holds_marks, self.extras * by_marks)
        )

    def runs(self, reading: Reading) -> list[Run]:
        if self.has(*LISTS):
            if not self.has("retrieved", "ids"):
                self.missing("retrieved", self.name, f" If this file holds judgments, {SWAPPED}")
            role = "retrieved" if self.has("retrieved") else "ids"
            within = [name for name in ("run", "query") if self.has(name)]
            if self.has("retrieved"):
                again = self.frame.select(~pl.struct(within).is_first_distinct() & pl.col(role).is_not_null())
                problem = "the query {} has a second list of results. Give each row an id, or name its engine."
                values.refuse(again.to_series(), self.frame["query"], self.where, problem)
            table = self._exploded(role)
            keyed = "keyed" in str(self.frame[role].dtype)
            frame = table.frame.rename({"value": "score"}) if keyed else table.frame.drop("value")
            table, order = replace(table, frame=frame)._complete(), "score" if keyed else None
        else:
            table = self._complete()
            order = table._order(reading)
        frame = table.frame
        for role in ("rank", "score", "distance"):
            if table.has(role) and (role == order or (order == "rank" and not frame[role].has_nulls())):
                try:
                    frame = frame.with_columns(values.numbers(frame[role], role, table.where, self.decimal_comma))
                except InputError:
                    if role == order:
                        raise
        parts = frame.partition_by("run") if self.has("run") else [frame]
        return [replace(table, frame=part)._run(order, reading) for part in parts]

    def _order(self, reading: Reading) -> str | None:
        """The column that orders the results, or None for the order of the rows."""
        present = [role for role in ("rank", "score", "distance") if self.has(role) and self.frame[role].count()]
        if "rank" in present and len(present) > 1:
            by_score = reading.order == "score" or (self.by_score and not reading.order)
            return present[1] if by_score or self.frame["rank"].n_unique() == 1 else "rank"
        if present and (reading.order != "rank" or present == ["rank"]):
            return present[0]
        if not present and not said_absent("rank", reading):
            if self.has("grade") and not self.has("run") and not self.gave_judgments:
                raise InputError(f"{self.name} has grades but no rank or score, so {SWAPPED}")
            for name in self.extras:
                if not self.frame[EXTRA + name].dtype.is_nested():
                    cells = self.frame[EXTRA + name].cast(pl.String).str.replace(",", ".")
                    if not cells.cast(pl.Float64, strict=False).has_nulls() and cells.n_unique() > 1:
                        raise InputError(
                            f"{self.name}: found no rank or score column. If {quoted(name)} is one, pass --columns "
                            f"rank={name} or score={name}. If the rows are in order, pass --columns rank=-."
                        )
        return None

    def _run(self, order: str | None, reading: Reading) -> Run:
        frame = self.frame
        scores = frame[order].to_numpy() if order else np.arange(len(frame), dtype=float)
        scores = scores if order == "score" else -scores
        notes = list(self.notes)
        if order == "rank":
            scores = self._by_rank(scores, notes)
        elif not self.has("run"):
            self._check_one_engine(reading)
        if reading.single_precision:
            scores = scores.astype(np.float32).astype(float)
        name = frame["run"][0] if self.has("run") else stem(self.name)
        run = TableRun(name, frame.select("query", "doc", pl.Series("score", scores)), self.spelling)
        run.notes, run.details, run.has_scores = notes, frame, order == "score"
        run.by_position = order is None
        return run

    def _by_rank(self, scores: Any, notes: list[str]) -> Any:
        """Scores that keep the ranks' order. Two documents may share a rank only if their own scores tie."""
        frame, query = self.frame, encode(self.frame["query"])[1]
        order = query.argsort(kind="stable")
        if (within := descending(starts_of(np.bincount(query)), scores[order])) is not None:
            order = order[within]
        steps = np.where(np.diff(query[order]) == 0, -np.diff(scores[order]), 1)
        first, second = np.sort([order[:-1][steps == 0], order[1:][steps == 0]], axis=0)
        clash = frame["doc"].gather(first) != frame["doc"].gather(second)
        if self.has("score"):
            clash &= frame["score"].gather(first).ne_missing(frame["score"].gather(second))
        if clash.any():
            one, other = (int(rows[clash.arg_true()[0]]) for rows in (first, second))
            advice = "" if self.has("run") else " If they are from two engines, name that column: --columns run=HEADER."
            raise InputError(
                f"{self.where(other)}: rank {frame['rank'][one]:g} for query {quoted(frame['query'][one])} was already "
                f"given at {self.where(one)}. Give each result its own rank.{advice}"
            )
        if (steps > 1).any():
            notes.append(
                f"{self.where(int(order[(steps > 1).argmax() + 1]))}: ranks skip a number here "
                f"({counted(int((steps > 1).sum()), 'gap')} in all). Later results move up to close each gap."
            )
        return scores

    def _check_one_engine(self, reading: Reading) -> None:
        for name in self.extras:
            if columns.plain(name) in _MAYBE_RUN.split() and not said_absent("run", reading):
                pairs = self.frame.select("query", "doc", EXTRA + name)
                if pairs.n_unique() > pairs.n_unique(["query", "doc"]):
                    raise InputError(
                        f"{self.name}: documents repeat under different values of {quoted(name)}. If it names the "
                        f"engine, pass --columns run={name}. If not, pass --columns run=-."
                    )

    def _exploded(self, role: str) -> "Table":
        """One row for each id in a column of lists, with any number that it carries in `value`."""
        cells = self.frame[role]
        if not cells.dtype.is_nested():
            cells = self._split(values.ids(cells, self.where))
        frame = self.frame.drop(*LISTS, strict=False).with_columns(doc=cells)
        frame = frame.filter(pl.col("query").is_not_null() | pl.col("doc").is_not_null())
        frame = frame.explode("doc", empty_as_null=True) if cells.dtype.is_nested() else frame
        value: Any = pl.lit(None, pl.Float64)
        if isinstance(dtype := frame["doc"].dtype, pl.Struct):
            fields = [each.name for each in dtype.fields]
            roles = columns.roles_of(fields, Reading())
            if "doc" not in roles:
                raise InputError(f"{self.name}: the items of {role} have no id. They have {listed(fields)}.")
            number = 1 if "keyed" in fields else roles.get("grade", roles.get("score"))
            value = value if number is None else frame["doc"].struct[number]
            frame = frame.with_columns(doc=frame["doc"].struct[roles["doc"]])
        table = replace(self, frame=frame.with_columns(value=value))
        values.refuse(frame["query"].is_null(), frame["query"], table.where, "the query is {}. Fill it in.")
        return replace(table, frame=table.frame.with_columns(values.ids(frame["doc"], table.where)))

    def _split(self, cells: pl.Series) -> pl.Series:
        """Lists from text: in brackets, or parted by the one separator that the table's lists use."""
        texts = pl.concat([cells, *(each for each in self.frame if each.name in LISTS and each.dtype == pl.String)])
        texts = texts.filter(~texts.str.starts_with("["))
        used = [mark for mark in ("\n", "|", ";", ",") if texts.str.contains(mark, literal=True).any()]
        if len(used) > 1:
            raise InputError(
                f"{self.name}: lists of ids hold both {used[0]!r} and {used[1]!r}, and either could part them. "
                'Write each list like ["a", "b"].'
            )
        spaced = self.has("retrieved") and self.frame["retrieved"].dtype == pl.String
        separator = used[0] if used else None if spaced else "\n"

        def split(row: int, cell: str | None) -> list[str]:
            if not cell or not cell.startswith("["):
                return [item.strip() for item in (cell or "").split(separator) if item.strip()]
            try:
                if re.fullmatch(r"""\[[^][,]*['"\d]\s+['"\d][^][,]*\]""", cell):  # as NumPy prints an array
                    return [item.strip("'\"") for item in re.findall(r"""'[^']*'|"[^"]*"|\S+""", cell[1:-1])]
                return list(map(id_text, ast.literal_eval(cell)))
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                if re.fullmatch(r"""\[[^]['"]*\]""", cell):
                    return [item.strip() for item in cell[1:-1].split(",") if item.strip()]
                raise InputError(
                    f'{self.where(row)}: cannot read the list {quoted(cell)}. Write it like ["a", "b"].'
                ) from None

        return pl.Series(cells.name, [split(*each) for each in enumerate(cells)], pl.List(pl.String))


def said_absent(role: str, reading: Reading) -> bool:
    return (role, columns.ABSENT) in columns.given_columns(reading)


def located(frame: pl.DataFrame, source: str, lines: Any = None) -> pl.DataFrame:
    """With the two columns that say where each row stood. Rows count from 1 unless `lines` says otherwise."""
    frame = frame.rename({name: str(at) for at, name in enumerate(frame.columns)})
    line = pl.int_range(1, pl.len() + 1) if lines is None else pl.Series(lines, dtype=pl.Int64)
    return frame.with_columns(source=pl.lit(source), line=line)
