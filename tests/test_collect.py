"""Collecting from a stand-in that misbehaves in each way that a real engine does."""

import subprocess
import threading
import time
from collections import Counter
from types import SimpleNamespace
from urllib.parse import unquote

import numpy as np
import pytest
from samples import COMMAND, rows
from servers import free_port, stand_in, until

import searchjudge as sj

AWKWARD = ["a/b", 'C++ "x', "{!x}", "-red", "a&b=c", "${SECRET} {size} \\ %20 é#?"]
SECRET = "s3cr3t/+value"


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("searchjudge.transport.FIRST_BACKOFF", 0.01)
    monkeypatch.setenv("SECRET", SECRET)


def page(request, total=25):
    """An answer in Elasticsearch's form, whose scores do not follow its order."""
    text, first = request.body["query"]["multi_match"]["query"], request.body["from"]
    hits = [
        {"_id": f"{text}-{rank}", "_score": rank % 3, "_source": {"title": f"Title {rank}", "text": [text, "body"]}}
        for rank in range(first, min(first + request.body["size"], total))
    ]
    return {"timed_out": False, "_shards": {"total": 1, "failed": 0}, "hits": {"total": {"value": total}, "hits": hits}}


def engine(url, **keys):
    return {"engine": "elasticsearch", "url": url, "index": "i", "fields": ["title^2", "text"], "page_size": 10} | keys


