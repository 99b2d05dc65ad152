"""The settings and Scrapy components that only the link checker has."""

import hashlib
import sys
from typing import Any, Self

import orjson
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from crawler.engine.components import Components
from crawler.spiders.api_source import token_from_environment
from crawler.terminal import ProgressDisplay as LiveDisplay

SETTINGS = {
    "REQUEST_FINGERPRINTER_CLASS": "crawler.spiders.audit.components.Fingerprinter",
    "ADAPTIVE_THROTTLE_MAX_DELAY": 4,
    "DOWNLOAD_TIMEOUT": 20,
    "HTTPERROR_ALLOW_ALL": True,
    "OUTAGE_KEEPS_QUEUE": False,
    "OUTAGE_TIMEOUT": "20s",
    "REFERRER_POLICY": "no-referrer",
    "COOKIES_ENABLED": False,
    "RETRY_GIVE_UP_LOG_LEVEL": "DEBUG",
    "URLLENGTH_LIMIT": 0,
    "METAREFRESH_ENABLED": False,
}
COMPONENTS: Components = {
    "DOWNLOADER_MIDDLEWARES": {
        "crawler.spiders.audit.patience.HostPatience": 60,
        "crawler.spiders.audit.components.TokenMiddleware": 570,
    },
    "EXTENSIONS": {
        "crawler.spiders.audit.components.CheckProgress": 100,
        "crawler.extensions.job_log.JobLog": None,
    },
}


class Fingerprinter:
    """Two links may redirect to one URL, and a second try repeats the first."""

    def fingerprint(self, request: Request) -> bytes:
        state = orjson.dumps([request.url, request.cb_kwargs], option=orjson.OPT_SORT_KEYS)
        return hashlib.sha256(state).digest()[:20]


class TokenMiddleware:
    """Gives a query the token only while it is in flight, so that the job never stores it."""

    def process_request(self, request: Request) -> None:
        if request.meta.get("api"):
            request.headers["Authorization"] = f"Bearer {token_from_environment()}"

    def process_response(self, request: Request, response: Response) -> Response:
        request.headers.pop("Authorization", None)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        request.headers.pop("Authorization", None)


class CheckProgress:
    """Counts the answers on a terminal."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler, self._answered = crawler, 0
        crawler.signals.connect(self._open, signals.spider_opened)
        crawler.signals.connect(self._count, signals.item_scraped)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not sys.stderr.isatty() or not crawler.settings.getbool("LOG_ENABLED"):
            raise NotConfigured
        return cls(crawler)

    def _open(self) -> None:
        self._display = LiveDisplay()
        self._crawler.signals.connect(self._display.close, signals.spider_closed)

    def _count(self, item: dict[str, Any], spider: Any) -> None:
        self._answered += "answer" in item
        line = f"Checked {self._answered:,} of {spider.asked:,} URLs"
        self._display.update(self._answered, spider.asked, line if spider.asked else "Checking")
