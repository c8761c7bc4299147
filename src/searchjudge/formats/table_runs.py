"""The runs in a table."""

from dataclasses import replace

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array, stretches
from searchjudge.data.headers import MAYBE_RUNS, PLACE, QUERY_IDS, is_among, plain
from searchjudge.data.index import grouped
from searchjudge.data.runs import LATENCY, ORDER, Run, TableRun
from searchjudge.errors import SWAPPED, InputError, Note, Place, counted, note, quoted, remedy
from searchjudge.formats import lists, values
from searchjudge.formats.columns import LISTS, is_quepids
from searchjudge.formats.files import stem
from searchjudge.formats.options import ABSENT, Reading, for_file
from searchjudge.formats.order import Ranks, as_compared, check_one_run, check_rows, check_trend
from searchjudge.formats.tables import EXTRA, Table

GAPS = "ranks skip a number, here for the first time. Later results move up to close each gap."


def runs_in(table: Table, reading: Reading) -> list[Run]:
    latency = table.frame.select(pl.col("^(run|query)$"), LATENCY).drop_nulls("query") if table.has(LATENCY) else None
    if table.has(*LISTS):
        table, order = _from_lists(table)
        empty, table = _empty_queries(table, is_said=True), table.complete()
    else:
        empty = _empty_queries(
            table, is_said="typed" not in table.spelling or is_among(table.roles.get("query", ""), QUERY_IDS)
        )
        if latency is not None and not table.has("run") and not table.frame["doc"].count():  # collected, and all empty
            return [TableRun.ranked(stem(table.name), table.frame.select("query", "doc", LATENCY, rank=1))]
        table = table.complete()
        order = _order(table, reading)
    if order != "rank" and not table.has("run") and not reading.options.says_absent("run"):
        _check_one_engine(table, order)
    frame = table.frame
    for role in ("rank", "score", "distance"):
        try:
            if table.has(role):
                frame = frame.with_columns(values.numbers(frame[role], role, table.where, table.decimal_comma))
        except InputError:
            if role == order:  # the others are only carried along
                raise
    parts = frame.partition_by("run") if table.has("run") else [frame]
    runs = [_run(replace(table, frame=part), order, reading) for part in parts]
    for run in runs if len(empty) else ():
        run.empty = (empty.filter(run=run.name) if table.has("run") else empty)["query"].to_list()
    for run in runs:
        run.latency = latency if latency is None or not table.has("run") else latency.filter(run=run.name)
    return runs


def _empty_queries(table: Table, *, is_said: bool) -> pl.DataFrame:
    """The queries whose only row has no document. In a typed sheet, a lone cell is more often a remark."""
    frame, keys = table.frame, [role for role in ("run", "query") if table.has(role)]
    if not frame["doc"].has_nulls():
        return frame.select(keys).clear()
    is_record = pl.any_horizontal(
        is_said,
        *(
            pl.col(EXTRA + name).is_not_null()
            for name in table.extras
            if not table.has("grade") or is_quepids(table.headers)
        ),
    )
    return (
        frame.filter(pl.col("doc").count().over(keys) == 0, is_record)
        .select(keys)
        .drop_nulls()
        .unique(maintain_order=True)
    )


def _from_lists(table: Table) -> tuple[Table, str | None]:
    if not table.has("retrieved", "ids"):
        table.missing("retrieved", hint=f"If this file holds judgments, {SWAPPED}")
    role = "retrieved" if table.has("retrieved") else "ids"
    if lists.is_unordered(table.frame[role]):
        raise InputError("the results are sets, which have no order. Give lists, best first.", place=table.where(0))
    within = pl.struct(name for name in ("run", "query") if table.has(name))
    again = table.frame.select(~within.is_first_distinct() & pl.col(role).is_not_null()).to_series()
    problem = "the query {} has a second list of results. Give each row an id, or name its engine."
    values.refuse(again & (role == "retrieved"), table.frame["query"], table.where, problem)
    if isinstance(table.frame[role].dtype, pl.List):
        lacks_id = table.frame[role].list.len() > table.frame[role].list.drop_nulls().list.len().clip(1)
        problem = "a result for the query {} has no id. Give it one, or take it out."
        values.refuse(lacks_id, table.frame["query"], table.where, problem)
    rows, keyed = lists.exploded(table, role), lists.is_keyed(table.frame[role])
    rows.notes = [*rows.notes, *lists.check_passages(table)]
    frame = rows.frame.rename({"value": "score"}) if keyed else rows.frame.drop("value", strict=False)
    return replace(rows, frame=frame), "score" if keyed else None


