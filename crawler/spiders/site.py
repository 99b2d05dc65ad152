"""The spider for any site, or set of sites."""

import logging
import re
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from scrapy import signals as scrapy_signals
from scrapy.settings import BaseSettings

from crawler.catalog.results import Content, Kind, Note, Outlink
from crawler.catalog.store import CatalogStore
from crawler.config import options
from crawler.engine import signals
from crawler.engine.job import Job, has_job, register
from crawler.engine.lease import Lease
from crawler.errors import BadUsage, needs_extra
from crawler.filters import FilterChain, Patterns, drop_fragment
from crawler.items import PageItem
from crawler.middlewares.credentials import Credentials
from crawler.parsing.parse import ParseResult
from crawler.spiders.base import CatalogSpider
from crawler.spiders.configuration import argument, as_list, choice
from crawler.spiders.scope import SiteScope
from crawler.spiders.seeds import read_seeds
from crawler.spiders.sitemaps import SiteCodec, sitemap_requests
from crawler.storage.outcomes import Outcome
from crawler.urls import drop_anchor, is_named_like_a_sitemap, normalize_url

logger = logging.getLogger(__name__)

RENDER_MODULE = "crawler.middlewares.render"
LAUNCH_OPTIONS = "PLAYWRIGHT_LAUNCH_OPTIONS"
PATTERNS = ("include", "exclude", "record", "dont_record")
_LOGIN = re.compile(r"://[^/?#\s]*@")
# In a seed that can't be read. A comma or the message's length may have cut it before its "@".
_QUOTED_LOGIN = re.compile(r"""(['"](?:\w+://)?)(?:.*@|(?<=//)[^\s/:'"]*:(?!\d+[/'"])[^'"]*)""")


class SiteSpider(CatalogSpider):
    """Follows links and sitemaps from its seeds, and records every page."""

    name = "site"
    is_shipped = True
    keeps_cookies = True
    codec_class = SiteCodec
    arguments = ("seeds", "seeds_file", "domains", *PATTERNS, "filters", "render")
    scope: SiteScope

    def configure(self) -> None:
        settings = self.settings
        render = self._set_up_browser()
        self.seed_credentials = Credentials()
        self.seed_urls = self._read_seeds(keep_routes=bool(render))
        self.job_seeds = self.seed_urls
        named = argument(self, "domains")
        domains = _read_domains(named or getattr(self, "allowed_domains", named), settings)
        self.scope = SiteScope(
            self.seed_urls,
            domains,
            blocked=options.hosts(settings, "BLOCKED_DOMAINS"),
            max_url_length=settings.getint("URLLENGTH_LIMIT"),
        )
        include, exclude, record, dont_record = (as_list(argument(self, n)) for n in PATTERNS)
        filters = _read_filters(argument(self, "filters"), settings)
        if render:
            filters = [drop_anchor if each is drop_fragment else each for each in filters]
        self.url_filters = FilterChain(filters, include, exclude)
        self._to_record = Patterns(record, dont_record, names=("record", "dont_record"))
        self.job_arguments = {"domains": domains, "include": include, "exclude": exclude}
        # These count only when given, so that a job from before they existed is still found.
        newer = {"record": record, "dont_record": dont_record, "render": render}
        self.job_arguments |= {name: value for name, value in newer.items() if value}
        if has_job(self.crawler):
            self.crawler.signals.connect(self._queue_sitemaps, signals.sitemaps_named)
            self.crawler.signals.connect(self._restore_scope, scrapy_signals.spider_opened)

    def item_for(self, content: Content) -> PageItem:
        return PageItem(content.record or {})

    def amend_result(self, lease: Lease, result: ParseResult) -> list[Outlink]:
        row = lease.row
        content = result.content
        if row.kind == Kind.SITEMAP and not row.depth and content.outlinks is not None:
            pages = [each.url for each in content.outlinks if each.kind != Kind.SITEMAP]
            self.scope.add_site_listed_by_seed(pages)
            if not content.outlinks and not row.found_on:
                result.outcome = Outcome.FAILED
                result.reason = "a sitemap that lists nothing"
        if content.record and self._to_record.rejection(content.url):
            result.reason = Note.NOT_RECORDED
            content.record = None
            # Always read in full, so that a crawl that does record it can't take it as done.
            content.headers = {}
            content.is_list = True
        return super().amend_result(lease, result)

    def redirect_to(self, lease: Lease, outlink: Outlink) -> tuple[Outlink, str]:
        # A seed is known for a sitemap by its body, but as one it may move to any host.
        leaves = not lease.row.depth and not self.scope.is_named(outlink.url)
        if leaves and all(map(is_named_like_a_sitemap, (lease.row.url, outlink.url))):
            outlink = outlink._replace(kind=Kind.SITEMAP)
        return super().redirect_to(lease, outlink)

    def _set_up_browser(self) -> str | None:
        """Install the browser's middleware if `render` is given, and return that argument."""
        if argument(self, "render") is None:
            return None
        mode = choice(self, "render", "auto", "always")
        if not has_job(self.crawler):
            raise BadUsage("render works only with the crawl command.")
        _check_playwright_settings(self.settings)
        with needs_extra("render", f"render={mode}"):
            import_module(RENDER_MODULE)
        # Responses reach it after the status middleware, so it sees only pages and redirects.
        middleware = {f"{RENDER_MODULE}.RenderMiddleware": 530}
        register(self.settings, {"DOWNLOADER_MIDDLEWARES": middleware})
        return mode

    def _read_seeds(self, *, keep_routes: bool) -> list[str]:
        seeds = argument(self, "seeds", self.start_urls or None)
        urls = read_site_seeds(seeds, argument(self, "seeds_file"), self.seed_credentials)
        has_own_start = type(self).start is not CatalogSpider.start
        if not urls and not has_own_start and has_job(self.crawler):
            raise BadUsage("site needs seeds: add -a seeds=URL or -a seeds_file=FILE.")
        return list(dict.fromkeys(map(drop_anchor if keep_routes else drop_fragment, urls)))

    def _restore_scope(self) -> None:
        """Take in the hosts that seeds redirected to in earlier runs."""
        job = self.crawler.get_extension(Job)
        if job and isinstance(job.plan.store, CatalogStore):
            for slot in job.plan.store.seed_slots:
                self.scope.add_host_of(slot)

    def _queue_sitemaps(self, origin: str, urls: list[str]) -> None:
        # A sitemap's pages are at depth 2.
        is_worth_asking = urls or self.settings.getint("DEPTH_LIMIT") != 1
        # A site that we merely roamed into is not crawled whole.
        if is_worth_asking and self.scope.is_named(origin):
            for request in sitemap_requests(self.scope, origin, urls):
                self.crawler.engine.crawl(request)


