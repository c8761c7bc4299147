"""Is the difference real?"""

import os
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from searchjudge.api.contest import DEFAULT, Contest
from searchjudge.api.inputs import Inputs
from searchjudge.api.scoring import reading_for
from searchjudge.display.comparisons import Comparison
from searchjudge.errors import InputError, counted, listed
from searchjudge.formats import load
from searchjudge.formats.options import Options
from searchjudge.measures.names import Names, parse_all
from searchjudge.measures.registry import Measure
from searchjudge.statistics import paired
from searchjudge.statistics.verdicts import Estimator, Method, decide, plain_mean


def _with_estimates(contest: Contest, label: str, pairs: Sequence[tuple[int, int]]) -> Estimator:
    """The variance between queries within each draw of the grades, plus the variance between draws."""
    samples = [each.samples[label] for each in contest.scored if each.samples]
    drawn = (samples[second] - samples[first] for first, second in pairs)
    error = np.sqrt([np.mean(paired.standard_error(each) ** 2) + each.mean(axis=1).var() for each in drawn])
    return lambda diffs: (diffs.mean(axis=1), np.where(error < paired.NOISE, 0, error), diffs.shape[1] - 1)


def _with_labels(contest: Contest, measure: Measure, pairs: Sequence[tuple[int, int]], ties: str) -> Estimator:
    """Prediction-powered inference: the judged queries are a random sample of those that the model labelled."""
    labels = contest.inputs.labels
    if labels is None:
        raise InputError("--ppi needs --model-labels, with the model's labels for all the queries.")
    sample = labels.place_of(contest.inputs.judgments.queries)
    if (sample < 0).any():
        lacking = listed(contest.inputs.judgments.queries.filter(sample < 0))
        raise InputError(
            f"--ppi needs the model's labels for the judged queries too, but there are none for {lacking}."
        )
    others = labels.query_count - len(sample)
    if len(sample) < paired.FEWEST or others < 2:
        raise InputError(
            f"--ppi needs at least {paired.FEWEST} queries that people judged and 2 that only the model labelled. "
            f"There are {len(sample)} and {others}."
        )
    values = np.array([measure(contest.inputs.joined(run, ties == "average", labels).ranked) for run in contest.runs])
    model = paired.differences(values, *np.transpose(pairs))
    contest.notes.append(
        f"Differences combine people's judgments on {counted(len(sample), 'query')} with model labels alone on "
        f"{others:,} more ({others / labels.query_count:.0%} of the queries). This is valid only if the judged queries "
        "were drawn at random. Means, wins and losses are from the judged queries."
    )
    rest = np.delete(model, sample, axis=1)
    return lambda diffs: (*paired.prediction_powered(diffs, model[:, sample], rest), len(sample) - 2)


def compare(
    judgments: Any,
    runs: Any = None,
    measures: Names = None,
    *,
    baseline: str | None = None,
    all_pairs: bool = False,
    test: str = "t",
    correction: str = "holm",
    alpha: float = 0.05,
    draws: int | None = None,
    seed: int = 0,
    unjudged: str = "auto",
    ties: str = "id",
    ppi: bool = False,
    changes: int = 0,
    queries: Any = None,
    docs: Any = None,
    todo: str | os.PathLike[str] | None = None,
    force: bool = False,
    **options: Unpack[Options],
) -> Comparison:
    """Compare each run with the baseline, which is the first unless named, or compare all pairs.

    test: "t", "randomisation" or "tukey" (which takes all pairs).
    unjudged: "bounds" says "needs judging" where unjudged results could change the verdict; "irrelevant" scores them 0;
        "estimate" fills them in; "auto" is "bounds" unless the judgments are an answer key.
    ppi: combine `model_labels` on all queries with the judgments on a random sample of them.
    changes: how many of the most changed queries to show in each direction, with their documents.
    queries, docs: text for display and for the `todo` sheet, which gets the pairs to judge.
    """
    method, parsed = Method(test, correction, alpha, draws, seed), parse_all(measures, DEFAULT)
    if (ppi or unjudged == "estimate") and (method.test != "t" or (ppi and unjudged == "estimate")):
        raise InputError("--ppi and --unjudged estimate each work with the t-test alone, and not with each other.")
    inputs = Inputs(judgments, reading_for(parsed, options), fill_with_labels=not ppi and unjudged != "estimate")
    contest = Contest(inputs, runs, parsed, unjudged, ties, seed)
    result = judge_contest(
        contest, contest.pairs(baseline, all_pairs or method.test == "tukey"), method, ppi, ties, queries, docs
    )
    result.show_changes = changes
    if todo is not None:
        load.refuse_input(todo, contest.inputs.reading)
        result.write_todo(todo, force=force)
    return result


def judge_contest(
    contest: Contest,
    pairs: list[tuple[int, int]],
    method: Method,
    ppi: bool = False,
    ties: str = "id",
    queries: Any = None,
    docs: Any = None,
) -> Comparison:
    verdicts, estimated = [], contest.scored[0].samples is not None
    for measure in contest.measures:
        label = measure.label
        estimator = (
            _with_labels(contest, measure, pairs, ties)
            if ppi
            else _with_estimates(contest, label, pairs)
            if estimated
            else plain_mean
        )
        diffs, low, high = contest.differences(label, pairs)
        names = [(contest.names[first], contest.names[second], label) for first, second in pairs]
        unjudged = [contest.open_count(label, pair) for pair in pairs]
        verdicts += decide(names, contest.values[label], diffs, (low, high), unjudged, method, estimator)
    notes = list(dict.fromkeys(contest.all_notes()))
    if (count := contest.inputs.judgments.query_count) < paired.FEWEST:
        notes.append(
            f"Too few queries: no test can show a difference with {count}. "
            f"That takes at least {paired.FEWEST}, and usually 30 or more."
        )
    if method.test != "t" and method.correction != "none" and len(pairs) / method.draws_for(len(pairs)) >= method.alpha:
        notes.append(
            f"{method.draws} draws are too few for any of {len(pairs)} comparisons to pass the correction. "
            "Raise --draws."
        )
    return Comparison(verdicts, method, contest.evidence(queries, docs), notes, estimated, ppi)
