"""The project's settings. docs/settings.md says what each means."""

import os

from crawler import __version__
from crawler.filters import ADS_AND_SOCIAL, DEFAULT_FILTERS

BOT_NAME = "awesome-crawler"
SPIDER_MODULES = ["crawler.spiders"]
COMMANDS_MODULE = "crawler.commands"

ADDONS = {"crawler.addon.Addon": 100}

# What a page of `awesome_lists` or `site` passes through, beside Scrapy's own components.
# Those marked "add-on" serve every spider. docs/architecture.md follows one URL through them.
CATALOG_COMPONENTS: dict[str, dict[str, int | None]] = {
    # A request goes down this list, and its response comes back up.
    "DOWNLOADER_MIDDLEWARES": {
        "crawler.middlewares.backoff.RefusalMiddleware": 20,  # add-on
        "crawler.middlewares.delta.DeltaMiddleware": 40,
        "crawler.middlewares.boundary.BoundaryMiddleware": 55,  # add-on
        "crawler.middlewares.robots.RobotsMiddleware": 100,  # add-on
        "crawler.middlewares.tracking.CrashCountMiddleware": 110,  # add-on
        "crawler.middlewares.cookies.FirstCookieMiddleware": 520,
        # With `-a render`, the browser comes at 530.
        "crawler.middlewares.status.StatusMiddleware": 540,
        "crawler.middlewares.backoff.BackoffMiddleware": 560,  # add-on
        "crawler.middlewares.api.ApiMiddleware": 570,
        "crawler.middlewares.compression.CompressionMiddleware": 590,
        "crawler.middlewares.cookies.CookieHeaderMiddleware": 690,
        "crawler.middlewares.credentials.CredentialsMiddleware": 940,
        "crawler.middlewares.pace.PaceMiddleware": 950,  # add-on
        "scrapy.downloadermiddlewares.httpcompression.HttpCompressionMiddleware": None,
        "scrapy.downloadermiddlewares.offsite.OffsiteMiddleware": None,
    },
    # What a callback yields goes down this list.
    "SPIDER_MIDDLEWARES": {
        "crawler.middlewares.tracking.OutcomeMiddleware": 990,  # add-on
        "crawler.middlewares.scope.ScopeMiddleware": 100,
        "crawler.middlewares.filters.FilterMiddleware": 90,
        "crawler.middlewares.tracking.ParentMiddleware": 10,  # add-on
        "scrapy.spidermiddlewares.depth.DepthMiddleware": None,
        "scrapy.spidermiddlewares.metacopy.MetaCopyDetectionMiddleware": None,
        "scrapy.spidermiddlewares.urllength.UrlLengthMiddleware": None,
    },
    "ITEM_PIPELINES": {
        "crawler.pipelines.raw_html.RawHtmlPipeline": 800,
        "crawler.pipelines.catalog.CatalogPipeline": 900,
        "crawler.pipelines.dedupe.DedupePipeline": 950,
    },
    "EXTENSIONS": {
        "crawler.engine.politeness.extension.Politeness": 10,  # add-on
        "crawler.engine.addresses.AddressGuard": 20,  # add-on
        "crawler.extensions.workers.Workers": 25,
        "crawler.engine.job.Job": 30,  # add-on
        "crawler.engine.downloader.Interruption": 40,  # add-on
        "crawler.extensions.throttle.AdaptiveThrottle": 50,  # add-on
        "crawler.extensions.session.Session": 60,  # add-on
        "crawler.extensions.layout.LayoutWatch": 100,
        "crawler.extensions.unlinked.UnlinkedPages": 105,
        "crawler.extensions.progress.Progress": 110,
        "crawler.extensions.indexing.Indexing": 120,
        "crawler.extensions.job_log.JobLog": None,
        "scrapy.extensions.logstats.LogStats": None,
    },
}
# Your own, here or by `-s` or `custom_settings`, are added to those. None turns one of ours off.
DOWNLOADER_MIDDLEWARES: dict[str, int | None] = {}
SPIDER_MIDDLEWARES: dict[str, int | None] = {}
ITEM_PIPELINES: dict[str, int | None] = {}
EXTENSIONS: dict[str, int | None] = {}

DOWNLOAD_HANDLERS: dict[str, str | None] = {"ftp": None, "s3": None}

# Storage
DATA_DIR = "data"
RAW_HTML_STORE = None
RAW_HTML_GZIP = True
DOCUMENT_SELECTOR = None
DOCUMENT_DROP = None

# Where GitHub is
GITHUB_URL = os.environ.get("GITHUB_URL") or "https://github.com"
GITHUB_API_URL = os.environ.get("GITHUB_API_URL") or "https://api.github.com"

# Politeness
USER_AGENT = f"awesome-crawler/{__version__}"
ROBOTSTXT_OBEY = True
DOWNLOAD_DELAY = 1
DOWNLOAD_DELAY_JITTER = 0.1
CONCURRENT_REQUESTS = 32
CONCURRENT_REQUESTS_PER_DOMAIN = 2

# Refresh
DELTAFETCH_ENABLED = True
DELTAFETCH_RESET = False
DELTAFETCH_MAX_AGE = "7d"
CONFIRM_LOSS_AFTER = "12h"

# Scope and plug-ins
BLOCKED_DOMAINS = list(ADS_AND_SOCIAL)
CRAWL_FILTERS = list(DEFAULT_FILTERS)
PAGE_PROCESSORS: list[str] = []
PAGE_PROCESSOR_WORKERS = 0
PAGE_PROCESSOR_TIMEOUT = "60s"

# Pages are untrusted
DOWNLOAD_MAXSIZE = 16 * 1024 * 1024
DOWNLOAD_TIMEOUT = 60
DOWNLOAD_VERIFY_CERTIFICATES = True
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False

ASYNCIO_EVENT_LOOP = "uvloop.Loop"

# Output
LOG_LEVEL = "WARNING"
STATS_DUMP = False
FEED_EXPORT_ENCODING = "utf-8"
