"""Servers on loopback: a stand-in that misbehaves on request, and real engines."""

import json
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import urllib3


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.params = parse_qs(urlsplit(self.path).query)
        self.body = json.loads(raw) if raw.startswith(b"{") else parse_qs(raw.decode())
        with suppress(ConnectionError):
            self.server.respond(self)

    do_POST = do_GET

    def reply(self, data, status=200, cut=0, **headers):
        content = data if isinstance(data, bytes) else json.dumps(data).encode()
        self.send_response(status)
        for name, value in (headers | {"Content_Length": len(content)}).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(content[: len(content) - cut])
        self.close_connection = cut > 0

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_):
        pass


@contextmanager
def stand_in(respond):
    with Server(("127.0.0.1", 0), Handler) as server:
        server.respond = respond
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


def call(method, url, body=None, **settings):
    kind = {"body": body} if isinstance(body, str) else {"json": body}
    reply = urllib3.request(method, url, retries=False, timeout=120, **kind, **settings)
    assert reply.status < 300, reply.data[:500]
    return reply.json()


def until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(urllib3.exceptions.HTTPError, AssertionError):
            if condition():
                return
        time.sleep(0.1)
    raise TimeoutError


@contextmanager
def running(start, health):
    """`start(folder, port)` gives a command and its environment. OpenSearch and Solr refuse to run as root."""
    with tempfile.TemporaryDirectory() as name:
        folder, port, who = Path(name), free_port(), {}
        command, environment = start(folder, port)
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            who = {"user": nobody.pw_uid, "group": nobody.pw_gid}
            for path in (folder, *folder.rglob("*")):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        with open(folder / "log", "wb") as log:
            environment |= {"PATH": "/usr/bin:/bin", "HOME": name}
            process = subprocess.Popen(
                list(map(str, command)),
                cwd=folder,
                env=environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **who,
            )
        try:
            url = f"http://127.0.0.1:{port}"
            until(lambda: process.poll() is not None or call("GET", url + health))
            assert process.poll() is None, (folder / "log").read_text()[-2000:]
            yield url
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


KEY = "a-key-for-these-tests-only"


@contextmanager
def meilisearch(program, documents):
    def start(folder, port):
        return [program, "--http-addr", f"127.0.0.1:{port}", "--no-analytics", "--master-key", KEY], {}

    with running(start, "/health") as url:
        headers = {"Authorization": f"Bearer {KEY}"}
        task = call("POST", f"{url}/indexes/docs/documents?primaryKey=id", documents, headers=headers)["taskUid"]
        until(lambda: call("GET", f"{url}/tasks/{task}", headers=headers)["status"] == "succeeded")
        yield url


@contextmanager
def opensearch(program, documents):
    prefix = program.parent.parent

    def start(folder, port):
        shutil.copytree(prefix / "libexec/opensearch/config", folder / "config")
        options = folder / "config/jvm.options"
        options.write_text("".join(line for line in options.read_text().splitlines(True) if "logs/" not in line))
        settings = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "http.port": port,
            "path.data": folder / "data",
            "path.logs": folder / "logs",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        return [program, *(f"-E{key}={value}" for key, value in settings.items())], {
            "OPENSEARCH_JAVA_HOME": str(prefix / "lib/jvm"),
            "OPENSEARCH_JAVA_OPTS": "-Xms512m -Xmx512m",
            "OPENSEARCH_PATH_CONF": str(folder / "config"),
        }

    with running(start, "/_cluster/health?wait_for_status=yellow") as url:
        lines = "".join(f"{json.dumps({'index': {'_id': each['id']}})}\n{json.dumps(each)}\n" for each in documents)
        assert not call(
            "POST", f"{url}/docs/_bulk?refresh=true", lines, headers={"Content-Type": "application/x-ndjson"}
        )["errors"]
        yield url


@contextmanager
def solr(program, documents):
    prefix = program.parent.parent

    def start(folder, port):
        shutil.copytree(next(prefix.glob("**/configsets/_default/conf")), folder / "docs/conf")
        (folder / "docs/core.properties").touch()
        return [program, "start", "-f", "--user-managed", "-p", port, "-m", "512m", "--solr-home", folder], {
            "SOLR_JAVA_HOME": str(prefix / "lib/jvm"),
            "SOLR_HOST_BIND": "127.0.0.1",
            "SOLR_LOGS_DIR": str(folder / "logs"),
            "SOLR_PID_DIR": str(folder),
        }

    with running(start, "/solr/docs/admin/ping") as url:
        call("POST", f"{url}/solr/docs/update?commit=true", documents)
        yield url
