"""Nothing that the server confirmed is lost, whatever else is done with the study meanwhile."""

import os
import signal
import subprocess
import threading
from contextlib import contextmanager, suppress

import pytest
import urllib3
from assessors import Assessor, answer, start, stored
from samples import COMMAND, random_case, rows, run_text
from servers import stand_in, until

import searchjudge as sj

pytestmark = pytest.mark.slow

RUNS = {name: random_case(seed, queries=300, missing=False)[1] for seed, name in enumerate(["old", "new"])}


class Team:
    """Two assessors who grade, and a lead whose page is open, until the server goes away."""

    def __init__(self, link):
        self.lead, self.confirmed, self.stopping = Assessor(link), [], threading.Event()
        self.threads = [threading.Thread(target=self.watch)]
        invited = command(f"judge s.db --links-only --assessor ann --assessor bob --public-url {self.lead.url}")
        for name, own in (line.split(": ") for line in invited.splitlines()):
            self.threads.append(threading.Thread(target=self.grade, args=[name, Assessor(own)]))

    def watch(self):
        with suppress(urllib3.exceptions.HTTPError):
            while not self.stopping.wait(0.2):
                self.lead.post("lead")
                self.lead.post("review", {"list": "disputes", "more": True})

    def grade(self, name, client):
        with suppress(urllib3.exceptions.HTTPError, ValueError):
            items = client.next()
            while not self.stopping.wait(0.05):
                item = items[0]
                reply = client.post("judge", answer(item, grade := (item["pair"] + (name == "ann")) % 4))
                items = reply.json()["items"]
                self.confirmed.append((name, item["doc"], item["query"].removeprefix("about "), grade))

    def grades_more(self):
        count = len(self.confirmed)
        until(lambda: len(self.confirmed) > count + 1, 30)

    @contextmanager
    def at_work(self):
        for thread in self.threads:
            thread.start()
        try:
            until(lambda: len(self.confirmed) > 20, 30)
            yield self
        finally:
            self.stopping.set()
            for thread in self.threads:
                thread.join()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, run in RUNS.items():
        (tmp_path / f"{name}.run").write_text(run_text(run))
    docs = {f"d{number}": f"text {number}" for number in range(40)}
    sj.pool(
        ["old.run", "new.run"], "s.db", depth=5, per_pair=2, docs=docs, queries={q: f"about {q}" for q in RUNS["old"]}
    )
    query, doc = next((query, max(docs, key=lambda doc: (docs[doc], doc))) for query, docs in RUNS["old"].items())
    (tmp_path / "sheet.csv").write_text(f"query_id,doc_id,grade\n{query},{doc},3\n")
    return tmp_path


def command(line):
    done = subprocess.run([*COMMAND, *line.split()], capture_output=True, text=True)
    assert done.returncode != 2, (line, done.stderr)
    return done.stdout


def check_export_is_current(team):
    confirmed = set(team.confirmed)
    command("convert s.db each.csv --each --force")
    exported = {(row["assessor"], row["doc_id"], row["query_id"], int(row["grade"])) for row in rows("each.csv")}
    assert not confirmed - exported


def model(request):
    request.reply({"choices": [{"message": {"content": '{"grade": 1}'}}]})


def commands(endpoint):
    runs = "old.run new.run"
    return [
        *(f"{verb} s.db {runs}" for verb in ("eval", "table --at 5", "curve", "compare", "audit")),
        *(f"gate s.db {runs} --margin 0.1", f"report s.db {runs} -o r.html", "trec-eval -c s.db old.run"),
        *("status s.db", "agreement s.db", "convert s.db merged.qrels", "convert s.db copy.db"),
        *(
            f"pool {runs} --depth 6 -o s.db",
            f"pool {runs} --skip s.db -o p.csv",
            "convert sheet.csv s.db --assessor cy",
        ),
        *(f"label s.db --model m --limit 2 --endpoint {endpoint}", "judge s.db --links-only --assessor dee"),
    ]


