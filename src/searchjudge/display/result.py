"""What every result can do: print well, and become JSON, CSV, Markdown or LaTeX."""

import json
import math
from typing import Any

import polars as pl

from searchjudge.display.views import Part, as_html, as_latex, as_markdown, as_text
from searchjudge.errors import one_of

FORMATS = ("table", "json", "csv", "markdown", "latex")


class Result:
    digits = 4
    notes: list[str]

    def parts(self, digits: int) -> list[Part]:
        """The tables and paragraphs to show."""
        raise NotImplementedError

    def _data(self) -> dict[str, Any]:
        raise NotImplementedError

    def to_frame(self) -> pl.DataFrame:
        """The main table, at full precision."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        return self._data() | {"notes": self.notes}

    def render(self, format: str = "table", digits: int | None = None) -> str:
        """The result as the command line prints it. JSON and CSV keep full precision."""
        if one_of("The format", format, FORMATS) == "json":
            data = self.to_dict()
            try:
                return json.dumps(data, ensure_ascii=False, allow_nan=False)
            except ValueError:
                return json.dumps(_finite(data), ensure_ascii=False)
        if format == "csv":
            from searchjudge.formats.write import csv_text

            return csv_text(self.to_frame()).removesuffix("\n")
        form = {"table": as_text, "markdown": as_markdown, "latex": as_latex}[format]
        return "\n\n".join(map(form, self.parts(self.digits if digits is None else digits)))

    def to_markdown(self, digits: int | None = None) -> str:
        return self.render("markdown", digits)

    def to_latex(self, digits: int | None = None) -> str:
        return self.render("latex", digits)

    def __repr__(self) -> str:
        return "\n".join([self.render(), *(as_text(f"Note: {note}") for note in self.notes)])

    def _repr_html_(self) -> str:
        return "".join(map(as_html, [*self.parts(self.digits), *(f"Note: {note}" for note in self.notes)]))


def _finite(data: Any) -> Any:
    """With null for the numbers that JSON lacks."""
    if isinstance(data, dict):
        return {key: _finite(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return list(map(_finite, data))
    return None if isinstance(data, float) and not math.isfinite(data) else data


class Summary(Result):
    """A result that is a few named figures and a sentence about them, as when a file was written."""

    def __init__(self, message: str, notes: list[str], **figures: Any) -> None:
        self.message, self.notes, self.figures = message, notes, figures

    def __getitem__(self, name: str) -> Any:
        return self.figures[name]

    def parts(self, digits: int) -> list[Part]:
        return [self.message]

    def _data(self) -> dict[str, Any]:
        return dict(self.figures)

    def to_frame(self) -> pl.DataFrame:
        return pl.DataFrame([{name: each for name, each in self.figures.items() if not isinstance(each, list | dict)}])
