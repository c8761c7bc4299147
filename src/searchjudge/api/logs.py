"""Which queries stand for a log, and what do its clicks say?"""

from dataclasses import dataclass
from typing import Unpack

import numpy as np
import polars as pl

from searchjudge.api.calls import public
from searchjudge.api.keywords import FileOptions, Keyed
from searchjudge.api.shown import Summary
from searchjudge.data.headers import PUBLIC
from searchjudge.data.merging import PAIR
from searchjudge.disk import FilePath
from searchjudge.errors import InputError, Place, at_least, counted, listed, note
from searchjudge.formats import texts
from searchjudge.formats.logs import Log, same_query
from searchjudge.formats.options import Options, Reading
from searchjudge.formats.write import check_sheet_name, write, write_table
from searchjudge.inputs.outputs import guard
from searchjudge.statistics.traffic import ClickModel, drawn

CLICKS = "clicks"  # in place of a model's name


@dataclass(frozen=True, eq=False, repr=False)
class FromLog(Summary):
    """What was made from a log. Its `rows` can be given wherever the file could.

    >>> sj.sample(["boots", "hat", "Boots", "boots"], 2).rows.rows()
    [('boots', 3.0, 3.0), ('hat', 1.0, 1.0)]
    """

    rows: pl.DataFrame


@public
def sample(
    log: Keyed,
    size: int = 200,
    output: FilePath | None = None,
    *,
    seed: int = 0,
    force: bool = False,
    **options: Unpack[FileOptions],
) -> FromLog:
    """Draw different queries in proportion to traffic, each with the `weight` that makes a mean stand for the log.

    log: a query on each line or row, queries with their counts, or UBI records. Letter case and spacing do not count.
    size: how many to draw.
    output: a table of query, weight and count to write.
    seed: for the draw.
    force: overwrite the output.
    options: see `FileOptions`. The roles of columns are query and count.

    >>> sj.sample({"boots": 90, "hat": 4, "scarf": 3, "gloves": 3}, 2).rows["weight"].to_list()
    [90.0, 10.0]
    """
    at_least(1, size=size)
    at_least(0, seed=seed)
    _guard(output, [log], force=force)
    traffic = Log(log, Reading(Options(**options))).traffic()
    places, weights = drawn(traffic["count"].to_numpy(), size, seed)
    rows, total = traffic[places].select("query", pl.Series("weight", weights), "count"), weights.sum()
    message = (
        f"Drew {len(rows):,} of "
        f"{counted(len(traffic), 'different query')}{'' if output is None else f' into {output}'}. "
        f"With their weights, they stand for all {total:,.0f} searches."
    )
    if output is not None:
        write_table(rows, output)
    return FromLog(message, {"queries": len(rows), "distinct": len(traffic), "searches": float(total)}, rows)


@public
def clicks(
    log: Keyed,
    output: FilePath | None = None,
    *,
    queries: Keyed | None = None,
    top_grade: float = 3,
    min_impressions: int = 1,
    force: bool = False,
    **options: Unpack[FileOptions],
) -> FromLog:
    """Turn impressions and clicks into labels that allow for position and for thin evidence.

    They count as a model's labels, by the name "clicks", and so stay apart from people's grades.

    log: UBI queries and events; or a table of query, doc_id, position and clicks, with a row for each impression or
        with a column of impressions.
    output: the labels to write.
    queries: label only these, under their ids. They are found in the log by their text.
    top_grade: the top of the scale. Labels are fractions from 0 to that.
    min_impressions: give no label to a pair that was shown less often.
    force: overwrite the output.
    options: see `FileOptions`. The roles of columns are query, doc, position, impressions, clicks and action.

    >>> shown = [("a", 1, 300), ("b", 2, 300), ("b", 1, 600), ("a", 2, 150)]
    >>> log = [{"query": "q", "doc_id": doc, "position": at, "impressions": 1000, "clicks": n} for doc, at, n in shown]
    >>> result = sj.clicks(log)
    >>> result.rows["grade"].round(1).to_list(), round(result["attention"]["2"], 2)
    ([0.9, 1.8], 0.5)
    """
    at_least(1, top_grade=top_grade, min_impressions=min_impressions)
    _guard(output, [log, queries], force=force)
    reading = Reading(Options(**options))
    read = Log(log, reading)
    shown, notes = read.shown()
    if not 0 < shown["clicks"].sum() < shown["impressions"].sum():
        problem = "must hold both results that were clicked and results that were shown and not clicked."
        raise InputError(f"{read.name} {problem}", kind="missing", place=Place(read.name))
    rows = shown.group_by(PAIR, maintain_order=True).agg(pl.col("impressions", "clicks").sum()).with_row_index()
    pair = shown.join(rows, PAIR, maintain_order="left")["index"].to_numpy()
    positions, place = np.unique(shown["position"].to_numpy(), return_inverse=True)
    model = ClickModel.fitted(pair, place, shown["impressions"].to_numpy(), shown["clicks"].to_numpy())
    rows = rows.with_columns(
        grade=model.grades(top_grade).round(3), model=pl.lit(CLICKS), evidence=model.evidence.round(3)
    )
    rows = rows.filter(pl.col("impressions") >= min_impressions)
    if queries is not None:
        rows = _under_ids(rows, texts.queries(queries, Reading(Options(encoding=reading.options.encoding))))
    if rows.is_empty():
        raise InputError("leaves no pair to label.", subject="min_impressions")
    rows = rows.select(*PAIR, "grade", "model", pl.col("impressions", "clicks").cast(pl.Int64), "evidence")
    if thin := int((rows["evidence"] < 0.5).sum()):
        notes.append(
            note("caution", f"{thin:,} of the labels rest more on the log's average than on their own clicks.")
        )
    if 10 * (np.bincount(pair) > 1).sum() < len(model.appeal):
        text = (
            "Hardly any result was shown at two positions, so a label says only how it did beside others at its "
            "position."
        )
        notes.append(note("caution", text))
    if output is not None:
        notes += write(rows, output)
    message = (
        f"Labelled {counted(len(rows), 'pair')} of "
        f"{counted(rows['query'].n_unique(), 'query')}{'' if output is None else f' in {output}'}, "
        f"from {counted(int(rows['clicks'].sum()), 'click')} on "
        f"{counted(int(rows['impressions'].sum()), 'impression')}."
    )
    attention = dict(zip(map(str, positions.tolist()), model.attention.tolist(), strict=True))
    figures = {"pairs": len(rows), "queries": rows["query"].n_unique(), "thin": thin, "attention": attention}
    return FromLog(message, figures, rows.rename(PUBLIC), notes=notes)


def _guard(output: FilePath | None, inputs: list[object], *, force: bool) -> None:
    if output is not None:
        check_sheet_name(output)
        guard(output, inputs, force=force)


def _under_ids(rows: pl.DataFrame, queries: pl.DataFrame) -> pl.DataFrame:
    keys = pl.concat(queries.select("query", key=same_query(queries[name])) for name in ("query_text", "query"))
    found = (
        rows.with_columns(key=same_query(rows["query"]))
        .drop("query")
        .join(keys.unique(maintain_order=True), "key", maintain_order="left")
    )
    if found.is_empty():
        problem = f"are not in the log, which has {listed(rows['query'].unique(maintain_order=True))}."
        raise InputError(problem, subject="queries", kind="mismatch")
    return found.unique(PAIR, keep="first", maintain_order=True)
