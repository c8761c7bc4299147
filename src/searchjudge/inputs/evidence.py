"""Gold passages and a run's chunks, made to meet: by offsets where both can have them, and else by text."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from searchjudge.data.arrays import descending
from searchjudge.data.evidence import PIECE_TYPES, ChunkRun, as_judgments, is_prose
from searchjudge.data.headers import PIECE
from searchjudge.data.index import grouped
from searchjudge.data.judgments import Judgments
from searchjudge.data.places import place_of
from searchjudge.data.respelling import loosely
from searchjudge.data.runs import ORDER, Run
from searchjudge.errors import InputError, Note, Place, counted, listed, note, quoted, remedy
from searchjudge.formats import evidence, sheets
from searchjudge.formats.columns import columns_among
from searchjudge.formats.options import Reading
from searchjudge.inputs.sources import Sources, Spot, as_known

LENGTH = "+context_length"  # a study keeps this, since a chunk that was found by its text may take other room there
_GIVE_DOCS = remedy("To give the documents that they were cut from", docs=None)
_SQUEEZED = pl.col("text").str.replace_all(r"\s", "")


def read_gold(given: Sequence[Any], reading: Reading) -> Judgments:
    names, tables = zip(*(evidence.gold_rows(each, reading) for each in given), strict=True)
    apart = [rows.with_columns(group=pl.col("group") * len(tables) + at) for at, rows in enumerate(tables)]
    return gold_of(" + ".join(names), pl.concat(apart, how="diagonal_relaxed"))


def gold_of(name: str, rows: pl.DataFrame) -> Judgments:
    gold = as_judgments(name, rows)
    others = [each for each in rows.columns if each.startswith("+") or each == "query_text"]
    gold.details = (
        rows.select("query", *others, doc=pl.lit(None, pl.String)).unique("query", keep="first", maintain_order=True)
        if others
        else None
    )
    return gold


def gold_rows(gold: Judgments) -> pl.DataFrame:
    """As `gold_of` takes them."""
    assert gold.evidence is not None
    rows = gold.evidence.with_columns(query=gold.queries.gather(gold.query))
    rows = gold.queries.to_frame("query").join(rows, "query", "left", maintain_order="left_right")
    return rows if gold.details is None else rows.join(gold.details.drop("doc"), "query", "left", maintain_order="left")


def chunks_of(run: Run) -> pl.DataFrame:
    """The run's rows in their order: query, and each field of a piece."""
    if isinstance(run, ChunkRun):
        return run.chunks
    details = run.top(copies=True).drop("score") if run.details is None else run.details
    if ORDER in details.columns:
        _, starts, by_query = grouped(details["query"])
        details = details if by_query is None else details[by_query]
        if descending(starts, falling := details[ORDER].to_numpy()) is not None:
            details = details[np.lexsort((-falling, np.arange(len(starts) - 1).repeat(np.diff(starts))))]
    named = columns_among([each for each in details.columns if each.startswith("+") or each in ("doc", "text")], PIECE)
    rows = details.select("query", **{field: key for field, key in named.items() if field != "group"} | {"doc": "doc"})

    def where(row: int) -> Place:
        return (
            place_of(details.row(row, named=True)) if "line" in details.columns else Place(run.name, row + 1, "result")
        )

    rows = evidence.typed(rows, where)
    if not any(rows[field].count() for field in ("start", "page", "text")) and all(
        map(is_prose, rows["doc"].head(100))
    ):
        rows = rows.with_columns(text="doc")  # the lists of ids were lists of texts
    if "parent" not in named and rows["text"].count():  # a text that stood in for the id names no document
        rows = rows.with_columns(parent=pl.when(pl.col("parent") != pl.col("text")).then("parent"))
    length = pl.coalesce(pl.col("end") - pl.col("start"), pl.col("text").str.len_chars().cast(pl.Int64))
    return rows.select("query", *PIECE_TYPES, length=details[LENGTH] if LENGTH in details.columns else length)


