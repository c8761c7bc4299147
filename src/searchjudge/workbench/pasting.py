"""Engines, queries and each engine's links, as a person types and pastes them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import count

import polars as pl

from searchjudge.data.merging import PAIR
from searchjudge.errors import InputError, Note, quoted
from searchjudge.formats import spelling
from searchjudge.formats.bare_lists import split_ids
from searchjudge.study import answers, queries, shelf
from searchjudge.study.store import YES_OR_NO, Store
from searchjudge.workbench import preferences, removing
from searchjudge.workbench.adding import count_all_at_first, to_keep
from searchjudge.workbench.bench import grades_for
from searchjudge.workbench.spelling import as_first_spelled

PASTED = {"kind": "pasted"}
MEASURES = ["Precision", "Recall", "F", "AP"]
_LINK = re.compile(r"(?i)(?:https?://|\bwww\.|^(?=(?:[\w-]+\.)+[a-z]{2,}(?:/\S*)?$))(?:(?![,;]https?://)[^\s<>\"])+")
_BREADCRUMB = re.compile(r"\s*\u203a\s*")  # as a page of results shows an address
_BULLET = re.compile(r"^\s*(?:\d{1,3}[.)]\s|\d{1,3}\t|[-*\u2022]\s)")


@dataclass(frozen=True)
class Row:
    id: str | None  # it stays when the text is corrected, and so do the query's grades
    text: str
    cells: Sequence[str]  # one for each engine


def results_in(text: str) -> Iterator[tuple[str, str | None]]:
    """Each result's link or id, with any title. Among links, other lines are titles and snippets, and no results."""
    lines = [line for each in text.splitlines() if (line := _BREADCRUMB.sub("/", _BULLET.sub("", each)).strip())]
    links = [[_without_punctuation(link) for link in _LINK.findall(line)] for line in lines]
    if not any(links):
        yield from ((each, None) for each in (split_ids(lines[0]) if len(lines) == 1 and "," in lines[0] else lines))
    for at, (line, found) in enumerate(zip(lines, links, strict=True)):
        beside = _LINK.sub("", line).strip(" \t-:|,;()[]<>") if len(found) == 1 else ""
        above = lines[at - 1] if at and not links[0] and not links[at - 1] else None
        yield from ((link, beside or above) for link in found)


def _without_punctuation(link: str) -> str:
    link = link.rstrip(",;.")
    return link.removesuffix(")") if link.count(")") > link.count("(") else link


def save(study: Store, engines: Sequence[str], rows: Sequence[Row], *, merge_urls: bool) -> list[Note]:
    """In place of all that was pasted before."""
    engines, rows = (
        [each.strip() for each in engines],
        [row for row in rows if row.text.strip() or "".join(row.cells).strip()],
    )
    _check(engines, rows)
    with study.writing():
        removing.remove_example(study)
        entries, before = shelf.entries(study), study.setting("pasted", {})
        others = [shelf.rows_of(study, each.name) for each in entries if each.how != PASTED]
        if taken := [each.name for each in entries if each.how != PASTED and each.name in engines]:
            raise InputError(f"The study has another run called {quoted(taken[0])}. Give this engine another name.")
        rows = _with_ids(study, rows, {row["id"]: row["text"] for row in before.get("rows", [])})
        graded = answers.standing(study, [str(row.id) for row in rows])
        rules = frozenset(["links", "twins"] if merge_urls else ["links"])
        typed = [_table(rows, at) for at in range(len(engines))]
        if merge_urls and typed:
            _check_twins(grades_for(study, [str(row.id) for row in rows]).pairs(), pl.concat(typed))
        tables = as_first_spelled([*others, graded], typed, rules)
        if not any(map(len, tables)):
            raise InputError("Paste each engine's links into the boxes, one on each line.", kind="empty")
        if not entries and not study.has_grades():
            study.set_scale(study.scale if study.setting("scale") else YES_OR_NO)
            preferences.change(study, measures=MEASURES)
        count_all_at_first(study)
        queries.add(
            study,
            pl.DataFrame({"query": [row.id for row in rows], "query_text": [row.text.strip() for row in rows]}),
            reword=True,
        )
        were = [shelf.rows_of(study, each.name) for each in entries if each.how == PASTED]
        _replace_runs(
            study, dict(zip(engines, tables, strict=True)), [each.name for each in entries if each.how == PASTED]
        )
        now = pl.concat(each.select(PAIR) for each in (*others, *tables))
        _follow_with_grades(study, were, now)
        queries.retire(
            study, {row["id"] for row in before.get("rows", [])} - set(now["query"]) - {row.id for row in rows}
        )
        study.configure(pasted={"engines": engines, "rows": list(map(vars, rows)), "mergeUrls": merge_urls})
    return [] if merge_urls else spelling.twin_note(now)


