"""What both spiders do with a page: have it parsed, yield its record, and follow its links."""

import hashlib
import re
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar, Self

import orjson
from scrapy import Item, Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Headers, Response
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.spider import iterate_spider_output

from crawler.catalog.documents import document_rules
from crawler.catalog.results import VIA, Content, Kind, Outlink, unpack_outlinks
from crawler.catalog.staged import Staged, staged
from crawler.catalog.store import CatalogStore, JobEntry
from crawler.config import options
from crawler.config.checks import warn_of_replaced_settings
from crawler.engine import signals
from crawler.engine.failures import Changed, Moved, RequestFailed, TemporaryFailure
from crawler.engine.frontier import REQUEST, Row
from crawler.engine.job import Job, JobPlan, extension, has_job
from crawler.engine.lease import PARENT, Lease, LeaseOutcome, leases_of
from crawler.extensions.workers import Workers
from crawler.extract.limits import MAX_REDIRECTS
from crawler.filters import FilterChain
from crawler.middlewares.scope import ScopeMiddleware
from crawler.middlewares.status import SITEMAP_FLAG, is_redirect, redirect_url
from crawler.parsing.parse import RENDERED, ParseInput, ParseResult
from crawler.parsing.parser import processor_versions
from crawler.pipelines.catalog import CatalogPipeline
from crawler.pipelines.raw_html import RawHtmlPipeline
from crawler.spiders.codec import OUTLINK, PageCodec
from crawler.spiders.configuration import (
    REPLACED_SETTINGS,
    add_components,
    added_arguments,
    is_enabled,
    is_users,
)
from crawler.spiders.scope import Scope
from crawler.storage import Storage
from crawler.storage.outcomes import PERMANENT_REDIRECTS, Outcome
from crawler.storage.raw import open_raw_store
from crawler.text.times import iso
from crawler.urls import origin_of

SHOWN_SEEDS = 3
STORED_HEADERS = (
    "content-language",
    "content-type",
    "etag",
    "last-modified",
    "link",
    "x-robots-tag",
    RENDERED,
)
_SECRET_HEADER = re.compile(r"cookie|authorization|authentication|token$|api-?key|session-?id")


