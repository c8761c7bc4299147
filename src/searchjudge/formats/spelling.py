"""Ids that are spelled differently but mean one thing: web addresses, typed accents, and chunks of a document."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import polars as pl

from searchjudge.data.judgments import Judgments
from searchjudge.data.merging import PAIR, merge
from searchjudge.data.runs import Respell, RespelledRun, Run, id_series, id_text
from searchjudge.errors import InputError, counted, quoted
from searchjudge.formats.sheets import composed

_TRACKING = re.compile(r"(utm_\w+|gclid|gbraid|wbraid|dclid|fbclid|msclkid|yclid|mc_[ce]id|igshid|srsltid)=", re.I)
_ALREADY_PLAIN = r"^https?://[a-z0-9.-]+/[^?]*$"
_SEPARATORS = ("#", "::", "_chunk", "-chunk", ":chunk", "/chunk", "__", "|", "@", ":", "_", "-", "/", ".")


def _address(url: str) -> str:
    """An address without what cannot change the page: the host's case, a default port and tracking parameters."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return url
    if parts.scheme not in ("http", "https") or not parts.netloc:
        return url
    user, at, host = parts.netloc.rpartition("@")
    host = host.lower().removesuffix(":80" if parts.scheme == "http" else ":443")
    query = "&".join(each for each in parts.query.split("&") if not _TRACKING.match(each))
    tail = (query and f"?{query}") + (parts.fragment and f"#{parts.fragment}")
    return f"{parts.scheme}://{user}{at}{host}{parts.path or '/'}{tail}"


def _each(ids: pl.Series, change: Callable[[str], Any], among: pl.Series | None = None) -> pl.Series:
    distinct = (ids if among is None else ids.filter(among)).drop_nulls().unique()
    return ids.replace(distinct, id_series(list(map(change, distinct)))) if len(distinct) else ids


def links(ids: pl.Series) -> pl.Series:
    return _each(ids, _address, ids.str.contains("^(?i)https?://") & ~ids.str.contains(_ALREADY_PLAIN))


def twins(ids: pl.Series) -> pl.Series:
    """One spelling for addresses that differ in http or https, in www, or in a trailing slash."""
    return ids.str.replace(r"^(https?://)?(www\.)?", "").str.replace(r"^([^?#]*?)/+([?#]|$)", "$1$2")


def twin_note(pairs: pl.DataFrame) -> list[str]:
    """A note if some of these (query, doc) pairs are likely to be one page."""
    pairs = pairs.select(PAIR).drop_nulls().unique(maintain_order=True)
    groups = pairs.group_by("query", twins(pairs["doc"]).alias("twin"), maintain_order=True).agg("doc")["doc"]
    groups = groups.filter(groups.list.len() > 1)
    if groups.is_empty():
        return []
    return [
        f"Found {counted(len(groups), 'likely twin')} among the links, such as {quoted(groups[0][0])} and "
        f"{quoted(groups[0][1])}. They count as different pages; --merge-urls makes them one."
    ]


def _rules(spelling: frozenset[str]) -> tuple[Respell, Respell]:
    """How queries and documents are respelled."""

    def queries(ids: pl.Series) -> pl.Series:
        return composed(ids) if "typed" in spelling else ids

    def docs(ids: pl.Series) -> pl.Series:
        ids = links(queries(ids)) if "links" in spelling else queries(ids)
        return twins(ids) if "twins" in spelling else ids

    return queries, docs


def respelled_rows(rows: pl.DataFrame, spelling: frozenset[str]) -> pl.DataFrame:
    queries, docs = _rules(spelling)
    return rows.with_columns(query=queries(rows["query"]), doc=docs(rows["doc"])) if spelling else rows


def respelled_run(run: Run, spelling: frozenset[str]) -> Run:
    """A run under the rules that some other input was read by, so that their ids still meet."""
    return run if spelling <= run.spelling else RespelledRun(run, spelling | run.spelling, *_rules(spelling))


def rows_of(judgments: Judgments) -> pl.DataFrame:
    """Judgments as rows to merge again."""
    if judgments.details is not None:
        return judgments.details
    rows = pl.concat([judgments.to_frame(), judgments.queries.to_frame("query")], how="diagonal")
    return rows.with_columns(source=pl.lit(judgments.name), line=pl.lit(None, pl.Int64))


def respelled_judgments(judgments: Judgments, spelling: frozenset[str]) -> Judgments:
    if spelling <= judgments.spelling:
        return judgments

    def compute() -> Judgments:
        queries, docs = _rules(spelling)
        same = queries(judgments.queries).equals(judgments.queries) and docs(judgments.docs).equals(judgments.docs)
        new = judgments
        if not same:
            rows = respelled_rows(rows_of(judgments), spelling)
            new = merge(judgments.name, rows, by_subtopic=judgments.subtopics is not None)
        return replace(
            new,
            spelling=spelling | judgments.spelling,
            notes=judgments.notes,
            has_gaps=judgments.has_gaps,
            scale_top=judgments.scale_top,
        )

    return judgments.remembered(spelling, compute)


def chunk_rule(chunks: str | Mapping[Any, Any] | Callable[[str], Any], unmapped: set[str] | None = None) -> Respell:
    """From chunk ids to document ids. An id that lacks the separator, or is not in the table, stays as it is."""
    if isinstance(chunks, str):
        if not chunks:
            raise InputError("--chunks needs a separator, such as '#'.")
        return lambda ids: ids.str.replace(f"(?s)^(.+){pl.escape_regex(chunks)}.*$", "$1")
    if isinstance(chunks, Mapping):
        table = {id_text(chunk): id_text(doc) for chunk, doc in chunks.items()}
        documents = set(table.values())

        def document_of(chunk: str) -> str:
            if chunk not in table and chunk not in documents and unmapped is not None:
                unmapped.add(chunk)
            return table.get(chunk, chunk)

        return lambda ids: _each(ids, document_of)
    if not callable(chunks):
        raise InputError(f"chunks is {quoted(chunks)}. Give a separator, a dict, a table or a function.")
    return lambda ids: _each(ids, chunks)


def chunk_separator(chunks: pl.Series, docs: pl.Series) -> str | None:
    """The separator that would turn most of these ids into some of those, if there is one."""
    for separator in _SEPARATORS:
        numbered = chunks.str.contains(f".{pl.escape_regex(separator)}[^{pl.escape_regex(separator[0])}]*[0-9]")
        if (
            numbered.sum() * 2 > len(chunks)
            and chunk_rule(separator)(chunks.filter(numbered)).is_in(docs.implode()).any()
        ):
            return separator
    return None
