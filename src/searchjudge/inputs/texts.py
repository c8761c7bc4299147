"""The text of queries and documents, from whichever input has it."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from searchjudge.data.headers import SHOWN
from searchjudge.data.merging import PAIR
from searchjudge.formats import texts
from searchjudge.inputs.given import opened
from searchjudge.inputs.loading import Inputs
from searchjudge.results.evidence import Evidence

TITLE = pl.coalesce("title", pl.col("text").str.head(200))


def described(inputs: Inputs, pairs: pl.DataFrame, more: Sequence[pl.DataFrame] = ()) -> pl.DataFrame:
    """Pairs with whatever text is known: query_text, need, and what is `SHOWN`. `more` are further tables to look in.

    A document's text is the one in the collection, or else the one that came with that very pair.
    """
    dataset, known, collection = inputs.dataset, [*inputs.tables(), *more], []
    if len(pairs):
        for source in dataset.studies:
            with opened(source) as study:
                known.append(study.texts())
        if dataset.docs is not None:
            collection.append(texts.documents(dataset.docs, pairs["doc"], inputs.reading))
    return with_known_text(pairs, dataset.queries, known, collection)


def with_known_text(
    pairs: pl.DataFrame,
    queries: pl.DataFrame | None,
    known: Sequence[pl.DataFrame],
    collection: Sequence[pl.DataFrame] = (),
) -> pl.DataFrame:
    for name in ("query_text", "need"):
        pairs = pairs.with_columns(_first_known(pairs, ["query"], name, [queries, *known]))
    for name in SHOWN:
        found = _first_known(pairs, ["doc"], name, collection).fill_null(_first_known(pairs, PAIR, name, known))
        if found.has_nulls():
            # Where one document has two texts, a table holds passages, and what it has for one query is not another's.
            whole = [table for table in _holding(known, ["doc"], name) if table["doc"].n_unique() == table.n_unique()]
            found = found.fill_null(_first_known(pairs, ["doc"], name, whole))
        pairs = pairs.with_columns(found)
    return pairs


def with_text(evidence: Evidence, inputs: Inputs) -> Evidence:
    known = [inputs.dataset.queries, *inputs.tables()]
    for source in inputs.dataset.studies:
        with opened(source) as study:
            known.append(study.queries())
    shown = described(inputs, pl.concat([evidence.tops.select(PAIR), evidence.todo]))  # the collection is read once
    titles = evidence.tops["title"].fill_null(shown.head(len(evidence.tops)).select(TITLE).to_series())
    return replace(
        evidence,
        queries=evidence.queries.with_columns(_first_known(evidence.queries, ["query"], "query_text", known)),
        tops=evidence.tops.with_columns(titles),
        todo=shown.slice(len(evidence.tops)),
    )


def _holding(tables: Sequence[pl.DataFrame | None], keys: list[str], name: str) -> list[pl.DataFrame]:
    """Of each table that has this column of text, the keys and the text, where there is any."""
    return [
        table.select(*keys, pl.col(name).cast(pl.String)).filter(pl.col(name) != "")
        for table in tables
        if table is not None and name in table.columns and not table[name].dtype.is_nested()
    ]


def _first_known(rows: pl.DataFrame, keys: list[str], name: str, tables: Sequence[pl.DataFrame | None]) -> pl.Series:
    if rows.is_empty() or not (holding := _holding(tables, keys, name)):
        return pl.Series(name, dtype=pl.String).extend_constant(None, len(rows))
    found = pl.concat(holding).unique(keys, keep="first")
    return rows.select(keys).join(found, on=keys, how="left", maintain_order="left")[name]
