"""Verdicts, in plain words and tables."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from string import ascii_lowercase
from typing import Any

import numpy as np
import polars as pl

from searchjudge.display.evidence import Evidence, Judgeable, flat_frame
from searchjudge.display.views import Cell, Part, View, as_latex, shown, span
from searchjudge.errors import InputError, counted
from searchjudge.statistics import verdicts as words
from searchjudge.statistics.paired import FEWEST
from searchjudge.statistics.verdicts import Method, Verdict

_UP, _DOWN = "\N{BLACK UP-POINTING TRIANGLE}", "\N{BLACK DOWN-POINTING TRIANGLE}"
_MARKS = {words.BETTER: _UP, words.WORSE: _DOWN, words.NEEDS_JUDGING: "?"}


def _p(value: float) -> str:
    return "<0.0001" if value < 0.0001 else shown(value, 4)


@dataclass(repr=False, eq=False)
class Comparison(Judgeable):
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
        return flat_frame(self.comparisons)

    def sentence(self, each: Verdict, digits: int) -> str:
        limits = f"{100 * (1 - self.method.alpha):g}% interval {span(each.interval, digits)}"
        figures = f"{'an estimated ' * self.estimated}{shown(each.difference, digits, True)} ({limits})"
        if each.verdict == words.NEEDS_JUDGING:
            return (
                f"{each.candidate} against {each.baseline} on {each.measure} needs judging: with "
                f"{counted(each.unjudged, 'unjudged result')} near the top, the difference could be anything from "
                f"{span(each.bounds, digits)}."
            )
        if each.verdict != words.UNCLEAR:
            return f"{each.candidate} is {each.verdict} than {each.baseline} on {each.measure}: {figures}."
        needed = each.queries_needed and each.queries_needed > self.evidence.judgments.query_count
        advice = (
            f" A difference of this size would take about {each.queries_needed:,} queries to show." if needed else ""
        )
        if 0 < each.wins + each.losses < FEWEST:
            changed = counted(each.wins + each.losses, "query")
            advice = f" They differ on only {changed}, too few to tell; it takes at least {FEWEST}."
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
        queries = counted(self.evidence.judgments.query_count, "query")
        return f"Two-sided {test} on {queries}{correction}, p < {method.alpha:g}.{estimate}"

    def means_view(self, digits: int) -> View:
        """The table for a paper: each run's means, with significance marks."""
        names, values = self.evidence.names, self.evidence.values
        lettered, lead = not self._one_baseline(), next(iter(values))
        # In order of score, the runs that one beats make a short range.
        names = sorted(
            names, key=lambda name: -self.evidence.of(name, lead).mean() if lettered else name != self[0].baseline
        )
        codes = dict(
            zip(names, ascii_lowercase if len(names) <= 26 else map(str, range(1, len(names) + 1)), strict=False)
        )
        marks: dict[tuple[str, str], list[str]] = {(name, label): [] for name in names for label in values}
        for each in self:
            if not lettered:
                marks[each.candidate, each.measure] += _MARKS.get(each.verdict, "")
            elif each.verdict in (words.BETTER, words.WORSE):
                winner, loser = (each.candidate, each.baseline)[:: 1 if each.verdict == words.BETTER else -1]
                marks[winner, each.measure].append(codes[loser])
        means = {label: np.array([self.evidence.of(name, label).mean() for name in names]) for label in values}
        rows: list[list[str | Cell]] = [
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
        return View("", [*[""] * lettered, "run", *values], rows, 2 + len(values), f"{key} {self.how()}")

    def detail_views(self, digits: int) -> list[View]:
        """A table of the comparisons for each measure."""
        bounded, paired = any(each.bounds[0] != each.bounds[1] for each in self), not self._one_baseline()
        headers = [
            "run",
            "verdict",
            "difference",
            "interval",
            "effect",
            "W/T/L",
            "p",
            "corrected",
            *["bounds"] * bounded,
        ]

        def row(each: Verdict) -> list[str]:
            cells = [each.candidate, each.verdict, shown(each.difference, digits, True), span(each.interval, digits)]
            cells += [shown(each.effect_size, 2, True), f"{each.wins}/{each.ties}/{each.losses}"]
            cells += [_p(each.p), _p(each.p_adjusted)]
            bounds = span(each.bounds, digits) if each.bounds[0] != each.bounds[1] else ""
            return [*[each.baseline] * paired, *cells, *[bounds] * bounded]

        caption = "W/T/L counts the queries won, tied and lost."
        caption += " Bounds are what judging could make of the difference." * bounded
        return [
            View(
                label if paired else f"{label}, against {self[0].baseline}",
                [*["baseline"] * paired, *headers],
                [row(each) for each in self if each.measure == label],
                2 + paired,
                caption,
            )
            for label in self.evidence.values
        ]

    def parts(self, digits: int) -> list[Part]:
        parts: list[Part] = [*self.headline(digits), self.means_view(digits), *self.detail_views(digits)]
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
