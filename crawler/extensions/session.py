"""Keeps a spider's cookies and `state` through a kill, so that it resumes logged in."""

from typing import Any, Self

from scrapy import Request, Spider
from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler.engine import signals
from crawler.engine.codec import pickled, unpickled
from crawler.engine.job import Job, extension, require_job
from crawler.errors import CrawlerError

COOKIES, SPIDER_STATE = "cookies", "spider state"


class Session:
    """Both are saved in the transaction that acknowledges the requests that changed them."""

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
        self._job, self._spider = extension(self._crawler, Job), vars(spider)
        if not self._job.plan.storage:
            return
        saved = self._job.state.get(SPIDER_STATE)
        self._spider["state"] = unpickled(saved) if saved else {}
        connect = self._crawler.signals.connect
        connect(self._save, signals.commit_starting)
        middlewares = self._crawler.engine.downloader.middleware.middlewares
        # Scrapy's cookie middleware, or one that stands in for it.
        if owner := next((each for each in middlewares if hasattr(each, "jars")), None):
            self._jars = owner.jars
            self._load_cookies()
            connect(self._load_cookies, signals.state_changed)
            connect(self._note_cookies, scrapy_signals.response_downloaded)

    def _load_cookies(self) -> None:
        if saved := self._job.state.get(COOKIES):
            for jar_key, cookie in unpickled(saved):
                self._jars[jar_key].set_cookie(cookie)

    def _note_cookies(self, request: Request, response: Response) -> None:
        self._cookies_changed |= bool(request.cookies) or "Set-Cookie" in response.headers

    def _save(self) -> None:
        try:
            if self._spider["state"] or SPIDER_STATE in self._job.state:
                self._job.remember(SPIDER_STATE, pickled(self._spider["state"]))
            if self._cookies_changed:
                cookies = [(key, cookie) for key, jar in self._jars.items() for cookie in jar]
                self._job.remember(COOKIES, pickled(cookies))
                self._cookies_changed = False
        except Exception as error:
            # Left leased, these requests are done again.
            self._job.pending.finished.clear()
            self._job.fail(CrawlerError(f"The spider's state can't be stored in the job: {error}"))
