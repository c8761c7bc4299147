"""The workbench's long work: one job at a time, with its progress, and a way to cancel it."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from searchjudge.web.workers import Worker

Reply = dict[str, Any]
Ask = Callable[..., Reply]  # it has the worker do a task, given its name and its arguments
KEPT = 50


@dataclass
class Job:
    number: int
    title: str
    progress: tuple[int, int] | None = None
    reply: Reply | None = None
    is_cancelled: bool = False
    ended: threading.Event = field(default_factory=threading.Event)

    def state(self) -> Reply:
        return {"job": self.number, "title": self.title, "progress": self.progress, "reply": self.reply}


class Jobs:
    def __init__(self, study: Path, folder: Path) -> None:
        self._worker, self._folder, self._thread = Worker("tasks", study), folder, ThreadPoolExecutor(1)
        self._numbers, self._jobs = count(1), dict[int, Job]()

    def warm_up(self) -> None:
        self._worker.running()

    def start(self, title: str, work: Callable[[Ask], Reply]) -> Job:
        job = Job(next(self._numbers), title)
        self._jobs = {
            number: each for number, each in self._jobs.items() if number > job.number - KEPT or not each.ended.is_set()
        }
        self._jobs[job.number] = job
        self._thread.submit(self._do, job, work)
        return job

    def _do(self, job: Job, work: Callable[[Ask], Reply]) -> None:
        def progress(done: int, total: int) -> None:
            job.progress = done, total

        def ask(task: str, **arguments: Any) -> Reply:
            job.progress = None
            reply = (
                {}
                if job.is_cancelled
                else self._worker.ask({"task": task, "folder": self._folder, **arguments}, progress)
            )
            return (
                {"error": "Cancelled.", "cancelled": True}
                if job.is_cancelled and (not reply or "error" in reply)
                else reply
            )

        try:
            job.reply = work(ask)
        except Exception as error:
            job.reply = {"error": f"It failed unexpectedly ({type(error).__name__})."}
        job.ended.set()

    def get(self, number: int) -> Job | None:
        return self._jobs.get(number)

    def unfinished(self) -> list[Job]:
        return [job for job in list(self._jobs.values()) if not job.ended.is_set()]

    def cancel(self) -> None:
        """All that is under way or waiting."""
        unfinished = self.unfinished()
        for job in unfinished:
            job.is_cancelled = True
        if unfinished:
            self._worker.interrupt()

    def stop(self) -> None:
        self.cancel()
        self._worker.stop()
        self._thread.shutdown()
