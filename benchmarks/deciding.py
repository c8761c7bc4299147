"""How often the gate and the early verdicts are wrong, and what they cost, replayed against public judgments."""

import csv
import random
from functools import cache
from itertools import permutations

import numpy as np
from harness import table, verdict
from scipy.stats import skew

import searchjudge as sj
from searchjudge.statistics.gates import PASS, NonInferiority

FOLDERS = {"DL19": ("dl19-passage", "qrels.txt"), "Robust": ("robust03", "qrels.txt.gz")}
MEASURE, OPEN = "nDCG@10", "needs judging"


@cache
def collection(setting, name):
    """The judgments, each run's top thirty, and each run's team."""
    folder, qrels = FOLDERS[name]
    judged = sj.Judgments(setting.public(f"{folder}/{qrels}")).to_dict()
    runs = {run: lists(each, judged) for run, each in sj.read_runs(setting.public(f"{folder}/runs")).items()}
    with setting.public(f"{folder}/groups.tsv").open() as file:
        return judged, runs, {row["run"]: row["group"] for row in csv.DictReader(file, delimiter="\t")}


def lists(run, queries):
    rows = run.top(30).group_by("query_id", maintain_order=True).agg("doc_id")
    return {query: docs for query, docs in rows.iter_rows() if query in queries}


def top_ten(*runs):
    return list(dict.fromkeys((query, doc) for run in runs for query, docs in run.items() for doc in docs[:10]))


def judge(known, pairs, truth):
    """The known judgments with those pairs added. What the collection does not list is irrelevant."""
    known = {query: dict(docs) for query, docs in known.items()}
    for query, doc in pairs:
        known.setdefault(query, {})[doc] = max(truth[query].get(doc, 0), 0)
    return known


def passes(before, diffs, margin, count, rng, draws=400):
    samples = rng.integers(len(diffs), size=(draws, count))
    tests = ((NonInferiority(margin, 0.05, before[rows], np.ones(count)), diffs[rows]) for rows in samples)
    return np.mean([test.statuses(sample)[0] == PASS for test, sample in tests])


def gates(setting):
    """## Wrong passes

    The gate's rule on each query's nDCG@10, for all pairs of runs that are 0.002 to 0.03 apart, with 400 samples of
    queries for each pair. A total loss takes a random 4% of a run's queries to 0, beside that run's real scores, and
    counts only the runs for which that loses at least the margin. Equal runs swap sides at random for each query.
    """
    rng, rows = np.random.default_rng(setting.seed), []
    for name in FOLDERS:
        judged, runs, _ = collection(setting, name)
        scores = sj.evaluate(judged, runs, MEASURE).runs.values()
        values = [each.per_query[MEASURE].to_numpy() for each in scores]
        pairs = [(one, other - one) for one, other in permutations(values, 2) if 0.002 <= (one - other).mean() <= 0.03]
        wrong = np.array([passes(before, diffs, -diffs.mean(), 30, rng) for before, diffs in pairs])
        skewed = wrong[np.argsort([skew(diffs) for _, diffs in pairs])[:20]].mean()
        lost = np.tile(np.arange(25) == 0, len(judged))
        strong = [each.repeat(25) for each in values if each.mean() >= 0.5]
        total = [passes(each, -each * lost, 0.02, 30, rng) for each in strong]
        both = [(np.append(before, before + diffs), np.append(diffs, -diffs)) for before, diffs in pairs]
        equal = np.mean([passes(before, diffs, 0.05, 100, rng, 200) for before, diffs in both])
        met = wrong.mean() <= 0.05 and skewed <= 0.06 and np.mean(total or 0) <= 0.05 and equal >= 0.9
        plain = np.mean([passes(0 * before, diffs, 0.05, 100, rng, 200) for before, diffs in both])  # nothing to lose
        cells = [f"{wrong.mean():.1%}", f"{skewed:.1%}", f"{np.mean(total):.1%}" if total else "no such run"]
        rows.append([name, len(pairs), *cells, f"{equal:.1%}", f"{plain:.1%}", verdict(met)])
    headers = ["Loss equal to the margin, 30 queries (5%)", "The 20 most skewed (6%)", "Total loss on 4% (5%)"]
    return table(
        ["Collection", "Pairs", *headers, "Equal runs pass 0.05 on 100 (90%)", "With plain t limits", "Targets"], rows
    )