def _order(table: Table, reading: Reading) -> str | None:
    """The column that orders the results, or None for the order of the rows."""
    present = [role for role in ("rank", "score", "distance") if table.has(role) and table.frame[role].count()]
    if table.gave_judgments and not table.has("grade"):  # the scores served as marks
        present = [role for role in present if role != "score"]
    if "rank" in present and len(present) > 1:
        by_score = reading.options.order == "score" or (table.by_score and not reading.options.order)
        return (
            present[1]
            if by_score or (table.frame["rank"] == table.frame["rank"][0]).all(ignore_nulls=False)
            else "rank"
        )
    if present and (reading.options.order != "rank" or present == ["rank"]):
        return present[0]
    if not present and not reading.options.says_absent("rank"):
        if table.has("grade") and not table.has("run") and not table.gave_judgments and not _is_in_order(table):
            in_order = remedy("If its rows are results in order", columns=for_file(table.name, rank=ABSENT))
            raise InputError(
                f"{table.name} has grades but no rank or score, so {SWAPPED}", in_order, place=Place(table.name)
            )
        for name in (each for each in table.extras if not _places_a_chunk(table, each)):
            cells = table.frame[EXTRA + name]
            cells = cells.str.replace(",", ".").cast(pl.Float64, strict=False) if cells.dtype == pl.String else cells
            if cells.dtype.is_numeric() and not cells.has_nulls() and cells.n_unique() > 1:
                raise InputError(
                    "found no rank or score column.",
                    remedy(f"If {quoted(name)} is a rank", columns={"rank": name}),
                    remedy("If it is a score", columns={"score": name}),
                    remedy("If the rows are in order", columns=for_file(table.name, rank=ABSENT)),
                    kind="ambiguous",
                    place=Place(table.name),
                )
    return None


def _places_a_chunk(table: Table, header: str) -> bool:
    is_chunks = table.has("text") or not set(PLACE["start"]).isdisjoint(map(plain, table.extras))
    return is_chunks and any(plain(header) in names for names in PLACE.values())


def _is_in_order(table: Table) -> bool:
    """Whether marks stand on a list of results: on links, by colour, or as in Quepid's basic snapshot."""
    is_snapshot = table.headers == ["query", "docid", "rating"] and "snapshot" in stem(table.name).lower()
    return is_snapshot or table.holds_results


def _check_one_engine(table: Table, order: str | None) -> None:
    """Without ranks to clash, several engines' results would run together unseen."""
    frame = table.frame
    for name in (each for each in table.extras if not _places_a_chunk(table, each)):
        cells = frame[EXTRA + name]
        if cells.dtype != pl.String or not 2 <= cells.drop_nulls().n_unique() <= 50:
            continue
        cells = cells.forward_fill().fill_null("")
        blocks = frame.select(pl.struct("query", cells)).to_series()
        repeats = frame.select("query", "doc", cells).n_unique() > frame.n_unique(["query", "doc"])
        crossed = blocks.n_unique() == len(blocks.rle()) == frame["query"].n_unique() * cells.n_unique()
        if (repeats or crossed) if is_among(name, MAYBE_RUNS) else (crossed and len(frame) >= 4 and order is None):
            raise InputError(
                f"each query has results under several values of {quoted(name)}.",
                remedy("If it names the engine", columns={"run": name}),
                remedy("If not", columns=for_file(table.name, run=ABSENT)),
                kind="ambiguous",
                place=Place(table.name),
            )
    if order is None and table.gave_judgments:
        queries, starts = stretches(frame["query"])
        again = ~queries.is_first_distinct()
        problem = (
            "the query {} starts again, as if for another engine. Add a column for the engine, or one for the rank."
        )
        values.refuse(again, queries, lambda at: table.where(int(starts[at])), problem)


