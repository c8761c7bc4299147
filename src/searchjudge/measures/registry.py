"""Declaring a measure, and a measure with its parameters filled in."""

import inspect
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Annotated, Any, Literal, TypeVar, get_args

import numpy as np

from searchjudge.data.arrays import Array
from searchjudge.errors import InputError, quoted, suggestion
from searchjudge.measures.column import Averaging, Column
from searchjudge.ranking.hits import Ranked

PerQuery = Array
Function = TypeVar("Function", bound=Callable[..., Array])


@dataclass(frozen=True)
class Must:
    """What a parameter's value must be."""

    be: str
    test: Callable[[Any], bool]


def _number(test: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: type(value) in (int, float) and abs(value) < 2**31 and test(value)


_CUTOFF = Must("a whole number from 1", _number(lambda value: isinstance(value, int) and value >= 1))
_POSITIVE = Must("a number above 0", _number(lambda value: value > 0))
_NUMBER = Must("a number", _number(lambda value: True))
_SWITCH = Must("True or False", lambda value: value in (True, False))
Cutoff = Annotated[int, _CUTOFF]
Positive = Annotated[float, _POSITIVE]
Weight = Annotated[float, Must("a number of 0 or more", _number(lambda value: value >= 0))]
Share = Annotated[float, Must("a number from 0 to 1", _number(lambda value: 0 <= value <= 1))]
Persistence = Annotated[float, Must("a number between 0 and 1", _number(lambda value: 0 < value < 1))]
Gains = Annotated[
    Mapping[float, float],
    Must(
        "like {0:0,1:1,2:5}",
        lambda value: isinstance(value, dict) and all(map(_NUMBER.test, [*value, *value.values()])),
    ),
]

Shape = Literal["additive", "rising", "fixed"]


@dataclass(frozen=True, eq=False)
class Definition:
    name: str
    function: Callable[..., Array]
    aliases: Mapping[str, Mapping[str, Any]]
    at: str
    summary: Averaging
    shape: Shape | None
    tie_aware: bool
    subtopics: bool
    lower_is_better: bool
    parts: tuple[str, ...]
    evidence: bool = False

    def __getstate__(self) -> dict[str, Any]:
        """Without the signature, whose annotations hold lambdas."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @cached_property
    def _signature(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.function, eval_str=True).parameters.values())

    @cached_property
    def graded(self) -> bool:
        """Whether the function takes every judged result, or only the relevant ones."""
        return self._signature[0].annotation is Ranked

    @cached_property
    def own(self) -> dict[str, inspect.Parameter]:
        return {parameter.name: parameter for parameter in self._signature[1:]}

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """Every parameter with its default: the function's own, and those that all measures take."""
        shared: dict[str, Any] = {"k": None, "judged_only": False} | ({} if self.graded else {"rel": 1})
        own = {name: parameter.default for name, parameter in self.own.items()}
        return own | {name: default for name, default in shared.items() if name not in own}

    def rule(self, name: str) -> Must | None:
        shared = {
            "k": _CUTOFF,
            "rel": Must("a grade of 0 or more", _number(lambda value: value >= 0)),
            "judged_only": _SWITCH,
        }
        return shared.get(name) or _rule(self.own[name].annotation)

    @property
    def doc(self) -> str:
        return inspect.getdoc(self.function) or "No description."


def _rule(annotation: Any) -> Must | None:
    arguments = get_args(annotation)
    if arguments and all(isinstance(argument, str) for argument in arguments):
        return Must(" or ".join(map(repr, arguments)), lambda value: value in arguments)
    for argument in reversed(arguments):
        if rule := argument if isinstance(argument, Must) else _rule(argument):
            return rule
    return _SWITCH if annotation is bool else _NUMBER if annotation in (int, float) else None


# For these, a chunk is relevant if it overlaps gold. Others would need to know how many such chunks there are.
_NEED_NO_IDEAL = ("P", "RR", "Success", "Hits", "DCG", "RBP", "NumQ", "NumRet", "NumRelRet")
DEFINITIONS: dict[str, Definition] = {}
SPELLINGS: dict[str, tuple[Definition, Mapping[str, Any]]] = {}


def plain(name: str) -> str:
    """A name without the letter case and punctuation that tools differ in."""
    return re.sub(r"[-_\s]", "", name.lower().replace("\N{GREEK SMALL LETTER ALPHA}", "alpha"))


def measure(
    name: str,
    *,
    aliases: Iterable[str] | Mapping[str, Mapping[str, object]] = (),
    at: str = "k",
    summary: Averaging = "mean",
    shape: Shape | None = None,
    tie_aware: bool = False,
    subtopics: bool = False,
    lower_is_better: bool = False,
    parts: Iterable[str] = (),
    evidence: bool = False,
) -> Callable[[Function], Function]:
    """Declare a function as a measure. Its signature gives the parameters, and its docstring the explanation.

    The function takes `Hits`, or `Ranked` if annotated so, and returns a value for each query.

    name: what it is called in `measures`.
    aliases: other names, each with any parameter values that it implies.
    at: the parameter that follows "@".
    summary: how the queries' values become one.
    shape: how a result's grade moves the value, which gives `compare` its bounds. "additive": each result adds its own
        part, perhaps over a divisor that depends on the judgments alone. "rising": a better grade never lowers the
        dividend. "fixed": grades do not matter. Without it, an unjudged result could change anything.
    tie_aware: the function is right under `ties="average"`, as it is if it only uses `count` and `weights`.
    subtopics: the judgments must be read by subtopic.
    lower_is_better: the best run has the least.
    parts: measures that `explain` shows beside this one.
    evidence: the gold must be read as passages, whose overlaps with the chunks are in `ranked.coverage`.

    >>> @sj.measure("Hits2")
    ... def squared_hits(hits):
    ...     return hits.count() ** 2
    >>> sj.evaluate({"q": ["a", "b"]}, {"q": ["a", "x", "b"]}, ["Hits2", "Hits2@2"]).mean
    {'Hits2': 4.0, 'Hits2@2': 1.0}
    """

    def declare(function: Function) -> Function:
        names = dict(aliases) if isinstance(aliases, Mapping) else {alias: {} for alias in aliases}
        definition = Definition(
            name, function, names, at, summary, shape, tie_aware, subtopics, lower_is_better, tuple(parts), evidence
        )
        for spelling in (name, *names):
            taken = SPELLINGS.get(plain(spelling))
            if taken and taken[0].function.__module__.startswith("searchjudge."):
                raise InputError(
                    f"{spelling} already names the measure {taken[0].name}. Choose another name.", kind="conflict"
                )
        DEFINITIONS[name] = definition
        SPELLINGS.update({plain(each): (definition, names.get(each, {})) for each in (name, *names)})
        return function

    return declare


@dataclass(frozen=True)
class Measure:
    """A definition with values for its parameters. Measures are equal however they were spelled."""

    definition: Definition
    values: Mapping[str, Any] = field(hash=False)
    label: str = field(compare=False)

    @classmethod
    def of(cls, definition: Definition, given: Mapping[str, Any], label: str) -> "Measure":
        names = {name.lower(): name for name in definition.defaults} | {"cutoff": "k"}
        values = dict(definition.defaults)
        for key, value in given.items():
            if (name := names.get(key.lower())) is None:
                raise InputError(
                    f"{label}: {definition.name} has no parameter {quoted(key)}.{suggestion(key, values)} "
                    f"It takes {', '.join(values)}.",
                    kind="option",
                )
            rule = definition.rule(name)
            if rule and not rule.test(value):
                raise InputError(f"{label}: {name} is {quoted(value)}, but must be {rule.be}.", kind="option")
            values[name] = value
        for name, value in values.items():
            if value is inspect.Parameter.empty:
                example = f"@{10 if name == 'k' else 0.5}" if name == definition.at else f"({name}=...)"
                raise InputError(f"{label} needs a value for {name}, as in {definition.name}{example}.", kind="option")
        return cls(definition, values, label)

    @property
    def cutoff(self) -> int | None:
        return self.values["k"]

    @cached_property
    def _arguments(self) -> dict[str, Any]:
        return {name: self.values[name] for name in self.definition.own}

    def __call__(self, ranked: Ranked) -> PerQuery:
        definition, values = self.definition, self.values
        if (
            ranked.coverage is not None
            and not definition.evidence
            and definition.name not in _NEED_NO_IDEAL
            and not ranked.coverage.is_exact
        ):
            raise InputError(
                f"{self.label} needs to know all relevant chunks, but the gold is evidence, which any chunking "
                f"may cut. "
                "Use SpanRecall, EvidenceRecall, SpanPrecision or SpanIoU; or P, RR or Success.",
                kind="option",
            )
        if values["judged_only"] and ranked.coverage is not None:
            raise InputError(
                f"{self.label}: against evidence, no chunk is unjudged. Leave out judged_only.", kind="option"
            )
        if values["judged_only"]:
            ranked = ranked.condensed()
        if "k" not in definition.own:
            ranked = ranked.top(values["k"])
        result = definition.function(ranked if definition.graded else ranked.relevant(values["rel"]), **self._arguments)
        result = np.asarray(result, float)
        if result.shape != ranked.retrieved.shape:
            raise InputError(f"The measure {self.label} must return one value for each query, as hits.sum(...) does.")
        if not math.isfinite(np.add.reduce(result)):
            raise InputError(
                f"The measure {self.label} is not finite for every query. searchjudge.ratio divides safely by 0."
            )
        return result

    @cached_property
    def column(self) -> Column:
        definition = self.definition
        key = f"{definition.name}{sorted((name, _spelled(value)) for name, value in self.values.items())}"
        return Column(self.label, key, definition.summary, definition.lower_is_better, definition.shape != "fixed")


def _spelled(value: object) -> str:
    return repr(float(value) if type(value) is int else value)


def reach_of(measures: Sequence[Measure]) -> float:
    """The deepest rank that any of them looks at."""
    return max((np.inf if each.values["judged_only"] else each.cutoff or np.inf for each in measures), default=np.inf)
