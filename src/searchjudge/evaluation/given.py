"""A contest of values that were computed elsewhere. There are no rankings behind them, and nothing is unjudged."""

from collections.abc import Mapping, Sequence
from typing import NoReturn

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array
from searchjudge.data.judgments import Judgments
from searchjudge.data.runs import TableRun
from searchjudge.errors import Note
from searchjudge.evaluation.contest import Contest
from searchjudge.measures.registry import Definition, Measure
from searchjudge.ranking.hits import Hits

_NO_RESULTS = pl.DataFrame(schema={"query": pl.String, "doc": pl.String, "rank": pl.Int64})


def _given(hits: Hits) -> NoReturn:
    """It was computed elsewhere, and higher is taken as better."""
    raise NotImplementedError


class GivenContest(Contest):
    def __init__(
        self, queries: Judgments, names: Sequence[str], values: Mapping[str, Array], weights: Array | None
    ) -> None:
        definitions = (Definition(label, _given, {}, "k", "mean", None, False, False, False, ()) for label in values)
        self.measures = [Measure.of(each, {}, each.name) for each in definitions]
        self.judgments, self.labels, self.weights, self.average = queries, None, weights, False
        self._depths = {}
        self.names, self.runs = list(names), [TableRun.ranked(name, _NO_RESULTS) for name in names]
        self.values, self.measured, self.holes, self.estimate, self._differences = dict(values), [], {}, None, {}

    @property
    def notes(self) -> list[Note]:
        return []

    def identical(self, measure: Measure) -> Array:
        """Equal values may come from different answers, so they prove no more than their number does."""
        return np.zeros(self.judgments.query_count, bool)
