"""Where a service behaves in a way of its own, on stand-ins on loopback."""

import json
import shutil
import ssl
import subprocess
import sys
import threading
import time
from pathlib import Path, PurePosixPath, PureWindowsPath
from types import SimpleNamespace

import pytest
from servers import Handler, Server, stand_in

import searchjudge as sj
from searchjudge.cli import with_wildcards
from searchjudge.disk import database_uri, is_on_network
from searchjudge.study.store import Store

HITS = {"hits": {"total": {"value": 1}, "hits": [{"_id": "a"}]}}


def engine(url, **keys):
    return {"engine": "opensearch", "url": url, "index": "i"} | keys


@pytest.mark.parametrize(
    "state",
    [
        {"_shards": {"total": 5, "successful": 2, "failed": 0}},
        {"_clusters": {"total": 2, "successful": 1, "skipped": 1}},
        {"_clusters": {"total": 2, "successful": 1, "skipped": 0, "partial": 1}},
    ],
)
def test_a_red_cluster_gives_no_run(state):
    with stand_in(lambda request: request.reply(HITS | state)) as url, pytest.raises(sj.InputError, match="partial"):
        sj.collect(engine(url), ["q"], retries=0)


def test_shards_that_cannot_match_are_no_fault():
    with stand_in(
        lambda request: request.reply(HITS | {"_shards": {"total": 5, "successful": 5, "skipped": 3}})
    ) as url:
        assert sj.collect(engine(url), ["q"])["results"] == 1


def test_lists_that_all_stop_short_are_noted():
    assert "exactly 20 results" in sj.collect(lambda text: range(20), list("abcde"), depth=100).notes[0]
    assert not sj.collect(lambda text: range(20), list("abcde")).notes


def test_meilisearch_takes_no_boosts():
    with pytest.raises(sj.InputError, match="cannot boost"):
        sj.collect(engine("http://127.0.0.1:9", engine="meilisearch", fields=["title^2"]), ["q"])


def test_a_proxy_is_used_but_not_for_this_machine(monkeypatch):
    seen = []

    def respond(request):
        seen.append((request.path, request.headers["Proxy-Authorization"]))
        request.reply(HITS)

    with stand_in(respond) as proxy, stand_in(respond) as local:
        monkeypatch.setenv("http_proxy", proxy.replace("//", "//ann:p%40ss@"))
        monkeypatch.setenv("no_proxy", "")
        sj.collect(engine("http://search.invalid"), ["q"])
        sj.collect(engine(local), ["q"])
    assert seen == [("http://search.invalid/i/_search", "Basic YW5uOnBAc3M="), ("/i/_search", None)]


