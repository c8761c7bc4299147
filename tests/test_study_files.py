"""Study files as people keep them: from an earlier release, read-only, or cut short."""

import os
import shutil
import signal
import subprocess

import pytest
from assessors import Assessor, answer, start, stored
from samples import ROOT, rows

import searchjudge as sj
from searchjudge.study.store import Store

RELEASED = ROOT / "tests" / "studies"
TABLES = ["queries", "texts", "runs", "labellers", "labels", "latest", "tally", "assessors"]


@pytest.fixture
def v1(tmp_path):
    (folder := tmp_path / "kept").mkdir()
    return shutil.copyfile(RELEASED / "v1.db", folder / "v1.db")


@pytest.mark.parametrize("mode", [0o644, 0o444], ids=["writable", "read-only"])
def test_format_1_opens_whole(v1, tmp_path, mode):
    before = {table: stored(v1, f"SELECT * FROM {table}") for table in TABLES}
    v1.chmod(mode)
    sj.convert(v1, tmp_path / "merged.qrels")
    sj.convert(v1, tmp_path / "each.csv", each=True)
    assert (tmp_path / "merged.qrels").read_text() == (RELEASED / "v1.qrels").read_text()
    exported = rows(tmp_path / "each.csv")
    assert [row for row in exported if not row.pop("answer")] == rows(RELEASED / "v1.each.csv")
    with Store(v1) as study:
        assert len(study.history()) == 100 and study.scale[2] == "Right"
        for table, old in before.items():  # later formats add columns
            assert [row[: len(old[0])] for row in study.rows(f"SELECT * FROM {table}")] == old
    assert os.listdir(v1.parent) == ["v1.db"]
    assert (v1.read_bytes() == (RELEASED / "v1.db").read_bytes()) == (mode == 0o444)


def test_format_1_keeps_its_roles_and_disputes(v1):
    grades = {}
    for row in rows(RELEASED / "v1.each.csv"):
        if row["assessor"]:
            grades.setdefault((row["query_id"], row["doc_id"]), []).append("ruled" if row["ruling"] else row["grade"])
    disputes = sum(len(set(each)) > 1 and "ruled" not in each for each in grades.values())
    with sj.judge(v1, leads=["new"], port=0) as server:
        overview = Assessor(server.links["new"]).post("lead").json()
    assert (overview["lists"]["disputes"], overview["lists"]["rulings"]) == (disputes, 4)
    assert [each["name"] for each in overview["people"] if each["lead"]] == ["lead", "new"]


def test_a_read_only_study_is_never_written(v1):
    Store(v1).close()
    v1.chmod(0o444)
    before = v1.read_bytes()
    assert sj.settled(v1).progress
    with pytest.raises(sj.InputError, match="read-only"):
        sj.pool({"q": ["a"]}, v1)
    assert v1.read_bytes() == before and os.listdir(v1.parent) == ["v1.db"]


@pytest.mark.parametrize("missing", [1, 1000, 4096, 70_000, 139_264 - 200, 139_264])
def test_a_study_that_is_cut_short_is_refused(v1, cli, tmp_path, missing):
    v1.write_bytes(cut := v1.read_bytes()[:-missing])
    outcome = cli("convert", v1, tmp_path / "out.qrels")
    assert outcome.status == 2 and "cut short" in outcome.err
    assert v1.read_bytes() == cut and os.listdir(v1.parent) == ["v1.db"]


@pytest.mark.parametrize("ending", [signal.SIGHUP, signal.SIGINT, signal.SIGTERM], ids=lambda each: each.name)
def test_a_signal_stops_the_server_cleanly(v1, ending):
    process, link = start(v1, preexec_fn=lambda: signal.signal(ending, signal.SIG_DFL))
    client = Assessor(link)
    assert client.post("judge", answer(client.next()[0])).status == client.post("lead").status == 200
    process.send_signal(ending)
    assert process.wait(30) == 0 and os.listdir(v1.parent) == ["v1.db"]
    assert stored(v1, "SELECT count(*) FROM judgments") == [(101,)]


def test_the_file_is_whole_once_the_server_stops_though_a_reader_stays(v1, tmp_path):
    with sj.Study(v1) as notebook:
        with sj.judge(v1, assessors=["ann"], port=0) as server:
            client = Assessor(server.links["ann"])
            client.post("judge", answer(client.next()[0]))
            assert len(notebook.history()) == 101
        subprocess.run(["cp", v1, tmp_path / "copy.db"], check=True)
    assert stored(tmp_path / "copy.db", "SELECT count(*) FROM judgments") == [(101,)]
