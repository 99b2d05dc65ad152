"""What kind of answer the API gave, before it is known what the answer says."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

import orjson


class Answer(NamedTuple):
    """A GraphQL answer."""

    data: dict[str, Any]
    errors: list[dict[str, Any]]

    @property
    def message(self) -> str:
        return str(self.errors[0].get("message", "")) if self.errors else ""

    @property
    def is_limit(self) -> bool:
        """A README can speak of rate limits too, so only the errors count."""
        return any(
            speaks_of_a_limit(orjson.dumps(error)) and error.get("type") != "NOT_FOUND"
            for error in self.errors
        )


def read_answer(body: bytes) -> Answer | None:
    """None for what is no GraphQL answer, such as a proxy's page."""
    with suppress(ValueError, TypeError, AttributeError):
        answer = orjson.loads(body)
        data, errors = dict(answer.get("data") or {}), list(map(dict, answer.get("errors") or ()))
        if data or errors:
            return Answer(data, errors)
    return None


def speaks_of_a_limit(text: bytes) -> bool:
    return re.search(rb"rate limit|RATE_LIMIT|abuse detection", text, re.I) is not None
