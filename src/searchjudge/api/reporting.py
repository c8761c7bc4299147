"""Everything about some runs on one page."""

import os
from pathlib import Path
from typing import Any, Unpack

from searchjudge.api.comparing import judge_contest
from searchjudge.api.contest import Contest
from searchjudge.api.inputs import Inputs
from searchjudge.api.scoring import reading_for
from searchjudge.display.page import page
from searchjudge.display.result import Summary
from searchjudge.errors import InputError
from searchjudge.formats.files import replacing
from searchjudge.formats.options import Options
from searchjudge.measures.names import Names, parse_all
from searchjudge.statistics.verdicts import Method

DEFAULT = ("nDCG@10", "AP", "P@10")


def report(
    judgments: Any,
    runs: Any = None,
    measures: Names = None,
    *,
    output: str | os.PathLike[str],
    title: str = "Search evaluation",
    baseline: str | None = None,
    test: str = "t",
    correction: str = "holm",
    alpha: float = 0.05,
    draws: int | None = None,
    seed: int = 0,
    unjudged: str = "auto",
    ties: str = "id",
    queries: Any = None,
    docs: Any = None,
    **options: Unpack[Options],
) -> Summary:
    """Write one self-contained HTML file. The first measure leads; the other keywords are those of `compare`."""
    if Path(output).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is a web page, so end {output} in .html.")
    method, parsed = Method(test, correction, alpha, draws, seed), parse_all(measures, DEFAULT)
    if unjudged == "estimate":
        raise InputError("A report shows what was judged, and takes no estimates. Use `compare --unjudged estimate`.")
    contest = Contest(Inputs(judgments, reading_for(parsed, options)), runs, parsed, unjudged, ties)
    comparison = None
    if len(contest.runs) > 1:
        comparison = judge_contest(
            contest, contest.pairs(baseline, all_pairs=False), method, False, ties, queries, docs
        )
    notes = comparison.notes if comparison else contest.all_notes()
    rankings = {each.name: each.ranked for each in contest.scored if each.ranked is not None}
    html = page(title, contest.evidence(queries, docs), rankings, comparison, contest.inputs.pooled, notes)
    with replacing(output) as file:
        file.write(html.encode())
    return Summary(f"Wrote {output}.", notes, output=str(output))
