"""The API's addresses and token, and the form of its GraphQL queries and results."""

import os
import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

import orjson

from crawler.errors import BadUsage

WHICH_TOKEN = (
    "Make a fine-grained token for public repositories, or a classic one with no scopes, "
    "under Settings > Developer settings on GitHub."
)
# A batch grows by a tenth after this many whole results. GitHub takes extra points for a timeout.
RESULTS_TO_GROW = 10


def endpoints(url: str) -> tuple[str, str]:
    """Return REST's base URL and GraphQL's URL, given either one."""
    enterprise = re.fullmatch(r"(.+//.+/api)(?:/v3|/graphql)?", url)
    if enterprise:
        return f"{enterprise[1]}/v3", f"{enterprise[1]}/graphql"
    base = re.sub(r"(?<!/)/graphql$", "", url)
    return base, f"{base}/graphql"


def read_token() -> str | None:
    """Return the environment's GITHUB_TOKEN, or None if it has none."""
    token = os.environ.get("GITHUB_TOKEN", "").strip()
    if token and not re.fullmatch(r"[\w.~+/=-]+", token, re.ASCII):
        raise BadUsage("GITHUB_TOKEN must hold one token, with no spaces, quotes or commas.")
    return token or None


def quoted(text: str) -> str:
    """Return text as a GraphQL string."""
    return orjson.dumps(text).decode()


def repository_field(repo: str, selection: str) -> str:
    """Return the field that asks for `selection` of OWNER/NAME, and whether that is private."""
    owner, name = repo.split("/")
    return f"repository(owner: {quoted(owner)}, name: {quoted(name)}) {{ isPrivate {selection} }}"


def query_body(fields: Sequence[str], fragments: str) -> bytes:
    """Return the body of a query for these top-level fields, named r0, r1 and so on."""
    aliased = "\n".join(f"r{index}: {field}" for index, field in enumerate(fields))
    return orjson.dumps({"query": f"query {{\n{aliased}\n}}\n{fragments}"})


class FieldStatus(Enum):
    """What became of one top-level field of a query."""

    FOUND = auto()
    # A private repository counts as missing, even if the token can see it.
    MISSING = auto()
    # Taken down or disabled.
    BLOCKED = auto()
    # Kept from this token, as by an IP allow list. Its page may still be open.
    FORBIDDEN = auto()
    # The query ran out of resources before it got here, so asking again may help.
    UNANSWERED = auto()


class FieldResult(NamedTuple):
    """One top-level field's part of a result. `node` is empty unless it was found."""

    status: FieldStatus
    node: dict[str, Any]
    message: str = ""


class QueryResult(NamedTuple):
    """The body of a GraphQL response."""

    data: dict[str, Any]
    errors: list[dict[str, Any]]

    @property
    def message(self) -> str:
        return str(self.errors[0].get("message", "")) if self.errors else ""

    @property
    def is_rate_limit(self) -> bool:
        # Only the errors count, since a README can speak of rate limits too.
        return any(
            mentions_rate_limit(orjson.dumps(error)) and error.get("type") != "NOT_FOUND"
            for error in self.errors
        )

    def field(self, index: int) -> FieldResult:
        """Return the result of the query's field at this position."""
        alias = f"r{index}"
        node = self.data.get(alias)
        error = self._error_under(alias)
        message = str(error.get("message", "no answer"))
        if node and node.get("isPrivate"):
            return FieldResult(FieldStatus.MISSING, {})
        if not node and error.get("type") == "NOT_FOUND":
            return FieldResult(FieldStatus.MISSING, {})
        if not node and re.search("blocked|disabled|DMCA", message, re.I):
            return FieldResult(FieldStatus.BLOCKED, {}, message)
        if error.get("type") == "FORBIDDEN":
            return FieldResult(FieldStatus.FORBIDDEN, {}, message)
        if not node or error:
            return FieldResult(FieldStatus.UNANSWERED, {}, message)
        return FieldResult(FieldStatus.FOUND, node)

    def _error_under(self, alias: str) -> dict[str, Any]:
        for error in self.errors:
            path = error.get("path") or []
            # A fork's parent or a search's match that we may not see does not spoil the rest.
            if path[:1] == [alias] and path[1:2] not in (["parent"], ["nodes"]):
                return error
        return {}


def read_result(body: bytes) -> QueryResult | None:
    """Parse a GraphQL response. Returns None for anything else, such as a proxy's page."""
    try:
        parsed = orjson.loads(body)
        data = dict(parsed.get("data") or {})
        errors = [dict(error) for error in parsed.get("errors") or ()]
    except (ValueError, TypeError, AttributeError):
        return None
    return QueryResult(data, errors) if data or errors else None


def mentions_rate_limit(text: bytes) -> bool:
    return re.search(rb"rate limit|RATE_LIMIT|abuse detection", text, re.I) is not None


class BatchSize:
    """How many fields to put in a query. It shrinks at once on a failure, and grows slowly."""

    def __init__(self, largest: int) -> None:
        self.size = largest
        self._largest = largest
        self._whole_results = 0

    def update(self, *, asked: int, answered: int) -> None:
        """Adjust the size to how many of a query's fields were answered."""
        if answered == asked:
            self._whole_results += 1
            if self._whole_results % RESULTS_TO_GROW == 0:
                self.size = min(self.size + self.size // 10 + 1, self._largest)
        elif asked > 1:
            # By half at most, since one repository may be to blame.
            self.size = min(self.size, max(answered, asked // 2))
            self._whole_results = 0
