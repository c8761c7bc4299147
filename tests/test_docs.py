"""The commands and code that the docs show, run as shown."""

import doctest
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from pathlib import Path

import pytest
from samples import ROOT
from servers import free_port, listening, until

from searchjudge.cli import cli as commands
from searchjudge.engines.search import Engine
from searchjudge.engines.settings import load
from searchjudge.measures import registry

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SHOP_PORT = "8808"


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```$", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def run_command(command, shown, port, cleanup):
    words = shlex.split(command, comments=True)
    if words[0] == "cd":
        return os.chdir(words[1])
    words = [sys.executable, *(words[1:] if words[0] == "python" else ["-m", *words])]
    if words[-1] == "&":
        cleanup.callback(cleanup.enter_context(subprocess.Popen(words[:-1])).kill)
        return until(lambda: listening(port), 30)
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == int(command.partition("# exits with ")[2] or 0), done.stderr
    if shown:
        pattern = "".join(r"(.*\n)*" if line == "..." else re.escape(line) + r"\n" for line in shown.splitlines())
        assert re.match(pattern, done.stdout), f"{command}\n{done.stdout}"
    return None


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch, request):
    port, names = free_port(), {}
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for path in (tmp_path / "examples/shop").glob("*.*"):
        path.write_text(path.read_text().replace(SHOP_PORT, str(port)))
    if "dl19/" in page.read_text(encoding="utf-8"):
        (tmp_path / "dl19").symlink_to(request.getfixturevalue("data") / "dl19-passage")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SEARCH_KEY", "a key")
    with ExitStack() as cleanup:
        for known in (registry.DEFINITIONS, registry.SPELLINGS):
            cleanup.callback(
                lambda known=known, before=frozenset(known): [known.pop(name) for name in set(known) - before]
            )
        for kind, text in blocks(page):
            if kind == "console":
                for command, _, shown in (
                    each.partition("\n") for each in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]
                ):
                    run_command(command, shown, port, cleanup)
            elif kind == "pycon":
                example = doctest.DocTestParser().get_doctest(text, names, page.name, None, 0)
                assert not doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example, clear_globs=False).failed
                names = example.globs
            elif kind == "toml":
                Engine(load(tomllib.loads(text)))
            elif kind == "sh":
                for line in re.findall(r"^(?:uv run --no-dev )?searchjudge (.*)", text, re.MULTILINE):
                    name, *arguments = shlex.split(line, comments=True)
                    commands.commands[name].make_context(name, arguments, **commands.context_settings)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_options_exist(page):
    text = re.sub(r"(?ms)^```yaml$.*?^```$", "", page.read_text(encoding="utf-8"))  # the workflow has its own test
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        path = Path(page.parent, target)
        assert path.exists(), target
        assert not anchor or re.search(
            rf"^#+ {anchor.replace('-', ' ')}$", path.read_text(encoding="utf-8"), re.I | re.M
        ), anchor
    known = {name for command in commands.commands.values() for each in command.params for name in each.opts}
    assert set(re.findall(r"(?<![\w-])--[a-z][a-z_-]+", text)) <= known | {
        "--help",
        "--group",
        "--no-dev",
        "--write",
        "--version",
        "--upgrade",
        "--no-hashes",
        "--no-emit-project",
        "--no-header",
        "--no-annotate",
    }


def test_the_reference_is_current():
    reference = runpy.run_path(ROOT / "docs/reference.py")
    for path, text in reference["pages"]():
        assert text == path.read_text(encoding="utf-8"), "run: python docs/reference.py"


def test_the_architecture_page_names_real_code():
    text = (ROOT / "docs/architecture.md").read_text()
    for file, name in re.findall(r"`((?!tests|searchjudge|python)\w+/\w+\.py)`(?:: `(\w+)`)?", text):
        assert re.search(rf"(def|class) {name}\b" if name else "", (ROOT / "src/searchjudge" / file).read_text()), name


def test_the_architecture_page_names_every_package():
    packages = {path.stem for path in (ROOT / "src/searchjudge").iterdir() if re.fullmatch(r"[a-z]+(\.py)?", path.name)}
    assert packages <= set(re.findall(r"`(\w+)`", (ROOT / "docs/architecture.md").read_text()))
