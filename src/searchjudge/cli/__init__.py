"""How a person asks, in a terminal. Only this package prints or exits."""

import gc
import os
import signal
import sys
from glob import glob

import click

from searchjudge.cli import collecting, comparing, converting, experiments, judging, scoring
from searchjudge.cli.shared import BAD_INPUT, cli, tell

__all__ = ["cli", "collecting", "comparing", "converting", "experiments", "judging", "main", "run", "scoring"]

INTERRUPTED, PIPE_CLOSED = 130, 141


def run(arguments: list[str]) -> int:
    """Run a command and return its exit status. Only `gate` gives 1, so nothing here may."""
    try:
        try:
            with cli.make_context("searchjudge", arguments) as context:
                status = cli.invoke(context)
        except click.exceptions.Exit as done:
            status = done.exit_code
        sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        return BAD_INPUT
    except (KeyboardInterrupt, click.Abort):
        tell("Stopped.")
        return INTERRUPTED
    except BrokenPipeError:
        _discard_output()
        return PIPE_CLOSED
    except OSError as error:
        tell(f"Error: cannot use {error.filename or 'the output'}: {error.strerror or error}.")
        _discard_output()
        return BAD_INPUT
    except BaseException as error:
        if isinstance(error, SystemExit) or os.environ.get("SEARCHJUDGE_DEBUG"):
            raise
        tell(
            f"Error: searchjudge failed unexpectedly ({type(error).__name__}: {str(error)[:300]}). "
            "Set SEARCHJUDGE_DEBUG=1 to see where, and please report it."
        )
        return BAD_INPUT
    return status or 0


def _discard_output() -> None:
    """So that the flush at exit does not fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def with_wildcards(arguments: list[str]) -> list[str]:
    """Expanded, which Windows' shells leave to the program. The pattern of a dataset stays one argument."""
    kept = {at + 3 for at, each in enumerate(arguments) if each == "--dataset"}
    return [path for at, each in enumerate(arguments) for path in (at not in kept and sorted(glob(each))) or [each]]


def main() -> None:
    if "_SEARCHJUDGE_COMPLETE" in os.environ:
        cli.main(prog_name="searchjudge")
    for name in ("SIGTERM", "SIGHUP"):  # stop as for Ctrl-C, leaving no half-written file
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    # The arrays are too small to gain from BLAS threads, which spin while they wait and slow the readers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    bytes(30 << 20)  # once it has freed this much at a time, glibc keeps the readers' buffers and faults no new ones in
    gc.set_threshold(100_000)
    status = run(with_wildcards(sys.argv[1:]) if os.name == "nt" else sys.argv[1:])
    gc.freeze()  # spares the collector a last pass over every module
    sys.exit(status)
