"""Is the difference real?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from searchjudge.data.arrays import Array
from searchjudge.errors import InputError, Note, counted, listed, note, remedy
from searchjudge.evaluation.contest import ALL, Contest, Pair, Rows
from searchjudge.evaluation.matching import matched
from searchjudge.evaluation.particulars import evidence_of, in_detail
from searchjudge.measures.registry import Measure
from searchjudge.results.verdicts import Comparison
from searchjudge.statistics import early, paired
from searchjudge.statistics.verdicts import NEEDS_JUDGING, Estimator, Method, Verdict, decide, intervals, plain_mean

USUAL_CHANGES = 5  # a comparison of two runs keeps the documents of so many gains and losses, unasked


def comparison_of(
    contest: Contest,
    pairs: Sequence[Pair],
    method: Method,
    *,
    ppi: bool = False,
    changes: int | None = 0,
    groups: Mapping[str, Array] | None = None,
) -> Comparison:
    """With `changes` of None, no query's documents are kept."""
    verdicts, by_group, undecided, notes = [], [], {}, contest.notes + _notes(contest, len(pairs), method, ppi=ppi)
    for measure in contest.measures:
        own = verdicts_on(contest, measure, pairs, method, ppi=ppi)
        undecided[measure.label] = [
            pair for pair, each in zip(pairs, own, strict=True) if each.verdict == NEEDS_JUDGING
        ]
        verdicts += own
        within = replace(method, alpha=method.alpha / (len(groups) if groups and method.correction != "none" else 1))
        for name, rows in (groups or {}).items():
            by_group += [replace(each, group=name) for each in verdicts_on(contest, measure, pairs, within, rows=rows)]
        notes += [each for pair in pairs[:5] for each in contest.heavy_losses(measure.label, pair)]
    evidence = evidence_of(contest, undecided)
    kept = 0 if changes is None or not contest.measured else max(changes, USUAL_CHANGES if len(pairs) == 1 else 0)
    if kept:
        shown = ((each.baseline, each.candidate, each.measure) for each in verdicts)
        evidence = in_detail(
            contest, evidence, ((a, b, evidence.moved(a, b, label, kept)["query"]) for a, b, label in shown)
        )
    return Comparison(
        evidence,
        verdicts,
        method,
        estimated=contest.estimate is not None,
        prediction_powered=ppi,
        kept_changes=kept,
        show_changes=min(changes or 0, kept),
        by_group=by_group,
        notes=notes,
    )


def verdicts_on(
    contest: Contest, measure: Measure, pairs: Sequence[Pair], method: Method, *, ppi: bool = False, rows: Rows = ALL
) -> list[Verdict]:
    label = measure.label
    diffs, low, high = contest.differences(label, pairs, rows)
    names = [(contest.names[first], contest.names[second], label) for first, second in pairs]
    unjudged = [contest.open_count(label, pair) for pair in pairs]
    estimator = _with_labels(contest, measure, pairs) if ppi else plain_mean
    values = contest.values[label][:, rows] * contest.shares(rows)
    verdicts = decide(names, values, diffs, (low, high), unjudged, method, estimator)
    if contest.estimate and (high > low).any():
        verdicts = _decided_early(
            verdicts, [contest.drawn(label, pair, rows) for pair in pairs], diffs, (low, high), method
        )
    return [replace(each, interval=contest.within_range(label, each.interval)) for each in verdicts]


def _decided_early(
    verdicts: list[Verdict], drawn: Sequence[Array | None], diffs: Array, bounds: tuple[Array, Array], method: Method
) -> list[Verdict]:
    """The verdicts that the draws make sure enough of, with intervals that allow for the missing grades."""
    verdicts = [each if each.verdict == NEEDS_JUDGING else replace(each, certainty=1.0) for each in verdicts]
    if not (draws := [each for each in drawn if each is not None]):
        least, most = (intervals(each, method.alpha / 2) for each in bounds)
        return [
            replace(
                each,
                interval=(min(least[at, 0], each.interval[0]), max(most[at, 1], each.interval[1])),
                p=1.0,
                p_adjusted=1.0,
            )
            if each.verdict == NEEDS_JUDGING
            else replace(each, interval=(least[at, 0], most[at, 1]))
            for at, each in enumerate(verdicts)
        ]
    means, p = np.stack(list(map(early.tested, draws)), axis=1)
    error = np.sqrt([np.mean(paired.standard_error(each) ** 2) for each in draws] + means.var(axis=1))
    limits = intervals(diffs, method.alpha / 2, lambda rows: (rows.mean(axis=1), error, rows.shape[1] - 1))
    overall = np.maximum(paired.t_test(diffs.mean(axis=1), error, diffs.shape[1] - 1), p.min(axis=1))
    adjusted, found = paired.corrected(overall, method.correction), []
    for at, (each, outcomes) in enumerate(zip(verdicts, early.verdicts(means, p, method), strict=True)):
        if each.verdict == NEEDS_JUDGING:
            likely, certainty = early.likeliest(outcomes)
            each = replace(each, verdict=likely if certainty >= early.SURE else NEEDS_JUDGING, certainty=certainty)
        found.append(replace(each, interval=tuple(limits[at]), p=float(overall[at]), p_adjusted=float(adjusted[at])))
    return found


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
        notes.append(note("caution", text, gist=f"takes at least {paired.FEWEST}"))
    is_corrected = method.test == "randomisation" and method.correction != "none"
    if is_corrected and method.draws and comparisons / method.draws >= method.alpha:
        text = f"{method.draws} draws are too few for any of {comparisons} comparisons to pass the correction."
        notes.append(note("caution", text, remedy("For enough", draws=method.needed(comparisons))))
    return notes
