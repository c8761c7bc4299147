"""Slow work for a served study, in a process of its own: python -m searchjudge.web.worker JOB STUDY.

It does its job once for each line on standard input, replies with a line of JSON, and ends when the input closes.
"""

import json
import os
import sys
from collections.abc import Callable
from typing import Any

from searchjudge.api.settled import settled
from searchjudge.errors import InputError
from searchjudge.judging.queueing import top_up
from searchjudge.render import settling
from searchjudge.render.views import View
from searchjudge.study.store import Store


def choose(study: Store) -> dict[str, Any]:
    return {"notes": top_up(study)}


def estimate(study: Store) -> dict[str, Any]:
    result = settled(study.path)
    parts = [
        {"headers": each.headers, "rows": each.rows, "caption": each.caption} if isinstance(each, View) else each
        for each in settling.evidence(result, 3) or result.notes
    ]
    how_to_add = "below" if study.unchosen() else "by pooling the runs into this study again"
    return {"sentence": settling.sentence(result, how_to_add), "parts": parts}


JOBS: dict[str, Callable[[Store], dict[str, Any]]] = {"chooser": choose, "estimator": estimate}


def main(job: str, path: str) -> None:
    if hasattr(os, "nice"):
        os.nice(10)
    folder = json.dumps(os.path.dirname(path) + os.sep)[1:-1]  # the page names no path on the server
    for _ in sys.stdin:
        try:
            with Store(path) as study:
                reply = JOBS[job](study)
        except InputError as error:
            reply = {"error": str(error)}
        except Exception as error:
            reply = {"error": f"It failed unexpectedly ({type(error).__name__}: {error})."}
        print(json.dumps(reply).replace(folder, ""), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
