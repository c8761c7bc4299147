"""The error that users are meant to read, and the words that messages share."""

from collections.abc import Iterable
from itertools import islice


class InputError(ValueError):
    """Something that the user gave cannot be used. The message says where, what was found and what to do."""


class EmptyInput(InputError):
    """An input holds no records, which is no fault where nothing need be judged yet."""


def counted(number: int, noun: str) -> str:
    """The number with its noun, such as "1 query" or "1,200 queries"."""
    plural = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return f"{number:,} {noun if number == 1 else plural}"


def quoted(value: object) -> str:
    """A user's value, made short and safe to put in a message."""
    text = str(value)
    return repr(text if len(text) <= 80 else text[:77] + "...")


def listed(values: Iterable[object], most: int = 3) -> str:
    """The first few of a user's values."""
    first = list(islice(values, most + 1))
    return ", ".join(map(quoted, first[:most])) + (", ..." if len(first) > most else "")


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or nothing when none is near."""
    from difflib import get_close_matches

    spelled = {choice.lower(): choice for choice in choices}
    near = get_close_matches(word.lower(), spelled, n=1, cutoff=0.55)
    return f" Did you mean {spelled[near[0]]}?" if near else ""


def one_of(what: str, value: str, choices: Iterable[str]) -> str:
    """The value, once it is known to be among the choices."""
    choices = list(choices)
    if value not in choices:
        raise InputError(f"{what} cannot be {quoted(value)}. Choose from {', '.join(choices)}.")
    return value
