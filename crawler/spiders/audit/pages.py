"""Follows one link as a reader would, a redirect at a time."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import asdict
from typing import Any, Self

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Headers, Response
from twisted.python.failure import Failure

from crawler.audit.answers import Answer
from crawler.audit.host_names import is_vanished
from crawler.audit.page_checks import is_html, is_repo_home, read_page
from crawler.audit.redirects import REDIRECTS, judge_redirects
from crawler.config import options
from crawler.engine.components import register
from crawler.engine.failures import Cause, RequestFailed, classify, request_of
from crawler.engine.headers import redirect_target
from crawler.extract.limits import MAX_REDIRECTS
from crawler.github.keys import GITHUB
from crawler.spiders.audit.components import COMPONENTS, SETTINGS
from crawler.storage.outcomes import Outcome
from crawler.urls.origins import hostname_of, origin_of

# A body this small is read, which keeps the connection open for the next link.
SMALL_BODY_BYTES = 100_000
# The status and the target of each redirect so far.
Hops = list[Any]


class PageCheckSpider(Spider):
    """A `key` is the URL that was asked about. Those on GitHub are fetched from GITHUB_URL."""

    # The URL of the site whose links these are. The user named its host.
    site: str | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        crawler.settings.setdict(SETTINGS, priority="spider")
        register(crawler.settings, COMPONENTS)
        spider = super().from_crawler(crawler, *args, name="audit", **kwargs)
        crawler.signals.connect(spider._leave_body, signals.headers_received)
        return spider

    @property
    def github_url(self) -> str:
        return options.base_url(self.settings, "GITHUB_URL")

    def address_of(self, url: str) -> str:
        return self.github_url + url.removeprefix(GITHUB) if origin_of(url) == GITHUB else url

    def page_request(
        self, key: str, anchors: list[str], hops: Hops | None = None, *, again: bool = False
    ) -> Request:
        url = self.address_of((hops[-1][1] if hops else key).partition("#")[0])
        on_github = origin_of(url) == self.github_url
        is_named = on_github or hostname_of(url) == hostname_of(self.site or "")
        return Request(
            url,
            callback=self.parse_page,
            errback=self.page_failed,
            cb_kwargs={"key": key, "anchors": anchors, "hops": hops or [], "again": again},
            meta=limits(on_github=on_github) | {"dont_redirect": True, "untrusted": not is_named},
            # A second try waits for the host's other links, which gives a hiccup time to pass.
            priority=-1 if again else 0,
        )

    def _leave_body(self, headers: Headers, body_length: object, request: Request) -> None:
        """A link to a video costs no more than one to a page."""
        is_small = isinstance(body_length, int) and 0 <= body_length <= SMALL_BODY_BYTES
        if "key" in request.cb_kwargs and not (is_small or is_html(_content_type(headers))):
            raise StopDownload(fail=False)

    async def parse_page(
        self, response: Response, key: str, anchors: list[str], hops: Hops, again: bool
    ) -> AsyncIterator[Any]:
        status = response.status
        if status in REDIRECTS:
            yield self._follow(response, key, anchors, hops, again)
        elif 200 <= status < 300:
            answer = judge_redirects(key, hops)
            if answer.outcome == Outcome.OK:
                read_page(answer, anchors, response.body, _content_type(response.headers))
            yield item_of(answer)
        # On GitHub 451 is a takedown. Elsewhere it may be meant only for our country.
        elif status not in (404, 410) and not (status == 451 and is_repo_home(key)):
            yield item_of(Answer(key, Outcome.FAILED, f"HTTP {status}{_where(hops)}"))
        elif again:
            yield item_of(Answer(key, Outcome.GONE, f"HTTP {status}{_where(hops)}"))
        else:
            await asyncio.sleep(options.duration(self.settings, "RETRY_DELAY"))
            yield self.page_request(key, anchors, hops, again=True)

    def _follow(
        self, response: Response, key: str, anchors: list[str], hops: Hops, again: bool
    ) -> Any:
        if not (url := redirect_target(response)):
            return item_of(Answer(key, Outcome.FAILED, "a redirect to no web address"))
        if origin_of(url) == self.github_url and origin_of(key) == GITHUB:
            # GitHub sends a folder's link on to a page that its robots.txt forbids.
            asked = response.url.lower()
            if "/blob/" in asked and url.lower() == asked.replace("/blob/", "/tree/", 1):
                return item_of(Answer(key, Outcome.OK))
            url = GITHUB + url.removeprefix(self.github_url)
        if len(hops) >= MAX_REDIRECTS or any(url == target for _, target in hops):
            return item_of(Answer(key, Outcome.FAILED, "redirect loop"))
        return self.page_request(key, anchors, [*hops, [response.status, url]], again=again)

    async def page_failed(self, failure: Failure) -> AsyncIterator[Any]:
        request, failed = request_of(failure), failure_of(failure)
        key, hostname = request.cb_kwargs["key"], hostname_of(request.url)
        if failed.cause == Cause.HOST_NOT_FOUND:
            await asyncio.sleep(options.duration(self.settings, "RETRY_DELAY"))
            if await asyncio.to_thread(is_vanished, hostname):
                yield item_of(Answer(key, Outcome.GONE, f"the host {hostname} no longer exists"))
                return
        yield item_of(
            Answer(key, Outcome.FAILED, failed.reason + _where(request.cb_kwargs["hops"]))
        )


def limits(*, on_github: bool) -> dict[str, Any]:
    """How long rate limits are waited out. Without GitHub a list is hardly checked at all."""
    return {"max_rate_limits": 3, "max_wait": 330 if on_github else 30}


def failure_of(failure: Failure) -> RequestFailed:
    assert failure.value is not None
    return classify(failure.value)


def item_of(answer: Answer) -> dict[str, Any]:
    return {"answer": asdict(answer)}


def _content_type(headers: Headers) -> str:
    return (headers.get("Content-Type") or b"text/html").decode("latin-1")


def _where(hops: Hops) -> str:
    return f" at {hops[-1][1]}" if hops else ""
