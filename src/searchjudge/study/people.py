"""Who may open a study's pages, and in which role."""

import hashlib
import secrets
from dataclasses import dataclass

from searchjudge.errors import InputError, counted, listed, quoted
from searchjudge.study.store import Store


@dataclass(frozen=True)
class Person:
    number: int
    name: str
    lead: bool
    graded: int
    linked: bool

    def described(self) -> str:
        role = " as a lead" if self.lead else ""
        return f"{self.name} is already in this study{role}, with {counted(self.graded, 'grade')}"


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def everyone(study: Store) -> list[Person]:
    """A person leads if any of their links does."""
    rows = study.rows(
        "SELECT id, name, max(links.lead), graded, count(hash) FROM assessors LEFT JOIN links ON assessor = id "
        "GROUP BY id"
    )
    return [Person(number, name, bool(lead), graded, links > 0) for number, name, lead, graded, links in rows]


def namesake(study: Store, name: str) -> Person | None:
    """Whoever goes by this name already, or by one that differs only in letter case."""
    alike = [each for each in everyone(study) if each.name.casefold() == name.strip().casefold()]
    return min(alike, key=lambda each: each.name != name.strip(), default=None)


def invite(study: Store, name: str, *, lead: bool = False) -> str:
    """The secret of a new link. Only its hash is stored, so it cannot be shown again."""
    secret = secrets.token_urlsafe(24)
    with study.writing() as sql:
        sql.execute("INSERT INTO links VALUES (?, ?, ?)", [_hash(secret), study.assessor(name), lead])
    return secret


def revoke(study: Store, name: str) -> None:
    """End all of a person's links. Their judgments stay."""
    with study.writing() as sql:
        if (number := study.value("SELECT id FROM assessors WHERE name = ?", name)) is None:
            known = listed((each.name for each in everyone(study)), 9) or "none"
            raise InputError(f"{study.path} has no assessor {quoted(name)}. It has {known}.")
        sql.execute("DELETE FROM links WHERE assessor = ?", [number])
        sql.execute("DELETE FROM reservations WHERE assessor = ?", [number])


def holder_of(study: Store, secret: str) -> Person | None:
    """Whose link this is, in the role that the link gives."""
    found = study.rows(
        "SELECT id, name, links.lead, graded FROM assessors JOIN links ON assessor = id WHERE hash = ?", _hash(secret)
    )
    return next((Person(number, name, bool(lead), graded, linked=True) for number, name, lead, graded in found), None)
