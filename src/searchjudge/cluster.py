"""Scoring runs that lie in shards, on a Dask cluster or here. Only per-query results come back from a worker."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from operator import getitem
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array, stretches
from searchjudge.data.judgments import Judgments
from searchjudge.data.runs import Block, Run, TableRun
from searchjudge.errors import InputError, Place, listed
from searchjudge.evaluation.scoring import MeasuredRun
from searchjudge.formats.files import files_in, is_path, stem
from searchjudge.formats.options import Options, Reading
from searchjudge.inputs.dataset import Dataset
from searchjudge.inputs.loading import Inputs, with_runs
from searchjudge.inputs.scope import scoped
from searchjudge.measures.registry import Measure
from searchjudge.ranking.join import Found, assemble, finder

HERE = "here"
REGROUPED_ROWS = 4_000_000  # the rows of split queries are gathered in parts of about this size


@dataclass
class _Job:
    dataset: Dataset
    measures: Sequence[Measure]
    options: Options
    matched_columns: set[str]
    average: bool

    @property
    def judgments(self) -> Judgments:
        return self.dataset.judgments

    def run(self, path: str) -> Run:
        run, *others = with_runs(self.dataset, path, Reading(self.options, self.matched_columns)).runs
        if others:
            raise InputError(f"{path} holds several runs. A shard holds part of one.", place=Place(str(path)))
        return run


@dataclass
class _Part:
    """The judged queries that a shard holds, their values, and hashes of its unjudged ones."""

    places: Array
    lengths: Array
    values: Array
    unjudged: Array
    repeats: int
    found: int
    can_split: bool
    empty: list[str]


def _score(job: _Job, run: Run) -> tuple[_Part, Run]:
    """The scores, and the run's first and last query, which are the ones that cutting a file into shards splits."""
    find = finder(job.judgments)

    def work(block: Block) -> tuple[Found, Array, list[pl.DataFrame]]:
        found, count = find(block), len(block.queries)
        ends = [_rows(block, np.arange(count) == at) for at in (0, count - 1)]
        return found, block.queries.filter(found.places < 0).hash().to_numpy(), ends

    findings, unjudged, ends = zip(*run.scan(work), strict=True)
    joined = assemble(job.judgments, list(findings), average=job.average)
    ranked, places = joined.ranked, joined.ranked.retrieved.nonzero()[0]
    values, lengths = np.array([each(ranked)[places] for each in job.measures]), ranked.retrieved[places]
    part = _Part(
        places,
        lengths,
        values,
        np.concatenate(unjudged),
        joined.repeats,
        len(ranked.row),
        not run.by_position,
        run.empty,
    )
    return part, TableRun("ends", *TableRun.parts_of(pl.concat([ends[0][0], ends[-1][1]])))


def _rows(block: Block, chosen: Array) -> pl.DataFrame:
    """The chosen queries' rows, copied so that they keep no block in memory."""
    part = block.only(block.queries.filter(chosen))
    queries = part.queries.gather(np.arange(len(part.queries)).repeat(np.diff(part.starts)))
    return pl.DataFrame({"query": queries, "doc": part.docs, "score": part.scores})


def _score_shard(job: _Job, path: str) -> tuple[_Part, Run]:
    return _score(job, job.run(path))


def _split_rows(job: _Job, path: str, scored: tuple[_Part, Run], part_of: Array, parts: int) -> list[pl.DataFrame]:
    """A shard's rows for the split queries, dealt into parts. It is read again only if more than its ends are split."""
    (part, ends), place_of = scored, job.judgments.place_of
    enough = np.isin(part.places[part_of[part.places] >= 0], place_of(ends.answered())).all()
    frame = pl.concat(
        (ends if enough else job.run(path)).scan(lambda block: _rows(block, part_of[place_of(block.queries)] >= 0))
    )
    queries, starts = stretches(frame["query"])
    found = frame.with_columns(part=part_of[place_of(queries)].repeat(np.diff(starts))).partition_by(
        "part", as_dict=True, include_key=False
    )
    return [found.get((at,), frame.clear()) for at in range(parts)]


def _score_regrouped(job: _Job, *frames: pl.DataFrame) -> _Part:
    return _score(job, TableRun("regrouped", *TableRun.parts_of(pl.concat(frames))))[0]


def _same(value: Any) -> Any:
    return value


class _Here:
    """As much of a Dask client as is used below, for one machine."""

    def submit(self, function: Callable[..., Any], *arguments: Any, pure: bool) -> Any:
        return function(*arguments)

    gather = staticmethod(_same)


