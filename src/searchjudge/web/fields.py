"""Reading a request that has been let in."""

import math
from typing import Any

from flask import abort, g


def field(name: str, *kinds: type, required: bool = False, within: object = None) -> Any:
    """One of the request's fields, or of an object `within` it."""
    holder = g.body if within is None else within
    value = holder.get(name) if isinstance(holder, dict) else abort(400, "The request has a value of the wrong type.")
    if not _fits(value, kinds) and (required or value is not None):
        abort(400, f"The request's {name} is missing or of the wrong type.")
    return _storable(value) if isinstance(value, str) else value


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()


def texts(name: str, within: object = None) -> list[str]:
    values = field(name, list, within=within) or []
    if not all(isinstance(each, str) for each in values):
        abort(400, f"The request's {name} must be text.")
    return list(map(_storable, values))


def numbers(name: str) -> list[int]:
    values = field(name, list) or []
    if not all(_fits(each, (int,)) for each in values):
        abort(400, f"The request's {name} must be whole numbers.")
    return values


def _fits(value: object, kinds: tuple[type, ...]) -> bool:
    if type(value) not in kinds:
        return False
    return not isinstance(value, int | float) or (abs(value) < 2**63 and not math.isnan(value))


def require_lead() -> None:
    if not g.who.lead:
        abort(403, "Only a lead may do that.")
