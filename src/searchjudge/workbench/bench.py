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
from searchjudge.errors import EmptyInput, Note, counted, listed, note
from searchjudge.evaluation.contest import Contest
from searchjudge.evaluation.reporting import DEFAULT_MEASURES, is_estimated, overview_of, report_of
from searchjudge.evaluation.scores import checked_cutoffs
from searchjudge.formats.options import Reading
from searchjudge.inputs.dataset import read_dataset
from searchjudge.inputs.loading import Inputs, for_scoring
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

MOST_CHANGES = 5000  # past so many new answers, reading the study again is as quick


@dataclass(frozen=True)
class Setup:
    """All that the scores depend on, but for the grades."""

    entries: list[shelf.Entry]
    preferences: Preferences
    scale: dict[float, str]
    editions: tuple[int, int]  # of the queries and of the queue

    @classmethod
    def of(cls, study: Store) -> "Setup":
        wanted = preferences.of(study)
        queued = study.value("SELECT required FROM tally") if wanted.over == "judged" else 0
        return cls(shelf.entries(study), wanted, study.scale, (study.setting("queries_edition", 0), queued))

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

    def measures(self, setup: Setup) -> list[Measure]:
        """By default none that looks deeper than the study holds each run."""
        depth = min(self._cut_at(setup).values(), default=None)
        usual = DEFAULT_MEASURES if depth is None else (f"nDCG@{min(depth, 10)}", f"AP@{depth}", f"P@{min(depth, 10)}")
        return parse_all(setup.preferences.measures, usual)

    def _cut_at(self, setup: Setup) -> dict[str, int]:
        cut = [each.name for each in setup.entries if not each.is_whole and each.name in setup.names]
        return {
            run.name: max(run.scan(lambda block: int(np.diff(block.starts).max(initial=1)))) for run in self.runs(cut)
        }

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
        now = grades_for(self.study, pairs["query"].to_list()).grades_of(pairs)
        if (np.isnan(now) & ~np.isnan(contest.judgments.grades_of(pairs))).any():
            return None  # without its last grade, a query may no longer count
        return contest.regraded(pairs.with_columns(grade=now).filter(~np.isnan(now)))

    def read(self, names: Sequence[str] | None = None, *, guess: Guess | None = None) -> Scored:
        """From the file. With `guess`, unjudged results are estimated."""
        study, setup, newest = self.study, Setup.of(self.study), answers.newest(self.study)
        if not setup.entries:
            raise EmptyInput("There are no results to score yet.")
        wanted, reading, listed_queries = setup.preferences, Reading(), queries.listed(study)
        dataset = read_dataset(study.file, reading, so_far=True)
        judgments = replace(
            dataset.judgments,
            name="the study",
            scale_top=max(setup.scale),
            has_gaps=True,
            waiting=study.queued_queries(),
        )
        is_open = wanted.unjudged != "irrelevant"
        over = (
            "all"
            if (wanted.over == "all" and is_open) or not (len(judgments) or (is_open and judgments.waiting))
            else "judged"
        )
        inputs = Inputs(
            replace(dataset, judgments=judgments, queries=listed_queries), self.runs(names or setup.names), reading
        )
        inputs = for_scoring(inputs, over, open_queries=is_open)
        measures, weights, groups = (
            self.measures(setup),
            *(_column(listed_queries, each) for each in (wanted.weights, wanted.groups)),
        )
        contest = Contest(
            inputs.judgments,
            inputs.runs,
            measures,
            unjudged="estimate" if guess else wanted.unjudged,
            weights=weights_of(inputs, weights),
            guess=guess or "never",
        )
        notes = [each for each in inputs.notes() if each.kind != "merged"] + _on_cuts(self._cut_at(setup), measures)
        is_grouped = groups and not groups.keys().isdisjoint(inputs.judgments.queries)
        return Scored(setup, newest, inputs, contest, groups_of(inputs, groups) if is_grouped else None, notes)

    def estimated(self) -> Scored | None:
        """With estimates, if the grades leave the verdict open and hold a sample that backs those."""
        if not self.scored().overview.needs_judging:
            return None
        scored = self.read(guess="if sampled")
        return scored if is_estimated(scored.contest, scored.contest.measures[0].label) else None

    def described(self, pairs: pl.DataFrame, runs: Sequence[Run]) -> pl.DataFrame:
        """Pairs with the text that these runs gave them, or else that which the study has."""
        names = pairs["query"].unique()
        tables = [run.details.filter(pl.col("query").is_in(names.implode())) for run in runs if run.details is not None]
        return with_known_text(pairs, queries.listed(self.study, names), [*tables, self.study.texts(names)])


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
