"""A file that is just one list of ids: one on each line, or all on one."""

import os
import re

from searchjudge.data.headers import BY_QUERY, BY_ROW, is_among
from searchjudge.errors import InputError, Place, quoted, remedy
from searchjudge.formats.files import Source
from searchjudge.formats.marks import is_mark
from searchjudge.formats.options import ABSENT, Options, for_file

_HEADERS = (*BY_ROW["doc"], *BY_QUERY["retrieved"], *BY_QUERY["gold"], *BY_QUERY["ids"])
FORM = "a list of ids"
_BRACKETS = "[](){}"


def split_ids(text: str) -> list[str]:
    """The ids on one line, with commas or semicolons between them, or else spaces."""
    text = text.strip().strip(_BRACKETS)
    parts = re.split(r"[,;]" if re.search("[,;]", text) else r"[ \t]+", text)
    return [each for part in parts if (each := part.strip().strip("\"'"))]


def typed_or_in_file(given: str) -> list[str]:
    """The ids in an option's value, or in the file that it names."""
    if (
        given == "-"
        or (os.path.exists(given) and not os.path.isdir(given))
        or re.fullmatch(r"[^,; ]+\.(txt|csv|tsv)", given)
    ):
        return ids_in(Source(given), Options(columns={"query": ABSENT})) or []
    return split_ids(given)


def ids_in(source: Source, options: Options) -> list[str] | None:
    """None if the file holds records."""
    head = [line.strip(" \t") for line in source.head[:200] if line.strip() and not line.lstrip().startswith("#")]
    is_said = options.says_absent("query")
    if not head or (
        options.named_columns and not is_said and any(role == "query" for role, _ in options.named_columns)
    ):
        return None
    body = head[1:] if is_among(head[0], *_HEADERS) and len(head) > 1 else head
    if len(body) > 1 and all(re.match(rf"{at}[.)]\s+\S+$", line) for at, line in enumerate(body, 1)):
        return re.findall(r"(?m)^\s*\d+[.)]\s+(\S+)", source.text().decode())
    if len(body) == 1:
        return split_ids(body[0]) if is_said or _is_list(source, body[0]) else None
    if not is_said and not all(map(_is_one_id, body)):
        return None
    lines = [line.strip().rstrip(",;").strip("\"'") for line in source.text().decode().split("\n")]
    return [line for line in lines if line and not line.startswith("#")][len(head) - len(body) :]


def _is_one_id(line: str) -> bool:
    return bool(re.fullmatch(r"[^ \t,;]+[,;]?|https?://[^ \t]+", line)) and not re.search("[,;]https?:", line)


def _is_list(source: Source, line: str) -> bool:
    """Whether the only line of a file is a list, and not a single record."""
    ids, words = split_ids(line), line.split()
    if len(words) > 3 and words[1] in ("0", "Q0", "q0") and not words[0].endswith(",") and not "".join(words).isdigit():
        return False
    if "\t" in line and " " in line:
        return False
    if len(ids) == 1 or line[0] in _BRACKETS:
        return True
    if len(ids) > 3 and ids[1] in ("0", "Q0", "q0") and (len(set(ids)) < len(ids) or not "".join(ids).isdigit()):
        return False
    if not all(each.isdigit() for each in ids):
        has_number = any(is_mark(each) or re.fullmatch(r"[-\d.e]+", each) for each in ids[2:5])
        kinds = {re.sub(r"\d+", "0", each) for each in ids}
        return not has_number and (len(ids) > 2 or (len(kinds) == 1 and "0" in min(kinds)) or "://" in ids[0])
    if len(set(ids)) < len(ids) and len(ids) <= 4:
        return False
    if len(ids) > 3 or re.search("[,;]", line):
        return True
    raise InputError(
        f"{quoted(line)} could be a list of ids, or a query with one document.",
        remedy("If it is a list", columns=for_file(source.name, query="-")),
        remedy("If the first is a query", columns=for_file(source.name, query="1", doc="2")),
        kind="ambiguous",
        place=Place(source.name, 1),
    )
