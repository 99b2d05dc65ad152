"""What goes to a worker for a page, and what comes back."""

from dataclasses import dataclass, field
from typing import Any

from crawler.catalog.results import Content
from crawler.github.keys import GITHUB


@dataclass
class ParseInput:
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
    content: Content
    outcome: str = "ok"
    reason: str | None = None
    unreadable: bool = False
    # Another download may not fail in this way.
    may_pass: bool = False
    # The raw page, unless the source is gzip already.
    gzipped: bytes | None = None
