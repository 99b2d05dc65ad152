"""The project's settings. docs/settings.md says what each means.

The engine's components and defaults are in `crawler.addon`, and our spiders' components in
`crawler.spiders.components`.
"""

import os

from scrapy.settings import default_settings

from crawler import __version__
from crawler.filters import ADS_AND_SOCIAL, DEFAULT_FILTERS

BOT_NAME = "awesome-crawler"
SPIDER_MODULES = ["crawler.spiders"]
COMMANDS_MODULE = "crawler.commands"

ADDONS = {"crawler.addon.Addon": 100}

# Your own. They are added to ours, and one of ours that is set to None here is turned off.
DOWNLOADER_MIDDLEWARES: dict[str, int | None] = {}
SPIDER_MIDDLEWARES: dict[str, int | None] = {}
ITEM_PIPELINES: dict[str, int | None] = {}
EXTENSIONS: dict[str, int | None] = {}
DOWNLOAD_HANDLERS: dict[str, str | None] = {"ftp": None, "s3": None}
# No listeners. Scrapy imports even what is set to None, and these two are slow to import.
EXTENSIONS_BASE = {
    path: order
    for path, order in default_settings.EXTENSIONS_BASE.items()
    if not path.endswith(("TelnetConsole", "RemoteControl"))
}

# Storage
DATA_DIR = "data"
RAW_HTML_STORE = None
RAW_HTML_GZIP = True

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
