"""Tables by rank and curves as a workbook to hand in, with real numbers and the spreadsheet's own charts."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import polars as pl

from searchjudge.errors import InputError, remedy
from searchjudge.results.ranks import Curves, FoundBy, RankTable
from searchjudge.results.report import Report

MOST_ROWS, MOST_SIDE_BY_SIDE, MOST_LINES = 200_000, 60, 12
_MEASURES = {"precision": "Precision", "recall": "Recall", "f1": "F"}
_MARKERS = ("circle", "square", "triangle", "diamond", "x", "star")


@dataclass(frozen=True)
class Sheet:
    """With a `chart`, which names the vertical axis, each later column is plotted against the first."""

    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[object]]
    chart: str = ""


def of_table(table: RankTable) -> list[Sheet]:
    rows, sheets = table.rows, []
    if len(rows) > MOST_ROWS:
        problem = f"{len(rows):,} rows are past the limit of {MOST_ROWS:,} for a workbook."
        raise InputError(problem, remedy("For fewer ranks", at=None), kind="limit")
    lists = rows.partition_by("run", "query_id", as_dict=True)
    if len(lists) <= MOST_SIDE_BY_SIDE:
        ranks, headers = sorted(set(rows["k"])), ["k", *(f"{run}: {query}" for run, query in lists)]
        for name, title in _MEASURES.items():
            columns = [dict(each.select("k", name).iter_rows()) for each in lists.values()]
            sheets.append(Sheet(title, headers, [[k, *(each.get(k) for each in columns)] for k in ranks], title))
    headers = ["engine", "query", "k", "relevant in the top k", "relevant in all", "precision", "recall", "F"]
    sheets.append(Sheet("Working", headers, rows.select("run", "query_id", "k", "hits", "relevant", *_MEASURES).rows()))
    if pool := table.pool:
        found = zip(pool.pairs.iter_rows(), pool.ranks.tolist(), strict=True)
        body = [[*pair, *(rank or None for rank in ranks)] for pair, ranks in found]
        sheets.append(Sheet("Pool", ["query", "relevant result", *(f"rank in {name}" for name in pool.names)], body))
    return sheets


def of_curves(curves: Curves, pool: FoundBy | None = None) -> list[Sheet]:
    if budgets := curves.budgets:
        tables = (("Characters", budgets.chars, budgets.by_chars), ("Chunks", budgets.ks, budgets.by_k))
        return [
            Sheet(unit, [unit, *runs], list(zip(sizes, *runs.values(), strict=True)), "SpanRecall")
            for unit, sizes, runs in tables
            if sizes
        ]
    means, title = curves.mean, "Interpolated precision"
    each = [(run, query, values) for run, own in curves.per_query.items() for query, values in own.items()]
    sheets = [Sheet("Mean", ["Recall", *means], list(zip(curves.levels, *means.values(), strict=True)), title)]
    if len(each) > MOST_SIDE_BY_SIDE:
        body = [[run, query, *values] for run, query, values in each]
        return [*sheets, Sheet("Interpolated", ["engine", "query", *map(str, curves.levels)], body)]
    headers = ["Recall", *(f"{run}: {query}" for run, query, _ in each)]
    sheets.append(
        Sheet("Interpolated", headers, list(zip(curves.levels, *(row[2] for row in each), strict=True)), title)
    )
    return sheets + of_table(RankTable(curves.queries, curves.found, curves.cutoffs, pool))


def of_report(report: Report, curves: Curves, pool: FoundBy | None) -> list[Sheet]:
    """`curves` and `pool` are the report's, with the queries named as they are to be read."""
    overview, evidence = report.overview, report.evidence
    verdicts = {each.candidate: each.verdict for each in overview.verdicts}
    means = [
        [int(overview.places[at]), name, *(float(each[at]) for each in overview.means.values()), verdicts.get(name)]
        for at, name in enumerate(overview.names)
    ]
    columns = {f"{name}: {label}": evidence.of(name, label) for label in evidence.values for name in evidence.names}
    queries = evidence.queries.hstack(pl.DataFrame(columns))
    return [
        Sheet(
            "Runs", ["place", "run", *overview.means, f"against {overview.baseline}"], sorted(means, key=itemgetter(0))
        ),
        Sheet("Queries", ["query id", "query", *columns], queries.rows()),
        *of_curves(curves, pool),
    ]


def workbook(sheets: Sequence[Sheet], notes: Sequence[str]) -> bytes:
    import xlsxwriter

    buffer = io.BytesIO()
    settings = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(buffer, settings) as book:
        heading = book.add_format({"bold": True, "text_wrap": True, "valign": "top", "bottom": 1})
        decimals = book.add_format({"num_format": "0.00"})
        for each in [*sheets, *([Sheet("Notes", ["Notes"], [[str(one)] for one in notes])] if notes else [])]:
            sheet = book.add_worksheet(each.title)
            for at, header in enumerate(each.headers):
                sheet.write_string(0, at, header, heading)
                longest = max((len(row[at]) for row in each.rows[:200] if isinstance(row[at], str)), default=0)  # type: ignore[arg-type]
                sheet.set_column(at, at, min(max(longest + 2, min(len(header) + 2, 20), 8), 100))
            for line, row in enumerate(each.rows, 1):
                for at, value in enumerate(row):
                    if isinstance(value, str):
                        sheet.write_string(line, at, value)
                    elif value is not None:
                        sheet.write_number(line, at, value, decimals if isinstance(value, float) else None)
            sheet.freeze_panes(1, 0)
            sheet.set_landscape()
            sheet.fit_to_pages(1, 0)
            if each.chart and len(each.headers) <= MOST_LINES + 1:
                sheet.insert_chart(1, len(each.headers) + 1, _chart(book, each))
    return buffer.getvalue()


def _chart(book: Any, sheet: Sheet) -> Any:
    chart, last = book.add_chart({"type": "scatter", "subtype": "straight_with_markers"}), len(sheet.rows)
    for at in range(1, len(sheet.headers)):
        cells = {
            "name": [sheet.title, 0, at],
            "categories": [sheet.title, 1, 0, last, 0],
            "values": [sheet.title, 1, at, last, at],
        }
        chart.add_series(
            cells | {"marker": {"type": _MARKERS[(at - 1) % len(_MARKERS)], "size": 5}, "line": {"width": 1.5}}
        )
    chart.set_x_axis({"name": sheet.headers[0], "min": 0, "max": sheet.rows[-1][0]})
    chart.set_y_axis(
        {"name": sheet.chart, "min": 0, "max": 1, "major_gridlines": {"visible": True, "line": {"color": "#E4E4E4"}}}
    )
    chart.set_title({"none": True})
    chart.set_legend({"position": "bottom"})
    chart.set_size({"width": 640, "height": 420})
    return chart
