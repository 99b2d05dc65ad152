"""Any site, or set of sites."""

import inspect
from typing import Any

from scrapy import signals as scrapy_signals

from crawler.catalog.results import Content, Kind, Outlink
from crawler.catalog.staged import NOT_RECORDED
from crawler.catalog.store import CatalogStore
from crawler.config import options
from crawler.engine import signals
from crawler.engine.frontier.rows import NewRow, Row
from crawler.engine.job import Job, has_job
from crawler.engine.lease import Lease
from crawler.errors import BadUsage
from crawler.filters import FilterChain, Patterns, drop_fragment, drop_session_ids
from crawler.items import PageItem
from crawler.middlewares.credentials import Credentials
from crawler.spiders import rendering
from crawler.spiders.arguments import as_list
from crawler.spiders.base import CatalogSpider
from crawler.spiders.scope import SiteScope
from crawler.spiders.site_arguments import read_domains, read_filters, read_site_seeds
from crawler.spiders.sitemaps import SiteCodec, sitemap_requests
from crawler.storage.outcomes import Outcome
from crawler.urls.hash_routes import drop_anchor
from crawler.urls.sitemaps import is_named_like_a_sitemap

PATTERNS = ("include", "exclude", "record", "dont_record")


class SiteSpider(CatalogSpider):
    """Follows links and sitemaps from its seeds, and records every page."""

    name = "site"
    is_shipped = keeps_cookies = True
    codec_class = SiteCodec
    arguments = ("seeds", "seeds_file", "domains", *PATTERNS, "filters", "render")
    scope: SiteScope

    def configure(self) -> None:
        settings = self.settings
        given = {name: self._argument(name) for name in self.arguments}
        seeds = self.start_urls or None if given["seeds"] is None else given["seeds"]
        render = rendering.set_up(self)
        self.seed_credentials = Credentials()
        seed_urls = read_site_seeds(seeds, given["seeds_file"], self.seed_credentials)
        self.seed_urls = list(
            dict.fromkeys(map(drop_anchor if render else drop_fragment, seed_urls))
        )
        has_own_start = type(self).start is not CatalogSpider.start
        if not self.seed_urls and not has_own_start and has_job(self.crawler):
            raise BadUsage("site needs seeds: add -a seeds=URL or -a seeds_file=FILE.")
        named = given["domains"] or getattr(self, "allowed_domains", given["domains"])
        domains = read_domains(named, settings)
        self.scope = SiteScope(
            self.seed_urls,
            domains,
            options.hosts(settings, "BLOCKED_DOMAINS"),
            settings.getint("URLLENGTH_LIMIT"),
        )
        include, exclude, record, dont_record = (as_list(given[name]) for name in PATTERNS)
        filters = read_filters(given["filters"], settings)
        filters = rendering.keeping_routes(filters) if render else filters
        self.url_filters = FilterChain(filters, include, exclude)
        self._to_record = Patterns(record, dont_record, names=("record", "dont_record"))
        self.job_arguments = {"domains": domains, "include": include, "exclude": exclude}
        # These count only when given, so that a job from before they existed is still found.
        newer = {"record": record, "dont_record": dont_record, **render}
        self.job_arguments |= {name: value for name, value in newer.items() if value}
        if has_job(self.crawler):
            self.crawler.signals.connect(self._queue_sitemaps, signals.sitemaps_named)
            self.crawler.signals.connect(self._restore_scope, scrapy_signals.spider_opened)

    def _argument(self, name: str) -> Any:
        """A subclass may have a method of the same name, such as `record`."""
        value = getattr(self, name, None)
        return None if inspect.ismethod(value) else value

    def _restore_scope(self) -> None:
        if (job := self.crawler.get_extension(Job)) and isinstance(job.plan.store, CatalogStore):
            for slot in job.plan.store.seed_slots:
                self.scope.add_host_of(slot)

    def _queue_sitemaps(self, origin: str, urls: list[str]) -> None:
        # A sitemap's pages are at depth 2.
        is_worth_asking = urls or self.settings.getint("DEPTH_LIMIT") != 1
        # A site that we merely roamed into is not crawled whole.
        if is_worth_asking and self.scope.is_named(origin):
            for request in sitemap_requests(self.scope, origin, urls):
                self.crawler.engine.crawl(request)

    def key_for(self, outlink: Outlink) -> NewRow:
        is_page = outlink.kind == Kind.PAGE
        url = self.url_filters.apply(outlink.url).url if is_page else outlink.url
        return super().key_for(outlink._replace(url=url))

    def moved(self, lease: Lease, outlink: Outlink, target: NewRow) -> Outlink | None:
        # A seed is known for a sitemap by its body, but as one it may move to any host.
        leaves = not lease.row.depth and not self.scope.is_named(outlink.url)
        if leaves and all(map(is_named_like_a_sitemap, (lease.row.url, outlink.url))):
            outlink = outlink._replace(kind=Kind.SITEMAP)
        return super().moved(lease, outlink, target)

    def recorded_url(self, row: Row | NewRow) -> str:
        """A site that takes no cookies may have redirected to the same page with a session id."""
        return row.url if row.url == row.key else drop_session_ids(row.url)

    def amend(self, lease: Lease, content: Content) -> None:
        if lease.row.kind == Kind.SITEMAP and not lease.row.depth and content.outlinks is not None:
            pages = [each.url for each in content.outlinks if each.kind != Kind.SITEMAP]
            self.scope.add_site_listed_by_seed(pages)
            if not content.outlinks and not lease.row.found_on:
                lease.set_outcome(Outcome.FAILED, "a sitemap that lists nothing")
        if content.record and self._to_record.rejection(content.url):
            lease.set_outcome(Outcome.OK, NOT_RECORDED)
            # Always read in full, so that a crawl that does record it can't take it as done.
            content.record, content.headers, content.is_list = None, {}, True

    def item_for(self, content: Content) -> PageItem:
        return PageItem(content.record or {})
