"""One client for every JSON search API: filling in the request, and reading a whole answer from the replies."""

import base64
import json
import os
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any
from urllib.parse import quote, urlencode

import jmespath
from jmespath.exceptions import JMESPathError

from searchjudge.data.headers import SHOWN, plain
from searchjudge.data.retrieved import Result, as_text, result_of
from searchjudge.data.runs import id_text
from searchjudge.engines.settings import Settings
from searchjudge.errors import InputError, listed, quoted, suggestion
from searchjudge.transport import Client, Failed, checked_url

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASS|AUTH|CRED", re.IGNORECASE)
SLOT = re.compile(r"\$\{(\w+)\}|\{([A-Za-z_]\w*)\}")
_PLACE = {"parent": "source", "start": "start", "end": "end", "page": "page"}  # the key for each field of a chunk
OUR_SLOTS = ("query", "query_id", "index", "fields", "size", "depth", "offset", "page")


class Cell(str):
    """Text from a column of the queries."""


def escaped(text: str, syntax: str) -> str:
    """The query as plain words in an engine's own syntax."""
    if syntax == "lucene":
        return re.sub(r'[-+&|!(){}\[\]^"~*?:\\/$]|\b(?=(?:AND|OR|NOT)\b)', r"\\\g<0>", text)
    if syntax == "words":  # there is no way to escape, and the tokeniser would drop these marks anyway
        return " ".join(re.sub(r'["*]|(?<![^\s"])-+', " ", text).split()) if re.search(r"\w", text) else ""
    return text


def _from_environment(name: str) -> str:
    if not os.environ.get(name, "").strip():
        raise InputError(
            "An environment variable that the engine file names is not set" + (f": {name}." if name.isupper() else ".")
        )
    return os.environ[name].strip()