def _check(engines: Sequence[str], rows: Sequence[Row]) -> None:
    if any(len(row.cells) != len(engines) for row in rows):
        raise InputError("Each query needs a list for each engine.")
    used = [name for at, name in enumerate(engines) if any(row.cells[at].strip() for row in rows)]
    for what, names in (("engine", used), ("query", [row.text.strip() for row in rows])):
        if not all(names):
            raise InputError(f"Give each {what} that has links a name.", kind="missing")
        if twice := [name for name in names if (engines if what == "engine" else names).count(name) > 1]:
            raise InputError(f"The {what} {quoted(twice[0])} is there twice. Give each its own name.", kind="conflict")


def _with_ids(study: Store, rows: Sequence[Row], before: dict[str, str]) -> list[Row]:
    """A corrected text keeps its id, and another text does not. One that the study knows by its text is that query."""
    known = study.queries()
    pasted = {row.id for row in rows if row.id in before and _is_correction(before[str(row.id)], row.text)}
    taken = {row.id for row in rows if row.id in pasted}
    by_text = {text or name: name for name, text in known.iter_rows() if name not in taken}
    free = (name for number in count(1) if (name := f"q{number}") not in known["query"])
    return [
        Row(row.id if row.id in pasted else by_text.get(row.text.strip()) or next(free), row.text, row.cells)
        for row in rows
    ]


def _is_correction(old: str, new: str) -> bool:
    return SequenceMatcher(None, old.casefold(), new.casefold()).ratio() >= 0.75


def _check_twins(grades: pl.DataFrame, listed: pl.DataFrame) -> None:
    rows = grades.join(listed, PAIR, "semi")
    rows = rows.with_columns(twin=spelling.twins(rows["doc"]))
    clashes = rows.filter(pl.col("grade").n_unique().over("query", "twin") > 1).sort("query", "twin")["doc"]
    if len(clashes):
        problem = f"{quoted(clashes[0])} and {quoted(clashes[1])} would become one page, but have different marks."
        raise InputError(f"{problem} Give them the same mark first.", kind="conflict")


def _table(rows: Sequence[Row], engine: int) -> pl.DataFrame:
    records = [
        (row.id, doc, rank, title) for row in rows for rank, (doc, title) in enumerate(results_in(row.cells[engine]), 1)
    ]
    table = pl.DataFrame(
        records, {"query": pl.String, "doc": pl.String, "rank": pl.Int64, "title": pl.String}, orient="row"
    )
    return table.with_columns(spelling.links(table["doc"]))


def _replace_runs(study: Store, tables: dict[str, pl.DataFrame], old: Sequence[str]) -> None:
    for name in old:
        shelf.remove(study, name)
    for name, rows in tables.items():
        if len(rows):
            shelf.put(study, name, to_keep(rows, list(tables.values())), PASTED)


def _follow_with_grades(study: Store, were: Sequence[pl.DataFrame], now: pl.DataFrame) -> None:
    """A link that is corrected or taken out must leave the pool. If it comes back, so does its grade."""
    aside = pl.DataFrame(
        study.setting("set_aside", []), {"query": pl.String, "doc": pl.String, "judgment": pl.Int64}, orient="row"
    )
    answers.restore(study, aside.join(now, PAIR, "semi")["judgment"])
    gone = pl.concat([now.clear(), *(each.select(PAIR) for each in were)]).join(now, PAIR, "anti")
    withdrawn = answers.standing(study, gone["query"]).filter("on_page").join(gone, PAIR, "semi").select(aside.columns)
    answers.withdraw(study, withdrawn["judgment"])
    study.configure(set_aside=pl.concat([aside.join(now, PAIR, "anti"), withdrawn]).rows())
