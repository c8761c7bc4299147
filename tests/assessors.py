"""The judging server as a process, and people at its pages, over plain HTTP."""

import sqlite3
import subprocess
import uuid
from contextlib import closing

import urllib3
from samples import COMMAND


class Assessor:
    def __init__(self, link):
        self.url, self.secret = link.split("#")
        self.http = urllib3.PoolManager(retries=False, timeout=30)

    def post(self, route, body=None, **headers):
        headers = {"Authorization": f"Bearer {self.secret}"} | {
            key.replace("_", "-"): value for key, value in headers.items()
        }
        return self.http.request("POST", f"{self.url}api/{route}", json=body or {}, headers=headers)

    def next(self):
        return self.post("next").json()["items"]


def answer(item, grade=1):
    return {"pair": item["pair"], "kind": "grade", "grade": grade, "request": str(uuid.uuid4())}


def stored(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(sql).fetchall()


def start(path, *options, **settings):
    """The server's process, and the first link that it prints."""
    process = subprocess.Popen(
        [*COMMAND, "judge", path, "--port", "0", *(options or ["--lead", "L"])],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        **settings,
    )
    with process.stdout:
        return process, process.stdout.readline().split()[1]
