"""Fusion and tuning, beside ranx."""

import sys

import numpy as np
import polars as pl
from harness import OURS, call, duration, process, table, times, verdict

import searchjudge as sj

RANX_FUSE = """
import sys, ranx
runs = [ranx.Run.from_file(path, "trec") for path in sys.argv[1:3]]
ranx.fuse(runs, norm="min-max", method="sum").save(sys.argv[3], "trec")
"""


def _other_run(path, seed):
    """The same results with other scores, and a third of them replaced."""
    rows, rng = sj.Run(path).to_frame(), np.random.default_rng(seed)
    is_new = pl.Series(rng.random(len(rows)) < 1 / 3)
    rows = rows.with_columns(
        doc_id=("9" + rows["doc_id"]).zip_with(is_new, rows["doc_id"]),
        score=(rows["score"] + rng.normal(0, rows["score"].std(), len(rows))).round(4),
    )
    other = path.with_name(f"{path.stem}-{seed}.run")
    sj.Run(rows.drop("rank")).save(other, force=True)
    return other


def fusion(setting):
    """## Fusion and tuning

    Both tools search the weights of a min-max sum by nDCG@10, on three `small` runs in memory, after ranx has
    compiled itself. Ours also cross-validates. `fuse` goes from two `passages` files to a third, with ranx's compiled
    code cached.
    """
    import ranx

    qrels, first = setting.workload("small")
    small = [first, *(_other_run(first, setting.seed + at) for at in (0, 1))]
    judgments, runs = sj.Judgments(qrels), sj.read_runs(small)
    theirs = ranx.Qrels.from_file(str(qrels), "trec"), [ranx.Run.from_file(str(each), "trec") for each in small]
    peer = min(
        call(
            lambda: ranx.optimize_fusion(*theirs, norm="min-max", method="wsum", metric="ndcg@10", show_progress=False),
            1,
        )
        for _ in range(2)
    )
    ours = call(lambda: sj.tune(judgments, runs, fuse="sum", unjudged="irrelevant"))
    rows = [["`tune`", duration(ours), duration(peer), times(peer / ours), f"10x: {verdict(peer >= 10 * ours)}"]]

    output, first = setting.folder / "fused.run", setting.workload("passages")[1]
    process(sys.executable, "-c", RANX_FUSE, *small[:2], output, repeat=1)
    large = [first, _other_run(first, setting.seed)]
    ours = process(OURS, "fuse", *large, "--method", "sum", "-o", output, "--force")
    peer = process(sys.executable, "-c", RANX_FUSE, *large, output, repeat=1)
    is_met = peer.seconds >= 5 * ours.seconds and ours.mib < 1024
    rows.append(["`fuse`", ours, peer, times(peer.seconds / ours.seconds), f"5x, in 1 GiB: {verdict(is_met)}"])
    return table(["Job", "searchjudge", "ranx", "Ratio", "Target"], rows)


def noise(setting):
    """## Tuning on noise

    Each run's score on each of 50 queries is drawn from the same distribution, whose mean is 0.5, for 2,000 seeds. The
    target is a claim of a gain at most 5% of the time.
    """
    rows = []
    for runs in (2, 10, 100):
        ids = {"run": np.arange(runs).repeat(50), "query": np.tile(np.arange(50), runs)}
        draws = np.random.default_rng(setting.seed).beta(2, 2, (2000, runs * 50))
        results = [sj.tune(scores=pl.DataFrame(ids | {"m": each}), seed=at) for at, each in enumerate(draws)]
        apparent, held_out, claimed = np.mean(
            [(each.apparent, each.held_out, each.verdict == "better") for each in results], axis=0
        )
        rows.append([runs, f"{apparent:.3f}", f"{held_out:.3f}", f"{claimed:.1%}", verdict(claimed <= 0.05)])
    return table(["Runs", "Flattering score", "Held-out score", "Claims a gain", "Target"], rows)
