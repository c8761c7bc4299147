"""One run's value on each measure for each query, and what the user should know about those values."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from searchjudge.data.arrays import Array
from searchjudge.data.judgments import Judgments
from searchjudge.errors import InputError, counted, listed, one_of
from searchjudge.measures.registry import DEFINITIONS, Measure
from searchjudge.ranking.hits import Ranked
from searchjudge.ranking.join import Joined

TIES = ("id", "average")


@dataclass(slots=True)
class Scored:
    """Arrays have one entry for each judged query."""

    name: str
    values: dict[str, Array]
    retrieved: Array
    unjudged_queries: int
    repeats: int
    found_nothing: bool  # no result at all is among the judgments
    ranked: Ranked | None = None
    samples: dict[str, Array] | None = None  # for an estimate: the values under each draw of the unjudged grades


def check_ties(ties: str, measures: Sequence[Measure]) -> bool:
    """Whether to average over the orders of ties."""
    if one_of("--ties", ties, TIES) == "average":
        for each in measures:
            if not each.definition.tie_aware:
                able = ", ".join(name for name, definition in DEFINITIONS.items() if definition.tie_aware)
                raise InputError(f"--ties average cannot compute {each.label}. It works for {able}.")
    return ties == "average"


def score(name: str, joined: Joined, measures: Sequence[Measure]) -> Scored:
    ranked = joined.ranked
    values = {each.label: each(ranked) for each in measures}
    return Scored(name, values, ranked.retrieved, joined.unjudged_queries, joined.repeats, not len(ranked.row), ranked)


def estimate(
    scored: Sequence[Scored],
    rankings: Sequence[Ranked],
    measures: Sequence[Measure],
    draws: Iterable[Judgments],
    caution: float,
) -> None:
    """Set the runs' values to their means over draws of the grades. The samples spread `caution` times wider."""

    def under(judgments: Judgments) -> Array:
        return np.array(
            [[each(drawn) for each in measures] for drawn in (ranked.regraded(judgments) for ranked in rankings)]
        )

    for run, of_run in zip(scored, np.stack(list(map(under, draws)), axis=2), strict=True):
        assert run.samples is not None
        for each, samples in zip(measures, of_run, strict=True):
            mean = np.where(np.ptp(samples, axis=0) == 0, samples[0], samples.mean(axis=0))
            run.values[each.label], run.samples[each.label] = mean, mean + caution * (samples - mean)


def judgment_notes(judgments: Judgments, measures: Sequence[Measure]) -> list[str]:
    notes = list(judgments.notes)
    thresholds = sorted({each.values["rel"] for each in measures if each.values.get("rel")})
    for rel in thresholds or [np.nextafter(0, 1)]:
        if (empty := judgments.total(rel) == 0).any():
            grade = f" at grade {rel:g} or more" if thresholds not in ([], [1]) else ""
            notes.append(
                f"Nothing is relevant{grade} for {counted(int(empty.sum()), 'judged query')} "
                f"({listed(judgments.queries.filter(empty))}). Such a query scores 0."
            )
    for each in measures:
        if each.label.startswith("Accuracy") or (each.label.startswith("SetF") and each.values["beta"] != 1):
            meaning = "BEIR's, which is Success" if each.label[0] == "A" else "the textbook F-beta"
            notes.append(f"{each.label} is {meaning}. ir_measures means something else by that name.")
    if (judgments.grades != judgments.grades.round()).any():
        notes.append("Some grades are fractions. Graded measures use them as they are; relevant means 1 or more.")
    return notes


def run_notes(judgments: Judgments, scored: Scored, measures: Sequence[Measure]) -> list[str]:
    notes = []
    if (missing := scored.retrieved == 0).any():
        notes.append(
            f"no results for {counted(int(missing.sum()), 'judged query')} of {len(missing):,} "
            f"({listed(judgments.queries.filter(missing))}). A missing query scores 0."
        )
    if scored.unjudged_queries:
        notes.append(f"left out {counted(scored.unjudged_queries, 'query')} with no judgments.")
    if scored.repeats:
        notes.append(f"dropped {counted(scored.repeats, 'duplicate result')}. A document keeps its best place.")
    if scored.found_nothing:
        notes.append(
            f"none of its documents is among the judged ones ({listed(judgments.docs)}). "
            "Check that both use the same kind of id."
        )
    if scored.ranked is not None and scored.samples is None:
        notes += _tie_notes(scored.ranked, scored.values, measures)
    return [f"{scored.name}: {note}" for note in notes]


def _tie_notes(ranked: Ranked, values: dict[str, Array], measures: Sequence[Measure]) -> list[str]:
    if ranked.ties is None or ranked.average:
        return []
    tied = ranked.sum(ranked.ties[1] > 1) > 0
    part = ranked.where(tied[ranked.query])
    worst, best = part.ties_broken(best=False), part.ties_broken(best=True)
    moved = []
    for each in measures:
        low, high = sorted(each.summarise(np.where(tied, each(order), values[each.label])) for order in (worst, best))
        if high - low >= 5e-5 and each.definition.shape != "fixed":
            moved.append(f"{each.label} from {low:.4f} to {high:.4f}")
    if not moved:
        return []
    return [
        f"tied scores could move {', '.join(moved[:3])}{' and more' * (len(moved) > 3)}. "
        "Ties are ordered by document id; --ties average gives the mean over all orders."
    ]