def placed_gold(gold: Judgments, sources: Sources) -> Judgments:
    """With offsets for each quote, and text for each range. Either place of a quote that stands twice will do."""
    rows, notes = _with_known_parents(gold_rows(gold), sources.documents), list[Note]()
    if rows["page"].count():
        return gold
    notes += sources.on_line_ends(rows, gold.name)
    rows, moved = _checked_offsets(rows, sources)
    if moved:
        notes.append(
            note(
                "caution",
                f"the offsets of {counted(moved, 'passage')} do not hold its text, so that was looked for instead.",
                place=Place(gold.name),
            )
        )
    if len(beyond := rows.filter(pl.col("start").is_not_null(), pl.col("text").is_null())):
        parent, end = beyond.select("parent", "end").row(0)
        lack = (
            f"has only {len(sources.documents[parent]):,} characters"
            if parent in sources.documents
            else f"is not among the documents, which are {listed(sources.documents)}"
        )
        raise InputError(
            f"a passage ends at {end:,} in {quoted(parent)}, which {lack}.", kind="mismatch", place=Place(gold.name)
        )
    is_quote = rows["start"].is_null() & rows["text"].is_not_null()
    found, records = sources.find(rows.filter(is_quote)["text"]), list[dict[str, Any]]()
    lost, twice = list[str](), list[str]()
    for row in rows.filter(is_quote).iter_rows(named=True):
        spots = _within(found[row["text"]], row["parent"], sources)
        if len(spots) != 1:
            (twice if spots else lost).append(row["text"])
        records += [
            row | {"parent": name, "start": start, "end": end, "text": sources.documents[name][start:end]}
            for name, start, end, _ in spots
        ] or [row]
    if lost:
        text = (
            f"{counted(len(lost), 'passage')} cannot be found in the documents ({listed(lost, 2)}). Each is "
            f"matched against the chunks' text instead."
        )
        notes.append(note("missing", text, place=Place(gold.name)))
    if twice:
        text = (
            f"{counted(len(twice), 'passage')} can be found twice or more in the documents ({listed(twice, 2)}). "
            f"Any one place will do."
        )
        notes.append(note("ambiguous", text, place=Place(gold.name)))
    placed = gold_of(
        gold.name,
        pl.concat([rows.filter(~is_quote), pl.DataFrame(records, rows.schema)]).sort(
            pl.col("query").replace_strict(gold.queries, range(gold.query_count)), "group", maintain_order=True
        ),
    )
    return replace(placed, notes=[*gold.notes, *notes])


def _within(spots: list[Spot], parent: str | None, sources: Sources) -> list[Spot]:
    return [each for each in spots if each[0] == parent] if parent in sources.documents else spots


def _with_known_parents(rows: pl.DataFrame, known: Any) -> pl.DataFrame:
    renamed = as_known(rows["parent"].drop_nulls().unique(), known)
    if len(set(renamed.values())) < len(renamed):  # two documents must not become one
        return rows
    return rows.with_columns(pl.col("parent").replace(renamed)) if renamed else rows


def _checked_offsets(rows: pl.DataFrame, sources: Sources) -> tuple[pl.DataFrame, int]:
    """With the text at each range. Where a row's own text is another, it loses its range. Returns how many did."""
    if len(sources.documents) == 1:
        rows = rows.with_columns(
            pl.when(pl.col("start").is_not_null())
            .then(pl.col("parent").fill_null(min(sources.documents)))
            .otherwise("parent")
            .alias("parent")
        )
    there = sources.cut(rows).alias("text")
    is_wrong = rows.select(
        pl.col("start").is_not_null()
        & pl.col("text").is_not_null()
        & _SQUEEZED.ne_missing(there.to_frame().select(_SQUEEZED).to_series())
    ).to_series()
    kept = rows.with_columns(
        pl.when(~is_wrong).then(pl.col("start", "end")),
        text=there.zip_with(~is_wrong, rows["text"]).fill_null(rows["text"]),
    )
    return kept, int(is_wrong.sum())


def placed_chunks(run: Run, gold: Judgments, sources: Sources | None, reading: Reading) -> ChunkRun:
    assert gold.evidence is not None
    rows, notes = _alike(chunks_of(run), gold, reading), list[Note]()
    if rows["page"].count() and not gold.evidence["page"].count():
        rows = _without_offsets_by_page(rows, run.name)
    if sources is not None and not gold.evidence["page"].count():
        rows = _with_known_parents(rows, sources.documents)
        notes += sources.on_line_ends(rows, run.name)
        rows, moved = _checked_offsets(rows, sources)
        rows, lost = _located(rows, gold, sources)
        if moved:
            notes.append(
                note(
                    "caution",
                    f"the offsets of {counted(moved, 'chunk')} do not hold its text, so that was looked for instead.",
                    run=run.name,
                )
            )
        if lost:
            notes.append(
                note(
                    "missing",
                    f"{counted(lost, 'chunk')} cannot be found in the documents. Each is matched against the "
                    f"passages' text instead.",
                    run=run.name,
                )
            )
    rows = _meeting(rows, gold, run.name, notes)
    chunks = ChunkRun(run, rows, reading.options.count_tokens)
    if not chunks.queries.equals(sheets.composed(chunks.queries.str.strip_chars())):  # as the gold's questions are
        chunks = ChunkRun(run, rows.with_columns(sheets.composed(rows["query"].str.strip_chars())), chunks.count_tokens)
    chunks.notes = [*run.notes, *notes]
    return chunks


def _alike(rows: pl.DataFrame, gold: Judgments, reading: Reading) -> pl.DataFrame:
    """With the gold's names for documents, where they differ only in letter case or zeros and that was allowed."""
    assert gold.evidence is not None
    rule, known = reading.options.ids, gold.evidence["parent"].drop_nulls().unique()
    own = (rows["parent"] if rule else rows["parent"].head(50_000)).drop_nulls().unique()
    own, known = own.filter(~own.is_in(known.implode())), known.filter(~known.is_in(own.implode()))
    by_key = dict(zip(loosely(known), known, strict=True))
    twins = {name: by_key[key] for name, key in zip(own, loosely(own), strict=True) if key in by_key}
    if twins and rule is None:
        raise InputError(
            f"A chunk is from {quoted(min(twins))}, and a passage from {quoted(twins[min(twins)])}.",
            remedy("If those are one document", ids="loose"),
            remedy("If not", ids="exact"),
            kind="ambiguous",
        )
    return rows.with_columns(pl.col("parent").replace(twins)) if twins and rule == "loose" else rows


