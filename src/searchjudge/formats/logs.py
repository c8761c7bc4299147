"""What a search log says: how often each query was asked, and what was shown and clicked for it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

import polars as pl

from searchjudge.data.headers import LOG, plain
from searchjudge.data.runs import id_text
from searchjudge.errors import EmptyInput, InputError, Note, Place, listed, one_of, quoted, remedy
from searchjudge.formats import load, objects, sheets, ubi, values
from searchjudge.formats.columns import columns_among
from searchjudge.formats.options import Pairs, Reading, pairs
from searchjudge.formats.rows import rows_in, where_in
from searchjudge.formats.tables import EXTRA

_COUNTED_LINES = (
    r"^(?: +(?P<count>\d+) |(?P<tabbed>\d+)\t)(?P<text>.*)$",
    r'^(?P<text>.*?)[\t,;] *"?(?P<count>\d{1,3}(?:[.,]\d{3})+|\d+)"?$',
)
_WHOLE = r"^(\d+|[1-9]\d{0,2}([., \u00a0]\d{3})+)$"
_TRUTHS = {"true": "1", "yes": "1", "y": "1", "x": "1", "false": "0", "no": "0", "n": "0", "": "0"}


def same_query(texts: pl.Series) -> pl.Series:
    """A key that letter case and spacing do not change."""
    return sheets.composed(texts.str.replace_all(r"\s+", " ").str.strip_chars()).str.to_lowercase()


def _usual_spelling(rows: pl.DataFrame, weight: str) -> pl.DataFrame:
    """With a `query` for each `text`: the commonest of its spellings. Empty ones go."""
    spellings = rows.group_by("text", maintain_order=True).agg(pl.col(weight).sum())
    tidy = pl.col("text").str.replace_all(r"\s+", " ").str.strip_chars()
    spellings = spellings.with_columns(key=same_query(spellings["text"])).filter(pl.col("key") != "")
    spellings = spellings.select("text", query=tidy.get(pl.col(weight).arg_max()).over("key"))
    spellings = spellings.with_columns(sheets.composed(spellings["query"]))
    return rows.join(spellings, "text", maintain_order="left")


class Log:
    """Its `rows` are a table with columns by role, or else None, as for `events` in the UBI format or plain lines."""

    def __init__(self, given: Any, reading: Reading) -> None:
        self._source = load.source_of(given, reading) if load.is_file(given) else None
        self.name, self._given = self._source.name if self._source else "the log", given
        self._roles, self._named = (
            dict(LOG),
            pairs(cast(Pairs, reading.options.columns), "columns", "query=Term,count=Hits"),
        )
        for role, header in self._named:
            self._roles[one_of("columns", role, ["query", *list(LOG)[2:]]).replace("query", "text")] = [plain(header)]
            self._roles |= {"id": []} if role == "query" else {}
        found = rows_in(given, reading, lambda cells: self._has_queries(columns_among(cells, self._roles)))
        self.rows: pl.DataFrame | None = None
        self.events: pl.DataFrame | None = None
        if isinstance(found, Mapping):
            found = [{"query": query, "count": count} for query, count in found.items()]
        if isinstance(found, list) and (records := list(ubi.records_in(found))):
            self.events = ubi.events_of(records, self.name)
        elif len(found):
            self.rows = self._by_role(found)
            self._where = where_in(self.rows, self.name)

    @staticmethod
    def _has_queries(own: Mapping[str, str]) -> bool:
        return "text" in own or "id" in own

    def _by_role(self, found: pl.DataFrame | Sequence[Mapping[str, Any]]) -> pl.DataFrame:
        if not isinstance(found, pl.DataFrame):
            flat = [
                {EXTRA + key: each for key, each in row.items() if not isinstance(each, list | dict)} for row in found
            ]
            found = objects.frame_of_rows(flat, self.name)
        headers = [name for name in found.columns if name.startswith(EXTRA)]
        if not self._has_queries(own := columns_among(headers, self._roles)):
            raise self._lacking("query", headers)
        if unknown := [header for _, header in self._named if plain(header) not in map(plain, headers)]:
            problem = f"names {quoted(unknown[0])}, but {self.name} has no such column. Check its spelling."
            raise InputError(problem, subject="columns")
        self._headers = headers
        others = found.head(100).select(pl.col(name).cast(pl.String) for name in headers if name not in own.values())
        self._numeric = [each.name[1:] for each in others if each.count() and each.str.contains(r"^\d[\d., ]*$").all()]
        return found.select(*(pl.col(key).alias(role) for role, key in own.items()), "^line$")

    def _lacking(self, role: str, headers: Iterable[str]) -> InputError:
        problem = f"found no column for {quoted(role)} among {listed((each[1:] for each in headers), 8)}."
        return InputError(
            problem, remedy("To name it", columns=f"{role}=HEADER"), kind="missing", place=Place(self.name)
        )

    def _numbers(self, role: str) -> pl.Series:
        assert self.rows is not None
        cells = self.rows[role].cast(pl.UInt8) if self.rows[role].dtype == pl.Boolean else self.rows[role]
        if role == "clicks" and cells.dtype == pl.String:
            cells = cells.str.strip_chars().str.to_lowercase().replace(_TRUTHS)
        if role != "position" and cells.dtype == pl.String and cells.str.contains(_WHOLE).all():
            cells = cells.str.replace_all(r"\D", "")  # a count has no decimals, so these set thousands apart
        numbers = values.parsed_numbers(
            cells.fill_null("0" if cells.dtype == pl.String else 0) if role == "clicks" else cells, self._where, False
        )
        is_unfit = ~(numbers.is_finite() & (numbers >= 0)).fill_null(False)
        values.refuse(is_unfit, self.rows[role], self._where, f"the {role} is {{}}. Give a number of 0 or more.")
        return numbers.cast(pl.Float64)

    def _texts(self) -> pl.Series:
        assert self.rows is not None
        return values.ids(self.rows["text" if "text" in self.rows.columns else "id"], self._where)

    def traffic(self) -> pl.DataFrame:
        """query and count, the most asked first."""
        if self.events is not None:
            rows = (
                self.events.drop_nulls("text").unique(["search", "text"], maintain_order=True).select("text", count=1.0)
            )
        elif self.rows is None:
            rows = self._lines()
        else:
            count = next((role for role in ("count", "impressions") if role in self.rows.columns), None)
            if "doc" in self.rows.columns and count != "count":
                problem = "has a row for each result, so it does not say how often each query was asked."
                raise InputError(
                    f"{self.name} {problem} Give a row for each search, or a count.",
                    kind="ambiguous",
                    place=Place(self.name),
                )
            rows = pl.DataFrame({"text": self._texts(), "count": self._numbers(count) if count else 1.0})
            if count is None and self._numeric and not rows["text"].is_duplicated().any():
                problem = (
                    f"has each query once, but no column that is known to count them. It may be "
                    f"{listed(self._numeric)}."
                )
                name_it = remedy("If so", columns=f"count={self._numeric[0]}")
                raise InputError(f"{self.name} {problem}", name_it, kind="ambiguous", place=Place(self.name))
        is_total = pl.col("text").str.contains(r"(?i)^\s*((grand )?totals?|sum|all|gesamt|summe):?\s*$")
        rows = rows.filter(
            ~(is_total & (2 * pl.col("count") == pl.col("count").sum()) & (pl.len() > 2)).fill_null(False)
        )
        rows = _usual_spelling(rows, "count").group_by("query").agg(pl.col("count").sum()).filter(pl.col("count") > 0)
        if rows.is_empty():
            raise EmptyInput(f"{self.name} holds no queries.", place=Place(self.name))
        return rows.sort("count", "query", descending=[True, False])

    def _lines(self) -> pl.DataFrame:
        """A query on each, perhaps with its count before or after it on every one."""
        if self._source is None or self._source.binary:
            given = [] if self._source else self._given
            return pl.DataFrame(
                {"text": list(map(id_text, given)), "count": 1.0}, {"text": pl.String, "count": pl.Float64}
            )
        lines = pl.Series("text", [self._source.text().decode()]).str.split("\n").explode().str.strip_chars_end()
        lines = lines.filter(lines != "")
        lines = lines[1:] if len(lines) and plain(lines[0]) in self._roles["text"] else lines
        has_header = len(lines) > 2 and bool(re.fullmatch(r"\D+[\t,;]\D+", lines[0]))
        for pattern in _COUNTED_LINES:
            rest = lines[1:] if has_header else lines
            if len(rest) and rest.head(100).str.contains(pattern).all() and rest.str.contains(pattern).all():
                parts = rest.str.extract_groups(pattern).struct.unnest()
                return parts.select(
                    pl.col("text").str.replace(r'^"(.*)"$', "$1"),
                    count=pl.coalesce(pl.exclude("text")).str.replace_all(r"\D", "").cast(pl.Float64),
                )
        if len(lines) and lines.head(100).str.contains("\t").all():
            raise InputError(
                f"{self.name} has columns, but no header. Add one that calls a column query.",
                kind="missing",
                place=Place(self.name),
            )
        return lines.to_frame().with_columns(count=1.0)

    def shown(self) -> tuple[pl.DataFrame, list[Note]]:
        """query, doc, position, impressions and clicks, with a row for each place at which a result was shown."""
        notes = list[Note]()
        if self.events is not None:
            rows, notes = ubi.shown_in(self.events, self.name)
        elif self.rows is None:
            problem = "holds no impressions. Give UBI events, or a table of query, doc_id, position and clicks."
            raise InputError(f"{self.name} {problem}", kind="missing", place=Place(self.name))
        else:
            rows = self._shown_in_table(self.rows)
        rows = _usual_spelling(rows.drop_nulls("doc"), "impressions").filter(pl.col("impressions") > 0)
        by_place = rows.group_by("query", "doc", "position", maintain_order=True)
        return by_place.agg(pl.col("impressions", "clicks").sum()), notes

    def _shown_in_table(self, table: pl.DataFrame) -> pl.DataFrame:
        for role in ("doc", "position", "action" if "action" in table.columns else "clicks"):
            if role not in table.columns:
                raise self._lacking(role, self._headers)
        rows = pl.DataFrame({"text": self._texts(), "doc": values.ids(table["doc"], self._where)})
        rows = rows.with_columns(position=self._numbers("position").round().cast(pl.Int64))
        times = next((self._numbers(role) for role in ("impressions", "count") if role in table.columns), None)
        if "clicks" not in table.columns:
            action = table["action"].cast(pl.String).str.to_lowercase().str.replace_all(r"[\W_]", "")
            count = 1.0 if times is None else times
            rows = rows.with_columns(
                impressions=action.is_in(ubi.IMPRESSIONS) * count, clicks=action.is_in(ubi.CLICKS) * count
            )
            rows = rows.group_by("text", "doc", "position", maintain_order=True).sum()
            return rows.with_columns(impressions=pl.max_horizontal("impressions", "clicks"))
        rows = rows.with_columns(impressions=1.0 if times is None else times, clicks=self._numbers("clicks"))
        problem = "there are {} clicks, which is more than the impressions. Give a column of impressions."
        values.refuse(rows["clicks"] > rows["impressions"], table["clicks"], self._where, problem)
        return rows
