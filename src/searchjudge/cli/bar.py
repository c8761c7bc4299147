"""A line on the terminal that shows how a long command is getting on."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from searchjudge import progress

QUIET_SECONDS = 1.5

_ended = threading.Event()
_drawing = threading.Lock()


@contextmanager
def showing() -> Iterator[None]:
    _ended.clear()
    if sys.stderr.isatty():
        threading.Thread(target=_draw, args=[time.monotonic()], daemon=True).start()
    try:
        yield
    finally:
        end()


def end() -> None:
    """Clear the line for good. Call it before printing."""
    _ended.set()
    with _drawing:
        pass


def _draw(started: float) -> None:
    if _ended.wait(QUIET_SECONDS):
        return
    with _drawing:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

        if _ended.is_set():
            return
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
        bar = Progress(
            *columns,
            TextColumn("{task.fields[seconds]:.0f} s"),
            console=Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        with bar:
            while True:
                step = progress.outermost() or progress.Step("Working")
                task = bar.add_task(
                    step.what, total=step.total, completed=step.done, seconds=time.monotonic() - started
                )
                bar.refresh()
                if _ended.wait(0.2):
                    return
                bar.remove_task(task)
