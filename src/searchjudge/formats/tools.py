"""The JSON of other tools, declared as data.

A layout is a path of levels. At each, JMESPath picks the entries to go into, and the fields to take from each entry.
The fields are named as a sheet's headers would be. `items(x)` lists an object's keys and values.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

from searchjudge.errors import InputError, Place, listed, quoted, remedy
from searchjudge.formats.columns import is_header
from searchjudge.formats.options import Options

Wanted = Literal["judgments", "run", "queries", "docs"]
Record = dict[str, Any]
Levels = Sequence[tuple[str, Mapping[str, str]]]


@dataclass(frozen=True)
class Layout:
    """It applies to an object, or a list of them, that has the key `key` and of which `when` is true."""

    tool: str
    key: str
    when: str
    holds: Mapping[Wanted, Levels | Callable[[Any], Iterator[Record]]] = field(default_factory=dict)
    scale: str | None = None


def _rre(root: Any) -> Iterator[Record]:
    """Each level is optional, and a query's own ratings replace its group's."""
    placeholder = root.get("query_placeholder", "$query")
    for topic in root.get("topics", [root]):
        for group in topic.get("query_groups", [topic]):
            for query in group.get("queries", [group]):
                text, rated = (
                    query.get("placeholders", query)[placeholder],
                    query.get("relevant_documents", group.get("relevant_documents")),
                )
                for key, value in (rated or {}).items():
                    if isinstance(value, list):
                        yield from ({"query": text, "doc_id": doc, "grade": key} for doc in value)
                    else:
                        yield {"query": text, "doc_id": key, "grade": value.get("gain", value.get("rating", 2))}


def _rank_eval(root: Any) -> Iterator[Record]:
    for request in root["requests"]:
        indices: dict[str, str] = {}
        for rating in request["ratings"]:
            doc, index = rating["_id"], rating.get("_index", "")
            if indices.setdefault(doc, index) != index:
                raise InputError(
                    f"the query {quoted(request['id'])} rates the id {quoted(doc)} in the index "
                    f"{quoted(indices[doc])} and "
                    f"in {quoted(index)}. Those are two documents, which a run's ids cannot tell apart. "
                    f"Keep one index.",
                    kind="ambiguous",
                )
            yield {"query_id": request["id"], "doc_id": doc, "grade": rating["rating"]}


def _label_studio(task: Any) -> Iterator[Record]:
    """The task's own fields, with each annotator's one rating or choice."""
    for annotation in task.get("annotations") or [{}]:
        values = [
            each["value"] for each in annotation.get("result", []) if each["type"] in ("rating", "choices", "number")
        ]
        marks = [
            mark for value in values for mark in value.get("choices") or [value.get("rating", value.get("number"))]
        ]
        if len(marks) > 1:
            raise InputError(
                f"task {task.get('id')} has several answers: {listed(marks)}. Export one for each task.",
                kind="ambiguous",
            )
        who, is_skipped = annotation.get("completed_by"), annotation.get("was_cancelled") or annotation.get("skipped")
        own = {
            key: value
            for key, value in task["data"].items()
            if key.lower() not in ("grade", "rating", "label", "relevance")
        }
        yield own | {
            "assessor": who.get("email", who.get("id")) if isinstance(who, dict) else who,
            "grade": marks[0] if marks and not is_skipped else None,
        }


_QUEPID_QUERY = {"query": "query_text || query", "need": "information_need"}
_QUEPID_RATINGS = {"doc_id": "doc_id", "grade": "rating", "assessor": "user_email"}
_BY_ID = ("items(ratings)", {"doc_id": "key", "grade": "value"})

LAYOUTS = [
    Layout(
        "a Quepid book",
        "query_doc_pairs",
        "type(query_doc_pairs) == 'array'",
        {
            "judgments": [
                (
                    "query_doc_pairs",
                    _QUEPID_QUERY | {"doc_id": "doc_id", "title": "parsed(document_fields).[title, name][?@] | [0]"},
                ),
                (
                    "numbered(judgements || [`{}`])",
                    {
                        "grade": "[@][?!unrateable && !judge_later].rating | [0]",
                        "assessor": "user_email || user_name || join(' ', ['anonymous', to_string(number)])",
                        # An anonymous judge has no such key, and an AI judge has no address.
                        "labelled_by": (
                            "[@][?contains(keys(@), 'user_email') && !user_email] && (user_name || 'AI judge') || null"
                        ),
                    },
                ),
            ]
        },
        scale="scale",
    ),
    Layout(
        "a Quepid snapshot",
        "has_snapshot_file",
        "type(docs) == 'object'",
        {
            "judgments": [("queries", _QUEPID_QUERY), _BY_ID],
            "run": [
                ("joined(queries, 'query_id', docs)", _QUEPID_QUERY),
                ("numbered(joined[?!rated_only])", {"doc_id": "id", "rank": "number"}),
            ],
        },
    ),
    Layout("RRE ratings", "id_field", "topics || query_groups || queries", {"judgments": _rre}),
    Layout(
        "a Quepid case",
        "case_name",
        "type(queries) == 'array'",
        {"judgments": [("queries", _QUEPID_QUERY), ("ratings", _QUEPID_RATINGS)]},
        scale="scorer.scale",
    ),
    Layout(
        "Quepid ratings",
        "queries",
        "queries[?type(ratings) == 'object']",
        {"judgments": [("queries", _QUEPID_QUERY), _BY_ID]},
    ),
    Layout(
        "a judgment list of OpenSearch's Workbench",
        "judgmentRatings",
        "`true`",
        {
            "judgments": [
                ("[@]", {"assessor": "name", "labelled_by": "type == 'LLM_JUDGMENT' && (name || type) || null"}),
                ("judgmentRatings", {"query": "query"}),
                ("ratings", {"doc_id": "docId", "grade": "rating"}),
            ]
        },
    ),
    Layout(
        "a query set of OpenSearch's Workbench",
        "querySetQueries",
        "`true`",
        {"queries": [("querySetQueries", {"query": "queryText"})]},
    ),
    Layout(
        "results of OpenSearch's Workbench",
        "documentIds",
        "searchText",
        {
            "run": [
                ("[@]", {"run": "experimentVariantId || searchConfigurationId", "query": "searchText"}),
                ("numbered(documentIds)", {"doc_id": "value", "rank": "number"}),
            ]
        },
    ),
    Layout("a _rank_eval request", "requests", "requests[?ratings]", {"judgments": _rank_eval}),
    Layout("a reply from _rank_eval, whose request holds the ratings", "metric_score", "details"),
    Layout(
        "a LlamaIndex dataset",
        "relevant_docs",
        "type(queries) == 'object' && type(relevant_docs) == 'object'",
        {
            "judgments": [("items(relevant_docs)", {"query_id": "key"}), ("value", {"doc_id": "@"})],
            "queries": [("items(queries)", {"query_id": "key", "query": "value"})],
            "docs": [("items(corpus)", {"doc_id": "key", "text": "value"})],
        },
    ),
    Layout(
        "TREC RAG's requests",
        "candidates",
        "type(query) == 'object'",
        {
            "run": [
                ("[@]", {"query_id": "not_null(query.qid, query.id, query.narrative_id)", "query": "query.text"}),
                (
                    "numbered(candidates)",
                    {
                        "doc_id": "docid",
                        "rank": "number",
                        "score": "score",
                        "title": "doc.title",
                        "text": "doc.segment || doc.contents",
                    },
                ),
            ]
        },
    ),
    Layout(
        "a run in KILT's form, as Pyserini writes it",
        "output",
        "id && output[0].provenance",
        {
            "run": [
                ("[@]", {"query_id": "id", "query": "input"}),
                ("numbered(output[0].provenance)", {"doc_id": "wikipedia_id", "rank": "number"}),
            ]
        },
    ),
    Layout("Label Studio's tasks", "annotations", "type(data) == 'object'", {"judgments": _label_studio}),
]
KEYS = frozenset(each.key for each in LAYOUTS) | {"hits", "mteb_model_meta"}


@dataclass(frozen=True)
class Export:
    tool: str
    contents: list[Record] | Mapping[Any, Any]
    scale_top: float = 0


def layout_of(entry: Mapping[str, Any]) -> Layout | None:
    return next((each for each in LAYOUTS if each.key in entry and _search(each.when, entry)), None)


def export_in(data: Any, wanted: Wanted, name: str, part: str | None = None) -> Export | None:
    """What another tool's object, or list of objects, holds of the kind wanted; or None if it is no such thing."""
    entries = data if isinstance(data, list) else [data]
    if not entries or not isinstance(first := entries[0], dict) or first.keys().isdisjoint(KEYS):
        return None
    if "mteb_model_meta" in first:
        return Export("MTEB's predictions", _mteb(first, name, part))
    if isinstance(first.get("hits"), dict) and (stored := _search("hits.hits[]._source", first)):  # as a GET returns it
        return export_in(list(map(_without_answers, stored)), wanted, name)
    if (layout := layout_of(first)) is None:
        return None
    is_text = wanted in ("queries", "docs")
    reader = layout.holds.get(wanted) or (next(iter(layout.holds.values()), None) if is_text else None)
    if reader is None:
        holds = f", which holds {' and '.join(layout.holds).replace('run', 'results')}" if layout.holds else ""
        raise InputError(
            f"{name} is {layout.tool}{holds}. It cannot stand for {'a run' if wanted == 'run' else wanted}.",
            kind="mismatch",
            place=Place(name),
        )
    try:
        records = [
            record for entry in entries for record in (reader(entry) if callable(reader) else _walk(entry, reader, {}))
        ]
        top = max(map(float, (layout.scale and _search(layout.scale, first)) or [0]))
    except InputError as error:
        raise InputError(error.message.text, kind=error.kind, place=Place(name)) from None
    except (KeyError, TypeError, AttributeError, ValueError):
        problem = (
            f"{name} looks like {layout.tool}, but an entry is not laid out as that tool writes it. Export it again."
        )
        raise InputError(problem, kind="unreadable", place=Place(name)) from None
    used = {key for record in records for key, value in record.items() if value is not None} | {"grade"}
    return Export(
        layout.tool, [{key: value for key, value in record.items() if key in used} for record in records], top
    )


