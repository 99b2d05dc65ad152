"""The spiders that make an audit's requests. They have no name, so `crawl` does not offer them.

They yield the items that `audit.checks.CheckResults` gathers. A `url` here is the one that was
asked about: those on github.com are fetched from GITHUB_URL.
"""

import asyncio
import hashlib
import sys
import time
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple, Self
from urllib.parse import urldefrag

import orjson
from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Headers, Response
from scrapy.utils.asyncio import create_looping_call
from twisted.python.failure import Failure

from crawler.audit import checks, redirects
from crawler.audit.accepted import Accepted
from crawler.audit.checks import UrlCheck
from crawler.audit.git import is_markdown
from crawler.audit.links import UNREADABLE, PublishedPage
from crawler.audit.targets import Planner, urls_to_check
from crawler.config import options
from crawler.engine.failures import Cause, RequestFailed, classify, redirect_target, request_of
from crawler.engine.job import extension, register
from crawler.engine.politeness import Politeness
from crawler.engine.signals import Health, host_answered
from crawler.extract.limits import MAX_REDIRECTS
from crawler.github.api import FieldStatus
from crawler.github.lookups import Lookup, fragments_for
from crawler.middlewares.api import ApiClient, QueryFailed
from crawler.storage.outcomes import PERMANENT_REDIRECTS, Outcome
from crawler.terminal import ProgressDisplay
from crawler.text.times import spoken_duration
from crawler.urls import host_of, hostname_of, origin_of
from crawler.urls.github import GITHUB, blob_url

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
        f"{__name__}.HostTimeLimit": 60,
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
# One link that never answers takes fewer tries than this.
FAILURES_OF_A_HOST = 4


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
        for request in self._requests(self.urls):
            yield request

    def _requests(self, urls: Mapping[str, Sequence[str]]) -> Iterator[Request]:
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
        failed = _failure_of(failure)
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

    def _address_of(self, url: str) -> str:
        return self.github_url + url.removeprefix(GITHUB) if origin_of(url) == GITHUB else url

    def _page_request(self, state: UrlState) -> Request:
        address = self._address_of(state.current_url)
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
        is_html = checks.is_html(_content_type(headers))
        if "fields" in request.cb_kwargs and not (is_small or is_html):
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
        failed = _failure_of(failure)
        state = UrlState(**request.cb_kwargs["fields"])
        if failed.cause == Cause.HOST_NOT_FOUND:
            await asyncio.sleep(options.duration(self.settings, "RETRY_DELAY"))
            hostname = hostname_of(request.url)
            if await asyncio.to_thread(checks.is_vanished, hostname):
                yield state.result(Outcome.GONE, f"the host {hostname} no longer exists")
                return
        yield state.result(Outcome.FAILED, failed.reason)

    def _follow(self, response: Response, state: UrlState) -> Any:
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
        self.working_pages[origin_of(response.url)] = response.url
        check = redirects.check_redirects(state.url, state.hops)
        if check.outcome == Outcome.OK:
            fragments = (urldefrag(url).fragment for _, url in reversed(state.hops))
            fragment = next(filter(None, fragments), "")
            content_type = _content_type(response.headers)
            checks.read_page(check, state.anchors, fragment, response.body, content_type)
        test = redirects.catch_all_test(state.url, state.hops) if check.moved_to else None
        if not test:
            return _item(check)
        address, target = test
        return self._request(
            self._address_of(address),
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
        if lookup.text is not None and lookup.file and is_markdown(lookup.path):
            page = PublishedPage(lookup.repo, lookup.file, is_readme=not file, markdown=lookup.text)
            yield from self._check_page(page)
        else:
            yield self._rendering_request(repo, file)

    def source_failed(self, failure: Failure) -> Iterator[Any]:
        yield self._rendering_request(**request_of(failure).cb_kwargs)

    def _rendering_request(self, repo: str, file: str | None) -> Request:
        return Request(
            self._address_of(blob_url(repo, file) if file else f"{GITHUB}/{repo}"),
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
        yield _unread_item(request_of(failure).cb_kwargs["file"], _failure_of(failure).reason)

    def _check_page(self, published: PublishedPage) -> Iterator[Any]:
        hosts = [host_of(self.github_url)]
        page = published.read(hosts)
        yield {"page": published._asdict()}
        for file in page.sub_pages:
            yield self._source_request(page.repo, file)
        targets = Planner(page, hosts).plan().targets
        wanted = (target for target in targets if not self.accepted.skips(target.link))
        yield from self._requests(urls_to_check(wanted))


def _item(check: UrlCheck) -> dict[str, Any]:
    return {"check": asdict(check)}


def _unread_item(file: str | None, reason: str) -> dict[str, Any]:
    return {"unread": (file or "").partition("/")[2], "reason": reason}


def _failure_of(failure: Failure) -> RequestFailed:
    assert failure.value is not None
    return classify(failure.value)


def _header(headers: Headers, name: str) -> str:
    return b", ".join(headers.getlist(name)).decode(errors="replace")


def _content_type(headers: Headers) -> str:
    return _header(headers, "Content-Type") or "text/html"


class Fingerprinter:
    """Tells requests apart by their state too: links share redirects, and tries are repeated."""

    def fingerprint(self, request: Request) -> bytes:
        state = orjson.dumps([request.url, request.cb_kwargs], option=orjson.OPT_SORT_KEYS)
        return hashlib.sha256(state).digest()[:20]


class HostTimeLimit:
    """Gives up on a host that wants a pause, or fails, for longer than its requests' `max_wait`."""

    def __init__(self, crawler: Crawler, politeness: Politeness) -> None:
        self._politeness = politeness
        self._max_waits: dict[str, float] = {}
        # When each failure since the host's last answer happened.
        self._failure_times: dict[str, list[float]] = {}
        self._timer = create_looping_call(self._check_waits)
        crawler.signals.connect(self._start, signals.spider_opened)
        crawler.signals.connect(self._timer.stop, signals.spider_closed)
        crawler.signals.connect(self._count_failures, host_answered)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler, extension(crawler, Politeness))

    def process_request(self, request: Request) -> None:
        if "max_wait" in request.meta:
            self._max_waits[origin_of(request.url)] = request.meta["max_wait"]

    def _start(self) -> None:
        self._timer.start(1)

    def _check_waits(self) -> None:
        for origin, max_wait in self._max_waits.items():
            wait = self._politeness.host(origin).wait
            if wait > max_wait:
                reason = f"the host wants a pause of {spoken_duration(wait)}"
                self._politeness.abandon(origin, RequestFailed(reason))

    def _count_failures(self, request: Request, health: Health) -> None:
        if "max_wait" not in request.meta:
            return
        origin = origin_of(request.url)
        if health in (Health.GOOD, Health.NEUTRAL):
            self._failure_times.pop(origin, None)
            return
        times = self._failure_times.setdefault(origin, [])
        times.append(time.monotonic())
        if len(times) >= FAILURES_OF_A_HOST and times[-1] - times[0] > request.meta["max_wait"]:
            trouble = "rate limits" if health == Health.LIMITED else "timeouts or errors"
            reason = f"the host gave {len(times)} {trouble} in a row"
            self._politeness.abandon(origin, RequestFailed(reason))