def _without_offsets_by_page(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    """Offsets that start anew on each page say nothing of the place in the document."""
    placed = rows.drop_nulls(["page", "start"]).select("parent", "page", "start").unique().sort("page", "start")
    goes_back = (pl.col("start").diff().over("parent") <= 0) | ((pl.col("page") > 1) & (pl.col("start") == 0))
    if not placed.select(goes_back.any()).item():
        return rows
    if rows["text"].has_nulls():
        raise InputError(
            f"The offsets of {name} start anew on each page. Give its text, or pages as gold.", kind="mismatch"
        )
    return rows.with_columns(start=pl.lit(None, pl.Int64), end=pl.lit(None, pl.Int64))


def _located(rows: pl.DataFrame, gold: Judgments, sources: Sources) -> tuple[pl.DataFrame, int]:
    """With offsets for each chunk that has only text. Of several places, it gets the one that holds most gold."""
    wanted = (rows["start"].is_null() & rows["text"].is_not_null()).arg_true()
    if wanted.is_empty():
        return rows, 0
    assert gold.evidence is not None
    found, ranges = sources.find(rows["text"].gather(wanted)), gold.evidence.select("parent", "start", "end").rows()

    def evidence_at(query: str, spot: Spot) -> int:
        place = gold.query_places.get(query)
        own = [] if place is None else ranges[gold.starts[place] : gold.starts[place + 1]]
        return sum(
            max(min(end, spot[2]) - max(start, spot[1]), 0)
            for parent, start, end in own
            if parent == spot[0] and start is not None
        )

    places = []
    for query, parent, text in rows.select("query", "parent", "text")[wanted].iter_rows():
        spots = _within(found[text], parent, sources)
        best = max(spots, key=lambda spot: evidence_at(query, spot)) if spots[1:] else next(iter(spots), None)
        places.append((best[0], best[1], best[3]) if best else (parent, None, None))
    columns = pl.DataFrame(places, {name: PIECE_TYPES[name] for name in ("parent", "start", "end")}, orient="row")
    return rows.with_columns(rows[each.name].clone().scatter(wanted, each) for each in columns), columns[
        "start"
    ].null_count()


def _meeting(rows: pl.DataFrame, gold: Judgments, name: str, notes: list[Note]) -> pl.DataFrame:
    """The chunks with their documents named as in the gold, once it is plain that the two can be compared."""
    passages = gold.evidence
    assert passages is not None
    has, gives = ({field: each[field].count() for field in PIECE_TYPES} for each in (passages, rows))
    by_place = bool(has["start"] and gives["start"]) or not (has["start"] or has["text"])
    if has["page"] and gives["page"] < len(rows):
        raise InputError(
            f"{gold.name} gives pages, but not every chunk of {name} has one. Add a column page.", kind="missing"
        )
    is_all_placed = has["start"] == len(passages) and gives["start"] == len(rows)
    if (has["start"] or has["text"]) and not is_all_placed:
        if rows.select((pl.col("text").is_null() & pl.col("start").is_null()).any()).item():
            raise InputError(
                f"{gold.name} is evidence, but {name} has results with neither offsets nor text. Add the columns "
                f"start and end, or text.",
                kind="missing",
            )
        if (has["start"] < len(passages) and gives["text"] < len(rows)) or (
            gives["start"] < len(rows) and has["text"] < len(passages)
        ):
            raise InputError(
                f"Of {gold.name} and {name}, one has only offsets, and the other only text.", _GIVE_DOCS, kind="missing"
            )
    known, own = passages["parent"].drop_nulls().unique(), rows["parent"]
    if len(known) and not own.head(1000).is_in(known.implode()).any():
        rows = _with_known_parents(rows, known)
        if not (has["start"] or has["text"] or has["page"] or gives["parent"]):
            problem = f"{gold.name} seems to list ids, such as {quoted(known[0])}, but {name} has only text."
            raise InputError(f"{problem} If those are quotes, give them in a column quote.", kind="mismatch")
        if by_place and len(known) == 1 and not gives["parent"]:
            rows = rows.with_columns(parent=pl.lit(known[0]))
        if by_place and not rows["parent"].is_in(known.implode()).any():
            problem = (
                f"The chunks of {name} are from {listed(own.unique(maintain_order=True))}, and the passages from "
                f"{listed(known)}."
            )
            if len(rows) > 50:  # so many can hardly all be misses
                raise InputError(f"{problem} Name the documents alike.", kind="mismatch")
            notes.append(note("mismatch", f"{problem} Check that both name the documents alike."))
    elif by_place and not len(known):
        if own.n_unique() > 1:
            raise InputError(
                f"{gold.name} does not say which document each passage is in. Add a column doc_id.", kind="missing"
            )
        rows = rows.with_columns(parent=pl.lit(None, pl.String))
    return rows
