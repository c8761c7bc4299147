"""What goes on beside the requests while a study is served. None of it delays a save."""

import json
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from searchjudge.errors import InputError
from searchjudge.study import oversight
from searchjudge.study.store import Store

WATCHED_SECONDS = 10  # how long after a lead's last look the estimate is kept current
RETRY_SECONDS = 2


class Worker:
    """A process of `web.worker`, which is started when it is needed, and again if it has died."""

    def __init__(self, job: str, study: Path) -> None:
        # -P keeps the working folder off the path, where a file such as statistics.py would break it.
        self._command = [sys.executable, "-P", "-m", "searchjudge.web.worker", job, str(study)]
        self._process: subprocess.Popen[bytes] | None = None
        self._lock, self._stopped = threading.Lock(), False

    def ask(self) -> dict[str, Any]:
        """The job's reply, which has an "error" if it failed."""
        try:
            process = self._running()
            assert process.stdin and process.stdout
            process.stdin.write(b"\n")
            return json.loads(process.stdout.readline())
        except (OSError, ValueError):
            self._end_process()
            return {"error": "Its process stopped, and is being started again."}

    def _running(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._stopped:
                raise ChildProcessError
            if self._process is None or self._process.poll() is not None:
                # In a session of its own, it is spared the terminal's signals, which are for the server.
                self._process = subprocess.Popen(
                    self._command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
                )
            return self._process

    def _end_process(self) -> None:
        with self._lock:
            process, self._process = self._process, None
        if process:
            with process:
                process.kill()

    def stop(self) -> None:
        self._stopped = True
        self._end_process()


class Background:
    """Keeps an adaptive study's queue filled, the lead's estimate current, and the study's file itself up to date."""

    def __init__(self, study: Path) -> None:
        self._file, self._stopping = study, threading.Event()
        self._chooser, self._estimator = Worker("chooser", study), Worker("estimator", study)
        self._chosen: dict[str, Any] = {}
        self._estimate: dict[str, Any] = {}
        self._watched_until = 0.0
        tasks = (self._choose, self._keep_estimate, self._checkpoint)
        self._threads = [threading.Thread(target=self._repeat, args=[task], daemon=True) for task in tasks]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._chooser.stop()
        self._estimator.stop()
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

    def estimate(self) -> dict[str, Any]:
        """The latest estimate, with the `state` of the study that it is for. Asking keeps it current for a while."""
        self._watched_until = time.monotonic() + WATCHED_SECONDS
        return self._estimate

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

    def _keep_estimate(self, study: Store) -> float:
        started = time.monotonic()
        if started > self._watched_until:
            return 0.1
        state = oversight.state(study)
        if state != self._estimate.get("state") or "error" in self._estimate:
            self._estimate = self._estimator.ask() | {"state": state}
        # Resting as long as it worked leaves a small machine room for the assessors.
        return RETRY_SECONDS if "error" in self._estimate else min(max(time.monotonic() - started, 0.2), 5)

    def _checkpoint(self, study: Store) -> float:
        """So that a copy of the file alone, as people make after a crash, lacks at most the last second."""
        study.checkpoint()
        return 1
