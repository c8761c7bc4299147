"""What all results share, and the plainest one."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array
from searchjudge.data.runs import id_series
from searchjudge.errors import InputError, Note, listed, quoted
from searchjudge.forks import refuse_fork
from searchjudge.results import codec

VERSION = 1


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    notes: list[Note] = field(default_factory=list, kw_only=True)
    _files: tuple[str, ...] = field(default=(), kw_only=True, metadata=codec.LOCAL)  # which it must not overwrite

    def _answer(self) -> dict[str, Any]:
        raise NotImplementedError

    def _frame(self) -> pl.DataFrame:
        raise NotImplementedError

    def to_frame(self) -> pl.DataFrame:
        """The main table as a Polars frame, at full precision."""
        refuse_fork()
        return self._frame()

    def to_dict(self, *, state: bool = True) -> dict[str, Any]:
        """The keys that the command line prints as JSON.

        state: also give, under that key, all that `from_dict` needs.
        """
        refuse_fork()
        notes = {"notes": list(map(str, self.notes)), "note_details": codec.encode(self.notes)}
        data = self._answer() | notes | {"type": type(self).__name__, "version": VERSION}
        # As text, since a store that sorts the keys would put the runs in another order.
        return data | {"state": json.dumps(codec.encode(self), ensure_ascii=False)} if state else data

    @classmethod
    def from_dict(cls, data: Mapping[str, object]) -> Self:
        """The result again.

        data: what `to_dict` gave, as it is or after a trip through JSON.
        """
        refuse_fork()
        if not isinstance(data, Mapping) or data.get("type") != cls.__name__:
            raise InputError(f"This is not what {cls.__name__}.save or {cls.__name__}.to_dict gives.")
        if "state" not in data:
            raise InputError(f"This {cls.__name__} lacks its state. Make it with save, or with to_dict(state=True).")
        if data.get("version") != VERSION:
            raise InputError(
                f"This result has format version {quoted(data.get('version'))}, but this searchjudge knows only "
                f"{VERSION}. Upgrade searchjudge to open it.",
                kind="unreadable",
            )
        try:
            return codec.decode(cls, json.loads(str(data["state"])))
        except (AttributeError, LookupError, TypeError, ValueError, pl.exceptions.PolarsError):
            raise InputError(f"The state of this {cls.__name__} is damaged.", kind="unreadable") from None

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and codec.encode(self) == codec.encode(other)


@dataclass(frozen=True, eq=False, repr=False)
class Summary(Result):
    """A few named figures and a sentence about them, as when a file was written."""

    message: str
    figures: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        return self.figures[name]

    def _answer(self) -> dict[str, Any]:
        return dict(self.figures)

    def _frame(self) -> pl.DataFrame:
        return pl.DataFrame([{name: each for name, each in self.figures.items() if not isinstance(each, list | dict)}])


def places_of_queries(known: pl.Series, wanted: Iterable[str | int] | str) -> Array:
    """Where the wanted queries stand among the known ones, in the order of the known."""
    refuse_fork()
    ids = id_series([wanted] if isinstance(wanted, str | int) else list(wanted))
    unknown = ids.filter(~ids.is_in(known.implode()))
    if len(unknown) or ids.is_empty():
        problem = f"There is no query {listed(unknown)}" if len(unknown) else "Name at least one query"
        raise InputError(f"{problem}. There are {listed(known)}.", kind="mismatch")
    return np.flatnonzero(known.is_in(ids.implode()).to_numpy())
