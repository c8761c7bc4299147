"""The workbench's long tasks, as a worker does them. Its working folder is the tray, so messages name no path."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from searchjudge.render.results_page import plain_notes
from searchjudge.transport import Progress
from searchjudge.workbench import adding, doubts, example, improving, removing, rounds
from searchjudge.workbench.bench import Bench
from searchjudge.workbench.improving import Changed
from searchjudge.workbench.reading import Dropped

Reply = dict[str, Any]


def do(bench: Bench, request: dict[str, Any], progress: Progress) -> Reply:
    os.chdir(request.pop("folder"))
    return _TASKS[request.pop("task")](bench, progress, **request) or {}


def _read(bench: Bench, progress: Progress, files: list[dict[str, Any]]) -> Reply:
    cards = {}
    for done, file in enumerate(files):
        progress(done, len(files))
        cards[file["name"]] = doubts.card(Dropped(**file))
    return {"cards": cards}


def _add(bench: Bench, progress: Progress, files: list[dict[str, Any]]) -> Reply:
    return {"notes": plain_notes(adding.add(bench.study, [Dropped(**each) for each in files], progress))}


def _run(bench: Bench, progress: Progress, engine: dict[str, Any], name: str) -> Reply:
    name, notes = improving.run_all(bench.study, Changed(**engine), name, progress)
    return {"name": name, "notes": plain_notes(notes)}


def _download(bench: Bench, progress: Progress, name: str, into: str) -> Reply:
    from searchjudge.workbench import downloads  # it loads matplotlib

    return {"notes": downloads.write(bench, name, Path(into))}


_TASKS: dict[str, Callable[..., Reply | None]] = {
    "read": _read,
    "add": _add,
    "example": lambda bench, progress: example.load(bench.study, progress),
    "withdraw": lambda bench, progress, name: removing.withdraw_file(bench.study, name, progress),
    "round": lambda bench, progress, lead: rounds.next_round(bench, lead),
    "queue": rounds.queue_all,
    "try": lambda bench, progress, engine, text: {"query": improving.try_query(bench.study, Changed(**engine), text)},
    "run": _run,
    "download": _download,
}
