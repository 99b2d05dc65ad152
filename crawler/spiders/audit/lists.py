"""Reads a published list, and checks the links of each of its pages."""

from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from typing import Any

import orjson
from scrapy import Request
from scrapy.http import Response
from twisted.python.failure import Failure

from crawler.audit.accepted import Accepted
from crawler.audit.checkout import is_markdown
from crawler.audit.list_pages import UNREADABLE
from crawler.audit.published import PublishedPage, from_html
from crawler.audit.routes import github_hosts, questions, route_published
from crawler.engine.failures import request_of
from crawler.github.api_queries import Lookup, query_for
from crawler.github.keys import GITHUB, blob_url
from crawler.spiders.audit.links import LinkCheckSpider
from crawler.spiders.audit.pages import failure_of, limits


class ListCheckSpider(LinkCheckSpider):
    """Also yields `{"page": …}` for the README of `repo` and for each sub-page."""

    repo: str
    accepted: Accepted

    async def start(self) -> AsyncIterator[Any]:
        yield self._source_request(self.repo, None)

    def _source_request(self, repo: str, file: str | None) -> Request:
        """Only the API gives the Markdown, and with it the lines."""
        if not self.has_token:
            return self._rendering_request(repo, file)
        return self.api_request(
            orjson.dumps({"query": query_for([Lookup(repo, file=file)])}),
            callback=self.parse_source,
            errback=self.source_failed,
            cb_kwargs={"repo": repo, "file": file},
            priority=1,
        )

    def _rendering_request(self, repo: str, file: str | None) -> Request:
        return Request(
            self.address_of(blob_url(repo, file) if file else f"{GITHUB}/{repo}"),
            callback=self.parse_rendering,
            errback=self.rendering_failed,
            cb_kwargs={"repo": repo, "file": file},
            meta=limits(on_github=True),
            priority=1,
        )

    def parse_source(self, response: Response, repo: str, file: str | None) -> Iterator[Any]:
        lookup = Lookup(repo, file=file)
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            lookup.learn(orjson.loads(response.body)["data"]["r0"])
        if lookup.text is not None and lookup.file and is_markdown(lookup.path):
            page = PublishedPage(lookup.repo, lookup.file, not file, markdown=lookup.text)
            yield from self._check(page)
        else:
            yield self._rendering_request(repo, file)

    def source_failed(self, failure: Failure) -> Iterator[Any]:
        yield self._rendering_request(**request_of(failure).cb_kwargs)

    def parse_rendering(self, response: Response, repo: str, file: str | None) -> Iterator[Any]:
        if response.status != 200:
            yield _unread(file, f"HTTP {response.status}")
            return
        try:
            page = from_html(response.body, repo, file)
        except UNREADABLE as error:
            yield _unread(file, str(error))
        else:
            yield from self._check(page)

    def rendering_failed(self, failure: Failure) -> Iterator[Any]:
        yield _unread(request_of(failure).cb_kwargs["file"], failure_of(failure).reason)

    def _check(self, published: PublishedPage) -> Iterator[Any]:
        hosts = github_hosts(self.github_url)
        page = published.read(hosts)
        yield {"page": published._asdict()}
        for file in page.sub_pages:
            yield self._source_request(page.repo, file)
        routed = route_published(page, hosts)
        yield from self.requests_for(
            questions(r for r in routed if not self.accepted.skips(r.link))
        )


def _unread(file: str | None, reason: str) -> dict[str, Any]:
    return {"unread": {"path": file and file.partition("/")[2], "reason": reason}}
