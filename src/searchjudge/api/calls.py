"""What every public call checks before it starts."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import cache, wraps
from typing import ParamSpec, TypeVar, get_args

from searchjudge.errors import InputError, suggestion
from searchjudge.forks import refuse_fork
from searchjudge.inputs.given import Loaded
from searchjudge.inputs.outputs import files_among

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")
_OUTPUTS = ("output", "todo")


class UnknownKeyword(InputError, TypeError):
    usual_kind = "option"


@cache
def keywords_of(function: Callable[..., object]) -> frozenset[str]:
    """Its named parameters, and the keys of the TypedDict that its other keywords unpack."""
    names = set()
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            names |= set(get_args(parameter.annotation)[0].__annotations__)
        elif parameter.name not in ("self", "cls"):
            names.add(parameter.name)
    return frozenset(names)


def public(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    @wraps(function)
    def checked(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Returned:
        refuse_fork()
        if keywords:
            _check_names(function, keywords)
            _check_settled([*arguments, *keywords.values()], keywords)
        is_new = function.__name__ == "__init__"
        given = [*arguments[is_new:], *(each for name, each in keywords.items() if name not in _OUTPUTS)]
        files = files_among(given)
        returned = function(*arguments, **keywords)
        if files:
            _note_files(arguments[0] if is_new else returned, tuple(files))
        return returned

    return checked


def _check_names(function: Callable[..., object], keywords: Mapping[str, object]) -> None:
    if unknown := keywords.keys() - keywords_of(function):
        name, known = function.__qualname__.removesuffix(".__init__"), sorted(keywords_of(function))
        hint = suggestion(min(unknown), known) or f" It takes {', '.join(known)}."
        raise UnknownKeyword(f"{name}() has no keyword {min(unknown)!r}.{hint}")


def _check_settled(arguments: Iterable[object], keywords: Mapping[str, object]) -> None:
    """An option that works while an input is read comes too late for one that has been."""
    for option in (name for name in ("grades", "order") if keywords.get(name) is not None):
        for given in arguments:
            members = given.values() if isinstance(given, dict) else given if isinstance(given, list) else [given]
            late = [
                isinstance(each, Loaded) and each._read_with.get(option, keywords[option]) != keywords[option]
                for each in members
            ]
            if late and all(late):
                kind = type(next(iter(members))).__name__
                raise InputError(f"comes too late for what has been read. Give it to {kind}().", subject=option)


def _note_files(made: object, files: tuple[str, ...]) -> None:
    """So that whatever is written from it later is kept off them."""
    for each in made.values() if isinstance(made, dict) else [made]:
        if type(each).__module__.startswith("searchjudge."):
            vars(each)["_files"] = files
