"""Any site, or set of sites."""

import re

from scrapy import Request
from scrapy import signals as scrapy_signals

from crawler.catalog.results import Content, Kind, Outlink
from crawler.config import options
from crawler.engine import signals
from crawler.engine.frontier.rows import NewRow
from crawler.engine.job import Job, has_job
from crawler.engine.lease import Lease
from crawler.errors import BadUsage
from crawler.extract.limits import MAX_SITEMAP_BYTES
from crawler.items import PageItem
from crawler.jobs.codec import PageCodec
from crawler.jobs.store import CatalogStore
from crawler.scope.filter_chain import FilterChain
from crawler.scope.outlinks import OUTLINK
from crawler.scope.site import SiteScope
from crawler.seeds import read_seeds
from crawler.spiders.arguments import as_list
from crawler.spiders.base import CatalogSpider
from crawler.urls import normalize_url


class SiteCodec(PageCodec):
    """A sitemap may be larger than a page."""

    def decode(self, leases: list[Lease]) -> Request:
        request = super().decode(leases)
        if leases[0].row.kind == Kind.SITEMAP:
            request.meta["download_maxsize"] = MAX_SITEMAP_BYTES
        return request


class SiteSpider(CatalogSpider):
    """Follows links and sitemaps from its seeds, and records every page."""

    name = "site"
    is_shipped = True
    codec_class = SiteCodec
    arguments = ("seeds", "seeds_file", "domains", "include", "exclude")
    scope: SiteScope

    def configure(self) -> None:
        settings = self.settings
        given = {name: getattr(self, name, None) for name in self.arguments}
        seeds = self.start_urls or None if given["seeds"] is None else given["seeds"]
        self.seed_urls = read_seeds(seeds, given["seeds_file"], _read_seed, "an http(s) URL")
        has_own_start = type(self).start is not CatalogSpider.start
        if not self.seed_urls and not has_own_start and has_job(self.crawler):
            raise BadUsage("site needs seeds: add -a seeds=URL or -a seeds_file=FILE.")
        domains = self._read_domains(
            given["domains"] or getattr(self, "allowed_domains", given["domains"])
        )
        include, exclude = as_list(given["include"]), as_list(given["exclude"])
        filters = list(options.functions(settings, "CRAWL_FILTERS").values())
        self.url_filters = FilterChain(filters, include, exclude)
        self.scope = SiteScope(
            self.seed_urls,
            domains,
            options.hosts(settings, "BLOCKED_DOMAINS"),
            settings.getint("URLLENGTH_LIMIT"),
        )
        self.job_arguments = {"domains": domains, "include": include, "exclude": exclude}
        if has_job(self.crawler):
            self.crawler.signals.connect(self._queue_sitemaps, signals.sitemaps_named)
            self.crawler.signals.connect(self._restore_scope, scrapy_signals.spider_opened)

    def _read_domains(self, value: str | list[str] | None) -> list[str]:
        if value is None:
            return []
        if (names := [name.strip() for name in as_list(value, ",")]) != ["*"]:
            if domains := options.host_names("domains", names):
                return sorted(set(domains))
            raise BadUsage("domains is empty: expected host names, or *.")
        if not self.settings.getint("DEPTH_LIMIT"):
            raise BadUsage("domains=* needs a depth limit: add -s DEPTH_LIMIT=N.")
        return ["*"]

    def _restore_scope(self) -> None:
        if (job := self.crawler.get_extension(Job)) and isinstance(job.plan.store, CatalogStore):
            for slot in job.plan.store.seed_slots:
                self.scope.add_host_of(slot)

    def _queue_sitemaps(self, origin: str, urls: list[str]) -> None:
        # A site that we merely roamed into is not crawled whole.
        if self.scope.is_named(origin):
            for url in filter(None, (normalize_url(url, origin) for url in urls)):
                outlink = Outlink(url, Kind.SITEMAP, refusal=self.scope.refusal(url, 1, None))
                meta = {OUTLINK: outlink, "depth": 1, "found_on": f"{origin}/robots.txt"}
                self.crawler.engine.crawl(Request(url, meta=meta))

    def key_for(self, outlink: Outlink) -> NewRow:
        is_page = outlink.kind == Kind.PAGE
        url = self.url_filters.apply(outlink.url).url if is_page else outlink.url
        return super().key_for(outlink._replace(url=url))

    def item_for(self, content: Content) -> PageItem:
        return PageItem(content.record or {})


def _read_seed(text: str) -> str | None:
    # People leave the scheme off, but a bare word is far likelier a slip than a host.
    if re.fullmatch(r"[^\s/:@.]+(\.[^\s/:@.]+)+(:\d+)?(/\S*)?", text):
        text = f"https://{text}"
    url = normalize_url(text) if re.match(r"https?://[^/\s]", text, re.I) else None
    return url and url.partition("#")[0]
