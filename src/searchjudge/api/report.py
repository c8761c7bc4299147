"""Everything about some runs on one page."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from searchjudge.api.calls import public
from searchjudge.api.contests import Entry, check_estimable
from searchjudge.api.keywords import Input, Keyed, MeasureOptions, Over
from searchjudge.api.shown import Summary
from searchjudge.choices import Correction, Test, Ties, Unjudged
from searchjudge.data.arrays import Array
from searchjudge.disk import FilePath
from searchjudge.errors import InputError, Note
from searchjudge.evaluation.contest import Contest
from searchjudge.evaluation.reporting import (
    DEFAULT_FOR_EVIDENCE,
    DEFAULT_MEASURES,
    MORE_FOR_MARKED_SHEETS,
    report_of,
    with_rankings,
)
from searchjudge.evaluation.scores import checked_cutoffs
from searchjudge.formats.files import replacing
from searchjudge.inputs.loading import Inputs
from searchjudge.inputs.outputs import guard
from searchjudge.inputs.texts import with_text
from searchjudge.measures.names import Names
from searchjudge.render.page import DIGITS, page
from searchjudge.results.report import Report
from searchjudge.statistics.verdicts import Method


@public
def report(
    judgments: Input | None = None,
    runs: Input | None = None,
    measures: Names = None,
    *,
    output: FilePath,
    scores: Input | None = None,
    title: str = "Search evaluation",
    at: Iterable[int] | int | None = None,
    digits: int = DIGITS,
    baseline: str | None = None,
    test: Test = "t",
    correction: Correction = "holm",
    alpha: float = 0.05,
    draws: int | None = None,
    seed: int = 0,
    unjudged: Unjudged = "auto",
    ties: Ties = "id",
    over: Over = "judged",
    groups: Keyed | None = None,
    weights: Keyed | None = None,
    queries: Keyed | None = None,
    docs: Keyed | None = None,
    **options: Unpack[MeasureOptions],
) -> Summary:
    """Write the verdict, means, curves and rankings as one web page that needs nothing else.

    measures: the first leads. By default nDCG@10, AP and P@10, and for a marked sheet also R and F.
    output: the page, whose name ends in .html.
    title: its heading.
    at: the cutoffs for the tables by rank and for the curves, if not every rank.
    digits: the decimals to show. Past two, the tables by rank and of the curves have one fewer.
    judgments, runs, baseline, test, correction, alpha, draws, seed, unjudged, ties, queries, docs: as for `compare`.
    scores, over, groups, weights: likewise. The curves are not weighted.
    options: see `MeasureOptions`.

    >>> sj.report("examples/two-engines.csv", output="report.html").message
    'Wrote report.html.'
    """
    check_page(output, digits)
    check_estimable(unjudged == "estimate", test)
    method, cutoffs = Method.checked(test, correction, alpha, draws, seed), checked_cutoffs(at)
    entry = Entry(
        judgments=judgments,
        runs=runs,
        scores=scores,
        measures=measures,
        usual=(DEFAULT_MEASURES, DEFAULT_FOR_EVIDENCE),
        more_for_marked_sheets=MORE_FOR_MARKED_SHEETS,
        unjudged=unjudged,
        ties=ties,
        seed=seed,
        over=over,
        groups=groups,
        weights=weights,
        queries=queries,
        docs=docs,
        options=options,
    )
    guard(output, entry.inputs, force=True)
    inputs, contest, grouped = entry.contest(guess="if sampled")
    result = reported(inputs, contest, baseline, method, cutoffs, grouped)
    return written_page(page(result, title, digits), output, result.notes)


def check_page(output: FilePath, digits: int) -> None:
    if Path(output).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is a web page, so end {output} in .html.", kind="output")
    if not 0 <= digits <= 15:
        raise InputError(f"is {digits}, but must be from 0 to 15.", subject="digits")


def reported(
    inputs: Inputs,
    contest: Contest,
    baseline: str | None,
    method: Method,
    cutoffs: list[int] | None,
    groups: dict[str, Array] | None,
) -> Report:
    result = with_rankings(report_of(contest, baseline, method, cutoffs, groups), contest)
    notes = list(dict.fromkeys(inputs.notes() + result.notes))
    return replace(result, evidence=with_text(result.evidence, inputs), notes=notes)


def written_page(html: str, output: FilePath, notes: list[Note]) -> Summary:
    with replacing(output) as file:
        file.write(html.encode())
    return Summary(f"Wrote {output}.", {"output": os.fspath(output)}, notes=notes)
