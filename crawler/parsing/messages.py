"""What goes to a worker for a page, and what comes back."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from crawler.catalog.results import Content
from crawler.github.keys import GITHUB
from crawler.storage.outcomes import Outcome


@dataclass
class ParseInput:
    """A response, and what is known of the request for it."""

    kind: str
    url: str
    depth: int
    fetched_at: str
    body: bytes
    # Whether `body` is still the gzip that the server sent.
    gzipped: bool = False
    headers: dict[str, str] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)
    github_url: str = GITHUB
    hosts: frozenset[str] = frozenset()
    max_size: int = 0


@dataclass
class ParseResult:
    """What was read off a response, or why nothing could be."""

    content: Content
    outcome: Outcome = Outcome.OK
    reason: str | None = None
    unreadable: bool = False
    # Another download may not fail in this way.
    may_pass: bool = False
    # The raw page, unless the source is gzip already.
    gzipped: bytes | None = None
    # For the log. Given only the first time that a page processor raises in a place.
    traceback: str | None = None


class ProcessorFailure(NamedTuple):
    """What a page processor raised. `place` is the same for all pages that fail alike."""

    reason: str
    traceback: str | None = None
    place: str = ""
