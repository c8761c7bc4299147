"""A live engine, changed from the page: one query as a trial, or all of them as a new run."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any

import polars as pl

from searchjudge.api.collect import AS_EXTRAS, collect
from searchjudge.data.headers import WRITTEN
from searchjudge.engines.collecting import Collector, rows_of
from searchjudge.engines.editing import Editable, edited, literal_secrets
from searchjudge.errors import InputError, Note, counted, note, quoted
from searchjudge.inputs.converting import rows_of_run
from searchjudge.inputs.given import unwrapped
from searchjudge.study import queries, shelf
from searchjudge.study.store import Store
from searchjudge.transport import Failed, Progress
from searchjudge.workbench import preferences, removing
from searchjudge.workbench.adding import count_all_at_first, to_keep
from searchjudge.workbench.bench import Setup

LONGEST_TRIAL = 1000
_LIKE_AN_ID = r"^[A-Za-z_-]*\d[\w.-]*$"


@dataclass(frozen=True)
class Changed:
    """An engine's name and keys, as its file had them at the start, and what the page made of its slots and request."""

    name: str
    keys: Mapping[str, Any]
    slots: Mapping[str, str]
    request: str | None

    @contextmanager
    def asking(self) -> Iterator[dict[str, Any]]:
        """The keys to ask with. An engine's complaint may repeat what it was sent."""
        try:
            yield edited(self.keys, self.slots, self.request)
        except (InputError, Failed) as error:
            text = str(error) if isinstance(error, InputError) else f"The search failed: {error}."
            for secret in literal_secrets(self.keys):
                text = text.replace(secret, "***")
            raise InputError(text.replace(" Run the same command again to resume.", ""), kind="service") from None


def askable(study: Store) -> pl.DataFrame:
    """The queries that have a text, or whose id reads as one."""
    text = pl.coalesce("query_text", pl.when(~pl.col("query").str.contains(_LIKE_AN_ID)).then("query"))
    return queries.listed(study).with_columns(query_text=text).drop_nulls("query_text")


def screen(study: Store, engines: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    listed = askable(study)
    return {
        "engines": [{"name": name} | Editable.of(keys).as_text() for name, keys in engines.items()],
        "queries": listed["query_text"].head(5000).to_list(),
        "count": len(listed),
        "runs": [{"name": each.name, "how": each.how} for each in shelf.entries(study)],
    }


def add_queries(study: Store, text: str) -> None:
    """One on each line. Its text is its id."""
    removing.remove_example(study)
    known = set(askable(study)["query_text"])
    new = [line for each in dict.fromkeys(map(str.strip, text.splitlines())) if (line := each) and line not in known]
    if taken := set(new) & set(queries.listed(study)["query"]):
        raise InputError(f"{quoted(min(taken))} is the id of another query. Drop a table with an id for each query.")
    queries.add(
        study, pl.DataFrame({"query": new, "query_text": new}, dict.fromkeys(["query", "query_text"], pl.String))
    )


def try_query(study: Store, engine: Changed, text: str) -> str:
    """Keep the engine's ranking as the trial, so that it can be shown and graded. Returns the query's id."""
    known = askable(study).filter(query_text=text.strip())
    query = known["query"][0] if len(known) else text.strip()
    with engine.asking() as keys:
        collector = Collector(keys, None, {"retries": 0})
        rows = rows_of([(query, text.strip())], [collector.ask((query, text.strip()))])
    with study.writing():
        is_listed = len(queries.listed(study, [query])) > 0
        study.add_pairs(rows.drop_nulls("doc").head(shelf.TOP).unique("doc", keep="first", maintain_order=True))
        if not is_listed:
            queries.retire(study, [query])
        study.configure(
            trial=rows.head(LONGEST_TRIAL)
            .rename(AS_EXTRAS, strict=False)
            .with_columns(rank=pl.int_range(1, pl.len() + 1))
            .to_dicts()
        )
    return query


def run_all(study: Store, engine: Changed, name: str, progress: Progress) -> tuple[str, list[Note]]:
    """Keep a new run, and compare just it with the baseline. Returns its name."""
    listed, taken = askable(study), [each.name for each in shelf.entries(study)]
    if listed.is_empty():
        raise InputError("The study has no queries with text yet. Add some first.", kind="missing")
    name = name.strip() or next(each for number in count(1) if (each := f"{engine.name} {number}") not in taken)
    if name in taken:
        raise InputError(f"There is a run called {quoted(name)} already. Choose another name.", kind="conflict")
    with engine.asking() as keys:
        collected = collect(keys, listed.rename(WRITTEN, strict=False), progress=progress)
    rows = to_keep(rows_of_run(unwrapped(collected))[0])
    with study.writing():
        baseline = next(iter(Setup.of(study).names), name)
        count_all_at_first(study)
        shelf.put(study, name, rows, {"kind": "engine", "engine": engine.name} | Editable.of(keys).as_text())
        preferences.change(study, baseline=baseline, hidden=[each for each in taken if each != baseline])
    lacking = len(queries.listed(study)) - len(listed)
    return name, [
        *collected.notes,
        *([note("left_out", f"Left out {counted(lacking, 'query')} with no text.")] if lacking else []),
    ]
