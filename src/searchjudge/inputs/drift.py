"""Text that differs between the inputs: a query that is another one, and a document that has changed."""

from collections.abc import Sequence

import polars as pl

from searchjudge.data.merging import PAIR, RULING
from searchjudge.data.runs import Run
from searchjudge.errors import InputError, Note, counted, listed, note, quoted, remedy
from searchjudge.formats import texts
from searchjudge.formats.options import ABSENT, Reading, for_file
from searchjudge.inputs.dataset import Dataset
from searchjudge.inputs.given import opened

_TEXTS = ("title", "text")


def _plain(name: str) -> pl.Expr:
    """Letter case, spaces and punctuation make no other text."""
    words = pl.col(name).cast(pl.String).str.normalize("NFKC").str.to_lowercase().str.replace_all(r"[^\w+#]", "")
    return pl.when(words != "").then(words)


def _having(table: pl.DataFrame | None, *names: str) -> list[str]:
    return (
        [] if table is None else [name for name in names if name in table.columns and not table[name].dtype.is_nested()]
    )


def check_queries(dataset: Dataset, runs: list[Run], *, in_studies: bool) -> None:
    named = [(dataset.judgments.name, dataset.judgments.details), ("the queries", dataset.queries)]
    named += [(run.name, run.details) for run in runs]
    for source in dataset.studies if in_studies and any(_having(table, "query_text") for _, table in named) else ():
        with opened(source) as study:
            named.insert(0, (source.name, study.queries()))
    check_query_texts(named)


def check_query_texts(named: Sequence[tuple[str, pl.DataFrame | None]]) -> None:
    """Each table comes with the name of its input."""
    frames = [
        table.select("query", pl.col("query_text").cast(pl.String))
        .unique(maintain_order=True)
        .with_columns(where=pl.lit(name))
        for name, table in named
        if table is not None and _having(table, "query_text")
    ]
    if len(frames) < 2:
        return
    rows = pl.concat(frames).with_columns(plain=_plain("query_text")).drop_nulls("plain")
    rows = rows.filter(pl.col("query") != pl.col("query_text")).unique(
        ["query", "plain"], keep="first", maintain_order=True
    )
    if len(clashes := rows.filter(pl.col("where").n_unique().over("query") > 1)):
        one, other = (
            clashes.filter(query=clashes["query"][0]).unique("where", maintain_order=True).head(2).iter_rows(named=True)
        )
        raise InputError(
            f"The query {quoted(one['query'])} is {quoted(one['query_text'])} in {one['where']}, but "
            f"{quoted(other['query_text'])} in {other['where']}. Give each query an id of its own.",
            remedy("If the text was only reworded", columns=for_file("", query_text=ABSENT)),
            kind="mismatch",
        )


def changed_pairs(dataset: Dataset, runs: list[Run], reading: Reading) -> pl.DataFrame:
    """The judged pairs whose title or text is no longer what their judge saw."""
    none, rows = pl.DataFrame(schema=dict.fromkeys(PAIR, pl.String)), dataset.judgments.details
    if rows is None or (dataset.docs is None and not any(_having(run.details, *_TEXTS) for run in runs)):
        return none
    rows = rows.filter(pl.col("grade") >= 0)
    if "ruling" in rows.columns:  # a ruling replaces what was judged before it
        rows = rows.filter(RULING | ~RULING.any().over(PAIR))
    seen = [rows.select(*PAIR, *_having(rows, *_TEXTS))]
    for source in dataset.studies:
        with opened(source) as study:
            ruled = rows.filter(RULING) if "ruling" in rows.columns else none
            seen.append(study.texts().select(*PAIR, *_TEXTS).join(rows, PAIR, "semi").join(ruled, PAIR, "anti"))
    seen = [each for each in seen if each.width > 2]
    if not seen:
        return none
    judged = pl.concat(seen, how="diagonal_relaxed")
    now = [(run.details, PAIR) for run in runs if run.details is not None]
    if dataset.docs is not None:
        now = [(texts.documents(dataset.docs, judged["doc"], reading), ["doc"])]
    found, same = [none], [none]
    for table, keys in now:
        for name in set(_having(table, *_TEXTS)) & set(judged.columns):
            before = judged.select(*PAIR, was=_plain(name)).drop_nulls()
            both = before.join(table.join(before, keys, "semi").select(*keys, now=_plain(name)).drop_nulls(), keys)
            is_same = pl.col("now").str.contains(pl.col("was"), literal=True) & (pl.col("was").str.len_chars() >= 200)
            differs = ((pl.col("was") != pl.col("now")) & ~is_same).all()  # a long text may have been shown in part
            compared = both.group_by(PAIR).agg(differs)
            found.append(compared.filter("was").select(PAIR))
            same.append(compared.filter(~pl.col("was")).select(PAIR))
    differing = pl.concat(found).unique()
    if "ruling" in rows.columns and len(now) > 1:  # it was judged again, and an older run still has the older text
        differing = differing.join(pl.concat(same).join(rows.filter(RULING), PAIR, "semi"), PAIR, "anti")
    return differing.sort(PAIR)


def on_changed(pairs: pl.DataFrame) -> list[Note]:
    docs = pairs["doc"].unique(maintain_order=True)
    text = (
        f"The title or text of {counted(len(docs), 'document')} has changed since it was judged ({listed(docs)}). "
        f"The old grades still count."
    )
    again = remedy("To judge them again", command="pool", runs=None, skip=None, rejudge=True)
    return [note("caution", text, again)] if len(docs) else []
