"""One assessor at work: what to judge next, saving an answer, and looking back. No step scans the study."""

import time
from typing import Any

from searchjudge.errors import InputError, quoted
from searchjudge.study.store import PAIRS_SHOWN, Study

AHEAD = 3  # pairs reserved at a time, so that the page can move on before the server answers
RESERVED_SECONDS = 15 * 60
LONGEST_NOTE = 10_000
PAGE = 50

_ITEM = "pairs.id AS pair, coalesce(queries.text, queries.name) AS query, need, doc, title, texts.text AS text, url"
_HAS_ROOM = "remaining > (SELECT count(*) FROM reservations WHERE pair = pairs.id AND assessor != ?1 AND expires > ?2)"
_NOT_HELD = "NOT EXISTS (SELECT 1 FROM reservations WHERE pair = pairs.id AND assessor = ?1)"
_UNSEEN = (
    "SELECT id, position FROM pairs INDEXED BY open_pairs WHERE remaining > 0 AND position > ?3 AND position <= ?4 "
    f"AND NOT EXISTS (SELECT 1 FROM latest WHERE pair = pairs.id AND assessor = ?1) AND {_NOT_HELD} AND {_HAS_ROOM} "
    "ORDER BY position LIMIT ?5"
)
_PUT_OFF = (
    "SELECT id, 0 FROM latest INDEXED BY put_off JOIN pairs ON id = pair WHERE assessor = ?1 AND kind = 'later' "
    f"AND {_NOT_HELD} AND {_HAS_ROOM} ORDER BY judgment LIMIT ?3"
)


class Desk:
    def __init__(self, study: Study, assessor: int) -> None:
        self.study, self.assessor = study, assessor

    def next(self) -> dict[str, Any]:
        """The pairs reserved for this assessor, topped up from the queue, and the progress."""
        study, me, now = self.study, self.assessor, time.time()
        with study.writing() as sql:
            lost = f"SELECT 1 FROM pairs WHERE id = reservations.pair AND NOT ({_HAS_ROOM})"
            sql.execute(f"DELETE FROM reservations WHERE assessor = ?1 AND EXISTS ({lost})", [me, now])
            held = sql.execute(
                "UPDATE reservations SET expires = ? WHERE assessor = ?", [now + RESERVED_SECONDS, me]
            ).rowcount
            reached = study.value("SELECT reached FROM assessors WHERE id = ?", me)
            # Onward first; then what others gave up behind; last, what this assessor put off.
            for query, limits in ((_UNSEEN, (reached, 2**62)), (_UNSEEN, (0, reached)), (_PUT_OFF, ())):
                for pair, position in study.rows(query, me, now, *limits, AHEAD - held) if held < AHEAD else ():
                    sql.execute("INSERT INTO reservations VALUES (?, ?, ?)", [pair, me, now + RESERVED_SECONDS])
                    sql.execute("UPDATE assessors SET reached = ?1 WHERE id = ?2 AND reached < ?1", [position, me])
                    held += 1
            items = study.records(
                f"SELECT {_ITEM} FROM {PAIRS_SHOWN} JOIN reservations ON pair = pairs.id WHERE assessor = ? ORDER BY "
                "reservations.rowid",
                me,
            )
            mine = study.value("SELECT graded FROM assessors WHERE id = ?", me)
            return {
                "items": items,
                "progress": study.progress() | {"mine": mine},
                "choosing": study.setting("budget", 0) > 0,
            }

    def submit(
        self,
        pair: int,
        kind: str,
        grade: float | None = None,
        note: str | None = None,
        request: str | None = None,
        ruling: bool = False,
    ) -> dict[str, Any]:
        """Append an answer, once for each `request`, and return what is next. It is on the disk when this returns."""
        if kind not in (("grade", "undo") if ruling else ("grade", "cant_tell", "later", "undo")):
            raise InputError(f"There is no kind of answer {quoted(kind)}.")
        if note and len(note) > LONGEST_NOTE:
            raise InputError(f"The note is longer than the limit of {LONGEST_NOTE:,} characters.")
        with self.study.writing() as sql:
            if kind == "grade" and grade not in self.study.scale:
                raise InputError(f"The grade {quoted(grade)} is not on this study's scale.")
            if not self.study.value("SELECT 1 FROM pairs WHERE id = ?", pair):
                raise InputError("This study has no such pair.")
            added = sql.execute(
                "INSERT INTO judgments (pair, assessor, kind, grade, ruling, note, request) VALUES (?, ?, ?, ?, ?, "
                "?, ?) "
                "ON CONFLICT (assessor, request) WHERE request IS NOT NULL DO NOTHING",
                [pair, self.assessor, kind, grade if kind == "grade" else None, ruling, note or None, request],
            ).rowcount
            if ruling:
                return {}
            if added and kind == "undo":
                sql.execute(
                    "INSERT INTO reservations VALUES (?, ?, ?)", [pair, self.assessor, time.time() + RESERVED_SECONDS]
                )
            return self.next()

    def history(self, before: int | None = None) -> list[dict[str, Any]]:
        """This assessor's current answers, newest first."""
        return self.study.records(
            f"SELECT {_ITEM}, judgment, latest.kind, latest.grade, note FROM latest INDEXED BY history "
            "JOIN judgments ON judgments.id = judgment JOIN pairs ON pairs.id = latest.pair "
            "JOIN queries ON queries.id = pairs.query LEFT JOIN texts ON texts.id = pairs.shown "
            "WHERE latest.assessor = ? AND judgment < ? AND NOT latest.ruling ORDER BY judgment DESC LIMIT ?",
            self.assessor,
            before or 2**62,
            PAGE,
        )


def disagreements(study: Study) -> dict[str, Any]:
    """How many pairs await a ruling, and the first of them: the widest gaps, then the latest rulings."""
    disputed = study.rows(
        "SELECT pair, max(ruling) FROM latest WHERE kind != 'later' GROUP BY pair "
        "HAVING min(grade) < max(grade) OR max(ruling) OR (count(grade) = 0) "
        "ORDER BY max(ruling), CASE WHEN max(ruling) THEN max(judgment) ELSE max(grade) - min(grade) END DESC, pair"
    )
    waiting = [pair for pair, ruled in disputed if not ruled]
    items = []
    for pair in waiting[:PAGE] + [pair for pair, ruled in disputed if ruled][:10]:
        answers = study.records(
            "SELECT name, latest.kind, latest.grade, latest.ruling, note FROM latest JOIN assessors ON assessors.id "
            "= latest.assessor "
            "JOIN judgments ON judgments.id = judgment WHERE latest.pair = ? AND latest.kind != 'later' ORDER BY "
            "judgment",
            pair,
        )
        items.append(
            study.records(f"SELECT {_ITEM} FROM {PAIRS_SHOWN} WHERE pairs.id = ?", pair)[0] | {"answers": answers}
        )
    return {"waiting": len(waiting), "items": items}
