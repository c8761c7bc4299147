"""From a name as typed, in any tool's spelling, to a measure."""

import ast
import re
from collections.abc import Iterable
from typing import Any

from searchjudge.errors import InputError, quoted, remedy, suggestion
from searchjudge.measures.registry import DEFINITIONS, SPELLINGS, Definition, Measure, plain

Names = str | Measure | Iterable[object] | None

DEFAULT = ("nDCG@10", "AP", "P@10", "R@100", "RR", "Judged@10")
FOR_EVIDENCE = ("SpanRecall@5", "SpanRecall(chars=2000)", "SpanPrecision@5", "SpanIoU@5", "EvidenceRecall@5", "RR")

_NOTATION = re.compile(
    r"(?P<name>[^(@]+?)\s*(?:\((?P<before>.*)\))?\s*(?:@\s*(?P<at>[^(]+?))?\s*(?:\((?P<after>.*)\))?(?:-l(?P<rel>\d+))?"
)
_NEEDS_CUTOFF = ("ndcgcut", "mapcut")


def parse_all(names: Names, default: Iterable[str] = DEFAULT) -> list[Measure]:
    """The measures named, each once. One name may stand for several, as `P@5,10` and trec_eval's `P.5,10` do."""
    if names is not None and (isinstance(names, str) or not isinstance(names, Iterable)):
        names = [names]
    measures = [
        each
        for name in list(names or ()) or default
        for each in ([name] if isinstance(name, Measure) else _parse_list(str(name)))
    ]
    return list({each.label: each for each in measures}.values())


def find(name: str) -> Definition:
    """The definition behind a name, which need not give the parameters that computing it would need."""
    return SPELLINGS[plain(name)][0] if plain(name) in SPELLINGS else parse(name).definition


def _parse_list(text: str) -> list[Measure]:
    text = text.strip()
    if several := re.fullmatch(r"([^.@]+[.@])([\d.]+(?:,[\d.]+)+)", text):
        stem = SPELLINGS.get(plain(several[1][:-1]))
        if several[1].endswith("@") or (stem and stem[0].name not in ("Utility", "11pt")):
            return [parse(several[1] + each) for each in several[2].split(",")]
    # A comma outside brackets and before a letter separates two measures.
    return [parse(each.strip()) for each in re.split(r",\s*(?=[A-Za-z][^()=]*(?:\(|$))(?![^(]*\))", text)]


def parse(label: str) -> Measure:
    match = _NOTATION.fullmatch(re.sub(r"(?i)_at_(?=\d+$)", "@", label))  # as MTEB writes it
    if not match:
        raise InputError(f"{quoted(label)} is not a measure. Write one like nDCG@10 or P(rel=2)@5.", kind="option")
    name, suffix = match["name"], None
    if plain(name) not in SPELLINGS and (dotted := re.fullmatch(r"(.+?)(?:\.|_(?=[\d.]))([-\d.].*|p=.*)", name)):
        name, suffix = dotted[1], dotted[2]
    if plain(name) not in SPELLINGS:
        known = [each for definition in DEFINITIONS.values() for each in (definition.name, *definition.aliases)]
        hint = f" Did you mean {bare[1]}@{bare[2]}?" if (bare := _run_together(name)) else suggestion(name, known)
        advice = remedy("To list them all", command="explain")
        if plain(name) == "rbo":
            hint, advice = (
                "",
                remedy("For the rank-biased overlap of two runs", command="overlap", first=None, second=None),
            )
        raise InputError(f"There is no measure {quoted(label)}.{hint}", advice, kind="option")
    definition, preset = SPELLINGS[plain(name)]
    given = dict(preset)
    if suffix:
        given |= (
            {"k": _value(suffix)}
            if definition.name == "F" and plain(name) != "setf"
            else dotted_parameters(definition, suffix)
        )
    for inside in filter(None, (match["before"], match["after"])):
        given |= _keywords(label, inside)
    if match["at"]:
        given[definition.at] = _value(match["at"])
    if definition.name == "P" and given.pop("relative", False):  # ir_measures' SetP(relative=True)
        definition = DEFINITIONS["RelP"]
    if match["rel"]:
        given["rel"] = int(match["rel"])
    if plain(name) in _NEEDS_CUTOFF and "k" not in given:
        raise InputError(f"{label} needs a cutoff, as in {definition.name}@10.", kind="option")
    return Measure.of(definition, given, label)


def _run_together(name: str) -> re.Match[str] | None:
    match = re.fullmatch(r"(\D+?)\s*(\d+)", name)
    return match if match and plain(match[1]) in SPELLINGS else None


def dotted_parameters(definition: Definition, text: str) -> dict[str, Any]:
    """The parameters in trec_eval's and ranx's `name.parameters`."""
    values = [_value(each) for each in text.split(",")]
    if "=" in text:
        pairs = {_value(key): _value(value) for key, _, value in (each.partition("=") for each in text.split(","))}
        gains = {key: value for key, value in pairs.items() if not isinstance(key, str)}
        return {key: value for key, value in pairs.items() if key not in gains} | ({"gains": gains} if gains else {})
    if definition.name == "RBP":  # ranx writes a persistence of 0.95 as rbp.95
        return {"p": _value(text if "." in text else f"0.{text}")}
    if definition.name == "F" and not isinstance(values[0], str) and values[0] >= 0:  # set_F takes beta squared
        return {"beta": values[0] ** 0.5}
    if definition.name == "Utility" and len(values) == 4:
        return dict(zip(("hit", "noise", "miss", "rest"), values, strict=True))
    if definition.name == "11pt":
        return {"levels": tuple(values)}
    return {definition.at: _value(text)}


def _keywords(label: str, inside: str) -> dict[str, Any]:
    pairs = [each.partition("=") for each in re.split(r",\s*(?=\w+\s*=)", inside)]
    if not all(equals for _, equals, _ in pairs):
        raise InputError(f"{label}: write each parameter as name=value, as in P(rel=2)@10.", kind="option")
    return {key.strip(): _value(value) for key, _, value in pairs}


def _value(text: str) -> Any:
    text = text.strip()
    try:
        return ast.literal_eval(text.title() if text.lower() in ("true", "false") else text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text
