"""Work in progress, kept beside its output a line at a time, so that an interrupted job can resume."""

import hashlib
import json
import os
import threading
from pathlib import Path
from typing import Any, Self

from searchjudge.errors import InputError


class Journal:
    """`done` maps each key to its result. Lines that another `job` wrote, or that were cut short, do not count."""

    def __init__(self, output: str | os.PathLike[str] | None, job: Any) -> None:
        self.done: dict[tuple[str, ...], Any] = {}
        self._job = hashlib.sha256(json.dumps(job, sort_keys=True, default=str).encode()).hexdigest()[:16]
        self._lock, self._file = threading.Lock(), None
        if output is None:
            return
        self.path = Path(output).with_name(f".{Path(output).name}.resume")
        try:
            self._file = open(self.path, "a+b")  # noqa: SIM115 (closed with this object)
        except OSError as error:
            raise InputError(f"Cannot write {output}: {error.strerror}. Choose another place.", kind="output") from None
        self._file.seek(0)
        line = b"\n"
        for line in self._file:
            try:
                job, key, result = json.loads(line)
            except ValueError:
                continue
            if job == self._job:
                self.done[tuple(key)] = result
        if not line.endswith(b"\n"):
            self._file.write(b"\n")

    def add(self, key: tuple[str, ...], result: Any) -> None:
        with self._lock:
            self.done[key] = result
            if self._file:
                self._file.write(json.dumps([self._job, key, result]).encode() + b"\n")
                self._file.flush()

    def finish(self) -> None:
        """Forget the work, now that its output is whole."""
        if self._file:
            self._file.truncate(0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._file.close()
            if not self.path.stat().st_size:
                self.path.unlink()
