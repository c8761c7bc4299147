"""Run the benchmarks and print them as Markdown: run.py [SECTION...] [--seed N] [--write]"""

import argparse
import compileall
import inspect
import os
import platform
import re
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import awkward
import browsing
import chunking
import deciding
import effort
import fusing
import scale
import scoring
import serving
from harness import Setting

import searchjudge

SECTIONS = [
    *(
        scoring.files,
        scoring.in_process,
        scoring.formats,
        awkward.twins,
        scoring.measures,
        chunking.evidence,
        fusing.fusion,
    ),
    *(scale.commands, scale.cluster, serving.servers, browsing.workbench, effort.strategies, effort.labels),
    *(deciding.gates, deciding.early, deciding.intervals, deciding.logs, fusing.noise),
]
WARMED = [
    "polars",
    "pytrec_eval",
    "click",
    "rich.progress",
    "scipy.sparse",
    "scipy.special",
    "matplotlib.figure",
    "flask",
]
PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"
OPENING = """# Benchmarks

This page is from one run of this command. Given the names of sections, it rewrites only those.

    uv run python benchmarks/run.py --seed {seed} --write

It ran on {cores} cores ({machine}) with Python {python}, {libraries} and trec_eval 9.0.8.
Times are medians of three or more runs, except for ranx, the sequential loop, each command and the cluster.
`benchmarks/workloads.py` makes the synthetic inputs from the seed.
[Development](development.md) says where trec_eval and the public data come from.

| Workload | Queries | Results for each | Judgments for each |
| --- | --- | --- | --- |
| `passages` | 6,980 | 1,000 | 1 |
| `long-ids` | 3,000 | 1,000 | up to 300 |
| `many-queries` | 200,000 | 20 | up to 4 |
| `small` | 50 | 1,000 | up to 600 |"""


def rewrite(opening, part):
    """Put one section into the page, in its place among the others."""
    sections = {each.partition("\n")[0]: each.strip() for each in re.split(r"(?m)^(?=## )", PAGE.read_text())[1:]}
    sections[part.partition("\n")[0]] = part
    headings = (inspect.getdoc(each).partition("\n")[0] for each in SECTIONS)
    PAGE.write_text("\n\n".join([opening, *(sections[each] for each in headings if each in sections)]) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(each.__name__ for each in SECTIONS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--write", action="store_true", help="rewrite those sections of docs/benchmarks.md")
    options = parser.parse_args()
    if set(options.sections) - {each.__name__ for each in SECTIONS}:
        parser.error("name known sections, or none for all")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # the timed processes compile what they import, once
    compileall.compile_dir(Path(searchjudge.__file__).parent, quiet=2)
    subprocess.run([sys.executable, "-c", f"import {', '.join(WARMED)}"], check=True)

    libraries = ", ".join(
        f"{name} {version(name)}" for name in ("polars", "numpy", "pytrec-eval-terrier", "ir-measures")
    )
    opening = OPENING.format(
        seed=options.seed,
        cores=os.cpu_count(),
        machine=platform.machine(),
        python=platform.python_version(),
        libraries=libraries,
    )
    with tempfile.TemporaryDirectory() as folder:
        setting = Setting(folder, options.seed)
        setting.images = PAGE.parent / "images" if options.write else None
        for section in (each for each in SECTIONS if each.__name__ in options.sections or not options.sections):
            try:
                part = f"{inspect.getdoc(section)}\n\n{section(setting)}"
                print(part, end="\n\n", flush=True)
                if options.write:
                    rewrite(opening, part)
            except (FileNotFoundError, ModuleNotFoundError) as lacking:
                if options.write:
                    raise
                print(f"Skipped {section.__name__}, which needs {lacking}.", file=sys.stderr)


if __name__ == "__main__":
    main()
