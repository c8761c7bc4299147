"""Which group each query or run is in, and what each query weighs."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from searchjudge.data import headers
from searchjudge.data.arrays import Array, starts_of
from searchjudge.data.index import encode
from searchjudge.data.runs import id_text
from searchjudge.errors import InputError, Place, listed, quoted, remedy
from searchjudge.formats import texts, values
from searchjudge.formats.files import is_path
from searchjudge.formats.options import Reading
from searchjudge.formats.tables import EXTRA
from searchjudge.inputs.loading import Inputs

HEAVY = 0.05  # of all the weight


@dataclass(frozen=True)
class _Values:
    name: str
    values: dict[str, str]


def groups_of(inputs: Inputs, given: object) -> dict[str, Array] | None:
    """The places of each group's judged queries."""
    if given is None:
        return None
    found = _by_query(inputs, given, headers.GROUPS)
    if not found.count():
        keys = listed(inputs.judgments.queries)
        raise InputError(f"No judged query has a group. Key the groups by ids like {keys}.", kind="mismatch")
    names, codes = encode(found.fill_null("(no group)"))
    members = np.split(codes.argsort(kind="stable"), starts_of(np.bincount(codes))[1:-1])
    return dict(zip(names, members, strict=True))


def weights_of(inputs: Inputs, given: object) -> Array | None:
    if given is None:
        return None

    def where(row: int) -> Place:
        name = given.name if isinstance(given, _Values) else given if isinstance(given, str) else "the weights"
        return Place(name, within=f"query {quoted(inputs.judgments.queries[row])}")

    cells = _by_query(inputs, given, headers.WEIGHTS)
    weights = values.numbers(cells, "weight", where)
    if (
        cells.dtype == pl.String
        and cells.str.contains(r"^[1-9]\d{0,2}(\.\d{3})*$").all()
        and not cells.str.contains(".", literal=True).all()
    ):
        problem = "the dot in {} could be a decimal point or separate thousands. Write numbers like 1234.5."
        values.refuse(cells.str.contains(".", literal=True), cells, where, problem, kind="ambiguous")
    unfit = (weights < 0) | weights.is_infinite() | (weights.sum() == 0)
    values.refuse(unfit, cells, where, "the weight is {}. Give weights of 0 or more, not all 0.")
    return weights.to_numpy()


def teams_of(inputs: Inputs, given: object) -> list[str]:
    """Each run's team. Without any, each run is its own."""
    names = [run.name for run in inputs.runs]
    if given is None:
        return names
    teams = given if isinstance(given, Mapping) else texts.lookup(given, headers.TEAMS, inputs.reading)
    if lacking := [name for name in names if name not in teams]:
        raise InputError(f"gives no team for {listed(lacking)}. It names {listed(teams)}.", subject="groups")
    return [str(teams[name]) for name in names]


def held(given: Any, fields: headers.Names, reading: Reading) -> object:
    """A mapping or a table, read now. The name of a column stays as it is, since a run may have that column."""
    if given is None or isinstance(given, _Values) or (isinstance(given, str) and not os.path.exists(given)):
        return given
    if isinstance(given, Mapping):
        return _Values("the weights", {id_text(query): str(value) for query, value in given.items()})
    return _Values(os.fspath(given) if is_path(given) else "the weights", texts.lookup(given, fields, reading))


def with_what_matters(inputs: Inputs, weights: object, groups: object = None) -> Inputs:
    """With the runs' unjudged queries that weigh too much to leave out, and those of groups that have no judged one."""
    if weights is None and groups is None:
        return inputs
    judgments, wanted = inputs.judgments, list[str]()
    queries = pl.concat([judgments.queries, *(run.answered() for run in inputs.runs)]).unique(maintain_order=True)
    is_counted = pl.Series(judgments.place_of(queries) >= 0)
    if weights is not None:
        numbers = _by_query(inputs, weights, headers.WEIGHTS, queries).cast(pl.Float64, strict=False).fill_null(0)
        wanted += queries.filter(numbers > float(numbers.sum()) * max(HEAVY, 2 / len(numbers))).to_list()
    if groups is not None:
        names = _by_query(inputs, groups, headers.GROUPS, queries)
        wanted += queries.filter(~names.is_in(names.filter(is_counted).implode())).to_list()
    return replace(inputs, dataset=replace(inputs.dataset, judgments=judgments.with_queries(wanted)))


def _by_query(inputs: Inputs, given: Any, fields: headers.Names, queries: pl.Series | None = None) -> pl.Series:
    """A value for each judged query, from a mapping, a table, or a column of the queries or of the inputs."""
    read = held(given, fields, inputs.reading)
    found = read.values if isinstance(read, _Values) else texts.lookup(_column(inputs, given), fields, inputs.reading)
    return pl.Series(
        [found.get(query) for query in (inputs.judgments.queries if queries is None else queries)], dtype=pl.String
    )


def _column(inputs: Inputs, header: str) -> pl.DataFrame:
    queries = inputs.dataset.queries
    for table in inputs.tables() if queries is None else [queries, *inputs.tables()]:
        for name in table.columns:
            if headers.plain(name.removeprefix(EXTRA)) == headers.plain(header):
                return table.select("query", value=name)
    raise InputError(
        f"{quoted(header)} is neither a file nor a column of the inputs.",
        remedy("If it is a column of a table of queries", queries=None),
        kind="missing",
    )
