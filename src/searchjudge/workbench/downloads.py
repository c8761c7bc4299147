"""The results as files to keep or hand in."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from matplotlib.figure import Figure

from searchjudge.api.convert import convert
from searchjudge.errors import InputError, Note, one_of
from searchjudge.render import comparisons, curves, plots, workbooks
from searchjudge.render.overview import sentences
from searchjudge.render.page import DIGITS, page
from searchjudge.render.results_page import on_relevance, plain_notes, rank_parts, titled
from searchjudge.render.views import Part, View, as_latex, shown
from searchjudge.results.report import Report
from searchjudge.workbench.bench import Bench
from searchjudge.workbench.screens import full_report


def _differences(report: Report) -> Figure:
    evidence, measure = report.evidence, report.overview.measure
    if not report.overview.leading:
        raise InputError("A plot of differences needs two runs.", kind="missing")
    changes = {
        f"{each.candidate} minus {each.baseline}": evidence.change(each.baseline, each.candidate, measure)
        for each in report.overview.leading
    }
    return plots.differences(changes, measure)


def _means(report: Report) -> Figure:
    overview, measure = report.overview, report.overview.measure
    label = f"{measure}, estimated" if measure in report.estimated else measure
    return plots.means(overview.names, overview.means[measure], report.limits[measure], label)


_PLOTS: dict[str, Callable[[Report], Figure]] = {
    "curves": lambda report: plots.curves(titled(report)[0], "all"),
    "ranks": lambda report: plots.curves(titled(report)[0], "ranks"),
    "means": _means,
    "differences": _differences,
}
NAMES = (
    "report.html",
    "results.xlsx",
    "tables.tex",
    "grades.csv",
    *(f"{plot}.{form}" for plot in _PLOTS for form in ("png", "svg", "pdf")),
)


def _latex(report: Report) -> str:
    overview = report.overview
    alone = [overview.baseline, *(shown(each[0], DIGITS) for each in overview.means.values())]
    means = (
        comparisons.means_view(report.comparison, DIGITS)
        if report.comparison
        else View("", ["run", *overview.means], [alone])
    )
    parts: list[Part] = [
        means,
        *(
            replace(each, caption=f"{each.caption} {on_relevance(report)}".strip())
            for each in rank_parts(report, 2)
            if isinstance(each, View)
        ),
        *(curves.parts(titled(report)[0], 2) if report.is_small or not report.table else []),
    ]
    return "\n\n".join(map(as_latex, parts)) + "\n"


def write(bench: Bench, name: str, folder: Path) -> list[str]:
    """Write the file of this name. Returns notes."""
    path = folder / one_of("file", name, NAMES)
    if name == "grades.csv":
        return plain_notes(convert(bench.study.file, path, each=True, force=True).notes)
    scored = bench.estimated() or bench.scored()
    report, notes = full_report(bench, scored, with_documents=name == "report.html"), list[Note]()
    if name == "report.html":
        data = page(report, scored.setup.preferences.title, DIGITS, scored.setup.scale).encode()
    elif name == "results.xlsx":
        found, table = titled(report)
        said = [*sentences(report.overview, DIGITS), *plain_notes(report.notes)]
        data = workbooks.workbook(workbooks.of_report(report, found, table.pool if table else None), said)
    elif name == "tables.tex":
        data = _latex(report).encode()
    else:
        data, notes = plots.as_file(_PLOTS[path.stem](report), name)
    path.write_bytes(data)
    return plain_notes(notes)
