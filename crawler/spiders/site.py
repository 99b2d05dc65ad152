"""Any site, or set of sites."""

import re
from typing import Any

from scrapy import Request

from crawler.catalog.results import Content, Outlink
from crawler.config import options
from crawler.engine import signals
from crawler.engine.lease import Task
from crawler.errors import BadUsage
from crawler.extract.limits import MAX_SITEMAP_BYTES
from crawler.items import PageItem
from crawler.scope.filter_chain import FilterChain
from crawler.scope.site import SiteScope
from crawler.seeds import read_seeds
from crawler.spiders.base import FrontierSpider
from crawler.urls import normalize_url


class SiteSpider(FrontierSpider):
    name = "site"
    arguments = ("seeds", "seeds_file", "domains", "include", "exclude")
    scope: SiteScope

    def configure(self, **arguments: Any) -> None:
        settings = self.settings
        self.seed_urls = read_seeds(
            arguments.get("seeds"), arguments.get("seeds_file"), _read_seed, "an http(s) URL"
        )
        if not self.seed_urls and settings.getbool("FRONTIER_ENABLED", True):
            raise BadUsage("site needs seeds: add -a seeds=URL or -a seeds_file=FILE.")
        domains = self._read_domains(arguments.get("domains"))
        include, exclude = (_patterns(arguments.get(name)) for name in ("include", "exclude"))
        filters = list(options.functions(settings, "CRAWL_FILTERS").values())
        self.scope = SiteScope(
            self.seed_urls,
            domains,
            FilterChain(filters, include, exclude),
            options.hosts(settings, "BLOCKED_DOMAINS"),
            settings.getint("URLLENGTH_LIMIT"),
        )
        self.job_arguments = {"domains": domains, "include": include, "exclude": exclude}
        self.crawler.signals.connect(self._queue_sitemaps, signals.sitemaps_named)
        self.crawler.signals.connect(self._carry_scope, signals.job_opened)

    def _read_domains(self, value: str | None) -> list[str]:
        if value is None:
            return []
        if value.strip() != "*":
            if domains := options.host_names("domains", value.split(",")):
                return sorted(set(domains))
            raise BadUsage("domains is empty: expected host names, or *.")
        if not self.settings.getint("DEPTH_LIMIT"):
            raise BadUsage("domains=* needs a depth limit: add -s DEPTH_LIMIT=N.")
        return ["*"]

    def _carry_scope(self, seed_lanes: list[str]) -> None:
        for lane in seed_lanes:
            self.scope.carry(lane)

    def _queue_sitemaps(self, origin: str, urls: list[str]) -> None:
        # A site that we merely roamed into is not crawled whole.
        if self.scope.is_named(origin):
            for url in filter(None, (normalize_url(url, origin) for url in urls)):
                row = self.scope.place(Outlink(url, "sitemap"), None)[-1]
                row = row._replace(found_on=f"{origin}/robots.txt")
                self.crawler.engine.crawl(Request(url, meta={"row": row}))

    def request_for(self, tasks: list[Task]) -> Request:
        request = super().request_for(tasks)
        if tasks[0].row.kind == "sitemap":
            request.meta["download_maxsize"] = MAX_SITEMAP_BYTES
        return request

    def item_for(self, content: Content) -> PageItem:
        return PageItem(content.record or {})


def _read_seed(text: str) -> str | None:
    # People leave the scheme off, but a bare word is far likelier a slip than a host.
    if re.fullmatch(r"[^\s/:@.]+(\.[^\s/:@.]+)+(:\d+)?(/\S*)?", text):
        text = f"https://{text}"
    url = normalize_url(text) if re.match(r"https?://[^/\s]", text, re.I) else None
    return url and url.partition("#")[0]


def _patterns(value: str | None) -> list[str]:
    return [value] if value else []
