"""Matching text to text, whatever has become of its white space."""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from searchjudge.data.arrays import Array

LEAST_OVERLAP = 16  # fewer characters than this could be shared by chance
SHORT = LEAST_OVERLAP  # a shorter passage must be found as whole words
_ACCENTS = range(0x300, 0x370)
_IS_SPACE = np.array([chr(code).isspace() or code in _ACCENTS for code in range(0x3002)])
_PLAIN = (
    {code: unicodedata.normalize("NFD", chr(code))[0] for code in (*range(0xC0, 0x500), *range(0x1E00, 0x2000))}
    | dict.fromkeys(_ACCENTS, "")
    | dict.fromkeys(range(0x2010, 0x2016), "-")
    | dict.fromkeys((0x2018, 0x2019), "'")
    | dict.fromkeys((0x201C, 0x201D), '"')
)


class Squeezed:
    """A text without its white space and accents, and with plain quotation marks and dashes."""

    def __init__(self, text: str) -> None:
        self.original, self.text = text, "".join((text if text.isascii() else text.translate(_PLAIN)).split())

    @cached_property
    def origin(self) -> Array:
        """Where each character stood in the original, and then the original's length."""
        codes = np.frombuffer(self.original.encode("utf-32-le", "replace"), np.uint32)
        return np.append(np.flatnonzero(~_IS_SPACE.take(codes, mode="clip")), len(codes))

    def is_whole_words(self, start: int, end: int) -> bool:
        first, last = self.origin[start], self.origin[end - 1]
        edges = self.original[max(first - 1, 0) : first + 1], self.original[last : last + 2]
        return not any(len(each) == 2 and each.isalnum() and each.isascii() for each in edges)

    def places_of(self, part: str) -> Iterator[int]:
        at = self.text.find(part)
        while at >= 0:
            if len(part) >= SHORT or self.is_whole_words(at, at + len(part)):
                yield at
            at = self.text.find(part, at + 1)


def _shared(first: str, second: str, least: int) -> int:
    """The most characters, if at least so many, that end the first text and start the second."""
    at = first.find(second[:least], max(len(first) - len(second), 0))
    while at >= 0 and not second.startswith(first[at:]):
        at = first.find(second[:least], at + 1)
    return len(first) - at if at >= 0 else 0


def _overlaps(passage: Squeezed, chunk: Squeezed, head: int, tail: int) -> Iterator[tuple[int, int, int]]:
    """From and to in the passage, and from in the chunk. `head` and `tail` are the least that count at its two ends."""
    whole, part = passage.text, chunk.text
    inside = whole.find(part) if len(part) >= min(head, tail) else -1
    if (at := next(chunk.places_of(whole), None)) is not None:
        yield 0, len(whole), at
    elif inside >= 0 and (len(part) >= SHORT or passage.is_whole_words(inside, inside + len(part))):
        yield inside, inside + len(part), 0
    else:
        if size := _shared(part, whole, head):
            yield 0, size, len(part) - size
        if size := _shared(whole, part, tail):
            yield len(whole) - size, len(whole), 0


def matches(passage: Squeezed, chunks: Sequence[Squeezed]) -> Iterator[tuple[int, int, int, int]]:
    """For each overlap: which chunk, from and to in the passage, and from in the chunk, all in the originals.

    A few characters count only where they are all that the other chunks leave of a passage's start or end.
    """

    def found(head: int, tail: int) -> list[tuple[int, int, int, int]]:
        return [
            (at, *each)
            for at, chunk in enumerate(chunks)
            if chunk.text
            for each in _overlaps(passage, chunk, head, tail)
        ]

    size = len(passage.text)
    overlaps = found(LEAST_OVERLAP, LEAST_OVERLAP) if size else []
    if overlaps:
        left = min(each[1] for each in overlaps), size - max(each[2] for each in overlaps)
        if any(0 < each < LEAST_OVERLAP for each in left):
            overlaps = found(*(min(each or LEAST_OVERLAP, LEAST_OVERLAP) for each in left))
    for at, start, end, offset in overlaps:  # the white space after a chunk goes with it, so that the next one meets it
        yield at, int(passage.origin[start]) if start else 0, int(passage.origin[end]), int(chunks[at].origin[offset])
