"""A study's runs and grades, held in memory and kept current, so that a new grade costs no second look at the runs."""

import hashlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from searchjudge.choices import Guess
from searchjudge.data.arrays import Array
from searchjudge.data.judgments import Judgments
from searchjudge.data.merging import merge
from searchjudge.data.runs import Run
from searchjudge.errors import EmptyInput, Note, Place, counted, listed, note
from searchjudge.evaluation.contest import Contest
from searchjudge.evaluation.reporting import (
    DEFAULT_FOR_EVIDENCE,
    DEFAULT_MEASURES,
    is_estimated,
    overview_of,
    report_of,
)
from searchjudge.evaluation.scores import checked_cutoffs
from searchjudge.formats.options import Reading
from searchjudge.inputs.dataset import read_dataset
from searchjudge.inputs.loading import Inputs, for_scoring, with_runs
from searchjudge.inputs.slices import groups_of, weights_of
from searchjudge.inputs.texts import with_known_text
from searchjudge.measures.names import parse_all
from searchjudge.measures.registry import Measure
from searchjudge.results.report import Overview, Report
from searchjudge.statistics.verdicts import Method
from searchjudge.study import answers, queries, shelf
from searchjudge.study.store import Store
from searchjudge.workbench import preferences
from searchjudge.workbench.preferences import Preferences

LONGEST_TYPED = 100
MOST_CHANGES = 5000  # past so many new answers, reading the study again is as quick


@dataclass(frozen=True)
class Setup:
    """All that the scores depend on, but for the grades."""

    entries: list[shelf.Entry]
    preferences: Preferences
    scale: dict[float, str]
    editions: tuple[int, int, int]  # of the queries, of the gold passages and of the queue

    @classmethod
    def of(cls, study: Store) -> "Setup":
        wanted = preferences.of(study)
        queued = study.value("SELECT required FROM tally") if wanted.over == "judged" else 0
        return cls(
            shelf.entries(study),
            wanted,
            study.scale,
            (study.setting("queries_edition", 0), study.setting("gold_edition", 0), queued),
        )

    @property
    def names(self) -> list[str]:
        """The runs that are compared, the baseline first."""
        every, baseline = [each.name for each in self.entries], self.preferences.baseline
        shown = [name for name in every if name not in self.preferences.hidden or name == baseline] or every
        return sorted(shown, key=lambda name: name != baseline)


def edition(study: Store) -> str:
    """It changes whenever the results could."""
    return hashlib.sha256(repr((Setup.of(study), answers.newest(study))).encode()).hexdigest()[:16]


def grades_for(study: Store, names: Sequence[str]) -> Judgments:
    """People's merged grades for some queries, each of which counts even if it has none."""
    rows = study.ratings(names).filter(pl.col("model").is_null())
    merged = merge("the study", rows) if len(rows) else Judgments.none()
    return replace(merged.with_queries(names), scale_top=max(study.scale), has_gaps=True)


@dataclass(frozen=True)
class Scored:
    """The study at one moment. The judgments in `inputs` may be older than those in `contest`."""

    setup: Setup
    newest: int
    inputs: Inputs
    contest: Contest
    groups: dict[str, Array] | None
    notes: list[Note]

    @cached_property
    def overview(self) -> Overview:
        return overview_of(self.contest, None, Method())

    @cached_property
    def report(self) -> Report:
        cutoffs = checked_cutoffs(self.setup.preferences.cutoffs)
        report = report_of(self.contest, None, Method(), cutoffs, self.groups)
        assert self.inputs.dataset.queries is not None
        named = report.evidence.queries.select("query").join(
            self.inputs.dataset.queries, "query", "left", maintain_order="left"
        )
        evidence = replace(report.evidence, queries=named.select("query", "query_text"))
        return replace(report, evidence=evidence, notes=[*self.notes, *report.notes])


