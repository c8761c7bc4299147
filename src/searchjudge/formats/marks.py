"""What people write, or paint, to say that a result is relevant."""

import re
from collections.abc import Mapping

import polars as pl

from searchjudge.errors import InputError, quoted, remedy
from searchjudge.formats.options import Reading, pairs
from searchjudge.formats.values import Where, parsed_numbers, refuse

TICKS = ("✓", "✔", "☑", "✅", "√", "🗸")
CIRCLES = ("o", "○", "⭕")
CROSSES = ("x", "✗", "✘", "❌", "\N{MULTIPLICATION SIGN}", "✖", "☒")
_YES = ("yes", "y", "true", "relevant", "r", "rel", *TICKS)
_NO = ("no", "n", "false", "not relevant", "non relevant", "nonrelevant", "irrelevant", "nr", "n/r", "not rel", "☐")
_WORDS = dict.fromkeys(_YES, 1.0) | dict.fromkeys(_NO, 0.0)
_SMALL_NUMBER = r"^-?[0-9]([.,][0-9]+)?$|^10$"
# Scales of public collections, which are offered and never assumed.
_SCALES = {
    "ESCI's gains": {"E": "1", "S": "0.1", "C": "0.01", "I": "0"},
    "the usual grades of WANDS": {"Exact": "2", "Partial": "1", "Irrelevant": "0"},
}


def is_mark(text: str) -> bool:
    word = " ".join(re.split(r"[\s_-]+", text.lower().replace("\ufe0f", "")))
    return word in _WORDS or word in CROSSES or bool(re.search(_SMALL_NUMBER, text))


def look_like_marks(cells: pl.Series) -> pl.Series:
    marks = spelled(cells.cast(pl.String))
    return marks.is_in([*_WORDS, *CROSSES]) | marks.str.contains(_SMALL_NUMBER)


def spelled(marks: pl.Series) -> pl.Series:
    words = marks.str.strip_chars().str.to_lowercase().str.replace_all(r"([a-z])[\s_-]+([a-z])", "$1 $2")
    words = words.str.replace_all("\ufe0f", "").str.replace(
        r'^\[\{"rating": *([0-9]+)\}\]$', "$1"
    )  # Label Studio's stars
    return words.str.replace(r"^(-?[0-9]+)[.,]0*$", "$1")


def given_meanings(reading: Reading) -> dict[str, float]:
    given = {}
    for mark, grade in pairs(reading.options.grades, "grades", "good=2,fair=1,bad=0"):
        try:
            given[spelled(pl.Series([mark]))[0]] = float(grade)
        except ValueError:
            raise InputError(
                f"must map {quoted(mark)} to a number, not to {quoted(grade)}.", subject="grades"
            ) from None
    return given


def grades(
    cells: pl.Series, reading: Reading, where: Where, decimal_comma: bool = False, meanings: Mapping[str, float] = {}
) -> pl.Series:
    """Grades from numbers and words. An empty mark stays empty. `meanings` are those that only this column has."""
    given = given_meanings(reading)
    parsed = parsed_numbers(cells.fill_nan(None) if cells.dtype.is_float() else cells, where, decimal_comma)
    if given or parsed.null_count() > cells.null_count():
        marks = spelled(cells.cast(pl.String))
        parsed = parsed.fill_null(marks.cast(pl.Float64, strict=False))
        parsed = marks.replace_strict(_WORDS | dict(meanings) | given, default=parsed, return_dtype=pl.Float64)
        unknown = parsed.is_null() & (marks != "") & (not cells.dtype.is_float())
        if unknown.any():
            words = marks.filter(unknown).unique().sort()[:9]
            scales = [(name, each) for name, each in _SCALES.items() if set(words) <= set(map(str.lower, each))]
            offers = [remedy(f"For {name}", grades=scale) for name, scale in scales if len(words) > 1]
            offers.append(remedy("To give each mark its number", grades=dict.fromkeys(words, "N")))
            refuse(unknown, cells, where, "the grade {} is neither a number nor yes or no.", *offers)
    refuse(~parsed.is_finite(), cells, where, "the grade is {}. Give a number, or leave it empty if it is unjudged.")
    return parsed
