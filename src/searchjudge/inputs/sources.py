"""The documents that passages and chunks were cut from, and finding text in them."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import polars as pl

from searchjudge.disk import FilePath, open_plain, read_text
from searchjudge.errors import Note, listed, note
from searchjudge.formats import texts
from searchjudge.formats.files import is_path
from searchjudge.formats.options import Reading
from searchjudge.ranking.quotes import SHORT, Squeezed

PROSE = (".md", ".markdown", ".rst")
PLAIN_TEXT = (*PROSE, ".txt", ".text")
ANCHOR = 24  # texts are looked for by their first characters, all at once
MOST_PLACES = 50
Spot = tuple[str, int, int, int]  # a document, from and to, and how far the white space after it reaches


class _WithReturns(str):
    """A file's text in which each CRLF has become one character, as it does when Python reads it."""


def _text_of(path: FilePath) -> str:
    text = read_text(path)
    with open_plain(path) as file:
        return _WithReturns(text) if b"\r\n" in file.read() else text


def read_sources(given: Any, reading: Reading) -> dict[str, str]:
    """Each document's text. A file of plain text is one document, which goes by its path within the folder."""
    if is_path(given) and os.path.isdir(given):
        files = sorted(each for each in Path(given).rglob("*") if each.suffix.lower() in PLAIN_TEXT and each.is_file())
        if files:
            return {each.relative_to(given).as_posix(): _text_of(each) for each in files}
    elif is_path(given) and Path(given).suffix.lower() in PLAIN_TEXT:
        return {Path(given).name: _text_of(given)}
    elif isinstance(given, list | tuple) and given and all(map(is_path, given)):
        return {name: text for each in given for name, text in read_sources(each, reading).items()}
    return dict(texts.documents(given, None, reading).select("doc", "text").drop_nulls().iter_rows())


def _spellings(name: str) -> list[str]:
    """A path as others may write it: shorter and shorter, and without its ending."""
    parts = PurePosixPath(name.replace("\\", "/")).parts
    tails = ["/".join(parts[at:]) for at in range(len(parts))]
    is_ending = PurePosixPath(name).suffix[1:].isalpha()
    return [name, *(each for tail in tails for each in (tail, tail.rpartition(".")[0] if is_ending else tail))]


def as_known(names: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """For each name that is another's path or file name, written longer or shorter, that one, if only one fits."""
    known, fitting, shortened = set(known), defaultdict(set), {}
    for each in known:
        for spelling in _spellings(each):
            fitting[spelling].add(each)
    for name in set(names) - known:
        longer = next((each for each in _spellings(name) if each in known), None)
        if longer or len(fitting.get(name, ())) == 1:
            shortened[name] = longer or min(fitting[name])
    return shortened


class Sources:
    def __init__(self, documents: Mapping[str, str]) -> None:
        self.documents = documents
        self._squeezed: dict[str, Squeezed] = {}

    def on_line_ends(self, rows: pl.DataFrame, name: str) -> list[Note]:
        """For rows whose offsets no text can confirm."""
        doubtful = [name for name, text in self.documents.items() if isinstance(text, _WithReturns)]
        if rows.filter(
            pl.col("start").is_not_null(), pl.col("text").is_null(), pl.col("parent").is_in(doubtful)
        ).is_empty():
            return []
        text = f"The offsets of {name} are taken to count each CRLF line end of {listed(doubtful)} as one character."
        return [note("assumption", f"{text} If they count two, give the text beside them.")]

    def cut(self, rows: pl.DataFrame) -> pl.Series:
        """The text at each row's offsets, or null where there is none."""
        places = rows.select("parent", "start", "end").iter_rows()
        found = (
            text[start:end] if start is not None and end <= len(text := self.documents.get(parent, "")) else None
            for parent, start, end in places
        )
        return pl.Series(list(found), dtype=pl.String)

    def find(self, wanted: Iterable[str]) -> dict[str, list[Spot]]:
        """Where each text stands, whatever has become of its white space. It takes one pass over the documents."""
        by_anchor, found = defaultdict(list), dict[str, list[Spot]]()
        for text in set(wanted):
            if squeezed := Squeezed(text).text:
                by_anchor[squeezed[:ANCHOR]].append((text, squeezed))
            found[text] = []
        if not by_anchor:
            return found
        self._squeezed = self._squeezed or {name: Squeezed(text) for name, text in self.documents.items()}
        every = pl.Series([each.text for each in self._squeezed.values()], dtype=pl.String)
        starts = every.str.find_many(list(by_anchor), overlapping=True)
        sizes = sorted({len(each) for each in by_anchor})
        for (name, source), offsets in zip(self._squeezed.items(), starts, strict=True):
            for at in offsets.unique().sort().to_list():
                for text, squeezed in (
                    each
                    for size in sizes
                    if at + size <= len(source.text)
                    for each in by_anchor.get(source.text[at : at + size], ())
                ):
                    end = at + len(squeezed)
                    fits = source.text.startswith(squeezed, at) and (
                        len(squeezed) >= SHORT or source.is_whole_words(at, end)
                    )
                    if fits and len(found[text]) < MOST_PLACES:
                        found[text].append(
                            (name, int(source.origin[at]), int(source.origin[end - 1]) + 1, int(source.origin[end]))
                        )
        return found
