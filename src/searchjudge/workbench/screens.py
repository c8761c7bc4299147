"""What the screens show of the whole study, as JSON with HTML in it."""

import re
from dataclasses import asdict, replace
from functools import reduce
from typing import Any

import numpy as np
import polars as pl

from searchjudge.api.score import score
from searchjudge.errors import InputError, Note, counted, note, quoted
from searchjudge.evaluation.reporting import most_of, with_rankings
from searchjudge.formats.bare_lists import split_ids
from searchjudge.inputs.texts import TITLE
from searchjudge.render import charts, query_data
from searchjudge.render.overview import sentences
from searchjudge.render.page import DIGITS, fragment
from searchjudge.render.ranks import list_parts
from searchjudge.render.results_page import plain_notes, results_parts
from searchjudge.render.views import percent, shown
from searchjudge.results.report import Overview, Report
from searchjudge.study import answers, people, pictures, queries, shelf
from searchjudge.study.store import Store
from searchjudge.workbench.bench import Bench, Scored, Setup

MOST_GROUPS = 100
LONGEST_LIST = 1000


def contents(study: Store) -> dict[str, Any]:
    """What the study holds."""
    return {
        "file": study.file.name,
        "runs": [{"name": each.name, "made": each.made, "how": each.how} for each in shelf.entries(study)],
        "graders": [
            {"name": each.name, "graded": each.graded, "isFile": each.name in study.setting("graded_files", [])}
            for each in people.everyone(study)
            if each.graded
        ],
        "queries": study.value("SELECT count(*) FROM queries WHERE NOT retired"),
        "hosts": pictures.hosts(study),
        "isExample": bool(study.setting("is_example")),
        "pasted": study.setting("pasted"),
        "lists": study.setting("lists"),
    }


def options(bench: Bench) -> dict[str, Any]:
    """The preferences, and what each could be."""
    setup = Setup.of(bench.study)
    columns = queries.listed(bench.study).drop("query", "query_text", "need")
    return asdict(setup.preferences) | {
        "measures": [each.label for each in bench.measures(setup)],
        "shown": setup.names,
        "runs": [each.name for each in setup.entries],
        "groupColumns": [each.name for each in columns if each.n_unique() <= MOST_GROUPS],
        "weightColumns": [each.name for each in columns if each.cast(pl.Float64, strict=False).count() == each.count()],
    }


def brief(overview: Overview) -> dict[str, Any]:
    return {
        "sentences": sentences(overview, DIGITS),
        "needsJudging": overview.needs_judging,
        "hasUnjudged": overview.waits_for_grades,
        "isJudged": overview.is_judged,
        "measure": overview.measure,
        "means": [
            [name, shown(mean, DIGITS)]
            for name, mean in zip(overview.names, overview.means[overview.measure], strict=True)
        ],
    }


def full_report(bench: Bench, scored: Scored, *, with_documents: bool) -> Report:
    report = scored.report
    if count := answers.given_in_sight(bench.study):
        text = f"{counted(count, 'grade')} given with the rankings in sight, and so not blind."
        report = replace(report, notes=[*report.notes, note("assumption", f"The study has {text}")])
    if report.is_small:  # a pasted query's id was never shown
        named = [(quoted(query), quoted(text)) for query, text in report.evidence.queries.drop_nulls().iter_rows()]
        texts = (reduce(lambda said, pair: said.replace(*pair), named, each.message.text) for each in report.notes)
        report = replace(
            report,
            notes=[Note(replace(each.message, text=text)) for each, text in zip(report.notes, texts, strict=True)],
        )
    if not with_documents:
        return report
    report = with_rankings(report, scored.contest)
    if report.passages is not None:
        return report
    bare = report.evidence.tops.drop("title")
    titled = bench.described(bare, scored.contest.runs).select(*bare.columns, TITLE)
    return replace(report, evidence=replace(report.evidence, tops=titled))


def results(bench: Bench, scored: Scored) -> dict[str, Any]:
    """A small study comes with its rankings, to be printed."""
    report = full_report(bench, scored, with_documents=scored.report.is_small)
    return {
        "html": fragment("results.html", is_live=True, **results_parts(report, DIGITS)),
        "data": query_data.of_report(report, DIGITS, scored.setup.scale),
        "brief": brief(report.overview),
    }


def query_list(bench: Bench) -> dict[str, Any]:
    """Every query that a compared run answers: those that count, and then the others."""
    scored = bench.scored()
    ids = pl.concat([scored.contest.judgments.queries, *(run.answered() for run in scored.contest.runs)])
    named = (
        ids.unique(maintain_order=True)
        .to_frame("query")
        .join(queries.listed(bench.study), "query", "left", maintain_order="left")
    )
    return {"ids": named["query"].to_list(), "texts": named["query_text"].str.head(100).to_list()}


def next_to_mark(bench: Bench, after: str) -> str | None:
    contest = bench.scored().contest
    waiting, place = np.flatnonzero(contest.unjudged().any(axis=0)), contest.judgments.query_places.get(after, -1)
    return (
        contest.judgments.queries[int(waiting[waiting.searchsorted(place, "right") % len(waiting)])]
        if len(waiting)
        else None
    )


def history(bench: Bench) -> dict[str, Any]:
    """Every run, also the hidden ones, on today's judgments and in the order in which they were made."""
    entries = sorted(shelf.entries(bench.study), key=lambda each: each.made or "")
    contest = bench.read([each.name for each in entries]).contest
    label = contest.measures[0].label
    means, most = np.average(contest.values[label], axis=1, weights=contest.weights), most_of(contest, label)
    judged = 1 - contest.unjudged().sum(axis=1) / contest.top_sizes.sum(axis=1).clip(1)
    if not (contest.judgments.grades >= 0).any():
        means = most = np.full(len(entries), np.nan)
    rows = zip(entries, means, most, judged, strict=True)
    return {
        "chart": ""
        if np.isnan(means).all()
        else fragment("query.html", charts=[charts.history(means, most, label)], legend=[], tables=[]),
        "measure": label,
        "runs": [
            {
                "name": each.name,
                "made": each.made,
                "how": each.how,
                "score": shown(mean, DIGITS),
                "most": shown(high, DIGITS),
                "judged": percent(share),
            }
            for each, mean, high, share in rows
        ],
    }


def two_lists(study: Store, retrieved: str, relevant: str) -> dict[str, Any]:
    study.configure(lists={"retrieved": retrieved, "relevant": relevant})
    results, key = _ids_in(retrieved), _ids_in(relevant)
    if not results or not key:
        return {"html": ""}
    if len(results) > LONGEST_LIST:
        raise InputError(f"The limit is {LONGEST_LIST:,} results. Drop a longer list as a file.", kind="limit")
    found = score(results, key)
    sentence, table = list_parts(found, 2)
    return {"sentence": sentence, "html": fragment("query.html", charts=[], tables=[table, *plain_notes(found.notes)])}


def _ids_in(text: str) -> list[str]:
    """A link may hold a comma, so only one that a space or another link follows parts two links."""
    lines = (line.strip() for line in text.splitlines())
    return [
        each
        for line in lines
        for each in (re.split(r"[,;]?\s+|[,;](?=https?://)", line.rstrip(",;")) if "://" in line else split_ids(line))
    ]
