"""Verdicts and gate decisions in plain words and tables, with the queries and documents behind them."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from string import ascii_lowercase
from typing import Any

import numpy as np
import polars as pl

from searchjudge.data.arrays import Array
from searchjudge.data.judgments import Judgments
from searchjudge.display.result import Result
from searchjudge.display.views import Cell, Part, View, as_latex, shown, span
from searchjudge.errors import InputError, counted
from searchjudge.formats.write import write_pool
from searchjudge.statistics import verdicts as words
from searchjudge.statistics.paired import FEWEST, NOISE
from searchjudge.statistics.verdicts import Check, Method, Verdict

_UP, _DOWN = "\N{BLACK UP-POINTING TRIANGLE}", "\N{BLACK DOWN-POINTING TRIANGLE}"
_MARKS = {words.BETTER: _UP, words.WORSE: _DOWN, words.NEEDS_JUDGING: "?"}
EXIT_STATUS = {words.FAIL: 1, words.NEEDS_JUDGING: 3, words.INCONCLUSIVE: 4, words.PASS: 0}  # the worst first


def short(text: str | None, longest: int) -> str:
    text = " ".join((text or "")[: 4 * longest].split())
    return text if len(text) <= longest else text[: longest - 3] + "..."


@dataclass
class Evidence:
    """What lies behind a comparison. `values` has, for each measure, a row for each run."""

    judgments: Judgments
    names: list[str]
    values: dict[str, Array]
    top: Callable[[str], pl.DataFrame]
    describe: Callable[[pl.DataFrame], pl.DataFrame]
    todo: Callable[[Iterable[tuple[str, str, str]]], pl.DataFrame]

    def of(self, name: str, measure: str) -> Array:
        return self.values[measure][self.names.index(name)]

    def moved(self, baseline: str, candidate: str, measure: str, most: int) -> pl.DataFrame:
        """The queries that gained most and lost most: query, baseline, candidate and difference."""
        before, after = self.of(baseline, measure), self.of(candidate, measure)
        frame = pl.DataFrame(
            {"query": self.judgments.queries, "baseline": before, "candidate": after, "difference": after - before}
        )
        change = pl.col("difference")
        ordered = frame.sort(change, descending=True, maintain_order=True)
        return pl.concat([ordered.filter(change > NOISE).head(most), ordered.filter(change < -NOISE).tail(most)])

    def documents(self, baseline: str, candidate: str, queries: pl.Series) -> pl.DataFrame:
        """The documents near the top of either run for these queries, with ranks, grades and text."""
        before, after = (
            self.top(name).filter(pl.col("query").is_in(queries.implode())) for name in (baseline, candidate)
        )
        both = before.select("query", "doc", was="rank").join(
            after.select("query", "doc", now="rank"), ["query", "doc"], "full", coalesce=True
        )
        was, now = pl.col("was"), pl.col("now")
        change = pl.when(was.is_null()).then(pl.lit("entered")).when(now.is_null()).then(pl.lit("left"))
        change = change.when(now < was).then(pl.lit("moved up")).when(now > was).then(pl.lit("moved down"))
        both = both.sort("now", "was", "query", nulls_last=True).with_columns(change=change)
        return self.describe(both.with_columns(grade=pl.Series(self.judgments.grades_of(both), nan_to_null=True)))

    def changes(self, baseline: str, candidate: str, measure: str, most: int) -> list[dict[str, Any]]:
        moved = self.moved(baseline, candidate, measure, most)
        documents = self.documents(baseline, candidate, moved["query"]).with_columns(
            title=pl.coalesce("title", pl.col("text").str.head(200))
        )
        found = []
        for row in moved.iter_rows(named=True):
            own = documents.filter(pl.col("query") == row["query"])
            changed = own.drop_nulls("change").select("doc", "title", "grade", "change", "was", "now")
            found.append(row | {"query_text": own["query_text"].first(), "documents": changed.to_dicts()})
        return found

    def change_views(
        self, baseline: str, candidate: str, measure: str, most: int, documents: bool, digits: int
    ) -> list[Part]:
        changes = self.changes(baseline, candidate, measure, most)
        names = [
            each["query"] + (f" ({short(each['query_text'], 50)})" if each["query_text"] else "") for each in changes
        ]
        rows = [
            [
                name,
                shown(each["baseline"], digits),
                shown(each["candidate"], digits),
                shown(each["difference"], digits, True),
            ]
            for name, each in zip(names, changes, strict=True)
        ]
        views: list[Part] = (
            [View(f"Largest changes in {measure}", ["query", baseline, candidate, "difference"], rows)] if rows else []
        )
        for name, each in zip(names, changes, strict=True) if documents else ():
            body = [
                [
                    doc["doc"],
                    doc["change"],
                    str(doc["was"] or "-"),
                    str(doc["now"] or "-"),
                    "unjudged" if doc["grade"] is None else f"{doc['grade']:g}",
                    short(doc["title"], 60),
                ]
                for doc in each["documents"]
            ]
            titled = any(row[-1] for row in body)
            headers = ["document", "change", "was", "now", "grade", "title"][: 5 + titled]
            views.append(View(f"Query {name}", headers, [row[: 5 + titled] for row in body], 2, words=[5]))
        return views


class _Judgeable(Result):
    evidence: Evidence

    def _undecided(self) -> Iterable[tuple[str, str, str]]:
        raise NotImplementedError

    @property
    def todo(self) -> pl.DataFrame:
        """The pairs to judge, most decisive first: query_id and doc_id."""
        return self.evidence.todo(self._undecided()).rename({"query": "query_id", "doc": "doc_id"})

    def write_todo(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the pairs to judge as a sheet. Filled in, it can be given along with the old judgments."""
        pairs = self.evidence.todo(self._undecided())
        scale = range(int(self.evidence.judgments.top_grade) + 1)
        self.notes += write_pool(self.evidence.describe(pairs), path, scale if len(scale) < 12 else (), force)
        advice = f" Fill in the grades, then add --judgments {path}." if len(pairs) else ""
        self.notes.append(f"Wrote {counted(len(pairs), 'pair')} to judge to {path}.{advice}")


