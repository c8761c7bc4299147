"""The judgments and runs of one call, read so that their ids meet."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array, starts_of
from searchjudge.data.index import encode
from searchjudge.data.judgments import Judgments
from searchjudge.data.merging import PAIR, merge
from searchjudge.data.runs import Respell, RespelledRun, Run, id_text
from searchjudge.errors import InputError, counted, listed, quoted
from searchjudge.formats import columns, load, objects, spelling, texts, values
from searchjudge.formats.files import files_in, is_path, stem
from searchjudge.formats.layouts import SWAPPED
from searchjudge.formats.options import Options, Reading
from searchjudge.formats.table_runs import runs_in
from searchjudge.formats.tables import EXTRA, Table
from searchjudge.ranking.join import Joined, join

if TYPE_CHECKING:
    from searchjudge.study.store import Study

ANY_MODEL = "any"


def read_judgments(source: Any, **options: Unpack[Options]) -> Judgments:
    """Read judgments once, from a path, an object or a list of them, to use in many calls."""
    inputs = Inputs(source, Reading(**options))
    inputs.check_columns()
    return inputs.judgments


def read_runs(source: Any, **options: Unpack[Options]) -> dict[str, Run]:
    """The runs in a file, a folder or an object, by name. `run.top(k)` gives a run's results as a data frame."""
    inputs = Inputs(None, Reading(**options))
    return {run.name: run for run in inputs.runs(source)}


def several(given: Any) -> list[Any]:
    """The inputs in a list of them or in a folder; or else the one input."""
    if isinstance(given, list | tuple) and given and all(map(is_whole, given)):
        return [each for item in given for each in several(item)]
    return list(files_in(given)) if is_path(given) and os.path.isdir(given) else [given]


def is_whole(item: Any) -> bool:
    """Whether an item is a whole input, and not one query's entry or one record."""
    if isinstance(item, Mapping):
        first = next(iter(item.values()), None)
        return isinstance(first, Mapping | list | tuple | set | np.ndarray) and not columns.is_header(
            list(map(str, item)), Reading()
        )
    return (
        load.is_file(item)
        or isinstance(item, Run | Judgments)
        or objects.is_frame(item)
        or getattr(item, "ndim", 0) == 2
    )


def _is_named_run(item: Any) -> bool:
    """In a dict, text is a run's path if it looks like one, and else a query's only result."""
    if isinstance(item, str):
        return os.path.exists(item) or (stem(item) != item and "://" not in item) or item == "-"
    return is_whole(item)


def is_study(given: Any, reading: Reading) -> bool:
    return load.is_file(given) and load.source_of(given, reading).binary == "study"


def studies_in(given: Any, reading: Reading) -> Iterator["Study"]:
    """Each study among the inputs, open until the next is asked for."""
    for each in several(given):
        if is_study(each, reading):
            from searchjudge.study.store import Study

            with Study(load.source_of(each, reading).path) as study:
                yield study


def rating_table(given: Any, reading: Reading) -> Table:
    """One input's rows of judgments, before any merging."""
    if isinstance(given, Judgments):
        return Table(given.name, spelling.rows_of(given), given.spelling, scale_top=given.scale_top)
    for study in studies_in(given, reading):
        return Table(str(given), study.ratings(), scale_top=max(study.scale))
    return load.judgment_table(given, reading, "the judgments")


