"""A measure as a result knows it: how its values become one figure, and which figure is best."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from searchjudge.data.arrays import Array

Averaging = Literal["mean", "sum", "geometric"]


@dataclass(frozen=True)
class Column:
    """`label` is the name as it was typed, and `key` is the same for every spelling."""

    label: str
    key: str
    summary: Averaging
    lower_is_better: bool
    rates_runs: bool  # a count of results, or the share that is judged, says nothing of which run is better

    def summarise(self, values: Array, weights: Array | None = None) -> float:
        if len(values) == 1 and self.summary != "geometric":
            return float(values[0])
        return float(self.summarise_rows(values, weights))

    def summarise_rows(self, values: Array, weights: Array | None = None) -> Array:
        """One figure for the queries along the last axis. Sums run in query order, as trec_eval's do."""
        if self.summary == "sum":
            return np.add.accumulate(values.T)[-1]
        if self.summary == "geometric":
            values = np.log(np.maximum(values, 1e-5))
        total = np.add.accumulate((values if weights is None else values * weights).T)[-1]
        mean = total / (values.shape[-1] if weights is None else weights.sum())
        return np.exp(mean) if self.summary == "geometric" else mean

    def merit(self, figures: Array) -> Array:
        """The figures, turned so that more is better."""
        return -figures if self.lower_is_better else figures

    def best_first(self, figures: Array) -> Array:
        return (-self.merit(figures)).argsort(kind="stable")

    def places(self, figures: Array) -> Array:
        """Each run's place, from 1. Figures that differ only by rounding error share one."""
        merit = self.merit(figures)
        return 1 + (merit[None, :] > merit[:, None] + 1e-12).sum(axis=1)