def test_a_private_certificate_authority(tool, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "ca.pem"
    made = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1".split()
    subprocess.run([tool("openssl"), *made, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with Server(("127.0.0.1", 0), Handler) as server:
        server.socket, server.respond = (
            context.wrap_socket(server.socket, server_side=True),
            lambda each: each.reply(HITS),
        )
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        url = f"https://127.0.0.1:{server.server_port}"
        with pytest.raises(sj.InputError, match=r"certificate.*ca_file"):
            sj.collect(engine(url), ["q"])
        assert sj.collect(engine(url, ca_file=str(certificate)), ["q"])["results"] == 1
        server.shutdown()


@pytest.mark.parametrize(("headers", "least"), [({"retry_after_ms": 300}, 0.3), ({"Retry_After": 0.3}, 0.3), ({}, 0.2)])
def test_a_limit_is_waited_out(headers, least, monkeypatch):
    monkeypatch.setattr("searchjudge.transport.FIRST_BACKOFF", 0.01)
    times = []

    def respond(request):
        times.append(time.monotonic())
        request.reply(HITS) if times[1:] else request.reply({}, 429, **headers)

    with stand_in(respond) as url:
        sj.collect(engine(url), ["q"])
    assert times[1] - times[0] >= least


def said(content):
    return {"choices": [{"message": {"content": content}, "finish_reason": "stop"}]}


@pytest.fixture
def label(tmp_path):
    def with_model(respond, docs=1, path="/v1", **options):
        texts = {f"d{n}": f"text {n}." for n in range(docs)}
        pairs = [{"query": "q", "doc_id": doc, "text": text} for doc, text in texts.items()]
        with stand_in(respond) as url:
            sj.label(pairs, tmp_path / "labels.csv", model="m", endpoint=url + path, concurrency=1, **options)
        return sj.Judgments(tmp_path / "labels.csv", model_labels=True).to_dict()["q"]

    return with_model


def test_a_spent_quota_is_not_retried(label):
    asked = []

    def respond(request):
        asked.append(request)
        request.reply({"error": {"code": "insufficient_quota"}}, 429)

    with pytest.raises(sj.InputError, match="quota"):
        label(respond)
    assert len(asked) == 1


@pytest.mark.parametrize(
    "content",
    [
        '<think>Not {"grade": 0}.</think>\n{"grade": 2}',
        '{"grade": "2"}',
        'Here: {"grade": 2}. It fits.',
        "2\nIt fits.",
        "**Grade:** 2",
        "2 - relevant",
        "Score: 2",
        "The grade is 2.",
        "1. It is about shoes.\n2. It matches.\nGrade: 2",
    ],
)
def test_a_grade_in_a_looser_reply_is_kept(content, label):
    assert label(lambda request: request.reply(said(content))) == {"d0": 2}


@pytest.mark.parametrize(
    "content",
    [
        '{"grade": 1} or {"grade": 2}',
        "2 of the words match",
        "2/10",
        '<think>{"grade": 2}',
        "1. It is about shoes.\n2. It matches.\nFinal: 3",
        "The grade is 2 or 3.",
    ],
)
def test_a_doubtful_reply_is_no_grade(content, label):
    with pytest.raises(sj.InputError, match="holds no grade"):
        label(lambda request: request.reply(said(content)))


def test_a_model_that_refuses_a_temperature_is_asked_without(label):
    def respond(request):
        refusal = {"error": {"message": "Unsupported value: 'temperature' does not support 0 with this model."}}
        request.reply(refusal, 400) if "temperature" in request.body else request.reply(said('{"grade": 1}'))

    assert label(respond, docs=2) == {"d0": 1, "d1": 1}


def test_azure_gets_its_own_header(label, monkeypatch):
    monkeypatch.setenv("KEY", "the key")

    def respond(request):
        request.reply(said("1")) if request.headers["api-key"] == "the key" else request.reply({}, 401)

    assert label(respond, path="/openai/deployments/m?api-version=2024-10-21", api_key_env="KEY") == {"d0": 1}


def test_a_stretch_of_refusals_does_not_block_the_rest(label):
    def respond(request):
        number = int(json.dumps(request.body["messages"]).rpartition("text ")[2].partition(".")[0])
        request.reply({"error": "content filter"}, 400) if number < 25 else request.reply(said("1"))

    with pytest.raises(sj.InputError, match=r"labelled 35 pairs.*25 failed"):
        label(respond, docs=60)


def test_a_study_on_a_windows_share_has_no_host_in_its_address():
    assert database_uri(PureWindowsPath(r"\\server\share\a b.db")) == "file:////server/share/a%20b.db"
    assert database_uri(PureWindowsPath(r"C:\a.db")) == "file:///C:/a.db"


def test_an_old_sqlite_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 30, 1))
    with pytest.raises(sj.InputError, match=r"SQLite 3\.31"):
        sj.pool({"q": ["a"]}, tmp_path / "study.db")


def test_wildcards_are_expanded_for_windows(write, monkeypatch):
    monkeypatch.chdir(write("b.run", "").parent)
    write("a.run", "")
    typed = ["*.run", "-m", "P@5", "--dataset", "x", "qrels", "*.run"]
    assert with_wildcards(typed) == ["a.run", "b.run", *typed[1:]]


def mount(monkeypatch, *disks):
    found = [SimpleNamespace(mountpoint=str(at), fstype=kind, opts=opts) for at, kind, opts in disks]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: found)