def _run(table: Table, order: str | None, reading: Reading) -> Run:
    queries, starts, by_query = grouped(table.frame["query"])
    if by_query is not None:
        if order != "rank" or table.has("score"):  # bare ranks that come twice are reported with their lines
            check_one_run(table.name, table.frame, reading)
        table = replace(table, frame=table.frame[by_query])
    frame, notes = table.frame, list(table.notes)
    scores = frame[order].to_numpy() if order else np.arange(len(frame), dtype=float)
    if order == "rank":
        ranks = Ranks(starts, scores)
        if not ranks.count_from_top():
            _check_are_ranks(table, starts, scores, reading)
            notes += _check_ranks(table, ranks)
        notes += _check_scores(table, ranks, reading)
    elif order == "score" and not table.has("rank"):
        check_rows(table.name, starts, scores, reading)
    elif order == "score" and table.has("rank") and frame["rank"].dtype.is_numeric():
        notes += check_trend(table.name, Ranks(starts, frame["rank"].to_numpy()).trend(scores), reading)
    name = frame["run"][0] if table.has("run") else stem(table.name)
    falling = as_compared(scores, reading) if order == "score" else -scores
    run = TableRun(name, queries, starts, frame["doc"], falling)
    run.spelling, run.notes, run.details = table.spelling, notes, frame.with_columns(pl.Series(ORDER, falling))
    run.has_scores, run.by_position = order == "score", order is None
    return run


def _check_are_ranks(table: Table, starts: Array, ranks: Array, reading: Reading) -> None:
    """Some databases call a score its rank."""
    if reading.options.order == "rank":
        return
    rises, falls = Ranks(starts, np.arange(len(ranks))).trend(ranks).tolist()
    fall_in_leaps = falls > 1 and not rises and len(Ranks(starts, ranks).gaps()) > falls / 2
    if fall_in_leaps or 2 * np.count_nonzero(ranks % 0.5) > len(ranks):
        header = table.roles.get("rank", "rank")
        raise InputError(
            f"the column {quoted(header)} holds numbers such as {ranks[0]:g}, which look like scores and not ranks.",
            remedy("If the highest is best", columns=for_file(table.name, score=header)),
            remedy("If the lowest is", order="rank"),
            kind="ambiguous",
            place=Place(table.name),
        )


def _check_scores(table: Table, ranks: Ranks, reading: Reading) -> list[Note]:
    """After reranking, the old ranks often stay beside the new scores. A collected run's ranks are the engine's own."""
    if not table.has("score") or reading.options.order or "latency_ms" in table.extras:
        return []
    try:
        scores = values.parsed_numbers(table.frame["score"], table.where, table.decimal_comma)  # some may be blank
    except InputError:
        return []
    rises, falls = ranks.trend(scores.to_numpy()).tolist()
    if rises and falls:
        raise InputError(
            f"ranks and scores disagree in {counted(rises, 'place')}, so they would give different orders.",
            remedy("If the ranks are right", order="rank"),
            remedy("If the scores are, as after reranking", order="score"),
            kind="ambiguous",
            place=Place(table.name),
        )
    text = "ranks and scores disagree throughout, as with distances. Ranks decide the order."
    return (
        [note("assumption", text, remedy("If scores should", order="score"), place=Place(table.name))] if rises else []
    )


def _check_ranks(table: Table, ranks: Ranks) -> list[Note]:
    """Two documents may share a rank only if their own scores tie."""
    frame, rows = table.frame, np.arange(len(table.frame))[ranks.order]
    first, second = np.sort([rows[ranks.shared()], rows[ranks.shared() + 1]], axis=0)
    clash = frame["doc"].gather(first) != frame["doc"].gather(second)
    if table.has("score"):
        clash &= (frame["score"].gather(first) != frame["score"].gather(second)).fill_null(True)
    if clash.any():
        one, other = (int(each[clash.arg_true()[0]]) for each in (first, second))
        engines = [] if table.has("run") else [remedy("If they are from two engines", columns={"run": "HEADER"})]
        raise InputError(
            f"rank {frame['rank'][one]:g} for query {quoted(frame['query'][one])} was already "
            f"given at {table.where(one)}. Give each result its own rank.",
            *engines,
            kind="conflict",
            place=table.where(other),
        )
    gaps: Array = ranks.gaps()
    if not len(gaps):
        return []
    return [note("assumption", GAPS, place=table.where(int(rows[gaps[0]])))]
