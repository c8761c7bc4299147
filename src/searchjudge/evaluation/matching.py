"""Joining a run to judgments, once it is plain that the two belong together."""

import numpy as np

from searchjudge.data.chunks import likely_separator
from searchjudge.data.evidence import is_prose
from searchjudge.data.judgments import Judgments
from searchjudge.data.runs import Run
from searchjudge.errors import SWAPPED, InputError, listed, quoted, remedy
from searchjudge.evaluation.near_misses import check_ids
from searchjudge.ranking.join import Joined, join


def matched(
    judgments: Judgments, run: Run, *, average: bool = False, extended: Judgments | None = None, top: int = 0
) -> Joined:
    """`extended` are the same judgments with unjudged pairs added, to follow where those land too."""
    joined = join(judgments if extended is None else extended, run, average=average, top=top)
    if run.spelling.isdisjoint(("exact", "loose")):
        check_ids(judgments, run, joined)
    if len(judgments) and not np.count_nonzero(joined.ranked.grade >= 0):
        _explain_no_match(judgments, run, joined)
    if run.from_chunks:
        joined.repeats = 0  # they are a document's other chunks
    if judgments.remembered("like scores", lambda: _look_like_scores(judgments)) and run.has_scores:
        like_grades = run.top(20)["score"].unique().is_in([0.0, 1.0, 2.0, 3.0, 4.0]).all()
        if like_grades and (judgments.unnamed_numbers or joined.ranked.ties is not None):
            raise InputError(
                f"{judgments.name} holds what look like scores, and {run.name} grades, so {SWAPPED}", kind="mismatch"
            )
    return joined


def _look_like_scores(judgments: Judgments) -> bool:
    grades = judgments.grades[:1000]
    fractions = np.count_nonzero(grades % 0.5)
    return len(set(grades.tolist())) > 20 or (judgments.unnamed_numbers and 2 * int(fractions) > len(grades))


def _explain_no_match(judgments: Judgments, run: Run, joined: Joined) -> None:
    if joined.unjudged_queries and not joined.ranked.retrieved.any():
        raise InputError(
            f"{run.name} and {judgments.name} have no query in common. The run has {listed(run.answered())}, "
            f"and the judgments have {listed(judgments.queries)}. Use the same ids in both.",
            kind="mismatch",
        )
    if judgments.evidence is not None:
        return
    docs = run.top(10)["doc"].head(50_000)
    if all(map(is_prose, judgments.docs.head(20))) and len(docs) and all(map(is_prose, docs.head(20))):
        raise InputError(
            f"No result of {run.name} is the very same text as a judged one, such as {quoted(judgments.docs[0])}.",
            remedy("If those are quotes, to be found within the results", measures="SpanRecall@5"),
            kind="mismatch",
        )
    if not run.from_chunks and (separator := likely_separator(docs, judgments.docs)):
        chunk, whole, mapping = docs[0], judgments.docs[0], remedy("To map them", chunks=separator)
    elif separator := likely_separator(judgments.docs, docs):
        chunk, whole, mapping = (
            judgments.docs[0],
            docs[0],
            remedy("To map them", chunks=separator, chunked_judgments=True),
        )
    else:
        return
    raise InputError(
        f"No result of {run.name} is judged, and ids such as {quoted(chunk)} look like chunks of documents such as "
        f"{quoted(whole)}.",
        mapping,
        remedy("For a table of chunk_id and doc_id", chunks=None),
        kind="mismatch",
    )
