"""What a retriever returns, in any framework's shape, as plain results. No framework is imported for that."""

import json
import math
from collections.abc import Iterable, Mapping, Set
from numbers import Integral, Real
from typing import Any, NamedTuple

from searchjudge.data.headers import RESULT_FIELDS
from searchjudge.data.runs import id_text
from searchjudge.errors import InputError, quoted


class Result(NamedTuple):
    """A chunk has the `parent` that it was cut from, and its characters or its page there."""

    doc: str
    score: float | None = None
    title: str | None = None
    text: str | None = None
    url: str | None = None
    image: str | None = None
    parent: str | None = None
    start: int | None = None
    end: int | None = None
    page: int | None = None


def as_text(value: Any) -> str | None:
    if isinstance(value, list):
        return " ".join(filter(None, map(as_text, value)))
    if isinstance(value, dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    return None if value is None else str(value).encode(errors="replace").decode()


def _position(value: Any) -> int | None:
    """LangChain gives -1 for a start that it could not find."""
    is_whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    return int(value) if (is_whole and value >= 0) or (isinstance(value, str) and value.isdecimal()) else None


def result_of(fields: Mapping[str, Any]) -> Result:
    """A chunk with no id of its own goes by its parent's, or else by its text."""
    texts = {name: as_text(fields.get(name)) for name in ("title", "text", "url")}
    doc, score, image, parent = (fields.get(name) for name in ("doc", "score", "image", "parent"))
    start, end, page = (_position(fields.get(name)) for name in ("start", "end", "page"))
    doc, image = (next(iter(each), None) if isinstance(each, list) else each for each in (doc, image))
    parent = None if isinstance(parent, Mapping | list) else as_text(parent)
    if doc is None and (doc := parent or texts["text"]) is None:
        raise InputError("A result has no id, and neither a source nor text to go by.", kind="missing")
    if end is None and start is not None and texts["text"] is not None:
        end = start + len(texts["text"])
    number = float(score) if isinstance(score, Real) and math.isfinite(score) else None
    picture = as_text(image) if isinstance(image, str) else None
    return Result(id_text(doc), number, texts["title"], texts["text"], texts["url"], picture, parent, start, end, page)


def _get(holder: Any, name: str) -> Any:
    try:
        return holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None)
    except ValueError:  # LlamaIndex's text of a node that is no text
        return None


def result_from(item: Any) -> Result:
    """From an id; from a dict or an object, alone or with its score; or from (document, start, end)."""
    if isinstance(item, tuple | list) and not hasattr(item, "_fields"):
        if len(item) == 3 and None not in map(_position, item[1:]):
            return result_of(dict(zip(("doc", "start", "end"), item, strict=True)))
        if len(item) != 2:
            raise InputError(f"{quoted(item)} is no result. Give an id, or an id with its score.")
        return result_from(item[0])._replace(score=result_of({"doc": "", "score": item[1]}).score)
    if isinstance(item, str | bytes | Real) or type(item).__name__ == "UUID":
        return Result(id_text(item))
    inner = [item, _get(item, "node")]
    holders = [
        each for each in (*inner, *(_get(item, name) for name in ("metadata", "meta", "payload"))) if each is not None
    ]

    def first(pairs: Iterable[tuple[Any, str]]) -> Any:
        return next((value for holder, name in pairs if (value := _get(holder, name)) is not None), None)

    fields = {
        field: first((holder, name) for name in names for holder in holders) for field, names in RESULT_FIELDS.items()
    }
    own = {
        field: first((holder, name) for holder in holders for name in RESULT_FIELDS[field]) for field in ("doc", "text")
    }
    return result_of(fields | own)


def is_reply(found: Any) -> bool:
    """Whether it is a whole answer in Chroma's shape or in Haystack's, and no {id: score}."""
    is_mapping = isinstance(found, dict | Mapping)
    return is_mapping and (isinstance(found.get("ids"), list) or isinstance(found.get("documents"), list))


def items_in(found: Any) -> Iterable[Any]:
    """One query's results, best first."""
    if is_reply(found):
        return _of_chroma(found) if "ids" in found else found["documents"]
    if isinstance(found, Mapping):
        return sorted(found.items(), key=lambda item: -item[1])
    if hasattr(found, "columns"):
        return _of_frame(found)
    if isinstance(found, str | Set) or not isinstance(found, Iterable):
        raise TypeError(f"expected a list of results, not {type(found).__name__}")
    return (each for each in found if not (isinstance(each, Real) and each == -1))  # a vector index pads with -1


def _of_chroma(reply: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Its columns have a list for each query that was asked. A distance is no score, so only the order is kept."""
    is_nested = bool(reply["ids"]) and isinstance(reply["ids"][0], list)
    if is_nested and len(reply["ids"]) > 1:
        raise TypeError("the reply answers several queries. Ask one at a time")
    names = {"ids": "id", "documents": "text", "metadatas": "metadata"}
    columns = {name: reply[key][0] if is_nested else reply[key] for key, name in names.items() if reply.get(key)}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _of_frame(frame: Any) -> list[dict[str, Any]]:
    """In the order of its rows, unless it has ranks."""
    if hasattr(frame, "iloc"):
        rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    else:
        rows = frame.to_dicts() if hasattr(frame, "to_dicts") else frame.to_pylist()
    return sorted(rows, key=lambda row: row.get("rank") or 0)
