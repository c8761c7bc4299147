"""Runs as fusion needs them, and the fused run with what they knew of its results."""

from collections.abc import Sequence

import polars as pl

from searchjudge.data.headers import PLACE, SHOWN
from searchjudge.data.merging import PAIR
from searchjudge.data.runs import ORDER, HeldRun, Run, TableRun
from searchjudge.errors import InputError, Note, Place, counted, listed, note, quoted, remedy
from searchjudge.formats import values
from searchjudge.formats.columns import columns_among
from searchjudge.formats.tables import EXTRA
from searchjudge.inputs.converting import rows_of_run
from searchjudge.ranking.fusion import FusedRun, Fusion, Recipe


def fused(
    runs: Sequence[Run], recipe: Recipe, weights: Sequence[float] | None, name: str, depth: int | None
) -> HeldRun:
    told_apart, known = zip(*map(_told_apart, with_scores(runs, recipe)), strict=True)
    fusion = Fusion(told_apart, recipe)
    run: Run = FusedRun(name, fusion, fusion.weights(weights))
    notes, empty = [*(each for run in runs for each in run.notes), *_on_queries(fusion)], run.empty
    if depth or any(each is not None for each in known):
        rows = run.top(depth)
        if described := [each for each in known if each is not None]:
            details = pl.concat(described, how="diagonal_relaxed").group_by(PAIR).agg(pl.all().drop_nulls().first())
            rows = rows.join(details, PAIR, "left", maintain_order="left")
            rows = rows.with_columns(doc=pl.coalesce("id", "doc")).drop("id")
        run = TableRun(name, *TableRun.parts_of(rows))
        run.spelling, run.empty = runs[0].spelling, empty
        run.details = rows.with_columns((-pl.col("rank")).alias(ORDER)) if described else None
    run.notes = notes
    return HeldRun(run)


def with_scores(runs: Sequence[Run], recipe: Recipe) -> list[Run]:
    """Where ranks gave a run its order, as in a collected one, its scores are only among its details."""
    return [_by_score(run) if recipe.needs_scores and not run.has_scores else run for run in runs]


def _by_score(run: Run) -> Run:
    if run.details is None or "score" not in run.details.columns:
        return run
    rows = rows_of_run(run)[0].drop_nulls("doc")
    if not rows["score"].count():
        return run

    def where(row: int) -> Place:
        return Place(run.name, within=f"query {quoted(rows['query'][row])}, rank {rows['rank'][row]}")

    rows = rows.with_columns(values.numbers(rows["score"], "score", where))
    if rows.select((pl.col("score").diff().over("query") > 0).any()).item():
        problem = f"The scores of {run.name} do not fall with its ranks, so adding them would undo its order."
        raise InputError(
            problem, remedy("To go by ranks", scaling="rank"), remedy("By scores", order="score"), kind="ambiguous"
        )
    scored = TableRun(run.name, *TableRun.parts_of(rows))
    scored.take_traits(run)
    scored.spelling, scored.details, scored.has_scores = run.spelling, run.details, True
    return scored


def _told_apart(run: Run) -> tuple[Run, pl.DataFrame | None]:
    """The run with an id for each chunk, where they go by their document's; and the text and place of each result."""
    columns = [] if run.details is None else run.details.columns
    places = columns_among([name for name in columns if name.startswith(EXTRA)], PLACE)
    shown, position = (
        [name for name in SHOWN if name in columns],
        [name for name in ("start", "end", "page") if name in places],
    )
    if not shown and not position:
        return run, None
    rows = rows_of_run(run)[0].drop_nulls("doc").with_columns(id="doc")
    if position:
        parts = [
            pl.coalesce(places["parent"], "doc") if "parent" in places else pl.col("doc"),
            *map(places.get, position),
        ]
        rows = rows.with_columns(doc=pl.concat_str(parts, separator=" ", ignore_nulls=True))
        by_place = TableRun(
            run.name, *TableRun.parts_of(rows if run.has_scores else rows.with_columns(score=-1.0 * pl.col("rank")))
        )
        by_place.take_traits(run)
        run = by_place
    return run, rows.select(*PAIR, "id", *shown, *(pl.col(each).alias(EXTRA + name) for name, each in places.items()))


def _on_queries(fusion: Fusion) -> list[Note]:
    notes = []
    for run, part in zip(fusion.runs, fusion.parts, strict=True):
        others = pl.concat(each.queries for each in fusion.parts if each is not part)
        if not part.queries.is_in(others.implode()).any():
            problem = (
                f"{run.name} shares no query with the other runs. It has {listed(part.queries)}, and they "
                f"{listed(others)}."
            )
            raise InputError(f"{problem} Use the same ids in all.", kind="mismatch")
        if len(lacking := fusion.queries.filter(~fusion.queries.is_in(part.queries.implode()))):
            text = f"no results for {counted(len(lacking), 'query')} ({listed(lacking)}). The other runs decide those."
            notes.append(note("missing", text, run=run.name))
    if next(fusion.candidates()).is_held.sum(axis=0).max() < 2:
        notes.append(
            note(
                "caution", "On the first queries, the runs have no result in common. Check that they use the same ids."
            )
        )
    return notes