def _walk(node: Any, levels: Levels, above: Record) -> Iterator[Record]:
    (path, fields), *deeper = levels
    for entry in _search(path, node) or []:
        record = above | {name: _search(expression, entry) for name, expression in fields.items()}
        yield from _walk(entry, deeper, record) if deeper else [record]


def _mteb(data: Mapping[str, Any], name: str, part: str | None) -> Mapping[Any, Any]:
    subsets = {key: value for key, value in data.items() if key != "mteb_model_meta" and isinstance(value, dict)}
    parts = {f"{subset}/{split}": results for subset, splits in subsets.items() for split, results in splits.items()}
    if len(parts) != 1 and part not in parts:
        pick = remedy("To pick one", sheet=None, choices=parts)
        raise InputError(
            f"{name} holds the predictions for {listed(parts, 9)}.", pick, kind="ambiguous", place=Place(name)
        )
    return parts.get(part or "") or next(iter(parts.values()))


def _without_answers(stored: Any) -> Any:
    """The Workbench stores a query with its reference answer after a "#"."""
    if not isinstance(stored, dict) or "querySetQueries" not in stored:
        return stored
    texts = (each["queryText"] for each in stored["querySetQueries"])
    return {
        "querySetQueries": [
            {"queryText": text.partition("#")[0] if text.partition("#")[2][:1].strip() else text} for text in texts
        ]
    }


