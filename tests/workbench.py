"""Working the workbench: its server, its requests, and its pages in a browser."""

import base64
import csv
import uuid
from contextlib import contextmanager

from assessors import Assessor
from pages import visit
from playwright.sync_api import expect
from samples import SHEET

import searchjudge as sj


class Lead(Assessor):
    def ask(self, route, **body):
        reply = self.post(f"bench/{route}", body)
        assert reply.status == 200, reply.data
        return reply.json()

    def refusal(self, route, **body):
        reply = self.post(f"bench/{route}", body)
        assert reply.status == 400, reply.data
        return reply.json()["error"]

    def wait(self, state):
        while state["reply"] is None:
            state = self.ask("job", job=state["job"])
        return state["reply"]

    def job(self, route, **body):
        reply = self.wait(self.ask(route, **body))
        assert "error" not in reply, reply
        return reply

    def drop(self, *paths):
        """Returns each file's card."""
        for path in paths:
            data = path.read_bytes()
            self.ask("upload", name=path.name, size=len(data))
            for offset in range(0, len(data), 600_000):
                self.ask(
                    "piece", name=path.name, offset=offset, data=base64.b64encode(data[offset:][:600_000]).decode()
                )
        self.job("read", files=[{"name": path.name} for path in paths])
        return self.cards()

    def cards(self):
        return {file["name"]: file["card"] for file in self.ask("contents")["tray"]["files"]}

    def mark(self, query, doc, grade):
        kind = "undo" if grade is None else "grade"
        return self.ask("mark", query=query, doc=doc, kind=kind, grade=grade, request=str(uuid.uuid4()))

    def means(self):
        return dict(self.ask("results", brief=True)["brief"]["means"])


@contextmanager
def opened(*files, **options):
    """The lead of a workbench, once the named files are in."""
    with sj.open_workbench(files, **options) as server:
        (link,) = server.links.values()
        lead = Lead(link)
        lead.link = link
        for state in lead.ask("contents")["jobs"]:
            lead.wait(state)
        yield lead


@contextmanager
def browsing(browser, *files, settings=(), **options):
    with opened(*files, **options) as lead:
        page = visit(browser, lead.link, **dict(settings))
        page.lead = lead
        page.on("dialog", lambda question: question.accept())
        expect(page.locator("nav")).to_be_visible()
        yield page
        page.context.close()


def exercise():
    """For each query, each engine's links, and the relevant ones."""
    links, relevant = {}, set()
    with open(SHEET, newline="") as file:
        for row in csv.DictReader(file):
            links.setdefault(row["query"], {}).setdefault(row["engine"], []).append(row["url"])
            relevant |= {row["url"]} if row["relevant"] == "yes" else set()
    return links, relevant


def press(page, name):
    page.get_by_role("button", name=name).locator("visible=true").first.click()


def tab(page, name):
    page.locator(f"nav [data-view={name}]").click()


def cells(page, caption):
    """The rows of the table with this caption, with its header."""
    table = page.locator("table", has=page.locator("caption", has_text=caption)).locator("visible=true").first
    return [row.split("\t") for row in table.locator("tr").all_inner_texts()]