@contextmanager
def _client(cluster: Any) -> Iterator[Any]:
    if not isinstance(cluster, str) or cluster == HERE:
        yield _Here() if isinstance(cluster, str) else cluster
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("needs Dask. Install searchjudge with its cluster extra.", subject="cluster") from None
    try:
        client = Client(cluster, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach the scheduler at {cluster}: {error}", kind="service") from None
    with client:
        yield client


def measure_shards(
    cluster: object, inputs: Inputs, runs: Any, measures: Sequence[Measure], *, over: object, average: bool
) -> tuple[Inputs, list[MeasuredRun]]:
    """With the queries that count. Each run is a file, or a folder of shards, that every worker can read."""
    paths = (
        list(runs.values()) if isinstance(runs, Mapping) else list(runs) if isinstance(runs, list | tuple) else [runs]
    )
    if not paths or not all(map(is_path, paths)):
        raise InputError("On a cluster, give each run as a file or a folder of shards.")
    names = list(map(str, runs)) if isinstance(runs, Mapping) else [stem(str(Path(path))) for path in paths]
    names = names if len(set(names)) == len(names) else list(map(str, paths))
    judgments = inputs.judgments.with_queries(over) if isinstance(over, list) else inputs.judgments
    dataset = Dataset(replace(judgments, details=None), chunks=inputs.dataset.chunks)
    job = _Job(
        dataset, measures, replace(inputs.reading.options, model_labels=None), inputs.reading.matched_columns, average
    )
    # This also fills the measures' caches, which must not change while a worker sends the job on to another.
    if_missing = _if_missing(job.judgments, measures)
    with _client(cluster) as client:
        shared = client.submit(_same, job, pure=False)  # as a task, it is made again if its worker dies
        scored = [_score_run(client, shared, job, if_missing, *each) for each in zip(names, paths, strict=True)]
    outlines = [_outline(run, judgments, empty) for run, empty in scored]
    counted = scoped(inputs.judgments, outlines, over, inputs.reading)
    places, if_missing = judgments.place_of(counted.queries), _if_missing(counted, measures)
    for run, _ in scored:
        run.values = {
            label: np.where(places >= 0, values[places], missing)
            for (label, values), missing in zip(run.values.items(), if_missing, strict=True)
        }
        retrieved = np.append(run.retrieved, 0)[places]
        run.unjudged_queries += int(np.count_nonzero(run.retrieved) - np.count_nonzero(retrieved))
        run.retrieved = retrieved
    return replace(inputs, dataset=replace(inputs.dataset, judgments=counted)), [run for run, _ in scored]


def _if_missing(judgments: Judgments, measures: Sequence[Measure]) -> Array:
    """(measures, queries): the values of a run with no results."""
    nothing = np.zeros(0, np.int64)
    ranked = assemble(judgments, [Found(nothing, nothing, nothing, nothing, None)]).ranked
    return np.array([each(ranked) for each in measures])


def _outline(run: MeasuredRun, judgments: Judgments, empty: list[str]) -> Run:
    """A run that only says which queries were answered, and which found nothing."""
    answered = judgments.queries.filter(run.retrieved > 0)
    outline = TableRun(run.name, answered, np.arange(len(answered) + 1), answered, np.zeros(len(answered)))
    outline.empty = empty
    return outline


def _score_run(
    client: Any, shared: Any, job: _Job, if_missing: Array, name: str, path: Any
) -> tuple[MeasuredRun, list[str]]:
    """And the queries for which it found nothing."""
    judgments = job.judgments
    shards = [os.path.abspath(each) for each in (files_in(path) if os.path.isdir(path) else [path])]
    scored = {shard: client.submit(_score_shard, shared, shard, pure=False) for shard in shards}
    parts: list[_Part] = client.gather([client.submit(getitem, each, 0, pure=False) for each in scored.values()])
    places = np.concatenate([part.places for part in parts])
    if not len(places):
        raise InputError(
            f"{name} has no query in common with the judgments, which have {listed(judgments.queries)}.",
            kind="mismatch",
            place=Place(name),
        )
    split = np.bincount(places, minlength=judgments.query_count) > 1
    if split.any():
        holders = [(shard, part) for shard, part in zip(shards, parts, strict=True) if split[part.places].any()]
        if not all(part.can_split for _, part in holders):
            raise InputError(
                f"the query {listed(judgments.queries.filter(split), 1)} is in several shards, and there is "
                "no rank or score to merge them by.",
                place=Place(name),
            )
        rows = np.bincount(places, np.concatenate([part.lengths for part in parts]), judgments.query_count)
        numbers, part_of = np.unique(rows[split].cumsum() // REGROUPED_ROWS, return_inverse=True)
        plan = np.full(judgments.query_count + 1, -1)  # the spare last entry is for unjudged queries
        plan[split.nonzero()[0]] = part_of
        planned = client.submit(_same, plan, pure=False)
        dealt = [
            client.submit(_split_rows, shared, shard, scored[shard], planned, len(numbers), pure=False)
            for shard, _ in holders
        ]
        pieces = ([client.submit(getitem, each, at, pure=False) for each in dealt] for at in range(len(numbers)))
        regrouped = [client.submit(_score_regrouped, shared, *each, pure=False) for each in pieces]
        del dealt
        parts += client.gather(regrouped)

    values, retrieved = if_missing.copy(), np.zeros(judgments.query_count, np.int64)
    for part in parts:  # the regrouped parts come last, and replace what single shards made of the split queries
        values[:, part.places], retrieved[part.places] = part.values, part.lengths
    unjudged = len(np.unique(np.concatenate([part.unjudged for part in parts])))
    labelled = dict(zip((each.label for each in job.measures), values, strict=True))
    repeats, found = sum(part.repeats for part in parts), any(part.found for part in parts)
    empty = [query for part in parts for query in part.empty]
    return MeasuredRun(name, labelled, retrieved, unjudged, repeats, not found), empty