def in_rounds(ask, known, truth):
    """The answer once it no longer needs judging, and the judgments that it took."""
    spent = 0
    while (answer := ask(known))[0] == OPEN:
        pairs = answer[1].todo.head(answer[1].next_round).rows()
        known, spent = judge(known, pairs, truth), spent + len(pairs)
    return answer[0], spent


def early(setting):
    """## Deciding early

    `compare --unjudged estimate` on 200 random pairs of runs from each collection, with only the baseline's top ten
    judged. It is asked again after every round, and its verdict is set against that with both top tens judged.
    The order of judging and the caution were chosen on other random pairs from these two collections.
    """
    rng, rows = random.Random(setting.seed), []
    for name in FOLDERS:
        (truth, runs, _), found = collection(setting, name), []
        for seed in range(200):
            both = {each: runs[each] for each in rng.sample(sorted(runs), 2)}
            first, top = next(iter(both.values())), max(max(docs.values()) for docs in truth.values())
            known = judge({}, top_ten(first), truth)
            full = sj.compare(judge(known, top_ten(*both.values()), truth), both, MEASURE).verdict

            held = sj.read_runs(both)

            def ask(judgments, both=held, seed=seed, top=top):
                result = sj.compare(judgments, both, MEASURE, unjudged="estimate", top_grade=top, seed=seed)
                return result.verdict, result

            answer, spent = in_rounds(ask, known, truth)
            reversed_ = {answer, full} == {"better", "worse"}
            found.append((answer == full, reversed_, spent, len(top_ten(*both.values())) - len(top_ten(first))))
        same, turned, spent, waiting = np.transpose(found)
        share = spent.sum() / waiting.sum()
        met = verdict(same.mean() >= 0.95 and not turned.any() and share <= 0.2)
        medians = f"{np.median(spent):.0f} of {np.median(waiting):.0f}"
        rows.append([name, f"{same.mean():.1%}", turned.sum(), f"{share:.1%}", medians, met, verdict(share <= 0.1)])
    headers = ["Same verdict (95%)", "Reversed (0)", "Open pairs judged (20%)", "Median", "Targets", "Goal 10%"]
    return table(["Collection", *headers], rows)


def covered(known, runs, truth, seed):
    """For each run: whether its interval holds the truth before and after 50 judgments, and the ratio of the widths."""
    options = {"unjudged": "estimate", "seed": seed}
    wanted = sj.evaluate(judge(known, top_ten(*runs.values()), truth), runs, MEASURE).means
    before = sj.evaluate(known, runs, MEASURE, **options)
    after = sj.evaluate(judge(known, before.todo.head(50).rows(), truth), runs, MEASURE, **options)
    for name in runs:
        limits = [each[name].intervals[MEASURE] for each in (before, after)]
        holds = [low - 1e-9 <= wanted[name][MEASURE] <= high + 1e-9 for low, high in limits]
        if np.ptp(limits[0]):
            yield *holds, np.ptp(limits[1]) / np.ptp(limits[0])


def left_out(setting, name):
    truth, runs, teams = collection(setting, name)
    for team in sorted({teams[run] for run in runs}):
        own = {run: each for run, each in runs.items() if teams[run] == team}
        known = judge({}, top_ten(*(each for run, each in runs.items() if run not in own)), truth)
        for seed in range(5):
            yield from covered(known, own, truth, setting.seed + seed)


def cranfield(setting):
    truth = sj.Judgments(setting.public("cranfield/qrels.txt")).to_dict()
    runs = {name: lists(run, truth) for name, run in sj.read_runs(setting.public("cranfield/runs")).items()}
    for seed in range(15):
        for chosen in (runs, *({name: each} for name, each in runs.items())):
            yield from covered(truth, chosen, truth, setting.seed + seed)


