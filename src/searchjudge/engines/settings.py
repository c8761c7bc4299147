"""An engine file: its keys, their defaults, and the presets."""

import json
import os
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from importlib.resources import files
from typing import Any, get_args, get_origin

from searchjudge.disk import read_text
from searchjudge.errors import InputError, Place, quoted, suggestion

PRESETS = tomllib.loads((files(__package__) / "presets.toml").read_text())
ESCAPES = ("none", "lucene", "words")


@dataclass
class Settings:
    url: str = ""
    path: str = ""
    index: str = ""
    fields: list[str] = field(default_factory=list)
    depth: int = 100
    method: str = ""  # POST if there is a body or a form, and else GET
    params: dict[str, Any] = field(default_factory=dict)
    body: dict[str, Any] | str = ""
    form: dict[str, Any] = field(default_factory=dict)
    headers: dict[str, Any] = field(default_factory=dict)
    slots: dict[str, Any] = field(default_factory=dict)  # the value of each slot of the user's own
    escape: str = "none"
    # JMESPath into the reply, into each hit, and into each hit's document.
    hits: str = ""
    total: str = ""
    partial: str = ""
    id: str = "id"
    score: str = "score"
    document: str = "@"
    title: str = "title || name"
    text: str = ""
    link: str = "url || link"
    image: str = "image || image_url || thumbnail"
    source: str = ""  # these four say where a chunk lies
    start: str = ""
    end: str = ""
    page: str = ""
    page_size: int = 100
    max_depth: int = 1_000_000
    api_key_env: str = ""
    api_key_header: str = "Authorization"
    api_key_format: str = "Bearer {key}"
    username: str = ""
    password_env: str = ""
    ca_file: str = ""
    concurrency: int = 8
    rate: float = 0
    timeout: float = 30
    retries: int = 4


def _fits(value: Any, kind: Any) -> bool:
    if get_origin(kind) in (list, dict):
        return isinstance(value, get_origin(kind)) and all(isinstance(each, str) for each in value)
    if get_args(kind):
        return any(_fits(value, each) for each in get_args(kind))
    return type(value) is kind or (kind is float and type(value) is int)


def _known(file: str, key: str, value: str, choices: Iterable[str]) -> str:
    if value not in choices:
        raise InputError(f"{key} cannot be {quoted(value)}.", place=Place(file), choices=choices)
    return value


def keys_in(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        keys = {key.lower(): value for key, value in tomllib.loads(read_text(path)).items()}
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        name = os.fspath(path)
        raise InputError(f"{name} is not valid TOML: {error}.", kind="unreadable", place=Place(name)) from None
    if isinstance(authority := keys.get("ca_file"), str) and authority:
        keys["ca_file"] = os.path.join(os.path.dirname(path), authority)
    return keys


def _completed(body: dict[str, Any] | str, needed: Mapping[str, Any]) -> dict[str, Any] | str:
    """With what the preset needs to get the whole depth, unless the body sees to that itself."""
    with suppress(ValueError):  # the engine will say what is wrong with it
        parsed = json.loads(body) if isinstance(body, str) else body
        if isinstance(parsed, dict):
            has_size = not {"size", "limit", "hitsPerPage", "page"}.isdisjoint(parsed)
            return {key: value for key, value in needed.items() if not (has_size and isinstance(value, str))} | parsed
    return body


def load(given: str | os.PathLike[str] | Mapping[str, Any], depth: int | None = None) -> Settings:
    name = "the engine" if isinstance(given, Mapping) else os.fspath(given)
    given = given if isinstance(given, Mapping) else keys_in(given)
    own: dict[str, Any] = {key.lower(): value for key, value in given.items()} | ({"depth": depth} if depth else {})
    kind = _known(name, "engine", str(own.pop("engine", "http")).lower(), PRESETS)
    preset = PRESETS.get(PRESETS[kind].get("like"), {}) | PRESETS[kind]
    preset.pop("like", None)
    needed = preset.pop("in_any_body", {})
    if isinstance(own.get("fields"), str):
        own["fields"] = own["fields"].replace(",", " ").split()
    kinds = {each.name: each.type for each in fields(Settings)}
    for key, value in own.items():
        if key not in kinds:
            hint = (
                " Secrets come from the environment, through api_key_env or password_env."
                if key in ("api_key", "password", "token")
                else suggestion(key, kinds)
            )
            raise InputError(f"there is no key {quoted(key)}.{hint}", place=Place(name))
        if not _fits(value, kinds[key]):
            raise InputError(
                f"{key} must be {getattr(kinds[key], '__name__', kinds[key])}, not {type(value).__name__}.",
                place=Place(name),
            )
    if {"body", "form", "params"} & set(own):  # the user's request may collapse results, so the total proves nothing
        preset.pop("total", None)
    if "body" in own:
        preset.pop("form", None)
        own["body"] = own["body"] if "path" in own else _completed(own["body"], needed)
    if "form" in preset and "params" in own and "form" not in own:  # Solr would see both values of a parameter
        own["form"] = own.pop("params")
    settings = Settings(
        **(preset | own | ({"form": preset["form"] | own["form"]} if "form" in preset and "form" in own else {}))
    )
    _known(name, "escape", settings.escape, ESCAPES)
    required = {"url": True, "hits": True, "index": "{index}" in settings.path, "fields": kind == "solr"}
    for key, is_required in required.items():
        if is_required and not getattr(settings, key):
            raise InputError(f"{name} lacks the key {key}. Add it.", kind="missing", place=Place(name))
    if not 1 <= settings.depth <= settings.max_depth or settings.page_size < 1:
        raise InputError(
            f"depth must be from 1 to {settings.max_depth:,}, past which the engine cuts results off, and "
            "page_size 1 or more. If your engine allows more, set max_depth.",
            place=Place(name),
        )
    if kind == "meilisearch" and any("^" in each for each in settings.fields):
        problem = (
            "Meilisearch cannot boost a field, and would not search one with a ^. The order of its searchable "
            "attributes does that."
        )
        raise InputError(problem, place=Place(name))
    if settings.path:
        settings.url = settings.url.rstrip("/").removesuffix("/solr" if kind == "solr" else "")
    return settings