def _p(value: float) -> str:
    return "<0.0001" if value < 0.0001 else shown(value, 4)


@dataclass(repr=False, eq=False)
class Comparison(_Judgeable):
    """`comparisons` has a verdict for each pair of runs and measure."""

    comparisons: list[Verdict]
    method: Method
    evidence: Evidence
    notes: list[str]
    estimated: bool = False
    prediction_powered: bool = False
    show_changes: int = 0

    def __iter__(self) -> Iterator[Verdict]:
        return iter(self.comparisons)

    def __len__(self) -> int:
        return len(self.comparisons)

    def __getitem__(self, at: int) -> Verdict:
        return self.comparisons[at]

    @property
    def verdict(self) -> str:
        """The verdict, where there is just one comparison."""
        if len(self) > 1:
            raise InputError(f"There are {len(self)} comparisons. Take each one's verdict from `comparisons`.")
        return self[0].verdict

    def _undecided(self) -> Iterable[tuple[str, str, str]]:
        return [(each.measure, each.baseline, each.candidate) for each in self if each.verdict == words.NEEDS_JUDGING]

    def changes(self, most: int = 5, comparison: int = 0) -> list[dict[str, Any]]:
        """The queries that gained and lost most in one comparison, with the documents that entered, left or moved."""
        each = self[comparison]
        return self.evidence.changes(each.baseline, each.candidate, each.measure, most)

    def _data(self) -> dict[str, Any]:
        rows = [vars(each) | {"interval": list(each.interval), "bounds": list(each.bounds)} for each in self]
        for at, row in enumerate(rows) if self.show_changes else ():
            row["changes"] = self.changes(self.show_changes, at)
        means = {
            name: {"mean": {label: float(values[at].mean()) for label, values in self.evidence.values.items()}}
            for at, name in enumerate(self.evidence.names)
        }
        settings = {"test": self.method.test, "correction": self.method.correction, "alpha": self.method.alpha}
        return {
            "comparisons": rows,
            "runs": means,
            "queries": self.evidence.judgments.query_count,
            "estimate": self.estimated,
            **settings,
        }

    def to_frame(self) -> pl.DataFrame:
        return _flat(self.comparisons)

    def sentence(self, each: Verdict, digits: int) -> str:
        limits = f"{100 * (1 - self.method.alpha):g}% interval {span(each.interval, digits)}"
        figures = f"{'an estimated ' * self.estimated}{shown(each.difference, digits, True)} ({limits})"
        if each.verdict == words.NEEDS_JUDGING:
            return (
                f"{each.candidate} against {each.baseline} on {each.measure} needs judging: with "
                f"{counted(each.unjudged, 'unjudged result')} near the top, the difference could be anything from {span(each.bounds, digits)}."
            )
        if each.verdict != words.UNCLEAR:
            return f"{each.candidate} is {each.verdict} than {each.baseline} on {each.measure}: {figures}."
        needed = each.queries_needed and each.queries_needed > self.evidence.judgments.query_count
        advice = (
            f" A difference of this size would take about {each.queries_needed:,} queries to show." if needed else ""
        )
        if 0 < each.wins + each.losses < FEWEST:
            advice = f" They differ on only {counted(each.wins + each.losses, 'query')}, too few to tell; it takes at least {FEWEST}."
        return f"No clear difference between {each.candidate} and {each.baseline} on {each.measure}: {figures}.{advice}"

    def headline(self, digits: int) -> list[str]:
        if len(self) <= 4:
            return [self.sentence(each, digits) for each in self]
        against = f"against {self[0].baseline}" if self._one_baseline() else "over all pairs"
        tallies = {
            label: Counter(each.verdict for each in self if each.measure == label) for label in self.evidence.values
        }
        return [
            f"On {label}, {against}: {', '.join(f'{count} {verdict}' for verdict, count in tally.most_common())}."
            for label, tally in tallies.items()
        ]

    def _one_baseline(self) -> bool:
        return len({each.baseline for each in self}) == 1

    def how(self) -> str:
        method, pairs = self.method, len(self) // len(self.evidence.values)
        test = "prediction-powered t-test" if self.prediction_powered else words.TESTS[method.test]
        correction = f", {words.CORRECTIONS[method.correction]} correction for {pairs} comparisons" * (
            pairs > 1 and method.test != "tukey"
        )
        estimate = " Unjudged results are estimated." * self.estimated
        return f"Two-sided {test} on {counted(self.evidence.judgments.query_count, 'query')}{correction}, p < {method.alpha:g}.{estimate}"

    def means_view(self, digits: int) -> View:
        """The table for a paper: each run's means, with significance marks."""
        names, values = self.evidence.names, self.evidence.values
        codes = dict(
            zip(names, ascii_lowercase if len(names) <= 26 else map(str, range(1, len(names) + 1)), strict=False)
        )
        marks: dict[tuple[str, str], list[str]] = {(name, label): [] for name in names for label in values}
        lettered = not self._one_baseline()
        for each in self:
            if not lettered:
                marks[each.candidate, each.measure] += _MARKS.get(each.verdict, "")
            elif each.verdict in (words.BETTER, words.WORSE):
                winner, loser = (each.candidate, each.baseline)[:: 1 if each.verdict == words.BETTER else -1]
                marks[winner, each.measure].append(codes[loser])
        means = {label: each.mean(axis=1) for label, each in values.items()}
        rows = [
            [
                *[codes[name]] * lettered,
                name,
                *(
                    Cell(shown(each[at], digits), bool(each[at] == each.max()), _joined(marks[name, label]))
                    for label, each in means.items()
                ),
            ]
            for at, name in enumerate(names)
        ]
        key = "A raised label names a run that this one is significantly better than."
        if not lettered:
            key = f"{_UP} and {_DOWN} mark a significant gain or loss against {self[0].baseline}."
            key += " ? marks a comparison that needs judging." * bool(self._undecided())
        return View("", [*[""] * lettered, "run", *values], rows, 1 + lettered, f"{key} {self.how()}")

    def detail_view(self, digits: int) -> View:
        bounded, lettered = any(each.bounds[0] != each.bounds[1] for each in self), not self._one_baseline()
        headers = [
            *["baseline"] * lettered,
            "run",
            "measure",
            "difference",
            "interval",
            "effect",
            "W/T/L",
            "p",
            "corrected p",
            *["bounds"] * bounded,
            "verdict",
        ]
        rows = [
            [
                *[each.baseline] * lettered,
                each.candidate,
                each.measure,
                shown(each.difference, digits, True),
                span(each.interval, digits),
                shown(each.effect_size, 2, True),
                f"{each.wins}/{each.ties}/{each.losses}",
                _p(each.p),
                _p(each.p_adjusted),
                *[span(each.bounds, digits)] * bounded,
                each.verdict,
            ]
            for each in self
        ]
        caption = (
            "W/T/L counts the queries won, tied and lost."
            + " Bounds are what judging could make of the difference." * bounded
        )
        return View("", headers, rows, 2 + lettered, caption, words=[-1])

    def parts(self, digits: int) -> list[Part]:
        parts: list[Part] = [*self.headline(digits), self.means_view(digits), self.detail_view(digits)]
        for each in self if self.show_changes or len(self) == 1 else ():
            parts += self.evidence.change_views(
                each.baseline, each.candidate, each.measure, self.show_changes or 3, self.show_changes > 0, digits
            )
        return parts

    def render(self, format: str = "table", digits: int | None = None) -> str:
        return (
            as_latex(self.means_view(self.digits if digits is None else digits))
            if format == "latex"
            else super().render(format, digits)
        )


