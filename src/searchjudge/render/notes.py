"""Notes as they are shown: those that say much the same of many runs become one."""

import re
from collections.abc import Iterable
from dataclasses import replace

from searchjudge.errors import Message, Note, counted, listed

FEWEST = 3


def merged(notes: Iterable[Note], beside: str = "") -> list[Message]:
    """Without those that would repeat the output that they stand `beside`."""
    alike: dict[object, list[Message]] = {}
    for each in (note.message for note in dict.fromkeys(notes)):
        if each.gist and each.gist in beside:
            continue
        opening = tuple(re.findall(r"[^\W\d]{2,}", each.text)[:2])
        alike.setdefault(each.worded() if each.run is None else (each.kind, opening), []).append(each)
    shown = []
    for first, *rest in alike.values():
        others = list(dict.fromkeys(each.run for each in rest if each.run != first.run))
        more = f" Likewise for {counted(len(others), 'more run')} ({listed(others)})."
        shown += [replace(first, text=first.text + more)] if len(others) + 1 >= FEWEST else [first, *rest]
    return shown
