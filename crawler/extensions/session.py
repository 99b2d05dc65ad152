"""Keeps a spider's cookies, `state`, stats and CLOSESPIDER counts through a kill."""

import json
from typing import Any, Self

from scrapy import Request, Spider
from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler
from scrapy.extensions import closespider
from scrapy.http import Response

from crawler.engine import signals
from crawler.engine.codec import pickled, unpickled
from crawler.engine.job import Job, extension, has_job, require_job
from crawler.engine.passes import Start
from crawler.errors import CrawlerError

# Names in the job's state.
COOKIES = "cookies"
SPIDER_STATE = "spider state"
STATS = "stats"
# The stats that are of one process or one run, by the start of their names.
RUNS_OWN_STATS = ("memusage/", "memdebug/", "frontier/", "feedexport/", "log_count/")


class Session:
    """Saves them in the transaction that acknowledges the requests that changed them."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._jars: Any = None
        self._cookies_changed = False
        crawler.signals.connect(self._opened, scrapy_signals.spider_opened)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        require_job(crawler)
        return cls(crawler)

    def _opened(self, spider: Spider) -> None:
        self._job = job = extension(self._crawler, Job)
        if not job.plan.storage:
            return
        connect = self._crawler.signals.connect
        saved = job.state.get(SPIDER_STATE)
        vars(spider)["state"] = unpickled(saved) if saved else {}
        connect(self._save_state, signals.commit_starting)
        # Each worker of a shared job counts for itself.
        if job.plan.is_plain and not job.plan.is_shared:
            self._load_stats()
            connect(self._save_stats, signals.commit_starting)
        middlewares = self._crawler.engine.downloader.middleware.middlewares
        # Scrapy's cookie middleware, or one that stands in for it.
        self._jars = next((each.jars for each in middlewares if hasattr(each, "jars")), None)
        if self._jars is not None:
            self._load_cookies()
            connect(self._load_cookies, signals.state_changed)
            connect(self._note_cookies, scrapy_signals.response_downloaded)
            connect(self._save_cookies, signals.commit_starting)

    def _save_state(self) -> None:
        state = vars(self._crawler.spider)["state"]
        if not state and SPIDER_STATE not in self._job.state:
            return
        try:
            self._job.remember(SPIDER_STATE, pickled(state))
        except Exception as error:
            raise CrawlerError(f"The spider's state can't be stored in the job: {error}") from None

    def _load_stats(self) -> None:
        if self._job.current.start is not Start.RESUMED:
            return
        stats = self._crawler.stats
        for name, value in json.loads(self._job.state.get(STATS, "{}")).items():
            if name.endswith("max"):
                stats.max_value(name, value)
            else:
                stats.inc_value(name, value)

    def _save_stats(self) -> None:
        counts = {
            name: value
            for name, value in self._crawler.stats.get_stats().items()
            if type(name) is str and type(value) is int and not name.startswith(RUNS_OWN_STATS)
        }
        self._job.remember(STATS, json.dumps(counts))

    def _load_cookies(self) -> None:
        if saved := self._job.state.get(COOKIES):
            for jar_key, cookie in unpickled(saved):
                self._jars[jar_key].set_cookie(cookie)

    def _note_cookies(self, request: Request, response: Response) -> None:
        self._cookies_changed |= bool(request.cookies) or "Set-Cookie" in response.headers

    def _save_cookies(self) -> None:
        if self._cookies_changed:
            cookies = [(key, cookie) for key, jar in self._jars.items() for cookie in jar]
            self._job.remember(COOKIES, pickled(cookies))
            self._cookies_changed = False


class CloseSpider(closespider.CloseSpider):
    """Scrapy's CLOSESPIDER limits, counted in the job so that a kill does not restart them."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if has_job(crawler):
            # The scheduler counts pages. Scrapy's count takes in robots.txt, and overshoots.
            self.close_on["pagecount"] = 0
            crawler.signals.connect(self._count_in_job, scrapy_signals.spider_opened)

    def _count_in_job(self) -> None:
        counts = extension(self.crawler, Job).counts
        for name in ("itemcount", "errorcount"):
            # Scrapy closes only at the very count, and a kill may have come while it was closing.
            counts[name] = min(counts[name], max(self.close_on[name] - 1, 0))
        self.counter = counts  # type: ignore[assignment]
