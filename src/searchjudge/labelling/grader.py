"""Asking a model for one grade, through an OpenAI-compatible chat endpoint."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from searchjudge.errors import InputError, quoted, remedy
from searchjudge.transport import Client, Failed, checked_url

CHARACTERS_PER_TOKEN = 4
_CLOSING = re.compile(r"<(?=/?(?:query|need|result)>)", re.IGNORECASE)
_NAMED = r"""(?i)\b%s["'*]*\s*(?:[:=]|is\b)[\s"'*]*(\d+(?:\.\d+)?)(?![\d/-]|\.\d| (?:or|to|out of) \d)"""
_FIRST = r'^[\s"*]*(\d+(?:\.\d+)?)["*]*(?:[.:]?[ \t]*(?:\n|$)|[.:] | [-\u2013\u2014(] ?[A-Za-z])'


def _fill(template: str, values: Mapping[str, str]) -> str:
    return re.sub(r"\{(\w+)\}", lambda slot: values.get(slot[1], slot[0]), template)


@dataclass(frozen=True, repr=False)
class Endpoint:
    url: str
    key: str | None

    @classmethod
    def checked(cls, address: str | None, key_variable: str | None) -> "Endpoint":
        if not address:
            raise InputError(
                "The model's address has no default, so that nothing is sent unasked.",
                remedy("To name it", endpoint=None),
                kind="missing",
            )
        base, mark, query = checked_url(address, "endpoint").partition("?")
        key = os.environ.get(key_variable or "", "").strip() or None
        if key_variable and not key:
            raise InputError("names an environment variable that is not set.", subject="api_key_env")
        return cls(base.rstrip("/").removesuffix("/chat/completions") + "/chat/completions" + mark + query, key)

    @property
    def headers(self) -> dict[str, str]:
        headers = {"Content-Type": "application/json"}
        if not self.key:
            return headers
        is_azure = re.match(r"https?://([^/]*\.azure\.(com|us|cn)[/:]|[^?]*/openai/deployments/)", self.url)
        is_token = self.key.startswith("eyJ")  # one of Entra's, and no key
        return headers | (
            {"api-key": self.key} if is_azure and not is_token else {"Authorization": f"Bearer {self.key}"}
        )


def _grade_in(content: str) -> float:
    """The one grade that a reply gives after any thinking: under its key, or as a number by itself at the start."""
    answer = content.rpartition("</think>")[2].partition("<think>")[0]
    found = re.findall(_NAMED % "grade", answer) or re.findall(_NAMED % "(?:score|rating|relevance)", answer)
    is_numbered_list = re.search(r"(?m)^[\s*]*2[.:)]", answer.strip().partition("\n")[2])
    (grade,) = set(map(float, found or ([] if is_numbered_list else re.findall(_FIRST, answer))))
    return grade


class Grader:
    """`prompt` is the template with the scale and guidelines filled in, as it is recorded with the labels."""

    def __init__(
        self,
        model: str,
        template: str | None,
        scale: Mapping[float, str],
        guidelines: str | None,
        longest: int,
        request: Mapping[str, Any],
    ) -> None:
        template = template or (files(__package__) / "prompt.txt").read_text()
        if "{query}" not in template or "{text}" not in template:
            raise InputError(
                "The prompt must hold {query} and {text}. It may also hold {need}, {title}, {scale} and {guidelines}."
            )
        grades = "\n".join(f"{grade:g}: {name}" for grade, name in scale.items())
        self.prompt = _fill(template, {"scale": grades, "guidelines": guidelines or ""}).strip()
        self.model, self.longest = model, longest
        self._grades = [int(grade) if float(grade).is_integer() else grade for grade in scale]
        schema = {
            "type": "object",
            "properties": {"grade": {"type": "number", "enum": self._grades}},
            "required": ["grade"],
            "additionalProperties": False,
        }
        structured = {"type": "json_schema", "json_schema": {"name": "grade", "strict": True, "schema": schema}}
        merged = {"model": model, "temperature": 0, "response_format": structured, **request}
        self._optional = [
            key for key in ("temperature", "response_format") if key not in request
        ]  # some models refuse ours
        self._request = {key: value for key, value in merged.items() if value is not None}

    def message(self, pair: Mapping[str, Any]) -> str:
        texts = {
            "query": pair["query_text"] or pair["query"],
            "need": pair["need"],
            "title": pair["title"],
            "text": pair["text"],
        }
        return _fill(
            self.prompt, {name: _CLOSING.sub("&lt;", (text or "")[: self.longest]) for name, text in texts.items()}
        )

    def _ask(self, client: Client, endpoint: Endpoint, pair: Mapping[str, Any]) -> Any:
        """And again without each optional field that the model refuses."""
        request = self._request
        body = json.dumps(request | {"messages": [{"role": "user", "content": self.message(pair)}]})
        try:
            return client.ask("POST", endpoint.url, endpoint.headers, body.encode())
        except Failed as failure:
            refused = [key for key in self._optional if key in request and key in str(failure)]
            if failure.again or not refused:
                raise
        self._request = {key: value for key, value in self._request.items() if key not in refused}
        return self._ask(client, endpoint, pair)

    def grade(self, client: Client, endpoint: Endpoint, pair: Mapping[str, Any]) -> float:
        reply = self._ask(client, endpoint, pair)
        try:
            choice = reply["choices"][0]
            grade = _grade_in(choice["message"]["content"])
            if grade in self._grades and choice.get("finish_reason") not in ("length", "content_filter"):
                return float(grade)
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
            pass
        # The reply was paid for, and asking again at temperature 0 would buy the same one.
        said = reply.get("choices") if isinstance(reply, dict) else reply
        raise Failed(f"the reply holds no grade on the scale: {quoted(client.hidden(json.dumps(said)))}", again=False)
