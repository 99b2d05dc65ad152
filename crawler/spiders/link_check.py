"""The spider that makes an audit's requests. It has no name, so `crawl` does not offer it.

It yields the items that `audit.checks.CheckResults` gathers. A `url` here is the one that was asked
about, and an `address` is where that is fetched from: for github.com, GITHUB_URL.
"""

import asyncio
import hashlib
import sys
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple, Self
from urllib.parse import urldefrag

import orjson
from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Headers, Response
from twisted.python.failure import Failure

from crawler.audit import checks, redirects
from crawler.audit.checks import UrlCheck
from crawler.config import options
from crawler.engine.failures import Cause, RequestFailed, classify, redirect_target, request_of
from crawler.engine.job import register
from crawler.extract.limits import MAX_REDIRECTS
from crawler.github.api import FieldStatus
from crawler.middlewares.api import ApiClient, QueryFailed
from crawler.middlewares.status import HTML, content_type
from crawler.storage.outcomes import PERMANENT_REDIRECTS, Outcome
from crawler.terminal import ProgressDisplay
from crawler.urls import hostname_of, origin_of
from crawler.urls.github import GITHUB

SETTINGS = {
    "REQUEST_FINGERPRINTER_CLASS": f"{__name__}.Fingerprinter",
    "ADAPTIVE_THROTTLE_MAX_DELAY": 4,
    "DOWNLOAD_TIMEOUT": 20,
    "HTTPERROR_ALLOW_ALL": True,
    "OUTAGE_KEEPS_QUEUE": False,
    "OUTAGE_TIMEOUT": "20s",
    "REFERRER_POLICY": "no-referrer",
    "COOKIES_ENABLED": False,
    "RETRY_GIVE_UP_LOG_LEVEL": "DEBUG",
    "URLLENGTH_LIMIT": 0,
    "METAREFRESH_ENABLED": False,
}
COMPONENTS: dict[str, dict[str, int | None]] = {
    "DOWNLOADER_MIDDLEWARES": {
        "crawler.middlewares.time_limit.HostTimeLimit": 60,
        "crawler.middlewares.api.ApiMiddleware": 570,
    },
    "EXTENSIONS": {"crawler.extensions.job_log.JobLog": None},
}
# How long a host's rate limits are waited out. Without GitHub a list is hardly checked at all.
SITE_LIMITS = {"max_rate_limits": 3, "max_wait": 30}
GITHUB_LIMITS = {"max_rate_limits": 3, "max_wait": 330}
MISSING = (404, 410)
REDIRECTS = (*PERMANENT_REDIRECTS, 302, 303, 307)
# A body this small is read, which keeps the connection open for the next link.
SMALL_BODY_BYTES = 100_000


class UrlState(NamedTuple):
    """How far the check of one URL has come. It travels in a request's `cb_kwargs`."""

    url: str
    anchors: Sequence[str] = ()
    hops: redirects.Hops = ()
    # Whether it gave a 404 before, and whether that is known not to be its host's fault.
    was_missing: bool = False
    host_works: bool = False

    @property
    def current_url(self) -> str:
        return urldefrag(self.hops[-1][1]).url if self.hops else self.url

    def result(self, outcome: Outcome, reason: str) -> dict[str, Any]:
        place = f" at {self.current_url}" if self.hops else ""
        return _item(UrlCheck(self.url, outcome, reason + place))


