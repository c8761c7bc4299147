"""Ids that fail to match, but would after a simple respelling."""

import numpy as np
import polars as pl

from searchjudge.data.judgments import Judgments
from searchjudge.data.merging import PAIR
from searchjudge.data.respelling import could_become, is_fragile, loosely
from searchjudge.data.runs import Run
from searchjudge.errors import InputError, quoted, remedy
from searchjudge.ranking.join import Joined

SAMPLE = 20_000  # a larger run is looked at whole only if its start, or the judgments, show a sign of trouble
_DIFFERENT = remedy("If they are different ids", ids="exact")


def check_ids(judgments: Judgments, run: Run, joined: Joined) -> None:
    ranked = joined.ranked
    if joined.unjudged_queries and not ranked.retrieved.all():
        answered = run.answered()
        theirs, ours = (
            answered.filter(judgments.place_of(answered) < 0),
            judgments.queries.filter(ranked.retrieved == 0),
        )
        _compare(
            ours.to_frame("doc").with_columns(query=pl.lit("")),
            theirs.to_frame("doc").with_columns(query=pl.lit("")),
            "query",
            judgments,
            run,
        )
    matched = int(np.count_nonzero(ranked.grade >= 0))
    # Text that only programs wrote is taken at its word, as long as some of it matches.
    if matched == ranked.retrieved.sum() or (matched and not judgments.from_table and run.details is None):
        return
    rows = run.first_rows(SAMPLE)
    if len(rows) < ranked.retrieved.sum():
        if not judgments.remembered("fragile", lambda: _has_fragile(judgments.docs)) and not _has_fragile(rows["doc"]):
            return
        rows = run.top(100)
    found, is_listed = np.zeros(len(judgments), bool), judgments.rows_of(rows)
    found[is_listed[is_listed >= 0]] = True
    found[judgments.rows_of(ranked.judgments.pairs()[ranked.row[ranked.grade >= 0]])] = True
    _compare(judgments.pairs().filter(~found), rows.filter(is_listed < 0), "document", judgments, run)


def _has_fragile(ids: pl.Series) -> bool:
    return bool(is_fragile(ids.head(10 * SAMPLE)).any())


def _compare(judged: pl.DataFrame, retrieved: pl.DataFrame, what: str, judgments: Judgments, run: Run) -> None:
    """Both hold what found no match."""
    ours, theirs = (
        each.select(PAIR).with_columns(loose=loosely(each["doc"]), fragile=is_fragile(each["doc"]))
        for each in (judged, retrieved)
    )

    def problem(own: str, other: str) -> str:
        return f"The {what} {quoted(own)} in {judgments.name} looks like {quoted(other)} in {run.name}"

    suspects = ours.filter("fragile").head(2000).join(theirs.filter("fragile").head(2000), "query")
    for own, other in suspects.select("doc", "doc_right").head(100_000).iter_rows():
        if could_become(own, other) or could_become(other, own):
            raise InputError(
                f"{problem(own, other)}, after a spreadsheet such as Excel took it for a number or a date. "
                "Put the ids back, in a column that is formatted as text.",
                _DIFFERENT,
                kind="mismatch",
            )
    for own, other in ours.join(theirs, ["query", "loose"]).select("doc", "doc_right").head(1).iter_rows():
        cause = (
            "A spreadsheet, or pandas, changes numbers so."
            if own.strip().lower() != other.strip().lower()
            else "Only letter case or spaces differ."
        )
        raise InputError(
            f"{problem(own, other)}. {cause}",
            remedy("To take such ids as one", ids="loose"),
            _DIFFERENT,
            kind="mismatch",
        )
