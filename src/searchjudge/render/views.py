"""A table to show, and its forms as terminal text, Markdown, LaTeX and HTML. Users' text stays text in each."""

import html
import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Context, Decimal
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from searchjudge.data.arrays import Array


@dataclass(frozen=True)
class Cell:
    text: str
    bold: bool = False
    marks: str = ""  # shown raised


@dataclass(frozen=True)
class Coded:
    """A long column as its different texts, and each row's place among them. With no `codes`, each is a row."""

    texts: Sequence[str | Cell]
    codes: "Array | None" = None

    def changed(self, change: Callable[[Any], str]) -> "Coded":
        return Coded(list(map(change, self.texts)), self.codes)

    def cells(self) -> Sequence[Any]:
        if self.codes is None:
            return self.texts
        import numpy as np  # the command line starts without it

        return np.array(self.texts, object)[self.codes].tolist()


@dataclass
class View:
    """The first `left` columns hold text and the rest numbers, but for those in `words`. `caption` stands below.

    A long table has `columns` in place of `rows`.
    """

    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    left: int = 1
    caption: str = ""
    words: Sequence[int] = field(default_factory=tuple)
    columns: Sequence[Coded] = field(default_factory=tuple)

    def is_text(self, column: int) -> bool:
        return column < self.left or column in self.words or column - len(self.headers) in self.words


Part = View | str  # a table, or a paragraph


def shown(value: float | None, digits: int, *, sign: bool = False) -> str:
    """A number rounded half up. Digits past the twelfth are rounding error, so 29/40 is 0.73 however it was reached."""
    if value is None or not math.isfinite(value):
        return "-"
    if (
        digits <= 8
        and abs(value) < 1000
        and abs((scaled := abs(value) * 10**digits) % 1 - 0.5) > 0.001
        and scaled > 0.5
    ):
        return f"{value:{'+' if sign else ''}.{digits}f}"  # it is far from a half, so any rounding gives the same
    exact = Decimal(f"{value:.{max(12, digits + 2)}f}")
    rounded = exact.quantize(Decimal(1).scaleb(-digits), ROUND_HALF_UP, Context(prec=400))
    return f"{rounded.copy_abs():f}" if not rounded else f"{rounded:{'+' if sign else ''}f}"


def span(limits: Sequence[float], digits: int, *, sign: bool = True) -> str:
    return f"{shown(limits[0], digits, sign=sign)} to {shown(limits[1], digits, sign=sign)}"


def percent(share: float) -> str:
    return shown(100 * share, 0 if share == 1 or share < 0.995 else 1) + "%"


def printable(text: str) -> str:
    """With line breaks and terminal controls spelled out."""
    if text.isprintable():
        return text
    return "".join(
        repr(each)[1:-1] if unicodedata.category(each) in ("Cc", "Cs", "Zl", "Zp") else each for each in text
    )


def _escaped(view: View, escape: Callable[[str], str], bold: str, raised: str) -> tuple[list[str], list[Coded]]:
    """The headers and the columns."""

    def one(cell: str | Cell) -> str:
        if isinstance(cell, str):
            return cell if cell.isalnum() and cell.isascii() else escape(cell)
        text = bold.replace("@", escape(cell.text)) if cell.bold else escape(cell.text)
        return text + (raised.replace("@", escape(cell.marks)) if cell.marks else "")

    columns = view.columns or [Coded([row[at] for row in view.rows]) for at in range(len(view.headers))]
    return list(map(one, view.headers)), [each.changed(one) for each in columns]


def _rows(columns: Sequence[Coded]) -> Iterator[tuple[str, ...]]:
    return zip(*(each.cells() for each in columns), strict=True)


def _cells(view: View, escape: Callable[[str], str], bold: str, raised: str) -> Iterator[Sequence[str]]:
    """The headers, and then each row."""
    headers, columns = _escaped(view, escape, bold, raised)
    return chain([headers], _rows(columns))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _padded(texts: Sequence[Any], *, flush_left: bool) -> list[str]:
    pad = str.ljust if flush_left else str.rjust
    if "".join(texts).isascii():
        return list(map(pad, texts, repeat(max(map(len, texts)))))
    width = max(map(_width, texts))
    return [pad(text, width - _width(text) + len(text)) for text in texts]


