"""The parts of the Results view, for its template. The report and the workbench both show it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from searchjudge.errors import Note, counted
from searchjudge.render import charts, comparisons, curves, points
from searchjudge.render.evidence import short
from searchjudge.render.notes import merged
from searchjudge.render.overview import most_unjudged, sentences
from searchjudge.render.ranks import means_view, table_parts
from searchjudge.render.views import Part, View, percent, shown, span
from searchjudge.results.ranks import Curves, RankTable
from searchjudge.results.report import Group, Report
from searchjudge.statistics.verdicts import Verdict

MOST_NOTES, NAMED_QUERIES = 30, 5
USUAL_CUTOFFS = [1, 3, 5, 10, 20]


@dataclass(frozen=True)
class Figure:
    """A number that opens its `working`, whose first line is a heading."""

    text: str
    value: float
    working: Sequence[str]
    verdict: str = ""
    beside: str = ""
    leads_to: dict[str, str] | None = None  # how to show the queries behind it


def results_parts(report: Report, digits: int) -> dict[str, Any]:
    overview, comparison = report.overview, report.comparison
    changes = [report.evidence.change(each.baseline, each.candidate, each.measure) for each in overview.leading]
    reach = max((float(np.abs(each).max()) for each in changes), default=0)
    fewer_digits = max(digits - 1, min(digits, 2))
    return {
        "overview": overview,
        "sentences": sentences(overview, digits),
        "estimated": report.estimated,
        "meaning": report.descriptions[overview.measure].meaning,
        "standings": [_standing(report, at, digits) for at in overview.places.argsort(kind="stable").tolist()],
        "groups": [(each, _group_means(report, each, digits)) for each in report.groups],
        "moves": [
            {
                "verdict": each,
                "chart": charts.differences("", own, overview.measure, reach),
                "queries": _moved(report, each, digits),
            }
            for each, own in zip(overview.leading, changes, strict=True)
        ],
        "bar_size": -(-overview.queries // points.MOST_BARS),
        "extremes": _extremes(report, digits),
        "curves": report.curves and _curves(report, fewer_digits),
        "on_relevance": on_relevance(report),
        "by_rank": rank_parts(report, fewer_digits),
        "tests": [*comparisons.detail_views(comparison, digits), comparisons.how(comparison)] if comparison else [],
        "all_groups": _all_groups(report, digits),
        "notes": plain_notes(report.notes),
    }


def _curves(report: Report, digits: int) -> dict[str, Any]:
    found = titled(report)[0]
    names = points.highest(found)
    shown_with = {"legend": names, "tables": curves.parts(found, digits), "is_by_budget": found.budgets is not None}
    if found.budgets:
        return shown_with | {"pairs": charts.budget_curves(found.budgets, names)}
    plotted = found.queries.to_list() if report.is_small and len(found.queries) <= points.MOST_PANELS else []
    pairs = [chart for query in plotted for chart in charts.query_curves(found, names, query, short(query, 120))]
    return shown_with | {"mean": charts.mean_curves(found, names), "pairs": pairs}


def plain_notes(notes: Iterable[Note]) -> list[str]:
    """Without advice on options, which the reader of a page cannot follow."""
    said = [replace(each, remedies=()).worded() for each in merged(notes)]
    return said if len(said) <= MOST_NOTES else [*said[:MOST_NOTES], f"There are {len(said) - MOST_NOTES} more notes."]


def _query_titles(queries: pl.DataFrame) -> pl.Series:
    """Each query's text where that tells it from the others, and else its id."""
    text = pl.when(pl.col("query_text").is_unique()).then(pl.col("query_text"))
    titles = queries.select(pl.coalesce(text, "query").alias("query")).to_series()
    return titles if titles.is_unique().all() else queries["query"]


def titled(report: Report) -> tuple[Curves, RankTable | None]:
    """The curves and the table by rank. In a small study, queries go by their text."""
    assert report.curves is not None
    if not report.is_small or report.table is None:
        return report.curves, report.table
    titles, pool = _query_titles(report.evidence.queries), report.table.pool
    if pool is not None:
        pool = replace(pool, pairs=pool.pairs.with_columns(pl.col("query").replace(report.table.queries, titles)))
    return replace(report.curves, queries=titles), replace(report.table, queries=titles, pool=pool)


def rank_parts(report: Report, digits: int) -> list[Part]:
    if report.table is None or (table := titled(report)[1]) is None:
        return []
    if report.is_small:
        return table_parts(table, digits)
    return [means_view(replace(table, cutoffs=table.cutoffs or USUAL_CUTOFFS), digits)]


def _standing(report: Report, at: int, digits: int) -> dict[str, Any]:
    overview, name = report.overview, report.overview.names[at]
    verdicts = {each.measure: each for each in report.comparison or [] if each.candidate == name}
    mean, limits, most = (each[overview.measure][at] for each in (overview.means, report.limits, report.most))
    start = min(0, report.limits[overview.measure].min())
    reach = max(1, report.limits[overview.measure].max(), report.most[overview.measure].max()) - start
    return {
        "place": int(overview.places[at]),
        "is_shared": np.count_nonzero(overview.places == overview.places[at]) > 1,
        "name": name,
        "bar": [round(100 * (each - start) / reach, 1) for each in (mean, *limits, most)],
        "means": [_mean(report, at, label, verdicts.get(label), digits) for label in overview.means],
        "difference": _difference(report, verdicts[overview.measure], digits) if verdicts else None,
        "judged": 1 - overview.unjudged[at] / max(overview.results[at], 1),
        "judged_text": percent(1 - overview.unjudged[at] / max(overview.results[at], 1)),
    }


