"""Verdicts, in plain words and tables."""

from collections import Counter
from collections.abc import Sequence
from string import ascii_lowercase

import numpy as np

from searchjudge.errors import Voice, counted
from searchjudge.render.evidence import changed_documents, largest_changes, sureness, what_to_judge
from searchjudge.render.views import Cell, Part, View, shown, span
from searchjudge.results.verdicts import Comparison
from searchjudge.statistics.paired import FEWEST
from searchjudge.statistics.verdicts import BETTER, CORRECTIONS, NEEDS_JUDGING, TESTS, UNCLEAR, WORSE, Verdict

_UP, _DOWN = "\N{BLACK UP-POINTING TRIANGLE}", "\N{BLACK DOWN-POINTING TRIANGLE}"
_MARKS = {BETTER: _UP, WORSE: _DOWN, NEEDS_JUDGING: "?"}


def parts(result: Comparison, digits: int, voice: Voice) -> list[Part]:
    advice = [what_to_judge(result.evidence, voice)] if len(result.evidence.todo) else []
    views: list[Part] = [*headline(result, digits), *advice, means_view(result, digits), *detail_views(result, digits)]
    if not result.show_changes and len(result) > 1:
        return views
    for at, each in enumerate(result):
        views += largest_changes(
            result.evidence, each.baseline, each.candidate, each.measure, result.show_changes or 3, digits
        )
        if result.show_changes:
            views += map(changed_documents, result.changes(result.show_changes, at))
    return views


def headline(result: Comparison, digits: int) -> list[str]:
    if len(result) <= 4:
        return [_sentence(result, each, digits) for each in result]
    against = f"against {result[0].baseline}" if _has_one_baseline(result) else "over all pairs"
    words = {} if _has_one_baseline(result) else dict.fromkeys((BETTER, WORSE), "differ")  # neither side comes first
    tallies = {
        label: Counter(words.get(each.verdict, each.verdict) for each in result if each.measure == label)
        for label in result.evidence.values
    }
    return [
        f"On {label}, {against}: {', '.join(f'{count} {verdict}' for verdict, count in tally.most_common())}."
        for label, tally in tallies.items()
    ]


def _sentence(result: Comparison, each: Verdict, digits: int) -> str:
    limits = f"{100 * (1 - result.method.alpha):g}% interval {span(each.interval, digits)}"
    figures = f"{'an estimated ' if result.estimated else ''}{shown(each.difference, digits, sign=True)} ({limits})"
    if each.verdict == NEEDS_JUDGING:
        return (
            f"{each.candidate} against {each.baseline} on {each.measure} needs judging: with "
            f"{counted(each.unjudged, 'unjudged result')} near the top, the difference could be anything from "
            f"{span(each.bounds, digits)}."
        )
    if each.verdict != UNCLEAR:
        return (
            f"{each.candidate} is {each.verdict} than {each.baseline} on {each.measure}: "
            f"{figures}.{sureness(each.certainty)}"
        )
    advice = ""
    if 0 < each.wins + each.losses < FEWEST:
        advice = (
            f" They differ on only {counted(each.wins + each.losses, 'query')}, too few to tell; it takes at "
            f"least {FEWEST}."
        )
    elif each.queries_needed and each.queries_needed > len(result.evidence.queries):
        advice = f" A difference of this size would take about {each.queries_needed:,} queries to show."
    return (
        f"No clear difference between {each.candidate} and {each.baseline} on {each.measure}: "
        f"{figures}.{advice}{sureness(each.certainty)}"
    )


def _has_one_baseline(result: Comparison) -> bool:
    return len({each.baseline for each in result}) == 1


def how(result: Comparison) -> str:
    method, pairs = result.method, len(result) // len(result.evidence.values)
    test = "prediction-powered t-test" if result.prediction_powered else TESTS[method.test]
    said = (
        f"Two-sided {test} on "
        f"{counted(len(result.evidence.queries), 'query' if result.evidence.weights is None else 'weighted query')}"
    )
    if pairs > 1 and method.test != "tukey":
        said += f", {CORRECTIONS[method.correction]} correction for {pairs} comparisons"
    return f"{said}, p < {method.alpha:g}.{' Unjudged results are estimated.' if result.estimated else ''}"


def means_view(result: Comparison, digits: int) -> View:
    """The table for a paper: each run's means, with significance marks."""
    evidence, labels = result.evidence, list(result.evidence.values)
    marks = Marks(result.comparisons, evidence.best_first(labels[0]))
    best = {label: evidence.best(label) for label in labels}

    def cell(name: str, label: str) -> Cell:
        return Cell(shown(evidence.mean(name, label), digits), bold=name in best[label], marks=marks.of(name, label))

    rows: list[list[str | Cell]] = [
        [*lead, *(cell(name, label) for label in labels)] for name, lead in marks.leads.items()
    ]
    return View("", [*marks.headers, *labels], rows, 2 + len(labels), f"{marks.key} {how(result)}")


