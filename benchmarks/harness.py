"""Timing whole processes and single calls, and the tables that report them."""

import math
import os
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import workloads

OURS = str(Path(sys.executable).with_name("searchjudge"))
MEASURES = ["AP", "nDCG@10", "P@10", "R@1000", "RR"]
TREC_MEASURES = ["map", "ndcg_cut.10", "P.10", "recall.1000", "recip_rank"]

# A small parent, because a child's peak memory starts from its parent's.
_LAUNCH = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, n, os.devnull, os.O_WRONLY, 0) for n in (1, 2)]
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - started, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status))
"""


@dataclass
class Cost:
    seconds: float
    mib: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.mib:,.0f} MiB"


def process(*command, repeat=3, allowed=(0,)):
    """The median time and peak memory of a command."""
    runs = []
    for _ in range(repeat):
        seconds, mib, status = subprocess.check_output(
            [sys.executable, "-S", "-c", _LAUNCH, *map(str, command)]
        ).split()
        if int(status) not in allowed:
            raise RuntimeError(f"exit status {int(status)} from {' '.join(map(str, command))}")
        runs.append((float(seconds), float(mib)))
    return Cost(*map(statistics.median, zip(*runs, strict=True)))


def side_by_side(*commands, repeat=3):
    """The same for several commands, which take turns so that a slow minute falls on all alike."""
    rounds = [[process(*command, repeat=1) for command in commands] for _ in range(repeat)]
    return [
        Cost(statistics.median(each.seconds for each in own), statistics.median(each.mib for each in own))
        for own in zip(*rounds, strict=True)
    ]


def call(function, repeat=3):
    """The median time of a call, in seconds."""
    taken = []
    for _ in range(repeat):
        started = time.perf_counter()
        function()
        taken.append(time.perf_counter() - started)
    return statistics.median(taken)


def flags(measures):
    return [part for each in measures for part in ("-m", each)]


def duration(seconds):
    return (
        f"{seconds:.2f} s"
        if seconds >= 0.1
        else f"{seconds * 1e3:.1f} ms"
        if seconds >= 1e-3
        else f"{seconds * 1e6:.0f} us"
    )


def times(ratio):
    """Rounded down, so that a missed target never looks met."""
    return f"{math.floor(ratio * 10) / 10}x" if ratio >= 1 else f"{math.floor(ratio * 100) / 100}x"


def verdict(met):
    return "met" if met else "**missed**"


def table(headers, rows):
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (headers, ["---"] * len(headers), *rows))


class Setting:
    """Where things are. Workloads are written when first asked for."""

    def __init__(self, folder, seed):
        self.folder, self.seed, self.images = Path(folder), seed, None
        self.data = Path(os.environ["SEARCHJUDGE_DATA"]) if os.environ.get("SEARCHJUDGE_DATA") else None
        own = Path(os.environ.get("SEARCHJUDGE_TOOLS", "."), "trec_eval/bin")
        self.trec_eval = shutil.which("trec_eval", path=own) or shutil.which("trec_eval")

    def workload(self, name, shape=None):
        stem = self.folder / name
        if not stem.with_suffix(".qrels").exists():
            workloads.write(stem, *(shape or workloads.WORKLOADS[name]), seed=self.seed)
        return stem.with_suffix(".qrels"), stem.with_suffix(".run")

    def public(self, name):
        if self.data is None:
            raise FileNotFoundError("the public data, in SEARCHJUDGE_DATA")
        return self.data / name

    def trec(self, *arguments):
        if self.trec_eval is None:
            raise FileNotFoundError("trec_eval, on PATH")
        return [self.trec_eval, *arguments]
