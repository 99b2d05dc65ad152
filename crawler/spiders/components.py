"""What our spiders add to the engine. Their pipelines and middlewares are listed in order."""

import logging

from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from crawler import settings as project_settings
from crawler.addon import COOKIES
from crawler.engine.components import Components, register
from crawler.spiders.arguments import is_users

logger = logging.getLogger(__name__)

ADDON = "crawler.addon.Addon"
LAZY_COOKIES = "crawler.middlewares.cookies.LazyCookiesMiddleware"
REFERER = "crawler.middlewares.referer.RefererMiddleware"
USERS_COMPONENTS = ("DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES", "ITEM_PIPELINES", "EXTENSIONS")

COMPONENTS: Components = {
    "DOWNLOADER_MIDDLEWARES": {
        "crawler.middlewares.delta.DeltaMiddleware": 40,
        "crawler.middlewares.status.StatusMiddleware": 540,
        "crawler.middlewares.api.ApiMiddleware": 570,
        "crawler.middlewares.compression.CompressionMiddleware": 590,
        "crawler.middlewares.credentials.CredentialsMiddleware": 940,
        "scrapy.downloadermiddlewares.httpcompression.HttpCompressionMiddleware": None,
        "scrapy.downloadermiddlewares.offsite.OffsiteMiddleware": None,
    },
    # A callback's output goes from the highest number to the lowest.
    "SPIDER_MIDDLEWARES": {
        REFERER: 700,
        "crawler.middlewares.scope.ScopeMiddleware": 100,
        "crawler.middlewares.filters.FilterMiddleware": 90,
        "scrapy.spidermiddlewares.depth.DepthMiddleware": None,
        "scrapy.spidermiddlewares.metacopy.MetaCopyDetectionMiddleware": None,
        "scrapy.spidermiddlewares.referer.RefererMiddleware": None,
        "scrapy.spidermiddlewares.urllength.UrlLengthMiddleware": None,
    },
    "ITEM_PIPELINES": {
        "crawler.pipelines.raw_html.RawHtmlPipeline": 800,
        "crawler.pipelines.catalog.CatalogPipeline": 900,
        "crawler.pipelines.dedupe.DedupePipeline": 950,
    },
    "EXTENSIONS": {
        "crawler.extensions.workers.Workers": 25,
        "crawler.extensions.layout.LayoutWatch": 100,
        "crawler.extensions.unlinked.UnlinkedPages": 105,
        "crawler.extensions.progress.Progress": 110,
        "crawler.extensions.indexing.Indexing": 120,
        "crawler.extensions.job_log.JobLog": None,
        "scrapy.extensions.logstats.LogStats": None,
    },
}

# Only the user's code makes ordinary requests, and these would cost time at every page and link.
FOR_ORDINARY_REQUESTS: Components = {
    "DOWNLOADER_MIDDLEWARES": {
        "scrapy.downloadermiddlewares.redirect.RedirectMiddleware": None,
        "scrapy.downloadermiddlewares.retry.RetryMiddleware": None,
    },
    "SPIDER_MIDDLEWARES": {
        "crawler.middlewares.tracking.ParentMiddleware": None,
        "scrapy.spidermiddlewares.httperror.HttpErrorMiddleware": None,
        "scrapy.spidermiddlewares.start.StartSpiderMiddleware": None,
    },
}

# Below anything that the user sets.
SETTINGS = {
    "LOG_FORMATTER": "crawler.extensions.log_formatter.BriefLogFormatter",
    # What our pages have no use for costs time at each of them.
    "CONCURRENT_ITEMS": 1,
    "DOWNLOADER_STATS": False,
    "METAREFRESH_ENABLED": False,
    "WARN_ON_GENERATOR_RETURN_VALUE": False,
    # The scheduler bounds pages by number. Scrapy's 5 MB would let one big page stop downloads.
    "SCRAPER_SLOT_MAX_ACTIVE_SIZE": 64 * 1024 * 1024,
}

ONLY_OTHERS = "it applies only to requests with a callback of their own"
REPLACED_SETTINGS = {
    "DEPTH_PRIORITY": "the crawl is breadth first",
    "DEPTH_STATS_VERBOSE": "`export outcomes` gives each URL's depth",
    "HTTPERROR_": ONLY_OTHERS,
    "REDIRECT_": ONLY_OTHERS,
    "RETRY_EXCEPTIONS": ONLY_OTHERS,
    "RETRY_HTTP_CODES": ONLY_OTHERS,
    "RETRY_PRIORITY_ADJUST": ONLY_OTHERS,
}


def is_extended(crawler: Crawler) -> bool:
    """Whether code other than ours may make requests or read responses."""
    settings, kind = crawler.settings, crawler.spidercls
    orders = (order for name in USERS_COMPONENTS for order in settings.getdict(name).values())
    return (
        is_users(kind)
        # Scrapy's `fetch` and `parse` give the spider a `start` of their own.
        or kind.start.__module__.startswith("scrapy.")
        or any(order is not None for order in orders)
        or len(settings.getdict("ADDONS")) > 1
    )


def asks_for_referer(settings: BaseSettings) -> bool:
    return any(map(settings.getpriority, ("REFERER_ENABLED", "REFERRER_POLICY")))


def install(crawler: Crawler, *, cookies: bool) -> None:
    """Whatever dicts the user has set, and in whichever project."""
    settings = crawler.settings
    for name, value in vars(project_settings).items():
        if name.isupper() and name not in settings:
            settings.set(name, value, priority="default")
    if settings["DELTAFETCH_DIR"]:
        logger.warning("DELTAFETCH_DIR has no effect here: the catalog takes its place.")
    settings["ADDONS"].set(ADDON, 100, priority="cmdline")
    register(settings, COMPONENTS)
    settings.setdict({**SETTINGS, "COOKIES_ENABLED": cookies}, priority="addon")
    if not is_extended(crawler):
        register(settings, FOR_ORDINARY_REQUESTS)
        if not asks_for_referer(settings):
            register(settings, {"SPIDER_MIDDLEWARES": {REFERER: None}})
    _install_cookies(settings, is_subclass=is_users(crawler.spidercls))


def _install_cookies(settings: BaseSettings, *, is_subclass: bool) -> None:
    """Scrapy's own middleware stays only where the user's code may look for it."""
    is_enabled = settings.getbool("COOKIES_ENABLED")
    if is_enabled and (is_subclass or COOKIES in settings.getdict("DOWNLOADER_MIDDLEWARES")):
        return
    # Scrapy imports even what is turned off, and this brings in `requests`.
    order = settings["DOWNLOADER_MIDDLEWARES_BASE"].pop(COOKIES, None)
    if is_enabled:
        register(settings, {"DOWNLOADER_MIDDLEWARES": {LAZY_COOKIES: order}})
