"""Bringing grades into a study."""

import os
from collections.abc import Mapping
from typing import Any

import polars as pl

from searchjudge.api.assessors import people_and_models
from searchjudge.api.judging import blind, opened_study
from searchjudge.api.sources import rating_tables, several
from searchjudge.data.merging import PAIR, RULING, place, without_repeats
from searchjudge.display.result import Summary
from searchjudge.errors import InputError, counted, listed, quoted
from searchjudge.formats import spelling, values
from searchjudge.formats.options import Reading
from searchjudge.formats.tables import EXTRA
from searchjudge.study.store import DEFAULT_SCALE


def import_judgments(source: Any, path: str | os.PathLike[str], reading: Reading) -> Summary:
    """Append grades to a study, which is made from their pairs if it does not exist. Model labels stay model labels."""
    tables = rating_tables(source, reading)
    rules = frozenset().union(*(table.spelling for table in tables))
    rows = pl.concat([table.frame for table in tables], how="diagonal_relaxed").drop_nulls("doc")
    rows = rows.with_columns(
        pl.lit(None, pl.String).alias(name)
        for name in ("assessor", "model", "ruling", "note", f"{EXTRA}prompt")
        if name not in rows.columns
    )
    rows = rows.with_columns(assessor=pl.col("assessor").fill_null(pl.lit(reading.assessor, pl.String)), ruling=RULING)
    graded = without_repeats(rows.filter(pl.col("grade") >= 0), [*PAIR, "model"])
    if graded.select((pl.col("assessor").is_null() & pl.col("model").is_null()).any()).item():
        raise InputError(f"Say who gave the grades in {tables[0].name}: --assessor NAME.")
    is_new, notes = not os.path.exists(path), []
    with opened_study(path) as study, study.writing():
        if is_new:
            used = sorted({0.0, 1.0, *graded["grade"].unique()})
            study.set_scale(
                {grade: f"Grade {grade:g}" for grade in used} if used != list(DEFAULT_SCALE) else DEFAULT_SCALE
            )
            study.add_pairs(rows.unique(PAIR, maintain_order=True))
            study.enqueue(blind(rows.select(PAIR).unique(maintain_order=True), 0))
        off_scale = ~graded["grade"].is_in(list(study.scale))
        scale = ", ".join(f"{each:g}" for each in study.scale)
        problem = f"the grade {{}} is not on the study's scale of {scale}. Map it with --grades."
        values.refuse(off_scale, graded["grade"], lambda row: place(graded.row(row, named=True)), problem)
        known = spelling.respelled_rows(study.pairs(), rules)
        graded = graded.join(known, PAIR, "left", maintain_order="left")
        unmatched, graded = graded.filter(pl.col("pair").is_null()), graded.drop_nulls("pair")
        if graded.is_empty() and len(unmatched):
            raise InputError(
                f"No row of {tables[0].name} matches a pair in {path}, such as "
                f"{listed(known.select(PAIR).iter_rows(), 1)}. Use the same ids in both."
            )
        people, labels = people_and_models(graded)
        numbers: Mapping[str, int] = {
            name: study.assessor(name) for name in people["assessor"].unique(maintain_order=True)
        }
        who = pl.col("assessor").replace_strict(numbers, return_dtype=pl.Int64)
        added = study.add_grades(
            people.select("pair", who, "grade", "ruling", pl.col("note").cast(pl.String)).iter_rows()
        )
        for (model, prompt), part in labels.group_by("model", f"{EXTRA}prompt", maintain_order=True):
            added += study.add_labels(
                study.labeller(str(model), str(prompt or "")), part.select("pair", "grade").iter_rows()
            )
    notes += [
        f"{place(row)}: {quoted(row['doc'])} for query {quoted(row['query'])} matches no pair in the study."
        for row in unmatched.head(10).iter_rows(named=True)
    ]
    if len(unmatched):
        notes.append(f"Left out {counted(len(unmatched), 'row')} that matched nothing.")
    same = f" {len(graded) - added:,} were there already." * (added < len(graded))
    return Summary(
        f"Added {counted(added, 'grade')} to {path}.{same}",
        notes,
        output=str(path),
        added=added,
        unmatched=len(unmatched),
    )
