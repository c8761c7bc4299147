"""What was pooled."""

from typing import Any

import polars as pl

from searchjudge.display.result import Summary
from searchjudge.errors import counted


class Pooled(Summary):
    """`pairs` has query_id, doc_id and whatever text is known."""

    def __init__(
        self, pairs: pl.DataFrame, size: int, known: int, later: int, depth: int, output: Any, notes: list[str]
    ) -> None:
        self.pairs = pairs.rename({"query": "query_id", "doc": "doc_id"}).rename({"query_text": "query"})
        message = (
            f"{'Pooled' if output is None else 'Wrote'} {counted(len(pairs), 'pair')} for "
            f"{counted(pairs['query'].n_unique(), 'query')}"
            f"{f' to {output}' * (output is not None)}. The runs' top {depth} hold {size:,}"
            f"{f', of which {known:,} are judged or waiting already' * (known > 0)}."
            f"{f' {later:,} more will be chosen as people judge.' * (later > 0)}"
        )
        super().__init__(
            message, notes, output=output, pairs=len(pairs), pool=size, known=known, later=later, depth=depth
        )

    def __len__(self) -> int:
        return len(self.pairs)
