"""Which run, or which mix of runs, is best, and how much of that is luck?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from searchjudge.data.arrays import Array
from searchjudge.data.judgments import Judgments
from searchjudge.data.runs import Run
from searchjudge.errors import InputError, counted, listed, note, remedy
from searchjudge.evaluation.contest import Contest, Pair
from searchjudge.ranking.fusion import FusedRun, Fusion, Recipe
from searchjudge.results.tuning import GroupGain, Tuning
from searchjudge.statistics import paired, tuning
from searchjudge.statistics.verdicts import NEEDS_JUDGING, Method, decide

Mixes = dict[str, dict[str, float]]  # by name, the weight of each run


def mixed(
    judgments: Judgments, runs: Sequence[Run], recipe: Recipe, step: float | None, reach: float
) -> tuple[list[Run], Mixes]:
    """A fused run for each mix of these, as deep as the measure's `reach` and the bounds look."""
    if judgments.evidence is not None:
        first = remedy("To make runs to choose among", command="fuse", runs=None, output=None)
        raise InputError("does not go with gold that is evidence.", first, subject="fuse")
    fusion = Fusion(runs, recipe, judgments.queries)
    grid = tuning.mixes(len(runs), step)
    candidates, fused, mixes = list(fusion.candidates()), list[Run](), Mixes()
    for weights in grid:
        mix = {run.name: weight for run, weight in zip(runs, weights.tolist(), strict=True)}
        name = " + ".join(f"{weight:.3g} {run}" for run, weight in mix.items())
        fused.append(FusedRun(name, fusion, weights, candidates, max(int(reach), 10) if np.isfinite(reach) else 0))
        mixes[name] = mix
    return fused, mixes


def tuning_of(
    contest: Contest, mixes: Mixes, baseline: str | None, folds: int, method: Method, groups: Mapping[str, Array]
) -> tuple[Tuning, list[Pair]]:
    """And the pairs of runs that judging could turn round. With `mixes`, only those are settings."""
    (measure,), names, count = contest.measures, contest.names, contest.judgments.query_count
    label, shares = measure.label, contest.shares()
    if not 2 <= folds <= count:
        raise InputError(f"is {folds}, but must be from 2 to the number of queries, {count:,}.", subject="folds")
    values, settings = contest.values[label], np.flatnonzero([name in mixes or not mixes for name in names])
    means, base = values @ shares / count, contest.pairs(baseline)[0][0]
    if mixes and baseline is None:
        base = int(tuning.best_of(means[: settings[0]]))
    fold = tuning.folds_of(count, folds, groups.values(), method.seed)
    best = int(settings[tuning.best_of(means[settings])])
    chosen = settings[tuning.choices_by_fold(values[settings] * shares, fold)]
    held_out = values[chosen[fold], np.arange(count)]

    picked, place = np.unique(chosen, return_inverse=True)
    tested = [(base, each) for each in picked.tolist()]
    diffs, low, high = (each[place[fold], np.arange(count)][None] for each in contest.differences(label, tested))
    unjudged = max(contest.open_count(label, pair) for pair in tested)
    (gain,) = decide(
        [(names[base], "held out", label)], values, diffs, (low, high), [unjudged], method, tuning.held_out_mean
    )

    others = [(best, each) for each in settings.tolist() if each != best]
    reach = contest.differences(label, others)[2].mean(axis=1)
    close = [pair for pair, most in zip(others, reach, strict=True) if most > paired.NOISE]
    rivals = sorted((names[each] for _, each in close), key=lambda name: -means[names.index(name)])
    notes = [each for each in contest.notes if each.message.run not in mixes or each.message.run == names[best]]
    if rivals:
        text = (
            f"Unjudged results could change the choice: {counted(len(rivals), 'setting')} could come first "
            f"instead ({listed(rivals, 2)})."
        )
        notes.append(note("unjudged", text, remedy("To list the pairs to judge", todo=None)))
    by_group = [
        GroupGain(
            name, len(rows), *(float(np.mean(each[rows] * contest.shares(rows))) for each in (held_out, values[base]))
        )
        for name, rows in groups.items()
    ]
    result = Tuning(
        measure=label,
        best=names[best],
        apparent=float(means[best]),
        held_out=float(np.mean(held_out * shares)),
        baseline_mean=float(means[base]),
        gain=replace(gain, interval=contest.within_range(label, gain.interval)),
        alpha=method.alpha,
        queries=count,
        means={names[at]: float(means[at]) for at in settings},
        chosen=[names[at] for at in chosen],
        rivals=rivals,
        run_weights=mixes.get(names[best]),
        by_group=by_group,
        notes=notes,
    )
    return result, close + (tested if gain.verdict == NEEDS_JUDGING else [])
