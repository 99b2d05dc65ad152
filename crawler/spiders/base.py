"""What both spiders do with a page: ask for it, have it parsed, and follow its outlinks."""

import hashlib
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar, Self

import orjson
from scrapy import Item, Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.spider import iterate_spider_output

from crawler.catalog.results import Content, Kind, Outlink, unpack_outlinks
from crawler.engine.components import extension
from crawler.engine.failures import Postponed
from crawler.engine.frontier.rows import REQUEST, NewRow, Row
from crawler.engine.job import has_job
from crawler.engine.lease import PARENT, Again, Lease, leases_of
from crawler.engine.plan import JobPlan
from crawler.engine.replaced import warn_of_replaced_settings
from crawler.extensions.workers import Workers
from crawler.jobs.codec import PageCodec
from crawler.jobs.staged import Recorded, Staged, staged
from crawler.jobs.store import CatalogStore, JobEntry
from crawler.parsing.messages import ParseInput
from crawler.scope.base import Scope
from crawler.scope.outlinks import OUTLINK
from crawler.spiders import components, redirects
from crawler.spiders.arguments import added_arguments, is_users
from crawler.storage import Storage
from crawler.storage.outcomes import Outcome
from crawler.storage.raw import open_raw_store
from crawler.text.times import iso

KEPT_HEADERS = ("content-language", "content-type", "etag", "last-modified", "link", "x-robots-tag")