def intervals(setting):
    """## Intervals of estimates

    How often the 95% interval of `eval --unjudged estimate` holds the fully judged nDCG@10: before any sample, when it
    is the bounds, and after the first 50 pairs that it asks for. On Cranfield an unlisted pair is irrelevant.
    Elsewhere, one team's runs are scored with the judgments of the other teams' top tens.
    """
    rows = []
    for name, found in {"Cranfield": cranfield(setting), **{each: left_out(setting, each) for each in FOLDERS}}.items():
        before, after, width = np.transpose(list(found))
        met = min(before.mean(), after.mean()) >= 0.9 and width.mean() < 0.5
        rows.append(
            [name, len(width), f"{before.mean():.1%}", f"{after.mean():.1%}", f"{width.mean():.2f}", verdict(met)]
        )
    return table(
        ["Collection", "Intervals", "Before (90%)", "After (90%)", "Width over the bounds' (0.5)", "Targets"], rows
    )


def uniform_cost(truth, old, new, margin, rng):
    """The status and the judgments of a gate on ever more queries, drawn at random and each judged in full."""
    order, count = rng.sample(sorted(old), len(old)), 30
    while True:
        both = [{query: run[query] for query in order[:count]} for run in (old, new)]
        pairs = top_ten(*both)
        result = sj.gate(judge({}, pairs, truth), *both, MEASURE, margin=margin)
        if count >= len(old) or (result.status != "inconclusive" and result.checks[0].changed):
            return result.status, len(pairs)
        count = count * 3 // 2


def logs(setting):
    """## A whole query log

    Logs of 3,000 queries, drawn with replacement from a collection's topics, in which one query in twenty gets another
    run's ranking. The baseline's top ten are judged for 30 queries, and the margin is 0.005. `gate --over all
    --unjudged estimate` is asked after every round. The uniform sample grows by half until its gate decides, and judges
    each query in full. An error is a pass or a fail that judging the whole log would not give. 30 logs of each.
    """
    rng, rows, margin = random.Random(setting.seed), [], 0.005
    for name in FOLDERS:
        (judged, runs, _), found = collection(setting, name), []
        top = max(max(docs.values()) for docs in judged.values())
        for seed in range(30):
            first, second = (runs[each] for each in rng.sample(sorted(runs), 2))
            topics = {f"q{at}": topic for at, topic in enumerate(rng.choices(sorted(first.keys() & second), k=3000))}
            truth, changed = {query: judged[topic] for query, topic in topics.items()}, rng.sample(sorted(topics), 150)
            old = {query: first[topic][:10] for query, topic in topics.items()}
            new = old | {query: second[topics[query]][:10] for query in changed}
            full = sj.gate(judge({}, top_ten(old, new), truth), old, new, MEASURE, margin=margin).status

            def ask(known, old=old, new=new, seed=seed, top=top):
                options = {"over": "all", "unjudged": "estimate", "top_grade": top, "seed": seed}
                result = sj.gate(known, old, new, MEASURE, margin=margin, **options)
                return result.status, result

            start = judge({}, top_ten({query: old[query] for query in list(old)[:30]}), truth)
            answer, spent = in_rounds(ask, start, truth)
            other, cost = uniform_cost(truth, old, new, margin, rng)
            found.append(
                (answer == full, answer not in (full, "inconclusive"), other not in (full, "inconclusive"), spent, cost)
            )
        same, wrong, others_wrong, spent, cost = np.mean(found, axis=0)
        cells = [
            f"{same:.0%}",
            f"{wrong:.0%}",
            f"{spent:,.0f}",
            f"{cost:,.0f}",
            f"{others_wrong:.0%}",
            f"{spent / cost:.2f}",
        ]
        rows.append([name, *cells, verdict(wrong <= 0.05 and spent <= cost / 5)])
    headers = ["Same status", "Errors (5%)", "Judgments", "Uniform sample", "Its errors", "Ratio (0.2)", "Targets"]
    return table(["Collection", *headers], rows)
