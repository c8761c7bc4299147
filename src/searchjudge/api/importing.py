"""Bringing grades into a study."""

import os
from collections.abc import Mapping
from typing import Any

import polars as pl

from searchjudge.api.assessors import people_and_models
from searchjudge.api.judging import blind, opened_study
from searchjudge.api.sources import rating_tables, remarks_in, studies_in
from searchjudge.data.merging import PAIR, RULING, place, without_repeats
from searchjudge.display.result import Summary
from searchjudge.errors import InputError, counted, listed, quoted
from searchjudge.formats import spelling, values
from searchjudge.formats.options import Reading
from searchjudge.formats.tables import ANSWER, PROMPT
from searchjudge.study.store import DEFAULT_SCALE, Study

_CARRIED = ("scale", "guidelines", "per_pair", "depth")


def _start(study: Study, source: Any, rows: pl.DataFrame, grades: pl.Series, reading: Reading) -> None:
    """Give a new study the source's pairs and text, and a scale that fits its grades."""
    used, pairs = sorted({0.0, 1.0, *grades.unique()}), rows.unique(PAIR, maintain_order=True)
    usual = grades.is_empty() or used == list(DEFAULT_SCALE)
    study.set_scale(DEFAULT_SCALE if usual else {grade: f"Grade {grade:g}" for grade in used})
    for other in studies_in(source, reading):
        study.configure(**{name: value for name in _CARRIED if (value := other.setting(name)) is not None})
        study.add_runs(other.runs())
        study.add_pairs(other.texts())
        study.enqueue(blind(other.pairs().filter("queued"), 0))
    study.add_pairs(pairs)
    study.enqueue(blind(pairs.select(PAIR), 0))


def import_judgments(source: Any, path: str | os.PathLike[str], reading: Reading) -> Summary:
    """Append grades to a study, which is made from their pairs if it does not exist. Model labels stay model labels."""
    tables = rating_tables(source, reading)
    rules = frozenset().union(*(table.spelling for table in tables))
    rows = pl.concat([*(table.frame for table in tables), *remarks_in(source, reading)], how="diagonal_relaxed")
    rows = rows.drop_nulls("doc")
    rows = rows.with_columns(
        pl.lit(None, pl.String).alias(name)
        for name in ("assessor", "model", "ruling", "note", PROMPT, ANSWER)
        if name not in rows.columns
    )
    rows = rows.with_columns(assessor=pl.col("assessor").fill_null(pl.lit(reading.assessor, pl.String)), ruling=RULING)
    graded = without_repeats(rows.filter(pl.col("grade") >= 0), [*PAIR, "model"])
    if graded.select((pl.col("assessor").is_null() & pl.col("model").is_null()).any()).item():
        raise InputError(f"Say who gave the grades in {tables[0].name}: --assessor NAME.")
    is_new, notes = not os.path.exists(path), []
    with opened_study(path) as study, study.writing():
        if is_new:
            _start(study, source, rows, graded["grade"], reading)
        off_scale = ~graded["grade"].is_in(list(study.scale))
        scale = ", ".join(f"{each:g}" for each in study.scale)
        problem = f"the grade {{}} is not on the study's scale of {scale}. "
        problem += "Map it with --grades, or widen the scale with `pool --scale`."
        values.refuse(off_scale, graded["grade"], lambda row: place(graded.row(row, named=True)), problem)
        known = spelling.respelled_rows(study.pairs(), rules)
        graded = graded.join(known, PAIR, "left", maintain_order="left")
        unmatched, graded = graded.filter(pl.col("pair").is_null()), graded.drop_nulls("pair")
        if graded.is_empty() and len(unmatched):
            raise InputError(
                f"No row of {tables[0].name} matches a pair in {path}. If these pairs are new, first add them with "
                f"`searchjudge pool RUN... -o {path}`. If not, use the study's ids, such as {listed(known['doc'])}."
            )
        people, labels = people_and_models(graded)
        numbers: Mapping[str, int] = {
            name: study.assessor(name) for name in people["assessor"].unique(maintain_order=True)
        }
        who = pl.col("assessor").replace_strict(numbers, return_dtype=pl.Int64)
        added, revised = study.add_grades(
            people.select("pair", who, "grade", "ruling", pl.col("note").cast(pl.String)).iter_rows()
        )
        remarks = rows.filter(pl.col("grade").is_null(), pl.col(ANSWER).cast(pl.String).is_in(["cant_tell", "later"]))
        remarks = remarks.drop_nulls("assessor").join(known, PAIR, maintain_order="left")
        study.add_remarks(
            (pair, study.assessor(name), kind, note)
            for pair, name, kind, note in remarks.select("pair", "assessor", ANSWER, "note").iter_rows()
        )
        for (model, prompt), part in labels.group_by("model", PROMPT, maintain_order=True):
            added += study.add_labels(
                study.labeller(str(model), str(prompt or "")), part.select("pair", "grade").iter_rows()
            )
    notes += [
        f"{place(row)}: {quoted(row['doc'])} for query {quoted(row['query'])} matches no pair in the study."
        for row in unmatched.head(10).iter_rows(named=True)
    ]
    if len(unmatched):
        notes.append(f"Left out {counted(len(unmatched), 'row')} that matched nothing.")
    if revised:
        notes.append(f"{revised:,} of the grades replace that assessor's earlier answer, which stays in the history.")
    same = f" {len(graded) - added:,} were there already." * (added < len(graded))
    return Summary(
        f"Added {counted(added, 'grade')} to {path}.{same}",
        notes,
        output=str(path),
        added=added,
        unmatched=len(unmatched),
    )
