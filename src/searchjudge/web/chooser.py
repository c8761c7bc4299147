"""Keeps an adaptive study's queue filled while the page is served. It stops when its standard input closes."""

import os
import signal
import sys
import threading

from searchjudge.api.judging import top_up
from searchjudge.study.database import StorageError
from searchjudge.study.store import Study


def main(path: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(10)
    watcher = threading.Thread(target=sys.stdin.read, daemon=True)
    watcher.start()
    with Study(path) as study:
        while watcher.is_alive():
            try:
                top_up(study)
            except StorageError:  # the page reports a full disk; choosing goes on once there is room
                watcher.join(5)
            watcher.join(0.1)


if __name__ == "__main__":
    main(sys.argv[1])
