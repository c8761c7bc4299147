"""A table to show, and its forms as terminal text, Markdown, LaTeX and HTML. Users' text stays text in each."""

import html
import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Context, Decimal


@dataclass(frozen=True)
class Cell:
    text: str
    bold: bool = False
    marks: str = ""  # shown raised


@dataclass
class View:
    """The first `left` columns hold text and the rest numbers, but for those in `words`. `caption` stands below."""

    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    left: int = 1
    caption: str = ""
    words: Sequence[int] = field(default_factory=tuple)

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


def _cells(view: View, escape: Callable[[str], str], bold: str, raised: str) -> list[list[str]]:
    def one(cell: str | Cell) -> str:
        if isinstance(cell, str):
            return escape(cell)
        text = bold.replace("@", escape(cell.text)) if cell.bold else escape(cell.text)
        return text + (raised.replace("@", escape(cell.marks)) if cell.marks else "")

    return [list(map(one, row)) for row in (view.headers, *view.rows)]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def as_text(part: Part) -> str:
    if isinstance(part, str):
        return printable(part)
    rows = _cells(part, printable, "@", " @")
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    flush_left = list(map(part.is_text, range(len(widths))))
    rows.insert(1, ["-" * width for width in widths])
    lines = [
        "  ".join(
            cell + " " * (width - _width(cell)) if left else " " * (width - _width(cell)) + cell
            for cell, width, left in zip(row, widths, flush_left, strict=True)
        ).rstrip()
        for row in rows
    ]
    return "\n".join(filter(None, [printable(part.title), *lines, printable(part.caption)]))


def _markdown(text: str) -> str:
    escaped = re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[#>]", r"\\\g<0>", printable(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace("://", "&#58;//")


def as_markdown(part: Part) -> str:
    if isinstance(part, str):
        return _markdown(part)
    rows = _cells(part, _markdown, "**@**", "<sup>@</sup>")
    rows.insert(1, [":--" if part.is_text(at) else "--:" for at in range(len(part.headers))])
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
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
        *([r"\small"] if len(part.rows) > 25 else []),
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
