"""What judgments buy: each strategy replayed against NIST's, through the public interface."""

import random
from statistics import geometric_mean, mean

import numpy as np
import polars as pl
from harness import table, verdict
from matplotlib.figure import Figure
from scipy.stats import kendalltau

import searchjudge as sj
from searchjudge.render.plots import line_style

STEP, SEEDS, SHARES = 0.025, 3, (0.1, 0.2, 0.5)
COLLECTIONS = {
    "DL19": ("dl19-passage/qrels.txt", "dl19-passage/runs", range(10**7)),
    "Robust 601-650": ("robust03/qrels.txt.gz", "robust03/runs", range(601, 651)),
    "Robust 303-448": ("robust03/qrels.txt.gz", "robust03/runs", range(600)),
}
METHODS = {  # the strategy, what an unjudged result counts as, and how far to replay
    "depth": ("depth", "irrelevant", 0.7),
    "rbp": ("rbp", "irrelevant", 0.7),
    "maxmean": ("maxmean", "irrelevant", 0.7),
    "depth, estimated": ("depth", "estimate", 0.5),
    "adaptive, estimated": ("adaptive", "estimate", 0.5),
}


def collection(setting, qrels, folder, topics):
    """The runs on the chosen topics, and the judgments of their whole depth-10 pool."""
    judged = (
        sj.read_judgments(setting.public(qrels))
        .to_frame()
        .filter(pl.col("query_id").cast(int).is_between(topics[0], topics[-1]))
    )
    tops = {
        name: run.top(30).join(judged, on="query_id", how="semi").drop("score")
        for name, run in sj.read_runs(setting.public(folder)).items()
    }
    runs = sj.read_runs(tops)
    pool = sj.pool(runs, depth=10).pairs.select("query_id", "doc_id")
    return runs, pool.join(judged, on=["query_id", "doc_id"], how="left").fill_null(0)


def replay(runs, truth, strategy, unjudged, reach, seed):
    """After each round: the tau with the full pool's order, and how many intervals hold its scores."""
    wanted = np.array([each["nDCG@10"] for each in sj.evaluate(truth, runs, "nDCG@10").runs.values()])
    known, taus, covered = truth.clear(), [], []
    for round in range(1, int(reach / STEP + 1.5)):
        budget = int(round * STEP * len(truth)) - len(known)
        chosen = sj.pool(runs, strategy=strategy, depth=10, budget=budget, skip=known, seed=1000 * seed + round).pairs
        known = pl.concat([known, truth.join(chosen, on=["query_id", "doc_id"], how="semi")])
        result = sj.evaluate(known, runs, "nDCG@10", unjudged=unjudged, seed=seed)
        taus.append(kendalltau([each["nDCG@10"] for each in result.runs.values()], wanted).statistic)
        if unjudged == "estimate" and round in (int(share / STEP + 0.5) for share in SHARES):
            sampled = pl.concat([known, truth.join(result.todo.head(50), on=["query_id", "doc_id"], how="semi")])
            scores = sj.evaluate(sampled, runs, "nDCG@10", unjudged=unjudged, seed=seed).runs.values()
            low, high = np.transpose([each.intervals["nDCG@10"] for each in scores])
            covered.append((np.mean((low <= wanted) & (wanted <= high)), np.mean(high - low)))
    return taus, covered


def effort(taus):
    """The share of the pool from which tau stays at 0.9 or more."""
    return STEP * (max((at + 1 for at, tau in enumerate(taus) if not tau >= 0.9), default=0) + 1)