class Inputs:
    def __init__(self, judgments: Any, reading: Reading, fill_with_labels: bool = True) -> None:
        self.given, self.reading, self._fill = judgments, reading, fill_with_labels
        self.loaded: list[Run] = []
        self.pooled = False  # the judgments are the marks on the runs' own results
        self._unnamed_numbers = False
        self._label_rows: pl.DataFrame | None = None
        self._twins = frozenset(["links", "twins"] if reading.merge_urls else [])
        self.judgments: Judgments = self._judgments() if judgments is not None else None  # type: ignore[assignment]

    def again(self) -> "Inputs":
        """The same judgments, ready for other runs. What is read for those is not kept here: files change."""
        other, reading = (
            Inputs.__new__(Inputs),
            Reading.__new__(Reading),
        )  # copy() would slow a training loop by a tenth
        reading.__dict__ = vars(self.reading) | {"opened": dict(self.reading.opened)}
        other.__dict__ = vars(self) | {"reading": reading}
        return other

    def _judgments(self) -> Judgments:
        given, reading = self.given, self.reading
        if not (
            reading.grades or reading.subtopics or reading.assessor or reading.model_labels or reading.chunked_judgments
        ):
            if isinstance(given, Judgments):
                return spelling.respelled_judgments(given, self._twins)
            if type(given) is dict and (plain := objects.plain_judgments(given, "the judgments")):
                return spelling.respelled_judgments(plain, self._twins)
        tables = [rating_table(each, reading) for each in several(given)]
        name, rules = (
            " + ".join(table.name for table in tables),
            self._twins.union(*(table.spelling for table in tables)),
        )
        rows = pl.concat([table.frame for table in tables], how="diagonal_relaxed") if tables[1:] else tables[0].frame
        rows = rows if len(tables) == 1 and not self._twins else spelling.respelled_rows(rows, rules)
        self.pooled = any(table.has("rank", "run") for table in tables)
        self._unnamed_numbers = all(table.unnamed_numbers for table in tables)
        notes = [note for table in tables for note in table.notes]
        rows = self._chosen(rows, name, notes)
        if reading.chunked_judgments:
            best = pl.col("grade").max().over(PAIR)
            rows = (
                rows.with_columns(doc=self._chunk_rule(rows["doc"]))
                .with_columns(best)
                .unique(PAIR, maintain_order=True)
            )
        judgments = merge(name, rows, by_subtopic=reading.subtopics, pooled=self.pooled)
        judgments.notes, judgments.spelling = notes + judgments.notes, rules
        judgments.scale_top = max(table.scale_top for table in tables)
        judgments.has_gaps |= judgments.scale_top > 0
        return judgments

    def _chosen(self, rows: pl.DataFrame, name: str, notes: list[str]) -> pl.DataFrame:
        """People's rows, or one assessor's, and a model's only on request."""
        reading, wanted = self.reading, self.reading.model_labels
        labels = rows.clear()
        if "model" in rows.columns:
            rows, labels = rows.filter(pl.col("model").is_null()), rows.filter(pl.col("model").is_not_null())
        if reading.assessor is not None:
            known = rows["assessor"].drop_nulls().unique(maintain_order=True) if "assessor" in rows.columns else []
            if reading.assessor not in known:
                raise InputError(
                    f"{name} has no assessor {quoted(reading.assessor)}. It has {listed(known, 9) or 'none'}."
                )
            rows = rows.filter(pl.col("assessor") == reading.assessor)
        if not wanted:
            if len(labels) and not rows["grade"].count():
                raise InputError(
                    f"{name} holds only a model's labels. To score with them, pass --model-labels {ANY_MODEL}."
                )
            if len(labels):
                notes.append(f"{name}: left out {counted(len(labels), 'model label')}. --model-labels brings them in.")
            return rows
        models = labels["model"].unique(maintain_order=True).to_list() if len(labels) else []
        if wanted in models or (wanted in (True, ANY_MODEL) and len(models) == 1):
            labels = labels.filter(pl.col("model") == (wanted if wanted in models else models[0]))
        elif wanted in (True, ANY_MODEL) or (is_path(wanted) and not os.path.exists(wanted)):
            raise InputError(
                f"--model-labels must name a file, or one of the models in {name}: {listed(models, 9) or 'it has none'}."
            )
        else:
            labels = rating_table(wanted, reading).frame
            labels = labels.drop_nulls("model") if "model" in labels.columns else labels
        self._label_rows = labels = labels.drop_nulls("grade").drop("assessor", strict=False)
        if not self._fill:
            return rows
        human = rows.filter(pl.col("grade") >= 0).select(PAIR).unique()
        added = labels.join(human, on=PAIR, how="anti")
        notes.append(
            f"Model labels are {len(added) / max(len(added) + len(human), 1):.0%} of the judgments: {len(added):,} of {len(added) + len(human):,} pairs."
        )
        return pl.concat([rows.join(added, on=PAIR, how="anti", maintain_order="left"), added], how="diagonal_relaxed")

    @property
    def labels(self) -> Judgments | None:
        """The model's labels that were asked for, by themselves."""
        if self._label_rows is None:
            return None
        rules = self.judgments.spelling if self.judgments is not None else frozenset()
        return replace(merge("the model labels", spelling.respelled_rows(self._label_rows, rules)), spelling=rules)

    @cached_property
    def _chunk_rule(self) -> Respell:
        chunks = self.reading.chunks
        if chunks is None:
            raise InputError("--chunked-judgments needs --chunks, which says how chunks map to documents.")
        if objects.is_frame(chunks) or isinstance(chunks, os.PathLike) or (is_path(chunks) and os.path.isfile(chunks)):
            chunks = texts.lookup(chunks, "chunk", ["doc_id", "doc", "document", "parent"], self.reading)
        elif isinstance(chunks, str) and Path(chunks).suffix in (
            ".csv",
            ".tsv",
            ".xlsx",
            ".json",
            ".jsonl",
            ".parquet",
        ):
            raise InputError(f"Cannot read {chunks}: there is no such file. Give --chunks a table or a separator.")
        return spelling.chunk_rule(chunks)

    def runs(self, given: Any = None) -> list[Run]:
        """The runs in one input, a list of inputs, or {name: input}. With none, those in the judgments' own sheet."""
        if given is None or (isinstance(given, list | tuple) and not given and self.given is not None):
            found = self._own_runs()
        elif isinstance(given, Mapping) and given and all(map(_is_named_run, given.values())):
            found = []
            for name, each in given.items():
                inner = [(run, None) for item in several(each) for run in self._read(item, str(name))]
                found += [
                    (_renamed(run, f"{name}/{run.name}" if len(inner) > 1 else str(name)), None) for run, _ in inner
                ]
        else:
            found = [(run, item) for item in several(given) for run in self._read(item, "run")]
        self.check_columns()
        runs = _told_apart(found) if len(found) > 1 else [found[0][0]]
        if self.reading.chunks is not None:
            runs = [RespelledRun(run, frozenset(), lambda ids: ids, self._chunk_rule) for run in runs]
        rules = self._twins.union(*(run.spelling for run, _ in found))
        if self.judgments is not None:
            self.judgments = spelling.respelled_judgments(self.judgments, rules)
            rules |= self.judgments.spelling
        self.loaded = [spelling.respelled_run(run, rules) for run in runs] if rules else runs
        return self.loaded

    def _read(self, item: Any, name: str) -> list[Run]:
        return [item] if isinstance(item, Run) else load.runs(item, self.reading, name)

    def _own_runs(self) -> list[tuple[Run, Any]]:
        first = several(self.given)[0]
        table = self.reading.opened.get(load.key_of(first), (None, None))[1]
        if table is None or not (
            table.has("retrieved")
            or (table.has("grade") and table.has("rank", "score", "run", "distance"))
            or "links" in table.spelling
        ):
            raise InputError(
                f"{self.judgments.name} holds no results, so a run is needed too. Give one after the judgments, "
                "or give one sheet with the columns engine, query, rank, url and relevant."
            )
        return [
            (run if load.is_file(first) or table.has("run") else _renamed(run, "run"), first)
            for run in runs_in(table, self.reading)
        ]

    def check_columns(self) -> None:
        if self.reading.columns:
            columns.check_all_matched(self.reading)

    def joined(self, run: Run, average: bool = False, judgments: Judgments | None = None) -> Joined:
        """The run against the judgments, once it is plain that the two belong together."""
        own = self.judgments
        joined = join(own if judgments is None else judgments, run, average)
        if not np.count_nonzero(joined.ranked.grade >= 0):
            self._explain_no_match(run, joined)
        if own.remembered("like scores", self._like_scores) and run.has_scores:
            scores = run.top(20)["score"].unique()
            if scores.is_in([0.0, 1.0, 2.0, 3.0, 4.0]).all() and (
                self._unnamed_numbers or joined.ranked.ties is not None
            ):
                raise InputError(f"{own.name} holds what look like scores, and {run.name} grades, so {SWAPPED}")
        return joined

    def _like_scores(self) -> bool:
        grades = self.judgments.grades[:5000]
        fractions = np.count_nonzero(grades % 0.5)
        return len(set(grades.tolist())) > 20 or (self._unnamed_numbers and 2 * fractions > len(grades))

    def _explain_no_match(self, run: Run, joined: Joined) -> None:
        judgments = self.judgments
        if joined.unjudged_queries and not joined.ranked.retrieved.any():
            raise InputError(
                f"{run.name} and {judgments.name} have no query in common. The run has "
                f"{listed(run.top(1)['query'])}, and the judgments have {listed(judgments.queries)}. Use the same ids in both."
            )
        docs = run.top(10)["doc"].head(50_000)
        for chunks, whole, option in ((docs, judgments.docs, ""), (judgments.docs, docs, " --chunked-judgments")):
            if (self.reading.chunks is None or option) and (separator := spelling.chunk_separator(chunks, whole)):
                raise InputError(
                    f"No result of {run.name} is judged, and ids such as {quoted(chunks[0])} look like chunks of "
                    f"documents such as {quoted(whole[0])}. Map them with --chunks '{separator}'{option}, or give "
                    "--chunks a table of chunk_id and doc_id."
                )

    def notes(self) -> list[str]:
        """What reading the runs brought to light."""
        notes = [note for run in self.loaded for note in run.notes]
        tables = [
            each.details.select(PAIR)
            for each in (self.judgments, *self.loaded)
            if each is not None and each.details is not None
        ]
        if tables and not self._twins and any("links" in run.spelling for run in self.loaded):
            notes += spelling.twin_note(pl.concat(tables))
        if self.pooled:
            sizes = self.judgments.total(1)
            each = ", ".join(
                f"{size} for {query}" for query, size in zip(self.judgments.queries[:4], sizes, strict=False)
            )
            notes.append(
                f"Recall is relative to the pool of relevant results that these engines found: {each}"
                f"{', ...' * (len(sizes) > 4)}. Relevant documents that all of them missed are not counted."
            )
        return notes

    def _by_query(self, given: Any, queries: Any, role: str, headers: Sequence[str]) -> pl.Series:
        """A value for each judged query, from a mapping, a table, or a column of the queries or of the inputs."""
        if isinstance(given, Mapping):
            found = {id_text(query): str(value) for query, value in given.items()}
        elif not isinstance(given, str) or os.path.exists(given):
            found = texts.lookup(given, "query", headers, self.reading)
        else:
            tables = [] if queries is None else [texts.queries(queries, self.reading)]
            tables += [each.details for each in (self.judgments, *self.loaded) if each.details is not None]
            table = next(
                (
                    each.select(query="query", value=name)
                    for each in tables
                    for name in each.columns
                    if columns.plain(name.removeprefix(EXTRA)) == columns.plain(given)
                ),
                None,
            )
            if table is None:
                raise InputError(
                    f"{quoted(given)} is neither a file nor a column of the inputs. Give a table of query and {role}, or --queries FILE."
                )
            found = texts.lookup(table, "query", ["value"], self.reading)
        return pl.Series([found.get(query) for query in self.judgments.queries], dtype=pl.String)

    def groups(self, given: Any, queries: Any = None) -> dict[str, Array] | None:
        """Each group's judged queries."""
        if given is None:
            return None
        found = self._by_query(given, queries, "group", ["group", "category", "segment", "language", "type"])
        if not found.count():
            raise InputError(
                f"No judged query has a group. The groups must be keyed by ids such as {listed(self.judgments.queries)}."
            )
        names, codes = encode(found.fill_null("(no group)"))
        return dict(
            zip(names, np.split(codes.argsort(kind="stable"), starts_of(np.bincount(codes))[1:-1]), strict=True)
        )

    def weights(self, given: Any, queries: Any = None) -> Array | None:
        if given is None:
            return None

        def where(row: int) -> str:
            return f"Query {quoted(self.judgments.queries[row])}"

        cells = self._by_query(given, queries, "weight", ["weight", "traffic", "count", "frequency", "searches"])
        weights = values.numbers(cells, "weight", where)
        values.refuse(
            (weights < 0) | weights.is_infinite() | (weights.sum() == 0),
            cells,
            where,
            "the weight is {}. Give weights of 0 or more, not all 0.",
        )
        return weights.to_numpy()

    def described(
        self, pairs: pl.DataFrame, queries: Any = None, docs: Any = None, more: Sequence[pl.DataFrame] = ()
    ) -> pl.DataFrame:
        """Pairs with whatever text is known: query_text, need, title, text and url."""
        known = [
            each.details for each in (*self.loaded, self.judgments) if each is not None and each.details is not None
        ]
        known += [*more, *(study.texts() for study in studies_in(self.given, self.reading))]
        by_query = ([] if queries is None else [texts.queries(queries, self.reading)]) + known
        by_doc = ([] if docs is None else [texts.documents(docs, pairs["doc"], self.reading)]) + known
        for key, tables, names in (
            ("query", by_query, ("query_text", "need")),
            ("doc", by_doc, ("title", "text", "url")),
        ):
            for name in names:
                found = [
                    table.select(key, pl.col(name).cast(pl.String))
                    for table in tables
                    if name in table.columns and not table[name].dtype.is_nested()
                ]
                column = pl.concat([pl.DataFrame(schema={key: pl.String, name: pl.String}), *found]).filter(
                    pl.col(name) != ""
                )
                pairs = pairs.join(column.unique(key, keep="first"), on=key, how="left", maintain_order="left")
        return pairs


def _renamed(run: Run, name: str) -> Run:
    run = copy(run)
    run.name = name
    return run


def _told_apart(found: Sequence[tuple[Run, Any]]) -> list[Run]:
    """Runs with one name get as much of their files' paths as sets them apart, or else a number."""

    def tail(run: Run, item: Any, parts: int) -> str:
        if not is_path(item):
            return run.name
        folders = Path(os.path.abspath(item)).parts[1:-1]
        own = Path(item).name if not parts else "/".join([*folders[-parts:], stem(str(item))])
        return own if run.name == stem(str(item)) else f"{own}:{run.name}"

    names = [run.name for run, _ in found]
    for name in [name for name, count in Counter(names).items() if count > 1]:
        clashing = [at for at, each in enumerate(names) if each == name]
        tries: Iterable[list[str]] = ([tail(*found[at], parts) for at in clashing] for parts in range(8))
        numbered = [f"{name} ({number})" for number in range(1, len(clashing) + 1)]
        distinct = next((each for each in tries if len(set(each) - set(names)) == len(each)), numbered)
        for at, new in zip(clashing, distinct, strict=True):
            names[at] = new
    return [run if run.name == name else _renamed(run, name) for (run, _), name in zip(found, names, strict=True)]
