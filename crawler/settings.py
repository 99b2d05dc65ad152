"""The project's settings. Components are listed in the order that a page meets them.

docs/settings.md says what each setting means. A crawl with a job also turns off the stock
middlewares whose work the frontier does; see `crawler.engine.components`.
"""

import os

from scrapy.settings import default_settings

from crawler import __version__
from crawler.filters import DEFAULT_FILTERS
from crawler.scope import ADS_AND_SOCIAL

BOT_NAME = "awesome-crawler"
SPIDER_MODULES = ["crawler.spiders"]
COMMANDS_MODULE = "crawler.commands"

SCHEDULER = "crawler.engine.scheduler.FrontierScheduler"
DOWNLOADER = "crawler.engine.downloader.UnpacedDownloader"
DOWNLOAD_HANDLERS = {
    "http": "crawler.engine.downloader.GuardedHandler",
    "https": "crawler.engine.downloader.GuardedHandler",
    "ftp": None,
    "s3": None,
}
# Requests go down this list, and responses come back up it.
DOWNLOADER_MIDDLEWARES = {
    "crawler.middlewares.delta.DeltaMiddleware": 40,
    "crawler.middlewares.boundary.BoundaryMiddleware": 50,
    "crawler.middlewares.robots.RobotsMiddleware": 100,
    "crawler.middlewares.suspects.SuspectMiddleware": 110,
    "crawler.middlewares.user_agent.ContactMiddleware": 500,
    "crawler.middlewares.status.StatusMiddleware": 540,
    "crawler.middlewares.backoff.BackoffMiddleware": 560,
    "crawler.middlewares.api.ApiMiddleware": 570,
    "crawler.middlewares.compression.CompressionMiddleware": 590,
    "crawler.middlewares.turns.TurnMiddleware": 950,
    "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": None,
    "scrapy.downloadermiddlewares.useragent.UserAgentMiddleware": None,
    "scrapy.downloadermiddlewares.httpcompression.HttpCompressionMiddleware": None,
}
SPIDER_MIDDLEWARES = {"crawler.middlewares.scope.ScopeMiddleware": 100}
ITEM_PIPELINES = {
    "crawler.pipelines.raw_html.RawHtmlPipeline": 800,
    "crawler.pipelines.catalog.CatalogPipeline": 900,
    "crawler.pipelines.dedupe.DedupePipeline": 950,
}
EXTENSIONS = {
    "crawler.extensions.window.CrawlWindowExtension": 10,
    "crawler.extensions.workers.Workers": 20,
    "crawler.extensions.job.Job": 30,
    "crawler.extensions.politeness.Politeness": 40,
    "crawler.extensions.throttle.AdaptiveThrottle": 50,
    "crawler.extensions.interruption.Interruption": 60,
    "crawler.extensions.layout.LayoutWatch": 65,
    "crawler.extensions.progress.Progress": 70,
    "crawler.extensions.indexing.Indexing": 75,
    "crawler.extensions.close_spider.CloseSpider": 80,
    "scrapy.extensions.closespider.CloseSpider": None,
    "scrapy.extensions.logstats.LogStats": None,
    "scrapy.extensions.spiderstate.SpiderState": None,
}
# No listeners. Scrapy imports even what is set to None, and these two are slow to import.
EXTENSIONS_BASE = {
    path: order
    for path, order in default_settings.EXTENSIONS_BASE.items()
    if not path.endswith(("TelnetConsole", "RemoteControl"))
}

# Storage
DATA_DIR = "data"
DATABASE_URL = None
RAW_HTML_STORE = None
RAW_HTML_GZIP = True

# Where GitHub is
GITHUB_URL = os.environ.get("GITHUB_URL") or "https://github.com"
GITHUB_API_URL = os.environ.get("GITHUB_API_URL") or "https://api.github.com"

# Politeness
USER_AGENT = f"awesome-crawler/{__version__}"
CRAWLER_CONTACT = None
ROBOTSTXT_OBEY = True
ROBOTSTXT_MAX_AGE = "24h"
DOWNLOAD_DELAY = 1
DOWNLOAD_DELAY_JITTER = 0.1
CONCURRENT_REQUESTS = 32
CONCURRENT_REQUESTS_PER_DOMAIN = 2
ADAPTIVE_THROTTLE_ENABLED = True
ADAPTIVE_THROTTLE_MAX_DELAY = 60
CRAWL_WINDOW = None

# Failures and refresh
RETRY_TIMES = 2
RETRY_DELAY = "1s"
OUTAGE_TIMEOUT = "1h"
DELTAFETCH_ENABLED = True
DELTAFETCH_RESET = False
DELTAFETCH_MAX_AGE = "7d"

# Scope and plug-ins
BLOCKED_DOMAINS = list(ADS_AND_SOCIAL)
ALLOWED_PRIVATE_HOSTS: list[str] = []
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

# Speed: what we have no use for costs time at every page
COOKIES_ENABLED = False
DOWNLOADER_STATS = False
WARN_ON_GENERATOR_RETURN_VALUE = False
CONCURRENT_ITEMS = 1
ASYNCIO_EVENT_LOOP = "uvloop.Loop"
# The scheduler bounds pages by number. Scrapy's 5 MB would let one big page stop downloads.
SCRAPER_SLOT_MAX_ACTIVE_SIZE = 64 * 1024 * 1024

# Output
LOG_LEVEL = "WARNING"
LOG_FORMATTER = "crawler.extensions.log_formatter.BriefLogFormatter"
STATS_DUMP = False
FEED_EXPORT_ENCODING = "utf-8"
