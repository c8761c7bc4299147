"""Recording an answer from a page, which may come late, twice, or from a tab that knows nothing of another."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import polars as pl

from searchjudge.errors import InputError, quoted
from searchjudge.study.store import PAIRS, Store, among

LONGEST_NOTE = 10_000


@dataclass(frozen=True)
class Answer:
    pair: int
    kind: str  # "grade", "cant_tell", "later", or "undo" for no answer at all
    grade: float | None = None
    note: str | None = None
    request: str | None = None  # chosen by the page, so that an answer that is sent again counts once
    ruling: bool = False
    made: float | None = None  # when it was given, in seconds on the server's clock; by default now
    undoes: str | None = None  # for an undo, the request to take back; without it, any answer is withdrawn
    in_sight: bool = False  # it was given with the rankings on the screen


def record(study: Store, assessor: int, answer: Answer) -> bool:
    """Append the answer to the history. Returns False if another answer outranks it, so that it changes nothing."""
    with study.writing() as sql:
        seen = "SELECT superseded FROM judgments WHERE assessor = ? AND request = ?"
        if (superseded := study.value(seen, assessor, answer.request)) is not None:
            return not superseded
        _check(study, answer)
        now = time.time()
        made = now if answer.made is None else min(max(answer.made, 0), now)
        earlier = _earlier(study, assessor, answer)
        # An answer dated in the future shows a clock that was set back, and must not block all that follow.
        overtaken = any(each.kind != "later" and stamp(made) < at <= stamp(now) for each, at in earlier)
        outcome = None if overtaken else _outcome(answer, [each for each, _ in earlier])
        entry = outcome or answer
        sql.execute(
            "INSERT INTO judgments (pair, assessor, kind, grade, note, ruling, request, at, superseded, in_sight) "
            "VALUES (:pair, :assessor, :kind, :grade, :note, :ruling, :request, :at, :superseded, :in_sight)",
            vars(answer)
            | {"kind": entry.kind, "grade": entry.grade if entry.kind == "grade" else None, "note": entry.note or None}
            | {"in_sight": entry.in_sight, "assessor": assessor, "at": stamp(made), "superseded": outcome is None},
        )
        return outcome is not None


def record_in_sight(study: Store, lead: int, answer: Answer) -> bool:
    """A lead's grade beside the rankings must show in the scores, so over anyone else's it is a ruling.

    An undo takes back the ruling if there is one, and else the lead's own grade.
    """
    with study.writing():
        given = study.rows(
            "SELECT latest.assessor, latest.ruling, note FROM latest JOIN judgments ON id = judgment "
            "WHERE latest.pair = ? AND latest.kind = 'grade'",
            answer.pair,
        )
        is_ruled, has_others = any(ruled for _, ruled, _ in given), any(who != lead for who, _, _ in given)
        ruling = is_ruled or (has_others and answer.kind == "grade")
        note = next((note for who, ruled, note in given if who == lead and ruled == ruling), None)
        return record(study, lead, replace(answer, ruling=ruling, note=note, in_sight=True))


def withdraw(study: Store, judgments: Iterable[int]) -> None:
    """Take back current answers, by their numbers in the history, which keeps them."""
    with study.writing() as sql:
        sql.executemany(
            "INSERT INTO judgments (pair, assessor, kind, ruling) SELECT pair, assessor, 'undo', ruling FROM judgments "
            "WHERE id = ?",
            ((number,) for number in judgments),
        )


def restore(study: Store, judgments: Iterable[int]) -> None:
    """Give withdrawn answers again, unless another has been given since."""
    answer = "pair, assessor, kind, grade, ruling, note, in_sight"
    with study.writing() as sql:
        sql.executemany(
            f"INSERT INTO judgments ({answer}, request) SELECT {answer}, 'again ' || id FROM judgments AS old "
            f"WHERE id = ? "
            "AND NOT EXISTS (SELECT 1 FROM latest WHERE (pair, assessor, ruling) = (old.pair, old.assessor, "
            "old.ruling))",
            ((number,) for number in judgments),
        )


def standing(study: Store, queries: Iterable[str] | None = None) -> pl.DataFrame:
    """The current answers: query, doc, the `judgment`'s number, its assessor, and whether it was given `on_page`."""
    within, names = among(queries)
    rows = study.frame(
        f"SELECT queries.name, doc, judgment, assessors.name, request IS NOT NULL FROM {PAIRS} "
        "JOIN latest ON latest.pair = pairs.id JOIN judgments ON judgments.id = judgment "
        f"JOIN assessors ON assessors.id = latest.assessor WHERE {within}",
        *names,
        query=pl.String,
        doc=pl.String,
        judgment=pl.Int64,
        assessor=pl.String,
        on_page=pl.Int8,
    )
    return rows.cast({"on_page": pl.Boolean})


