"""From the grids of a sheet as people save it to a table: tidying what was typed."""

import json
from dataclasses import replace

import polars as pl

from searchjudge.data.arrays import stretches
from searchjudge.data.headers import BY_QUERY, BY_ROW, is_among
from searchjudge.errors import InputError, Place, listed, note, quoted, remedy
from searchjudge.formats import marks, values
from searchjudge.formats.columns import LISTS
from searchjudge.formats.delimited import Grid
from searchjudge.formats.options import Reading
from searchjudge.formats.tables import Table


def table_of(name: str, grids: list[Grid], reading: Reading) -> Table:
    """One table from a file's sheets. Of several, each stands for a query or an engine, whichever has no column."""
    tables = [_table(name, grid, reading) for grid in grids]
    if len(tables) == 1:
        return replace(tables[0], notes=grids[0].notes)
    titles = listed((grid.title for grid in grids), 9)
    if len({(table.has_query, *map(table.has, ("run", "rank", "grade"))) for table in tables}) > 1:
        raise InputError(
            f"the sheets {titles} do not have the same columns.",
            remedy("To read just one", sheet=None, choices=(grid.title for grid in grids)),
            kind="ambiguous",
            place=Place(name),
        )
    first = tables[0]
    role = (
        "query"
        if not first.has_query
        else "run"
        if not first.has("run") and (first.has("rank", "score") or "links" in first.spelling)
        else None
    )
    frames = [
        table.frame.with_columns(pl.lit(grid.title).alias(role)) if role else table.frame
        for table, grid in zip(tables, grids, strict=True)
    ]
    meaning = {"query": ", each as a query", "run": ", each as an engine", None: ""}[role]
    one = remedy("To read just one", sheet=None, choices=(grid.title for grid in grids))
    notes = [note("assumption", f"read the sheets {titles}{meaning}.", one, place=Place(name)), *grids[0].notes]
    return replace(first, frame=pl.concat(frames, how="diagonal"), notes=notes)


def _table(name: str, grid: Grid, reading: Reading) -> Table:
    frame, headers = grid.frame, grid.headers
    named = [at for at, header in enumerate(headers) if header]
    first = pl.col(str(named[0]))
    starts_no_record = f"(?i)^({pl.escape_regex(headers[named[0]])}$|#|```|:?---)"
    if stretches(frame[str(named[0])].drop_nulls())[0].str.contains(starts_no_record).any():
        repeated = pl.all_horizontal(pl.col(str(at)).str.to_lowercase() == headers[at].lower() for at in named)
        alone = pl.all_horizontal(True, *(pl.col(str(at)).is_null() for at in named[1:]))
        ruled = pl.all_horizontal(pl.col(str(at)).str.contains("^:?-{3,}:?$") for at in named)
        frame = frame.filter(~(repeated | ruled | (first.str.contains("^(#|```)") & alone)).fill_null(False))
    frame, headers = _two_lists(frame, headers)
    table = Table.of(name, frame, headers, reading, grid.where)
    table.decimal_comma, table.spelling = grid.separator == ";", table.spelling | {"typed"}
    if table.has("doc") and table.frame["query"].has_nulls():
        total = table.frame["doc"].str.contains("^(?i)(total|sum|mean|average):?$") & table.frame["query"].is_null()
        values.refuse(
            total, table.frame["doc"], table.where, "found {} among the results. Remove the rows that sum them up."
        )
    for role in ("run", "query", "query_text"):
        if table.has(role) and not table.has(*LISTS) and table.frame[role].has_nulls():
            table.frame = table.frame.with_columns(_filled_down(table, role))
    typed = [role for role in ("run", "query", "doc", "assessor") if table.has(role) and not grid.is_ascii]
    table.frame = table.frame.with_columns(composed(table.frame[role]) for role in typed)
    check_names(table)
    return table


def check_names(table: Table) -> None:
    for role in ("run", "query"):
        _check_case(table, role)


def _two_lists(frame: pl.DataFrame, headers: list[str]) -> tuple[pl.DataFrame, list[str]]:
    """A column of retrieved ids beside a column of relevant ones, or beside their marks, is one search."""
    named = [at for at, header in enumerate(headers) if header]
    retrieved, gold = ([at for at in named if is_among(headers[at], *BY_QUERY[role])] for role in ("retrieved", "gold"))
    others = [at for at in named if at not in retrieved + gold and not is_among(headers[at], *BY_ROW["note"])]
    if (
        len(retrieved) != 1
        or len(gold) != 1
        or len(frame) < 2
        or not all(is_among(headers[at], "no k", *BY_ROW["rank"]) for at in others)
    ):
        return frame, headers
    ids, relevant = (frame[:, at].drop_nulls() for at in retrieved + gold)
    if pl.concat([ids, relevant]).str.contains(r"^[\[({]").any():
        return frame, headers
    are_marks = marks.look_like_marks(relevant).all()
    if are_marks and (relevant.is_duplicated().any() or relevant.cast(pl.Int64, strict=False).has_nulls()):
        names = {retrieved[0]: "doc_id", gold[0]: "grade"} | dict.fromkeys(others, "rank")
        headers = [names.get(at, "") for at in range(len(headers))]
        if others:
            return frame, headers
        ranks = pl.int_range(1, pl.len() + 1).cast(pl.String).alias(str(len(headers)))
        return frame.select(pl.exclude("source", "line"), ranks, "source", "line"), [*headers, "rank"]
    both = {str(at): [json.dumps(each.to_list())] for at, each in enumerate((ids, relevant))}
    return pl.DataFrame(both).hstack(frame.select("source", "line").head(1)), ["retrieved", "gold"]


def composed(ids: pl.Series) -> pl.Series:
    """With each accented letter in its composed form."""
    return ids.str.normalize("NFC") if (ids.str.len_bytes() != ids.str.len_chars()).any() else ids


def _filled_down(table: Table, role: str) -> pl.Series:
    """A name on the first row of a block stands for the rows below it."""
    cells = table.frame[role]
    above = cells.forward_fill()
    if role == "query_text":
        return table.frame.select(pl.col(role).forward_fill().over("query")).to_series()
    if (cells == cells.shift()).sum() > cells.null_count():  # most rows are named, so a blank is a slip
        doubtful = cells.is_null() & table.frame["doc"].is_not_null() & (above != cells.backward_fill())
        values.refuse(doubtful, cells, table.where, f"the {role} is {{}}, between two different ones. Fill it in.")
    return above


def _check_case(table: Table, role: str) -> None:
    """Two typed names that barely differ are more often a slip than two engines or queries."""
    if not table.has(role) or not table.has("rank") or not table.has("grade"):
        return
    names = table.frame[role].drop_nulls().unique(maintain_order=True)
    plain = names.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".").str.replace_all(r"\s+", " ")
    if plain.is_duplicated().any():
        twins = names.filter(plain == plain.filter(plain.is_duplicated())[0])
        other = twins[1]
        raise InputError(
            f"the {role} {quoted(other)} differs from "
            f"{quoted(twins[0])} only in letter case, spaces or a full stop. "
            "Spell them alike or, if they are two, tell them apart.",
            kind="ambiguous",
            place=table.where((table.frame[role] == other).arg_true()[0]),
        )
