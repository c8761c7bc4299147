"""The judging page's requests. Each is a POST of JSON with the assessor's secret; no id travels in an address."""

from collections.abc import Collection
from typing import Any
from urllib.parse import urlsplit

from flask import Flask, Response, abort, g, request
from werkzeug.exceptions import HTTPException

from searchjudge.api.estimating import settled
from searchjudge.display.views import View
from searchjudge.errors import InputError
from searchjudge.study.database import StorageError
from searchjudge.study.desk import Desk, disagreements
from searchjudge.study.store import Study

LARGEST_REQUEST = 128 << 10
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def _field(name: str, *kinds: type, required: bool = False) -> Any:
    value = g.body.get(name)
    wrong = type(value) not in kinds or (type(value) is int and abs(value) >= 2**63)
    if wrong and (required or value is not None):
        abort(400, f"The request's {name} is missing or of the wrong type.")
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def _as_lead() -> None:
    if not g.who["lead"]:
        abort(403, "Only a lead may do that.")


def create_app(study: Study, hosts: Collection[str] | None = None, public_origin: str | None = None) -> Flask:
    """`hosts` are the names that the server may be asked by, or None for any."""
    app = Flask(__name__)

    @app.before_request
    def admit() -> None:
        if hosts is not None and urlsplit(f"//{request.host}").hostname not in hosts:
            abort(403, "This server is not known by that name.")
        if not request.path.startswith("/api/"):
            return
        origin = request.headers.get("Origin")
        foreign = origin is not None and origin != public_origin and origin.partition("://")[2] != request.host
        if foreign or request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
            abort(403, "Requests from other sites are refused.")
        g.who = study.holder_of(request.headers.get("Authorization", "").removeprefix("Bearer "))
        if g.who is None:
            abort(401, "This link is not valid, or was revoked. Ask the lead for a new one.")
        try:
            g.body, g.desk = request.get_json(), Desk(study, g.who["id"])
        except RecursionError:
            g.body = None
        if not isinstance(g.body, dict):
            abort(400, "The request must be a JSON object.")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> Any:
        return {"error": error.description}, error.code

    @app.errorhandler(InputError)
    def failed(error: InputError) -> Any:
        return {"error": str(error).replace(study.path, "the study")}, 507 if isinstance(error, StorageError) else 400

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.post("/api/start")
    def start() -> Any:
        settings = {"scale": list(study.scale.items()), "guidelines": study.setting("guidelines")}
        return {"name": g.who["name"], "lead": bool(g.who["lead"]), **settings}

    @app.post("/api/next")
    def following() -> Any:
        return g.desk.next()

    @app.post("/api/judge")
    def judge() -> Any:
        if ruling := bool(_field("ruling", bool)):
            _as_lead()
        answer = _field("pair", int, required=True), _field("kind", str, required=True), _field("grade", int, float)
        return g.desk.submit(*answer, _field("note", str), _field("request", str, required=True)[:100], ruling)

    @app.post("/api/history")
    def history() -> Any:
        return {"items": g.desk.history(_field("before", int))}

    @app.post("/api/lead")
    def overview() -> Any:
        _as_lead()
        with Study(study.path) as own:  # a connection of its own, so that this scan holds up no assessor
            return {"progress": own.progress(), "assessors": own.assessors(), "disagreements": disagreements(own)}

    @app.post("/api/settled")
    def standing() -> Any:
        _as_lead()
        result = settled(study.path)
        parts = result.parts(3)[1:] or result.notes
        return {
            "parts": [
                {"headers": each.headers, "rows": each.rows} if isinstance(each, View) else each for each in parts
            ]
        }

    @app.post("/api/invite")
    def invite() -> Any:
        _as_lead()
        return {"secret": study.invite(_field("name", str, required=True))}

    @app.post("/api/revoke")
    def revoke() -> Any:
        _as_lead()
        study.revoke(_field("name", str, required=True))
        return {}

    return app