def given_in_sight(study: Store) -> int:
    """How many of the current grades were."""
    return study.value(
        "SELECT count(*) FROM judgments AS given INDEXED BY in_sight JOIN latest USING (pair, assessor, ruling) "
        "WHERE in_sight AND judgment = given.id AND given.kind = 'grade'"
    )


def newest(study: Store) -> int:
    return study.value("SELECT coalesce(max(id), 0) FROM judgments")


def pairs_since(study: Store, judgment: int) -> pl.DataFrame:
    """Those that have had an answer after this one."""
    sql = f"SELECT DISTINCT name, doc FROM {PAIRS} JOIN judgments ON pair = pairs.id WHERE judgments.id > ?"
    return study.frame(sql, judgment, query=pl.String, doc=pl.String)


def stamp(seconds: float) -> str:
    """A time as SQLite writes it, which sorts as text."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _check(study: Store, answer: Answer) -> None:
    if answer.kind not in (("grade", "undo") if answer.ruling else ("grade", "cant_tell", "later", "undo")):
        raise InputError(f"There is no kind of answer {quoted(answer.kind)}.")
    if answer.note and len(answer.note) > LONGEST_NOTE:
        raise InputError(f"The note is longer than the limit of {LONGEST_NOTE:,} characters.", kind="limit")
    if answer.kind == "grade" and answer.grade not in study.scale:
        raise InputError(f"The grade {quoted(answer.grade)} is not on this study's scale.")
    if not study.value("SELECT 1 FROM pairs WHERE id = ?", answer.pair):
        raise InputError("This study has no such pair.")


def _earlier(study: Store, assessor: int, answer: Answer) -> list[tuple[Answer, str]]:
    """The answers that this one would follow, newest first, with their times. All leads share a pair's rulings."""
    rows = study.rows(
        "SELECT kind, grade, note, request, in_sight, at FROM judgments INDEXED BY judgments_of_pair "
        "WHERE pair = ?1 AND ruling = ?2 AND (assessor = ?3 OR ?2) AND NOT superseded ORDER BY id DESC",
        answer.pair,
        answer.ruling,
        assessor,
    )
    return [
        (Answer(answer.pair, kind, grade, note, request, in_sight=bool(in_sight)), at)
        for kind, grade, note, request, in_sight, at in rows
    ]


def _outcome(answer: Answer, earlier: list[Answer]) -> Answer | None:
    """What stands once the answer is given, or None if it changes nothing."""
    states = [*earlier, Answer(answer.pair, "undo")]
    standing = states[0]
    if answer.kind == "undo" and answer.undoes is not None:
        for undone, before in zip(earlier, states[1:], strict=True):
            if undone.request == answer.undoes and (undone.kind, undone.grade) == (standing.kind, standing.grade):
                return before
        return None
    if answer.kind == "later" and standing.kind in ("grade", "cant_tell"):  # putting off takes no answer away
        if not answer.note or answer.note == standing.note:
            return None
        return replace(standing, note=" / ".join(filter(None, [standing.note, answer.note])))
    return answer
