"""The workbench's requests about results and grades. All are a lead's."""

import json
from typing import Any

from flask import Blueprint, Response, abort, g

from searchjudge.errors import EmptyInput, InputError, one_of
from searchjudge.study.answers import Answer
from searchjudge.study.store import Store
from searchjudge.web.background import Background
from searchjudge.web.fields import field, require_lead
from searchjudge.web.jobs import Reply
from searchjudge.web.workshop import Workshop
from searchjudge.workbench import improving, marking, preferences, screens
from searchjudge.workbench.bench import edition
from searchjudge.workbench.doubts import doubt

WAIT_SECONDS = 0.25  # for a job to end, before its progress is sent
DEEPEST = 1000


def workbench_routes(study: Store, background: Background, workshop: Workshop) -> Blueprint:
    routes, bench, jobs = Blueprint("workbench", __name__), workshop.bench, workshop.jobs
    routes.before_request(require_lead)

    def start(title: str, task: str, **arguments: Any) -> Reply:
        return jobs.start(title, lambda ask: ask(task, **arguments)).state()

    def early(now: str) -> tuple[Reply | None, bool]:
        """The results with estimates, if a sample backs them; and whether it is worth waiting for those."""
        latest = background.early_verdict.latest()
        is_current = latest.get("state") == now
        return latest.get("results") if is_current else None, not is_current and bool(study.setting("has_rounds"))

    @routes.post("/results")
    def results() -> Any:
        """With `brief`, only the verdict and the means. Nothing is sent again that the page has as `known`."""
        now, is_brief = edition(bench.study), field("brief", bool)
        try:
            scored = bench.scored()
        except InputError as error:
            problem = {"isEmpty": isinstance(error, EmptyInput), "problem": doubt(error.message)["text"]}
            return problem | {"edition": now, "options": screens.options(bench)}
        overview = scored.overview if is_brief else scored.report.overview
        estimated, is_pending = early(now) if overview.needs_judging else (None, False)
        reply: Reply = {"edition": f"{now} {bool(estimated)} {is_pending}", "isPending": is_pending}
        if reply["edition"] == field("known", str):
            return reply
        if is_brief:
            return reply | {"brief": estimated["brief"] if estimated else screens.brief(overview)}
        reply |= (estimated or screens.results(bench, scored)) | {"options": screens.options(bench)}
        return Response(json.dumps(reply, separators=(",", ":")), mimetype="application/json")

    @routes.post("/prefer")
    def prefer() -> Any:
        preferences.change(study, **g.body)
        return {}

    @routes.post("/queries")
    def query_list() -> Any:
        return screens.query_list(bench)

    @routes.post("/query")
    def query() -> Any:
        depth = min(max(field("depth", int) or 0, 0), DEEPEST)
        return marking.screen(bench, field("query", str, required=True), depth, is_trial=bool(field("trial", bool)))

    @routes.post("/next_query")
    def next_query() -> Any:
        return {"query": screens.next_to_mark(bench, field("after", str) or "")}

    @routes.post("/working")
    def working() -> Any:
        named = (field(name, str, required=True) for name in ("query", "run", "measure"))
        return {"html": marking.working(bench, *named, is_trial=bool(field("trial", bool)))}

    @routes.post("/mark")
    def mark() -> Any:
        answer = Answer(
            pair=0,
            kind=one_of("kind", field("kind", str, required=True), ("grade", "undo")),
            grade=field("grade", int, float),
            request=field("request", str, required=True)[:100],
            made=field("made", int, float),
        )
        query, doc = field("query", str, required=True), field("doc", str, required=True)
        return marking.mark(bench, study, g.who.number, query, doc, answer) | {
            "isSampled": bool(study.setting("has_rounds"))
        }

    @routes.post("/history")
    def history() -> Any:
        return screens.history(bench)

    @routes.post("/round")
    def next_round() -> Any:
        return start("Choosing what to judge", "round", lead=g.who.number)

    @routes.post("/queue")
    def queue() -> Any:
        return start("Putting the unjudged results in the queue", "queue")

    @routes.post("/prepare")
    def prepare() -> Any:
        return start(
            "Making the file", "download", name=field("name", str, required=True), into=workshop.tray.downloads
        )

    @routes.post("/download")
    def download() -> Any:
        made = {each.name: each for each in workshop.tray.downloads.iterdir()}
        path = made.get(field("name", str, required=True)) or abort(404, "That file has not been made.")
        return Response(path.read_bytes(), mimetype="application/octet-stream")

    def changed_engine() -> Reply:
        name = one_of("engine", field("engine", str, required=True), workshop.engines)
        slots = field("slots", dict) or {}
        if not all(isinstance(each, str) for each in slots.values()):
            abort(400, "The request's slots must be text.")
        return {"name": name, "keys": workshop.engines[name], "slots": slots, "request": field("request", str)}

    @routes.post("/engines")
    def engines() -> Any:
        return improving.screen(bench.study, workshop.engines)

    @routes.post("/add_queries")
    def add_queries() -> Any:
        improving.add_queries(study, field("text", str, required=True))
        return {}

    @routes.post("/try")
    def try_query() -> Any:
        if not (text := field("text", str, required=True)).strip():
            abort(400, "Type a query to try.")
        return start("Asking the engine", "try", engine=changed_engine(), text=text)

    @routes.post("/run")
    def run_all() -> Any:
        return start("Running all queries", "run", engine=changed_engine(), name=(field("name", str) or "")[:200])

    @routes.post("/job")
    def job() -> Any:
        found = jobs.get(field("job", int, required=True)) or abort(404, "That work was lost when the server stopped.")
        found.ended.wait(WAIT_SECONDS)
        return found.state()

    @routes.post("/cancel")
    def cancel() -> Any:
        jobs.cancel()
        return {}

    return routes
