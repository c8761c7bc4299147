"""The requests of the assessor's screens."""

from typing import Any

from flask import Blueprint, g

from searchjudge.study.answers import Answer
from searchjudge.study.desk import Desk
from searchjudge.study.store import Store
from searchjudge.web.background import Background
from searchjudge.web.fields import field, require_lead


def assessor_routes(study: Store, background: Background, *, opens_workbench: bool) -> Blueprint:
    routes = Blueprint("assessor", __name__)

    def progress() -> dict[str, int]:
        return study.progress() | {"mine": Desk(study, g.who.number).graded()}

    def is_judging() -> bool:
        return field("judging", bool) is not False

    def following() -> dict[str, Any]:
        return {
            "items": Desk(study, g.who.number).next(reserve=is_judging()),
            "progress": progress(),
            "choosing": study.setting("budget", 0) > 0,
            "stalled": background.cannot_choose,
        }

    @routes.post("/start")
    def start() -> Any:
        return {
            "id": study.setting("id"),
            "name": g.who.name,
            "lead": g.who.lead,
            "opensWorkbench": opens_workbench and g.who.lead,
            "scale": list(study.scale.items()),
            "guidelines": study.setting("guidelines"),
            "progress": progress(),
        }

    @routes.post("/next")
    def next_pairs() -> Any:
        return following()

    @routes.post("/judge")
    def judge() -> Any:
        answer = Answer(
            pair=field("pair", int, required=True),
            kind=field("kind", str, required=True),
            grade=field("grade", int, float),
            note=field("note", str),
            request=field("request", str, required=True)[:100],
            ruling=bool(field("ruling", bool)),
            made=field("made", int, float),
            undoes=field("undoes", str),
        )
        if answer.ruling:
            require_lead()
        with study.writing():
            desk = Desk(study, g.who.number)
            counts = desk.submit(answer, reserve=is_judging())
            return {"counts": counts, "item": None if counts else desk.item(answer.pair)} | (
                {} if answer.ruling else following()
            )

    @routes.post("/own")
    def own_answer() -> Any:
        return {"item": Desk(study, g.who.number).item(field("pair", int, required=True))}

    @routes.post("/leave")
    def leave() -> Any:
        Desk(study, g.who.number).release()
        return {}

    @routes.post("/history")
    def history() -> Any:
        return {"items": Desk(study, g.who.number).history(field("before", int))}

    return routes