def strategies(setting):
    """## Judgments saved

    The share of the depth-10 pool that must be judged before the order of the runs by nDCG@10 reaches a Kendall's tau
    of 0.9 with the fully judged order, and stays there. Rounds are 2.5% of the pool, to 50% with estimates and 70%
    without; the mean of three seeds. The model's few settings were chosen with these three collections in view.
    """
    figure, needed, coverage = Figure(figsize=(10, 3.6), layout="constrained"), {}, []
    for (name, source), axes in zip(COLLECTIONS.items(), figure.subplots(1, 3, sharey=True), strict=True):
        runs, truth = collection(setting, *source)
        for at, (method, settings) in enumerate(METHODS.items()):
            taus, covered = zip(
                *(replay(runs, truth, *settings, setting.seed + seed) for seed in range(SEEDS)), strict=True
            )
            needed[method, name] = mean(map(effort, taus))
            axes.plot(
                100 * STEP * np.arange(1, len(taus[0]) + 1),
                np.mean(taus, axis=0),
                label=method,
                markevery=2,
                **line_style(at),
            )
            if covered[0]:
                shares = np.mean(covered, axis=0)
                cells = [f"{held:.0%}, {width:.3f} wide" for held, width in shares]
                coverage.append([name, settings[0], *cells, verdict(min(held for held, _ in shares) >= 0.9)])
        axes.axhline(0.9, color="#999999", linewidth=0.8)
        axes.set(
            title=f"{name}: {len(runs)} runs, {len(truth):,} pairs",
            xlabel="Share of the pool judged, %",
            ylim=(0.5, 1.01),
        )
    figure.axes[0].set_ylabel("Kendall's tau with the full pool")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    figure.savefig((setting.images or setting.folder) / "effort.png", dpi=110)

    first = list(COLLECTIONS)[:2]
    against = {
        other: [needed["adaptive, estimated", name] / needed[other, name] for name in first]
        for other in ("depth", "maxmean")
    }
    depth, maxmean = map(geometric_mean, against.values())
    return "\n\n".join(
        [
            table(
                ["Method", *COLLECTIONS],
                [[method, *(f"{needed[method, name]:.1%}" for name in COLLECTIONS)] for method in METHODS],
            ),
            f"On the first two, by geometric mean, adaptive needs {depth:.0%} of depth's judgments (target half: "
            f"{verdict(depth <= 0.5)}) "
            f"and {maxmean:.0%} of maxmean's (no more on either: {verdict(max(against['maxmean']) <= 1)}; goal half: "
            f"{verdict(maxmean <= 0.5)}).",
            "![Kendall's tau against the share of the pool judged, for each strategy](images/effort.png)",
            "How often an estimate's 95% interval holds the fully judged score, once the 50 pairs that it asks for "
            "are judged too:",
            table(["Collection", "Strategy", "10% judged", "20% judged", "50% judged", "Target 90%"], coverage),
        ]
    )


def labels(setting):
    """## Model labels with a few judged queries

    `compare --ppi` on DL19, with the public UMBRELA GPT-4 labels for all 43 queries and NIST's judgments for a random
    few, drawn 200 times, over all 666 pairs of runs. An interval covers if it holds the difference in nDCG@10 under
    all of NIST's judgments. The sample is part of those 43 queries, which flatters both kinds of interval.
    """
    full = sj.read_judgments(setting.public("dl19-passage/qrels.txt")).to_frame()
    model = sj.read_judgments(setting.public("dl19-model-labels/umbrella_gpt-4_zeroshot_dl19.txt"))
    runs = sj.read_runs({name: run.top(10) for name, run in sj.read_runs(setting.public("dl19-passage/runs")).items()})
    options, rng, rows = {"all_pairs": True, "unjudged": "irrelevant"}, random.Random(setting.seed), []
    truth = np.array([each.difference for each in sj.compare(full, runs, **options)])
    for count in (10, 20):
        found = []
        for _ in range(200):
            sample = full.filter(pl.col("query_id").is_in(rng.sample(sorted(set(full["query_id"])), count)))
            results = (
                sj.compare(sample, runs, **options, **extra) for extra in ({"ppi": True, "model_labels": model}, {})
            )
            limits = (np.transpose([each.interval for each in result]) for result in results)
            found.append([(np.mean((low <= truth) & (truth <= high)), np.mean(high - low)) for low, high in limits])
        both = np.mean(found, axis=0)
        rows.append([count, *(f"{held:.1%}, {width:.3f} wide" for held, width in both), verdict(both[0, 0] >= 0.93)])
    return table(["Judged queries", "With model labels", "People alone", "Target 93%"], rows)
