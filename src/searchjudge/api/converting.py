"""The same data in another format, into and out of a study too."""

import os
from typing import Any, Unpack

import polars as pl

from searchjudge.api.inputs import Inputs, is_study, rating_table, several
from searchjudge.data.merging import PAIR, without_repeats
from searchjudge.data.runs import Run
from searchjudge.display.result import Summary
from searchjudge.errors import InputError, counted, listed, one_of, quoted
from searchjudge.formats import load, values
from searchjudge.formats.files import is_study_name, refuse_overwrite
from searchjudge.formats.layouts import Sample
from searchjudge.formats.options import Options, Reading
from searchjudge.formats.tables import EXTRA, LISTS, Table
from searchjudge.formats.write import format_of, write

_TEXTS = ("query_text", "need", "title", "text", "url", "note")


def convert(
    source: Any,
    output: str | os.PathLike[str],
    *,
    kind: str | None = None,
    to: str | None = None,
    run: str | None = None,
    each: bool = False,
    force: bool = False,
    **options: Unpack[Options],
) -> Summary:
    """Write a run or judgments in the format that `output`'s name implies, or that `to` names.

    kind: "run" or "judgments", where the input could be either, or holds both.
    run: only the run of this name.
    each: from a study, every assessor's grades instead of the merged ones.
    Into a study (.db), `assessor` names who gave the grades.
    """
    reading = Reading(**options)
    if is_study_name(output):
        from searchjudge.api.judging import import_judgments

        return import_judgments(source, output, reading)
    refuse_overwrite(output, force)
    bare = format_of(output, to) in ("trec", "json")
    first = several(source)[0]
    kind = one_of("--kind", kind, ("run", "judgments")) if kind else _kind(first, reading, bare)
    rows, notes = (
        _judgment_rows(source, reading, each)
        if kind == "judgments"
        else _run_rows(source, reading, run, kind == "both")
    )
    notes += write(rows, output, to)
    what = counted(rows["doc"].count(), "judgment" if kind == "judgments" else "result")
    return Summary(f"Wrote {what} to {output}.", notes, output=str(output), rows=rows["doc"].count(), kind=kind)


def _kind(given: Any, reading: Reading, bare: bool) -> str:
    """What the input holds: "run", "judgments" or "both"."""
    if isinstance(given, Run):
        return "run"
    found = given
    if load.is_file(given):
        source = load.source_of(given, reading)
        if source.binary == "study":
            return "judgments"
        if (found := load.structured(source, reading)) is None:
            return Sample(source, reading).kind()
    table = found if isinstance(found, Table) else load.content(given, "judgments", reading, "the input")[1]
    if isinstance(table, Table) and table.has("retrieved", "rank", "run", "distance"):
        if not table.has("grade", "gold"):
            return "run"
        if bare or table.has(*LISTS):
            raise InputError(
                f"{table.name} holds both results and judgments. Choose with --kind run or --kind judgments."
            )
        return "both"
    if isinstance(table, Table) and not table.has("score", "ids"):
        return "judgments"
    # Only the numbers can tell: grades are a few small whole ones.
    grades = load.judgment_table(given, reading, "the input").frame["grade"].drop_nulls()
    if not grades.is_in([float(grade) for grade in range(-2, 5)]).all():
        return "run"
    if isinstance(table, Table) and table.has("score"):
        return "judgments"
    if not isinstance(table, Table) and all(isinstance(entry, dict | set) for entry in table.values()):  # type: ignore[union-attr]
        return "judgments"
    raise InputError("Lists of ids could be a run or judgments. Say which with --kind run or --kind judgments.")


def _others(frame: pl.DataFrame) -> list[str]:
    return [name for name in frame.columns if name in _TEXTS or name.startswith(EXTRA)]


def _judgment_rows(source: Any, reading: Reading, each: bool) -> tuple[pl.DataFrame, list[str]]:
    if (
        (is_study(several(source)[0], reading) and not each)
        or reading.assessor
        or reading.model_labels
        or reading.chunked_judgments
        or reading.merge_urls
    ):
        judgments = Inputs(source, reading).judgments
        return judgments.to_frame(), judgments.notes
    tables = [rating_table(item, reading) for item in several(source)]
    rows = pl.concat([table.frame for table in tables], how="diagonal_relaxed")
    if "subtopic" in rows.columns and rows["subtopic"].n_unique() == 1:
        rows = rows.drop("subtopic")
    roles = [
        name for name in ("subtopic", "assessor", "ruling", "model") if name in rows.columns and rows[name].count()
    ]
    within = [*PAIR, *(name for name in roles if name in ("subtopic", "model"))]
    graded = without_repeats(rows.drop_nulls("grade"), within)
    ungraded = rows.filter(pl.col("grade").is_null()).join(graded, PAIR, "anti").unique(PAIR, maintain_order=True)
    notes = [note for table in tables for note in table.notes]
    if merged := len(rows) - len(graded) - len(ungraded):
        notes.append(f"Merged {counted(merged, 'row')} that repeated a pair.")
    rows = (
        pl.concat([graded, ungraded]).sort("line", maintain_order=True)
        if len(ungraded) and len(tables) == 1
        else pl.concat([graded, ungraded])
    )
    return rows.select(*PAIR, "grade", *roles, *_others(rows)), notes


def _run_rows(source: Any, reading: Reading, only: str | None, marked: bool) -> tuple[pl.DataFrame, list[str]]:
    inputs = Inputs(None, reading)
    runs = inputs.runs(source)
    if only is not None and only not in [run.name for run in runs]:
        raise InputError(f"There is no run {quoted(only)}. There are {listed(run.name for run in runs)}.")
    frames, notes = [], []
    for run in (run for run in runs if only in (None, run.name)):
        tops, repeats = zip(*run.scan(lambda block: (block.top(None), block.repeats)), strict=True)
        frame, details = pl.concat(tops), run.details
        frame = frame if run.has_scores else frame.drop("score")
        if details is not None:
            kept = [
                name for name in ("score", "distance", "grade") if name in details.columns and name not in frame.columns
            ]
            extra = details.select(*PAIR, *kept, *_others(details)).unique(PAIR, keep="first")
            frame = frame.join(extra, on=PAIR, how="left", maintain_order="left")
        frames.append(frame.select(pl.lit(run.name).alias("run"), pl.all()))
        notes += [f"{run.name}: dropped {counted(sum(repeats), 'duplicate result')}."] * bool(sum(repeats))
    rows = pl.concat(frames, how="diagonal_relaxed")
    if marked:
        rows = rows.with_columns(
            values.grades(rows["grade"], reading, lambda row: f"The mark of {quoted(rows['doc'][row])}")
        )
    named = any(run.details is not None and "run" in run.details.columns for run in runs)
    return rows if len(frames) > 1 or named else rows.drop("run"), inputs.notes() + notes
