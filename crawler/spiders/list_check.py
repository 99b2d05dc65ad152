"""The spider of `audit LIST --check`, which fetches a list before it checks the links."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

from scrapy import Request
from scrapy.http import Response
from twisted.python.failure import Failure

from crawler.audit.accepted import Accepted
from crawler.audit.links import UNREADABLE, PublishedPage
from crawler.audit.targets import Planner, urls_to_check
from crawler.engine.failures import request_of
from crawler.github.api import FieldStatus
from crawler.github.lookups import Lookup, fragments_for
from crawler.spiders.link_check import GITHUB_LIMITS, LinkCheckSpider, failure_of
from crawler.urls import host_of
from crawler.urls.github import GITHUB, blob_url


class ListCheckSpider(LinkCheckSpider):
    """Fetches the README and the sub-pages of `repo`, and checks their links."""

    repo: str
    accepted: Accepted

    async def start(self) -> AsyncIterator[Any]:
        yield self._source_request(self.repo, None)

    def _source_request(self, repo: str, file: str | None) -> Request:
        """Ask for a page's Markdown, which tells the lines, and which only the API gives."""
        if not self.github_api:
            return self._rendering_request(repo, file)
        lookup = Lookup(repo, file=file)
        return self.github_api.query(
            [lookup.field()],
            fragments_for([lookup]),
            callback=self.parse_source,
            errback=self.source_failed,
            cb_kwargs={"repo": repo, "file": file},
            meta=GITHUB_LIMITS,
            priority=1,
        )

    def parse_source(self, response: Response, repo: str, file: str | None) -> Iterator[Any]:
        assert self.github_api
        lookup = Lookup(repo, file=file)
        (result,) = self.github_api.results(response)
        if result.status is FieldStatus.FOUND:
            lookup.update(result.node)
        if lookup.text is not None and lookup.file and lookup.is_markdown:
            page = PublishedPage(lookup.repo, lookup.file, is_readme=not file, markdown=lookup.text)
            yield from self._check_page(page)
        else:
            yield self._rendering_request(repo, file)

    def source_failed(self, failure: Failure) -> Iterator[Any]:
        yield self._rendering_request(**request_of(failure).cb_kwargs)

    def _rendering_request(self, repo: str, file: str | None) -> Request:
        return Request(
            self.address_of(blob_url(repo, file) if file else f"{GITHUB}/{repo}"),
            callback=self.parse_rendering,
            errback=self.rendering_failed,
            cb_kwargs={"repo": repo, "file": file},
            meta=GITHUB_LIMITS,
            priority=1,
        )

    def parse_rendering(self, response: Response, repo: str, file: str | None) -> Iterator[Any]:
        if response.status != 200:
            yield _unread_item(file, f"HTTP {response.status}")
            return
        try:
            page = PublishedPage.from_response(response.body, repo, file)
        except UNREADABLE as error:
            yield _unread_item(file, str(error))
        else:
            yield from self._check_page(page)

    def rendering_failed(self, failure: Failure) -> Iterator[Any]:
        yield _unread_item(request_of(failure).cb_kwargs["file"], failure_of(failure).reason)

    def _check_page(self, published: PublishedPage) -> Iterator[Any]:
        hosts = [host_of(self.github_url)]
        page = published.read(hosts)
        yield {"page": published._asdict()}
        for file in page.sub_pages:
            yield self._source_request(page.repo, file)
        targets = Planner(page, hosts).plan().targets
        wanted = (target for target in targets if not self.accepted.skips(target.link))
        yield from self.requests_for(urls_to_check(wanted))


def _unread_item(file: str | None, reason: str) -> dict[str, Any]:
    return {"unread": (file or "").partition("/")[2], "reason": reason}