FAULTS = {
    "time-out": lambda request: time.sleep(0.8),
    "429": lambda request: request.reply({}, 429, Retry_After=0),
    "503": lambda request: request.reply(b"<html>", 503),
    "timed_out": lambda request: request.reply(page(request) | {"timed_out": True}),
    "failed shard": lambda request: request.reply(page(request, 3) | {"_shards": {"total": 2, "failed": 1}}),
    "no index": lambda request: request.reply(page(request, 0) | {"_shards": {"total": 0, "failed": 0}}),
    "no hits": lambda request: request.reply({"error": "x"}),
    "fewer than promised": lambda request: request.reply({"hits": {"total": {"value": 25}, "hits": []}}),
    "cut body": lambda request: request.reply(page(request), cut=20),
    "cut JSON": lambda request: request.reply(b'{"hits": {"hits": ['),
    "dropped": lambda request: setattr(request, "close_connection", True),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_reply_is_never_stored(fault, tmp_path):
    def respond(request):
        FAULTS[fault](request) if "bad" in str(request.body) and broken else request.reply(page(request))

    broken, output = True, tmp_path / "run.jsonl"
    with stand_in(respond) as url:
        with pytest.raises(sj.InputError, match=r"1 of 2 queries failed. 'bad'"):
            sj.collect(engine(url), ["good", "bad"], output, retries=1, timeout=0.5)
        assert not output.exists()
        broken = False
        assert "1 of the answers" in sj.collect(engine(url), ["good", "bad"], output).notes[0]
    assert sj.read_runs(output)["run"].top()["doc_id"].to_list() == [
        f"{q}-{n}" for q in ("good", "bad") for n in range(25)
    ]
    assert list(tmp_path.iterdir()) == [output]


def test_killed_and_resumed_under_every_fault_it_equals_a_clean_run(write, tmp_path):
    asked, faulty, gate, faults = Counter(), False, threading.Event(), list(FAULTS.values())

    def respond(request):
        number, first = int(request.body["query"]["multi_match"]["query"][1:]), request.body["from"]
        asked[number, first] += 1
        if faulty and number >= 40:
            gate.wait(30)
        if faulty and asked[number, first] == 1 and first == 10 * (number % 3):
            faults[number % len(faults)](request)
        else:
            request.reply(page(request))

    queries = write("q.tsv", "".join(f"{n}\tw{n}\n" for n in range(66)))
    with stand_in(respond) as url:
        toml = write(
            "e.toml",
            f'engine = "elasticsearch"\nurl = "{url}"\nindex = "i"\npage_size = 10\ntimeout = 0.6\nretries = 6\n',
        )
        sj.collect(toml, queries, tmp_path / "clean.csv")
        faulty, command = True, [*COMMAND, "collect", toml, queries, "-o", tmp_path / "run.csv"]
        asked.clear()
        with subprocess.Popen(command) as process:
            until(lambda: asked.get((42, 0)), 60)
            process.kill()
        assert not (tmp_path / "run.csv").exists()
        with open(tmp_path / ".run.csv.resume", "ab") as journal:
            journal.write(b'["torn')
        gate.set()
        before = asked[1, 0]
        assert "Resumed" in subprocess.run(command, check=True, capture_output=True, text=True).stderr
        assert asked[1, 0] == before
    clean, resumed = (
        [row | {"latency_ms": float(row["latency_ms"]) > 0} for row in rows(tmp_path / name)]
        for name in ("clean.csv", "run.csv")
    )
    assert clean == resumed and len(clean) == 66 * 25
    assert sj.pool(tmp_path / "run.csv", depth=1).pairs.filter(query_id="7").row(0)[1:6] == (
        "w7-0",
        "w7",
        None,
        "Title 0",
        "w7 body",
    )


def test_retry_after_and_the_rate_limit_are_kept():
    times = []

    def respond(request):
        times.append(time.monotonic())
        request.reply({}, 429, Retry_After=1) if len(times) == 1 else request.reply(page(request, 1))

    with stand_in(respond) as url:
        sj.collect(engine(url), list("abcdef"), concurrency=1, rate=20)
    assert times[1] - times[0] >= 1 and times[-1] - times[1] >= 5 / 20 - 0.03


def test_query_text_stays_text():
    seen = []

    def respond(request):
        seen.append(
            (
                unquote(request.path.split("?")[0].split("/")[2]),
                request.params["q"][0],
                request.body["find"]["text"][4:],
                request.body["n"],
            )
        )
        request.reply({"data": ["x"]})

    with stand_in(respond) as url:
        settings = {
            "url": url + "/s/{query}",
            "params": {"q": "{query}"},
            "body": {"find": {"text": "say {query}"}, "n": "{size}"},
        }
        sj.collect(settings | {"hits": "data", "depth": 7}, AWKWARD, concurrency=1)
    assert seen == [(text, text, text, 7) for text in AWKWARD]


def test_variables_that_are_no_secrets(monkeypatch, tmp_path):
    def respond(request):
        asked.append(request.path)
        request.reply(
            {"hits": [{"id": 1, "title": f"Garden products {SECRET}"}]}, 400 if "/old?q=b" in request.path else 200
        )

    asked = []
    with stand_in(respond) as url:
        settings = {
            "url": url + "/${INDEX}",
            "params": {"q": "{query}", "in": "${LANG}", "key": "${SECRET}"},
            "hits": "hits",
        }
        monkeypatch.setenv("LANG", "en")
        monkeypatch.setenv("INDEX", "old")
        with pytest.raises(sj.InputError):
            sj.collect(settings, ["a", "b"], tmp_path / "r.csv")
        monkeypatch.setenv("INDEX", "products")
        assert set(sj.collect(settings, ["a", "b"], tmp_path / "r.csv").details["title"]) == {"Garden products ***"}
    assert len(asked) == 4


def test_paging():
    def respond(request):
        first = (
            int(request.params["offset"][0])
            if "offset" in request.params
            else 4 * (int(request.params.get("page", [1])[0]) - 1)
        )
        request.reply({"items": [{"key": number} for number in range(first, min(first + 4, 11))]})

    def docs(size, **params):
        settings = {"url": url, "params": {"q": "{query}"} | params, "hits": "items", "id": "key", "page_size": size}
        return sj.collect(settings, ["q"], retries=0).details["doc_id"].cast(int).to_list()

    with stand_in(respond) as url:
        assert docs(10, offset="{offset}") == docs(4, page="{page}") == list(range(11))
        with pytest.raises(sj.InputError, match="Lower page_size"):
            docs(10, page="{page}")
        with pytest.raises(sj.InputError, match="came again"):
            docs(4, ignored="{page}")


@pytest.mark.parametrize("status", [302, 400, 401, 500])
@pytest.mark.parametrize(
    "keys",
    [
        'api_key_env = "SECRET"',
        'username = "u"\npassword_env = "SECRET"',
        'params = { key = "${SECRET}" }',
        'headers = { X-Key = "${SECRET}" }',
    ],
)
def test_secrets_stay_secret(cli, write, tmp_path, keys, status):
    elsewhere, received = [], []
    with stand_in(elsewhere.append) as other:

        def respond(request):
            received.append(unquote(request.path) + str(request.headers))
            request.reply(
                {"you sent": [request.path, request.headers["Authorization"], request.headers["X-Key"]]},
                status,
                Location=other,
            )

        with stand_in(respond) as url:
            toml = write("e.toml", f'engine = "opensearch"\nurl = "{url}"\nindex = "i"\n{keys}\n')
            outcome = cli("collect", toml, write("q", "a\n"), "-o", tmp_path / "r.csv")
    basic = "dTpzM2NyM3QvK3ZhbHVl"
    assert SECRET in received[0] or basic in received[0]
    assert outcome.status == 2 and str(status) in outcome.err and not elsewhere
    assert "s3cr3t" not in outcome.err + outcome.out and basic not in outcome.err


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"engine": "solar"}, "Choose from"),
        ({"feilds": []}, "Did you mean fields"),
        ({"api_key": "x"}, "from the environment"),
        ({"depth": "ten"}, "must be int"),
        ({"index": ""}, "lacks the key index"),
        ({"engine": "meilisearch", "depth": 1001}, "cuts results off"),
        ({"url": "http://u:p@127.0.0.1:1"}, "user name or password"),
        ({"url": "localhost"}, "http://"),
        ({"body": {"q": "fixed"}}, "never uses"),
        ({"hits": "a[["}, "JMESPath"),
        ({"api_key_env": "NOT_SET_ANYWHERE"}, "NOT_SET_ANYWHERE"),
        ({}, "1 of 1 query failed.*refused"),
    ],
)
def test_bad_engine_files(keys, message):
    with pytest.raises(sj.InputError, match=message):
        sj.collect(engine(f"http://127.0.0.1:{free_port()}") | keys, ["q"], retries=0)


@pytest.mark.parametrize(
    "found",
    [
        [7, 3],
        np.array([7, 3, -1]),
        [("7", 0.1), ("3", 0.9)],
        {"3": 0.1, "7": 0.9},
        iter([{"id": 7, "text": "t"}, {"id": 3}]),
        [(SimpleNamespace(id=None, page_content="t", metadata={"id": number}), 0.5) for number in (7, 3)],
    ],
)
def test_any_function_is_an_engine(found):
    assert sj.evaluate({"q1": {3}}, sj.collect(lambda text: found, {"q1": "text"}), "RR")["RR"] == 0.5


def test_a_function_that_fails_scores_nothing():
    with pytest.raises(sj.InputError, match="'b': KeyError"):
        sj.collect({"a": [1]}.__getitem__, ["a", "b"])
    assert "found nothing for 1 query" in sj.collect({"a": [1], "b": []}.__getitem__, ["a", "b"]).notes[0]
