"""The types in which a crawl hands its results to the catalog."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

import orjson

from crawler.extract.model import Link
from crawler.storage.outcomes import PERMANENT_REDIRECTS, Outcome
from crawler.urls.github import GITHUB, split_sub_page_key

# In the `data` of a temporary redirect's target: the keys that led to it.
VIA = "via"


class Kind(StrEnum):
    """What a URL is read as."""

    REPO = "repo"
    SUB_PAGE = "sub_page"
    TOPIC = "topic"
    # A page of the results of GitHub's search. Only its job knows it.
    SEARCH = "search"
    PAGE = "page"
    SITEMAP = "sitemap"
    # A list's link that names no repository. It gets an outcome, and is never fetched.
    OTHER = "other"


class Note(StrEnum):
    """The reasons of an `ok` outcome that a pass counts. They are part of the stored format."""

    # The row was not asked for. The catalog keeps its real reason.
    REUSED = "reused unchecked"
    EMPTY_SHELL = "empty until its scripts run"
    NOT_RECORDED = "followed but not recorded, as `record` and `dont_record` ask"


class Outlink(NamedTuple):
    """A URL that a page leads to."""

    url: str
    # What to read it as; None is the spider's usual kind.
    kind: Kind | None = None
    # How much deeper it is. A redirect's target and a list's sub-page are no deeper.
    step: int = 1
    data: dict[str, Any] | None = None
    lastmod: str | None = None
    # Why it must not be followed from this page.
    refusal: str | None = None


def pack_outlinks(outlinks: Iterable[Outlink]) -> bytes:
    return zlib.compress(orjson.dumps([tuple(outlink) for outlink in outlinks]))


def unpack_outlinks(packed: bytes | None) -> list[Outlink]:
    return to_outlinks(orjson.loads(zlib.decompress(packed)) if packed else [])


def to_outlinks(stored: Iterable[Any]) -> list[Outlink]:
    return [Outlink(url, kind and Kind(kind), *rest) for url, kind, *rest in stored]


@dataclass
class Content:
    """What was read off one response."""

    url: str
    fetched_at: str
    headers: dict[str, str] = field(default_factory=dict)
    html_sha256: str | None = None
    # None where the page could not be read, so that what we knew of it stays.
    outlinks: list[Outlink] | None = None
    is_list: bool = False
    # A repos or pages record.
    record: dict[str, Any] | None = None
    links: list[Link] | None = None
    text: str = ""
    # Stands for a README, or for a page's text without its menus, so that a new nonce is no loss.
    main_digest: str = ""
    # The other page that it names as canonical or, if it `is_stub`, redirects to by a <meta> tag.
    canonical: str | None = None
    is_stub: bool = False
    # Pages with the same one, or the same HTML, are duplicates. Without one a page has none.
    twin_digest: str = ""
    # What its user should know of a page that was read. It is the reason of its outcome.
    note: str | None = None
    # Whether a site's page has its `</html>`.
    is_closed: bool = False
    # The page processors that gave the record's `extra`, each with its version or "".
    processors: dict[str, str] = field(default_factory=dict)


class LossKind(StrEnum):
    """The ways in which a response takes something from a record."""

    # Most of the record's text or links are missing. A loss on its own.
    SUDDEN = "sudden"
    # A temporary redirect, or a body that is no page. A loss on its own, which deletes no record.
    NO_PAGE = "no_page"
    # A 404 or the like. A loss only if the site has many.
    GONE = "gone"
    # A rewritten page or a permanent redirect. A loss only if other pages became the same.
    ALIKE = "alike"


class Loss(NamedTuple):
    """What a response would take away."""

    kind: LossKind
    detail: str
    # The same for responses that are alike.
    likeness: str = ""
    # The same for URLs that were one page, which count once.
    former: str = ""
    # Where it redirects to.
    target: str | None = None


class HoldState(StrEnum):
    """How far a loss has come. `losses` explains the first three."""

    WAITING = "waiting"
    UNCONFIRMED = "unconfirmed"
    ACCEPTED = "accepted"
    # Our extractor or a processor failed on the response, which is kept for `reparse`.
    UNREAD = "unread"


class Hold(NamedTuple):
    """A loss, when it was first met, and its result if that may be wanted later."""

    state: HoldState
    loss: Loss
    since: float
    result: "FetchResult | None" = None


@dataclass(slots=True)
class FetchResult:
    """How asking for one key ended."""

    key: str
    kind: Kind
    depth: int
    found_on: str | None = None
    data: dict[str, Any] | None = None
    lastmod: str | None = None
    # None where nothing was asked, because the last visit still stands.
    outcome: Outcome | None = None
    reason: str | None = None
    status: int | None = None
    content: Content | None = None
    # A renamed repository's OWNER/NAME.
    new_name: str | None = None
    # It is taken, but may have been a bad answer, so later passes must ask again.
    is_doubted: bool = False
    # The opening words of the page that this one replaces whole. "" if that one is back.
    displaced: str | None = None
    hold: Hold | None = None

    @property
    def is_temporary_redirect(self) -> bool:
        return self.outcome == Outcome.MOVED and self.status not in (None, *PERMANENT_REDIRECTS)

    @property
    def path_in_list(self) -> str:
        """A sub-page's path in its repository, or "" for a README."""
        if self.kind == Kind.REPO or (self.data or {}).get("is_readme"):
            return ""
        return split_sub_page_key(self.key)[1]


def moved(result: FetchResult, new_name: str, stamp: str) -> FetchResult:
    """Return the result for a repository's old name, where no redirect told of the new one."""
    url = f"{GITHUB}/{new_name}"
    return FetchResult(
        result.key,
        result.kind,
        result.depth,
        result.found_on,
        outcome=Outcome.MOVED,
        reason=f"renamed to {new_name}",
        content=Content(url, stamp, outlinks=[Outlink(url, step=0)]),
        new_name=new_name,
    )
