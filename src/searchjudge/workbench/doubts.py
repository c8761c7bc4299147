"""How a dropped file was read, with each doubt as choices that a page can offer."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from searchjudge.data.runs import Run
from searchjudge.errors import InputError, Message, Note, Remedy, Voice, counted, note
from searchjudge.formats import load
from searchjudge.formats.chunks import chunk_table
from searchjudge.formats.layouts import Sample
from searchjudge.formats.options import Options, Reading, pairs
from searchjudge.inputs.inspecting import inspected
from searchjudge.workbench.reading import KINDS, OPTIONS, Contents, Dropped, documents_in, options_of, read

PREVIEW = 5
_BLANKS = ("HEADER", "NAME", "N")  # what a remedy leaves for the user to fill in


class _Silent(Voice):
    """A page offers remedies as buttons, so its sentences name no option."""

    def advice(self, remedy: Remedy) -> str:
        return ""


def doubt(message: Message) -> dict[str, Any]:
    offered = [each for each in message.remedies if not each.command and set(each.settings) <= set(OPTIONS)]
    return {"text": message.worded(_Silent()), "answers": list(map(_answer, offered))}


def _answer(remedy: Remedy) -> dict[str, Any]:
    """Each of the `settings` has an option, a key if the option takes pairs, and a value, or None for one to ask."""
    settings: list[dict[str, Any]] = []
    for option, value in remedy.settings.items():
        keyed: list[tuple[str | None, Any]] = [(None, value)]
        if option == "columns" and isinstance(value, str):
            keyed = [each for named in Options(columns=value).columns_by_file.values() for each in named]
        elif OPTIONS[option] is list and isinstance(value, str | Mapping):
            keyed = list(pairs(value, option, ""))
        elif isinstance(value, Mapping):
            keyed = [(None, each) for each in value.values()]
        settings += [{"option": option, "key": key, "value": None if each in _BLANKS else each} for key, each in keyed]
    choices = [each.partition("=")[2] if "columns" in remedy.settings else each for each in remedy.choices]
    return {"label": remedy.purpose, "settings": settings, "choices": choices}


def card(file: Dropped) -> dict[str, Any]:
    """It `isReady` to be added if it can be read. A `kind` of None is for the user to say."""
    shown: dict[str, Any] = {"kind": file.kind, "isReady": False, "doubts": [], "roles": {}, "headers": []}
    try:
        (seen,) = inspected([file.name], Reading(options_of([file])))
        kind = file.kind or (seen.kind if seen.kind in (*KINDS, "study") else None)
        shown |= {"kind": kind, "format": seen.format, "roles": seen.columns}
        if kind is None:
            return shown | {"doubts": [] if seen.kind else [doubt(each.message) for each in seen.problems]}
        try:
            found = read([replace(file, kind=kind)])
        except InputError:
            if kind != "run" or chunk_table(file.name, Reading(options_of([file])), "") is None:
                raise
            found = read([replace(file, kind=kind)], are_chunks=True)
        summary, preview = _summary(found)
    except InputError as error:
        return shown | {"doubts": [doubt(error.message)]}
    notes: list[Note] = [*found.notes, *(seen.notes + seen.problems if seen.rows and seen.kind == kind else [])]
    notes += [
        note("ties", f"{run.name} has tied scores in its top ten. They are ordered by id.")
        for run in found.runs[:20]
        if _has_ties(run)
    ]
    return shown | {
        "isReady": True,
        "summary": summary,
        "preview": {"headers": preview.columns, "rows": preview.select(pl.all().cast(pl.String).str.head(120)).rows()},
        "roles": found.roles or seen.columns,
        "headers": found.headers or _numbered(file, seen.columns),
        "doubts": [doubt(each.message) for each in dict.fromkeys(notes)],
    }


def _numbered(file: Dropped, roles: Mapping[str, str]) -> list[str]:
    """Columns with no header go by their numbers."""
    if not roles or not all(each.isdecimal() for each in roles.values()):
        return []
    reading = Reading(options_of([file]))
    return [
        str(number + 1) for number in range(Sample(load.source_of(file.name, reading), reading.about(file.name)).width)
    ]


def _has_ties(run: Run) -> bool:
    return run.has_scores and run.top(10).select(pl.struct("query", "score").is_duplicated().any()).item()


def _summary(found: Contents) -> tuple[str, pl.DataFrame]:
    """A sentence, and the first rows as they were understood."""
    if found.queries is not None:
        rows = found.queries.head(PREVIEW).select(
            each.name for each in found.queries if each.count() and not each.dtype.is_nested()
        )
        return f"{counted(len(found.queries), 'query')}.", rows.rename(
            {"query": "id", "query_text": "query"}, strict=False
        )
    said, rows = [], pl.DataFrame()
    if found.gold is not None:
        rows = found.gold.pairs().select("query", "doc")
        said.append(f"{counted(len(rows), 'passage')} of evidence, for {counted(found.gold.query_count, 'question')}.")
    if found.grades:
        graded = found.grades.ratings.one_for_each_rater(found.grades.rows)
        rows, levels = (
            graded.select("query", "doc", pl.col("grade").cast(pl.String).str.strip_suffix(".0")),
            graded["grade"],
        )
        reach = f" from {levels.min():g} to {levels.max():g}" if len(levels) else ""  # type: ignore[str-bytes-safe]
        said.append(f"{counted(len(graded), 'grade')}{reach}, for {counted(graded['query'].n_unique(), 'query')}.")
    if found.runs:
        results = sum(sum(run.scan(lambda block: len(block.docs))) for run in found.runs)
        names = ", ".join(run.name for run in found.runs[:8]) + (", ..." if found.runs[8:] else "")
        said.insert(0, f"{counted(results, 'result')} of {names}.")
        first = found.runs[0].top_of(found.runs[0].answered().head(1), PREVIEW).select("query", "rank", "doc")
        rows = (
            first.join(rows.unique(["query", "doc"]), ["query", "doc"], "left", maintain_order="left")
            if found.grades
            else first
        )
    if not said:
        count = len(documents_in(found.files[0], None).select("doc"))
        return f"{counted(count, 'document')}. Their text goes to the results that the study has.", rows
    return " ".join(said), rows.head(PREVIEW).rename({"doc": "result"})
