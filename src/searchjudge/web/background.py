"""What goes on beside the requests while a study is served. None of it delays a save."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from searchjudge.errors import InputError
from searchjudge.study import oversight
from searchjudge.study.store import Store
from searchjudge.web.workers import Worker
from searchjudge.workbench.bench import edition

WATCHED_SECONDS = 10  # how long after a lead's last look the estimate is kept current
RETRY_SECONDS = 2


class Watched:
    """A worker's reply, which is kept current for as long as someone asks for it."""

    def __init__(self, job: str, study: Path, state_of: Callable[[Store], object]) -> None:
        self.worker, self._state_of = Worker(job, study), state_of
        self._latest: dict[str, Any] = {}
        self._watched_until = 0.0

    def latest(self) -> dict[str, Any]:
        """With the `state` of the study that it is for."""
        self._watched_until = time.monotonic() + WATCHED_SECONDS
        return self._latest

    def keep(self, study: Store) -> float:
        started = time.monotonic()
        if started > self._watched_until:
            return 0.1
        state = self._state_of(study)
        if state != self._latest.get("state") or "error" in self._latest:
            self._latest = self.worker.ask() | {"state": state}
        # Resting as long as it worked leaves a small machine room for the assessors.
        return RETRY_SECONDS if "error" in self._latest else min(max(time.monotonic() - started, 0.1), 5)


class Background:
    """Keeps an adaptive study's queue filled, the lead's estimates current, and the study's file itself up to date."""

    def __init__(self, study: Path) -> None:
        self._file, self._stopping = study, threading.Event()
        self._chooser = Worker("chooser", study)
        self._chosen: dict[str, Any] = {}
        self.estimate, self.early_verdict = (
            Watched("estimator", study, oversight.state),
            Watched("sampler", study, edition),
        )
        tasks = (self._choose, self.estimate.keep, self.early_verdict.keep, self._checkpoint)
        self._threads = [threading.Thread(target=self._repeat, args=[task], daemon=True) for task in tasks]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        for worker in (self._chooser, self.estimate.worker, self.early_verdict.worker):
            worker.stop()
        for thread in self._threads:
            thread.join()

    @property
    def cannot_choose(self) -> bool:
        return "error" in self._chosen

    def problems(self) -> list[str]:
        """What the lead should know about the choosing of pairs."""
        chosen = self._chosen
        return (
            [f"The next pairs could not be chosen. {chosen['error']}"] if "error" in chosen else chosen.get("notes", [])
        )

    def _repeat(self, task: Callable[[Store], float]) -> None:
        """A task has a connection of its own, and returns the seconds to rest."""
        while not self._stopping.is_set():
            with suppress(InputError), Store(self._file) as study:  # the pages report a full disk
                while not self._stopping.wait(task(study)):
                    pass
            self._stopping.wait(RETRY_SECONDS)

    def _choose(self, study: Store) -> float:
        if not study.setting("budget"):
            self._chosen = {}
        elif study.setting("running_short"):
            self._chosen = self._chooser.ask()
        return RETRY_SECONDS if self.cannot_choose else 0.1

    def _checkpoint(self, study: Store) -> float:
        """So that a copy of the file alone, as people make after a crash, lacks at most the last second."""
        study.checkpoint()
        return 1
