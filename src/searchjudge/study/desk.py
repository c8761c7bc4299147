"""One assessor at work: what to judge next, answering, and looking back. No step scans the study."""

import time
from collections.abc import Iterable
from typing import Any

from searchjudge.study.answers import Answer, record
from searchjudge.study.pictures import screened
from searchjudge.study.store import ITEM, PAIRS, PAIRS_SHOWN, Store

AHEAD = 3  # pairs reserved at a time, so that the page can move on before the server answers
RESERVED_SECONDS = 15 * 60
RUNNING_SHORT = 10  # with fewer pairs than this left for someone, an adaptive study chooses more
PAGE = 50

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
_OWN_ANSWER = (
    "LEFT JOIN latest ON latest.pair = pairs.id AND latest.assessor = ?2 AND NOT latest.ruling "
    "LEFT JOIN judgments ON judgments.id = judgment"
)


class Desk:
    def __init__(self, study: Store, assessor: int) -> None:
        self.study, self.assessor = study, assessor

    def next(self, *, reserve: bool = True) -> list[dict[str, Any]]:
        """The pairs to judge now. Someone who only looks reserves none, and so keeps none from the others."""
        study, now = self.study, time.time()
        with study.writing():
            pairs = self._still_held(now)
            wanted = max(AHEAD - len(pairs), 0)
            free = self._unseen(now, wanted)
            free += study.rows(_PUT_OFF, self.assessor, now, wanted - len(free))
            if reserve:
                self._reserve(free, now)
            if study.setting("budget") and len(self._unseen(now, RUNNING_SHORT)) < RUNNING_SHORT:
                study.configure(running_short=True)
            return list(filter(None, map(self.item, pairs[:AHEAD] + [pair for pair, _ in free])))

    def _still_held(self, now: float) -> list[int]:
        """The reserved pairs, without those that others have taken since the reservation ran out."""
        with self.study.writing() as sql:
            lost = f"SELECT 1 FROM pairs WHERE id = reservations.pair AND NOT ({_HAS_ROOM})"
            sql.execute(f"DELETE FROM reservations WHERE assessor = ?1 AND EXISTS ({lost})", [self.assessor, now])
        held = self.study.rows("SELECT pair FROM reservations WHERE assessor = ? ORDER BY rowid", self.assessor)
        return [pair for (pair,) in held]

    def _unseen(self, now: float, most: int) -> list[tuple[int, int]]:
        """Open pairs with their places in the queue: onward first, and then what others gave up behind."""
        reached = self.study.value("SELECT reached FROM assessors WHERE id = ?", self.assessor)
        found = self.study.rows(_UNSEEN, self.assessor, now, reached, 2**62, most)
        return found + self.study.rows(_UNSEEN, self.assessor, now, 0, reached, most - len(found))

    def _reserve(self, pairs: list[tuple[int, int]], now: float) -> None:
        me, expires = self.assessor, now + RESERVED_SECONDS
        with self.study.writing() as sql:
            sql.execute("UPDATE reservations SET expires = ? WHERE assessor = ?", [expires, me])
            for pair, position in pairs:
                sql.execute("INSERT INTO reservations VALUES (?, ?, ?)", [pair, me, expires])
                sql.execute("UPDATE assessors SET reached = ?1 WHERE id = ?2 AND reached < ?1", [position, me])

    def take(self, pairs: Iterable[int]) -> None:
        """Reserve these pairs in place of those held, so that they come next whatever else is in the queue."""
        with self.study.writing():
            self.release()
            self._reserve([(pair, 0) for pair in pairs], time.time())

    def held(self) -> list[int]:
        return self._still_held(time.time())

    def unsure_of(self) -> list[tuple[str, str]]:
        """The query and the document of each pair on which this assessor could not tell."""
        sql = f"SELECT name, doc FROM {PAIRS} JOIN latest ON pair = pairs.id WHERE assessor = ? AND kind = 'cant_tell'"
        return self.study.rows(sql, self.assessor)

    def item(self, pair: int) -> dict[str, Any] | None:
        """The pair as it is shown, with any answer and note of this assessor's."""
        sql = f"SELECT {ITEM}, latest.kind, latest.grade, note FROM {PAIRS_SHOWN} {_OWN_ANSWER} WHERE pairs.id = ?1"
        return next(iter(screened(self.study, self.study.records(sql, pair, self.assessor))), None)

    def submit(self, answer: Answer, *, reserve: bool = True) -> bool:
        """Record an answer, which is on the disk when this returns. Returns whether it counts."""
        with self.study.writing():
            counts = record(self.study, self.assessor, answer)
            if answer.kind == "undo" and reserve and not answer.ruling:
                self._take_back(answer.pair)
        return counts

    def _take_back(self, pair: int) -> None:
        """After an undo: reserve the pair again, in place of the last one held, if it now lacks this one's answer."""
        answered = "SELECT 1 FROM latest WHERE pair = ? AND assessor = ? AND NOT ruling AND kind != 'later'"
        with self.study.writing() as sql:
            if not self.study.value(answered, pair, self.assessor):
                others = [each for each in self.held() if each != pair]
                self.release()
                held = [pair, *others] if len(others) > AHEAD else [pair, *others][:AHEAD]  # a round stays whole
                rows = ((each, self.assessor, time.time() + RESERVED_SECONDS) for each in held)
                sql.executemany("INSERT INTO reservations VALUES (?, ?, ?)", rows)

    def release(self) -> None:
        """Give up the reserved pairs. They are the first to be offered again."""
        with self.study.writing() as sql:
            sql.execute(
                "UPDATE assessors SET reached = min(reached, coalesce((SELECT min(position) - 1 FROM reservations "
                "JOIN pairs ON pairs.id = pair WHERE assessor = ?1), reached)) WHERE id = ?1",
                [self.assessor],
            )
            sql.execute("DELETE FROM reservations WHERE assessor = ?", [self.assessor])

    def graded(self) -> int:
        return self.study.value("SELECT graded FROM assessors WHERE id = ?", self.assessor)

    def history(self, before: int | None = None) -> list[dict[str, Any]]:
        """This assessor's current answers, newest first."""
        found = self.study.records(
            f"SELECT {ITEM}, judgment, latest.kind, latest.grade, note FROM latest INDEXED BY history "
            "JOIN judgments ON judgments.id = judgment JOIN pairs ON pairs.id = latest.pair "
            "JOIN queries ON queries.id = pairs.query LEFT JOIN texts ON texts.id = pairs.shown "
            "WHERE latest.assessor = ? AND judgment < ? AND NOT latest.ruling ORDER BY judgment DESC LIMIT ?",
            self.assessor,
            before or 2**62,
            PAGE,
        )
        return screened(self.study, found)
