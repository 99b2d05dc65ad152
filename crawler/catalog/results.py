"""What a crawl hands to the catalog."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson

from crawler.extract.model import Link
from crawler.keys import GITHUB


class Lead(NamedTuple):
    """A URL that a page leads to."""

    url: str
    # What to read it as; None is the spider's usual kind.
    kind: str | None = None
    # How much deeper it is. A redirect's target and a list's sub-page are no deeper.
    step: int = 1
    data: dict[str, Any] | None = None
    lastmod: str | None = None
    # Why it must not be followed from this page.
    refusal: str | None = None


def pack_leads(leads: Iterable[Lead]) -> bytes:
    return zlib.compress(orjson.dumps([tuple(lead) for lead in leads]))


def unpack_leads(packed: bytes | None) -> list[Lead]:
    return [Lead(*fields) for fields in orjson.loads(zlib.decompress(packed))] if packed else []


@dataclass
class Content:
    """What was read off one response."""

    url: str
    fetched_at: str
    headers: dict[str, str] = field(default_factory=dict)
    html_sha256: str | None = None
    # None where the page could not be read, so that what we knew of it stays.
    leads: list[Lead] | None = None
    is_list: bool = False
    # A repos or pages record.
    record: dict[str, Any] | None = None
    links: list[Link] | None = None
    text: str = ""
    twin_digest: str = ""


@dataclass(slots=True)
class Result:
    """How asking for one key ended."""

    key: str
    kind: str
    depth: int
    found_on: str | None = None
    data: dict[str, Any] | None = None
    lastmod: str | None = None
    # None where nothing was asked, because the last visit still stands.
    outcome: str | None = None
    reason: str | None = None
    status: int | None = None
    content: Content | None = None
    # A renamed repository's OWNER/NAME.
    new_name: str | None = None


def moved(result: Result, new_name: str, stamp: str) -> Result:
    """The result for a repository's old name, where no redirect told of the new one."""
    url = f"{GITHUB}/{new_name}"
    return Result(
        result.key,
        result.kind,
        result.depth,
        result.found_on,
        outcome="moved",
        reason=f"renamed to {new_name}",
        content=Content(url, stamp, leads=[Lead(url, step=0)]),
        new_name=new_name,
    )
