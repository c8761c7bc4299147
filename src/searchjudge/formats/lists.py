"""Tables with a list of ids in each cell, whether stored as a list, typed, or printed."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from searchjudge.data.headers import GOLD_TEXTS, RETRIEVED_TEXTS, is_among
from searchjudge.errors import InputError, Note, Place, listed, note, quoted, remedy
from searchjudge.formats import columns, values
from searchjudge.formats.columns import LISTS
from searchjudge.formats.tables import Table
from searchjudge.formats.values import Where

_BRACKETED = r"(?s)^(\[.*\]|\(.*\)|\{.*\}|set\(\))$"
_ITEM = re.compile(
    r""""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|np\.\w+\(|([^\s,'"()\[\]{}][^,'"()\[\]{}]*)|([\s,)]+)|.""", re.S
)


def _bracketed(cell: str, where: Where, row: int) -> list[str]:
    """The items of a JSON list, or of a list, tuple, set or array as Python prints it. Each stays as it is written."""
    items: list[str] = []
    for match in _ITEM.finditer("" if cell == "set()" else cell[1:-1]):
        double, single, bare, gap = match.groups()
        if bare is not None:
            items += [bare.strip()] if "," in cell else bare.split()
        elif (text := double if single is None else single) is not None:
            try:
                items.append(
                    json.loads(f'"{text}"') if single is None and "\\" in text else re.sub(r"\\(.)", r"\1", text)
                )
            except ValueError:
                items.append(text)
        elif gap is None and not match[0].startswith("np."):
            raise InputError(f'{where(row)}: cannot read the list {quoted(cell)}. Write it like ["a", "b"].')
    if cell.startswith("{") and any(item.startswith(":") or ": " in item for item in items):
        raise InputError(
            f'{where(row)}: cannot read the list {quoted(cell)}. Write it like ["a", "b"], or use JSON Lines.'
        )
    return items


def _split(lists_of_text: Sequence[pl.Series], where: Where) -> list[pl.Series]:
    """Each column of text as lists. Cells without brackets are parted by the one separator that all of them use."""
    cells = [column.to_list() for column in lists_of_text]
    parsed = [
        {row: _bracketed(texts[row], where, row) for row in column.str.contains(_BRACKETED).arg_true()}
        for column, texts in zip(lists_of_text, cells, strict=True)
    ]
    whole = {item for lists in parsed for items in lists.values() for item in items}
    typed = pl.concat(lists_of_text).drop_nulls()
    typed = typed.filter(
        ~typed.str.contains(_BRACKETED) & ~typed.is_in(pl.Series(list(whole), dtype=pl.String).implode())
    )
    used = [mark for mark in "\n|;," if typed.str.contains(mark, literal=True).any()]
    spaced = typed.filter(typed.str.contains(r"\s")) if not used and not whole else typed.clear()
    if len(used) > 1 or not spaced.str.contains(r"^\S*\d\S*(\s+\S*\d\S*)*$").all():
        doubt = f"both {used[0]!r} and {used[1]!r}" if used else f"spaces, as in {quoted(spaced[0])}"
        raise InputError(
            f'{where(0)}: the lists of ids hold {doubt}, so it is unclear what parts them. Write each like ["a", "b"].',
            kind="ambiguous",
        )
    separator = used[0] if used else None if len(spaced) else "\n"

    def items(text: str | None) -> list[str]:
        return (
            [text]
            if text and text in whole
            else [item.strip() for item in (text or "").split(separator) if item.strip()]
        )

    return [
        pl.Series(
            column.name,
            [lists[row] if row in lists else items(text) for row, text in enumerate(texts)],
            pl.List(pl.String),
        )
        for column, texts, lists in zip(lists_of_text, cells, parsed, strict=True)
    ]


def is_keyed(cells: pl.Series) -> bool:
    """Whether the cells came as {id: number}, where the numbers give the order."""
    inner = getattr(cells.dtype, "inner", None)
    return isinstance(inner, pl.Struct) and "keyed" in inner.to_schema()


