"""From the ids of chunks to the ids of their documents."""

from collections.abc import Callable, Mapping
from typing import Any

import polars as pl

from searchjudge.data.runs import id_series, id_text
from searchjudge.errors import InputError, quoted

_SEPARATORS = ("#", "::", "_chunk", "-chunk", ":chunk", "/chunk", "__", "|", "@", ":", "_", "-", "/")


def each_changed(ids: pl.Series, change: Callable[[str], Any], among: pl.Series | None = None) -> pl.Series:
    """The ids after a change that is worked out once for each distinct one, or for each of those `among` marks."""
    distinct = (ids if among is None else ids.filter(among)).drop_nulls().unique()
    return ids.replace(distinct, id_series(list(map(change, distinct)))) if len(distinct) else ids


class ChunkMap:
    """By a separator, a table or a function. An id that lacks the separator, or is not in the table, stays as it is."""

    def __init__(self, given: object) -> None:
        self.separator = given if isinstance(given, str) else None
        self._function = given if callable(given) else None
        self._table: dict[str, str] = {}
        if isinstance(given, Mapping):
            self._table = {id_text(chunk): id_text(doc) for chunk, doc in given.items()}
        elif not self.separator and not self._function:
            raise InputError(
                f"is {quoted(given)}. Give a separator such as '#', a dict, a table or a function.", subject="chunks"
            )
        self._documents = set(self._table.values())

    def documents(self, ids: pl.Series, unknown: set[str]) -> pl.Series:
        """Ids that a table knows neither as chunks nor as documents are added to `unknown`."""
        if self.separator:
            return _cut(ids, self.separator)

        def looked_up(chunk: str) -> str:
            if chunk not in self._table and chunk not in self._documents:
                unknown.add(chunk)
            return self._table.get(chunk, chunk)

        return each_changed(ids, self._function or looked_up)


def _cut(ids: pl.Series, separator: str) -> pl.Series:
    return ids.str.replace(f"(?s)^(.+){pl.escape_regex(separator)}.*$", "$1")


def likely_separator(chunks: pl.Series, docs: pl.Series) -> str | None:
    """The separator that would turn most of these ids into some of those, if there is one."""
    for separator in _SEPARATORS:
        numbered = chunks.str.contains(f".{pl.escape_regex(separator)}[^{pl.escape_regex(separator[0])}]*[0-9]")
        if numbered.sum() * 2 > len(chunks) and _cut(chunks.filter(numbered), separator).is_in(docs.implode()).any():
            return separator
    return None
