"""What some files hold, how they will be read, and what is wrong with them."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from searchjudge.errors import Note
from searchjudge.results.result import Result


@dataclass(frozen=True)
class InspectedFile:
    """`problems` stop a command or change its numbers. `notes` say what was assumed."""

    file: str
    kind: str | None = None
    format: str | None = None
    columns: dict[str, str] = field(default_factory=dict)  # the header, or the number, of each role
    rows: int | None = None
    queries: int | None = None
    runs: list[str] = field(default_factory=list)
    problems: list[Note] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)


@dataclass(frozen=True, eq=False, repr=False)
class Inspection(Result):
    files: list[InspectedFile]

    def _answer(self) -> dict[str, Any]:
        texts = ({name: list(map(str, getattr(each, name))) for name in ("problems", "notes")} for each in self.files)
        return {"files": [vars(each) | own for each, own in zip(self.files, texts, strict=True)]}

    def _frame(self) -> pl.DataFrame:
        names = ("file", "kind", "format", "rows", "queries")
        rows = (
            {name: getattr(each, name) for name in names} | {"problems": " ".join(each.problems)} for each in self.files
        )
        return pl.DataFrame(rows, infer_schema_length=None)