def calls(endpoint, folder):
    runs = ["old.run", "new.run"]
    (folder / "alias").symlink_to("s.db")
    return [
        *(lambda verb=verb: verb("s.db", runs) for verb in (sj.evaluate, sj.curve, sj.compare, sj.audit)),
        lambda: sj.table("alias", runs, at=5),
        lambda: sj.gate("s.db", *runs, margin=0.1),
        lambda: sj.report("s.db", runs, output="again.html"),
        lambda: sj.explain("AP", "s.db", runs, query=sj.read_judgments("s.db").queries[0]),
        lambda: sj.trec_eval("s.db", "old.run", complete=True),
        lambda: sj.Evaluator("s.db").evaluate(runs),
        lambda: sj.settled("s.db"),
        lambda: sj.agreement("s.db"),
        lambda: sj.convert("s.db", "again.qrels"),
        lambda: sj.convert("sheet.csv", "s.db", assessor="eve"),
        lambda: sj.pool(runs, "s.db", depth=7),
        lambda: sj.label("s.db", model="m", limit=2, endpoint=endpoint),
        lambda: sj.evaluate("sheet.csv", runs, model_labels="s.db"),
    ]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGHUP], ids=["kill", "hang-up"])
def test_every_command_and_call_beside_a_live_server(folder, ending):
    process, link = start("s.db")
    try:
        with Team(link).at_work() as team, stand_in(model) as endpoint:
            for line in commands(endpoint):
                command(line)
                team.grades_more()
            check_export_is_current(team)
            for call in calls(endpoint, folder):
                call()
            team.grades_more()
            check_export_is_current(team)
            revoked = Assessor(
                command("judge s.db --links-only --assessor gone --public-url " + team.lead.url).split()[1]
            )
            assert revoked.post("start").status == 200
            command("judge s.db --revoke gone")
            assert revoked.post("start").status == 401
            process.send_signal(ending)
            process.wait(30)
    finally:
        process.kill()
    check_export_is_current(team)
    assert {"cy", "eve"} <= {row["assessor"] for row in rows("each.csv")}
    assert stored("s.db", "PRAGMA integrity_check") == [("ok",)]


def test_a_program_that_serves_may_also_read_its_study_or_misname_it(folder):
    run = "old.run"
    mistakes = [
        lambda: sj.evaluate("sheet.csv", "s.db"),
        lambda: sj.evaluate("s.db-shm", run),
        lambda: sj.evaluate("sheet.csv", "s.db-wal"),
        lambda: sj.evaluate("sheet.csv", run, groups="s.db"),
        lambda: sj.evaluate("sheet.csv", run, chunks="s.db"),
        lambda: sj.pool(run, docs="s.db"),
        lambda: sj.pool(run, queries="s.db"),
        lambda: sj.collect("s.db", ["a query"]),
        lambda: sj.collect(lambda text: ["d1"], ["query"], "s.db", force=True),
        lambda: sj.convert(run, "alias", force=True),
        lambda: sj.convert(run, "s.db-wal", force=True),
    ]
    with (
        sj.judge("s.db", leads=["L"], port=0) as server,
        Team(server.links["L"]).at_work() as team,
        stand_in(model) as endpoint,
    ):
        for call in calls(endpoint, folder):
            call()
        for mistake in mistakes:
            with pytest.raises(sj.InputError, match="study"):
                mistake()
        check_export_is_current(team)
        team.grades_more()
        check_export_is_current(team)
    check_export_is_current(team)
    assert stored("s.db", "PRAGMA integrity_check") == [("ok",)]


def test_a_folder_stands_for_its_study_without_the_side_files(tmp_path):
    sj.convert({"q": {"a": 1}}, path := tmp_path / "s.db", assessor="me")
    with sj.Study(path):
        assert len(os.listdir(tmp_path)) == 3 and len(sj.read_judgments(tmp_path)) == 1
