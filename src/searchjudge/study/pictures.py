"""Which pictures a page may load. Loading one tells its host who is looking at what, so each host needs consent."""

import re
from collections.abc import Iterable
from typing import Any

from searchjudge.errors import InputError, quoted
from searchjudge.study.store import Store

_HOST = r"[a-z0-9][a-z0-9.-]*(?::\d{1,5})?"


def host_of(address: str | None) -> str | None:
    found = re.match(rf"https?://({_HOST})(?:[/?#]|$)", (address or "").strip().lower())
    return found[1] if found else None


def hosts(study: Store) -> list[str]:
    return [each for each in study.setting("picture_hosts", []) if re.fullmatch(_HOST, each)]


def allow(study: Store, given: Iterable[str], *, allowed: bool = True) -> None:
    """Each is a host, or an address on it."""
    named = []
    for each in given:
        if (host := host_of(each if "://" in each else f"https://{each.strip()}")) is None:
            raise InputError(f"cannot be {quoted(each)}. Name a host, like cdn.example.org.", subject="allow_images")
        named.append(host)
    with study.writing():
        study.configure(picture_hosts=sorted({*hosts(study), *named} if allowed else set(hosts(study)) - set(named)))


def screened(study: Store, items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The items, with no `image` unless its host is allowed."""
    allowed = hosts(study) if any(item.get("image") for item in items) else []
    return [item if host_of(item.get("image")) in allowed else item | {"image": None} for item in items]
