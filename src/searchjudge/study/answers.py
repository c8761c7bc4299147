"""Recording an answer from a page, which may come late, twice, or from a tab that knows nothing of another."""

import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from searchjudge.errors import InputError, quoted
from searchjudge.study.store import Store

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
        overtaken = any(each.kind != "later" and _stamp(made) < at <= _stamp(now) for each, at in earlier)
        outcome = None if overtaken else _outcome(answer, [each for each, _ in earlier])
        entry = outcome or answer
        sql.execute(
            "INSERT INTO judgments (pair, assessor, kind, grade, note, ruling, request, at, superseded) "
            "VALUES (:pair, :assessor, :kind, :grade, :note, :ruling, :request, :at, :superseded)",
            vars(answer)
            | {"kind": entry.kind, "grade": entry.grade if entry.kind == "grade" else None, "note": entry.note or None}
            | {"assessor": assessor, "at": _stamp(made), "superseded": outcome is None},
        )
        return outcome is not None


def _stamp(seconds: float) -> str:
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
        "SELECT kind, grade, note, request, at FROM judgments INDEXED BY judgments_of_pair "
        "WHERE pair = ?1 AND ruling = ?2 AND (assessor = ?3 OR ?2) AND NOT superseded ORDER BY id DESC",
        answer.pair,
        answer.ruling,
        assessor,
    )
    return [(Answer(answer.pair, kind, grade, note, request), at) for kind, grade, note, request, at in rows]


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