def _how_averaged(report: Report, mean: float, count: int, digits: int) -> str:
    if report.evidence.weights is not None:
        return f"It is the weighted mean of {counted(count, 'query')}."
    return (
        f"It is the mean of {counted(count, 'query')}: {shown(mean * count, digits)} / {count:,} = "
        f"{shown(mean, digits)}."
    )


def _mean(report: Report, at: int, label: str, verdict: Verdict | None, digits: int) -> Figure:
    overview, description = report.overview, report.descriptions[label]
    name, mean, most = overview.names[at], overview.means[label][at], report.most[label][at]
    is_open = shown(most, digits) != shown(mean, digits)
    working = [
        f"{name}: {label} = {shown(mean, digits)}",
        description.meaning,
        *description.formula,
        _how_averaged(report, mean, overview.queries, digits),
        f"On other queries like these, its 95% interval is {span(report.limits[label][at], digits, sign=False)}.",
        *([f"Unjudged results score nothing here. Judging them could lift it to {shown(most, digits)}."] * is_open),
        *(
            ["It is an estimate, from a sample of the unjudged results. The interval allows for that."]
            * (label in report.estimated)
        ),
        *(_test(report, verdict, digits) if verdict else []),
    ]
    return Figure(
        "~" * (label in report.estimated) + shown(mean, digits),
        mean,
        working,
        verdict.verdict if verdict else "",
        f"up to {shown(most, digits)}" if is_open else "",
        {"measure": label, "run": name},
    )


def _test(report: Report, each: Verdict, digits: int) -> list[str]:
    assert report.comparison is not None
    corrected = f", or {comparisons.p_text(each.p_adjusted)} once corrected" if each.p_adjusted != each.p else ""
    return [
        f"Against {each.baseline}: {each.verdict}. The difference is {shown(each.difference, digits, sign=True)}, "
        f"with an "
        f"interval of {span(each.interval, digits)} and a p of {comparisons.p_text(each.p)}{corrected}. It wins "
        f"{counted(each.wins, 'query')}, ties {each.ties:,} and loses {each.losses:,}.",
        *([f"Judging could make the difference {span(each.bounds, digits)}."] * (each.bounds[0] != each.bounds[1])),
        comparisons.how(report.comparison),
    ]


def _difference(report: Report, each: Verdict, digits: int) -> Figure:
    working = [f"{each.candidate} minus {each.baseline} on {each.measure}", *_test(report, each, digits)]
    leads_to = {"measure": each.measure, "change": each.candidate}
    return Figure(shown(each.difference, digits, sign=True), each.difference, working, "", each.verdict, leads_to)


def _group_means(report: Report, group: Group, digits: int) -> list[Figure]:
    overview, figures = report.overview, []
    tested = report.comparison.by_group if report.comparison else []
    verdicts = {each.candidate: each for each in tested if (each.group, each.measure) == (group.name, overview.measure)}
    for name in overview.sides:
        mean, verdict = group.means[overview.measure][overview.names.index(name)], verdicts.get(name)
        working = [
            f"{name}, in {group.name}: {overview.measure} = {shown(mean, digits)}",
            _how_averaged(report, mean, len(group.queries), digits),
            *(_test(report, verdict, digits)[:-1] if verdict else []),
        ]
        leads_to = {"measure": overview.measure, "run": name, "group": group.name}
        figures.append(Figure(shown(mean, digits), mean, working, verdict.verdict if verdict else "", "", leads_to))
    return figures


def _all_groups(report: Report, digits: int) -> list[View]:
    rows = [
        [group.name, name, *(shown(each[at], digits) for each in group.means.values())]
        for group in report.groups
        for at, name in enumerate(report.evidence.names)
    ]
    return [View("Means by group", ["group", "run", *report.evidence.values], rows, 2)] if rows else []


def _named(row: dict[str, Any], *cells: str) -> dict[str, Any]:
    return {"id": row["query"], "name": short(row["query_text"] or row["query"], 200), "cells": cells}


def _moved(report: Report, each: Verdict, digits: int) -> dict[str, list[dict[str, Any]]]:
    found: dict[str, list[dict[str, Any]]] = {"Largest losses": [], "Largest gains": []}
    for row in report.evidence.moved(each.baseline, each.candidate, each.measure, NAMED_QUERIES).iter_rows(named=True):
        cells = (
            shown(row["baseline"], digits),
            shown(row["candidate"], digits),
            shown(row["difference"], digits, sign=True),
        )
        found["Largest gains" if row["difference"] > 0 else "Largest losses"].append(_named(row, *cells))
    return found


def _extremes(report: Report, digits: int) -> dict[str, Any]:
    """The worst and the best queries of the run in first place."""
    overview = report.overview
    name = overview.names[int(overview.places.argmin())]
    rows = report.evidence.queries.with_columns(value=report.evidence.of(name, overview.measure))
    most = min(NAMED_QUERIES, max(len(rows) // 2, 1))
    ends = {
        title: rows.sort("value", descending=is_best, maintain_order=True).head(most).iter_rows(named=True)
        for title, is_best in (("Worst queries", False), ("Best queries", True))
    }
    return {
        "run": name,
        "queries": {title: [_named(row, shown(row["value"], digits)) for row in each] for title, each in ends.items()},
    }


def on_relevance(report: Report) -> str:
    overview, said = report.overview, []
    if report.evidence.top_grade > 1:
        said.append(f"Here, relevant means a grade of {report.rel:g} or more.")
    if overview.waits_for_grades:
        said.append(f"{most_unjudged(overview)}. Unjudged results count as irrelevant here, which pulls a run down.")
    if report.evidence.weights is not None and report.table:
        said.append("These are not weighted.")
    return " ".join(said)
