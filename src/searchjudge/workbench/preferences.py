"""How a study's results are to be shown. They are kept in the study, so they are the same after a restart."""

from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Literal

from searchjudge.errors import InputError, one_of
from searchjudge.evaluation.contest import check_testable
from searchjudge.evaluation.scores import checked_cutoffs
from searchjudge.measures.names import parse_all
from searchjudge.study.store import Store

MOST_MEASURES, MOST_CUTOFFS = 12, 100


@dataclass(frozen=True)
class Preferences:
    title: str = "Search evaluation"
    measures: list[str] = field(default_factory=list)  # the first leads
    baseline: str = ""
    hidden: list[str] = field(default_factory=list)  # runs
    cutoffs: list[str] = field(default_factory=list)
    over: Literal["judged", "all"] = "judged"
    unjudged: Literal["bounds", "irrelevant"] = "bounds"
    groups: str = ""  # a column of the queries
    weights: str = ""


def of(study: Store) -> Preferences:
    known = {each.name for each in fields(Preferences)}
    return Preferences(**{name: value for name, value in study.setting("preferences", {}).items() if name in known})


def change(study: Store, **changes: Any) -> None:
    for name, value in changes.items():
        usual = getattr(Preferences(), one_of("preference", name, vars(Preferences())))
        if type(value) is not type(usual) or not all(isinstance(each, str) for each in value):
            raise InputError("is of the wrong type.", subject=name)
    with study.writing():
        study.configure(preferences=asdict(_checked(replace(of(study), **changes))))


def _checked(wanted: Preferences) -> Preferences:
    one_of("over", wanted.over, ("judged", "all"))
    one_of("unjudged", wanted.unjudged, ("bounds", "irrelevant"))
    measures, cutoffs = parse_all(wanted.measures, ()), checked_cutoffs(wanted.cutoffs) or []
    check_testable(measures)
    if diverse := [each.label for each in measures if each.definition.subtopics]:
        raise InputError(f"{diverse[0]} needs grades by subtopic, which a study does not keep.", kind="option")
    if len(measures) > MOST_MEASURES or len(cutoffs) > MOST_CUTOFFS:
        raise InputError(f"The limit is {MOST_MEASURES} measures and {MOST_CUTOFFS} cutoffs.", kind="limit")
    return replace(wanted, measures=[each.label for each in measures], cutoffs=list(map(str, cutoffs)))
