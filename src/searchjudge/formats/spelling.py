"""Ids that are spelled differently but mean one thing: web addresses and typed accents."""

import re
from base64 import urlsafe_b64decode
from contextlib import suppress
from dataclasses import replace
from urllib.parse import SplitResult, parse_qs, urlsplit

import polars as pl

from searchjudge.data.chunks import each_changed
from searchjudge.data.judgments import Judgments
from searchjudge.data.merging import PAIR, merge
from searchjudge.data.places import source_column
from searchjudge.data.respelling import loosely
from searchjudge.data.runs import Respell, RespelledRun, Run
from searchjudge.errors import Note, Place, counted, note, quoted, remedy
from searchjudge.formats.sheets import composed

_TRACKING = re.compile(r"(utm_\w+|gclid|gbraid|wbraid|dclid|fbclid|msclkid|yclid|mc_[ce]id|igshid|srsltid)=", re.I)
_ALREADY_PLAIN = r"^https?://[a-z0-9.-]+/[^?#]*$"
# A link that is copied from a page of results may lead through the engine, with the page's address in a parameter.
_REDIRECTS = {
    r"(www\.)?google(\.[a-z]{2,3}){1,2}/url": ("url", "q"),
    r"(www\.)?bing\.com/ck/a": ("u",),
    r"duckduckgo\.com/l/": ("uddg",),
}


def _target(parts: SplitResult) -> str | None:
    names = next((each for site, each in _REDIRECTS.items() if re.fullmatch(site, parts.netloc + parts.path)), ())
    for name in names:
        for value in parse_qs(parts.query).get(name, []):
            if value.startswith("a1"):  # Bing's, in Base64
                with suppress(ValueError):
                    value = urlsafe_b64decode(f"{value[2:]}==").decode()
            if value.startswith(("http://", "https://")):
                return value
    return None


def _address(url: str) -> str:
    """An address without what cannot change the page: the host's case, a default port and tracking parameters."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return url
    if parts.scheme not in ("http", "https") or not parts.netloc:
        return url
    if target := _target(parts):
        return _address(target)
    user, at, host = parts.netloc.rpartition("@")
    host = host.lower().removesuffix(":80" if parts.scheme == "http" else ":443")
    query = "&".join(each for each in parts.query.split("&") if not _TRACKING.match(each))
    fragment = parts.fragment.partition(":~:")[0]  # the rest only tells a browser which words to highlight
    tail = (query and f"?{query}") + (fragment and f"#{fragment}")
    return f"{parts.scheme}://{user}{at}{host}{parts.path or '/'}{tail}"


def links(ids: pl.Series) -> pl.Series:
    return each_changed(ids, _address, ids.str.contains("^(?i)https?://") & ~ids.str.contains(_ALREADY_PLAIN))


def twins(ids: pl.Series) -> pl.Series:
    """One spelling for addresses that differ in http or https, in www, or in a trailing slash."""
    return ids.str.replace(r"^(https?://)?(www\.)?", "").str.replace(r"^([^?#]*?)/+([?#]|$)", "$1$2")


def twin_note(pairs: pl.DataFrame) -> list[Note]:
    """A note if some of these (query, doc) pairs are likely to be one page."""
    pairs = pairs.select(PAIR).drop_nulls().unique(maintain_order=True)
    groups = pairs.group_by("query", twins(pairs["doc"]).alias("twin"), maintain_order=True).agg("doc")["doc"]
    groups = groups.filter(groups.list.len() > 1)
    if groups.is_empty():
        return []
    text = (
        f"Found {counted(len(groups), 'likely twin')} among the links, such as {quoted(groups[0][0])} and "
        f"{quoted(groups[0][1])}. They count as different pages."
    )
    return [note("caution", text, remedy("To make them one", merge_urls=True))]


def _rules(spelling: frozenset[str]) -> tuple[Respell, Respell]:
    """How queries and documents are respelled."""

    def queries(ids: pl.Series) -> pl.Series:
        ids = composed(ids) if "typed" in spelling else ids
        return loosely(ids) if "loose" in spelling else ids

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
    rows = pl.concat([judgments.pairs(), judgments.queries.to_frame("query")], how="diagonal")
    return rows.with_columns(source=source_column(Place(judgments.name)), line=pl.lit(None, pl.Int64))


def respelled_judgments(judgments: Judgments, spelling: frozenset[str]) -> Judgments:
    if spelling <= judgments.spelling:
        return judgments

    def compute() -> Judgments:
        queries, docs = _rules(spelling)
        same = queries(judgments.queries).equals(judgments.queries) and docs(judgments.docs).equals(judgments.docs)
        if same:
            return replace(judgments, spelling=spelling | judgments.spelling)
        rows = respelled_rows(rows_of(judgments), spelling)
        new = merge(judgments.name, rows, by_subtopic=judgments.subtopics is not None)
        pairs = {name: getattr(new, name) for name in ("queries", "query", "docs", "grades", "subtopics", "details")}
        waiting = tuple(queries(pl.Series(judgments.waiting, dtype=pl.String)))
        return replace(judgments, spelling=spelling | judgments.spelling, waiting=waiting, **pairs)

    return judgments.remembered(spelling, compute)
