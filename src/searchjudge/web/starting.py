"""The workbench's requests that bring things into a study, or take them out. All are a lead's."""

import base64
import time
from typing import Any

from flask import Blueprint, abort

from searchjudge.errors import one_of
from searchjudge.judging.studies import parse_scale
from searchjudge.render.results_page import plain_notes
from searchjudge.study import pictures, shelf
from searchjudge.study.store import Store
from searchjudge.web.fields import field, require_lead, texts
from searchjudge.web.workshop import Workshop
from searchjudge.workbench import pasting, removing, screens
from searchjudge.workbench.reading import KINDS, check_options


def starting_routes(study: Store, workshop: Workshop) -> Blueprint:
    routes, tray, jobs = Blueprint("starting", __name__), workshop.tray, workshop.jobs
    routes.before_request(require_lead)

    @routes.post("/contents")
    def contents() -> Any:
        working = [each.state() for each in jobs.unfinished()]
        return screens.contents(study) | {"tray": tray.state(), "engines": list(workshop.engines), "jobs": working}

    @routes.post("/lists")
    def two_lists() -> Any:
        return screens.two_lists(study, field("retrieved", str, required=True), field("relevant", str, required=True))

    @routes.post("/paste")
    def paste() -> Any:
        rows = [
            pasting.Row(
                field("id", str, within=row), field("text", str, required=True, within=row), texts("cells", row)
            )
            for row in field("rows", list, required=True)
        ]
        notes = pasting.save(study, texts("engines"), rows, merge_urls=bool(field("mergeUrls", bool)))
        return {"twins": plain_notes(notes), "pasted": study.setting("pasted")}

    @routes.post("/upload")
    def upload() -> Any:
        made = min(max(field("made", int, float) or time.time(), 1), time.time())
        return {"name": tray.expect(field("name", str, required=True), field("size", int, required=True), made)}

    @routes.post("/piece")
    def piece() -> Any:
        try:
            data = base64.b64decode(field("data", str, required=True), validate=True)
        except ValueError:
            abort(400, "The request's data must be Base64.")
        tray.append(field("name", str, required=True), field("offset", int, required=True), data)
        return {}

    @routes.post("/read")
    def read() -> Any:
        """Each of the `files` has a name, and any `kind` and `options` that the user has chosen."""
        names = []
        for file in field("files", list, required=True):
            kind, options = field("kind", str, within=file), field("options", dict, within=file) or {}
            check_options(options)
            names.append(field("name", str, required=True, within=file))
            tray.settle(names[-1], kind and one_of("kind", kind, (*KINDS, "study")), options)
        return jobs.start("Reading", lambda ask: tray.read(ask, names)).state()

    @routes.post("/discard")
    def discard() -> Any:
        tray.discard(field("name", str, required=True))
        return {}

    @routes.post("/add")
    def add() -> Any:
        return jobs.start("Adding to the study", workshop.add).state()

    @routes.post("/example")
    def example() -> Any:
        return jobs.start("Loading the example", lambda ask: ask("example")).state()

    @routes.post("/remove_example")
    def remove_example() -> Any:
        removing.remove_example(study)
        return {}

    @routes.post("/remove_run")
    def remove_run() -> Any:
        shelf.remove(study, field("name", str, required=True))
        return {}

    @routes.post("/withdraw")
    def withdraw() -> Any:
        name = field("name", str, required=True)
        return jobs.start("Withdrawing the grades", lambda ask: ask("withdraw", name=name)).state()

    @routes.post("/terms")
    def terms() -> Any:
        """What assessors are asked."""
        scale, guidelines = parse_scale(field("scale", str, required=True)), field("guidelines", str)
        with study.writing():
            study.configure(guidelines=guidelines or None)
            return {"notes": plain_notes(study.set_scale(scale) if scale != study.scale else [])}

    @routes.post("/pictures")
    def allow_pictures() -> Any:
        pictures.allow(study, texts("hosts"), allowed=bool(field("allowed", bool)))
        return {}

    return routes
