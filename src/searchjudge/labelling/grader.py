"""Asking a model for one grade, through an OpenAI-compatible chat endpoint."""

import json
import re
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from searchjudge.errors import InputError, quoted
from searchjudge.transport import Client, Failed, checked_url

CHARACTERS_PER_TOKEN = 4
_CLOSING = re.compile(r"<(?=/?(?:query|need|result)>)", re.IGNORECASE)


def _fill(template: str, values: Mapping[str, str]) -> str:
    return re.sub(r"\{(\w+)\}", lambda slot: values.get(slot[1], slot[0]), template)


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
        self._grades, self._longest = [int(grade) if float(grade).is_integer() else grade for grade in scale], longest
        schema = {
            "type": "object",
            "properties": {"grade": {"type": "number", "enum": self._grades}},
            "required": ["grade"],
            "additionalProperties": False,
        }
        structured = {"type": "json_schema", "json_schema": {"name": "grade", "strict": True, "schema": schema}}
        merged = {"model": model, "temperature": 0, "response_format": structured, **request}
        self._request = {key: value for key, value in merged.items() if value is not None}

    def message(self, pair: Mapping[str, Any]) -> str:
        texts = {
            "query": pair["query_text"] or pair["query"],
            "need": pair["need"],
            "title": pair["title"],
            "text": pair["text"],
        }
        return _fill(
            self.prompt, {name: _CLOSING.sub("&lt;", (text or "")[: self._longest]) for name, text in texts.items()}
        )

    def grade(self, client: Client, endpoint: str, key: str | None, pair: Mapping[str, Any]) -> float:
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})
        body = json.dumps(self._request | {"messages": [{"role": "user", "content": self.message(pair)}]})
        reply = client.ask("POST", endpoint, headers, body.encode())
        try:
            choice = reply["choices"][0]
            grade = json.loads(re.sub(r"^```(?:json)?|```$", "", choice["message"]["content"].strip()))["grade"]
            if (
                type(grade) in (int, float)
                and grade in self._grades
                and choice.get("finish_reason") not in ("length", "content_filter")
            ):
                return float(grade)
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
            pass
        # The reply was paid for, and asking again at temperature 0 would buy the same one.
        said = reply.get("choices") if isinstance(reply, dict) else reply
        raise Failed(f"the reply holds no grade on the scale: {quoted(client.hidden(json.dumps(said)))}", again=False)


def chat_url(endpoint: str) -> str:
    base, mark, query = checked_url(endpoint, "--endpoint").partition("?")
    return base.rstrip("/").removesuffix("/chat/completions") + "/chat/completions" + mark + query
