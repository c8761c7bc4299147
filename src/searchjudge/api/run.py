"""A run that is read once, to use in many calls."""

from collections.abc import Iterable
from typing import Self, Unpack

import polars as pl

from searchjudge.api.calls import public
from searchjudge.api.convert import convert
from searchjudge.api.keywords import Input, ReadingOptions
from searchjudge.api.shown import Summary
from searchjudge.choices import FileFormat
from searchjudge.data.headers import PUBLIC
from searchjudge.data.runs import HeldRun
from searchjudge.disk import FilePath
from searchjudge.errors import InputError, Note, listed, remedy
from searchjudge.formats.options import Options, Reading
from searchjudge.inputs.given import Loaded
from searchjudge.inputs.loading import load_runs
from searchjudge.results.result import places_of_queries


class Run(Loaded):
    """One system's ranked results, held in memory. It stands wherever a run does, and never changes.

    source: a file, a dict, a frame or records.
    name: what to call it or, where the source holds several runs, which one to take.
    options: see `ReadingOptions`.

    >>> run = sj.Run({"q1": {"a": 0.2, "b": 0.9}, "q2": {"c": 1}}, "bm25")
    >>> run.name, run.queries, len(run), run.top(1).rows()
    ('bm25', ['q1', 'q2'], 3, [('q1', 'b', 1, 0.9), ('q2', 'c', 1, 1.0)])
    >>> run.subset(["q2"]).to_dict(), run.to_frame().columns
    ({'q2': {'c': 1.0}}, ['query_id', 'doc_id', 'rank', 'score'])
    >>> run.save("bm25.run")
    Wrote 3 results to bm25.run.
    >>> sj.Run.load("bm25.run") == run
    True
    """

    @public
    def __init__(self, source: Input, name: str | None = None, **options: Unpack[ReadingOptions]) -> None:
        runs = _held(source, options)
        if len(runs) > 1 and name not in runs:
            raise InputError(
                f"There are several runs: {listed(runs, 9)}.",
                remedy("To pick one", name=None, choices=runs),
                kind="ambiguous",
            )
        self._run = runs.get(name or "") or next(iter(runs.values()))
        self._run.name = name or self._run.name
        self._read_with = {"order": options.get("order")}

    @classmethod
    @public
    def load(cls, path: FilePath, name: str | None = None, **options: Unpack[ReadingOptions]) -> Self:
        """Read a run in any format.

        path, name, options: as for `Run`.
        """
        return cls(path, name, **options)

    @classmethod
    def _of(cls, run: HeldRun, order: object) -> Self:
        made = cls.__new__(cls)
        made._run, made._read_with = run, {"order": order}
        return made

    def __searchjudge_input__(self) -> HeldRun:
        return self._run

    @property
    def name(self) -> str:
        """What results call it."""
        return self._run.name

    @property
    def notes(self) -> list[Note]:
        """What reading it brought to light."""
        return list(self._run.notes)

    @property
    def queries(self) -> list[str]:
        """The ids of the queries that it answers."""
        return [query for block in self._run.blocks for query in block.queries]

    def __len__(self) -> int:
        return sum(len(block.docs) for block in self._run.blocks)

    def __repr__(self) -> str:
        return f"<Run {self.name!r}: {len(self):,} results, {len(self.queries):,} queries>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Run) and self.name == other.name and self.to_frame().equals(other.to_frame())

    @public
    def top(self, depth: int | None = None) -> pl.DataFrame:
        """The first results of each query: query_id, doc_id, rank and score. The score is null if the run has none.

        depth: how many, or None for all.
        """
        rows = self._run.top(depth, copies=True).rename(PUBLIC)
        return rows if self._run.has_scores else rows.with_columns(score=pl.lit(None, pl.Float64))

    def to_frame(self) -> pl.DataFrame:
        """All results, as `top` gives them."""
        return self.top()

    def to_dict(self) -> dict[str, dict[str, float]]:
        """{query: {doc: score}}, best first. A run without scores gets ones that give its order."""
        rows = (
            self.top()
            .unique(["query_id", "doc_id"], keep="first", maintain_order=True)
            .group_by("query_id", maintain_order=True)
        )
        scores = (
            pl.col("score") if self._run.has_scores else (pl.col("rank").max() - pl.col("rank") + 1).cast(pl.Float64)
        )
        return {query: {} for query in self._run.empty} | {
            query: dict(zip(docs, values, strict=True))
            for query, docs, values in rows.agg("doc_id", scores).iter_rows()
        }

    @public
    def subset(self, queries: Iterable[str | int]) -> Self:
        """The run on fewer queries.

        queries: their ids.
        """
        known = pl.Series(list(dict.fromkeys(self.queries + self._run.empty)), dtype=pl.String)
        return self._of(HeldRun(self._run, known.gather(places_of_queries(known, queries))), self._read_with["order"])

    @public
    def save(self, path: FilePath, *, to: FileFormat | None = None, force: bool = False) -> Summary:
        """Write it to a file.

        path, to, force: as for `convert`.
        """
        return convert(self, path, kind="run", to=to, force=force)


def _held(source: Input, options: ReadingOptions) -> dict[str, HeldRun]:
    inputs = load_runs(source, Reading(Options(keeps_rows=True, **options)))
    runs = {run.name: HeldRun(run) for run in inputs.runs}
    for run in runs.values():
        run.notes += inputs.chunk_notes()
    return runs


@public
def read_runs(source: Input, **options: Unpack[ReadingOptions]) -> dict[str, Run]:
    """Read runs once, to use in many calls.

    source: a file, a folder, an object, a list of those, or {name: input}.
    options: see `ReadingOptions`.

    >>> sj.read_runs("examples/two-engines.csv")
    {'Google': <Run 'Google': 20 results, 2 queries>, 'Lycos': <Run 'Lycos': 20 results, 2 queries>}
    """
    return {name: Run._of(run, options.get("order")) for name, run in _held(source, options).items()}