def read_site_seeds(seeds: Any, seeds_file: Any, credentials: Credentials) -> list[str]:
    """Return the seeds without their logins, which go to `credentials`."""
    if isinstance(seeds, str):
        # A comma in a password does not start another seed.
        seeds = _LOGIN.sub(lambda login: login[0].replace(",", "%2C"), seeds)
    try:
        return read_seeds(seeds, seeds_file, partial(_read_seed, credentials), "an http(s) URL")
    except BadUsage as error:
        message, has_login = _QUOTED_LOGIN.subn(r"\1***@", str(error))
    hint = ", with any / ? or # in a password percent-encoded" if has_login else ""
    raise BadUsage(message + hint)


def _read_seed(credentials: Credentials, text: str) -> str | None:
    # People leave the scheme off, but a bare word is far likelier a slip than a host.
    if re.fullmatch(r"[^\s/:@.]+(\.[^\s/:@.]+)+(:\d+)?(/\S*)?", text):
        text = f"https://{text}"
    url = normalize_url(text) if re.match(r"https?://[^/\s]", text, re.I) else None
    if url and "@" in text:
        credentials.take_from(text.encode(errors="replace").decode())
    return url


def _read_domains(value: str | list[str] | None, settings: BaseSettings) -> list[str]:
    if value is None:
        return []
    names = [name.strip() for name in as_list(value, ",")]
    if names == ["*"]:
        if not settings.getint("DEPTH_LIMIT"):
            raise BadUsage("domains=* needs a depth limit: add -s DEPTH_LIMIT=N.")
        return names
    domains = options.host_names("domains", names)
    if not domains:
        raise BadUsage("domains is empty: expected host names, or *.")
    return sorted(set(domains))


def _read_filters(added: Any, settings: BaseSettings) -> list[Callable[..., Any]]:
    """Return the functions of CRAWL_FILTERS, and then those of the `filters` argument."""
    functions = options.functions(settings, "CRAWL_FILTERS")
    as_setting = BaseSettings({"filters": [added] if callable(added) else added})
    functions |= options.functions(as_setting, "filters")
    return list(functions.values())


def _check_playwright_settings(settings: BaseSettings) -> None:
    try:
        given = settings.getdict(LAUNCH_OPTIONS)
    except (TypeError, ValueError) as error:
        raise BadUsage(f"{LAUNCH_OPTIONS} must be a JSON object: {error}.") from None
    if "proxy" in given:
        raise BadUsage(f"{LAUNCH_OPTIONS} takes no proxy: set https_proxy for the whole crawl.")
    for name in map(str, settings):
        if name.startswith("PLAYWRIGHT_") and name != LAUNCH_OPTIONS:
            logger.warning("%s has no effect on -a render.", name)