class Marks:
    """Of significance, in a table whose rows open with `leads`. A single baseline comes first."""

    def __init__(self, verdicts: Sequence[Verdict], best_first: Sequence[str]) -> None:
        if len(baselines := {each.baseline for each in verdicts}) > 1:
            # With the best first, the runs that one beats make a short range.
            letters = ascii_lowercase if len(best_first) <= 26 else map(str, range(1, len(best_first) + 1))
            codes = dict(zip(best_first, letters, strict=False))
            self.leads, self._marks = {name: [code, name] for name, code in codes.items()}, _beaten(verdicts, codes)
            self.headers, self.key = (
                ["", "run"],
                "A raised label names a run that this one is significantly better than.",
            )
            return
        self.leads = {name: [name] for name in sorted(best_first, key=lambda name: name not in baselines)}
        self._marks = {(each.candidate, each.measure): _MARKS.get(each.verdict, "") for each in verdicts}
        self.headers, self.key = (
            ["run"],
            "".join(f"{_UP} and {_DOWN} mark a significant gain or loss against {name}." for name in baselines),
        )
        if "?" in self._marks.values():
            self.key += " ? marks a comparison that needs judging."

    def of(self, run: str, column: str) -> str:
        return self._marks.get((run, column), "")


def _beaten(verdicts: Sequence[Verdict], codes: dict[str, str]) -> dict[tuple[str, str], str]:
    """For each run and measure, the codes of the runs that it beats."""
    beaten: dict[tuple[str, str], list[str]] = {}
    for each in verdicts:
        if each.verdict in (BETTER, WORSE):
            winner, loser = (
                (each.candidate, each.baseline) if each.verdict == BETTER else (each.baseline, each.candidate)
            )
            beaten.setdefault((winner, each.measure), []).append(codes[loser])
    return {key: _joined(marks) for key, marks in beaten.items()}


def _joined(marks: list[str]) -> str:
    """Letters run together. Numbers are listed, with each stretch of them as a range."""
    if not marks[0].isdigit():
        return "".join(sorted(marks))
    numbers = np.sort(list(map(int, marks)))
    stretches = np.split(numbers, (np.diff(numbers) > 1).nonzero()[0] + 1)
    return ",".join(f"{each[0]}-{each[-1]}" if len(each) > 1 else str(each[0]) for each in stretches)


def detail_views(result: Comparison, digits: int) -> list[View]:
    """A table of the comparisons for each measure."""
    ordered = sorted(result, key=lambda each: -each.difference) if _has_one_baseline(result) else result
    rows = [(each.measure, _details(each, digits)) for each in ordered]
    headers, caption, one_baseline = (
        list(rows[0][1]),
        "W/T/L counts the queries won, tied and lost.",
        _has_one_baseline(result),
    )
    if one_baseline:
        headers.remove("baseline")
    if any(row["bounds"] for _, row in rows):
        caption += " Bounds are what judging could make of the difference."
    else:
        headers.remove("bounds")
    if not any(row["sure"] for _, row in rows):
        headers.remove("sure")
    return [
        View(
            f"{label}, against {result[0].baseline}" if one_baseline else label,
            headers,
            [[row[name] for name in headers] for measure, row in rows if measure == label],
            headers.index("difference"),
            caption,
        )
        for label in result.evidence.values
    ] + _by_group(result, digits)


def _by_group(result: Comparison, digits: int) -> list[View]:
    names = ["baseline", "run", "verdict", "difference", "interval", "W/T/L"][_has_one_baseline(result) :]
    rows = [
        [each.measure, str(each.group), *map(_details(each, digits).__getitem__, names)] for each in result.by_group
    ]
    caption = (
        ""
        if result.method.correction == "none"
        else "The level of each test and interval is divided by the number of groups."
    )
    return [View("By group", ["measure", "group", *names], rows, 3 + names.index("verdict"), caption)] if rows else []


def _details(each: Verdict, digits: int) -> dict[str, str]:
    return {
        "baseline": each.baseline,
        "run": each.candidate,
        "verdict": each.verdict,
        "difference": shown(each.difference, digits, sign=True),
        "interval": span(each.interval, digits),
        "effect": shown(each.effect_size, 2, sign=True),
        "W/T/L": f"{each.wins}/{each.ties}/{each.losses}",
        "p": p_text(each.p),
        "corrected": p_text(each.p_adjusted),
        "sure": "" if each.certainty is None else f"{min(int(100 * each.certainty), 99)}%",
        "bounds": span(each.bounds, digits) if each.bounds[0] != each.bounds[1] else "",
    }


def p_text(value: float) -> str:
    return "<0.0001" if value < 0.0001 else shown(value, 4)
