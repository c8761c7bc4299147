"""From cells to ids, numbers and grades. A cell that is none of these is an error that names its line."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from searchjudge.data.arrays import stretches
from searchjudge.errors import InputError, Kind, Place, Remedy, quoted

Where = Callable[[int], Place]  # the file and line of a row


def refuse(
    bad: pl.Series, cells: pl.Series, where: Where, problem: str, *remedies: Remedy, kind: Kind = "invalid"
) -> None:
    """Stop at the first bad cell. `problem` has {} where its value goes."""
    if bad.any():
        row = bad.arg_true()[0]
        found = "empty" if cells[row] is None else quoted(cells[row])
        raise InputError(problem.replace("{}", found), *remedies, kind=kind, place=where(row))


def ids(cells: pl.Series, where: Where) -> pl.Series:
    """Ids as text. A whole number is the same id whether it was stored as 7 or 7.0."""
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
        exact = 2**24 if cells.dtype == pl.Float32 else 2**53
        inexact = (cells != cells.floor()) | (cells.abs() > exact)
        refuse(inexact, cells, where, "the id {} is stored as a float and may have lost digits. Store ids as text.")
        cells = cells.cast(pl.Int64)
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Duration):
        odd: Any = (
            (cells.list.len() != 1).arg_true() if isinstance(cells.dtype, pl.List) else []
        )  # single ids were wrapped
        raise InputError(
            'found nested lists or objects where single ids or marks belong. Flatten them, as in ["a", "b"].',
            place=where(odd[0] if len(odd) else 0),
        )
    return cells.cast(pl.String)


def repeated_ids(cells: pl.Series, where: Where) -> pl.Series:
    """The same, and faster where neighbours are equal."""
    if not cells.dtype.is_integer() or cells.has_nulls():
        return ids(cells, where)
    heads, starts = stretches(cells)
    return heads.cast(pl.String).gather(np.arange(len(heads), dtype=np.uint32).repeat(np.diff(starts)))


def parsed_numbers(cells: pl.Series, where: Where, decimal_comma: bool) -> pl.Series:
    """Numbers, with null for what is not one."""
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
        return cells.cast(pl.Float64)
    cells = ids(cells, where)
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() == cells.null_count():
        return numbers
    if decimal_comma and not cells.str.contains(".", literal=True).any():
        numbers = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        if numbers.null_count() == cells.null_count():
            return numbers
    cells = cells.str.strip_chars().str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-", literal=True)
    commas = cells.str.contains(r"^[-+]?[0-9]*,[0-9]+([eE][-+]?[0-9]+)?$")
    thousands = cells.filter(commas).str.contains(r"^[-+]?[1-9][0-9]{0,2},[0-9]{3}$").all() and not decimal_comma
    if thousands or cells.str.contains(r"^[-+]?[0-9]*\.[0-9]").any():
        problem = "the comma in {} could be a decimal comma or separate thousands. Write numbers like 1234.5."
        refuse(commas, cells, where, problem, kind="ambiguous")
    return cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def numbers(cells: pl.Series, what: str, where: Where, decimal_comma: bool = False) -> pl.Series:
    if what == "rank" and cells.dtype == pl.String:
        if not (whole := cells.cast(pl.Int64, strict=False)).has_nulls():
            return whole.cast(pl.Float64)
        cells = cells.str.replace(r"^#?([0-9]+)(?i:\.|st|nd|rd|th)?$", "$1")
    parsed = parsed_numbers(cells, where, decimal_comma)
    refuse(
        parsed.is_null() | (~parsed.is_finite() if what == "rank" else parsed.is_nan()),
        cells,
        where,
        f"the {what} is {{}}, not a number. Correct the row.",
    )
    return parsed
