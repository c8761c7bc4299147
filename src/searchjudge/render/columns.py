"""The columns of a long table, with each different text made only once."""

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array, distinct
from searchjudge.data.index import encode
from searchjudge.render.views import Coded, shown


def of_texts(texts: pl.Series) -> Coded:
    different, codes = encode(texts)
    return Coded(different.to_list(), None if len(different) == len(texts) else codes)


def of_numbers(values: Array, digits: int) -> Coded:
    """Numbers that are far from a half are rounded first, which leaves few different ones."""
    scaled = values * 10.0**digits
    nearest = np.rint(scaled)
    with np.errstate(invalid="ignore"):
        is_clear = (np.abs(scaled - nearest) < 0.499) & (np.abs(scaled) < 1e9) & (digits <= 8)
    alike = np.where(is_clear, nearest / 10.0**digits, np.where(np.isfinite(values), values, np.inf))
    different = distinct(alike)
    return Coded([shown(each, digits) for each in different.tolist()], different.searchsorted(alike))
