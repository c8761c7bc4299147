"""What makes a plain result one that prints, and that is saved and loaded."""

import json
import math
import os
from collections.abc import Iterable
from typing import Any, ClassVar, Self, TypeVar, get_args

import polars as pl

from searchjudge.choices import TextFormat
from searchjudge.disk import FilePath, read_text
from searchjudge.errors import PYTHON, InputError, Note, Place, Voice, one_of
from searchjudge.forks import refuse_fork
from searchjudge.formats.files import replacing
from searchjudge.formats.write import csv_text
from searchjudge.inputs.outputs import guard
from searchjudge.render.notes import merged
from searchjudge.render.views import Part, as_html, as_latex, as_markdown, as_text
from searchjudge.results import result

Public = TypeVar("Public", bound="Result")


class Result(result.Result):
    """What every result can do. It is a value: it pickles, compares equal, and never reads an input again.

    `notes` are what to know about it.

    >>> scores = sj.evaluate({"q": ["a"]}, {"q": ["b", "a"]}, "RR")
    >>> print(scores.render("csv"))
    run,RR
    run,0.5
    >>> scores.to_frame().rows(), scores.to_dict()["runs"]
    ([('run', 0.5)], {'run': {'mean': {'RR': 0.5}}})
    >>> scores.to_markdown(digits=1).splitlines()[2], scores.to_latex().splitlines()[0]
    ('| run | 0.5 |', '\\\\begin{table}[htbp]')
    >>> scores.save("scores.json")
    >>> sj.Scores.load("scores.json") == sj.Scores.from_dict(scores.to_dict()) == scores
    True
    """

    _digits: ClassVar[int] = 4

    def _parts(self, digits: int, voice: Voice) -> list[Part]:
        """The tables and paragraphs to show."""
        raise NotImplementedError

    def _parts_for_a_paper(self, digits: int, voice: Voice) -> list[Part]:
        return self._parts(digits, voice)

    def _worded(self, data: dict[str, Any], voice: Voice) -> dict[str, Any]:
        return data | {"notes": [each.message.worded(voice) for each in self.notes]}

    def _csv_frame(self) -> pl.DataFrame:
        return self.to_frame()

    def render(self, format: TextFormat = "table", digits: int | None = None, *, voice: Voice = PYTHON) -> str:
        """The result as the command line prints it.

        format: "table", "json", "csv", "markdown" or "latex".
        digits: the decimals to show. JSON and CSV keep them all.
        voice: how options are spelled, if not as Python's keywords.
        """
        refuse_fork()
        if one_of("format", format, get_args(TextFormat)) == "json":
            return _json(self._worded(self.to_dict(state=False), voice))
        if format == "csv":
            return csv_text(self._csv_frame()).removesuffix("\n")
        parts = self._parts_for_a_paper if format == "latex" else self._parts
        form = {"table": as_text, "markdown": as_markdown, "latex": as_latex}[format]
        return "\n\n".join(map(form, parts(self._digits if digits is None else digits, voice)))

    def to_markdown(self, digits: int | None = None) -> str:
        """The result as Markdown.

        digits: the decimals to show.
        """
        return self.render("markdown", digits)

    def to_latex(self, digits: int | None = None) -> str:
        """The result as LaTeX that needs no package.

        digits: the decimals to show.
        """
        return self.render("latex", digits)

    def save(self, path: FilePath, *, force: bool = False) -> None:
        """Write all of the result as JSON.

        path: the file to write.
        force: overwrite it.
        """
        guard(path, [self], force=force)
        with replacing(path) as file:
            file.write(_json(self.to_dict()).encode())

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """A result of this type, as it was saved.

        path: the file that `save` wrote.
        """
        try:
            return cls.from_dict(json.loads(read_text(path)))
        except json.JSONDecodeError as error:
            place = Place(os.fspath(path), error.lineno)
            raise InputError(f"this is not valid JSON ({error.msg}).", kind="unreadable", place=place) from None

    def _shown_notes(self, beside: str) -> list[str]:
        return [f"Note: {each.worded()}" for each in merged(self.notes, beside)]

    def __repr__(self) -> str:
        text = self.render()
        return "\n".join([text, *map(as_text, self._shown_notes(text))])

    def _repr_html_(self) -> str:
        text = "".join(map(as_html, self._parts(self._digits, PYTHON)))
        return text + "".join(map(as_html, self._shown_notes(text)))


class Summary(Result, result.Summary):
    """A `message` and a few `figures`, as when a file was written. Index it by a figure's name.

    >>> done = sj.convert({"q": {"a": 1, "b": 0}}, "qrels.txt", kind="judgments")
    >>> done.message, done["rows"]
    ('Wrote 2 judgments to qrels.txt.', 2)
    """

    def _parts(self, digits: int, voice: Voice) -> list[Part]:
        return [self.message]


def shown_as(
    kind: type[Public], value: result.Result, before: Iterable[Note] = (), after: Iterable[Note] = ()
) -> Public:
    """A plain result as the public type that extends it, with more notes around its own."""
    public = kind.__new__(kind)  # going through the frozen fields again would slow a training loop
    vars(public).update(vars(value), notes=list(dict.fromkeys([*before, *value.notes, *after])))
    return public


def _json(data: dict[str, Any]) -> str:
    try:
        return json.dumps(data, ensure_ascii=False, allow_nan=False)
    except ValueError:
        return json.dumps(_finite(data), ensure_ascii=False)


def _finite(data: Any) -> Any:
    """With null for the numbers that JSON lacks."""
    if isinstance(data, dict):
        return {key: _finite(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return list(map(_finite, data))
    return None if isinstance(data, float) and not math.isfinite(data) else data
