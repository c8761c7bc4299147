"""Judgments in the lines of LETOR, SVMlight and RankLib: a grade, qid:N, any features, and the id in a comment."""

import re
from collections.abc import Iterator

import polars as pl

from searchjudge.errors import Place
from searchjudge.formats import values
from searchjudge.formats.files import Source, unix_lines

_RECORD = (
    r"^\s*(?<grade>-?[\d.]+)\s+qid:(?<query_id>[^\s#]+)[^#]*(?:#\s*(?:docid\s*=\s*)?(?<doc_id>\S+)\s*(?<rest>.*))?$"
)
_HEADER = r"^#\s*qid:(?<query_id>[^:\s]+):\s*(?<query>.*?)(?:\*\d+)?\s*$"


def is_letor(source: Source) -> bool:
    first = next((line for line in source.head if line.strip() and not line.lstrip().startswith("#")), "")
    return bool(re.match(r"\s*-?[\d.]+\s+qid:", first))


def judgments(source: Source) -> pl.DataFrame:
    """query_id, doc_id, grade, the `query` where the comments give its text, and `line`."""
    records, headers = map(pl.concat, zip(*_blocks(source), strict=True))
    # LETOR's own comments go on with further settings, and the others' with the query.
    in_comment = pl.when(~pl.col("rest").str.contains(r"^\w+ = |^$")).then("rest")
    records = records.join(headers.unique("query_id"), "query_id", "left", maintain_order="left")
    return records.select("query_id", "doc_id", "grade", pl.coalesce("query", in_comment), "line")


def _blocks(source: Source) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    before = 0
    for block in source.blocks():
        texts = source.decode(unix_lines(block), before).split("\n")[:-1]
        lines = pl.DataFrame({"text": texts}, {"text": pl.String}).with_row_index("line", before + 1)
        before += len(texts)
        headers = lines["text"].str.extract_groups(_HEADER).struct.unnest().drop_nulls("query_id")
        lines = lines.filter(~pl.col("text").str.contains(r"^\s*(#|$)"))
        records = lines["text"].str.extract_groups(_RECORD).struct.unnest().with_columns(lines["line"])

        def where(row: int, numbers: pl.Series = lines["line"]) -> Place:
            return Place(source.name, numbers[row])

        values.refuse(
            records["grade"].is_null(), lines["text"], where, "expected a grade and then qid:N, but found {}."
        )
        problem = "{} names no document. End each line with a comment such as '# docid = 17'."
        values.refuse(records["doc_id"].is_null(), lines["text"], where, problem, kind="missing")
        yield records, headers
