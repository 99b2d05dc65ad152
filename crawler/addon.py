"""The engine as a Scrapy add-on: `ADDONS = {"crawler.addon.Addon": 100}`."""

import logging
import sys
from typing import Self

from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings, Settings, default_settings

from crawler.config.checks import check_paths, check_settings, warn_of_replaced_settings
from crawler.config.values import check_values
from crawler.engine import internals
from crawler.engine.job import Components, holds_scrapys_own_job, register
from crawler.errors import BadUsage
from crawler.terminal import notify
from crawler.text import clean

logger = logging.getLogger(__name__)

SCHEDULER = "crawler.engine.scheduler.FrontierScheduler"
DOWNLOADER = "crawler.engine.downloader.UnpacedDownloader"
COOKIES = "scrapy.downloadermiddlewares.cookies.CookiesMiddleware"
DEFAULTS = {
    "ADAPTIVE_THROTTLE_ENABLED": True,
    "ADAPTIVE_THROTTLE_MAX_DELAY": 60,
    "ALLOWED_PRIVATE_HOSTS": [],
    "CRAWLER_CONTACT": None,
    "CRAWL_WINDOW": None,
    "DATABASE_URL": None,
    "FRONTIER_ENABLED": True,
    "JOB_NAME": None,
    "OUTAGE_KEEPS_QUEUE": True,
    "OUTAGE_TIMEOUT": "1h",
    "RETRY_DELAY": "1s",
    "ROBOTSTXT_MAX_AGE": "24h",
}
# Requests go down each list, and responses come back up it.
COMPONENTS: Components = {
    "DOWNLOADER_MIDDLEWARES": {
        "crawler.middlewares.boundary.BoundaryMiddleware": 55,
        "crawler.middlewares.robots.RobotsMiddleware": 100,
        "crawler.middlewares.tracking.CrashCountMiddleware": 110,
        "crawler.middlewares.backoff.BackoffMiddleware": 560,
        "crawler.middlewares.pace.PaceMiddleware": 950,
        "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": None,
    },
    "SPIDER_MIDDLEWARES": {
        "crawler.middlewares.tracking.ParentMiddleware": 10,
        "crawler.middlewares.tracking.OutcomeMiddleware": 990,
    },
    "EXTENSIONS": {
        "crawler.engine.politeness.Politeness": 10,
        "crawler.engine.addresses.AddressGuard": 20,
        "crawler.engine.job.Job": 30,
        "crawler.engine.downloader.Interruption": 40,
        "crawler.extensions.throttle.AdaptiveThrottle": 50,
        "crawler.extensions.session.Session": 60,
        "crawler.extensions.spider_errors.SpiderErrors": 70,
        "crawler.extensions.job_log.JobLog": 80,
        "crawler.extensions.close_spider.CloseSpider": 90,
        "scrapy.extensions.closespider.CloseSpider": None,
        "scrapy.extensions.throttle.AutoThrottle": None,
    },
    "DOWNLOAD_HANDLERS": {
        "http": "crawler.engine.addresses.GuardedHandler",
        "https": "crawler.engine.addresses.GuardedHandler",
    },
    "FEED_STORAGES": {
        "": "crawler.extensions.feeds.DurableFeedStorage",
        "file": "crawler.extensions.feeds.DurableFeedStorage",
    },
    "FEED_EXPORTERS": {"csv": "crawler.extensions.feeds.ContinuingCsvExporter"},
}


class Addon:
    """Gives any spider our politeness, and with JOBDIR or DATABASE_URL, our crash safety."""

    def __init__(self, crawler: Crawler) -> None:
        self._spider = crawler.spider

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    @classmethod
    def update_pre_crawler_settings(cls, settings: BaseSettings) -> None:
        """Before Scrapy reads any of them, which would end in a traceback."""
        try:
            check_values(settings)
            check_paths(settings)
        except BadUsage as error:
            # A script gets the error, and the command line one line of it.
            if "scrapy.cmdline" not in (*sys.modules, _main_module()):
                raise
            notify(f"Error: {error}")
            raise SystemExit(error.exit_code) from None

    def update_settings(self, settings: Settings) -> None:
        for name, value in DEFAULTS.items():
            settings.set(name, value, priority="default")
        check_settings(settings)
        if (
            not settings.getbool("TWISTED_REACTOR_ENABLED")
            or settings["TWISTED_REACTOR"] != default_settings.TWISTED_REACTOR
        ):
            raise BadUsage("crawler.addon.Addon needs Scrapy's default, asyncio TWISTED_REACTOR.")
        self._install_scheduler(settings)
        register(settings, COMPONENTS)
        if settings.getbool("FRONTIER_ENABLED"):
            register(settings, {"EXTENSIONS": {"scrapy.extensions.spiderstate.SpiderState": None}})
            warn_of_replaced_settings(settings)
        if contact := settings["CRAWLER_CONTACT"]:
            _override(settings, "USER_AGENT", f"{settings['USER_AGENT']} (+{clean(contact)})")
        if (
            settings.getbool("COOKIES_ENABLED")
            and COOKIES in settings["DOWNLOADER_MIDDLEWARES_BASE"]
        ):
            internals.use_bundled_suffix_list()

    def _install_scheduler(self, settings: Settings) -> None:
        # `shell` has no spider yet, and Scrapy's other commands give it a `start` of their own.
        if not self._spider or type(self._spider).start.__module__.startswith("scrapy.commands."):
            _override(settings, "FRONTIER_ENABLED", False)
            _override(settings, "JOBDIR", None)
        is_plain, jobdir = not hasattr(self._spider, "plan_job"), settings["JOBDIR"]
        if is_plain and jobdir and holds_scrapys_own_job(jobdir):
            logger.warning(
                "%s holds a job of Scrapy's own scheduler, which goes on with it but won't "
                "survive a kill. A new JOBDIR will.",
                jobdir,
            )
            _override(settings, "FRONTIER_ENABLED", False)
        for name, ours in (("SCHEDULER", SCHEDULER), ("DOWNLOADER", DOWNLOADER)):
            if settings[name] in (ours, getattr(default_settings, name)):
                _override(settings, name, ours)
            elif not is_plain:
                raise BadUsage(f"This spider needs our own {name}. Remove that setting.")
            else:
                logger.warning("With a %s of your own, this crawl won't survive a kill.", name)
                _override(settings, "FRONTIER_ENABLED", False)


def _main_module() -> str | None:
    return getattr(sys.modules["__main__"].__spec__, "name", None)


def _override(settings: Settings, name: str, value: object) -> None:
    settings.set(name, value, priority=settings.getpriority(name) or "default")
