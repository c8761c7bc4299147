"""Inputs and jobs that are unlike the usual ones, each beside its usual twin."""

import compileall
import math
import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
from harness import MEASURES, OURS, flags, process, side_by_side, table, verdict
from scale import contest

RELEASE = "314c6e6"  # the commit of version 0.1.0


def _row(job, cost, usual, most=None, mib=None):
    ratio = cost.seconds / usual.seconds
    targets = [f"{most}x: {verdict(ratio <= most)}"] if most else []
    targets += [f"{mib:,.0f} MiB: {verdict(cost.mib < mib)}"] if mib else []
    return [job, cost, usual, f"{math.ceil(100 * ratio) / 100:.2f}x", ". ".join(targets)]


def _formats(setting):
    qrels, run = setting.workload("passages")
    names = ["query_id", "unused", "doc_id", "rank", "score", "tag"]
    frame = pl.read_csv(run, has_header=False, separator=" ", new_columns=names).drop("unused", "tag")
    for name, write, most in (
        ("CSV", frame.write_csv, 1.5),
        ("Parquet", frame.write_parquet, 1),
        ("JSON Lines", frame.write_ndjson, 3),
    ):
        write(path := setting.folder / "table")
        costs = side_by_side(*([OURS, "eval", qrels, each, *flags(MEASURES)] for each in (path, run)), repeat=7)
        yield _row(f"`passages` as {name}, beside TREC text", *costs, most, 400)


def _estimates(setting):
    folder = contest(setting.folder / "estimated", 20, 5000, setting.seed)
    archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=Path(__file__).parent.parent)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    compileall.compile_dir(folder / "src", quiet=2)
    some = [folder / "some", folder / "runs"]
    for job, arguments in (
        ("eval --unjudged estimate", ["eval", *some, "-m", "nDCG@10", "--unjudged", "estimate"]),
        ("status", ["status", *some]),
    ):
        costs = side_by_side([OURS, *arguments], ["env", f"PYTHONPATH={folder / 'src'}", OURS, *arguments])
        yield _row(f"`{job}`, 20 runs on 5,000 queries, beside version 0.1.0", *costs, 0.2, 600)


def _many_runs(setting):
    folders = [contest(setting.folder / f"runs-{count}", count, 50, setting.seed) for count in (200, 100)]
    options = ["--all-pairs", "--test", "randomisation"]
    costs = side_by_side(*([OURS, "compare", each / "a", each / "runs", *options] for each in folders))
    yield _row("The randomisation test on all pairs of 200 runs, beside 100", *costs, 5)


def _per_query(setting):
    command = [OURS, "eval", *setting.workload("million-queries", (1_000_000, 5, 1, False)), *flags(MEASURES)]
    costs = side_by_side([*command, "--per-query"], [*command, "--per-query", "--format", "csv"])
    yield _row("`eval --per-query` on a million queries as a table, beside CSV", *costs, 2)


def _strays(setting):
    folder, count = setting.folder, 500_000
    (run := folder / "few.run").write_text("".join(f"q Q0 {at} {at} {-at} t\n" for at in range(1, 11)))
    for name, first in (("stray.csv", 'a 27" monitor'), ("clean.csv", "a monitor")):
        with open(folder / name, "w") as file:
            file.write(f"doc_id,text\n0,{first}\n")
            file.writelines(f"{at},{'word ' * 98}end\n" for at in range(1, count))
    pool = [OURS, "pool", run, "-o", folder / "pool.csv", "--force", "--docs"]
    stray, clean = side_by_side(*([*pool, folder / name] for name in ("stray.csv", "clean.csv")))
    yield _row("250 MB of `--docs` with a stray quote, beside none", stray, clean, 1.5, 1.25 * clean.mib)

    book = openpyxl.Workbook()
    for row in (
        ["query", "rank", "url", "relevant"],
        *(["q", at, f"https://example.org/{at}", at % 2] for at in range(1, 11)),
    ):
        book.active.append(row)
    book.save(folder / "clean.xlsx")
    for corner in ("Z1048576", "CL1048576"):
        book.active[corner] = "x"
        book.save(folder / "stray.xlsx")
        stray, clean = side_by_side(*([OURS, "eval", folder / name] for name in ("stray.xlsx", "clean.xlsx")))
        yield _row(f"A workbook with a cell at {corner}, beside none", stray, clean, 1.5, 1.25 * clean.mib)


def _assessors(setting):
    rng, costs = np.random.default_rng(setting.seed), []
    for count in (200, 20):
        items = np.tile(np.arange(2000), count)
        grades = {"query_id": items // 20, "doc_id": items, "grade": rng.integers(0, 4, len(items))}
        pl.DataFrame(grades | {"assessor": np.arange(count).repeat(2000)}).write_csv(path := setting.folder / "all.csv")
        costs.append(process(OURS, "agreement", path))
    yield _row("`agreement` of 200 assessors on 2,000 items, beside 20", *costs, mib=500)


def twins(setting):
    """## Beside the usual case

    Whole processes, taken in turns. The ratio is of the first time to the second, so less is better.
    """
    parts = (_formats, _estimates, _many_runs, _per_query, _strays, _assessors)
    return table(["Job", "This", "The usual", "Ratio", "At most"], [row for part in parts for row in part(setting)])
