"""A process for slow work, so that it holds up no request and can be stopped at once."""

import json
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from searchjudge.transport import Progress


class Worker:
    """A process of `web.worker`, which is started when it is needed, and again if it has died."""

    def __init__(self, job: str, study: Path) -> None:
        # -P keeps the working folder off the path, where a file such as statistics.py would break it.
        self._command = [sys.executable, "-P", "-m", "searchjudge.web.worker", job, str(study)]
        self._process: subprocess.Popen[bytes] | None = None
        self._lock, self._stopped = threading.Lock(), False

    def ask(self, request: Mapping[str, Any] | None = None, progress: Progress | None = None) -> dict[str, Any]:
        """The job's reply, which has an "error" if it failed."""
        try:
            process = self.running()
            assert process.stdin and process.stdout
            process.stdin.write(json.dumps(request or {}, default=str).encode() + b"\n")
            process.stdin.flush()
            while isinstance(reply := json.loads(process.stdout.readline()), list):
                if progress:
                    progress(*reply)
            return reply
        except (OSError, ValueError):
            self.interrupt()
            return {"error": "Its process stopped, and is being started again."}

    def running(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._stopped:
                raise ChildProcessError
            if self._process is None or self._process.poll() is not None:
                # In a session of its own, it is spared the terminal's signals, which are for the server.
                self._process = subprocess.Popen(
                    self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
                )
            return self._process

    def interrupt(self) -> None:
        """End the process. SQLite undoes whatever it had not committed."""
        with self._lock:
            process, self._process = self._process, None
        if process:
            process.kill()
            with suppress(OSError), process:
                pass

    def stop(self) -> None:
        self._stopped = True
        self.interrupt()
