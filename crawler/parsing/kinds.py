"""A reader for each kind of page, which fills in the record and the outlinks."""

import hashlib
import re
from collections.abc import Callable, Iterator
from typing import Any

from crawler.catalog.records import REPO_FIELDS
from crawler.catalog.results import Content, Kind, Outlink
from crawler.extract.limits import MAX_SITEMAP_BYTES
from crawler.extract.model import Readme
from crawler.extract.sitemap import read_sitemap
from crawler.github import read_repository, read_sub_page, read_topic
from crawler.github.keys import GITHUB, blob_url
from crawler.parsing.messages import ParseInput
from crawler.parsing.scripted import note_scripts
from crawler.urls import normalize_url

TOPIC_PAGE_SIZE = 20
LAST_TOPIC_PAGE = 50


def _repo(source: ParseInput, html: bytes, content: Content) -> None:
    found = read_repository(html, source.hosts)
    owner = {"list": found.repo, "list_id": found.id}
    outlinks = list(_readme_outlinks(found.readme, owner))
    if found.readme_truncated and found.readme_file:
        data = owner | {"is_readme": True, "is_list": found.is_list}
        outlinks.append(Outlink(blob_url(found.repo, found.readme_file), Kind.SUB_PAGE, 0, data))
    content.record = {name: getattr(found, name, None) for name in REPO_FIELDS}
    content.record |= _common_fields(source, content) | {"url": f"{source.github_url}/{found.repo}"}
    content.outlinks, content.is_list = outlinks, found.is_list
    content.links, content.text = found.readme.links, found.readme.text


def _sub_page(source: ParseInput, html: bytes, content: Content) -> None:
    data = source.data
    is_readme, is_list = data.get("is_readme", False), data.get("is_list", True)
    found = read_sub_page(html, data["list"], source.hosts, is_readme=is_readme, is_list=is_list)
    content.outlinks = list(
        _readme_outlinks(found, {"list": data["list"], "list_id": data["list_id"]})
    )
    content.links, content.is_list = found.links, is_list


def _readme_outlinks(readme: Readme, owner: dict[str, Any]) -> Iterator[Outlink]:
    targets = {link.target.lower(): link.target for link in reversed(readme.links) if link.target}
    yield from (Outlink(f"{GITHUB}/{target}") for target in reversed(targets.values()))
    for file in readme.sub_pages:
        yield Outlink(blob_url(owner["list"], file), Kind.SUB_PAGE, 0, owner)
    # These are never followed, but "why is it missing?" should have an answer.
    others = [link.url for link in readme.links if not link.target] + readme.near_misses
    for url in dict.fromkeys(normalize_url(url, GITHUB) for url in others):
        if url:
            yield Outlink(url, Kind.OTHER)


def _topic(source: ParseInput, html: bytes, content: Content) -> None:
    names = read_topic(html)
    content.outlinks, content.is_list = [Outlink(f"{GITHUB}/{name}") for name in names], True
    page = source.data.get("page", 1)
    is_full = len(names) >= TOPIC_PAGE_SIZE and names[0] != source.data.get("after")
    if is_full and page < LAST_TOPIC_PAGE:
        url = source.url.replace(source.github_url, GITHUB, 1)
        content.outlinks.append(Outlink(url, Kind.TOPIC, 0, {"page": page + 1, "after": names[0]}))


def _page(source: ParseInput, html: bytes, content: Content) -> None:
    # Its parser is slow to import, and neither the crawl's own process nor GitHub's pages need it.
    from crawler.extract.web import read_web_page

    headers = source.headers
    found = read_web_page(
        html, source.url, headers.get("content-type"), headers.get("x-robots-tag")
    )
    refusal = "linked only from nofollow pages" if found.nofollow else None
    content.outlinks = [Outlink(url, refusal=refusal) for url in found.links]
    note_scripts(found, html, content, refusal)
    content.record = {"url": source.url, "title": found.title, "status": 200}
    content.record |= _common_fields(source, content)
    path, _, query = re.sub(r"^https?://(www\.)?", "", source.url).partition("?")
    twin = f"{path.rstrip('/')}?{query} {found.text_digest}"
    content.text, content.main_digest = found.text, found.main_digest
    content.is_closed = html.rfind(b"</html>") >= 0 or html.rfind(b"</HTML>") >= 0
    content.twin_digest = hashlib.sha256(twin.encode()).hexdigest()[:32]


def _sitemap(source: ParseInput, html: bytes, content: Content) -> None:
    content.is_list = True
    content.outlinks = [
        Outlink(url, Kind.SITEMAP, 0) if is_sitemap else Outlink(url, lastmod=lastmod)
        for url, lastmod, is_sitemap in read_sitemap(html, source.url, MAX_SITEMAP_BYTES)
    ]


def _common_fields(source: ParseInput, content: Content) -> dict[str, Any]:
    return {
        "depth": source.depth,
        "html_sha256": content.html_sha256,
        "fetched_at": source.fetched_at,
        "extra": {},
    }


PARSERS: dict[str, Callable[[ParseInput, bytes, Content], None]] = {
    Kind.REPO: _repo,
    Kind.SUB_PAGE: _sub_page,
    Kind.TOPIC: _topic,
    Kind.PAGE: _page,
    Kind.SITEMAP: _sitemap,
}
