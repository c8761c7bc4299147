"""The report: one HTML file with no script, whose size does not grow with the number of queries."""

import base64
from dataclasses import replace
from typing import Any

from jinja2 import Environment, PackageLoader
from markupsafe import Markup
from matplotlib.figure import Figure

from searchjudge.errors import counted
from searchjudge.render import comparisons, curves, plots
from searchjudge.render.evidence import short
from searchjudge.render.ranks import table_parts
from searchjudge.render.views import Part, View, as_html, percent, shown, span
from searchjudge.results.report import Report

DIGITS = 3
MOST_NOTES = 30


def page(report: Report, title: str) -> str:
    evidence, comparison = report.evidence, report.comparison
    names, measure = evidence.names, next(iter(evidence.values))
    changes = {
        f"{each.candidate} minus {each.baseline}": evidence.of(each.candidate, measure)
        - evidence.of(each.baseline, measure)
        for each in report.leading
    }
    alone = f"{names[0]} scores {shown(evidence.means(measure)[0], DIGITS)} on {measure}."
    notes = [replace(each.message, remedies=()).worded() for each in report.notes]  # its reader cannot run it again
    if len(notes) > MOST_NOTES:
        notes = [*notes[:MOST_NOTES], f"There are {len(notes) - MOST_NOTES} more notes."]
    environment = Environment(loader=PackageLoader("searchjudge.render"), autoescape=True, trim_blocks=True)
    environment.filters |= {"table": _table, "image": _image}
    return environment.get_template("report.html").render(
        title=title,
        subject=f"{counted(len(names), 'run')} on {counted(len(evidence.queries), 'judged query')}",
        measure=measure,
        verdicts=comparisons.headline(comparison, DIGITS) if comparison else [alone],
        comparisons=comparisons.detail_views(comparison, DIGITS) if comparison else [],
        how=comparison and comparisons.how(comparison),
        notes=notes,
        means=_means(report),
        groups=_groups(report),
        means_figure=plots.means(names, evidence.means(measure), report.limits[measure], measure),
        curves_figure=plots.curves(report.curves, "all" if report.table else "mean"),
        curves=curves.parts(report.curves, 2) if len(names) <= 8 else [],
        changes_figure=changes and plots.differences(changes, measure),
        changes_cut=len(report.leading) < len(names) - 1,
        coverage=View(
            "",
            report.coverage.columns,
            [[name, *map(percent, shares), f"{answered:,}"] for name, *shares, answered in report.coverage.iter_rows()],
            caption="The share of results that have a grade.",
        ),
        side_by_side=[_side_by_side(report, query) for query in report.shown_queries],
        by_rank=table_parts(report.table, 2) if report.table else [],
    )


def _means(report: Report) -> View:
    values = report.evidence.values

    def cell(label: str, run: int) -> str:
        return (
            f"{shown(report.evidence.means(label)[run], DIGITS)} "
            f"({span(report.limits[label][run], DIGITS, sign=False)})"
        )

    rows = [[name, *(cell(label, at) for label in values)] for at, name in enumerate(report.evidence.names)]
    caption = (
        f"Each {'mean' if report.evidence.weights is None else 'weighted mean'} with its 95% interval over queries. "
        f"To compare runs, use the paired intervals."
    )
    return View("", ["run", *values], rows, caption=caption)


def _groups(report: Report) -> list[View]:
    rows = [
        [group, name, *(shown(each[at], DIGITS) for each in means.values())]
        for group, means in report.group_means.items()
        for at, name in enumerate(report.evidence.names)
    ]
    return [View("Means by group", ["group", "run", *report.evidence.values], rows, 2)] if rows else []


def _side_by_side(report: Report, query: str) -> dict[str, Any]:
    evidence, pair = report.evidence, report.leading[0]
    place, documents = (
        evidence.queries["query"].index_of(query) or 0,
        evidence.documents(pair.baseline, pair.candidate, query),
    )
    sides = [
        {
            "name": name,
            "value": shown(evidence.of(name, pair.measure)[place], DIGITS),
            "results": [
                row | {"doc": short(row["doc"], 200), "title": short(row["title"], 140)}
                for row in documents.filter(documents[rank] <= evidence.depth).sort(rank).iter_rows(named=True)
            ],
        }
        for name, rank in ((pair.baseline, "was"), (pair.candidate, "now"))
    ]
    return {"query": short(query, 200), "text": short(evidence.queries["query_text"][place], 300), "sides": sides}


def _table(part: Part) -> Markup:
    return Markup(as_html(part))


def _image(figure: Figure) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(plots.image(figure, "svg", text_as_text=True)[0]).decode()
