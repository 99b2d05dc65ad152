"""The public records. Items, exports and the catalog's rows all take their fields from here."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, get_args, get_origin, get_type_hints

import orjson


class RepoRecord(NamedTuple):
    """A repository that was fetched."""

    repo: str
    id: int
    url: str
    depth: int
    description: str | None
    homepage: str | None
    stars: int | None
    forks: int | None
    topics: list[str]
    language: str | None
    license: str | None
    archived: bool
    fork_of: str | None
    created_at: str | None
    pushed_at: str | None
    is_list: bool
    readme_truncated: bool
    html_sha256: str | None
    fetched_at: str
    extra: dict[str, Any]


class LinkRecord(NamedTuple):
    """A list's entry, or a README's mention of a repository."""

    source: str
    target: str | None
    url: str
    kind: str
    title: str | None
    description: str | None
    section: list[str]
    first_seen: str
    listed_at: str | None = None


class PageRecord(NamedTuple):
    """A page of a site."""

    url: str
    title: str | None
    depth: int
    status: int
    html_sha256: str
    fetched_at: str
    extra: dict[str, Any]


class OutcomeRecord(NamedTuple):
    """What became of a URL."""

    url: str
    outcome: str
    reason: str
    depth: int
    found_on: str | None


@dataclass(frozen=True)
class Hit:
    """A project, a list, a listed link outside GitHub, or a site's page."""

    # OWNER/NAME, or None for a link or a page.
    repo: str | None
    url: str
    # "project", "list", "link" or "page".
    kind: str
    title: str | None
    description: str | None
    stars: int | None
    language: str | None
    topics: list[str]
    archived: bool | None
    fetched: bool
    # How many independent lists carry it.
    lists: int
    score: float | None
    license: str | None
    pushed_at: str | None
    # The day that a list first carried it, and whether one added it in the last 90 days.
    listed_at: str | None
    newly_listed: bool


@cache
def field_types(record_type: type) -> dict[str, type]:
    """Map a record's fields, in order, to str, int, float, bool, list or dict. Any may be null."""
    return {name: _plain_type(hint) for name, hint in get_type_hints(record_type).items()}


def _plain_type(annotation: Any) -> type:
    if type(None) in get_args(annotation):
        annotation = get_args(annotation)[0]
    plain: type = get_origin(annotation) or annotation
    return plain


def to_columns(record_type: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """Convert a record's values for storing: a flag to 0 or 1, and a list or dict to JSON."""
    columns = {}
    for name, field_type in field_types(record_type).items():
        value = values.get(name)
        if field_type is bool:
            value = int(bool(value))
        elif field_type in (list, dict):
            value = orjson.dumps(value or field_type(), default=str).decode()
        columns[name] = value
    return columns


def from_columns(record_type: type, row: tuple[Any, ...]) -> dict[str, Any]:
    """Reverse `to_columns`, for a row with the record's fields in order."""
    values = dict(zip(field_types(record_type), row, strict=True))
    for name, decode in _decoders(record_type):
        if values[name] is not None:
            values[name] = decode(values[name])
    return values


@cache
def _decoders(record_type: type) -> list[tuple[str, Any]]:
    by_type = {bool: bool, list: orjson.loads, dict: orjson.loads}
    return [(name, by_type[t]) for name, t in field_types(record_type).items() if t in by_type]


REPO_FIELDS = RepoRecord._fields
LINK_FIELDS = LinkRecord._fields
PAGE_FIELDS = PageRecord._fields
OUTCOME_FIELDS = OutcomeRecord._fields