def is_unordered(cells: pl.Series) -> bool:
    """Whether the cells are sets, or sets as Python prints them."""
    if cells.dtype == pl.String:
        return bool(cells.str.contains(r"^\{[^:]*,[^:]*\}$").any())
    inner = getattr(cells.dtype, "inner", None)
    return isinstance(inner, pl.Struct) and "unordered" in inner.to_schema()


def check_passages(table: Table) -> list[Note]:
    """Where passages stand in for their ids, they match only if they are the very same text."""
    are_texts = [
        is_among(table.roles.get(role, ""), names)
        for role, names in (("retrieved", RETRIEVED_TEXTS), ("gold", GOLD_TEXTS))
    ]
    if not any(are_texts) or not table.has("gold"):
        return []
    if not all(are_texts):
        problem = (
            f"{listed([table.roles['retrieved'], table.roles['gold']])} cannot match: one holds ids, and the "
            f"other text."
        )
        raise InputError(problem, kind="mismatch", place=Place(table.name))
    found, gold = (exploded(table, role).frame.select("query", "doc").drop_nulls() for role in ("retrieved", "gold"))
    pairs = gold.join(found, ["query", "doc"], "anti").join(found.join(gold, ["query", "doc"], "anti"), "query")
    one, other = pl.col("doc"), pl.col("doc_right")
    for query, *_ in pairs.filter(
        one.str.contains(other, literal=True) | other.str.contains(one, literal=True)
    ).iter_rows():
        raise InputError(
            f"for the query {quoted(query)}, a retrieved passage and a reference passage overlap but are not the same, "
            "so matching them as ids would miss it.",
            remedy("To score the overlap", measures="SpanRecall@5"),
            kind="mismatch",
            place=Place(table.name),
        )
    return [
        note("assumption", "there are no ids, so passages match where their text is the same.", place=Place(table.name))
    ]


def exploded(table: Table, role: str) -> Table:
    """One row for each id in a column of lists, with any number that goes with it in `value`."""
    frame = table.frame.filter(
        pl.any_horizontal(pl.col(name).is_not_null() for name in (*LISTS, "query") if table.has(name))
    )
    table = replace(table, frame=frame)
    if typed := [frame[name] for name in (*LISTS, "grade") if table.has(name) and frame[name].dtype == pl.String]:
        frame = frame.with_columns(_split(typed, table.where))
    parallel = role == "ids" and table.has("grade")
    frame = frame.with_columns(doc=role, **({"value": "grade"} if parallel else {})).drop(*LISTS, "grade", strict=False)
    if parallel and frame["doc"].dtype.is_nested():
        uneven = frame["doc"].list.len() != (frame["value"].list.len() if frame["value"].dtype.is_nested() else -1)
        values.refuse(uneven, frame["query"], table.where, "the query {} needs one grade for each of its ids.")
    if frame["doc"].dtype.is_nested():
        frame = frame.explode(["doc", "value"] if parallel else "doc", empty_as_null=True)
    if isinstance(dtype := frame["doc"].dtype, pl.Struct):
        fields = [each.name for each in dtype.fields]
        roles = columns.roles_of(fields)
        if "doc" not in roles:
            raise InputError(
                f"the items of the {role} lists have no id. They have {listed(fields)}.",
                kind="missing",
                place=Place(table.name),
            )
        number = 1 if "keyed" in fields else roles.get("grade", roles.get("score"))
        if number is not None and frame["doc"].struct[number].count():
            frame = frame.with_columns(value=frame["doc"].struct[number])
        frame = frame.with_columns(doc=frame["doc"].struct[roles["doc"]])
    table = replace(table, frame=frame)
    values.refuse(frame["query"].is_null(), frame["query"], table.where, "the query is {}. Fill it in.")
    return replace(table, frame=frame.with_columns(values.ids(frame["doc"], table.where)))
