"""How far the long steps have got. Work only counts here; whoever wants to show that comes and looks."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(eq=False)
class Step:
    what: str
    total: int | None = None
    done: int = 0

    def reach(self, done: int, total: int) -> None:
        self.done, self.total = done, total


_under_way: list[Step] = []


def outermost() -> Step | None:
    return next(iter(_under_way[:1]), None)


@contextmanager
def step(what: str, total: int | None = None) -> Iterator[Step]:
    _under_way.append(begun := Step(what, total))
    try:
        yield begun
    finally:
        _under_way.remove(begun)


def counting(what: str, items: Iterable[T], total: int) -> Iterable[T]:
    """The same items. A single one is no step, so that any within it shows."""

    def each() -> Iterator[T]:
        with step(what, total) as counted:
            for item in items:
                yield item
                counted.done += 1

    return each() if total > 1 else items
