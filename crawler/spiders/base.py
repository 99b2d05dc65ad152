"""What both spiders do with a page: ask for it, have it parsed, and follow its outlinks."""

from collections.abc import AsyncIterator, Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar, Self

from scrapy import Item, Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.spider import iterate_spider_output

from crawler.catalog.results import Content, Outlink
from crawler.catalog.staged import Recorded, staged
from crawler.engine.frontier.rows import NewRow, Row
from crawler.engine.lease import Lease
from crawler.engine.plan import JobPlan
from crawler.engine.replaced import warn_of_replaced_settings
from crawler.parsing.parse import ParseInput
from crawler.spiders import components, first_cookie, following, planning, reading, redirects
from crawler.spiders.arguments import added_arguments, is_users
from crawler.spiders.codec import OUTLINK, PageCodec
from crawler.spiders.scope import Scope
from crawler.storage.outcomes import Outcome


class CatalogSpider(Spider):
    """A spider whose pages go to the catalog. A subclass may override `start` and `parse`."""

    is_shipped = True
    arguments: ClassVar[tuple[str, ...]]
    codec_class: ClassVar[type[PageCodec]] = PageCodec
    keeps_cookies: ClassVar[bool] = False
    scope: Scope
    seed_urls: list[str]
    # The arguments that make this job another job, in one spelling.
    job_arguments: dict[str, Any]
    github_url: str | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        added = added_arguments(cls, cls.arguments, kwargs)
        if not crawler.settings.frozen:
            components.install(crawler, cookies=cls.keeps_cookies or is_users(cls))
        spider = super().from_crawler(crawler, *args, **kwargs)
        vars(spider).update({name: kwargs[name] for name in cls.arguments if name in kwargs})
        spider.configure()
        spider.job_arguments |= {name: str(kwargs[name]) for name in added}
        warn_of_replaced_settings(crawler.settings, components.REPLACED_SETTINGS)
        return spider

    @cached_property
    def codec(self) -> PageCodec:
        return self.codec_class(self.crawler, self.scope, self.recorded, self.handle_page)

    @cached_property
    def recorded(self) -> Recorded:
        return Recorded()

    def plan_job(self) -> JobPlan:
        return planning.plan_job(self)

    async def start(self) -> AsyncIterator[Any]:
        for url in self.seed_urls:
            yield Request(url, meta={OUTLINK: self.seed_outlink(url), "verbatim_url": True})

    async def handle_page(self, response: Response, **kwargs: Any) -> AsyncIterator[Any]:
        """Every page's callback. Only a page that was really downloaded goes on to `parse`."""
        lease = following.lease_of(self, response)
        outputs: Any
        if staged(lease).reuses_previous:
            outputs = following.previous_requests(self, lease)
        elif redirects.is_redirect(response):
            outputs = redirects.follow(self, lease, response)
        elif first_cookie.ask_again(lease, response, self.settings):
            outputs = ()
        else:
            outputs = await ensure_awaitable(iterate_spider_output(self.parse(response, **kwargs)))
        async for output in as_async_generator(outputs):
            yield output

    async def parse(self, response: Response, **kwargs: Any) -> AsyncIterator[Any]:
        """Yields the page's record, and a request for each of its outlinks."""
        lease = following.lease_of(self, response)
        if (page := staged(lease).as_page) and page.refusal:
            self.logger.error("%s can't be read as a page: %s", response.url, page.refusal)
            return
        headers = reading.readable_headers(response.headers)
        as_sent = getattr(response, "gzipped_body", None)
        for output in await self.read(lease, as_sent or response.body, bool(as_sent), headers):
            yield output

    async def read(
        self, lease: Lease, body: bytes, gzipped: bool, headers: dict[str, str]
    ) -> Iterator[Any]:
        """Have a page parsed. Returns its item, if it has one, and its requests."""
        if not (content := await reading.read_page(self, lease, body, gzipped, headers)):
            return iter(())
        if content.record:
            self.recorded.add(lease, content)
            requests = self.requests_for(lease, self.outlinks_of(lease, content), content.is_list)
            return chain([self.item_for(content)], requests)
        if content.html_sha256 or content.outlinks is not None:
            staged(lease).content = content
        return self.requests_for(lease, content.outlinks or [], content.is_list)

    # Where the two spiders differ.

    def configure(self) -> None:
        """Read the arguments, and set `scope`, `seed_urls` and `job_arguments`."""
        raise NotImplementedError

    def job_seed(self, url: str) -> str:
        return url

    def seed_outlink(self, url: str) -> Outlink:
        return Outlink(url, step=0)

    def recorded_url(self, row: Row | NewRow) -> str:
        return self.codec.url_of(row)

    def complete(self, parse_input: ParseInput) -> None:
        """Add what else a worker process must know."""

    def amend(self, lease: Lease, content: Content) -> None:
        """Act on what was read off a page, before it is recorded and its links are followed."""

    def item_for(self, content: Content) -> Item:
        raise NotImplementedError

    def outlinks_of(self, lease: Lease, content: Content) -> list[Outlink]:
        """Those of a page that is recorded."""
        return content.outlinks or []

    def requests_for(
        self, lease: Lease, outlinks: Iterable[Outlink], is_list: bool
    ) -> Iterator[Request]:
        return following.requests_for(self, lease, outlinks)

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
