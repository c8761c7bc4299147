"""Polars' threads do not survive a fork, so a child that needs them would wait for ever. It is stopped instead."""

import os

_user: int | None = None  # the process that made the first call


def refuse_fork() -> None:
    global _user
    _user = _user or os.getpid()
    if _user != os.getpid():
        raise RuntimeError(
            "searchjudge cannot run in a process that was forked after it had been used, because Polars would hang. "
            'Start workers by spawn: multiprocessing.get_context("spawn").Pool(), or '
            'ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")).'
        )
