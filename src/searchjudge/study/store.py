"""A study's contents: its settings, pairs, judgments and model labels."""

import json
from collections.abc import Collection, Iterable, Mapping
from itertools import chain, count
from typing import Any

import polars as pl

from searchjudge.data.headers import SHOWN
from searchjudge.data.places import source_column
from searchjudge.errors import InputError, Note, Place, note
from searchjudge.progress import counting
from searchjudge.study.database import Database

DEFAULT_SCALE = {0.0: "Not relevant", 1.0: "Related", 2.0: "Relevant", 3.0: "Perfect"}
YES_OR_NO = {0.0: "Not relevant", 1.0: "Relevant"}
PAIRS = "pairs JOIN queries ON queries.id = pairs.query"
PAIRS_SHOWN = f"{PAIRS} LEFT JOIN texts ON texts.id = pairs.shown"
ITEM = (
    "pairs.id AS pair, coalesce(queries.text, queries.name) AS query, need, doc, title, texts.text AS text, url, image"
)
IN_SIGHT = "+in_sight"  # among ratings: true for a grade that was not given blind


class Store(Database):
    """A study file, with its SQL within reach. Users get `api.study.Study`."""

    def setting(self, name: str, default: Any = None) -> Any:
        stored = self.value("SELECT value FROM settings WHERE name = ? AND value != 'null'", name)
        return default if stored is None else json.loads(stored)

    def configure(self, **settings: Any) -> None:
        with self.writing() as sql:
            sql.executemany(
                "REPLACE INTO settings VALUES (?, ?)", [(key, json.dumps(value)) for key, value in settings.items()]
            )

    @property
    def scale(self) -> dict[float, str]:
        """Each grade with its name, lowest first."""
        return dict(self.setting("scale", DEFAULT_SCALE))

    def has_grades(self) -> bool:
        return bool(self.rows("SELECT 1 FROM latest WHERE kind = 'grade' UNION ALL SELECT 1 FROM labels LIMIT 1"))

    def set_scale(self, scale: Mapping[float, str]) -> list[Note]:
        """Once there are grades, they must keep their meaning."""
        old, notes = self.scale, []
        if self.has_grades():
            numbers = {name.casefold(): grade for grade, name in scale.items()}
            if any(grade not in scale or numbers.get(name.casefold(), grade) != grade for grade, name in old.items()):
                spelled = ",".join(f"{grade:g}={name}" for grade, name in old.items())
                raise InputError(
                    f"{self.path} already holds grades on the scale {spelled}. It can gain grades, but lose none, and "
                    "no name can move to another grade.",
                    kind="conflict",
                    place=Place(self.path),
                )
            if renamed := [f"{name} as {scale[grade]}" for grade, name in old.items() if scale[grade] != name]:
                notes.append(note("caution", f"The grades that were given now read differently: {', '.join(renamed)}."))
        self.configure(scale=sorted(scale.items()))
        return notes

    def set_per_pair(self, needed: int) -> None:
        with self.writing() as sql:
            self.configure(per_pair=needed)
            sql.execute("UPDATE pairs SET needed = ?1 WHERE needed != ?1", [needed])

    def progress(self) -> dict[str, int]:
        """The judgments made and required, counting those that adaptive pooling has yet to ask for."""
        required, remaining = self.rows("SELECT required, remaining FROM tally")[0]
        return {
            "done": required - remaining,
            "required": required + self.setting("budget", 0) * self.setting("per_pair", 1),
        }

    def unchosen(self) -> int:
        """How many stored pairs have no grade and are not in the queue: what a budget can still be spent on."""
        return self.value("SELECT count(*) FROM pairs WHERE position IS NULL AND votes = 0 AND NOT ruled")

    def ungraded(self) -> int:
        return self.value("SELECT count(*) FROM pairs WHERE votes = 0 AND NOT ruled")

    def queued_queries(self) -> tuple[str, ...]:
        queued = "SELECT 1 FROM pairs WHERE pairs.query = queries.id AND position IS NOT NULL"
        return tuple(name for (name,) in self.rows(f"SELECT name FROM queries WHERE EXISTS ({queued}) ORDER BY id"))

    def add_budget(self, pairs: int) -> int:
        """Let adaptive pooling choose so many more pairs, as far as there are any. Returns all that is unspent."""
        with self.writing():
            self.configure(budget=(budget := max(min(self.setting("budget", 0) + pairs, self.unchosen()), 0)))
        return budget

    def frame(self, sql: str, *parameters: Any, **schema: Any) -> pl.DataFrame:
        rows = self.rows(sql, *parameters)
        return pl.DataFrame(
            [pl.Series(name, [row[at] for row in rows], kind) for at, (name, kind) in enumerate(schema.items())]
        )

    def pairs(self, queries: Iterable[str] | None = None) -> pl.DataFrame:
        """query, doc, the pair's number, whether it is in the queue, and any hint; by default for all queries."""
        within, names = among(queries)
        sql = f"SELECT name, doc, pairs.id, position IS NOT NULL, hint FROM {PAIRS} WHERE {within}"
        rows = self.frame(sql, *names, query=pl.String, doc=pl.String, pair=pl.Int64, queued=pl.Int8, hint=pl.Float64)
        return rows.cast({"queued": pl.Boolean})

    def set_hints(self, labels: pl.DataFrame) -> None:
        """Keep a model's grades for stored pairs, to guide adaptive pooling."""
        with self.writing() as sql:
            sql.executemany(
                "UPDATE pairs SET hint = ?3 WHERE query = (SELECT id FROM queries WHERE name = ?1) AND doc = ?2",
                labels.select("query", "doc", "grade").iter_rows(),
            )

    def queries(self) -> pl.DataFrame:
        return self.frame("SELECT name, text FROM queries", query=pl.String, query_text=pl.String)

    def texts(self, queries: Iterable[str] | None = None) -> pl.DataFrame:
        """Each pair with the text that assessors see; by default for all queries."""
        within, names = among(queries)
        return self.frame(
            f"SELECT pairs.id, name, doc, queries.text, need, title, texts.text, url, image FROM {PAIRS_SHOWN} "
            f"WHERE {within} ORDER BY 1",
            *names,
            pair=pl.Int64,
            **dict.fromkeys(["query", "doc", "query_text", "need", *SHOWN], pl.String),
        )

    def add_pairs(self, pairs: pl.DataFrame) -> None:
        """Add pairs with their text, outside the queue. Text that someone may have judged by is never replaced."""
        wanted = ("query", "doc", "query_text", "need", *SHOWN)
        rows = pairs.select(name if name in pairs.columns else pl.lit(None).alias(name) for name in wanted).rows()
        queries = {row[0]: row[2:4] for row in reversed(rows)}
        within, names = among(queries)
        with self.writing() as sql:
            sql.executemany(
                "INSERT INTO queries (name, text, need) VALUES (?, ?, ?) ON CONFLICT (name) "
                "DO UPDATE SET text = coalesce(text, excluded.text), need = coalesce(need, excluded.need)",
                ((name, *queries[name]) for name in dict.fromkeys(row[0] for row in rows)),
            )
            is_fixed = "shown IS NOT NULL OR EXISTS (SELECT 1 FROM judgments WHERE pair = pairs.id)"
            fixed = set(self.rows(f"SELECT name, doc FROM {PAIRS} WHERE {within} AND ({is_fixed})", *names))
            rows = [row for row in rows if row[:2] not in fixed]
            texts = dict.fromkeys(row[4:] for row in rows if any(row[4:]))
            numbers = dict(zip(texts, count(self.value("SELECT coalesce(max(id), 0) + 1 FROM texts")), strict=False))
            sql.executemany("INSERT INTO texts VALUES (?, ?, ?, ?, ?)", ((at, *text) for text, at in numbers.items()))
            needed = self.setting("per_pair", 1)
            sql.executemany(
                "INSERT INTO pairs (query, doc, shown, needed) SELECT id, ?2, ?3, ?4 FROM queries WHERE name = ?1 "
                "ON CONFLICT (query, doc) DO UPDATE SET shown = excluded.shown",
                ((*row[:2], numbers.get(row[4:]), needed) for row in counting("Storing", rows, len(rows))),
            )

    def enqueue(self, pairs: pl.DataFrame) -> int:
        """Put stored pairs at the end of the queue, in this order. Returns how many were not in it yet."""
        with self.writing() as sql:
            numbered = pairs.select("query", "doc").with_row_index(
                offset=self.value("SELECT last_position + 1 FROM tally")
            )
            return sql.executemany(
                "UPDATE pairs SET position = ? WHERE query = (SELECT id FROM queries WHERE name = ?) AND doc = ? "
                "AND position IS NULL",
                counting("Queueing", numbered.iter_rows(), len(numbered)),
            ).rowcount

    def assessor(self, name: str) -> int:
        """The number of the assessor with this name, who is added if new."""
        if not (name := name.strip()):
            raise InputError("An assessor needs a name.", kind="missing")
        with self.writing() as sql:
            sql.execute("INSERT OR IGNORE INTO assessors (name) VALUES (?)", [name])
            return self.value("SELECT id FROM assessors WHERE name = ?", name)

    def add_grades(self, rows: Iterable[tuple[Any, ...]]) -> tuple[int, int]:
        """Append (pair, assessor, grade, ruling, note, in_sight). Returns how many are new, and how many revise one.

        Nothing is added if the assessor has that answer already, or if it was imported before and then revised on the
        page: importing a sheet again must not undo later work.
        """
        own = "pair = ?1 AND assessor = ?2 AND ruling = ?4 AND NOT superseded"
        same = f"{own} AND grade = ?3 AND (?5 IS NULL OR note = ?5)"
        with self.writing() as sql:
            graded = "SELECT count(*) FROM latest WHERE kind = 'grade'"
            before = self.value(graded)
            added = sql.executemany(
                "INSERT INTO judgments (pair, assessor, kind, grade, ruling, note, in_sight) "
                "SELECT ?1, ?2, 'grade', ?3, ?4, ?5, ?6 "
                f"WHERE NOT EXISTS (SELECT 1 FROM judgments AS earlier WHERE {same} AND ("
                f"id = (SELECT max(id) FROM judgments WHERE {own}) OR (request IS NULL AND "
                f"(SELECT request FROM judgments WHERE {own} ORDER BY id DESC LIMIT 1) IS NOT NULL)))",
                rows,
            ).rowcount
            return added, added - (self.value(graded) - before)

    def add_remarks(self, rows: Iterable[tuple[int, int, str, str | None]]) -> None:
        """Append (pair, assessor, kind, note) for answers that are no grade, unless that assessor has answered."""
        with self.writing() as sql:
            sql.executemany(
                "INSERT INTO judgments (pair, assessor, kind, note) SELECT ?1, ?2, ?3, ?4 "
                "WHERE NOT EXISTS (SELECT 1 FROM judgments WHERE pair = ?1 AND assessor = ?2)",
                rows,
            )

    def labeller(self, model: str, prompt: str, *, create: bool = True) -> int | None:
        """The number for this model with this prompt. The same model with another prompt gets a numbered name."""
        find = "SELECT id FROM labellers WHERE ? IN (model, name) AND prompt = ?"
        if create and self.value(find, model, prompt) is None:
            with self.writing() as sql:
                name = unused(model, [name for (name,) in self.rows("SELECT name FROM labellers")])
                sql.execute("INSERT INTO labellers (name, model, prompt) VALUES (?, ?, ?)", [name, model, prompt])
        return self.value(find, model, prompt)

    def prompts(self) -> dict[str, str]:
        """The prompt behind each name that labels go by."""
        return dict(self.rows("SELECT name, prompt FROM labellers"))

    def add_labels(self, labeller: int | None, grades: Iterable[tuple[int, float]]) -> int:
        with self.writing() as sql:
            rows = ((labeller, pair, grade) for pair, grade in grades)
            return sql.executemany(
                "INSERT OR IGNORE INTO labels (labeller, pair, grade) VALUES (?, ?, ?)", rows
            ).rowcount

    def labelled(self, labeller: int | None) -> list[int]:
        return [pair for (pair,) in self.rows("SELECT pair FROM labels WHERE labeller = ?", labeller)]

    def ratings(self, queries: Iterable[str] | None = None) -> pl.DataFrame:
        """Each assessor's current grades, the rulings and the model labels, as rows for `data.merging`."""
        within, names = among(queries)
        rows = self.frame(
            "SELECT queries.name, doc, latest.grade, assessors.name, nullif(latest.ruling, 0), NULL, note, "
            f"nullif(in_sight, 0), judgment FROM {PAIRS} JOIN latest ON latest.pair = pairs.id "
            "JOIN assessors ON assessors.id = latest.assessor JOIN judgments ON judgments.id = judgment "
            f"WHERE latest.kind = 'grade' AND {within} UNION ALL "
            f"SELECT queries.name, doc, grade, NULL, NULL, labellers.name, NULL, NULL, NULL FROM {PAIRS} "
            f"JOIN labels ON labels.pair = pairs.id JOIN labellers ON labellers.id = labeller WHERE {within}",
            *names * 2,
            query=pl.String,
            doc=pl.String,
            grade=pl.Float64,
            assessor=pl.String,
            ruling=pl.Int8,
            model=pl.String,
            note=pl.String,
            **{IN_SIGHT: pl.Int8},
            line=pl.Int64,
        )
        return rows.sort("line", nulls_last=True, maintain_order=True).with_columns(
            pl.col("ruling", IN_SIGHT).cast(pl.Boolean), source=source_column(Place(self.path, unit="judgment"))
        )

    def remarks(self) -> pl.DataFrame:
        """The current answers that are no grade: each "cant_tell", and each "later" that has a note."""
        return self.frame(
            "SELECT queries.name, doc, assessors.name, latest.kind, note "
            f"FROM {PAIRS} JOIN latest ON latest.pair = pairs.id JOIN assessors ON assessors.id = latest.assessor "
            "JOIN judgments ON judgments.id = judgment "
            "WHERE latest.kind = 'cant_tell' OR (latest.kind = 'later' AND note IS NOT NULL) ORDER BY judgment",
            **dict.fromkeys(["query", "doc", "assessor", "answer", "note"], pl.String),
        )

    def history(self) -> pl.DataFrame:
        """Every judgment ever made, in order of arrival, with revisions and undos. A superseded one came too late."""
        return self.frame(
            "SELECT at, assessors.name, queries.name, doc, kind, grade, ruling, note, superseded, in_sight "
            f"FROM {PAIRS} JOIN judgments ON pair = pairs.id JOIN assessors ON assessors.id = assessor ORDER BY "
            "judgments.id",
            at=pl.String,
            assessor=pl.String,
            query_id=pl.String,
            doc_id=pl.String,
            kind=pl.String,
            grade=pl.Float64,
            ruling=pl.Int8,
            note=pl.String,
            superseded=pl.Int8,
            in_sight=pl.Int8,
        )


def unused(name: str, taken: Collection[str]) -> str:
    names = chain([name], (f"{name} ({number})" for number in count(2)))
    return next(each for each in names if each not in taken)


def among(queries: Iterable[str] | None) -> tuple[str, list[str]]:
    """A condition that keeps these queries, or all, and its parameters."""
    if queries is None:
        return "1", []
    return "queries.name IN (SELECT value FROM json_each(?))", [json.dumps(list(set(queries)))]
