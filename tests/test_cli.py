"""The command line as a process: its formats, its imports, and how it ends."""

import csv
import io
import json
import os
import re
import signal
import subprocess
import sys
import time

import pytest
from samples import COMMAND, SHEET, qrels_text, random_case, run_text

import searchjudge as sj
from searchjudge.cli.shared import JOBS
from searchjudge.cli.shared import cli as commands
from searchjudge.formats.files import replacing
from searchjudge.render.views import shown


@pytest.mark.parametrize("form", ["table", "json", "csv", "markdown", "latex"])
@pytest.mark.parametrize(
    "command",
    [
        *(
            "eval",
            "eval -q --by engine2",
            "eval --unjudged estimate",
            "table --at 5,10",
            "curve -q",
            "explain nDCG@5 SHEET --query q1",
        ),
        *("compare --changes 1", "gate --margin 0.1", "overlap", "audit", "status"),
    ],
)
def test_every_command_prints_every_format(cli, write, command, form):
    arguments = command.replace("engine2", str(write("g.csv", "query,group\nq1,a\nq2,b\n"))).split()
    arguments = (
        [SHEET if each == "SHEET" else each for each in arguments] if "SHEET" in command else [*arguments, SHEET]
    )
    outcome = cli(*arguments, "--format", form)
    assert outcome.status == (4 if command.startswith("gate") else 0)
    if form == "json":
        assert all(isinstance(note, str) for note in outcome.json["notes"])
    elif form == "csv":
        assert len(set(map(len, csv.reader(io.StringIO(outcome.out))))) == 1
    else:
        assert {"table": "--  ", "markdown": "| --", "latex": r"\begin{tabular}"}[
            form
        ] in outcome.out or command == "overlap"
    assert "Note:" not in outcome.out


def test_json_names_measures_as_typed_and_keeps_precision(cli):
    run = cli("eval", SHEET, "-m", "map", "-m", "P_10", "--per-query", "--format", "json").json["runs"]["Google"]
    assert run["mean"] == {"map": sj.evaluate(SHEET, measures="AP")["Google"]["AP"], "P_10": pytest.approx(0.65)}
    assert run["per_query"]["q2"]["P_10"] == 0.7


@pytest.mark.parametrize(
    ("value", "text"), [(1 / 8, "0.13"), (29 / 40, "0.73"), (-0.001, "0.00"), (-0.125, "-0.13"), (1e30, None)]
)
def test_rounding_is_half_up(value, text):
    assert shown(value, 2) == (text or f"{value:.2f}")


def loaded(*arguments):
    script = "import sys; from searchjudge.cli import run; run(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    modules = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True)
    return set(modules.stderr.splitlines()[-1].split())


def test_only_what_is_needed_is_imported():
    heavy = {"scipy", "matplotlib", "flask", "pandas", "urllib3", "jinja2", "distributed", "rich"}
    assert not loaded("--help") & (heavy | {"numpy", "polars"})
    assert not loaded("compare", "--help") & (heavy | {"numpy", "polars"})
    assert loaded("eval", SHEET) & (heavy | {"polars"}) == {"polars"}


def test_every_public_name_resolves():
    assert all(getattr(sj, name) for name in sj.__all__) and sj.__version__
    assert sorted(sj.__all__) == sorted(" ".join(sj._HOMES.values()).split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("eval missing.txt", "Cannot read missing.txt"),
        ("eval SHEET -m nope", "no measure"),
        ("table SHEET --at five", "list of numbers"),
        ("curve SHEET -o plot.gif", "Choose from svg"),
        ("curve SHEET -o no/such/folder/plot.svg", "Cannot write"),
        ("report SHEET -o no/such/folder/r.html", "Cannot write"),
        ("pool SHEET -o no/such/folder/s.db", "Cannot use"),
        ("convert SHEET /dev/full --kind judgments", "No space left"),
        ("gate SHEET", "--margin"),
        ("judge missing.db", "no study"),
        ("nope", "No such command"),
    ],
)
def test_bad_use_gives_status_2_and_one_message(cli, monkeypatch, tmp_path, arguments, message):
    monkeypatch.chdir(tmp_path)
    outcome = cli(*(SHEET if each == "SHEET" else each for each in arguments.split()))
    assert (outcome.status, outcome.out, os.listdir()) == (2, "", []) and message in outcome.err


def test_a_closed_pipe_or_a_full_output_ends_quietly(write):
    judgments, run = random_case(0, queries=2000)
    command = [*COMMAND, "eval", write("q", qrels_text(judgments)), write("r", run_text(run)), "-q"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
    with open("/dev/full", "w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (2, "Error: cannot use the output: No space left on device.\n")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_no_half_written_file(write, tmp_path, stop):
    source = write("r.json", json.dumps({query: list(range(1000)) for query in range(300)}))
    with subprocess.Popen(
        [*COMMAND, "convert", source, tmp_path / "r.xlsx", "--kind", "run"], stderr=subprocess.PIPE
    ) as process:
        while len(os.listdir(tmp_path)) < 2 and process.poll() is None:
            time.sleep(0.005)
        time.sleep(0.3)
        process.send_signal(stop)
        assert (process.stderr.read(), process.wait()) == (b"Stopped.\n", 130)
    assert os.listdir(tmp_path) == ["r.json"]


def test_a_failed_write_keeps_the_old_file(write):
    path = write("old", "before")
    with pytest.raises(KeyError), replacing(path) as file:
        file.write(b"half")
        raise KeyError
    assert path.read_text() == "before" and os.listdir(path.parent) == ["old"]


SLOW_MEASURE = """
import time
import searchjudge as sj
import searchjudge.cli.bar

@sj.measure("Slow")
def slow(hits):
    "It takes its time."
    time.sleep(searchjudge.cli.bar.QUIET_SECONDS + 1)
    return hits.sum()
"""


@pytest.mark.slow
@pytest.mark.parametrize("on_terminal", [True, False])
def test_a_long_command_shows_progress_on_a_terminal_alone(write, on_terminal):
    files = [write("qrels", "q 0 a 1\n"), *(write(name, "q Q0 a 1 1.0 t\n") for name in ("one", "two"))]
    command = [sys.executable, "-m", "searchjudge", "eval", *files, "--plugin", write("slow.py", SLOW_MEASURE)]
    ours, theirs = os.openpty() if on_terminal else os.pipe()
    printed = subprocess.check_output(
        [*command, "-m", "Slow", "--format", "csv"], stderr=theirs, env=os.environ | {"TERM": "xterm"}
    )
    os.write(theirs, b".")
    shown = os.read(ours, 1 << 16)
    os.close(ours), os.close(theirs)
    assert printed.decode().split() == ["run,Slow", "one,1.0", "two,1.0"]
    assert b"Going through the runs" in shown if on_terminal else shown == b"."


def test_help_groups_every_command_by_job(cli):
    shown = cli("--help").out
    assert all(f"\n{job}:\n" in shown for job in JOBS)
    assert sorted(re.findall(r"(?m)^  ([a-z][a-z-]*)  ", shown)) == sorted(commands.commands)


def test_no_note_repeats_the_output(cli):
    assert cli("eval", SHEET).err == "" and "relative to the pool" in cli("eval", SHEET, "--format", "csv").err
    compared = cli("compare", SHEET)
    assert "at least 6" in compared.out and "at least 6" not in compared.err
