"""The parts of an engine file that a page may see and change: never where it points, and never a secret."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from searchjudge.engines.search import SLOT
from searchjudge.engines.settings import load
from searchjudge.errors import InputError, quoted

_SECRET_KEY = re.compile(
    r"(?i)(^|[_.-]|api|access|private)key$|token$|secret|passw|credential|^auth(orization)?$|signature"
)
_SENDS_ELSEWHERE = re.compile(r"(?i)shards|stream\..*|qt|collection")  # Solr's parameters


@dataclass(frozen=True)
class Editable:
    slots: dict[str, Any]
    part: str | None  # "body", "form" or "params"
    request: dict[str, Any]
    hidden: dict[str, Any]  # the request's entries that stay as they are, unseen

    @classmethod
    def of(cls, keys: Mapping[str, Any]) -> "Editable":
        settings = load(keys)
        part = next((name for name in ("body", "form", "params") if getattr(settings, name)), None)
        whole = getattr(settings, part) if part else {}
        whole = json.loads(whole if isinstance(whole, str) else json.dumps(whole, default=str))
        part, whole = (part, whole) if isinstance(whole, dict) else (None, {})
        hidden = {key: value for key, value in whole.items() if _is_private(key, value, part)}
        in_address = {name for _, name in SLOT.findall((settings.url + settings.path).partition("?")[0])}
        slots = ({"fields": settings.fields} if settings.fields else {}) | settings.slots
        slots = {
            name: value for name, value in slots.items() if name not in in_address and not _holds_secret(name, value)
        }
        return cls(slots, part, {key: value for key, value in whole.items() if key not in hidden}, hidden)

    def as_text(self) -> dict[str, Any]:
        slots = {name: ", ".join(value) if name == "fields" else _text(value) for name, value in self.slots.items()}
        return {"slots": slots, "request": self.part and json.dumps(self.request, indent=2, ensure_ascii=False)}


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)


def _entries(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Each innermost value, with the key that it stands under."""
    if isinstance(value, dict):
        yield from (entry for own, each in value.items() for entry in _entries(own, each))
    elif isinstance(value, list):
        yield from (entry for each in value for entry in _entries(key, each))
    else:
        yield key, value


def _holds_secret(key: str, value: Any) -> bool:
    texts = [(own, each) for own, each in _entries(key, value) if isinstance(each, str)]
    return any("${" in each or (_SECRET_KEY.search(own) and "{query" not in each) for own, each in texts)


def _is_private(key: str, value: Any, part: str | None) -> bool:
    return _holds_secret(key, value) or (part != "body" and bool(_SENDS_ELSEWHERE.fullmatch(key)))


def literal_secrets(keys: Mapping[str, Any]) -> list[str]:
    """Those that stand in the file itself, to keep out of messages."""
    found = (*_entries("", dict(keys)), *(("key", each) for each in keys.get("headers", {}).values()))
    in_url = re.findall(r"[?&]([^=&]+)=([^&{]+)", keys.get("url", ""))
    return [
        each for key, each in (*found, *in_url) if isinstance(each, str) and len(each) > 5 and _SECRET_KEY.search(key)
    ]


def edited(keys: Mapping[str, Any], slots: Mapping[str, str], request: str | None) -> dict[str, Any]:
    """The engine's keys with a page's changes."""
    editable, changed = Editable.of(keys), dict(keys)
    for name, text in slots.items():
        if name not in editable.slots:
            raise InputError(f"The slot {quoted(name)} cannot be changed from here.")
        if name == "fields":
            changed["fields"] = text
        else:
            changed["slots"] = changed["slots"] | {name: _like(editable.slots[name], name, text)}
    if request is not None and (entries := _parsed(request, editable)) != editable.request:
        changed[str(editable.part)] = entries | editable.hidden
    return changed


def _like(usual: Any, name: str, text: str) -> Any:
    try:
        return text if isinstance(usual, str) else json.loads(text, parse_constant=int)
    except (ValueError, RecursionError):
        raise InputError(
            f"The slot {name} is {quoted(text)}, but must be a number, or other JSON, as {_text(usual)} is."
        ) from None


def _parsed(request: str, editable: Editable) -> dict[str, Any]:
    try:
        entries = json.loads(request)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f'The request is not valid JSON: {error}. Keep each slot in quotes, as in "{{size}}".'
        ) from None
    if editable.part is None or not isinstance(entries, dict) or not (entries or editable.hidden):
        raise InputError("The request must be a JSON object, of an engine that has one.")
    if "${" in json.dumps(entries):
        raise InputError("A request from this page cannot name an environment variable. Put that in the engine's file.")
    for key in entries:
        if key in editable.hidden or _is_private(key, None, editable.part):
            raise InputError(f"{quoted(key)} can be set only in the engine's file.")
    return entries