def as_text(part: Part) -> str:
    if isinstance(part, str):
        return printable(part)
    headers, columns = _escaped(part, printable, "@", " @")
    for at, column in enumerate(columns):
        *texts, headers[at] = _padded([*column.texts, headers[at]], flush_left=part.is_text(at))
        columns[at] = Coded(texts, column.codes)
    rows = chain([headers, ["-" * _width(each) for each in headers]], _rows(columns))
    lines = map(str.rstrip, map("  ".join, rows))
    return "\n".join(filter(None, [printable(part.title), *lines, printable(part.caption)]))


def _markdown(text: str) -> str:
    escaped = re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[#>]", r"\\\g<0>", printable(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace("://", "&#58;//")


def as_markdown(part: Part) -> str:
    if isinstance(part, str):
        return _markdown(part)
    rows = _cells(part, _markdown, "**@**", "<sup>@</sup>")
    sides = [":--" if part.is_text(at) else "--:" for at in range(len(part.headers))]
    table = "\n".join(f"| {' | '.join(row)} |" for row in chain([next(rows), sides], rows))
    return "\n\n".join(filter(None, [part.title and f"**{_markdown(part.title)}**", table, _markdown(part.caption)]))


_LATEX = {each: "\\" + each for each in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "`": r"\`{}",
    "\N{BLACK UP-POINTING TRIANGLE}": r"$\uparrow$",
    "\N{BLACK DOWN-POINTING TRIANGLE}": r"$\downarrow$",
    "ß": r"\ss{}",
    "ø": r"\o{}",
}
_ACCENTS = {
    "\u0300": "`",
    "\u0301": "'",
    "\u0302": "^",
    "\u0303": "~",
    "\u0308": '"',
    "\u030a": "r",
    "\u030c": "v",
    "\u0327": "c",
}


def _latex(text: str) -> str:
    """Plain pdfLaTeX knows few scripts, so a character that it lacks is spelled as its code point."""

    def one(character: str) -> str:
        if character in _LATEX or " " <= character <= "~":
            return _LATEX.get(character, character)
        letter, *accents = list(unicodedata.normalize("NFD", character))
        if letter.isascii() and len(accents) == 1 and accents[0] in _ACCENTS:
            return f"\\{_ACCENTS[accents[0]]}{{{letter}}}"
        return f"{{[}}U+{ord(character):04X}{{]}}"

    return re.sub(r"(?<![\w-])-(?=\d)", "$-$", "".join(map(one, text))).replace("--", "-{}-")


def as_latex(part: Part) -> str:
    if isinstance(part, str):
        return _latex(part)
    header, *rows = (" & ".join(row) + r" \\" for row in _cells(part, _latex, r"\textbf{@}", r"\textsuperscript{@}"))
    bold = any(isinstance(cell, Cell) and cell.bold for row in part.rows for cell in row)
    caption = _latex(
        " ".join(filter(None, [part.title and part.title + ".", part.caption, "The best is in bold." if bold else ""]))
    )
    alignment = "".join("l" if part.is_text(at) else "r" for at in range(len(part.headers)))
    opening = [
        r"\begin{table}[htbp]",
        r"\centering",
        *([r"\small"] if len(rows) > 25 else []),
        *([rf"\caption{{{caption}}}"] if caption else []),
    ]
    body = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
    return "\n".join([*opening, *body, r"\end{table}"])


def _html(text: str) -> str:
    return html.escape(printable(text)).replace("$", "&#36;")


def as_html(part: Part) -> str:
    if isinstance(part, str):
        return f"<p>{_html(part)}</p>"
    sides = [f' style="text-align:{"left" if part.is_text(at) else "right"}"' for at in range(len(part.headers))]
    header, *rows = (
        "<tr>" + "".join(f"<{tag}{side}>{cell}</{tag}>" for side, cell in zip(sides, row, strict=True)) + "</tr>"
        for at, row in enumerate(_cells(part, _html, "<b>@</b>", "<sup>@</sup>"))
        for tag in ["td" if at else "th"]
    )
    title = f"<caption>{_html(part.title)}</caption>" if part.title else ""
    below = f'<p class="caption">{_html(part.caption)}</p>' if part.caption else ""
    return (
        f'<div class="table"><table>{title}<thead>{header}</thead><tbody>{"".join(rows)}</tbody></table></div>{below}'
    )
