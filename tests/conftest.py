import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from searchjudge.cli import run


def pytest_collection_modifyitems(items):
    """A test that needs a program or data from outside is slow. Others say so themselves."""
    for item in items:
        if {"browser", "tool", "data"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def lacking(what):
    """Skip a test that needs something from outside. In CI, where all of it is installed, fail instead."""
    if os.environ.get("SEARCHJUDGE_SKIP_NOTHING"):
        pytest.fail(f"needs {what}")
    pytest.skip(f"needs {what}")


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("SEARCHJUDGE_DATA")
    if not folder or not Path(folder).is_dir():
        lacking("public test data, in the folder SEARCHJUDGE_DATA")
    return Path(folder)


@pytest.fixture(scope="session")
def tool():
    """A program's path, from its own folder under SEARCHJUDGE_TOOLS or else from PATH."""

    def find(name, folder=None):
        tools = os.environ.get("SEARCHJUDGE_TOOLS")
        found = tools and shutil.which(name, path=str(Path(tools, folder, "bin"))) if folder else shutil.which(name)
        return Path(found) if found else lacking(name)

    return find


@pytest.fixture(scope="session")
def browser(tool):
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    path = tool("chromium")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=quiet)
        yield chromium
        chromium.close()


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status != 2, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, monkeypatch):
    monkeypatch.setenv("SEARCHJUDGE_DEBUG", "1")  # a crash must fail the test, not pass for bad input

    def call(*arguments):
        status = run([str(each) for each in arguments])
        return Outcome(status, *capsys.readouterr())

    return call


@pytest.fixture
def write(tmp_path):
    def put(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return put
