"""Is the difference real?"""

from collections.abc import Sequence

import numpy as np

from searchjudge.errors import InputError, Note, counted, listed, note, remedy
from searchjudge.evaluation.contest import Contest, Pair
from searchjudge.evaluation.matching import matched
from searchjudge.measures.registry import Measure
from searchjudge.results.verdicts import Comparison
from searchjudge.statistics import paired
from searchjudge.statistics.verdicts import NEEDS_JUDGING, Estimator, Method, Verdict, decide, plain_mean

USUAL_CHANGES = 5  # a comparison of two runs keeps the documents of so many gains and losses, unasked


def comparison_of(
    contest: Contest, pairs: Sequence[Pair], method: Method, *, ppi: bool = False, changes: int = 0
) -> Comparison:
    verdicts, undecided = [], {}
    for measure in contest.measures:
        own = verdicts_on(contest, measure, pairs, method, ppi=ppi)
        undecided[measure.label] = [
            pair for pair, each in zip(pairs, own, strict=True) if each.verdict == NEEDS_JUDGING
        ]
        verdicts += own
    evidence, kept = contest.evidence(undecided), max(changes, USUAL_CHANGES if len(pairs) == 1 else 0)
    if kept:
        shown = ((each.baseline, each.candidate, each.measure) for each in verdicts)
        evidence = contest.in_detail(
            evidence, ((a, b, evidence.moved(a, b, label, kept)["query"]) for a, b, label in shown)
        )
    return Comparison(
        evidence,
        verdicts,
        method,
        estimated=contest.measured[0].samples is not None,
        prediction_powered=ppi,
        kept_changes=kept,
        show_changes=changes,
        notes=contest.notes + _notes(contest, len(pairs), method, ppi=ppi),
    )


def verdicts_on(
    contest: Contest, measure: Measure, pairs: Sequence[Pair], method: Method, *, ppi: bool = False
) -> list[Verdict]:
    label = measure.label
    estimator: Estimator = plain_mean
    if ppi:
        estimator = _with_labels(contest, measure, pairs)
    elif contest.measured[0].samples is not None:
        estimator = _with_estimates(contest, label, pairs)
    diffs, low, high = contest.differences(label, pairs)
    names = [(contest.names[first], contest.names[second], label) for first, second in pairs]
    unjudged = [contest.open_count(label, pair) for pair in pairs]
    return decide(names, contest.values[label], diffs, (low, high), unjudged, method, estimator)


def _with_estimates(contest: Contest, label: str, pairs: Sequence[Pair]) -> Estimator:
    """The variance between queries within each draw of the grades, plus the variance between draws."""
    samples = [each.samples[label] for each in contest.measured if each.samples]
    drawn = (samples[second] - samples[first] for first, second in pairs)
    error = np.sqrt([np.mean(paired.standard_error(each) ** 2) + each.mean(axis=1).var() for each in drawn])
    return lambda diffs: (diffs.mean(axis=1), np.where(error < paired.NOISE, 0, error), diffs.shape[1] - 1)


def _with_labels(contest: Contest, measure: Measure, pairs: Sequence[Pair]) -> Estimator:
    """Prediction-powered inference: the judged queries are a random sample of those that the model labelled."""
    judgments, labels = contest.judgments, contest.labels
    if labels is None:
        raise InputError(
            "needs a model's labels for all the queries.", remedy("To give them", model_labels=None), subject="ppi"
        )
    sample = labels.place_of(judgments.queries)
    if (sample < 0).any():
        lacking = listed(judgments.queries.filter(sample < 0))
        raise InputError(
            f"needs the model's labels for the judged queries too, but there are none for {lacking}.", subject="ppi"
        )
    others = labels.query_count - len(sample)
    if len(sample) < paired.FEWEST or others < 2:
        raise InputError(
            f"needs at least {paired.FEWEST} queries that people judged and 2 that only the model labelled. "
            f"There are {len(sample)} and {others}.",
            subject="ppi",
        )
    values = np.array([measure(matched(labels, run, average=contest.average).ranked) for run in contest.runs])
    model = paired.differences(values, *np.transpose(pairs))
    rest = np.delete(model, sample, axis=1)
    return lambda diffs: (*paired.prediction_powered(diffs, model[:, sample], rest), len(sample) - 2)


def _notes(contest: Contest, comparisons: int, method: Method, *, ppi: bool) -> list[Note]:
    notes, count = [], contest.judgments.query_count
    if ppi and contest.labels is not None:
        others = contest.labels.query_count - count
        text = (
            f"Differences combine people's judgments on {counted(count, 'query')} with model labels alone on "
            f"{others:,} more ({others / (count + others):.0%} of the queries). This is valid only if the "
            f"judged queries "
            "were drawn at random. Means, wins and losses are from the judged queries."
        )
        notes.append(note("assumption", text))
    if count < paired.FEWEST:
        text = (
            f"Too few queries: no test can show a difference with {count}. That takes at least {paired.FEWEST}, and "
            f"usually 30 or more."
        )
        notes.append(note("caution", text))
    if (
        method.test != "t"
        and method.correction != "none"
        and comparisons / method.draws_for(comparisons) >= method.alpha
    ):
        text = f"{method.draws} draws are too few for any of {comparisons} comparisons to pass the correction."
        notes.append(
            note("caution", text, remedy("For enough", draws=Method(alpha=method.alpha).draws_for(comparisons)))
        )
    return notes