class CatalogSpider(Spider):
    """A spider whose pages go to the catalog. A subclass may override `start` and `parse`."""

    is_shipped = True
    arguments: ClassVar[tuple[str, ...]]
    scope: Scope
    seed_urls: list[str]
    # The arguments that make this job another job, in one spelling.
    job_arguments: dict[str, Any]
    github_url: str | None = None
    codec_class: ClassVar[type[PageCodec]] = PageCodec

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        added = added_arguments(cls, cls.arguments, kwargs)
        if not crawler.settings.frozen:
            components.install(crawler.settings, cookies=is_users(cls))
        spider = super().from_crawler(crawler, *args, **kwargs)
        vars(spider).update({name: kwargs[name] for name in cls.arguments if name in kwargs})
        spider.configure()
        spider.job_arguments |= {name: str(kwargs[name]) for name in added}
        warn_of_replaced_settings(crawler.settings, components.REPLACED_SETTINGS)
        return spider

    def configure(self) -> None:
        """Read the arguments, and set `scope`, `seed_urls` and `job_arguments`."""
        raise NotImplementedError

    @cached_property
    def codec(self) -> PageCodec:
        return self.codec_class(self.crawler, self.scope, self.recorded, self.handle_page)

    @cached_property
    def recorded(self) -> Recorded:
        return Recorded()

    def plan_job(self) -> JobPlan:
        identity = orjson.dumps([self.name, self.job_arguments], option=orjson.OPT_SORT_KEYS)
        seeds = sorted({self.job_seed(url) for url in self.seed_urls})
        digest = hashlib.sha256(b"\n".join([identity, *map(str.encode, seeds)])).hexdigest()[:12]
        storage = Storage.from_settings(self.settings)
        location = storage.job_location(f"{self.name}-{digest}", self.settings["JOBDIR"])
        self.settings.set("JOBDIR", str(storage.data_dir / location), priority="cmdline")
        arguments = {"seeds": self.seed_urls[:3], "seed_count": len(self.seed_urls)}
        entry = JobEntry(location, self.name, arguments | self.job_arguments, self.github_url)
        store = CatalogStore(storage, open_raw_store(self.settings), entry, self.recorded)
        return JobPlan(storage, location, digest, self.codec, store, self.scope.named_hosts)

    def job_seed(self, url: str) -> str:
        return url

    def seed_outlink(self, url: str) -> Outlink:
        return Outlink(url, step=0)

    async def start(self) -> AsyncIterator[Any]:
        for url in self.seed_urls:
            yield Request(url, meta={OUTLINK: self.seed_outlink(url), "verbatim_url": True})

    async def handle_page(self, response: Response, **kwargs: Any) -> AsyncIterator[Any]:
        """Every page's callback. Only a page that was really downloaded goes on to `parse`."""
        lease = self._lease_of(response)
        outputs: Any
        if staged(lease).reuses_previous:
            outputs = self._previous_requests(lease)
        elif 300 <= response.status < 400:
            outputs = redirects.follow(self, lease, response)
        else:
            outputs = await ensure_awaitable(iterate_spider_output(self.parse(response, **kwargs)))
        async for output in as_async_generator(outputs):
            yield output

    async def parse(self, response: Response, **kwargs: Any) -> AsyncIterator[Any]:
        """Yields the page's record, and a request for each of its outlinks."""
        lease = self._lease_of(response)
        if (page := staged(lease).as_page) and page.refusal:
            self.logger.error("%s can't be read as a page: %s", response.url, page.refusal)
            return
        headers = {
            name: b"\n".join(values).decode("latin-1")
            for name in KEPT_HEADERS
            if (values := response.headers.getlist(name))
        }
        as_sent = getattr(response, "gzipped_body", None)
        for output in await self.read(lease, as_sent or response.body, bool(as_sent), headers):
            yield output

    async def read(
        self, lease: Lease, body: bytes, gzipped: bool, headers: dict[str, str]
    ) -> Iterator[Any]:
        """Have a worker process parse a page. Returns its item, if it has one, and its requests."""
        page = staged(lease)
        row = page.as_page or lease.row
        parse_input = ParseInput(
            kind=Kind(row.kind),
            url=self.codec.url_of(row),
            depth=row.depth,
            fetched_at=iso(time.time()),
            body=body,
            gzipped=gzipped,
            headers=headers,
            data=row.data or {},
            max_size=self.settings.getint("DOWNLOAD_MAXSIZE"),
        )
        self.complete(parse_input)
        try:
            result = await extension(self.crawler, Workers).parse(lease, parse_input)
        except Postponed:
            lease.set_outcome(Again.POSTPONED)
            return iter(())
        content = result.content
        if result.may_pass:
            lease.set_outcome(Again.RETRY, result.reason)
            return iter(())
        lease.set_outcome(Outcome(result.outcome), result.reason)
        if not content.record:
            if content.html_sha256 or content.outlinks is not None:
                page.content = content
            return self.requests_for(lease, content.outlinks or [], content.is_list)
        self.recorded.add(lease, content)
        requests = self.requests_for(lease, self.outlinks_of(lease, content), content.is_list)
        return chain([self.item_for(content)], requests)

    def complete(self, parse_input: ParseInput) -> None:
        """Add what else a worker process must know."""

    def item_for(self, content: Content) -> Item:
        raise NotImplementedError

    def outlinks_of(self, lease: Lease, content: Content) -> list[Outlink]:
        return content.outlinks or []

    def requests_for(
        self, lease: Lease, outlinks: Iterable[Outlink], is_list: bool
    ) -> Iterator[Request]:
        row = lease.row
        for outlink in outlinks:
            if not has_job(self.crawler):
                yield from self._request_without_a_job(outlink, row)
            elif outlink.kind == Kind.OTHER:
                # Never fetched, but "why is it missing?" should have an answer.
                lease.children.append(self.scope.row_for(outlink, row.depth + 1, row.name))
            elif not self.codec.is_known(outlink, row):
                meta = {OUTLINK: outlink, PARENT: lease, "verbatim_url": True}
                yield Request(outlink.url, meta=meta)

    def respelled(self, target: NewRow, url: str) -> str:
        """The row's `url` for a redirect to the same key. A filter must not rewrite it back."""
        return url

    def key_for(self, outlink: Outlink) -> NewRow:
        """The row that a redirect's target will have."""
        return self.scope.row_for(outlink, 0, None)

    def moved(self, lease: Lease, outlink: Outlink, target: NewRow) -> Outlink | None:
        """Set the outcome of a redirect to another key. Returns the link to follow, if any."""
        lease.set_outcome(Outcome.MOVED, f"redirects to {outlink.url}")
        return outlink

    def _previous_requests(self, lease: Lease) -> Iterator[Request]:
        previous = staged(lease).previous
        assert previous
        # Only a failure leaves the old links standing; a page that is gone has none.
        if previous.outcome in (Outcome.OK, Outcome.MOVED, Outcome.FAILED):
            is_list = bool(previous.is_list) or previous.outcome == Outcome.MOVED
            yield from self.requests_for(lease, unpack_outlinks(previous.leads), is_list)

    def _lease_of(self, response: Response) -> Lease:
        """Under `scrapy parse` there is no job, and a lease is made up."""
        lease = next(iter(leases_of(response.request)), None)
        if not lease:
            depth = response.meta.get("depth", 0)
            lease = Lease(Row(0, response.url, response.url, REQUEST, "", depth), staged=Staged())
        if lease.row.kind == REQUEST:
            outlink = response.meta.get(OUTLINK) or self.seed_outlink(response.url)
            staged(lease).as_page = self.scope.row_for(outlink, lease.row.depth, lease.row.found_on)
        return lease

    def _request_without_a_job(self, outlink: Outlink, parent: Row) -> Iterator[Request]:
        row = self.scope.row_for(outlink, parent.depth + outlink.step, None)
        if not row.refusal and not self.scope.refusal(outlink.url, 1, parent):
            yield Request(self.codec.url_of(row), meta={OUTLINK: outlink, "depth": row.depth})
