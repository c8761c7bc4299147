"""The workbench, in a real browser."""

import shutil
import statistics
import time

import numpy as np
import polars as pl
import urllib3
from harness import OURS, call, duration, table, verdict
from serving import serving

TIMED = """([control, changing]) => new Promise((resolve) => {
  const started = performance.now();
  const drawn = () => requestAnimationFrame(() => setTimeout(() => resolve((performance.now() - started) / 1000)));
  const observer = new MutationObserver(() => (observer.disconnect(), drawn()));
  document.querySelectorAll(changing).forEach((node) => observer.observe(node, { childList: true, subtree: true }));
  document.querySelector(control).click();
})"""


def _study_of(setting, queries):
    """Five runs of 100 results that share most of them. The first one's top ten are judged."""
    rng, folder = np.random.default_rng(setting.seed), setting.folder / f"workbench-{queries}"
    folder.mkdir()
    quality = rng.normal(size=(queries, 200))
    for at in range(5):
        order = np.argsort(-quality - rng.normal(size=quality.shape) * 0.5)[:, :100]
        run = {
            "query_id": np.arange(queries).repeat(100),
            "doc_id": order.ravel(),
            "rank": np.tile(np.arange(1, 101), queries),
        }
        run = pl.DataFrame(run).with_columns(doc_id=pl.format("d{}-{}", "query_id", "doc_id"))
        run.with_columns(title=pl.format("Title of {}", "doc_id")).write_parquet(folder / f"run{at}.parquet")
        if not at:
            grades = np.take_along_axis(quality, order[:, :10], axis=1).ravel().clip(0, 3).astype(int)
            run.filter(pl.col("rank") <= 10).select("query_id", "doc_id", grade=grades).write_csv(folder / "qrels.csv")
    return folder


class _Lead:
    def __init__(self, link):
        (self.url, secret), self.http = link.split("#"), urllib3.PoolManager()
        self.headers = {"Authorization": f"Bearer {secret}"}

    def ask(self, route, **body):
        reply = self.http.request("POST", f"{self.url}api/bench/{route}", json=body, headers=self.headers)
        assert reply.status == 200, reply.data
        return reply.json()

    def wait(self):
        while self.ask("contents")["jobs"]:
            time.sleep(0.05)


def _workbench_times(browser, folder):
    study, files = folder / "study.db", sorted(folder.iterdir())
    with serving(OURS, "open", study, *files, "--no-browser") as link:
        adding = call(_Lead(link).wait, 1)
    with serving(OURS, "open", study, "--no-browser") as link:
        page = browser.new_page()
        first = call(lambda: (page.goto(link), page.wait_for_selector("#results .standings", timeout=0)), 1)
        grading, opening = [], []
        for _ in range(15):
            page.keyboard.press("m")
            page.wait_for_selector("#marking:not([inert]) .result:focus")
            page.keyboard.press("o")
            page.wait_for_timeout(1000)
            grading.append(
                page.evaluate(TIMED, ["#mark .result:focus .grades [value='3']", "#marking .value, #mark-brief"])
            )
            page.wait_for_timeout(500)
            opening.append(page.evaluate(TIMED, ["nav [data-view=results]", "#results-body"]))
        page.close()
    return adding, first, statistics.median(grading), statistics.median(opening)


def workbench(setting):
    """## The workbench

    Five runs of 100 results for each query, with the first one's top ten judged, so that four comparisons need their
    bounds. Times are in Chromium, from a click to the frame that shows the new figures; the median of 15. Results is
    opened after each grade, so it is worked out anew. The first page includes reading the study after a restart.
    """
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        if (path := shutil.which("chromium")) is None:
            raise FileNotFoundError("chromium, on PATH")
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])
        small, large = (_workbench_times(browser, _study_of(setting, queries)) for queries in (1000, 10_000))
    jobs = ["Adding the files", "The first page", "A grade updates the scores", "Results opens"]
    targets = ["", "", f"100 ms at 1,000: {verdict(small[2] <= 0.1)}", f"1 s at 10,000: {verdict(large[3] <= 1)}"]
    rows = zip(jobs, map(duration, small), map(duration, large), targets, strict=True)
    return table(["Job", "1,000 queries", "10,000 queries", "Target"], rows)
