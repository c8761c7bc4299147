"""One result as a run keeps it, from an engine's hit or from whatever a Python retriever returns."""

import json
import math
import time
from collections.abc import Callable, Iterable, Mapping, Set
from itertools import islice
from numbers import Real
from typing import Any

from searchjudge.data.headers import RESULT_FIELDS
from searchjudge.data.runs import id_text
from searchjudge.errors import InputError
from searchjudge.transport import Failed

Result = tuple[str, float | None, *tuple[str | None, ...]]  # id, score, and then what is `SHOWN`


def as_text(value: Any) -> str | None:
    if isinstance(value, list):
        return " ".join(filter(None, map(as_text, value)))
    text = (
        json.dumps(value, ensure_ascii=False, default=str)
        if isinstance(value, dict)
        else None
        if value is None
        else str(value)
    )
    return text and text.encode(errors="replace").decode()


def picture_in(value: Any) -> str | None:
    """An address, or the first of several."""
    first = next(iter(value), None) if isinstance(value, list) else value
    return as_text(first) if isinstance(first, str) else None


def result(doc: Any, score: Any, title: Any = None, text: Any = None, url: Any = None, image: Any = None) -> Result:
    try:
        name = id_text(doc[0] if isinstance(doc, list) and len(doc) == 1 else doc)
    except InputError:
        raise Failed("a result has no id. Say where it is", again=False) from None
    number = float(score) if isinstance(score, Real) and math.isfinite(score) else None
    return name, number, as_text(title), as_text(text), as_text(url), picture_in(image)


def _of_object(item: Any) -> Result:
    """From an id, a dict or an object with an id, alone or paired with its score."""
    if isinstance(item, tuple | list) and len(item) == 2 and not hasattr(item, "_fields"):
        doc, _, *texts = _of_object(item[0])
        return result(doc, item[1], *texts)
    if isinstance(item, str | bytes | Real) or type(item).__name__ == "UUID":
        return result(item, None)

    def get(holder: Any, name: str) -> Any:
        return holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None)

    holders = [item, get(item, "metadata"), get(item, "payload")]
    found = ((get(holder, name) for holder in holders for name in names) for names in RESULT_FIELDS.values())
    return result(*(next((each for each in values if each is not None), None) for values in found))


def from_function(function: Callable[[str], Any], text: str, depth: int) -> tuple[list[Result], float]:
    """A retriever's results in its own order, or by score if it returns {id: score}, and the milliseconds taken."""
    started = time.perf_counter()
    try:
        found = function(text)
        if isinstance(found, Mapping):
            found = sorted(found.items(), key=lambda item: -item[1])
        if isinstance(found, str | Set) or not isinstance(found, Iterable) or hasattr(found, "columns"):
            raise TypeError(f"expected a list of results, not {type(found).__name__}")
        items = list(islice((each for each in found if not (isinstance(each, Real) and each == -1)), depth))
    except Exception as error:
        raise Failed(f"{type(error).__name__}: {error}") from None
    return list(map(_of_object, items)), 1000 * (time.perf_counter() - started)
