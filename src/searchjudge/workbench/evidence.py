"""A study whose gold is evidence. Passages and chunks are found in their documents once, as they are added."""

from collections.abc import Sequence

import polars as pl

from searchjudge.data.evidence import LABEL, ChunkRun
from searchjudge.data.judgments import Judgments
from searchjudge.data.runs import TableRun
from searchjudge.errors import InputError, Note
from searchjudge.evaluation.matching import matched
from searchjudge.formats.options import Reading
from searchjudge.inputs.evidence import LENGTH, gold_of, gold_rows, placed_chunks, placed_gold
from searchjudge.inputs.sources import Sources
from searchjudge.study import queries, shelf
from searchjudge.study.store import Store
from searchjudge.workbench.reading import Dropped, documents_in


def chunk_rows(run: ChunkRun) -> pl.DataFrame:
    """As a study keeps them."""
    places = {"+source": "parent", "+start": "start", "+end": "end", "+page": "page", LENGTH: "length"}
    rows = run.chunks.select(
        "query", "text", doc=LABEL.str.head(200), rank=pl.int_range(1, pl.len() + 1).over("query"), **places
    )
    return pl.concat([rows, pl.DataFrame({"query": run.empty}, {"query": pl.String})], how="diagonal")


def add(
    study: Store, golds: Sequence[Judgments], runs: Sequence[shelf.Kept], collections: Sequence[Dropped]
) -> list[Note]:
    """New passages replace those of the same questions."""
    if study.has_grades():
        raise InputError(
            "This study grades documents, so it cannot take evidence as gold. Open another study.", kind="conflict"
        )
    new, old = list(map(gold_rows, golds)), shelf.gold(study)
    if old is not None:
        asked = pl.concat([old["query"].clear(), *(rows["query"] for rows in new)]).implode()
        new.insert(0, old.filter(~pl.col("query").is_in(asked)))
    apart = [
        rows.with_columns(group=pl.col("group").rank("dense").cast(pl.Int64) * len(new) + at)
        for at, rows in enumerate(new)
    ]
    gold, sources = gold_of("the gold", pl.concat(apart, how="diagonal_relaxed")), None
    if collections:
        documents = pl.concat((documents_in(each, None) for each in collections), how="diagonal").drop_nulls("text")
        sources = Sources(dict(documents.select("doc", "text").iter_rows()))
        gold = placed_gold(gold, sources)
    kept = shelf.everything(study)
    every = [*kept, *runs]
    placed = [placed_chunks(TableRun.ranked(each.name, each.rows), gold, sources, Reading()) for each in every]
    for run in placed:
        matched(gold, run)
    for at, (each, run) in enumerate(zip(every, placed, strict=True)):
        rows = chunk_rows(run)
        shelf.put(
            study, each.name if at < len(kept) else shelf.name_for(study, each.name, rows), rows, each.how, each.made
        )
    listed = gold.queries.to_frame("query") if gold.details is None else gold.details.drop("doc")
    queries.add(study, listed.rename(lambda name: name.removeprefix("+")))
    shelf.put_gold(study, gold_rows(gold))
    return [*gold.notes, *(note for run in placed for note in run.notes)]
