"""The requests of the lead's screen."""

from typing import Any

from flask import Blueprint, abort

from searchjudge.errors import one_of
from searchjudge.study import oversight, people
from searchjudge.study.desk import Desk
from searchjudge.study.store import Store
from searchjudge.web.addresses import Address
from searchjudge.web.background import Background
from searchjudge.web.fields import field, numbers, require_lead


def lead_routes(study: Store, address: Address, background: Background) -> Blueprint:
    """Whatever scans the study does so on a connection of its own, which holds up no assessor."""
    routes = Blueprint("lead", __name__)
    routes.before_request(require_lead)

    @routes.post("/lead")
    def overview() -> Any:
        with Store(study.file) as own:
            held = oversight.holdings(own)
            return {
                "state": oversight.state(own),
                "estimate": background.estimate.latest(),
                "problems": background.problems(),
                "progress": own.progress(),
                "budget": {
                    "unspent": own.setting("budget", 0),
                    "unchosen": 0 if own.setting("budget") is None else own.unchosen(),
                },
                "lists": oversight.counts(own),
                "people": [
                    vars(each) | {"holds": [pair for pair in held if pair["assessor"] == each.number]}
                    for each in people.everyone(own)
                ],
            }

    @routes.post("/review")
    def review() -> Any:
        """The answers on the pairs that the page shows and, if it asks for `more`, further pairs of the list."""
        name, known = one_of("list", field("list", str, required=True), oversight.LISTS), numbers("known")
        with Store(study.file) as own:
            found = oversight.more_of(own, name, known, field("search", str) or "")
            items = found if field("more", bool) else []
            answers = oversight.answers_on(own, known + [item["pair"] for item in items])
            further = oversight.more_of(own, name, answers, field("search", str) or "") if items else found
            return {"items": items, "answers": answers, "more": bool(further)}

    @routes.post("/invite")
    def invite() -> Any:
        name = field("name", str, required=True)
        with study.writing():
            if known := people.namesake(study, name):
                if not field("again", bool):
                    abort(409, f"{known.described()}. Whoever gets a new link for that name can see and change those.")
                name = known.name
            secret = people.invite(study, name, lead=bool(field("lead", bool)))
        return {"name": name, "link": address.link(secret)}

    @routes.post("/revoke")
    def revoke() -> Any:
        people.revoke(study, field("name", str, required=True))
        return {}

    @routes.post("/release")
    def release() -> Any:
        Desk(study, field("person", int, required=True)).release()
        return {}

    @routes.post("/budget")
    def add_budget() -> Any:
        if (pairs := field("pairs", int, required=True)) < 1:
            abort(400, "Add 1 pair or more.")
        return {"unspent": study.add_budget(pairs)}

    return routes