def _search(expression: str, data: Any) -> Any:
    if expression.isidentifier():  # most are, and there may be millions
        return data.get(expression) if isinstance(data, dict) else None
    return _compiled(expression)(data)


@cache
def _compiled(expression: str) -> Callable[[Any], Any]:
    import jmespath
    from jmespath.functions import Functions, signature

    anything: Any = {"types": []}

    class More(Functions):
        @signature(anything)
        def _func_items(self, data: Any) -> list[Record]:
            return [{"key": key, "value": value} for key, value in (data or {}).items()]

        @signature(anything)
        def _func_numbered(self, entries: Any) -> list[Record]:
            """Each entry with its `number` from 1. One that is no object becomes the `value` of one."""
            return [
                (each if isinstance(each, dict) else {"value": each}) | {"number": at}
                for at, each in enumerate(entries or [], 1)
            ]

        @signature(anything, anything, anything)
        def _func_joined(self, entries: Any, key: str, by_key: Any) -> list[Record]:
            return [each | {"joined": by_key.get(str(each[key]), [])} for each in entries]

        @signature(anything)
        def _func_parsed(self, data: Any) -> Any:
            return json.loads(data) if isinstance(data, str) else data

    parsed, options = jmespath.compile(expression), jmespath.Options(custom_functions=More())
    return lambda data: parsed.search(data, options)


def is_row(record: Mapping[str, Any], options: Options) -> bool:
    """Whether a record is a row of a plain table, and no tool's own layout."""
    return not layout_of(record) and is_header(list(record), options)
