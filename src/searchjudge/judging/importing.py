"""Bringing grades into a study."""

from dataclasses import dataclass, replace

import polars as pl

from searchjudge.data.merging import PAIR, RULING
from searchjudge.data.places import place_of
from searchjudge.disk import FilePath
from searchjudge.errors import InputError, Note, counted, listed, note, quoted, remedy
from searchjudge.formats import spelling, values
from searchjudge.formats.options import Options, Reading
from searchjudge.formats.tables import ANSWER, PROMPT
from searchjudge.inputs.converting import remarks_in
from searchjudge.inputs.dataset import read_ratings
from searchjudge.inputs.given import opened, several, study_among
from searchjudge.inputs.ratings import Ratings
from searchjudge.judging.studies import blind, changing, exists
from searchjudge.study import people, shelf
from searchjudge.study.store import DEFAULT_SCALE, IN_SIGHT, YES_OR_NO, Store

_CARRIED = ("scale", "guidelines", "per_pair", "depth")
_IN_SIGHT = pl.col(IN_SIGHT).str.to_lowercase().is_in(["true", "1"]).fill_null(False)


@dataclass(frozen=True)
class Imported:
    added: int
    known: int  # grades that the study had already
    unmatched: int
    is_new: bool
    notes: list[Note]


@dataclass(frozen=True)
class Grades:
    rows: pl.DataFrame  # all that were read, also those with no grade
    ratings: Ratings


def read_grades(source: object, reading: Reading) -> Grades:
    ratings = read_ratings(source, reading)
    rows = pl.concat([ratings.people, ratings.model_rows, *remarks_in(source, reading)], how="diagonal_relaxed")
    wanted = ("assessor", "model", "note", PROMPT, ANSWER, IN_SIGHT)
    rows = rows.drop_nulls("doc").with_columns(
        (pl.col(name) if name in rows.columns else pl.lit(None)).cast(pl.String).alias(name) for name in wanted
    )
    return Grades(rows, ratings)


def import_grades(source: object, path: FilePath, options: Options) -> Imported:
    """Append grades to a study, which is made from their pairs if it does not exist. Model labels stay model labels.

    Here the `assessor` option names who gave the grades that name nobody.
    """
    reading, is_new = Reading(replace(options, assessor=None)), not exists(path)
    read, notes = read_grades(source, reading), []
    reading.check_columns()
    if options.assessor is not None and not read.rows["assessor"].has_nulls():
        notes.append(
            note("assumption", f"Each row names its own assessor, so the name {quoted(options.assessor)} is not used.")
        )
    ratings, rows = (
        read.ratings,
        read.rows.with_columns(pl.col("assessor").fill_null(pl.lit(options.assessor, pl.String))),
    )
    graded = ratings.one_for_each_rater(rows)
    if len(graded.filter(pl.col("assessor").is_null(), pl.col("model").is_null())):
        who = remedy("To say who gave them", assessor=None)
        raise InputError(f"The grades in {ratings.name} name no assessor.", who, kind="missing")

    with changing(path) as study:
        if is_new:
            _start(study, source, reading, rows, graded["grade"])
        _check_scale(study, graded)
        known = spelling.respelled_rows(study.pairs(), ratings.spelling).select(*PAIR, "pair")
        graded = graded.join(known, PAIR, "left", maintain_order="left")
        unmatched, graded = graded.filter(pl.col("pair").is_null()), graded.drop_nulls("pair")
        if graded.is_empty() and len(unmatched):
            raise InputError(
                f"No row of {ratings.name} matches a pair in {path}, whose ids are like {listed(known['doc'])}.",
                remedy("If these pairs are new, and must be added first", command="pool", runs=None, output=study.path),
                kind="mismatch",
            )
        notes += _on_namesakes(study, graded) + _on_unmatched(unmatched)
        added, revised = add_grades(study, graded)
        add_remarks(study, rows.join(known, PAIR, maintain_order="left"))
    if revised:
        text = f"{revised:,} of the grades replace that assessor's earlier answer, which stays in the history."
        notes.append(note("caution", text))
    return Imported(added, len(graded) - added, len(unmatched), is_new, notes)


