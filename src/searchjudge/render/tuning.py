"""A choice among settings, in words, and the points of its plot."""

import re
from collections.abc import Mapping

from searchjudge.errors import counted
from searchjudge.render.points import MOST_LINES
from searchjudge.render.views import Cell, Part, View, shown, span
from searchjudge.results.tuning import Tuning
from searchjudge.statistics.verdicts import NEEDS_JUDGING, UNCLEAR

MOST_ROWS = 12
Lines = dict[str, list[tuple[float, float]]]


def parts(result: Tuning, digits: int) -> list[Part]:
    gain, ranked = result.gain, sorted(result.means, key=lambda name: (name != result.best, -result.means[name]))
    choice = (
        f"{result.best} is best on {result.measure}. Expect {shown(result.held_out, digits)} from it: that is "
        f"what choosing "
        f"scores on held-out queries. On the queries that chose it, it scores {shown(result.apparent, digits)}."
    )
    against = f"the {shown(result.baseline_mean, digits)} of {gain.baseline}"
    relation = "not clearly different from" if gain.verdict == UNCLEAR else f"{gain.verdict} than"
    test = (
        f"The held-out score is {relation} {against}: {shown(gain.difference, digits, sign=True)} "
        f"({100 * (1 - result.alpha):g}% interval {span(gain.interval, digits)})."
    )
    if gain.verdict == NEEDS_JUDGING:
        test = (
            f"Whether the held-out score beats {against} needs judging: unjudged results could make the "
            f"difference anything from {span(gain.bounds, digits)}."
        )
    rows: list[list[str | Cell]] = [
        [name, Cell(shown(result.means[name], digits), bold=name == result.best), str(result.chosen.count(name) or "")]
        for at, name in enumerate(ranked)
        if at < MOST_ROWS or name in result.chosen
    ]
    caption = f"{len(result.chosen)}-fold cross-validation over {counted(result.queries, 'query')}."
    if len(rows) < len(ranked):
        caption = f"The best of {len(ranked):,} settings. {caption}"
    views: list[Part] = [
        choice,
        test,
        View("", ["setting", result.measure, "folds that chose it"], rows, caption=caption),
    ]
    grouped = [
        [each.group, f"{each.queries:,}", shown(each.held_out, digits), shown(each.baseline, digits)]
        for each in result.by_group
    ]
    return [*views, View("By group", ["group", "queries", "held out", gain.baseline], grouped)] if grouped else views


def lines_of(result: Tuning) -> tuple[str, Lines] | None:
    """The setting that is a number, and the score against it for each value of any others. None if names have none."""
    if result.run_weights is not None and len(result.run_weights) > 2:
        return None
    if result.run_weights is not None:  # the mixes come in the order of the first run's weight
        points = [(at / (len(result.means) - 1), mean) for at, mean in enumerate(result.means.values())]
        return f"Weight of {next(iter(result.run_weights))}", {"All queries": points}
    return _by_numbers_in_names(result.means)


def _by_numbers_in_names(means: Mapping[str, float]) -> tuple[str, Lines] | None:
    pieces = [re.split(r"(\d+(?:\.\d+)?)", name) for name in means]  # the odd ones are numbers
    if len({tuple(each[::2]) for each in pieces}) > 1:
        return None
    varied = [at for at, own in enumerate(zip(*pieces, strict=True)) if len(set(own)) > 1]
    axis, lines = max(varied, key=lambda at: len({each[at] for each in pieces})), Lines()

    def word_before(at: int) -> str:
        return "".join(re.findall(r"[^\W_]+(?=[\W_]*$)", "".join(pieces[0][:at]))) or "Setting"

    for each, mean in zip(pieces, means.values(), strict=True):
        name = ", ".join(f"{word_before(at)} {each[at]}" for at in varied if at != axis)
        lines.setdefault(name or "All queries", []).append((float(each[axis]), mean))
    return (
        (word_before(axis), {name: sorted(each) for name, each in lines.items()}) if len(lines) <= MOST_LINES else None
    )
