"""Turns a response into its record and outlinks. Runs in a worker, for crawls and `reparse`."""

import hashlib
import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from crawler.catalog.records import REPO_FIELDS
from crawler.catalog.results import Content, Kind, Note, Outlink
from crawler.errors import BrokenBody, LimitExceeded, UnreadablePage, WrongPage
from crawler.extract.limits import MAX_SITEMAP_BYTES
from crawler.extract.model import Readme
from crawler.extract.sitemap import read_sitemap
from crawler.github import read_repository, read_sub_page, read_topic
from crawler.storage.outcomes import Outcome
from crawler.text.bodies import inflate
from crawler.urls import distinct_routes, host_of, normalize_url, origin_of
from crawler.urls.github import GITHUB, blob_url

TOPIC_PAGE_SIZE = 20
LAST_TOPIC_PAGE = 50
# A crawl with `render` adds this header to each page, "yes" or "no". It is stored with the page.
RENDERED = "x-crawler-rendered"
VALIDATORS = ("etag", "last-modified")
STILL_EMPTY = "empty even after its scripts ran"
_NOT_FOUND = re.compile(r"\b404\b|\bnot found\b", re.I)
_OPENING_CHARS = 40


@dataclass
class ParseInput:
    """A response, and what is known of the request for it."""

    kind: str
    url: str
    depth: int
    fetched_at: str
    body: bytes
    # Whether `body` has yet to be inflated.
    gzipped: bool = False
    headers: dict[str, str] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)

    @property
    def github_url(self) -> str:
        """The GITHUB_URL that a GitHub page came from."""
        return origin_of(self.url)

    @property
    def hosts(self) -> frozenset[str]:
        """The hosts besides github.com whose links name repositories."""
        return frozenset({host_of(self.url)} - {"github.com"})

    def html(self) -> bytes:
        return inflate(self.body, 0)[0] if self.gzipped else self.body


@dataclass
class ParseResult:
    """What was read off a response, or why nothing could be."""

    content: Content
    outcome: Outcome = Outcome.OK
    reason: str | None = None
    # The layout is not one that we know.
    unreadable: bool = False
    # Another download may not fail in this way.
    may_pass: bool = False
    # The raw page, if it was asked for.
    gzipped: bytes = b""


def read(source: ParseInput, keep_raw: bool) -> ParseResult:
    """Read a response as its kind. A page that can't be read gives a result too."""
    content = Content(source.url, source.fetched_at, source.headers)
    try:
        html = source.html()
    except BrokenBody as error:
        return ParseResult(content, Outcome.FAILED, str(error), may_pass=True)
    if source.kind == Kind.SITEMAP:
        return _extract(source, html, content)
    content.html_sha256 = hashlib.sha256(html).hexdigest()
    result = _extract(source, html, content)
    if keep_raw:
        result.gzipped = zlib.compress(html, 6, wbits=31)
    return result


def _extract(source: ParseInput, html: bytes, content: Content) -> ParseResult:
    try:
        _READERS[source.kind](source, html, content)
    except WrongPage as error:
        outcome = Outcome.SKIPPED if source.kind == Kind.REPO else Outcome.FAILED
        return ParseResult(content, outcome, f"not the page asked for: {error}")
    except BrokenBody as error:
        return ParseResult(content, Outcome.FAILED, str(error), may_pass=True)
    except LimitExceeded as error:
        return ParseResult(content, Outcome.FAILED, f"past a limit: {error}")
    except Exception as error:
        # A bug of ours is a layout that we don't understand too, and its page is worth keeping.
        detail = error if isinstance(error, UnreadablePage) else repr(error)
        return ParseResult(content, Outcome.FAILED, f"unreadable layout: {detail}", unreadable=True)
    return ParseResult(content)


def _common_fields(source: ParseInput, content: Content) -> dict[str, Any]:
    return {
        "depth": source.depth,
        "html_sha256": content.html_sha256,
        "fetched_at": source.fetched_at,
        "extra": {},
    }


# GitHub's pages


def _read_repo(source: ParseInput, html: bytes, content: Content) -> None:
    found = read_repository(html, source.hosts)
    owner = {"list": found.repo, "list_id": found.id}
    outlinks = list(_readme_outlinks(found.readme, owner))
    if found.readme_truncated and found.readme_file:
        data = owner | {"is_readme": True, "is_list": found.is_list}
        url = blob_url(found.repo, found.readme_file)
        outlinks.append(Outlink(url, Kind.SUB_PAGE, step=0, data=data))
    content.record = {name: getattr(found, name, None) for name in REPO_FIELDS}
    content.record |= _common_fields(source, content) | {"url": f"{source.github_url}/{found.repo}"}
    content.outlinks = outlinks
    content.is_list = found.is_list
    content.links = found.readme.links
    content.text = found.readme.text
    # The end of a README that is cut short may change unseen, so any new page may be a change.
    is_cut = found.readme_truncated
    content.main_digest = str(content.html_sha256) if is_cut else found.readme.digest


