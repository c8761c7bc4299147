"""What else is known about the queries and documents: their groups, weights and text."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from searchjudge.api.inputs import Inputs
from searchjudge.api.sources import studies_in
from searchjudge.data.arrays import Array, starts_of
from searchjudge.data.index import encode
from searchjudge.data.merging import PAIR
from searchjudge.data.runs import id_text
from searchjudge.errors import InputError, listed, quoted
from searchjudge.formats import columns, texts, values
from searchjudge.formats.tables import EXTRA


def _column(inputs: Inputs, header: str, queries: Any, role: str) -> pl.DataFrame:
    for table in ([] if queries is None else [texts.queries(queries, inputs.reading)]) + inputs.tables():
        for name in table.columns:
            if columns.plain(name.removeprefix(EXTRA)) == columns.plain(header):
                return table.select("query", value=name)
    raise InputError(
        f"{quoted(header)} is neither a file nor a column of the inputs. "
        f"Give a table of query and {role}, or --queries FILE."
    )


def _by_query(inputs: Inputs, given: Any, queries: Any, headers: Sequence[str]) -> pl.Series:
    """A value for each judged query, from a mapping, a table, or a column of the queries or of the inputs."""
    if isinstance(given, Mapping):
        found = {id_text(query): str(value) for query, value in given.items()}
    else:
        is_header = isinstance(given, str) and not os.path.exists(given)
        table = _column(inputs, given, queries, headers[0]) if is_header else given
        found = texts.lookup(table, "query", [*headers, "value"], inputs.reading)
    return pl.Series([found.get(query) for query in inputs.judgments.queries], dtype=pl.String)


def groups_of(inputs: Inputs, given: Any, queries: Any = None) -> dict[str, Array] | None:
    """Each group's judged queries."""
    if given is None:
        return None
    found = _by_query(inputs, given, queries, ["group", "category", "segment", "language", "type"])
    if not found.count():
        raise InputError(f"No judged query has a group. Key the groups by ids like {listed(inputs.judgments.queries)}.")
    names, codes = encode(found.fill_null("(no group)"))
    members = np.split(codes.argsort(kind="stable"), starts_of(np.bincount(codes))[1:-1])
    return dict(zip(names, members, strict=True))


def weights_of(inputs: Inputs, given: Any, queries: Any = None) -> Array | None:
    if given is None:
        return None

    def where(row: int) -> str:
        return f"Query {quoted(inputs.judgments.queries[row])}"

    cells = _by_query(inputs, given, queries, ["weight", "traffic", "count", "frequency", "searches"])
    weights = values.numbers(cells, "weight", where)
    unfit = (weights < 0) | weights.is_infinite() | (weights.sum() == 0)
    values.refuse(unfit, cells, where, "the weight is {}. Give weights of 0 or more, not all 0.")
    return weights.to_numpy()


def described(
    inputs: Inputs, pairs: pl.DataFrame, queries: Any = None, docs: Any = None, more: Sequence[pl.DataFrame] = ()
) -> pl.DataFrame:
    """Pairs with whatever text is known: query_text, need, title, text and url.

    A document's text is the one in `docs`, or else the one that came with that very pair.
    """
    known = [*inputs.tables(), *more, *(study.texts() for study in studies_in(inputs.given, inputs.reading))]
    listed_queries = [] if queries is None else [texts.queries(queries, inputs.reading)]
    collection = [] if docs is None else [texts.documents(docs, pairs["doc"], inputs.reading)]
    for name in ("query_text", "need"):
        pairs = pairs.with_columns(_first_known(pairs, ["query"], name, listed_queries + known))
    for name in ("title", "text", "url"):
        # Where one document has two texts, a table holds passages, and what it has for one query is not another's.
        whole = [table for table in _holding(known, ["doc"], name) if table["doc"].n_unique() == table.n_unique()]
        found = _first_known(pairs, ["doc"], name, collection).fill_null(_first_known(pairs, PAIR, name, known))
        pairs = pairs.with_columns(found.fill_null(_first_known(pairs, ["doc"], name, whole)))
    return pairs


def _holding(tables: Sequence[pl.DataFrame], keys: list[str], name: str) -> list[pl.DataFrame]:
    """Of each table that has this column of text, the keys and the text, where there is any."""
    return [
        table.select(*keys, pl.col(name).cast(pl.String)).filter(pl.col(name) != "")
        for table in tables
        if name in table.columns and not table[name].dtype.is_nested()
    ]


def _first_known(pairs: pl.DataFrame, keys: list[str], name: str, tables: Sequence[pl.DataFrame]) -> pl.Series:
    nothing = pl.DataFrame(schema=dict.fromkeys([*keys, name], pl.String))
    found = pl.concat([nothing, *_holding(tables, keys, name)]).unique(keys, keep="first")
    return pairs.select(keys).join(found, on=keys, how="left", maintain_order="left")[name]