def test_a_study_on_a_network_drive_can_be_read_and_not_changed(tmp_path, monkeypatch):
    shutil.copy(Path(__file__).parent / "studies/v1.db", study := tmp_path / "old.db")
    before = study.read_bytes()
    mount(monkeypatch, ("/", "ext4", "rw"), (tmp_path, "nfs4", "rw"))
    assert len(sj.read_judgments(study)) == 29
    for change in (
        lambda: sj.pool({"q": ["a"]}, tmp_path / "new.db"),
        lambda: sj.pool({"q": ["a"]}, study),
        lambda: sj.judge(study, port=0),
        lambda: sj.open_workbench([study]),
    ):
        with pytest.raises(sj.InputError, match="network drive"):
            change()
    assert list(tmp_path.iterdir()) == [study] and study.read_bytes() == before


def test_the_nearest_mount_says_where_a_file_is(monkeypatch):
    mount(monkeypatch, ("/home", "nfs", "rw"), ("/home/scratch", "xfs", "rw"), ("Z:/", "NTFS", "rw,remote"))
    assert is_on_network(PurePosixPath("/home/a.db")) and not is_on_network(PurePosixPath("/home/scratch/a.db"))
    assert is_on_network(PureWindowsPath("Z:/a.db")) and is_on_network(PureWindowsPath("//server/share/a.db"))
    assert not is_on_network(PureWindowsPath("//?/C:/a.db")) and not is_on_network(PurePosixPath("/homework/a.db"))


def test_a_study_asks_macos_to_flush_to_the_disk_itself(tmp_path):
    with Store(tmp_path / "study.db", create=True) as study:
        assert (study.value("PRAGMA fullfsync"), study.value("PRAGMA synchronous")) == (1, 2)


def test_scripts_are_served_as_scripts_whatever_the_system_says(tmp_path):
    program = """
import mimetypes, sys, urllib.request
mimetypes.add_type("text/plain", ".js")
mimetypes.add_type("text/plain", ".css")
import searchjudge as sj
sj.pool({"q": ["a"]}, sys.argv[1])
with sj.judge(sys.argv[1], port=0) as server:
    for name in ("workbench/index.js", "workbench/workbench.css"):
        print(urllib.request.urlopen(f"{server.url}static/{name}").headers.get_content_type())
"""
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "study.db"], text=True)
    assert printed.split() == ["text/javascript", "text/css"]


def test_the_chooser_loads_scipy_while_nothing_waits_on_its_input(tmp_path):
    """On Windows, loading it hangs for as long as another thread is reading standard input."""
    program = """
import sys
from searchjudge.web import worker

class Input:
    def __iter__(self):
        import threading
        assert threading.current_thread() is threading.main_thread()
        yield "{}"
        print("scipy.sparse" in sys.modules)

sys.stdin = Input()
worker.main("chooser", sys.argv[1])
"""
    runs = {name: {query: [f"{name}{at}" for at in range(10)] for query in range(30)} for name in "ab"}
    sj.pool(runs, study := tmp_path / "study.db", strategy="adaptive", budget=400)
    with Store(study) as opened:
        assert opened.setting("budget")
    printed = subprocess.check_output([sys.executable, "-c", program, study], text=True)
    assert printed.splitlines()[-1] == "True"


def test_a_model_that_refuses_two_fields_in_turn(label):
    def respond(request):
        refused = next((key for key in ("temperature", "response_format") if key in request.body), None)
        if refused:
            return request.reply({"error": {"message": f"Unsupported parameter: {refused}"}}, 400)
        return request.reply(said("2"))

    assert set(label(respond, 12).values()) == {2}