def _read_sub_page(source: ParseInput, html: bytes, content: Content) -> None:
    data = source.data
    is_readme = data.get("is_readme", False)
    is_list = data.get("is_list", True)
    found = read_sub_page(html, data["list"], source.hosts, is_readme=is_readme, is_list=is_list)
    owner = {"list": data["list"], "list_id": data["list_id"]}
    content.outlinks = list(_readme_outlinks(found, owner))
    content.links = found.links
    content.is_list = is_list


def _readme_outlinks(readme: Readme, owner: dict[str, Any]) -> Iterator[Outlink]:
    targets = {link.target.lower(): link.target for link in reversed(readme.links) if link.target}
    yield from (Outlink(f"{GITHUB}/{target}") for target in reversed(targets.values()))
    for file in readme.sub_pages:
        yield Outlink(blob_url(owner["list"], file), Kind.SUB_PAGE, step=0, data=owner)
    # These are never followed, but "why is it missing?" should have an answer.
    others = [link.url for link in readme.links if not link.target] + readme.near_misses
    for url in dict.fromkeys(normalize_url(url, GITHUB) for url in others):
        if url:
            yield Outlink(url, Kind.OTHER)


def _read_topic(source: ParseInput, html: bytes, content: Content) -> None:
    names = read_topic(html)
    content.outlinks = [Outlink(f"{GITHUB}/{name}") for name in names]
    content.is_list = True
    page = source.data.get("page", 1)
    is_full = len(names) >= TOPIC_PAGE_SIZE and names[0] != source.data.get("after")
    if is_full and page < LAST_TOPIC_PAGE:
        url = source.url.replace(source.github_url, GITHUB, 1)
        data = {"page": page + 1, "after": names[0]}
        content.outlinks.append(Outlink(url, Kind.TOPIC, step=0, data=data))


# Any site's pages


def _read_page(source: ParseInput, html: bytes, content: Content) -> None:
    # Its parser is slow to import, and neither the crawl's own process nor GitHub's pages need it.
    from crawler.extract.web import read_web_page

    headers = source.headers
    found = read_web_page(
        html, source.url, headers.get("content-type"), headers.get("x-robots-tag")
    )
    urls = list(found.links)
    if RENDERED in headers:
        urls += distinct_routes(found.hash_routes, html)
        content.note = STILL_EMPTY if found.is_shell else None
    elif found.is_shell:
        content.note = Note.EMPTY_SHELL
        # They say nothing of its content, and a 304 would hide the note from the next summary.
        content.headers = {name: each for name, each in headers.items() if name not in VALIDATORS}
    refusal = "linked only from nofollow pages" if found.nofollow else None
    content.outlinks = [Outlink(url, refusal=refusal) for url in urls]
    content.record = {"url": source.url, "title": found.title, "status": 200}
    content.record |= _common_fields(source, content)
    content.text = found.text
    content.main_digest = found.main_digest
    content.is_stub = found.redirects_to is not None
    content.canonical = found.redirects_to or _other_canonical(found.canonical, source.url)
    content.is_closed = html.rfind(b"</html>") >= 0 or html.rfind(b"</HTML>") >= 0
    path, _, query = re.sub(r"^https?://(www\.)?", "", source.url).partition("?")
    twin = f"{path.rstrip('/')}?{query} {found.text_digest}"
    content.twin_digest = hashlib.sha256(twin.encode()).hexdigest()[:32]


def _other_canonical(canonical: str | None, url: str) -> str | None:
    """Return the canonical URL if it makes the page a copy of another."""
    home = f"{origin_of(url)}/"
    # Many templates name the home page on every page, by mistake.
    is_mistake = canonical == home and not url.startswith((f"{home}?", f"{home}index."))
    return None if canonical == url or is_mistake else canonical


def _read_sitemap(source: ParseInput, html: bytes, content: Content) -> None:
    content.is_list = True
    content.outlinks = [
        Outlink(url, Kind.SITEMAP, step=0) if is_sitemap else Outlink(url, lastmod=lastmod)
        for url, lastmod, is_sitemap in read_sitemap(html, source.url, MAX_SITEMAP_BYTES)
    ]


_READERS: dict[str, Callable[[ParseInput, bytes, Content], None]] = {
    Kind.REPO: _read_repo,
    Kind.SUB_PAGE: _read_sub_page,
    Kind.TOPIC: _read_topic,
    Kind.PAGE: _read_page,
    Kind.SITEMAP: _read_sitemap,
}


class Look(NamedTuple):
    """What the renderer must know of a page, before and after its scripts have run."""

    is_shell: bool
    says_not_found: bool
    text_digest: str


def look_at(html: bytes, content_type: str) -> Look:
    from crawler.extract.web import read_web_page

    page = read_web_page(html, "http://page.invalid/", content_type, None)
    says_not_found = bool(_NOT_FOUND.search(page.text[:_OPENING_CHARS]))
    return Look(page.is_shell, says_not_found, page.text_digest)
