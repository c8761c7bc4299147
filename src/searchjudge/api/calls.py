"""What every public call checks before it starts."""

import inspect
from collections.abc import Callable
from functools import cache, wraps
from typing import ParamSpec, TypeVar, get_args

from searchjudge.errors import InputError, suggestion
from searchjudge.forks import refuse_fork

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")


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
        if keywords and (unknown := keywords.keys() - keywords_of(function)):
            name, known = function.__qualname__.removesuffix(".__init__"), sorted(keywords_of(function))
            hint = suggestion(min(unknown), known) or f" It takes {', '.join(known)}."
            raise UnknownKeyword(f"{name}() has no keyword {min(unknown)!r}.{hint}")
        return function(*arguments, **keywords)

    return checked
