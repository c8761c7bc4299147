"""An input as rows to write in another format."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import polars as pl

from searchjudge.data.headers import SHOWN
from searchjudge.data.index import all_differ
from searchjudge.data.judgments import Judgments
from searchjudge.data.merging import PAIR, without_repeats
from searchjudge.data.runs import ORDER, Run
from searchjudge.errors import InputError, Note, Place, counted, listed, note, quoted, remedy
from searchjudge.evaluation.notes import on_repeats
from searchjudge.formats import load
from searchjudge.formats.chunks import holds_chunks
from searchjudge.formats.columns import LISTS
from searchjudge.formats.evidence import holds_gold
from searchjudge.formats.files import is_path, stem
from searchjudge.formats.layouts import Sample
from searchjudge.formats.options import Reading
from searchjudge.formats.tables import ANSWER, EXTRA, Table
from searchjudge.inputs.dataset import gold_in, read_dataset, read_ratings
from searchjudge.inputs.evidence import gold_rows
from searchjudge.inputs.file_names import name_by_files
from searchjudge.inputs.given import opened, several, study_among
from searchjudge.inputs.loading import load as load_inputs
from searchjudge.inputs.loading import load_runs

Holds = Literal["run", "judgments", "both"]

_NAME_HINTS: dict[Holds, str] = {"judgments": "qrel|judg|gold|rating|label", "run": "run|result|ranking"}
_TEXTS = ("query_text", "need", *SHOWN, "note")
_EITHER = (remedy("For the results", kind="run"), remedy("For the judgments", kind="judgments"))


def what_it_holds(source: object, reading: Reading, *, both_fit: bool) -> Holds:
    """`both_fit` says that the output can hold results with their grades."""
    given = several(source)[0]
    if isinstance(given, Run):
        return "run"
    if isinstance(given, Judgments) or study_among(given, reading):
        return "judgments"
    name = stem(str(given)).lower() if is_path(given) else ""
    hints = [kind for kind, words in _NAME_HINTS.items() if re.search(words, name)]
    hint = hints[0] if len(hints) == 1 else None
    if load.is_file(given) and load.is_records(given, reading):
        sample = Sample(load.source_of(given, reading), reading.about(given))
        return hint if hint and sample.width < 4 else sample.kind()
    try:
        name, found = load.content(given, "judgments", reading, "the input")
    except InputError as error:
        if error.kind != "mismatch":
            raise
        load.content(given, "run", reading, "the input")  # some tools' files hold only results
        return "run"
    by_columns = _by_columns(found, both_fit=both_fit) if isinstance(found, Table) else None
    return by_columns or hint or _by_numbers(given, name, found, reading)


def _by_columns(table: Table, *, both_fit: bool) -> Holds | None:
    if table.has("grade", "gold") and table.has("retrieved", "rank", "run", "distance", "score"):
        if not both_fit or table.has(*LISTS):
            raise InputError(
                f"{table.name} holds both results and judgments.", *_EITHER, kind="ambiguous", place=Place(table.name)
            )
        return "both"
    if table.has("retrieved", "rank", "run", "distance"):
        return "run"
    return "judgments" if table.has("grade") or not table.has("score", "ids") else None


def _by_numbers(given: Any, name: str, found: load.Content, reading: Reading) -> Holds:
    """A run has many different numbers, and judgments repeat a few."""
    rows = load.judgment_table(given, reading, name).frame
    grades = rows["grade"].drop_nulls()
    if grades.n_unique() > 11 or (grades % 0.5 != 0).any():
        return "run"
    is_lists = (
        list in set(map(type, found.values()))
        if isinstance(found, Mapping)
        else isinstance(found, Table) and found.has("ids")
    )
    if not is_lists and (rows.n_unique(["query", "grade"]) < len(rows) or (grades <= 1).all()):
        return "judgments"
    raise InputError(f"{name} could be a run or judgments.", *_EITHER, kind="ambiguous", place=Place(name))


def _others(frame: pl.DataFrame) -> list[str]:
    return [name for name in frame.columns if (name in _TEXTS or name.startswith(EXTRA)) and frame[name].count()]


def evidence_table(source: object, reading: Reading, *, is_asked: bool) -> pl.DataFrame | None:
    """A row for each passage, if that is what the input holds. Unless `is_asked`, not if it holds chunks too."""
    first, *_ = sources = several(source)
    if (
        not is_asked
        and not isinstance(first, Judgments | Run)
        and holds_gold(first, reading)
        and holds_chunks(first, reading)
    ):
        return None
    if isinstance(first, Run) or (gold := gold_in(sources, reading)) is None:
        return None
    rows = gold_rows(gold)
    rows = rows.with_columns(pl.when(pl.len().over("query", "group") > 1).then("group").alias("group"))
    names = {"query": "query_id", "query_text": "question", "parent": "doc_id", "text": "quote", "group": "evidence_id"}
    return pl.DataFrame(
        [each.alias(names.get(each.name, each.name.removeprefix(EXTRA))) for each in rows if each.count()]
    )


def remarks_in(source: object, reading: Reading) -> list[pl.DataFrame]:
    """Of each study among the inputs, the answers that are no grade."""
    found = []
    for file in filter(None, (study_among(each, reading) for each in several(source))):
        with opened(file) as study:
            found.append(study.remarks().rename({"answer": ANSWER}))
    return found


def judgment_rows(source: object, reading: Reading, *, each: bool) -> tuple[pl.DataFrame, list[Note]]:
    """The rows as they were given or, from a study or where an option brings pairs together, the merged grades."""
    options, first = reading.options, several(source)[0]
    is_held = isinstance(first, Judgments) and first.subtopics is None
    if isinstance(first, Judgments) and not is_held:
        reading = Reading(replace(options, subtopics=True))
    is_merged = study_among(first, reading) or is_held or options.assessor
    if not each and (is_merged or options.wants_labels or options.chunked_judgments or options.merge_urls):
        return _merged_rows(read_dataset(source, reading).judgments)
    ratings, remarks = read_ratings(source, reading), remarks_in(source, reading)
    if options.assessor is not None:
        remarks = [frame.filter(assessor=options.assessor) for frame in remarks]
    labels = [] if options.assessor is not None and ratings.labels is None else [ratings.model_rows]
    rows = pl.concat([ratings.people, *labels, *remarks], how="diagonal_relaxed")
    if "subtopic" in rows.columns and rows["subtopic"].n_unique() == 1:
        rows = rows.drop("subtopic")
    roles = [
        name for name in ("subtopic", "assessor", "ruling", "model") if name in rows.columns and rows[name].count()
    ]
    graded = without_repeats(
        rows.drop_nulls("grade"), [*PAIR, *(name for name in roles if name in ("subtopic", "model"))]
    )
    blank, is_remark = (
        rows.filter(pl.col("grade").is_null()),
        pl.col(ANSWER).is_not_null() if ANSWER in rows.columns else pl.lit(False),
    )
    ungraded = blank.filter(~is_remark).join(graded, PAIR, "anti").unique(PAIR, maintain_order=True)
    kept = pl.concat([graded, ungraded, blank.filter(is_remark)])
    notes = [each for table in ratings.tables for each in table.notes]
    if len(kept) < len(rows):
        notes.append(note("merged", f"Merged {counted(len(rows) - len(kept), 'row')} that repeated a pair."))
    if len(ratings.tables) == 1:
        kept = kept.sort("line", nulls_last=True, maintain_order=True)
    return kept.select(*PAIR, "grade", *roles, *_others(kept)), notes


def _merged_rows(judgments: Judgments) -> tuple[pl.DataFrame, list[Note]]:
    rows, read = judgments.pairs(), judgments.details
    if read is not None and "model" in read.columns and read["model"].count():  # a label stays a model's
        models = read.drop_nulls("model").select(*PAIR, "model").unique(PAIR)
        rows = rows.join(models, PAIR, "left", maintain_order="left")
    without_any = judgments.queries.filter(judgments.starts[1:] == judgments.starts[:-1])
    return pl.concat([rows, without_any.to_frame("query")], how="diagonal"), judgments.notes


def run_rows(source: object, reading: Reading, only: str | None, *, marked: bool) -> tuple[pl.DataFrame, list[Note]]:
    """`marked` results keep their grades."""
    name_by_files(several(source), reading)
    inputs = load_inputs(source, None, reading) if marked and len(several(source)) > 1 else load_runs(source, reading)
    names = [run.name for run in inputs.runs]
    if only is not None and only not in names:
        raise InputError(
            f"There is no run {quoted(only)}. There are {listed(names)}.",
            remedy("To pick one", run=None, choices=names),
            kind="option",
        )
    frames, notes = [], []
    for run in (run for run in inputs.runs if only in (None, run.name)):
        frame, repeats = rows_of_run(run)
        frames.append(frame)
        if repeats:
            notes.append(on_repeats(run.name, repeats))
    rows = pl.concat(frames, how="diagonal_relaxed")
    if marked:  # read as judgments, so that conflicting marks stop here as they would anywhere
        judgments = read_dataset(source, reading).judgments
        rows = rows.with_columns(grade=pl.Series(judgments.grades_of(rows), nan_to_null=True))
        notes += judgments.notes
    is_named = any(run.details is not None and "run" in run.details.columns for run in inputs.runs)
    return rows if len(frames) > 1 or is_named else rows.drop("run"), inputs.notes() + notes


def rows_of_run(run: Run) -> tuple[pl.DataFrame, int]:
    """All that a run holds, with a row of no document for a query that found nothing; and how many are copies."""
    tops, repeats = zip(*run.scan(lambda block: (block.top(None, copies=True), block.repeats)), strict=True)
    frame, details = pl.concat(tops), run.details
    frame = frame if run.has_scores else frame.drop("score")
    if details is not None:
        kept = [name for name in ("score", "distance") if name in details.columns and name not in frame.columns]
        frame = _beside(frame, details, [*kept, *_others(details)])
    if run.empty:
        frame = pl.concat([frame, pl.DataFrame({"query": run.empty})], how="diagonal")
    return frame.select(pl.lit(run.name).alias("run"), pl.all()), sum(repeats)


def _beside(results: pl.DataFrame, details: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """The results with those columns of the rows that they were read from."""
    if not names:
        return results
    if results.select(PAIR).equals(details.select(PAIR)) and all_differ(results.select(PAIR).hash_rows()):
        return results.hstack(details.select(names))
    nth = pl.int_range(pl.len()).over(PAIR).alias("nth")  # a document's chunks each have their own text
    in_order = details.sort(ORDER, descending=True, maintain_order=True) if ORDER in details.columns else details
    extra = in_order.select(*PAIR, nth, *names)
    return results.with_columns(nth).join(extra, on=[*PAIR, "nth"], how="left", maintain_order="left").drop("nth")
