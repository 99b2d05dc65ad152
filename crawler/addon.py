"""The engine as a Scrapy add-on: `ADDONS = {"crawler.addon.Addon": 100}`."""

import logging
from pathlib import Path
from typing import Self

from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings, Settings, default_settings
from scrapy.utils.python import global_object_name

from crawler.config.checks import check_paths, check_settings, warn_of_replaced_settings
from crawler.config.values import check_values, is_command_line, uses_our_defaults
from crawler.engine import internals
from crawler.engine.job import Components, register
from crawler.engine.politeness.hosts import MAX_DELAY
from crawler.engine.signals import before_commit
from crawler.errors import BadUsage
from crawler.extensions.job_log import shorten_our_errors
from crawler.terminal import notify
from crawler.text import clean

__all__ = ["Addon", "before_commit"]

logger = logging.getLogger(__name__)

SCHEDULER = "crawler.engine.scheduler.FrontierScheduler"
DOWNLOADER = "crawler.engine.downloader.UnpacedDownloader"
COOKIES = "scrapy.downloadermiddlewares.cookies.CookiesMiddleware"
DEFAULTS = {
    "ADAPTIVE_THROTTLE_ENABLED": True,
    "ADAPTIVE_THROTTLE_MAX_DELAY": MAX_DELAY,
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
# In other projects, where a spider is to run at stock Scrapy's speed.
STOCK_DEFAULTS = {"RETRY_DELAY": 0}
# Requests go down each list, and responses come back up it.
COMPONENTS: Components = {
    "DOWNLOADER_MIDDLEWARES": {
        "crawler.middlewares.backoff.RefusalMiddleware": 20,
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
        "crawler.engine.politeness.extension.Politeness": 10,
        "crawler.engine.addresses.AddressGuard": 20,
        "crawler.engine.job.Job": 30,
        "crawler.engine.downloader.Interruption": 40,
        "crawler.extensions.throttle.AdaptiveThrottle": 50,
        "crawler.extensions.session.Session": 60,
        "crawler.extensions.job_log.JobLog": 80,
        "scrapy.extensions.throttle.AutoThrottle": None,
    },
    "DOWNLOAD_HANDLERS": {
        "http": "crawler.engine.addresses.GuardedHandler",
        "https": "crawler.engine.addresses.GuardedHandler",
    },
    "FEED_STORAGES": {
        "": "crawler.extensions.feed_files.FileFeedStorage",
        "file": "crawler.extensions.feed_files.FileFeedStorage",
    },
    "FEED_EXPORTERS": {"csv": "crawler.extensions.feed_files.ContinuingCsvExporter"},
}
# Our subclasses take the place of Scrapy's components, wherever a project has put those.
SUBCLASSES = {
    "DOWNLOADER_MIDDLEWARES": {
        "scrapy.downloadermiddlewares.retry.RetryMiddleware": (
            "crawler.middlewares.backoff.RetryMiddleware"
        ),
    },
    "EXTENSIONS": {
        "scrapy.extensions.closespider.CloseSpider": "crawler.extensions.session.CloseSpider",
        "scrapy.extensions.feedexport.FeedExporter": "crawler.extensions.feeds.FeedExporter",
    },
}


class Addon:
    """Gives any spider our politeness, and with JOBDIR or DATABASE_URL, our crash safety."""

    def __init__(self, crawler: Crawler) -> None:
        self._spider = crawler.spider
        self._is_plain = not hasattr(crawler.spidercls, "plan_job")

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    @classmethod
    def update_pre_crawler_settings(cls, settings: BaseSettings) -> None:
        """Check the settings before Scrapy reads them, which would end in a traceback."""
        try:
            check_values(settings)
            check_paths(settings)
        except BadUsage as error:
            # A script gets the error, and the command line one line of it.
            if not is_command_line():
                raise
            notify(f"Error: {error}")
            raise SystemExit(error.exit_code) from None

    def update_settings(self, settings: Settings) -> None:
        # Scrapy leaves it to these two to log an error that ends a crawl.
        for name in ("asyncio", "twisted"):
            logging.getLogger(name).addFilter(shorten_our_errors)
        defaults = DEFAULTS if uses_our_defaults(settings) else DEFAULTS | STOCK_DEFAULTS
        settings.setdict(defaults, priority="default")
        check_settings(settings)
        if not self._has_our_reactor(settings):
            return
        self._install_scheduler(settings)
        register(settings, COMPONENTS)
        for name, subclasses in SUBCLASSES.items():
            for stock, ours in subclasses.items():
                _put_in_place_of(settings, name, stock, ours)
        if settings.getbool("FRONTIER_ENABLED"):
            register(settings, {"EXTENSIONS": {"scrapy.extensions.spiderstate.SpiderState": None}})
            warn_of_replaced_settings(settings)
        if contact := settings["CRAWLER_CONTACT"]:
            _override(settings, "USER_AGENT", f"{settings['USER_AGENT']} (+{clean(contact)})")
        has_cookies = COOKIES in settings["DOWNLOADER_MIDDLEWARES_BASE"]
        if has_cookies and settings.getbool("COOKIES_ENABLED"):
            internals.use_bundled_suffix_list()

    def _has_our_reactor(self, settings: Settings) -> bool:
        is_default = settings["TWISTED_REACTOR"] == default_settings.TWISTED_REACTOR
        if is_default and settings.getbool("TWISTED_REACTOR_ENABLED"):
            return True
        needs = "crawler.addon.Addon needs Scrapy's default, asyncio TWISTED_REACTOR."
        if uses_our_defaults(settings):
            raise BadUsage(needs)
        logger.warning("%s It is off, and this crawl won't survive a kill.", needs)
        return False

    def _install_scheduler(self, settings: Settings) -> None:
        if self._is_for_one_page():
            _override(settings, "FRONTIER_ENABLED", False)
            _override(settings, "JOBDIR", None)
        jobdir = settings["JOBDIR"]
        if self._is_plain and jobdir and _holds_scrapys_own_job(Path(jobdir).expanduser()):
            logger.warning(
                "%s holds a job of Scrapy's own scheduler, which goes on with it but won't "
                "survive a kill. A new JOBDIR will.",
                jobdir,
            )
            _override(settings, "FRONTIER_ENABLED", False)
        for name, ours in (("SCHEDULER", SCHEDULER), ("DOWNLOADER", DOWNLOADER)):
            if settings[name] in (ours, getattr(default_settings, name)):
                _override(settings, name, ours)
            elif not self._is_plain:
                raise BadUsage(f"This spider needs our own {name}. Remove that setting.")
            else:
                logger.warning("With a %s of your own, this crawl won't survive a kill.", name)
                _override(settings, "FRONTIER_ENABLED", False)

    def _is_for_one_page(self) -> bool:
        """Say whether this is `shell`, `fetch`, `view`, `parse` or `check`, which use no job."""
        if self._spider:
            return type(self._spider).start.__module__.startswith("scrapy.commands.")
        # `shell` has no spider yet, and nor has a test that uses Scrapy's `get_crawler`.
        return is_command_line() or not self._is_plain


def _holds_scrapys_own_job(folder: Path) -> bool:
    return (folder / "requests.seen").exists() and not (folder / "frontier.db").exists()


def _put_in_place_of(settings: Settings, name: str, stock: str, ours: str) -> None:
    """Give our component the order of Scrapy's, and turn that one off."""
    order = None
    for entries in (settings[f"{name}_BASE"], settings[name]):
        for key in list(entries):
            if (key if isinstance(key, str) else global_object_name(key)) == stock:
                order = entries[key]
                _override(entries, key, None)
    if order is not None:
        register(settings, {name: {ours: order}})


def _override(settings: BaseSettings, name: str, value: object) -> None:
    settings.set(name, value, priority=settings.getpriority(name) or "default")
