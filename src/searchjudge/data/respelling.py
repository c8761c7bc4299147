"""Ids that a spreadsheet or pandas may have changed, and what they were."""

import re
from collections.abc import Iterator

import polars as pl

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
# Text that a spreadsheet would take for a number, a date, a truth value or a formula, and not give back as it was.
_NUMERIC = r"[\d\s.,:/%$€£e+()-]*"
_FRAGILE = (
    rf"(?i)^({_NUMERIC}\d{_NUMERIC}(am|pm)?|{_MONTH}[\s.-]?\d+|\d+[\s.-]?{_MONTH}([\s.-]?\d+)?|true|false|'*[=+@-].*)$"
)
_STURDY = r"^(0|[1-9]\d{0,10})$"


def is_fragile(ids: pl.Series) -> pl.Series:
    return ids.str.contains(_FRAGILE) & ~ids.str.contains(_STURDY)


def loosely(ids: pl.Series) -> pl.Series:
    """Without letter case, spaces at the ends, leading zeros, or the ".0" of a float."""
    return ids.str.strip_chars().str.to_lowercase().str.replace(r"^0*(\d+?)(\.0+)?$", "$1")


def could_become(original: str, changed: str) -> bool:
    """Whether a spreadsheet could have made a number or a date of `original`, and written that as `changed`."""
    if rounded := re.fullmatch(r"(\d)(?:[.,](\d+))?E\+?(\d+)", changed, re.IGNORECASE):
        exponent, decimals = int(rounded[3]), rounded[2] or ""
        if not re.fullmatch(r"\d{12,40}|\d+e\d{1,2}", original, re.IGNORECASE) or exponent > 99:
            return False
        return abs(float(original) - float(f"{rounded[1]}.{decimals}e{exponent}")) <= 0.51 * 10 ** (
            exponent - len(decimals)
        )
    if original.isdecimal() and changed.isdecimal():  # a number keeps 15 digits
        return (
            len(original) == len(changed) > 15
            and changed.endswith("0")
            and abs(int(original) - int(changed)) < 10 ** (len(original) - 15)
            and not changed[15:].strip("0")
        )
    was, now = (list(_date_parts(each)) for each in (original, changed))
    is_date = re.search(rf"(?i)^\d+-{_MONTH}|^{_MONTH}-\d+$|^\d+[-/.]\d+[-/.]\d+", changed)
    return bool(is_date) and 2 <= len(was) <= len(now) and all(was.count(each) <= now.count(each) for each in was)


def _date_parts(text: str) -> Iterator[int]:
    for part in re.findall(r"\d{1,4}|[a-z]+", text.lower()):
        yield int(part) % 100 if part.isdecimal() else _MONTHS.index(part[:3]) + 1 if part[:3] in _MONTHS else -1
