"""The scores of one run or several."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array
from searchjudge.data.judgments import Judgments
from searchjudge.display.result import Result
from searchjudge.display.views import Cell, Part, View, shown, span
from searchjudge.errors import InputError, counted, listed
from searchjudge.evaluation.scoring import Scored
from searchjudge.measures.names import parse
from searchjudge.measures.registry import Measure
from searchjudge.statistics.paired import within_range


@dataclass(repr=False, eq=False)
class Scores(Result):
    """For one run, `scores["AP"]` is the mean. For several, `scores["bm25"]` is that run's Scores."""

    judgments: Judgments
    measures: Sequence[Measure]
    scored: Sequence[Scored]
    explain: Callable[[Sequence[Scored]], list[str]]  # gives the notes, which are worked out only if asked for
    groups: Mapping[str, Array] | None = None  # each group's queries
    weights: Array | None = None
    show_queries: bool = False
    pool: Callable[[], list[Part]] = list

    @cached_property
    def notes(self) -> list[str]:  # type: ignore[override]
        return self.explain(self.scored)

    @property
    def runs(self) -> dict[str, "Scores"]:
        return {each.name: replace(self, scored=[each]) for each in self.scored}

    def keys(self) -> list[str]:
        """The measures of one run, or the names of several runs."""
        return [each.label for each in self.measures] if len(self.scored) == 1 else [each.name for each in self.scored]

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def items(self) -> list[tuple[str, Any]]:
        return [(key, self[key]) for key in self]

    def __getitem__(self, key: Any) -> Any:
        if len(self.scored) == 1 and (measure := self._measure(str(key))):
            return self._mean(measure, self.scored[0].values[measure.label])
        if key in self.runs:
            return self.runs[key]
        raise KeyError(f"{key!r} is not among {listed(self.keys(), 12)}.")

    def _measure(self, name: str) -> Measure | None:
        for each in self.measures:
            if each.label == name:
                return each
        try:
            return next((each for each in self.measures if each == parse(name)), None)
        except InputError:
            return None

    def _mean(self, measure: Measure, values: Array, queries: Array | None = None) -> float:
        if queries is None:
            return measure.summarise(values, self.weights)
        return measure.summarise(values[queries], None if self.weights is None else self.weights[queries])

    def _means(self, scored: Scored, queries: Array | None = None) -> dict[str, float]:
        return {each.label: self._mean(each, scored.values[each.label], queries) for each in self.measures}

    def _intervals(self, scored: Scored) -> dict[str, list[float]]:
        """For an estimate, the 95% interval of what the fully judged score would be."""
        found = {}
        for each in self.measures if scored.samples else ():
            assert scored.samples
            means = np.array([self._mean(each, values) for values in scored.samples[each.label]])
            centre, reach = self._mean(each, scored.values[each.label]), 1.96 * float(means.std())
            found[each.label] = within_range(
                [centre - reach, centre + reach] if np.ptp(means) else [centre] * 2, scored.values[each.label]
            ).tolist()
        return found

    def _one(self) -> Scored:
        if len(self.scored) > 1:
            raise InputError(f"These are the scores of several runs. Pick one first: {listed(self.keys())}.")
        return self.scored[0]

    @property
    def mean(self) -> dict[str, float]:
        """One run's mean on each measure."""
        return self._means(self._one())

    @property
    def intervals(self) -> dict[str, list[float]]:
        """With `unjudged="estimate"`, one run's 95% interval on each measure."""
        return self._intervals(self._one())

    @property
    def per_query(self) -> pl.DataFrame:
        """A row for each query, with `query_id` and a column for each measure; and `run`, if there are several."""
        return self._each_query() if len(self.scored) > 1 else self._each_query().drop("run")

    def _each_query(self) -> pl.DataFrame:
        queries = self.judgments.queries
        return pl.concat(pl.DataFrame({"run": each.name, "query_id": queries, **each.values}) for each in self.scored)

    @property
    def by_group(self) -> pl.DataFrame:
        """A row for each run and group of queries."""
        return pl.DataFrame(
            {"run": each.name, "group": name, "queries": len(queries), **self._means(each, queries)}
            for each in self.scored
            for name, queries in (self.groups or {}).items()
        )

    def to_frame(self) -> pl.DataFrame:
        if self.show_queries:
            return self._each_query()
        rows: list[dict[str, Any]] = [{"run": each.name, **self._means(each)} for each in self.scored]
        for row, each in zip(rows, self.scored, strict=True):
            for label, (low, high) in self._intervals(each).items():
                row |= {f"{label} estimate low": low, f"{label} estimate high": high}
        frames = [pl.DataFrame(rows), *([self.by_group] if self.groups else [])]
        frame = pl.concat(frames, how="diagonal")
        first = [name for name in ("run", "group", "queries") if name in frame.columns]
        return frame.select(*first, pl.exclude(first))

    def _data(self) -> dict[str, Any]:
        runs: dict[str, Any] = {}
        for each in self.scored:
            run: dict[str, Any] = {"mean": self._means(each)}
            runs[each.name] = run
            if each.samples:
                run |= {"estimate": True, "interval": self._intervals(each)}
            if self.groups:
                run["groups"] = {name: self._means(each, queries) for name, queries in self.groups.items()}
            if self.show_queries:
                rows = pl.DataFrame(each.values).iter_rows(named=True)
                run["per_query"] = dict(zip(self.judgments.queries.to_list(), rows, strict=True))
        return {"runs": runs, "queries": self.judgments.query_count}

    def parts(self, digits: int) -> list[Part]:
        labels = [each.label for each in self.measures]
        places = [0 if each.definition.summary == "sum" else digits for each in self.measures]

        def cells(values: Any) -> list[str]:
            return list(map(shown, values, places))

        means = [self._means(each) for each in self.scored]
        best = {
            each.label: max(mean[each.label] for mean in means)
            for each in self.measures
            if each.definition.shape != "fixed" and not each.definition.lower_is_better
        }
        rows: list[list[str | Cell]] = []
        for each, mean in zip(self.scored, means, strict=True):
            limits = self._intervals(each)
            texts = [
                f"~{text} ({span(limits[label], digits, False)})" if limits and np.ptp(limits[label]) else text
                for label, text in zip(labels, cells(mean.values()), strict=True)
            ]
            bold = [len(means) > 1 and mean[label] == best.get(label) for label in labels]
            rows.append([each.name, *map(Cell, texts, bold)])
        caption = (
            f"{'Mean' if self.weights is None else 'Weighted mean'} of {counted(self.judgments.query_count, 'query')}."
        )
        if self.scored[0].samples:
            caption += " ~ marks an estimate, with the 95% interval of what full judging would give."
        parts: list[Part] = [View("", ["run", *labels], rows, caption=caption)]
        if self.groups:
            grouped = [
                [run, name, f"{count:,}", *cells(values)] for run, name, count, *values in self.by_group.iter_rows()
            ]
            parts.append(View("By group", ["run", "group", "queries", *labels], grouped, left=2))
        if self.show_queries:
            each_query = [[run, query, *cells(values)] for run, query, *values in self.to_frame().iter_rows()]
            parts.append(View("By query", ["run", "query", *labels], each_query, left=2))
        return parts + self.pool()