class LinkCheckSpider(Spider):
    """Checks `urls` and their anchors: by GitHub's API where it can tell, or else by page."""

    urls: Mapping[str, Sequence[str]] = {}
    # The URL of the site whose links these are. The user named its host.
    site: str | None = None
    github_url: str
    github_api: ApiClient | None = None
    # By origin, the address of a page that has worked in this run.
    working_pages: dict[str, str]
    # How many URLs this run has queued, and how many it has checked.
    url_count = 0
    checked_count = 0
    display: ProgressDisplay

    @classmethod
    def from_crawler(
        cls, crawler: Crawler, *args: Any, token: str | None = None, **kwargs: Any
    ) -> Self:
        settings = crawler.settings
        settings.setdict(SETTINGS, priority="spider")
        register(settings, COMPONENTS)
        spider = super().from_crawler(crawler, *args, name="audit", **kwargs)
        spider.github_url = options.base_url(settings, "GITHUB_URL")
        spider.working_pages = {spider.github_url: f"{spider.github_url}/robots.txt"}
        if token:
            spider.github_api = ApiClient(settings, token, largest_batch=100, required=False)
        crawler.signals.connect(spider.skip_large_body, signals.headers_received)
        if sys.stderr.isatty() and settings.getbool("LOG_ENABLED"):
            spider.display = ProgressDisplay()
            crawler.signals.connect(spider.show_progress, signals.item_scraped)
            crawler.signals.connect(spider.display.close, signals.spider_closed)
        return spider

    def show_progress(self, item: dict[str, Any]) -> None:
        self.checked_count += "check" in item
        line = f"Checked {self.checked_count:,} of {self.url_count:,} URLs"
        self.display.update(self.checked_count, self.url_count, line)

    async def start(self) -> AsyncIterator[Any]:
        for request in self.requests_for(self.urls):
            yield request

    def requests_for(self, urls: Mapping[str, Sequence[str]]) -> Iterator[Request]:
        """Yield the first requests of the checks of these URLs and their anchors."""
        self.url_count += len(urls)
        for_api = []
        for url, anchors in urls.items():
            if self.github_api and not anchors and checks.api_field(url):
                for_api.append(url)
            else:
                yield self._page_request(UrlState(url, anchors))
        yield from self._query(for_api)

    # GitHub's API

    def _query(self, urls: list[str], *, again: bool = False) -> Iterator[Request]:
        """Ask about one batch of `urls`. Its callback asks about the rest, at the size by then."""
        if not urls:
            return
        assert self.github_api
        size = self.github_api.batch.size
        yield self.github_api.query(
            [checks.api_field(url) or "" for url in urls[:size]],
            callback=self.parse_query,
            errback=self.query_failed,
            cb_kwargs={"batch": urls[:size], "rest": urls[size:], "again": again},
            meta=GITHUB_LIMITS,
        )

    def parse_query(
        self, response: Response, batch: list[str], rest: list[str], again: bool
    ) -> Iterator[Any]:
        assert self.github_api
        unanswered = []
        missing_once = []
        for url, result in zip(batch, self.github_api.results(response), strict=True):
            check = checks.read_api_node(url, result.node)
            if result.status is FieldStatus.UNANSWERED and len(batch) > 1:
                unanswered.append(url)
            elif result.status is FieldStatus.UNANSWERED:
                yield from self._use_pages([url], result.message)
            elif not check:
                # If the API and a page both deny a repository, that is no outage.
                is_missing = result.status is FieldStatus.MISSING
                yield self._page_request(UrlState(url, host_works=is_missing))
            elif check.outcome == Outcome.GONE and not again:
                missing_once.append(url)
            else:
                yield _item(check)
        self.github_api.batch.update(asked=len(batch), answered=len(batch) - len(unanswered))
        yield from self._query(unanswered + rest, again=again)
        yield from self._query(missing_once, again=True)

    def query_failed(self, failure: Failure) -> Iterator[Any]:
        failed = failure_of(failure)
        state = request_of(failure).cb_kwargs
        batch = state["batch"]
        if not isinstance(failed, QueryFailed):
            yield from self._use_pages(batch + state["rest"], failed.reason)
        elif len(batch) > 1:
            yield from self._query(batch + state["rest"], again=state["again"])
        else:
            yield from self._use_pages(batch, failed.reason)
            yield from self._query(state["rest"], again=state["again"])

    def _use_pages(self, urls: list[str], reason: str) -> Iterator[Any]:
        reason = reason.removesuffix(".")
        yield {"warning": f"GitHub's API did not answer, so its pages were asked for: {reason}."}
        for url in urls:
            yield self._page_request(UrlState(url))

    # Pages

    def address_of(self, url: str) -> str:
        return self.github_url + url.removeprefix(GITHUB) if origin_of(url) == GITHUB else url

    def _page_request(self, state: UrlState) -> Request:
        address = self.address_of(state.current_url)
        return self._request(address, state, self.parse_page, self.page_failed)

    def _request(
        self, address: str, state: UrlState, callback: Any, errback: Any, **others: Any
    ) -> Request:
        on_github = origin_of(address) == self.github_url
        is_trusted = on_github or hostname_of(address) == hostname_of(self.site or "")
        limits = GITHUB_LIMITS if on_github else SITE_LIMITS
        return Request(
            address,
            callback=callback,
            errback=errback,
            cb_kwargs={"fields": state._asdict(), **others},
            meta={**limits, "dont_redirect": True, "untrusted": not is_trusted},
            # A second try waits for the host's other links, which gives a hiccup time to pass.
            priority=-1 if state.was_missing else 0,
        )

    def skip_large_body(self, headers: Headers, body_length: object, request: Request) -> None:
        """Stop a large download that is not HTML, so that a video costs no more than a page."""
        is_small = isinstance(body_length, int) and 0 <= body_length <= SMALL_BODY_BYTES
        if "fields" in request.cb_kwargs and not (is_small or _is_html(headers)):
            raise StopDownload(fail=False)

    async def parse_page(self, response: Response, fields: dict[str, Any]) -> AsyncIterator[Any]:
        state = UrlState(**fields)
        status = response.status
        if status in REDIRECTS:
            yield self._follow(response, state)
        elif 200 <= status < 300:
            yield self._found(response, state)
        # On GitHub 451 is a takedown. Elsewhere it may be meant only for our country.
        elif status in MISSING or (status == 451 and checks.is_repo_home(state.url)):
            if not state.was_missing:
                await asyncio.sleep(options.duration(self.settings, "RETRY_DELAY"))
            yield self._missing(response, state)
        else:
            yield state.result(Outcome.FAILED, f"HTTP {status}")

    async def page_failed(self, failure: Failure) -> AsyncIterator[Any]:
        request = request_of(failure)
        failed = failure_of(failure)
        state = UrlState(**request.cb_kwargs["fields"])
        if failed.cause == Cause.HOST_NOT_FOUND:
            await asyncio.sleep(options.duration(self.settings, "RETRY_DELAY"))
            hostname = hostname_of(request.url)
            if await asyncio.to_thread(checks.is_vanished, hostname):
                yield state.result(Outcome.GONE, f"the host {hostname} no longer exists")
                return
        yield state.result(Outcome.FAILED, failed.reason)

    def _follow(self, response: Response, state: UrlState) -> Any:
        """Return the request for a redirect's target, or the result if there is none to make."""
        target = redirect_target(response)
        if not target:
            return state.result(Outcome.FAILED, "a redirect to no web address")
        if origin_of(target) == self.github_url and origin_of(state.url) == GITHUB:
            # GitHub sends a folder's link on to a page that its robots.txt forbids.
            asked = response.url.lower()
            if "/blob/" in asked and target.lower() == asked.replace("/blob/", "/tree/", 1):
                return _item(UrlCheck(state.url, Outcome.OK))
            target = GITHUB + target.removeprefix(self.github_url)
        _, mark, fragment = _header(response.headers, "Location").partition("#")
        target += mark + fragment
        if len(state.hops) >= MAX_REDIRECTS or any(target == url for _, url in state.hops):
            return _item(UrlCheck(state.url, Outcome.FAILED, "redirect loop"))
        # A redirect that depends on the reader's language is as good as temporary.
        is_by_language = "accept-language" in _header(response.headers, "Vary").lower()
        hop = (302 if is_by_language else response.status, target)
        return self._page_request(state._replace(hops=[*state.hops, hop]))

    def _found(self, response: Response, state: UrlState) -> Any:
        """Return the result for a page that works, or the request that tests its move first."""
        self.working_pages[origin_of(response.url)] = response.url
        check = redirects.check_redirects(state.url, state.hops)
        if check.outcome == Outcome.OK and _is_html(response.headers):
            fragments = (urldefrag(url).fragment for _, url in reversed(state.hops))
            fragment = next(filter(None, fragments), "")
            type_header = _header(response.headers, "Content-Type")
            checks.read_page(check, state.anchors, fragment, response.body, type_header)
        sibling = redirects.made_up_sibling(state.url, state.hops) if check.moved_to else None
        if not sibling:
            return _item(check)
        made_up_url, target = sibling
        return self._request(
            self.address_of(made_up_url),
            state,
            self.parse_made_up_page,
            self.made_up_page_failed,
            check=asdict(check),
            target=target,
        )

    def parse_made_up_page(
        self, response: Response, fields: dict[str, Any], check: dict[str, Any], target: str
    ) -> Iterator[Any]:
        """Believe a move, unless a page that can't exist is sent to the same place."""
        if redirects.without_query(redirect_target(response) or "") == target:
            reason = f"redirects to {target}, as any missing page there does"
            yield _item(UrlCheck(fields["url"], Outcome.FAILED, reason))
        else:
            yield {"check": check}

    def made_up_page_failed(self, failure: Failure) -> Iterator[Any]:
        yield {"check": request_of(failure).cb_kwargs["check"]}

    def _missing(self, response: Response, state: UrlState) -> Any:
        """Call a page gone if it is missing twice, and a page known to work answers in between."""
        working_page = self.working_pages.get(origin_of(response.url))
        if working_page and not state.host_works:
            state = state._replace(was_missing=True)
            return self._request(
                working_page, state, self.parse_working_page, self.working_page_failed
            )
        if state.was_missing:
            return state.result(Outcome.GONE, f"HTTP {response.status}")
        return self._page_request(state._replace(was_missing=True))

    def parse_working_page(self, response: Response, fields: dict[str, Any]) -> Iterator[Any]:
        state = UrlState(**fields)
        if response.status in MISSING:
            reason = f"HTTP {response.status}, but so is a page that is known to work"
            yield _item(UrlCheck(state.url, Outcome.FAILED, reason))
        else:
            yield self._page_request(state._replace(host_works=True))

    def working_page_failed(self, failure: Failure) -> Iterator[Any]:
        state = UrlState(**request_of(failure).cb_kwargs["fields"])
        yield self._page_request(state._replace(host_works=True))


def _item(check: UrlCheck) -> dict[str, Any]:
    return {"check": asdict(check)}


def failure_of(failure: Failure) -> RequestFailed:
    assert failure.value is not None
    return classify(failure.value)


def _header(headers: Headers, name: str) -> str:
    return b", ".join(headers.getlist(name)).decode(errors="replace")


def _is_html(headers: Headers) -> bool:
    media_type, _ = content_type(headers)
    return media_type in HTML or not media_type


class Fingerprinter:
    """Tells requests apart by their state too: links share redirects, and tries are repeated."""

    def fingerprint(self, request: Request) -> bytes:
        state = orjson.dumps([request.url, request.cb_kwargs], option=orjson.OPT_SORT_KEYS)
        return hashlib.sha256(state).digest()[:20]