class Engine:
    """`slots` are the user's own that the request has. `columns` may give any of them a value for each query."""

    def __init__(self, settings: Settings, columns: Collection[str] = ()) -> None:
        self.settings = settings
        try:
            self._body = (
                json.loads(settings.body) if isinstance(settings.body, str) and settings.body else settings.body
            )
        except ValueError as error:
            raise InputError(
                f'The engine\'s body is not valid JSON ({error}). Keep each slot in quotes, as in "{{size}}".',
                kind="unreadable",
            ) from None
        self._template = json.dumps(
            [settings.url, settings.path, settings.params, self._body, settings.form], default=str
        )
        if "{query}" not in self._template and "{query_id}" not in self._template:
            raise InputError("The engine's request never uses {query}. Put it in the url, params, form or body.")
        if re.match(r"\w+://[^/?]*\{query", settings.url):
            raise InputError("A query cannot be part of the host's name. Put {query} after it.")
        self.slots = self._checked_slots(columns)
        names = [name for name, _ in SLOT.findall(self._template + json.dumps(settings.headers, default=str)) if name]
        self._environment = {name: _from_environment(name) for name in names}
        self.headers = {"Accept": "application/json"} | {
            key: str(self._fill(each, {})) for key, each in settings.headers.items()
        }
        self._slotted_headers = [
            key for key, each in settings.headers.items() if any(name for _, name in SLOT.findall(str(each)))
        ]
        in_headers = json.dumps(settings.headers, default=str)
        secret = {name for name in names if f"${{{name}}}" in in_headers or _SECRET_NAME.search(name)}
        self.secrets = list(self._environment.values())  # all are kept out of messages
        self.places = {name: value for name, value in self._environment.items() if name not in secret}
        if settings.api_key_env:
            self.secrets.append(_from_environment(settings.api_key_env))
            form = settings.api_key_format if settings.api_key_header.lower() == "authorization" else "{key}"
            self.headers[settings.api_key_header] = form.replace("{key}", self.secrets[-1])
        if settings.password_env:
            password = _from_environment(settings.password_env)
            self.secrets += [password, f"{settings.username}:{password}"]
            self.headers["Authorization"] = "Basic " + base64.b64encode(self.secrets[-1].encode()).decode()
        checked_url(self._fill(settings.url, settings.slots), "The engine's url")
        # An engine may echo a credential. A short value would also match ordinary text.
        self._echoes = [each for each in self.secrets if len(each) >= 12 and each not in self.places.values()]
        self._paths = {}
        for key in (
            "hits",
            "total",
            "partial",
            "id",
            "score",
            "document",
            "title",
            "text",
            "link",
            "image",
            *_PLACE.values(),
        ):
            try:
                self._paths[key] = jmespath.compile(getattr(settings, key) or "`null`")
            except JMESPathError:
                raise InputError(
                    f"The engine's {key}, {quoted(getattr(settings, key))}, is not a JMESPath expression."
                ) from None

    def _checked_slots(self, columns: Collection[str]) -> list[str]:
        own = self.settings.slots
        if taken := [name for name in own if name in OUR_SLOTS]:
            raise InputError(
                f"The slot {{{taken[0]}}} is filled by searchjudge. Give yours another name.", kind="conflict"
            )
        others = json.dumps([self.settings.fields, self.settings.headers], default=str)
        template = re.sub(r"\{\{\w+\}\}", "", self._template + others)  # those are the engine's own
        used = list(dict.fromkeys(name for _, name in SLOT.findall(template) if name and name not in OUR_SLOTS))
        for name in used:
            if name not in own and plain(name) not in columns:
                raise InputError(
                    f"The engine's request has the slot {{{name}}}, which has no "
                    f"value.{suggestion(name, [*OUR_SLOTS, *own, *columns])} Give one, as in slots = {{ {name} = 1 }}, "
                    "or in a column of the queries. If it is meant as text, put a space inside the braces.",
                    kind="missing",
                )
            if plain(name) in columns and re.match(rf"(\w+://)?[^/?]*\{{{name}\}}", self.settings.url):
                raise InputError(f"A column of the queries cannot be part of the host's name. Put {{{name}}} after it.")
        return used

    def _fill(self, template: Any, values: dict[str, Any], spell: Callable[[str], str] | None = None) -> Any:
        """The template with its slots filled, in one pass, so that a query's own braces stay text."""
        if isinstance(template, dict):
            return {key: self._fill(each, values) for key, each in template.items()}
        if isinstance(template, list):
            return [self._fill(each, values) for each in template]
        if not isinstance(template, str):
            return template
        if not spell and template[:1] + template[-1:] == "{}" and template[1:-1] in values:
            return values[template[1:-1]]  # alone in a string, a number or a list keeps its type

        def value(slot: re.Match[str]) -> str:
            if slot[1] and not slot.start():  # at the start of an address it may be the server's own
                return self._environment[slot[1]]
            found = self._environment[slot[1]] if slot[1] else values.get(slot[2], slot[0])
            if isinstance(found, Cell) and not spell and self.settings.escape == "lucene":
                return re.sub(r"\s", r"\\\g<0>", escaped(found, "lucene"))  # among the engine's syntax, it is one term
            return (spell or str)(_word(found))

        return SLOT.sub(value, template)

    def _page(self, client: Client, values: dict[str, Any]) -> Any:
        settings = self.settings
        url = self._fill(settings.url + settings.path, values, lambda text: quote(text, safe=""))
        if re.search(r"/\.\.?(/|\?|$)", url):
            raise Failed("a query of only dots cannot stand in the path of an address", again=False)
        if settings.params:
            url += ("&" if "?" in url else "?") + self._encoded(settings.params, values)
        body, kind = None, {}
        if self._body:
            body, kind = (
                json.dumps(self._fill(self._body, values), default=str).encode(),
                {"Content-Type": "application/json"},
            )
        elif settings.form:
            body, kind = (
                self._encoded(settings.form, values).encode(),
                {"Content-Type": "application/x-www-form-urlencoded; charset=utf-8"},
            )
        own = {
            key: self._fill(each, values, str) for key, each in settings.headers.items() if key in self._slotted_headers
        }
        if not all(each.isascii() and each.isprintable() for each in own.values()):
            raise Failed("a header can hold only plain characters", again=False)
        return client.ask(settings.method.upper() or ("POST" if body else "GET"), url, kind | self.headers | own, body)

    def _encoded(self, template: dict[str, Any], values: dict[str, Any]) -> str:
        """A list in the template repeats its parameter."""
        pairs = [
            (key, each) for key, given in template.items() for each in (given if isinstance(given, list) else [given])
        ]
        return urlencode([(key, _word(self._fill(each, values))) for key, each in pairs], quote_via=quote)

    def _read(self, key: str, data: Any) -> Any:
        try:
            return self._paths[key].search(data)
        except (JMESPathError, TypeError):
            raise Failed(f"the path for {key} does not fit the reply", again=False) from None

    def search(self, client: Client, query_id: str, text: str, cells: Mapping[str, Any]) -> tuple[list[Result], float]:
        """The results to the set depth, in the engine's order, and the milliseconds that the first page took."""
        settings, found, latency = self.settings, list[Result](), None
        by_offset, by_page = "{offset}" in self._template, "{page}" in self._template
        size = min(settings.page_size, settings.depth) if by_offset or by_page else settings.depth
        own = settings.slots | {name: Cell(each) if isinstance(each, str) else each for name, each in cells.items()}
        fields = [self._fill(each, own, str) for each in settings.fields]
        values = own | {
            "query": escaped(text, settings.escape),
            "query_id": query_id,
            "index": settings.index,
            "fields": fields,
            "depth": settings.depth,
        }
        while values["query"] and len(found) < settings.depth:  # a query with no words would match everything
            wanted = size if by_page else min(size, settings.depth - len(found))
            reply = self._page(
                client,
                values
                | {"size": wanted, "offset": len(found), "page": len(found) // size + 1 + (len(found) % size > 0)},
            )
            latency = client.last_milliseconds() if latency is None else latency
            hits, total = self._read("hits", reply), self._read("total", reply)
            if self._read("partial", reply):
                raise Failed("the engine says that its answer is partial")
            if not isinstance(hits, list):
                keys = f", and has the keys {listed(reply, 8)}" if isinstance(reply, dict) and reply else ""
                raise Failed(client.hidden(f"the reply has no list at {settings.hits}{keys}"))
            page = [self._result(hit, fields) for hit in hits]
            if not {each[0] for each in found}.isdisjoint(each[0] for each in page):
                raise Failed("a result came again on a later page, so the pages do not fit together")
            if by_page and page and len(found) % size:
                raise Failed(f"a page held fewer than {size} results but was not the last. Lower page_size")
            found += page
            counted = type(total) is int
            if (counted and len(found) >= total) or not page or not (by_offset or by_page):
                if counted and len(found) < min(total, settings.depth):
                    raise Failed(f"the engine found {total} results, but gave only {len(found)}")
                break
        return found[: settings.depth], latency or 0.0

    def _result(self, hit: Any, fields: list[str]) -> Result:
        document = self._read("document", hit)
        title, text, link = (as_text(self._read(key, document)) for key in ("title", "text", "link"))
        if not self.settings.text and isinstance(document, dict):
            names = [name.partition("^")[0] for name in fields if name.partition("^")[0] in document]
            parts = (as_text(document.get(name)) for name in names or ("text", "body", "content", "description"))
            text = "\n".join(part for part in parts if part and part != title) or None
        doc = self._read("id", hit) if isinstance(hit, dict | list) else hit
        place = {name: self._read(key, document) for name, key in _PLACE.items()}
        shown = {"title": title, "text": text, "url": link, "image": self._read("image", document)}
        try:
            name = id_text(doc[0] if isinstance(doc, list) and len(doc) == 1 else doc)
        except InputError:
            raise Failed("a result has no id. Say where it is", again=False) from None
        found = result_of(shown | place | {"doc": name, "score": self._read("score", hit)})
        for secret in self._echoes:
            texts = {name: text.replace(secret, "***") for name in SHOWN if (text := getattr(found, name))}
            found = found._replace(**texts)
        return found


def _word(value: Any) -> str:
    return (
        " ".join(map(str, value))
        if isinstance(value, list)
        else json.dumps(value)
        if isinstance(value, bool)
        else str(value)
    )
