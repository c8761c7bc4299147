"""The judging server and the collector, over loopback."""

import json
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import polars as pl
import urllib3
from harness import OURS, call, duration, process, table, verdict

import searchjudge as sj

ENGINE = """
import json, time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
BODY = json.dumps({"hits": [{"id": n, "title": f"Title {n}", "text": "word " * 40} for n in range(20)]}).encode()
class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True
    def do_GET(self):
        time.sleep(0.02)
        self.send_response(200), self.send_header("Content-Length", len(BODY)), self.end_headers()
        self.wfile.write(BODY)
    def log_message(*_): pass
ThreadingHTTPServer.request_queue_size = 64
server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
"""


@contextmanager
def serving(*command):
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


def save_and_next(path, count):
    """The times of `count` saves, each of which returns the next pairs."""
    with serving(OURS, "judge", path, "--assessor", "timed", "--port", 0) as link:
        (url, secret), http, times, items = link.split("#"), urllib3.PoolManager(), [], []
        headers = {"Authorization": f"Bearer {secret}"}
        for at in range(count):
            while not items:
                items = http.request("POST", url + "api/next", json={}, headers=headers).json()["items"]
                time.sleep(0.05)
            body = {"pair": items[0]["pair"], "kind": "grade", "grade": at % 4, "request": str(at)}
            started = time.perf_counter()
            items = http.request("POST", url + "api/judge", json=body, headers=headers).json()["items"]
            times.append(time.perf_counter() - started)
            time.sleep(0.02)
    return statistics.median(times)


def servers(setting):
    """## Judging and collecting

    Save-and-next is one request over loopback that commits to the disk; the median of 90. `collect` asks 500 queries
    of a local server that takes 20 ms for each, and is timed as a whole process against a bare loop in a running one.
    """
    rng, medians = np.random.default_rng(setting.seed), []
    for size in (1000, 1_000_000):
        pairs = pl.DataFrame(
            {"query_id": np.arange(size) // 100, "doc_id": np.arange(size), "rank": np.arange(size) % 100 + 1}
        )
        pairs = pairs.with_columns(text=pl.format("Document {}. " + "Some words. " * 20, "doc_id"))
        sj.pool(pairs, path := setting.folder / f"{size}.db", depth=100)
        done = pairs.select("query_id", "doc_id", grade=1).filter(rng.permutation(size) < 0.9 * size)
        sj.convert(done, path, assessor="timed")
        medians.append(save_and_next(path, 90))
    runs = {f"run{at}": np.argsort(rng.random((50, 100)))[:, :30] for at in range(20)}
    sj.pool(runs, path := setting.folder / "adaptive.db", strategy="adaptive", budget=200)
    small, large = medians
    rows = [
        ["Save-and-next, 1,000 pairs, 90% done", duration(small), ""],
        [
            "Save-and-next, a million pairs, 90% done",
            duration(large),
            f"Under 20 ms and 2x the above: {verdict(large < min(0.02, 2 * small))}",
        ],
        ["Save-and-next, while adaptive pooling chooses", duration(save_and_next(path, 90)), ""],
    ]
    with serving(sys.executable, "-c", ENGINE) as url:
        (queries := setting.folder / "queries.txt").write_text("".join(f"query {n}\n" for n in range(500)))
        (engine := setting.folder / "engine.toml").write_text(f'url = "{url}/?q={{query}}"\nhits = "hits"\n')
        http = urllib3.PoolManager()
        loop = call(lambda: [json.loads(http.request("GET", f"{url}/?q=query+{n}").data) for n in range(500)], 1)
        ours = process(OURS, "collect", engine, queries, "-o", setting.folder / "collected.jsonl", "--force").seconds
    rows.append(
        [
            "`collect`",
            f"{duration(ours)}, {loop / ours:.1f}x the loop's {duration(loop)}",
            f"4x: {verdict(loop / ours >= 4)}",
        ]
    )
    return table(["Job", "Measured", "Target"], rows)
