"""How time and memory grow, on one machine and on a cluster."""

import os
import signal
import subprocess
import threading
import time

import numpy as np
import polars as pl
import workloads
from harness import MEASURES, OURS, flags, process, table, verdict

import searchjudge as sj


def shards(setting, count):
    """Judgments and shards for `count` times `passages`. Each shard's last query goes on in the next."""
    folder, qrels, rest = setting.folder / f"shards-{count}", [], None
    folder.mkdir()
    for at in range(count):
        workloads.write(stem := setting.folder / "part", *workloads.WORKLOADS["passages"], seed=setting.seed + at)
        run, judged = (
            pl.read_csv(stem.with_suffix(suffix), has_header=False, separator=" ").with_columns(
                pl.nth(0) + at * 2_000_000
            )
            for suffix in (".run", ".qrels")
        )
        run = run if rest is None else pl.concat([rest, run])
        run, rest = (run, None) if at == count - 1 else (run[:-400], run[-400:])
        run.write_csv(folder / f"part-{at:02}", separator=" ", include_header=False)
        qrels.append(judged)
    pl.concat(qrels).write_csv(path := setting.folder / f"shards-{count}.qrels", separator=" ", include_header=False)
    return path, folder


def joined(folder):
    with open(folder.with_suffix(".run"), "wb") as whole:
        subprocess.run(["cat", *sorted(folder.iterdir())], stdout=whole, check=True)
    return folder.with_suffix(".run")


def contest(folder, runs, queries, seed):
    """Runs of 100 results that differ in their noise, and three assessors of their top tens."""
    rng, tops = np.random.default_rng(seed), []
    (folder / "runs").mkdir(parents=True)
    quality = rng.normal(0, 1, (queries, 2000)).astype(np.float32)
    for at in range(runs):
        seen = quality + rng.standard_normal(quality.shape, np.float32) * rng.uniform(0.8, 2)
        docs = np.argsort(-seen)[:, :100]
        frame = pl.DataFrame(
            {
                "query": np.arange(queries).repeat(100),
                "unused": "Q0",
                "doc": docs.ravel(),
                "rank": np.tile(np.arange(1, 101), queries),
            }
        )
        frame.with_columns(score=-pl.col("rank"), tag=pl.lit("t")).write_csv(
            folder / f"runs/{at:03}", separator=" ", include_header=False
        )
        tops.append(frame.filter(pl.col("rank") <= 10))
    pool = pl.concat(tops).select("query", "unused", "doc").unique().sort("query", "doc")
    for name, share in (("a", 1), ("b", 1), ("c", 1), ("some", 0.1)):
        grades = np.digitize(quality[pool["query"], pool["doc"]] + rng.normal(0, 0.5, len(pool)), [1.5, 2.2, 2.8])
        pool.with_columns(grade=grades).filter(rng.random(len(pool)) < share).write_csv(
            folder / name, separator=" ", include_header=False
        )
    return folder


def _logs(folder, queries, seed):
    """A hundred searches for each query, with Zipf's law, and the clicks on their ten results."""
    rng = np.random.default_rng(seed)
    asked = rng.zipf(1.2, 100 * queries) % queries
    (folder / "searches.txt").write_text("".join(f"about {each}\n" for each in asked))
    position = np.tile(np.arange(1, 11), len(asked))
    docs = (position + rng.integers(0, 5, len(asked)).repeat(10)) % 15
    shown = {"query": asked.repeat(10), "doc_id": docs, "position": position}
    pl.DataFrame(shown | {"clicked": (rng.random(len(docs)) < 0.4 / position) * 1}).write_csv(folder / "clicks.csv")


