"""The scores of one run or several."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array
from searchjudge.data.headers import PUBLIC
from searchjudge.errors import InputError, listed
from searchjudge.forks import refuse_fork
from searchjudge.measures.column import Column
from searchjudge.measures.names import parse
from searchjudge.results.ranks import FoundBy
from searchjudge.results.result import Result, places_of_queries


@dataclass(frozen=True, eq=False, repr=False)
class Scores(Result):
    queries: pl.Series
    columns: list[Column]
    values: dict[str, dict[str, Array]]  # for each run and measure, (queries,)
    estimates: dict[str, dict[str, list[float]]] | None = None  # for each run and measure, the 95% interval
    groups: dict[str, Array] | None = None  # the places of each group's queries
    weights: Array | None = None
    pool: FoundBy | None = None
    show_queries: bool = False
    to_judge: pl.DataFrame | None = None  # with estimates: query and doc
    next_round: int = 0

    @property
    def todo(self) -> pl.DataFrame:
        """With estimates, the pairs in the order to judge them: query_id and doc_id. Judge `next_round` or more."""
        refuse_fork()
        return (
            pl.DataFrame(schema=dict.fromkeys(PUBLIC.values(), pl.String))
            if self.to_judge is None
            else self.to_judge.rename(PUBLIC)
        )

    @property
    def runs(self) -> dict[str, Self]:
        """Each run's scores by themselves."""
        return {name: self._of_run(name) for name in self.values}

    def _of_run(self, name: str) -> Self:
        return replace(
            self,
            values={name: self.values[name]},
            estimates=self.estimates and {name: self.estimates[name]},
            notes=[note for note in self.notes if note.message.run in (None, name)],
        )

    def keys(self) -> list[str]:
        """The names of the runs."""
        return list(self.values)

    def items(self) -> list[tuple[str, Self]]:
        """Each run's name with its scores."""
        return list(self.runs.items())

    def __iter__(self) -> Iterator[str]:
        return iter(self.values)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, key: str | tuple[str, str]) -> Any:
        run, measure = key if isinstance(key, tuple) else (None, key)
        if run is None and len(self) == 1:
            (run,) = self.values
        if run in self.values and (column := self._column(str(measure))):
            return column.summarise(self.values[run][column.label], self.weights)
        if isinstance(key, str) and key in self.values:
            return self._of_run(key)
        labels = listed((each.label for each in self.columns), 12)
        raise KeyError(f"There is no {key!r}. Pick a run of {listed(self.values, 12)}, and then one of {labels}.")

    def _column(self, name: str) -> Column | None:
        if found := next((each for each in self.columns if each.label == name), None):
            return found
        try:
            key = parse(name).column.key
        except InputError:
            return None
        return next((each for each in self.columns if each.key == key), None)

    def _means(self, name: str, queries: Array | None = None) -> dict[str, float]:
        values, weights = self.values[name], self.weights
        if queries is not None:
            values, weights = (
                {label: each[queries] for label, each in values.items()},
                None if weights is None else weights[queries],
            )
        return {each.label: each.summarise(values[each.label], weights) for each in self.columns}

    def _only_run(self) -> str:
        if len(self) > 1:
            raise InputError(f"These are the scores of several runs. Pick one first: {listed(self)}.", kind="ambiguous")
        return next(iter(self.values))

    @property
    def means(self) -> dict[str, dict[str, float]]:
        """For each run, its mean on each measure."""
        return {name: self._means(name) for name in self.values}

    @property
    def mean(self) -> dict[str, float]:
        """The only run's mean on each measure."""
        return self._means(self._only_run())

    @property
    def intervals(self) -> dict[str, list[float]]:
        """With `unjudged="estimate"`, the only run's 95% interval on each measure."""
        return dict(self.estimates[self._only_run()]) if self.estimates else {}

    @property
    def best(self) -> dict[str, list[str]]:
        """For each measure on which one run can be better than another, the runs that share first place."""
        means, found = self.means, {}
        for column in (each for each in self.columns if each.rates_runs):
            places = column.places(np.array([own[column.label] for own in means.values()]))
            found[column.label] = [name for name, place in zip(means, places, strict=True) if place == 1]
        return found

    @property
    def per_query(self) -> pl.DataFrame:
        """A row for each query, with `query_id` and a column for each measure; and `run`, if there are several."""
        return self._each_query() if len(self) > 1 else self._each_query().drop("run")

    def _each_query(self) -> pl.DataFrame:
        refuse_fork()
        return pl.concat(
            pl.DataFrame({"run": name, "query_id": self.queries, **own}) for name, own in self.values.items()
        )

    @property
    def by_group(self) -> pl.DataFrame:
        """A row for each run and group of queries."""
        return pl.DataFrame(
            {"run": name, "group": group, "queries": len(queries), **self._means(name, queries)}
            for name in self.values
            for group, queries in (self.groups or {}).items()
        )

    def subset(self, queries: Iterable[str | int]) -> Self:
        """The scores on fewer queries, with the means over those. The notes are still about all of them.

        queries: their ids.
        """
        if self.estimates:
            raise InputError("An estimate's interval is for all its queries. Take a subset of the judgments instead.")
        kept = places_of_queries(self.queries, queries)
        if self.weights is not None and not self.weights[kept].any():
            raise InputError("These queries all have a weight of 0, so they have no mean.")
        groups = {name: np.flatnonzero(np.isin(kept, own)) for name, own in (self.groups or {}).items()}
        return replace(
            self,
            queries=self.queries.gather(kept),
            values={name: {label: each[kept] for label, each in own.items()} for name, own in self.values.items()},
            groups={name: own for name, own in groups.items() if len(own)} or None,
            weights=None if self.weights is None else self.weights[kept],
            pool=self.pool and self.pool.only(self.queries.gather(kept)),
        )

    def _frame(self) -> pl.DataFrame:
        if self.show_queries:
            return self._each_query()
        rows: dict[str, dict[str, Any]] = {name: {"run": name, **own} for name, own in self.means.items()}
        for name, intervals in (self.estimates or {}).items():
            for label, (low, high) in intervals.items():
                rows[name] |= {f"{label} estimate low": low, f"{label} estimate high": high}
        frame = pl.DataFrame(list(rows.values()))
        if not self.groups:
            return frame
        first = ["run", "group", "queries"]
        return pl.concat([frame, self.by_group], how="diagonal").select(*first, pl.exclude(first))

    def _answer(self) -> dict[str, Any]:
        runs: dict[str, dict[str, Any]] = {name: {"mean": own} for name, own in self.means.items()}
        for name, run in runs.items():
            if self.estimates:
                run |= {"estimate": True, "interval": self.estimates[name]}
            if self.groups:
                run["groups"] = {group: self._means(name, queries) for group, queries in self.groups.items()}
            if self.show_queries:
                rows = pl.DataFrame(self.values[name]).iter_rows(named=True)
                run["per_query"] = dict(zip(self.queries.to_list(), rows, strict=True))
        return {"runs": runs, "queries": len(self.queries)}
