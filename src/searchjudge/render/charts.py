"""Figures for a page, as geometry that a template turns into SVG. The browser sets the names, so any length fits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from searchjudge.data.arrays import Array
from searchjudge.errors import counted
from searchjudge.render import points
from searchjudge.results.ranks import Budgets, Curves

LEFT, TOP, WIDTH, HEIGHT = 46, 10, 300, 190  # of the area inside the axes
OTHERS = "other"  # the style of the lines that are too many to tell apart


@dataclass(frozen=True)
class Line:
    style: int | str
    points: list[tuple[float, float]]
    marked: list[tuple[float, float]]


@dataclass
class Chart:
    """`x` and `y` are the ranges of the axes. What is added is in their units, and what is kept is in the figure's."""

    title: str
    x_label: str
    y_label: str
    x: tuple[float, float] = (0, 1)
    y: tuple[float, float] = (0, 1)
    x_ticks: Sequence[float] = (0, 0.25, 0.5, 0.75, 1)
    lines: list[Line] = field(default_factory=list)
    bars: list[tuple[str, float, float, float, float]] = field(default_factory=list)  # style, x, y, width and height
    labels: list[tuple[int, float, float, str]] = field(default_factory=list)

    def across(self, x: float) -> float:
        return round(LEFT + WIDTH * (x - self.x[0]) / (self.x[1] - self.x[0]), 1)

    def down(self, y: float) -> float:
        return round(TOP + HEIGHT * (self.y[1] - y) / (self.y[1] - self.y[0]), 1)

    @property
    def y_ticks(self) -> list[float]:
        return [float(f"{each:.3g}") for each in np.linspace(self.y[0], self.y[1], 5)]

    def add_line(self, style: int | str, xs: Iterable[float], ys: Iterable[float]) -> None:
        placed = [(self.across(x), self.down(y)) for x, y in zip(xs, ys, strict=True)]
        self.lines.append(Line(style, placed, [] if style == OTHERS else placed[:: max(len(placed) // 20, 1)]))

    def add_bar(self, style: str, left: float, right: float, low: float, high: float) -> None:
        x, y = self.across(left), self.down(high)
        self.bars.append((style, x, y, round(self.across(right) - x, 1), max(round(self.down(low) - y, 1), 1)))


def mean_curves(result: Curves, names: Sequence[str]) -> Chart:
    chart = Chart(f"Mean of {counted(len(result.queries), 'query')}", "Recall", "Interpolated precision")
    for name, values in sorted(result.mean.items(), key=lambda each: each[0] in names):
        chart.add_line(names.index(name) if name in names else OTHERS, result.levels, values)
    return chart


def budget_curves(budgets: Budgets, names: Sequence[str]) -> list[Chart]:
    found = []
    for label, sizes, runs in (
        ("Budget in characters", budgets.chars, budgets.by_chars),
        ("Chunks, k", budgets.ks, budgets.by_k),
    ):
        if sizes:
            found.append(chart := Chart("", label, "Mean SpanRecall", (0, sizes[-1]), x_ticks=_whole(sizes[-1])))
            for name, values in sorted(runs.items(), key=lambda each: each[0] in names):
                chart.add_line(names.index(name) if name in names else OTHERS, sizes, values)
    return found


def query_curves(result: Curves, names: Sequence[str], query: str, title: str) -> list[Chart]:
    """Its raw curves, and its interpolated ones."""
    raw = Chart(f"{title}: raw", "Recall", "Precision, labelled with k")
    interpolated = Chart(f"{title}: interpolated", "Recall", "Interpolated precision")
    tables = [points.raw_points(result, name, query) for name in names]
    for at, (name, rows) in enumerate(zip(names, tables, strict=True)):
        raw.add_line(at, rows["recall"], rows["precision"])
        interpolated.add_line(at, *points.curve_points(result, name, "interpolated", query))
    raw.labels = [(at, raw.across(x), raw.down(y), str(k)) for at, x, y, k in points.labels_of(tables)]
    return [raw, interpolated]


def differences(title: str, changes: Array, measure: str, reach: float) -> Chart:
    count, reach = len(changes), _round_up(reach)
    chart = Chart(
        title, "Queries, from gain to loss", f"Change in {measure}", (0, count), (-reach, reach), _whole(count)
    )
    edges, gains, losses = points.bars_of(changes)
    for left, right, gain, loss in zip(edges[:-1], edges[1:], gains, losses, strict=True):
        if gain > 0:
            chart.add_bar("gain", left, right, 0, gain)
        if loss < 0:
            chart.add_bar("loss", left, right, loss, 0)
    return chart


def history(means: Array, most: Array, measure: str) -> Chart:
    """Releases in their order. A pale bar reaches as high as judging could lift one."""
    count, top = len(means), _round_up(max(float(most.max()), 1))
    chart = Chart("", "Run, as numbered below", measure, (0.5, count + 0.5), (0, top), _whole(count)[1:])
    for number, (low, high) in enumerate(zip(means, most, strict=True), 1):
        if high > low + 1e-9:
            chart.add_bar("open", number - 0.1, number + 0.1, low, high)
    chart.add_line(0, range(1, count + 1), means)
    return chart


def _round_up(value: float) -> float:
    """The next 1, 2 or 4 times a power of ten, whose halves and quarters are round too."""
    power = 10.0 ** np.floor(np.log10(value or 1))
    return float(next(step * power for step in (1, 2, 4, 10) if step * power >= (value or 1) - 1e-12))


def _whole(count: int) -> list[int]:
    return list(range(0, count + 1, max(int(_round_up(count / (8 if count < 1000 else 5))), 1)))
