"""HTML from the templates, and the report: the Results view in one file that needs nothing else."""

import base64
import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from searchjudge.errors import counted
from searchjudge.render import charts, query_data, suites
from searchjudge.render.results_page import plain_notes, results_parts
from searchjudge.render.views import View, as_html, printable
from searchjudge.results.report import Report
from searchjudge.results.suites import Suite

DIGITS = 3
MOST_COLUMNS = 6  # of fractions, which is what a printed page has room for
_STYLES = ("base.css", "results.css")
_SCRIPTS = ("dom.js", "pair.js", "tables.js", "queries.js", "evidence.js", "rankings.js", "results.js", "report.js")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("searchjudge.render"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
    )
    environment.filters |= {"breakable": _breakable, "counted": counted, "narrowed": _narrowed, "printable": printable}
    environment.globals |= {"area": charts}
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment


def fragment(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def _breakable(label: str) -> Markup:
    """A measure's name, which may go on a second line from its parameters on."""
    return Markup("<wbr>(").join(label.split("("))


def _narrowed(view: View) -> Iterator[View]:
    """A table with many wide columns, as several that each repeat its first."""
    is_wide = any(isinstance(cell, str) and len(cell) > 8 for row in view.rows[:1] for cell in row[max(view.left, 1) :])
    if not is_wide or view.left > 1 or len(view.headers) <= MOST_COLUMNS + 1:
        yield view
        return
    for start in range(1, len(view.headers), MOST_COLUMNS):
        headers, *rows = ([row[0], *row[start : start + MOST_COLUMNS]] for row in (view.headers, *view.rows))
        yield replace(view, headers=list(map(str, headers)), rows=rows)


def _assets() -> dict[str, Any]:
    static = files("searchjudge") / "static"
    # A file cannot import from beside it, so the modules become one, in the order in which they need each other.
    script = re.sub(r"(?m)^import .*\n|^export ", "", "".join((static / name).read_text("utf-8") for name in _SCRIPTS))
    return {
        "style": Markup("".join((static / name).read_text("utf-8") for name in _STYLES)),
        "script": Markup(script),
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }


def page(report: Report, title: str, digits: int = DIGITS, scale: dict[float, str] | None = None) -> str:
    data = query_data.of_report(report, digits, scale or {})
    return fragment("report.html", title=title, data=data, is_live=False, **_assets(), **results_parts(report, digits))


def suite_page(suite: Suite, reports: Mapping[str, Report], title: str, digits: int) -> str:
    """The main table, and then each dataset's own report in a frame."""
    parts = [Markup(as_html(each)) for each in suites.parts(suite, digits)]
    pages = {name: page(each, name, digits) for name, each in reports.items()}
    return fragment("suite.html", title=title, parts=parts, pages=pages, notes=plain_notes(suite.notes), **_assets())
