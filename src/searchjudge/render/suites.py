"""A paper's main table: a column for each dataset, and their average."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from searchjudge.measures.column import Column
from searchjudge.render.comparisons import Marks
from searchjudge.render.scores import best_first
from searchjudge.render.views import Cell, Part, View, shown, span
from searchjudge.results.suites import AVERAGE, Means, Suite
from searchjudge.statistics.verdicts import CORRECTIONS, TESTS


def parts(suite: Suite, digits: int) -> list[Part]:
    tallies = [
        (column.label, Counter(each.verdict for each in suite.verdicts if each.measure == column.label))
        for column in suite.columns
    ]
    sentences = [
        f"On the average {each.measure}, {each.candidate} against {each.baseline}: {each.verdict}, "
        f"{shown(each.difference, digits, sign=True)} ({span(each.interval, digits)})."
        for each in suite.verdicts
    ]
    in_short = [
        f"On the average {label}: {', '.join(f'{count} {verdict}' for verdict, count in tally.most_common())}."
        for label, tally in tallies
    ]
    return [*(sentences if len(sentences) <= 4 else in_short), *tables(suite, digits)]


def tables(suite: Suite, digits: int) -> list[View]:
    """One for each measure."""
    means = suite.means | {AVERAGE: suite.average}
    runs = [
        *best_first(suite.columns, means[AVERAGE]),
        *(run for own in means.values() for run in best_first(suite.columns, own)),
    ]
    return [_table(suite, column, means, list(dict.fromkeys(runs)), digits) for column in suite.columns]


def _table(suite: Suite, column: Column, means: Mapping[str, Means], runs: list[str], digits: int) -> View:
    label = column.label
    verdicts = {name: each.comparisons for name, each in suite.comparisons.items()} | {AVERAGE: suite.verdicts}
    marks = Marks(
        [replace(each, measure=name) for name, own in verdicts.items() for each in own if each.measure == label], runs
    )
    cells = {}
    for name, own in means.items():
        figures = np.array([each[label] for each in own.values()])
        for run, figure, place in zip(own, figures.tolist(), column.places(figures), strict=True):
            is_best = place == 1 and column.rates_runs and len(own) > 1
            cells[run, name] = Cell(shown(figure, digits), bold=is_best, marks=marks.of(run, name))
    rows: list[list[str | Cell]] = [
        [*lead, *(cells.get((run, name), "-") for name in means)] for run, lead in marks.leads.items()
    ]
    caption = " ".join(filter(None, ["Each dataset counts equally in the average.", marks.key, _how(suite)]))
    return View(label, [*marks.headers, *means], rows, 2 + len(means) if suite.comparisons else 1, caption)


def _how(suite: Suite) -> str:
    if not suite.comparisons:
        return ""
    method = next(iter(suite.comparisons.values())).method
    family = "Tukey's or, for the average, Holm's" if method.test == "tukey" else CORRECTIONS[method.correction]
    return (
        f"Two-sided {TESTS[method.test]}, and for the average a t-test stratified by dataset, with {family} correction "
        f"for the comparisons within each column, p < {method.alpha:g}."
    )
