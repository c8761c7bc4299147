"""The judging server as its clients meet it, on loopback."""

import os
import random
import resource
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import urllib3
from assessors import Assessor, answer, start, stored
from samples import random_case
from servers import until

import searchjudge as sj
from searchjudge.study import people
from searchjudge.study.store import Store

pytestmark = pytest.mark.slow

ROUTES = [
    "start",
    "next",
    "judge",
    "history",
    "leave",
    "own",
    "lead",
    "review",
    "invite",
    "revoke",
    "release",
    "budget",
]


def make_study(path, pairs, per_pair=1):
    sj.pool({f"q{query}": list(range(10)) for query in range(pairs // 10)}, path, per_pair=per_pair)
    return path


def test_fifty_clients_who_send_everything_twice(tmp_path):
    path = make_study(tmp_path / "s.db", 400, per_pair=3)

    def work(link):
        client = Assessor(link)
        items = client.next()
        with ThreadPoolExecutor(2) as twice:
            while items:
                replies = list(twice.map(client.post, ["judge"] * 2, [answer(items[0])] * 2))
                assert [reply.status for reply in replies] == [200, 200]
                items = replies[0].json()["items"]

    with sj.judge(path, assessors=[f"a{n}" for n in range(50)], port=0) as server, ThreadPoolExecutor(50) as clients:
        list(clients.map(work, server.links.values()))
    judgments = stored(path, "SELECT pair, assessor FROM judgments")
    assert len(set(judgments)) == len(judgments) == 1200
    assert set(Counter(pair for pair, _ in judgments).values()) == {3}


def test_nothing_acknowledged_is_lost_when_the_server_is_killed(tmp_path):
    path, acknowledged = make_study(tmp_path / "s.db", 30_000), []
    with Store(path) as study:
        secrets = [people.invite(study, f"a{n}") for n in range(4)]

    def work(link):
        client = Assessor(link)
        try:
            items = client.next()
            while True:
                reply = client.post("judge", body := answer(items[0]))
                items = reply.json()["items"]
                acknowledged.append(body["request"])
        except urllib3.exceptions.HTTPError:
            pass

    for round in range(20):
        process, link = start(path)
        before = len(acknowledged)
        threads = [threading.Thread(target=work, args=[f"{link.split('#')[0]}#{secret}"]) for secret in secrets]
        try:
            for thread in threads:
                thread.start()
            deadline = time.monotonic() + 30
            while len(acknowledged) < before + 10 and time.monotonic() < deadline:
                time.sleep(0.01)
            time.sleep(random.Random(round).random() / 20)
        finally:
            process.kill()
            process.wait()
        for thread in threads:
            thread.join()
    assert len(acknowledged) >= 200
    assert set(acknowledged) <= {request for (request,) in stored(path, "SELECT request FROM judgments")}
    assert stored(path, "PRAGMA integrity_check") == [("ok",)]
    assert stored(path, "SELECT required - remaining FROM tally") == stored(path, "SELECT count(*) FROM judgments")


def test_no_room_to_write_fails_visibly_and_harms_nothing(tmp_path):
    path, saved = make_study(tmp_path / "s.db", 100), []
    process, link = start(path)
    try:
        client = Assessor(link)
        items = client.next()
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (400_000, resource.RLIM_INFINITY))
        while (reply := client.post("judge", body := answer(items[0]))).status == 200:
            items = reply.json()["items"]
            saved.append((body["request"],))
        assert reply.status == 507 and "room on its disk" in reply.json()["error"]
        assert saved and stored(path, "SELECT request FROM judgments ORDER BY id") == saved
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        assert client.post("judge", body).status == 200
    finally:
        process.terminate()
    assert process.wait() == 0
    assert stored(path, "PRAGMA integrity_check") == [("ok",)] and len(sj.read_judgments(path)) == len(saved) + 1
    assert os.listdir(tmp_path) == ["s.db"]


@pytest.fixture
def server(tmp_path):
    with sj.judge(make_study(tmp_path / "s.db", 10), assessors=["ann"], leads=["lead"], port=0) as running:
        yield running


def test_no_request_without_a_valid_link_reads_or_writes(server, cli):
    ann, lead, path = Assessor(server.links["ann"]), Assessor(server.links["lead"]), server._study.path
    body = answer(ann.next()[0]) | {"name": "lead"}
    assert server.url.startswith("http://127.0.0.1:")
    assert cli("judge", path, "--revoke", "ann").status == 0
    before = stored(path, "SELECT * FROM links, assessors, tally")
    assert lead.secret not in str(before)
    for route in ROUTES:
        for secret in ("", "wrong", ann.secret, before[0][0]):
            reply = Assessor(f"{server.url}#{secret}").post(route, body)
            assert (reply.status, list(reply.json())) == (401, ["error"])
        for headers in (
            {"Origin": "http://localhost:1"},
            {"Origin": "null"},
            {"Sec_Fetch_Site": "cross-site"},
            {"Host": "other.example"},
        ):
            assert lead.post(route, body, **headers).status == 403
    assert stored(path, "SELECT * FROM links, assessors, tally") == before and not stored(
        path, "SELECT * FROM judgments"
    )


def test_only_a_lead_sees_others_or_rules(server):
    ann = Assessor(server.links["ann"])
    (item, *_) = ann.next()
    assert set(item) == {"pair", "query", "need", "doc", "title", "text", "url", "image", "kind", "grade", "note"}
    assert [ann.post(route, {"name": "x"}).status for route in ROUTES[6:]] == [403] * 6
    assert ann.post("judge", answer(item) | {"ruling": True}).status == 403


@pytest.mark.parametrize(
    "change",
    [
        {"pair": "1"},
        {"pair": 10**30},
        {"pair": 999},
        {"grade": 9},
        {"grade": True},
        {"kind": "x"},
        {"request": None},
        {"note": "x" * 10_001},
    ],
)
def test_bad_answers_are_refused(server, change):
    ann = Assessor(server.links["ann"])
    assert ann.post("judge", answer(ann.next()[0]) | change).status == 400
    assert not stored(server._study.path, "SELECT * FROM judgments")


def test_adaptive_pooling_goes_on_while_people_judge(tmp_path):
    runs = {f"run{seed}": random_case(seed, queries=8, missing=False)[1] for seed in range(5)}
    path = tmp_path / "s.db"
    assert len(sj.pool(runs, path, strategy="adaptive", budget=70)) == 20
    with sj.judge(path, port=0) as server:
        (client,) = map(Assessor, server.links.values())
        deadline = time.monotonic() + 60
        while (reply := client.post("next").json())["items"] or (reply["choosing"] and time.monotonic() < deadline):
            for item in reply["items"][:1]:
                client.post("judge", answer(item, int(item["doc"][1:]) % 4))
        assert reply["progress"] == {"done": 70, "required": 70, "mine": 70}
        until(lambda: "leads on nDCG@10" in client.post("lead").json()["estimate"].get("sentence", ""), 60)
