"""HTML from the templates, and the report: the Results view in one file that needs nothing else."""

import base64
import hashlib
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from searchjudge.errors import counted
from searchjudge.render import charts, query_data
from searchjudge.render.results_page import results_parts
from searchjudge.render.views import View, printable
from searchjudge.results.report import Report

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


def page(report: Report, title: str, digits: int = DIGITS, scale: dict[float, str] | None = None) -> str:
    static = files("searchjudge") / "static"
    # A file cannot import from beside it, so the modules become one, in the order in which they need each other.
    script = re.sub(r"(?m)^import .*\n|^export ", "", "".join((static / name).read_text("utf-8") for name in _SCRIPTS))
    return fragment(
        "report.html",
        title=title,
        style=Markup("".join((static / name).read_text("utf-8") for name in _STYLES)),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=query_data.of_report(report, digits, scale or {}),
        is_live=False,
        **results_parts(report, digits),
    )