class CatalogSpider(Spider):
    """A spider whose pages go to the catalog. A user's subclass may override `start` and `parse`.

    Our two spiders fill in the first four methods. `awesome_lists` extends two more.
    """

    # Set by each class of ours, to tell it from a user's subclass.
    is_shipped = True
    arguments: ClassVar[tuple[str, ...]]
    codec_class: ClassVar[type[PageCodec]] = PageCodec
    keeps_cookies: ClassVar[bool] = False

    scope: Scope
    seed_urls: list[str]
    # The seeds and the arguments that make this job another job, in one spelling.
    job_seeds: list[str]
    job_arguments: dict[str, Any]
    url_filters: FilterChain | None = None
    github_url: str | None = None

    def configure(self) -> None:
        """Read the arguments, and set the attributes above."""
        raise NotImplementedError

    def item_for(self, content: Content) -> Item:
        """Return the item of a page that has a record."""
        raise NotImplementedError

    def amend_result(self, lease: Lease, result: ParseResult) -> list[Outlink]:
        """Amend a worker's result before it is recorded, and return the links to follow."""
        return result.content.outlinks or []

    def redirect_to(self, lease: Lease, outlink: Outlink) -> tuple[Outlink, str]:
        """Return the link to follow for a redirect to another page, and the reason to record."""
        return outlink, f"redirects to {outlink.url}"

    # Before the crawl

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        added = added_arguments(cls, cls.arguments, kwargs)
        if not crawler.settings.frozen:
            add_components(crawler.settings, cookies=cls.keeps_cookies or is_users(cls))
        spider = super().from_crawler(crawler, *args, **kwargs)
        # A subclass's `__init__` may not have passed them on.
        vars(spider).update({name: kwargs[name] for name in cls.arguments if name in kwargs})
        spider.configure()
        spider.job_arguments |= {name: str(kwargs[name]) for name in added}
        warn_of_replaced_settings(crawler.settings, REPLACED_SETTINGS)
        return spider

    def plan_job(self) -> JobPlan:
        """Tell the engine which job the arguments name, and where it and its catalog are kept."""
        settings = self.settings
        digest = self._job_digest()
        storage = Storage.from_settings(settings)
        location = storage.job_location(f"{self.name}-{digest}", settings["JOBDIR"])
        settings.set("JOBDIR", str(storage.data_dir / location), priority="cmdline")
        seeds = {"seeds": self.seed_urls[:SHOWN_SEEDS], "seed_count": len(self.seed_urls)}
        store = CatalogStore(
            storage,
            open_raw_store(settings),
            JobEntry(location, self.name, seeds | self.job_arguments, self.github_url),
            document_rules=document_rules(settings),
            keeps_raw_pages=self._keeps_raw_pages,
            keeps_records=is_enabled(settings, "ITEM_PIPELINES", CatalogPipeline),
            confirm_loss_after=options.duration(settings, "CONFIRM_LOSS_AFTER"),
            processors=processor_versions(options.functions(settings, "PAGE_PROCESSORS")),
        )
        has_scope = is_enabled(settings, "SPIDER_MIDDLEWARES", ScopeMiddleware)
        return JobPlan(
            storage,
            location,
            digest,
            codec=self.codec,
            store=store,
            trusted_hosts=self.scope.named_hosts,
            depth_limit=settings.getint("DEPTH_LIMIT") if has_scope else 0,
            has_room=lambda *state: self._workers.has_room(*state),
        )

    def _job_digest(self) -> str:
        """Return the name of the job. A paused one is found by it, so it must never change."""
        identity = orjson.dumps([self.name, self.job_arguments], option=orjson.OPT_SORT_KEYS)
        seeds = [seed.encode() for seed in sorted(set(self.job_seeds))]
        return hashlib.sha256(b"\n".join([identity, *seeds])).hexdigest()[:12]

    @cached_property
    def codec(self) -> PageCodec:
        return self.codec_class(self.crawler, self.scope, self.handle_page)

    @cached_property
    def _workers(self) -> Workers:
        return extension(self.crawler, Workers)

    @cached_property
    def _keeps_raw_pages(self) -> bool:
        return is_enabled(self.settings, "ITEM_PIPELINES", RawHtmlPipeline)

    # Callbacks

    async def start(self) -> AsyncIterator[Any]:
        for url in self.seed_urls:
            yield Request(url, meta={"verbatim_url": True})

    async def handle_page(self, response: Response, **kwargs: Any) -> AsyncIterator[Any]:
        """Every page's callback. Only a page that was really downloaded goes on to `parse`."""
        lease = self._lease_of(response)
        if SITEMAP_FLAG in response.flags:
            yield LeaseOutcome(Outcome.OK, row=lease.row._replace(kind=Kind.SITEMAP))
        outputs: Any
        if staged(lease).reuses_previous:
            outputs = self._follow_stored_links(lease)
        elif is_redirect(response):
            outputs = self._follow_redirect(lease, response)
        else:
            outputs = await ensure_awaitable(iterate_spider_output(self.parse(response, **kwargs)))
        async for output in as_async_generator(outputs):
            yield output

    async def parse(self, response: Response, **kwargs: Any) -> AsyncIterator[Any]:
        """Yield the page's record, and a request for each of its links."""
        lease = self._lease_of(response)
        as_page = staged(lease).as_page
        if as_page and as_page.refusal:
            self.logger.error("%s can't be read as a page: %s", response.url, as_page.refusal)
            return
        headers = _readable_headers(response.headers)
        gzipped = getattr(response, "gzipped_body", None)
        for output in await self.read(lease, response.body, headers, gzipped):
            yield output

    async def read(
        self, lease: Lease, body: bytes, headers: dict[str, str], gzipped: bytes | None = None
    ) -> Iterator[Any]:
        """Have a worker process parse a page. Returns its item, if any, and its requests.

        `gzipped` is the body as it was sent, if that can be stored. Raises `Postponed` or
        `TemporaryFailure` if the page is to be fetched again.
        """
        page = staged(lease)
        row = page.as_page or lease.row
        parse_input = ParseInput(
            kind=Kind(row.kind),
            url=self.scope.record_url(row),
            depth=row.depth,
            fetched_at=iso(time.time()),
            # The gzip is a fifth of the size, and all workers wait for this process to send it.
            body=gzipped or body,
            gzipped=bool(gzipped),
            headers=headers,
            data=row.data or {},
        )
        needs_gzip = self._keeps_raw_pages and not gzipped
        result = await self._workers.parse(parse_input, keep_raw=needs_gzip)
        if result.may_pass:
            raise TemporaryFailure(str(result.reason))
        content = result.content
        page.parsed = content
        page.gzipped = gzipped or result.gzipped
        content.headers = {
            name: headers[name] for name in STORED_HEADERS if name in content.headers
        }
        self.crawler.signals.send_catch_log(
            signals.page_parsed, lease=lease, parse_input=parse_input, result=result
        )
        outlinks = self.amend_result(lease, result)
        page.outcome = LeaseOutcome(result.outcome, result.reason)
        requests = self.requests_for(lease, outlinks, content.is_list)
        if content.record:
            self.codec.records.add(lease)
            return chain([self.item_for(content)], requests)
        # With no item, no pipeline will stage it.
        if content.html_sha256 or content.outlinks is not None:
            page.content = content
        return requests

    def _lease_of(self, response: Response) -> Lease:
        """Return a response's lease, and note which page an ordinary request stands for."""
        leases = leases_of(response.request)
        if leases:
            lease = leases[0]
        else:
            # `scrapy parse` has no job.
            depth = response.meta.get("depth", 0)
            lease = Lease(Row(0, response.url, response.url, REQUEST, "", depth), staged=Staged())
        if lease.row.kind == REQUEST:
            outlink = response.meta.get(OUTLINK) or Outlink(response.url)
            staged(lease).as_page = self.scope.row_for(outlink, lease.row.depth, lease.row.found_on)
        return lease

    # Links

    def requests_for(
        self, lease: Lease, outlinks: Iterable[Outlink], is_list: bool
    ) -> Iterator[Request]:
        """Yield a request for each link that the frontier may not know yet."""
        row = lease.row
        if not has_job(self.crawler):
            yield from self._requests_without_a_job(row, outlinks)
            return
        job = extension(self.crawler, Job)
        meta = {PARENT: lease, **self._link_meta}
        for outlink in outlinks:
            if outlink.kind == Kind.OTHER:
                # It is never fetched, but "why is it missing?" should have an answer.
                skipped = self.scope.row_for(outlink, row.depth + outlink.step, row.name)
                job.add(skipped, lease)
            elif not self.codec.is_known(outlink, row):
                yield Request(outlink.url, meta={OUTLINK: outlink, **meta})

    @cached_property
    def _link_meta(self) -> dict[str, Any]:
        """The meta of every link's request. It has a Referer only if the user has set one up."""
        if any(map(self.settings.getpriority, ("REFERER_ENABLED", "REFERRER_POLICY"))):
            return {"verbatim_url": True}
        # A Referer would have to be stored with every queued link.
        return {"verbatim_url": True, "referrer_policy": "no-referrer"}

    def _requests_without_a_job(
        self, parent: Row, outlinks: Iterable[Outlink]
    ) -> Iterator[Request]:
        for outlink in outlinks:
            row = self.scope.row_for(outlink, parent.depth + outlink.step, None)
            if not row.refusal and not self.scope.refusal(outlink.url, 1, parent):
                meta = {OUTLINK: outlink, "depth": row.depth}
                yield Request(self.scope.download_url(row), meta=meta)

    def _follow_stored_links(self, lease: Lease) -> Iterator[Request]:
        """Yield requests for the links that a page had at its last visit."""
        previous = staged(lease).previous
        assert previous
        # A failure leaves the old links standing, but a page that is gone has none.
        if previous.outcome in (Outcome.OK, Outcome.MOVED, Outcome.FAILED):
            is_list = bool(previous.is_list) or previous.outcome == Outcome.MOVED
            yield from self.requests_for(lease, unpack_outlinks(previous.leads), is_list)

    def _follow_redirect(self, lease: Lease, response: Response) -> Iterator[Request]:
        """Yield the target as a link, so that scope, robots.txt and the seen set apply to it."""
        row = lease.row
        outlink = _redirect_link(row, response)
        if self._key_of(outlink) == row.key:
            # Another spelling of the same page, which a filter must not rewrite back.
            url = self.scope.row_for(outlink, row.depth, None).url
            data = (row.data or {}) | {"hops": (outlink.data or {})["hops"]}
            raise Changed(f"redirects to {outlink.url}", row=row._replace(url=url, data=data))
        onward, reason = self.redirect_to(lease, outlink)
        staged(lease).content = Content(response.url, iso(time.time()), outlinks=[onward])
        is_same_origin = origin_of(outlink.url) == origin_of(response.url)
        for request in self.requests_for(lease, [onward], is_list=True):
            yield self.codec.carry_over(row, request, is_same_origin=is_same_origin)
        raise Moved(reason, response.status)

    def _key_of(self, outlink: Outlink) -> str:
        if self.url_filters and outlink.kind == Kind.PAGE:
            outlink = outlink._replace(url=self.url_filters.apply(outlink.url).url)
        return self.scope.row_for(outlink, 0, None).key


