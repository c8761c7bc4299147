"""Slow work for a served study, in a process of its own: python -m searchjudge.web.worker JOB STUDY.

For each line of JSON on standard input it does its job, and replies with a JSON object on one line. Lines of
[done, total] may come before that. It ends when the input closes.
"""

import json
import os
import sys
import time
import traceback
from collections.abc import Callable
from functools import cache
from typing import Any

from searchjudge.api.settled import settled
from searchjudge.errors import InputError
from searchjudge.judging.queueing import top_up
from searchjudge.render import settling
from searchjudge.render.views import View
from searchjudge.study.store import Store
from searchjudge.transport import Progress
from searchjudge.web import tasks
from searchjudge.workbench import screens
from searchjudge.workbench.bench import Bench
from searchjudge.workbench.doubts import doubt


def choose(bench: Bench, *_: object) -> dict[str, Any]:
    return {"notes": top_up(bench.study)}


def estimate(bench: Bench, *_: object) -> dict[str, Any]:
    result = settled(bench.study.path)
    parts = [
        {"headers": each.headers, "rows": each.rows, "caption": each.caption} if isinstance(each, View) else each
        for each in settling.evidence(result, 3) or result.notes
    ]
    how_to_add = "below" if bench.study.unchosen() else "by pooling the runs into this study again"
    return {"sentence": settling.sentence(result, how_to_add), "parts": parts}


def decide_early(bench: Bench, *_: object) -> dict[str, Any]:
    scored = bench.estimated()
    return {"results": scored and screens.results(bench, scored)}


JOBS: dict[str, Callable[[Bench, dict[str, Any], Progress], dict[str, Any]]] = {
    "chooser": choose,
    "estimator": estimate,
    "sampler": decide_early,
    "tasks": tasks.do,
}


def _reporter() -> Progress:
    said_at = 0.0

    def report(done: int, total: int) -> None:
        nonlocal said_at
        if time.monotonic() > said_at + 0.1:
            said_at = time.monotonic()
            print(json.dumps([done, total]), flush=True)

    return report


def main(job: str, path: str) -> None:
    if hasattr(os, "nice"):
        os.nice(10)
    folder = json.dumps(os.path.dirname(path) + os.sep)[1:-1]  # the page names no path on the server
    bench = cache(lambda: Bench(Store(path)))
    for line in sys.stdin:
        try:
            reply = JOBS[job](bench(), json.loads(line), _reporter())
        except InputError as error:
            reply = {"error": doubt(error.message)["text"], "doubt": doubt(error.message)}
        except Exception as error:
            if os.environ.get("SEARCHJUDGE_DEBUG"):
                traceback.print_exc()
            reply = {"error": f"It failed unexpectedly ({type(error).__name__}: {error})."}
        text = json.dumps(reply)
        print(
            text.replace(folder, "") if len(folder) > 2 and (job != "sampler" or "error" in reply) else text, flush=True
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
