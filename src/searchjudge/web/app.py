"""The application: who is let in, and how a refusal is sent.

Each request is a POST of JSON with the person's secret. No id travels in an address.
"""

import mimetypes
import time
from importlib.resources import files
from typing import Any

from flask import Flask, Response, abort, g, request, send_from_directory
from werkzeug.exceptions import HTTPException

from searchjudge.errors import InputError
from searchjudge.study import people, pictures
from searchjudge.study.database import StorageError
from searchjudge.study.store import Store
from searchjudge.web.addresses import Address
from searchjudge.web.assessor import assessor_routes
from searchjudge.web.background import Background
from searchjudge.web.lead import lead_routes
from searchjudge.web.starting import starting_routes
from searchjudge.web.workbench import workbench_routes
from searchjudge.web.workshop import Workshop
from searchjudge.workbench.doubts import doubt

LARGEST_REQUEST, LARGEST_OF_AN_ASSESSOR = 1 << 20, 128 << 10
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; img-src data:"
)
HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def create_app(study: Store, address: Address, background: Background, workshop: Workshop) -> Flask:
    for kind, ending in (("text/javascript", ".js"), ("text/css", ".css")):  # Windows' registry may say otherwise
        mimetypes.add_type(kind, ending)
    app = Flask(__name__, static_folder=str(files("searchjudge") / "static"))

    @app.before_request
    def admit() -> None:
        if not address.answers_to(request.host):
            abort(403, "This server is not known by that name.")
        if not request.path.startswith("/api/"):
            return
        origin = request.headers.get("Origin")
        foreign = origin is not None and origin != address.origin and origin.partition("://")[2] != request.host
        if foreign or request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
            abort(403, "Requests from other sites are refused.")
        g.who = people.holder_of(study, request.headers.get("Authorization", "").removeprefix("Bearer "))
        if g.who is None:
            abort(401, "This link is not valid, or was revoked. Ask the lead for a new one.")
        request.max_content_length = LARGEST_REQUEST if g.who.lead else LARGEST_OF_AN_ASSESSOR
        try:
            g.body = request.get_json()
        except RecursionError:
            g.body = None
        if not isinstance(g.body, dict):
            abort(400, "The request must be a JSON object.")

    @app.after_request
    def protect(response: Response) -> Response:
        hosts = pictures.hosts(study) if request.endpoint == "page" and response.status_code < 400 else []
        response.headers.update(HEADERS)
        response.headers["Content-Security-Policy"] = POLICY + "".join(
            f" http://{each} https://{each}" for each in hosts
        )
        response.headers["Server-Time"] = str(time.time())  # pages date their answers by this clock, not their own
        return response

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> Any:
        return {"error": error.description}, error.code

    @app.errorhandler(InputError)
    def failed(error: InputError) -> Any:
        message = doubt(error.message)["text"].replace(str(study.file), "the study").replace(study.path, "the study")
        return {"error": message}, 507 if isinstance(error, StorageError) else 400

    @app.get("/")
    def page() -> Response:
        return send_from_directory(str(app.static_folder), "index.html", conditional=False)

    app.register_blueprint(
        assessor_routes(study, background, opens_workbench=workshop.opening is not None), url_prefix="/api"
    )
    app.register_blueprint(lead_routes(study, address, background), url_prefix="/api")
    app.register_blueprint(starting_routes(study, workshop), url_prefix="/api/bench")
    app.register_blueprint(workbench_routes(study, background, workshop), url_prefix="/api/bench")
    return app