def commands(setting):
    """## Each command, and ten times the size

    Whole processes on 20 runs of 100 results. Estimates and holes have a tenth of the judgments, and logs a hundred
    searches for each query. Growth of 13x would be n log n.
    """
    costs = {}
    for queries in (20, 500, 5000):
        folder = contest(setting.folder / f"contest-{queries}", 20, queries, setting.seed)
        a, some, runs, first, second = (folder / name for name in ("a", "some", "runs", "runs/000", "runs/001"))
        _logs(folder, queries, setting.seed)
        lines = {
            "eval": ["eval", a, runs],
            "eval --unjudged estimate": ["eval", some, runs, "-m", "nDCG@10", "--unjudged", "estimate"],
            "table --at 5,10": ["table", a, runs, "--at", "5,10"],
            "curve -o": ["curve", a, runs, "-o", folder / "c.png"],
            "explain": ["explain", "AP", a, first, "--query", 1],
            "overlap": ["overlap", first, second],
            "compare --all-pairs": ["compare", a, runs, "--all-pairs"],
            "compare, with holes": ["compare", some, runs],
            "gate": ["gate", a, first, second, "--margin", 0.01],
            "report": ["report", a, runs, "-o", folder / "r.html"],
            "pool": ["pool", runs, "-o", folder / "p.csv", "--force"],
            "pool, into a study": ["pool", runs, "-o", folder / "p.db"],
            "status": ["status", some, runs],
            "audit": ["audit", a, runs],
            "agreement --run": ["agreement", a, folder / "b", folder / "c", "--run", runs],
            "inspect": ["inspect", a, runs],
            "fuse": ["fuse", first, second, "-o", folder / "f.run", "--force"],
            "tune": ["tune", a, runs],
            "tune --fuse sum": ["tune", a, first, second, runs / "002", "--fuse", "sum"],
            "plan": ["plan", a, first, second, "--difference", 0.01],
            "gate --unjudged estimate": ["gate", some, first, second, "--margin", 0.01, "--unjudged", "estimate"],
            "sample": ["sample", folder / "searches.txt", "-o", folder / "q.csv", "--force"],
            "clicks": ["clicks", folder / "clicks.csv", "-o", folder / "l.csv", "--force"],
            "convert": ["convert", first, folder / "r.parquet", "--force"],
        }
        for name, arguments in lines.items():
            costs.setdefault(name, []).append(process(OURS, *arguments, repeat=1, allowed=(0, 1, 3, 4)))
    rows = [[f"`{name}`", *each, f"{each[2].seconds / each[1].seconds:.1f}x"] for name, each in costs.items()]
    text = table(["Command", "20 queries", "500 queries", "5,000 queries", "Growth from 500"], rows)

    once = process(OURS, "eval", *setting.workload("passages"), *flags(MEASURES), repeat=5)
    qrels, folder = shards(setting, 10)
    tenfold = process(OURS, "eval", qrels, joined(folder), *flags(MEASURES))
    growth = tenfold.seconds / once.seconds
    folder = contest(setting.folder / "contest-large", 100, 1000, setting.seed)
    batch = process(
        OURS,
        "pool",
        folder / "runs",
        "--strategy",
        "adaptive",
        "--budget",
        1000,
        "--skip",
        folder / "some",
        "-o",
        folder / "p.csv",
        repeat=1,
    )
    rows = [
        [
            "`eval` on ten times `passages`, 70 million rows",
            f"{tenfold}; {growth:.1f}x the time",
            f"11x, 1 GiB: {verdict(growth <= 11 and tenfold.mib < 1024)}",
        ],
        [
            "The next 1,000 adaptive pairs, for 100 runs and 1,000 queries",
            batch,
            f"Seconds, not minutes: {verdict(batch.seconds < 60)}",
        ],
        ["`--help`", process(OURS, "--help"), ""],
    ]
    return text + "\n\n" + table(["Job", "Measured", "Target"], rows)


def cluster(setting):
    """## On a cluster

    Fifteen shards of TREC text, with a query split across each two, on two Dask worker processes on loopback.
    """
    from distributed import Client, LocalCluster

    qrels, folder = shards(setting, 15)
    path, rows = joined(folder), []

    def timed(name, run, **options):
        started = time.perf_counter()
        scores = sj.evaluate(qrels, run, [*MEASURES, "NumRet"], **options)
        rows.append([name, f"{scores['NumRet']:,.0f}", f"{time.perf_counter() - started:.1f} s"])
        return scores.per_query

    wanted = timed("One file, one process", path)
    rows[-1].append("")
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(processes=True, silence_logs=50, **settings) as local, Client(local) as client:
        same = timed("Two workers", folder, cluster=local.scheduler_address).equals(wanted)
        rows[-1].append(verdict(same))
        before = set(client.run(os.getpid).values())
        threading.Timer(2, os.kill, [min(before), signal.SIGKILL]).start()
        same = timed("One killed after 2 s", folder, cluster=local.scheduler_address).equals(wanted)
        rows[-1].append(verdict(same and min(before) not in client.run(os.getpid).values()))
    return table(["Setting", "Rows", "Time", "The same value for every query"], rows)
