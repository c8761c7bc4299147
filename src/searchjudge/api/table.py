"""What are precision and recall at each rank?"""

from collections.abc import Iterable
from typing import Unpack

import polars as pl

from searchjudge.api.calls import public
from searchjudge.api.keywords import Input, JudgmentOptions
from searchjudge.api.shown import Result, shown_as
from searchjudge.errors import Voice
from searchjudge.evaluation.scores import checked_cutoffs, find_hits, table_of
from searchjudge.formats.options import Options, Reading
from searchjudge.inputs.loading import load
from searchjudge.render.ranks import table_parts
from searchjudge.render.views import Part
from searchjudge.results import ranks


class RankTable(Result, ranks.RankTable):
    """Precision, recall and F of each run and query, at each rank or at chosen cutoffs.

    >>> sj.table("examples/two-engines.csv", at=5).subset(["q2"]).rows.select("run", "query_id", "precision").rows()
    [('Google', 'q2', 0.8), ('Lycos', 'q2', 0.6)]
    """

    _digits = 2

    def _parts(self, digits: int, voice: Voice) -> list[Part]:
        return table_parts(self, digits)

    def _csv_frame(self) -> pl.DataFrame:
        return self.to_frame().rename({"query_id": "query"})  # as in JSON


@public
def table(
    judgments: Input,
    runs: Input | None = None,
    *,
    at: Iterable[int] | int | None = None,
    rel: float = 1,
    **options: Unpack[JudgmentOptions],
) -> RankTable:
    """Precision, recall and F at each rank, for each run and query.

    judgments, runs: as for `evaluate`.
    at: only these cutoffs.
    rel: the least grade that is relevant.
    options: see `JudgmentOptions`.

    >>> sj.table({"q": ["a", "c"]}, {"q": ["a", "b", "c"]}).rows["recall"].to_list()
    [0.5, 0.5, 1.0]
    """
    cutoffs, inputs = checked_cutoffs(at), load(judgments, runs, Reading(Options(**options)))
    hits, notes = find_hits(inputs.judgments, inputs.runs, rel)
    return shown_as(RankTable, table_of(inputs.judgments, hits, cutoffs), inputs.notes(), notes)
