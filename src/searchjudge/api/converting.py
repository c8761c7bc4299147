"""The same data in another format, into and out of a study too."""

import os
import re
from collections.abc import Mapping
from typing import Any, Unpack

import polars as pl

from searchjudge.api.assessors import one_assessor
from searchjudge.api.inputs import Inputs
from searchjudge.api.sources import is_study, rating_tables, remarks_in, several
from searchjudge.data.merging import PAIR, without_repeats
from searchjudge.data.runs import Run
from searchjudge.display.result import Summary
from searchjudge.errors import InputError, counted, listed, one_of, quoted
from searchjudge.formats import load
from searchjudge.formats.files import is_path, is_study_name, refuse_overwrite, stem
from searchjudge.formats.layouts import Sample
from searchjudge.formats.options import Options, Reading
from searchjudge.formats.tables import ANSWER, EXTRA, LISTS, Table
from searchjudge.formats.write import format_of, write

_NAME_HINTS = {"judgments": "qrel|judg|gold|rating|label", "run": "run|result|ranking"}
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
        from searchjudge.api.importing import import_judgments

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
    load.refuse_input(output, reading)
    links = any("links" in each.spelling for each in load.tables_read(reading))
    notes += write(rows, output, to, links=links)
    what = counted(rows["doc"].count(), "judgment" if kind == "judgments" else "result")
    return Summary(f"Wrote {what} to {output}.", notes, output=str(output), rows=rows["doc"].count(), kind=kind)


def _kind(given: Any, reading: Reading, bare: bool) -> str:
    """What the input holds: "run", "judgments" or "both"."""
    if isinstance(given, Run):
        return "run"
    name = stem(str(given)).lower() if is_path(given) else ""
    hints = [kind for kind, words in _NAME_HINTS.items() if re.search(words, name)]
    if is_study(given, reading):
        return "judgments"
    if load.is_file(given) and load.is_records(source := load.source_of(given, reading), reading):
        sample = Sample(source, reading)
        return hints[0] if len(hints) == 1 and sample.width < 4 else sample.kind()
    name, found = load.content(given, "judgments", reading, "the input")
    if isinstance(found, Table):
        if found.has("grade", "gold") and found.has("retrieved", "rank", "run", "distance", "score"):
            if bare or found.has(*LISTS):
                raise InputError(
                    f"{name} holds both results and judgments. Choose with --kind run or --kind judgments."
                )
            return "both"
        if found.has("retrieved", "rank", "run", "distance"):
            return "run"
        if found.has("grade") or not found.has("score", "ids"):
            return "judgments"
    if len(hints) == 1:
        return hints[0]
    # Only the numbers can tell: a run has many different ones, and judgments repeat a few.
    rows = load.judgment_table(given, reading, name).frame
    grades, is_lists = rows["grade"].drop_nulls(), isinstance(found, Mapping) and list in set(map(type, found.values()))
    if grades.n_unique() > 11 or (grades % 0.5 != 0).any():
        return "run"
    if (
        not is_lists
        and not (isinstance(found, Table) and found.has("ids"))
        and (rows.n_unique(["query", "grade"]) < len(rows) or (grades <= 1).all())
    ):
        return "judgments"
    raise InputError(f"{name} could be a run or judgments. Say which with --kind run or --kind judgments.")


def _others(frame: pl.DataFrame) -> list[str]:
    return [name for name in frame.columns if (name in _TEXTS or name.startswith(EXTRA)) and frame[name].count()]


def _judgment_rows(source: Any, reading: Reading, each: bool) -> tuple[pl.DataFrame, list[str]]:
    if (
        (is_study(several(source)[0], reading) and not each)
        or (reading.assessor and not each)
        or reading.model_labels is not None
        or reading.chunked_judgments
        or reading.merge_urls
    ):
        judgments = Inputs(source, reading).judgments
        rows, read = judgments.to_frame(), judgments.details
        if read is not None and "model" in read.columns and read["model"].count():  # a label stays a model's
            rows = rows.join(
                read.drop_nulls("model").select(*PAIR, "model").unique(PAIR), PAIR, "left", maintain_order="left"
            )
        return rows, judgments.notes
    tables = rating_tables(source, reading)
    rows = pl.concat([*(table.frame for table in tables), *remarks_in(source, reading)], how="diagonal_relaxed")
    if reading.assessor is not None:
        rows = one_assessor(rows, reading.assessor, tables[0].name)
    if "subtopic" in rows.columns and rows["subtopic"].n_unique() == 1:
        rows = rows.drop("subtopic")
    roles = [
        name for name in ("subtopic", "assessor", "ruling", "model") if name in rows.columns and rows[name].count()
    ]
    within = [*PAIR, *(name for name in roles if name in ("subtopic", "model"))]
    graded = without_repeats(rows.drop_nulls("grade"), within)
    is_remark = pl.col(ANSWER).is_not_null() if ANSWER in rows.columns else pl.lit(False)
    blank = rows.filter(pl.col("grade").is_null())
    ungraded = blank.filter(~is_remark).join(graded, PAIR, "anti").unique(PAIR, maintain_order=True)
    ungraded = pl.concat([ungraded, blank.filter(is_remark)])
    notes = [note for table in tables for note in table.notes]
    if merged := len(rows) - len(graded) - len(ungraded):
        notes.append(f"Merged {counted(merged, 'row')} that repeated a pair.")
    rows = (
        pl.concat([graded, ungraded]).sort("line", nulls_last=True, maintain_order=True)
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
            kept = [name for name in ("score", "distance") if name in details.columns and name not in frame.columns]
            extra = details.select(*PAIR, *kept, *_others(details)).unique(PAIR, keep="first")
            frame = frame.join(extra, on=PAIR, how="left", maintain_order="left")
        frames.append(frame.select(pl.lit(run.name).alias("run"), pl.all()))
        notes += [f"{run.name}: dropped {counted(sum(repeats), 'duplicate result')}."] * bool(sum(repeats))
    rows = pl.concat(frames, how="diagonal_relaxed")
    if marked:  # read as judgments, so that conflicting marks stop here as they would anywhere
        judgments = Inputs(source, reading).judgments
        rows, notes = (
            rows.with_columns(grade=pl.Series(judgments.grades_of(rows), nan_to_null=True)),
            notes + judgments.notes,
        )
    named = any(run.details is not None and "run" in run.details.columns for run in runs)
    return rows if len(frames) > 1 or named else rows.drop("run"), inputs.notes() + notes
