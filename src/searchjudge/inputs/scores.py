"""Per-query values from elsewhere, in place of judgments and runs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array
from searchjudge.data.headers import WEIGHTS, plain
from searchjudge.data.judgments import Judgments
from searchjudge.errors import InputError, counted, listed, note, one_of, remedy
from searchjudge.formats import texts
from searchjudge.formats.options import Reading
from searchjudge.formats.scores import score_table
from searchjudge.formats.tables import EXTRA
from searchjudge.inputs.dataset import Dataset
from searchjudge.inputs.given import several
from searchjudge.inputs.loading import Inputs
from searchjudge.inputs.scope import CHOICES, ids_in
from searchjudge.measures.names import Names

_NO_MEASURES = {*WEIGHTS["weight"][:-1], "index", "unnamed0", "line"}


def load_scores(
    given: Any, reading: Reading, measures: Names, *, over: object, queries: object, slices: list[object]
) -> tuple[Inputs, list[str], dict[str, Array]]:
    """Inputs that have only the queries; the runs' names; and for each measure, (runs, queries).

    `slices` may name columns that are groups or weights, and so no measures.
    """
    named = given.items() if isinstance(given, Mapping) else ((None, each) for each in several(given))
    rows = pl.concat([score_table(each, reading, name) for name, each in named], how="diagonal_relaxed")
    if rows.select(pl.struct("run", "query").is_duplicated().any()).item():
        raise InputError(
            "names one run in two tables. Give each table another name, or a column run.", subject="scores"
        )
    numeric = [
        name for name in rows.columns if name not in ("run", "query", "query_text") and not name.startswith(EXTRA)
    ]
    taken = {plain(each) for each in slices if isinstance(each, str)} | _NO_MEASURES
    wanted = [measures] if isinstance(measures, str) else [str(each) for each in measures or ()]  # type: ignore[union-attr]
    labels = wanted or [name for name in numeric if plain(name) not in taken]
    if not labels:
        raise InputError("has no column of numbers.", subject="scores", kind="missing")
    columns = {label: one_of("measures", label.removeprefix("-"), numeric) for label in labels}
    names, ids = (rows[name].unique(maintain_order=True) for name in ("run", "query"))
    if not isinstance(over, str) or over not in CHOICES:
        ids = pl.Series(ids_in(over, reading), dtype=pl.String)
    grid = (
        names.to_frame()
        .join(ids.to_frame("query"), how="cross", maintain_order="left_right")
        .join(rows, ["run", "query"], "left", maintain_order="left")
    )
    values = {
        label: grid[name].to_numpy().reshape(len(names), -1) * (-1 if label != name else 1)
        for label, name in columns.items()
    }
    is_whole, notes = pl.Series(np.isnan(list(values.values())).sum(axis=(0, 1))) == 0, []
    if not is_whole.all():
        lacking = f"{counted(int((~is_whole).sum()), 'query')} ({listed(ids.filter(~is_whole))})"
        if not (isinstance(over, str) and over == "answered" and is_whole.any()):
            leave_out = remedy("To leave them out, which may flatter a run that fails on hard ones", over="answered")
            raise InputError(f"Some run lacks a score for {lacking}.", leave_out, kind="missing")
        notes.append(note("left_out", f"Left out {lacking} for which some run lacks a score."))
    details = (
        rows.rename({name: EXTRA + name for name in numeric})
        .drop("run")
        .unique("query", keep="first", maintain_order=True)
    )
    judgments = replace(
        Judgments.none(),
        name="the scores",
        queries=ids.filter(is_whole),
        notes=notes,
        details=details.with_columns(doc=pl.lit(None, pl.String)),
    )
    dataset = Dataset(judgments, queries=None if queries is None else texts.queries(queries, reading))
    return (
        Inputs(dataset, [], reading),
        names.to_list(),
        {label: each[:, is_whole.to_numpy()] for label, each in values.items()},
    )