class Bench:
    """It has a connection of its own, so that its long reads hold up no assessor. Threads take it in turn."""

    def __init__(self, study: Store) -> None:
        self.study, self._lock = study, threading.RLock()
        self._runs: dict[str, tuple[shelf.Entry, Run]] = {}
        self._scored: Scored | None = None

    def runs(self, names: Sequence[str]) -> list[Run]:
        entries, held = {each.name: each for each in shelf.entries(self.study)}, self._runs
        held = {name: each for name, each in held.items() if entries.get(name) == each[0]}
        self._runs = held = held | {
            name: (entries[name], shelf.run_of(self.study, name)) for name in names if name not in held
        }
        return [held[name][1] for name in names]

    @property
    def has_evidence(self) -> bool:
        return bool(self.study.value("SELECT count(*) FROM evidence"))

    def measures(self, setup: Setup) -> list[Measure]:
        """By default none that looks deeper than the study holds each run."""
        if self.has_evidence:
            return parse_all(setup.preferences.measures, DEFAULT_FOR_EVIDENCE)
        depth = min(self._cut_at(setup).values(), default=None)
        usual = DEFAULT_MEASURES if depth is None else (f"nDCG@{min(depth, 10)}", f"AP@{depth}", f"P@{min(depth, 10)}")
        return parse_all(setup.preferences.measures, usual)

    def _cut_at(self, setup: Setup) -> dict[str, int]:
        cut = [each.name for each in setup.entries if not each.is_whole and each.name in setup.names]
        return {run.name: _longest(run) for run in self.runs(cut)}

    def scored(self) -> Scored:
        with self._lock:
            if (scored := self.updated()) is None:
                self._scored = scored = self.read()
            return scored

    def updated(self) -> Scored | None:
        """The same, or None if the study would have to be read again, or is being read."""
        if not self._lock.acquire(timeout=0.05):
            return None
        try:
            scored, newest = self._scored, answers.newest(self.study)
            if scored is None or scored.setup != Setup.of(self.study) or newest - scored.newest > MOST_CHANGES:
                return None
            if newest != scored.newest:
                contest = self._regraded(scored.contest, answers.pairs_since(self.study, scored.newest))
                self._scored = None if contest is None else replace(scored, newest=newest, contest=contest)
            return self._scored
        finally:
            self._lock.release()

    def _regraded(self, contest: Contest, pairs: pl.DataFrame) -> Contest | None:
        if contest.judgments.evidence is not None:
            return None
        now = grades_for(self.study, pairs["query"].to_list()).grades_of(pairs)
        if (np.isnan(now) & ~np.isnan(contest.judgments.grades_of(pairs))).any():
            return None  # without its last grade, a query may no longer count
        return contest.regraded(pairs.with_columns(grade=now).filter(~np.isnan(now)))

    def read(self, names: Sequence[str] | None = None, *, guess: Guess | None = None) -> Scored:
        """From the file. With `guess`, unjudged results are estimated."""
        study, setup, newest = self.study, Setup.of(self.study), answers.newest(self.study)
        if not setup.entries:
            raise EmptyInput("There are no results to score yet.")
        wanted, listed_queries, runs = setup.preferences, queries.listed(study), self.runs(names or setup.names)
        inputs, measures = self._inputs(wanted, listed_queries, runs), self.measures(setup)
        weights, groups = (_column(listed_queries, each) for each in (wanted.weights, wanted.groups))
        contest = Contest(
            inputs.judgments,
            inputs.runs,
            measures,
            unjudged="auto" if self.has_evidence else "estimate" if guess else wanted.unjudged,
            weights=weights_of(inputs, weights),
            guess=guess or "never",
            open_to=self.typed_depth(setup),
        )
        is_grouped = groups and not groups.keys().isdisjoint(inputs.judgments.queries)
        notes = _without_paths(replace(inputs, on_texts=()) if self.typed_depth(setup) else inputs) + _on_cuts(
            self._cut_at(setup), measures
        )
        return Scored(setup, newest, inputs, contest, groups_of(inputs, groups) if is_grouped else None, notes)

    def _inputs(self, wanted: Preferences, listed_queries: pl.DataFrame, runs: list[Run]) -> Inputs:
        study, reading, is_open = self.study, Reading(), wanted.unjudged != "irrelevant"
        dataset = replace(read_dataset(study.file, reading, so_far=True), queries=listed_queries)
        judgments = replace(dataset.judgments, name="the study")
        if judgments.evidence is not None:
            return with_runs(replace(dataset, judgments=judgments), runs, reading)
        judgments = replace(judgments, scale_top=max(study.scale), has_gaps=True, waiting=study.queued_queries())
        is_all = (wanted.over == "all" and is_open) or not (len(judgments) or (is_open and judgments.waiting))
        inputs = Inputs(replace(dataset, judgments=judgments), runs, reading)
        return for_scoring(inputs, "all" if is_all else "judged", open_queries=is_open)

    def typed_depth(self, setup: Setup) -> int | None:
        """The longest list, if people noted the results one by one, and so mean to mark each."""
        entries = [each for each in setup.entries if each.name in setup.names]
        if not entries or not all(each.how.get("kind") == "pasted" or each.how.get("is_marked") for each in entries):
            return None
        return min(max(map(_longest, self.runs(setup.names))), LONGEST_TYPED)

    def estimated(self) -> Scored | None:
        """With estimates, if the grades leave the verdict open and hold a sample that backs those."""
        scored = self.scored()
        if not scored.overview.needs_judging or self.typed_depth(scored.setup):
            return None
        scored = self.read(guess="if sampled")
        return scored if is_estimated(scored.contest, scored.contest.measures[0].label) else None

    def described(self, pairs: pl.DataFrame, runs: Sequence[Run]) -> pl.DataFrame:
        """Pairs with the text that these runs gave them, or else that which the study has."""
        names = pairs["query"].unique()
        tables = [run.details.filter(pl.col("query").is_in(names.implode())) for run in runs if run.details is not None]
        return with_known_text(pairs, queries.listed(self.study, names), [*tables, self.study.texts(names)])


def _longest(run: Run) -> int:
    return max(run.scan(lambda block: int(np.diff(block.starts).max(initial=1))))


def _without_paths(inputs: Inputs) -> list[Note]:
    """A page is passed on, and must not say where the study lies."""
    messages = (each.message for each in inputs.notes() if each.kind != "merged")
    return [Note(replace(each, place=each.place and Place("The study"))) for each in messages]


def _column(table: pl.DataFrame, name: str) -> dict[str, str] | None:
    return dict(table.select("query", value=pl.col(name)).drop_nulls().iter_rows()) if name in table.columns else None


def _on_cuts(depths: dict[str, int], measures: Sequence[Measure]) -> list[Note]:
    depth = min(depths.values(), default=0)
    if not depths or not (deep := [each.label for each in measures if (each.cutoff or np.inf) > depth]):
        return []
    text = (
        f"The study holds only the pooled top {depth} of {counted(len(depths), 'run')} ({listed(depths)}), so "
        f"{', '.join(deep)} may be too low. Add the whole runs as files."
    )
    return [note("caution", text)]