def _start(study: Store, source: object, reading: Reading, rows: pl.DataFrame, grades: pl.Series) -> None:
    """Give a new study the source's pairs and text, and a scale that fits its grades."""
    pairs = rows.unique(PAIR, maintain_order=True)
    study.set_scale(scale_for(grades))
    for file in filter(None, (study_among(each, reading) for each in several(source))):
        with opened(file) as other:
            study.configure(**{name: value for name in _CARRIED if (value := other.setting(name)) is not None})
            copy_runs(other, study)
            study.add_pairs(other.texts())
            study.enqueue(blind(other.pairs().filter("queued"), 0))
    study.add_pairs(pairs)
    study.enqueue(blind(pairs.select(PAIR), 0))


def scale_for(grades: pl.Series) -> dict[float, str]:
    used = sorted({0.0, 1.0, *(grades if grades.n_unique() <= 11 else grades.round()).unique()})
    if grades.is_empty() or used == list(DEFAULT_SCALE):
        return DEFAULT_SCALE
    return YES_OR_NO if used == list(YES_OR_NO) else {grade: f"Grade {grade:g}" for grade in used}


def copy_runs(source: Store, target: Store) -> None:
    whole = {each.name: each for each in shelf.entries(source) if each.is_whole}
    for name, top in shelf.tops(source).items():
        if name in whole:
            rows = shelf.rows_of(source, name)
            shelf.put(target, shelf.name_for(target, name, rows), rows, whole[name].how, whole[name].made)
        else:
            shelf.add_tops(target, {name: top})


def _check_scale(study: Store, graded: pl.DataFrame) -> None:
    values.refuse(
        ~graded["grade"].is_in(list(study.scale))
        & ~(
            graded["model"].is_not_null() & graded["grade"].is_between(min(study.scale), max(study.scale))
        ),  # as from clicks
        graded["grade"],
        lambda row: place_of(graded.row(row, named=True)),
        f"the grade {{}} is not on the study's scale of {', '.join(f'{each:g}' for each in study.scale)}.",
        remedy("To map it", grades=None),
        remedy("To widen the scale", command="pool", runs=None, output=study.path, scale=None),
    )


def add_grades(study: Store, graded: pl.DataFrame) -> tuple[int, int]:
    """Returns how many were new, and how many of those revise a grade."""
    own = graded.filter(pl.col("model").is_null())
    numbers = {name: study.assessor(name) for name in own["assessor"].unique(maintain_order=True)}
    who = pl.col("assessor").replace_strict(numbers, return_dtype=pl.Int64)
    added, revised = study.add_grades(own.select("pair", who, "grade", RULING, "note", _IN_SIGHT).iter_rows())
    for (model, prompt), part in graded.drop_nulls("model").group_by("model", PROMPT, maintain_order=True):
        added += study.add_labels(
            study.labeller(str(model), str(prompt or "")), part.select("pair", "grade").iter_rows()
        )
    return added, revised


def add_remarks(study: Store, rows: pl.DataFrame) -> None:
    """Can't tell is kept, and so is any note on a pair that was left without a grade."""
    is_unclear = pl.col(ANSWER).eq_missing("cant_tell")
    remarks = rows.filter(pl.col("grade").is_null(), is_unclear | pl.col("note").is_not_null()).drop_nulls("assessor")
    study.add_remarks(
        (pair, study.assessor(name), "cant_tell" if unclear else "later", text)
        for pair, name, unclear, text in remarks.select("pair", "assessor", is_unclear, "note").iter_rows()
    )


def _on_namesakes(study: Store, graded: pl.DataFrame) -> list[Note]:
    names = graded.filter(pl.col("model").is_null())["assessor"].unique(maintain_order=True)
    return [
        note("caution", f"{known.described()}. {name} counts as another person.")
        for name in names
        if (known := people.namesake(study, name)) and known.name != name.strip()
    ]


def _on_unmatched(rows: pl.DataFrame) -> list[Note]:
    notes = [
        note(
            "mismatch",
            f"{quoted(row['doc'])} for query {quoted(row['query'])} matches no pair in the study.",
            place=place_of(row),
        )
        for row in rows.head(10).iter_rows(named=True)
    ]
    return [*notes, note("left_out", f"Left out {counted(len(rows), 'row')} that matched nothing.")] if notes else []