def _joined(marks: list[str]) -> str:
    """Letters run together. Numbers are listed, with each stretch of them as a range."""
    if not marks or not marks[0].isdigit():
        return "".join(sorted(marks))
    numbers = np.sort(list(map(int, marks)))
    stretches = np.split(numbers, (np.diff(numbers) > 1).nonzero()[0] + 1)
    return ",".join(f"{each[0]}-{each[-1]}" if len(each) > 1 else str(each[0]) for each in stretches)


def _flat(records: Sequence[Any]) -> pl.DataFrame:
    """A frame of records, with each pair of limits as two columns."""
    rows = []
    for record in records:
        row: dict[str, Any] = {}
        for name, value in vars(record).items():
            row |= {f"{name}_low": value[0], f"{name}_high": value[1]} if isinstance(value, tuple) else {name: value}
        rows.append(row)
    return pl.DataFrame(rows, infer_schema_length=None)


@dataclass(repr=False, eq=False)
class Gate(_Judgeable):
    """`status` is "pass", "fail", "needs judging" or "inconclusive": the worst of the checks."""

    checks: list[Check]
    margin: float
    alpha: float
    evidence: Evidence
    notes: list[str]

    @property
    def status(self) -> str:
        return next(status for status in EXIT_STATUS if any(each.status == status for each in self.checks))

    @property
    def passed(self) -> bool:
        return self.status == words.PASS

    def __bool__(self) -> bool:
        return self.passed

    @property
    def exit_status(self) -> int:
        return EXIT_STATUS[self.status]

    def _undecided(self) -> Iterable[tuple[str, str, str]]:
        baseline, candidate = self.evidence.names
        return {(each.measure, baseline, candidate) for each in self.checks if each.status == words.NEEDS_JUDGING}

    def _data(self) -> dict[str, Any]:
        checks = [vars(each) | {"limits": list(each.limits), "bounds": list(each.bounds)} for each in self.checks]
        baseline, candidate = self.evidence.names
        return {
            "status": self.status,
            "baseline": baseline,
            "candidate": candidate,
            "margin": self.margin,
            "checks": checks,
        }

    def to_frame(self) -> pl.DataFrame:
        return _flat(self.checks)

    def parts(self, digits: int) -> list[Part]:
        baseline, candidate = self.evidence.names
        worst = next(each for each in self.checks if each.status == self.status)
        where = f"on {worst.measure}" + (f" in the group {worst.group}" if worst.group is not None else "")
        headline = {
            words.PASS: f"PASS: {candidate} is no more than {self.margin:g} below {baseline}.",
            words.FAIL: f"FAIL: {candidate} is more than {self.margin:g} below {baseline} {where}.",
            words.NEEDS_JUDGING: f"NEEDS JUDGING: unjudged results could change the decision {where}. --todo FILE lists them.",
            words.INCONCLUSIVE: f"INCONCLUSIVE: with {counted(worst.queries, 'query')}, a drop of more than {self.margin:g} "
            f"{where} can be neither shown nor ruled out. "
            + (
                f"That takes at least {FEWEST} queries."
                if worst.queries < FEWEST
                else "Judge more queries, or widen the margin."
            ),
        }[self.status]
        rows = [
            [
                each.measure,
                "all" if each.group is None else each.group,
                str(each.queries),
                shown(each.difference, digits, True),
                span(each.limits, digits),
                span(each.bounds, digits),
                each.status,
            ]
            for each in self.checks
        ]
        caption = (
            f"One-sided {100 * (1 - self.alpha):g}% limits from a paired t-test on {candidate} minus {baseline}. A check passes "
            f"if its lower limit is above -{self.margin:g}. Bounds are what judging could make of the difference."
        )
        table = View(
            "", ["measure", "group", "queries", "difference", "limits", "bounds", "status"], rows, 2, caption, [-1]
        )
        return [headline, table, *self.evidence.change_views(baseline, candidate, worst.measure, 3, False, digits)]
