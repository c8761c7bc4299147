"""Opening a study to write to, and its settings."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from searchjudge.disk import FilePath
from searchjudge.errors import InputError, Place
from searchjudge.formats import values
from searchjudge.formats.options import Pairs, pairs
from searchjudge.study.store import Store


def parse_scale(scale: Pairs) -> dict[float, str]:
    """A grade scale from {0: "No", 1: "Yes"} or "0=No,1=Yes"."""
    given = pairs(scale, "scale", "0=No,1=Partly,2=Yes")
    grades = values.numbers(
        pl.Series([grade for grade, _ in given], dtype=pl.String), "grade", lambda _: Place("The scale")
    )
    if not 2 <= grades.n_unique() == len(given) <= 11 or (grades < 0).any() or grades.is_infinite().any():
        raise InputError("needs 2 to 11 different grades, each 0 or more, as in 0=No,1=Partly,2=Yes.", subject="scale")
    return dict(sorted(zip(grades, (name for _, name in given), strict=True)))


def exists(path: FilePath) -> bool:
    return os.path.exists(path) and os.path.getsize(path) > 0


@contextmanager
def changing(path: FilePath) -> Iterator[Store]:
    """The study in one transaction. It is made if need be, and removed again if making it fails."""
    is_new = not os.path.exists(path)
    try:
        with Store(path, create=True) as study, study.writing():
            yield study
    except BaseException:
        if is_new:
            Path(path).unlink(missing_ok=True)
        raise


def blind(chosen: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Query by query, and shuffled within each, so that the order gives away neither engine nor rank."""
    shuffled = chosen.with_columns(luck=np.random.default_rng(seed).random(len(chosen)))
    return shuffled.sort(pl.col("luck").first().over("query"), "luck").drop("luck")