def _redirect_link(row: Row, response: Response) -> Outlink:
    """Return a redirect's target with the chain so far. Raises `RequestFailed` for a bad one."""
    url = redirect_url(response)
    if not url:
        raise RequestFailed(f"HTTP {response.status} to no http(s) URL")
    # Set only when rendering. A browser keeps its fragment through a redirect.
    url += response.meta.get("hash_route", "")
    data = dict(row.data or {})
    data["hops"] = data.get("hops", 0) + 1
    # With the cookie, the same URL may answer differently.
    is_loop = url == response.url and "Set-Cookie" not in response.headers
    if is_loop or data["hops"] > MAX_REDIRECTS:
        raise RequestFailed("redirect loop" if url == response.url else "too many redirects")
    # From a temporary redirect on, a chain notes its keys, since it may come back to one.
    if row.kind == Kind.PAGE and (VIA in data or response.status not in PERMANENT_REDIRECTS):
        data[VIA] = [*data.get(VIA, ()), row.key]
    return Outlink(url, Kind(row.kind), step=0, data=data, lastmod=row.lastmod)


def _readable_headers(headers: Headers) -> dict[str, str]:
    """Return headers by lower-case name, a value a line, less cookies and credentials."""
    readable = {}
    for raw_name, values in headers.items():
        name = raw_name.decode("latin-1").lower()
        if values and not _SECRET_HEADER.search(name):
            readable[name] = b"\n".join(values).decode("latin-1")
    return readable
