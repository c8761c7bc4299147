"""Topics and documents in TREC's markup, in XML, or in the SMART markup of the classic collections."""

import html
import re
from collections.abc import Iterator
from itertools import pairwise

from searchjudge.errors import InputError, Place
from searchjudge.formats.files import LONGEST_LINE, Source, unix_lines

_ENTRY_TAGS = ("top", "topic", "doc", "document", "query", "question")  # the first that a file has opens its entries
_SMART = r"(?m)^\.I[ \t]+(\S+)[ \t]*$"


def entries(source: Source) -> Iterator[dict[str, str]] | None:
    """None if the file is in no such markup."""
    head = "\n".join(source.head).lstrip()
    if re.match(_SMART, head):
        return map(_smart, _split(source, _SMART))
    tag = next((each for each in _ENTRY_TAGS if re.search(rf"(?i)<{each}[\s>]", head)), None)
    if not head.startswith("<") or tag is None:
        return None
    read = _document if tag in ("doc", "document") else _topic
    # An entry ends where the next one opens, so one that lacks its end tag is whole all the same.
    return (read(re.split(rf"(?i)</{tag}>", entry)[0]) for entry in _split(source, rf"(?i)<{tag}(?:\s[^<>]*)?>"))


def _split(source: Source, opening: str) -> Iterator[str]:
    rest, before = "", 0
    for block in source.blocks():
        text = rest + source.decode(unix_lines(block), before)
        before += block.count(b"\n")
        starts = [each.start() for each in re.finditer(opening, text)]
        yield from (text[start:end] for start, end in pairwise(starts))
        rest = text[starts[-1] :] if starts else ""
        if len(rest) > 4 * LONGEST_LINE:
            raise InputError(
                "an entry is longer than the limit of 64 MiB.", kind="limit", place=Place(source.name, before)
            )
    if rest:
        yield rest


def _clean(text: str) -> str:
    text = re.sub(r"(?s)<!\[CDATA\[(.*?)\]\]>", lambda data: html.escape(data[1]), text)
    return html.unescape(" ".join(re.sub(r"<[/!A-Za-z][^<>]*>", " ", text).split()))


def _attribute_id(entry: str) -> str:
    found = re.match(r"""(?i)<[^<>]*?\s(?:number|num|id|qid|docno|docid)\s*=\s*["']?([^"'\s>]+)""", entry)
    return found[1] if found else ""


def _topic(entry: str) -> dict[str, str]:
    label = r"(?i)^(Number|Topic|Description):\s*|^Narrative:?\s+"
    parts: dict[str, str] = {}
    for tag, text in re.findall(
        r"<(?:[A-Za-z]{2}-)?(\w+)(?:\s[^<>]*)?>((?:<!\[CDATA\[.*?\]\]>|[^<])*)", entry, re.DOTALL
    ):
        parts[tag.lower()] = parts.get(tag.lower()) or re.sub(label, "", _clean(text))

    def known(*tags: str) -> list[str]:
        return [parts[tag] for tag in tags if parts.get(tag)]

    need = known("desc", "description", "question", "narr", "narrative")
    query = [*known("title", "query", "content", "text", "querytext", "topic"), *need[:1], ""][0]
    number = [*filter(None, [_attribute_id(entry)]), *known("num", "id", "qid", "number", "identifier"), ""][0]
    return {"id": number, "query": query, "need": "\n\n".join(each for each in need if each != query)}


def _document(entry: str) -> dict[str, str]:
    record = {"docno": _attribute_id(entry)}
    for field, tags in (("docno", "docno|id"), ("title", "title|headline"), ("", "docid|dochdr")):
        if found := re.search(rf"(?is)<({tags})>(.*?)</\1>", entry):
            record[field], entry = _clean(found[2]), entry[: found.start()] + entry[found.end() :]
    other_id = record.pop("", "")
    return record | {"docno": record["docno"] or other_id, "text": _clean(entry)}


def _smart(entry: str) -> dict[str, str]:
    opening, *parts = re.split(r"(?m)^\.([A-Z])[ \t]*$", entry)
    fields = {tag: " ".join(text.split()) for tag, text in zip(parts[::2], parts[1::2], strict=True)}
    title, text = fields.get("T", ""), fields.get("W", "")
    return {"id": opening.split()[1], "title": title, "text": text, "query": text or title}
