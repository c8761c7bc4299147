"""The judgments in a table, as rows that `data.merging` takes."""

from dataclasses import replace

import polars as pl

from searchjudge.data.headers import RATER
from searchjudge.errors import SWAPPED, remedy
from searchjudge.formats import lists, values
from searchjudge.formats.columns import LISTS
from searchjudge.formats.options import ABSENT, Reading
from searchjudge.formats.tables import EXTRA, Table


def judgments_in(table: Table, reading: Reading) -> Table:
    table.gave_judgments = True
    table.marked_results = table.has("doc") and table.has("grade") and table.has("rank", "run", "title", "text")
    if table.has(*LISTS):
        if not table.has("gold", "ids"):
            table.missing("gold", hint=f"If this file is a run, {SWAPPED}")
        table = lists.exploded(table, "gold" if table.has("gold") else "ids")
        frame = table.frame.drop("run", strict=False)
        frame = frame.rename({"value": "grade"}) if table.has("value") else frame.with_columns(grade=1.0)
        if "run" in table.frame.columns:  # each engine's row repeats the gold ids
            frame = frame.unique(["query", "doc", "grade"], keep="first", maintain_order=True)
        table = replace(table, frame=frame)
    elif not (table := table.complete()).has("grade"):
        if raters := [name for name in table.extras if RATER.search(name)]:
            return by_rater(table, raters, reading)
        if table.has("rank", "distance", "run"):
            table.missing("grade", hint=f"If this file is a run, {SWAPPED}")
        if table.extras and not table.has("score") and not reading.options.says_absent("grade"):
            table.missing(
                "grade", otherwise=[remedy("If every listed document is relevant", columns={"grade": ABSENT})]
            )
        frame = table.frame.rename({"score": "grade"}) if table.has("score") else table.frame.with_columns(grade=1.0)
        table = replace(table, frame=frame, unnamed_numbers=table.has("score"))
    return replace(table, frame=table.frame.with_columns(_grades(table, "grade", reading)))


def _grades(table: Table, column: str, reading: Reading) -> pl.Series:
    return values.grades(table.frame[column], reading, table.where, table.decimal_comma).rename("grade")


def by_rater(table: Table, raters: list[str], reading: Reading) -> Table:
    """From a column for each rater."""
    table = table.complete()
    shared = table.frame.drop("grade", "assessor", *(EXTRA + name for name in raters), strict=False)
    frames = (shared.with_columns(_grades(table, EXTRA + name, reading), assessor=pl.lit(name)) for name in raters)
    return replace(table, frame=pl.concat(frames))


def rater_columns(table: Table, *, by_marks: bool) -> list[str]:
    """The columns that are named like raters or, failing that and if asked, that hold marks."""

    def holds_marks(name: str) -> bool:
        """Mostly, so that one odd cell is an error later, and does not hide the whole rater."""
        cells = table.frame[EXTRA + name].drop_nulls()
        marks = cells.clear() if cells.dtype.is_nested() else cells.filter(values.look_like_marks(cells))
        return 2 * len(marks) > len(cells) and marks.n_unique() <= 11

    named = [name for name in table.extras if RATER.search(name)]
    return named or [name for name in table.extras if by_marks and holds_marks(name)]
