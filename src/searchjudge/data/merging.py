"""From rows of judgments, which may repeat a pair, to one grade for each pair.

Rows have `query`, `doc` and `grade`, and say where they stood in `source` and `line`. They may have `assessor`,
`ruling` and `subtopic`. A row with no `doc` stands for a query that was judged to have nothing relevant.
"""

import numpy as np
import polars as pl

from searchjudge.choices import Conflicts
from searchjudge.data.index import all_differ, encode
from searchjudge.data.judgments import Judgments, Subtopics
from searchjudge.data.places import place_of
from searchjudge.errors import InputError, Kind, Place, counted, note, quoted, remedy

PAIR = ["query", "doc"]
IMPLIED = "implied"  # a grade that stands for the lack of a mark
RULING = pl.col("ruling").cast(pl.String).str.to_lowercase().is_in(["true", "yes", "1"]).fill_null(False)
_RULES = {"median": "To take the lower median", "newest": "For the last one given", "highest": "For the highest"}


def merge(name: str, rows: pl.DataFrame, *, by_subtopic: bool = False, pooled: bool = False) -> Judgments:
    """Judgments from rows. `pooled` says that the rows are several engines' results, where repeats are expected."""
    notes = []

    def say(kind: Kind, text: str) -> None:
        notes.append(note(kind, text, place=Place(name)))

    blank = rows["grade"].is_null() & rows["doc"].is_not_null()
    given = rows.filter(~blank) if blank.any() else rows
    if given.is_empty():
        raise InputError(
            f"{name} holds no grades: every mark is empty. Fill in the marks first.", kind="empty", place=Place(name)
        )
    queries = given["query"].unique(maintain_order=True) if given["doc"].has_nulls() else None
    given = given.drop_nulls("doc") if queries is not None else given
    judgments = _grouped(name, given, queries)
    if by_subtopic or judgments.index.may_repeat():
        if by_subtopic and "subtopic" not in given.columns:
            raise InputError(
                f"{name} has no subtopics. Diversity measures need: query, subtopic, document, grade.",
                remedy("If its file has them, when you read it", subtopics=True),
                kind="missing",
                place=Place(name),
            )
        within = [*PAIR, "subtopic"] if by_subtopic else PAIR
        single = without_repeats(given, within)
        if len(single) < len(given) and not pooled:
            say("merged", f"merged {counted(len(given) - len(single), 'repeated judgment')} of equal grade.")
        if {"assessor", "ruling"} & set(single.columns):
            grade = pl.col("grade")
            agreed = grade.filter(grade >= 0).quantile(0.5, "lower").fill_null(-1.0)
            if "ruling" in single.columns:
                agreed = grade.filter(RULING).last().fill_null(agreed)
            if single.n_unique(within) < len(single):
                say("merged", "where several assessors graded a pair, the lower median or a ruling counts.")
            single = single.group_by(within, maintain_order=True).agg(agreed)
        best = single.group_by(PAIR, maintain_order=True).agg(pl.col("grade").max()) if by_subtopic else single
        judgments = _grouped(name, best, judgments.queries)
        if by_subtopic:
            judgments.subtopics = _subtopics(judgments, single)
            say("assumption", "measures that know no subtopics take each document's best grade.")
    if blank.any():
        open_pairs = rows.filter(blank).select(PAIR).unique()
        if left := int((judgments.rows_of(open_pairs) < 0).sum()):
            say("unjudged", f"{counted(left, 'pair')} with an empty mark counted as unjudged.")
            judgments.has_gaps = True
            pooled_queries = rows.filter(blank)["query"].unique(maintain_order=True)
            judgments.waiting = tuple(pooled_queries.filter(judgments.place_of(pooled_queries) < 0))
    judgments.notes, judgments.details = notes, rows
    return judgments


def settled(rows: pl.DataFrame, rule: Conflicts, *, by_subtopic: bool) -> tuple[pl.DataFrame, int]:
    """Rows in which a real mark outweighs an implied one, and a rule settles each conflict; and how many it settled."""
    grade = pl.col("grade")
    within = [*PAIR, *(name for name in ("assessor", "ruling", "model") if name in rows.columns)]
    within += ["subtopic"] if by_subtopic and "subtopic" in rows.columns else []
    if IMPLIED in rows.columns:
        implied = pl.col(IMPLIED).fill_null(False)
        marked = grade.filter(~implied).max().over(within)
        rows = rows.with_columns(
            pl.when(implied).then(marked.fill_null(grade.max().over(within))).otherwise(grade).alias("grade")
        ).drop(IMPLIED)
    if rule == "error":
        return rows, 0
    given = grade.filter(grade >= 0)
    chosen = {"median": given.quantile(0.5, "lower"), "newest": given.last(), "highest": given.max()}[rule]
    clashes = rows.filter(given.n_unique().over(within) > 1).n_unique(within) if len(rows) else 0
    return rows.with_columns(
        pl.when(grade.is_not_null()).then(chosen.over(within).fill_null(grade)).alias("grade")
    ), clashes


def without_repeats(rows: pl.DataFrame, within: list[str]) -> pl.DataFrame:
    """One row for each pair and assessor. Two different grades from one assessor are an error."""
    within = [*within, *(name for name in ("assessor", "ruling") if name in rows.columns)]
    if all_differ(rows.select(within).hash_rows()):
        return rows
    if rows["source"].n_unique() > 1:  # a later file may fill in what an earlier one left pooled but unjudged
        grade = pl.col("grade")
        rows = rows.filter((grade.max().over([*within, "source"]) >= 0) | (grade.max().over(within) < 0))
    distinct = rows.unique([*within, "grade"], keep="first", maintain_order=True)
    clashing = distinct.filter(pl.len().over(within) > 1)
    if clashing.is_empty():
        return distinct
    first, second = next(iter(clashing.group_by(within, maintain_order=True)))[1].head(2).iter_rows(named=True)
    by_subtopic = remedy(
        "If the second column names subtopics, and each document's best grade is to count", subtopics=True
    )
    raise InputError(
        f"{quoted(second['doc'])} is marked {second['grade']:g} for query {quoted(second['query'])}, "
        f"which conflicts with the {first['grade']:g} at {place_of(first)}. "
        "Correct one of them or, if several people judged, add an assessor column.",
        *(remedy(purpose, conflicts=rule) for rule, purpose in _RULES.items()),
        *([by_subtopic] if first.get("subtopic") != second.get("subtopic") else []),
        kind="conflict",
        place=place_of(second),
    )


def _grouped(name: str, rows: pl.DataFrame, queries: pl.Series | None) -> Judgments:
    if queries is None:
        queries, query = encode(rows["query"])
    else:
        query = encode(pl.concat([queries, rows["query"]]))[1][len(queries) :]
    docs, grades = rows["doc"].rechunk(), rows["grade"].to_numpy()
    if (query[1:] < query[:-1]).any():
        order = query.argsort(kind="stable")
        query, docs, grades = query[order], docs.gather(order), grades[order]
    return Judgments(name, queries, query, docs, grades)


def _subtopics(judgments: Judgments, rows: pl.DataFrame) -> Subtopics:
    row = judgments.rows_of(rows)
    names, named = encode(rows["subtopic"].fill_null(""))
    subtopic = np.unique(judgments.query[row] * len(names) + named, return_inverse=True)[1]
    order = row.argsort(kind="stable")
    return Subtopics(row[order], subtopic[order], rows["grade"].to_numpy()[order])
