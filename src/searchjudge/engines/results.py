"""Asking a retriever in Python: a function, an async one, or an object of LangChain, LlamaIndex or Haystack."""

import asyncio
import inspect
import threading
import time
from collections.abc import Callable
from functools import cache
from itertools import islice
from typing import Any

from searchjudge.data.retrieved import Result, items_in, result_from
from searchjudge.errors import InputError
from searchjudge.transport import Failed


def function_of(engine: Any) -> Callable[[str], Any] | None:
    """A function of the query's text, or None if this is no retriever."""
    if hasattr(engine, "__haystack_input__"):
        return lambda text: engine.run(query=text)
    method = next((getattr(engine, name) for name in ("retrieve", "invoke") if hasattr(engine, name)), engine)
    return method if callable(method) else None


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """One for all calls, since an async client stays bound to its first. It has a thread, as a notebook's is busy."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


async def _awaited(found: Any) -> Any:
    return [each async for each in found] if inspect.isasyncgen(found) else await found


def from_function(function: Callable[[str], Any], text: str, depth: int) -> tuple[list[Result], float]:
    """A retriever's results in its own order, or by score if it returns {id: score}, and the milliseconds taken."""
    started = time.perf_counter()
    try:
        found = function(text)
        if inspect.isawaitable(found) or inspect.isasyncgen(found):
            found = asyncio.run_coroutine_threadsafe(_awaited(found), _loop()).result()
        items = list(islice(items_in(found), depth))
    except Exception as error:
        raise Failed(f"{type(error).__name__}: {error}") from None
    milliseconds = 1000 * (time.perf_counter() - started)
    try:
        return list(map(result_from, items)), milliseconds
    except InputError:
        raise Failed("a result has no id. Say where it is", again=False) from None
