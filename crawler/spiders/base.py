"""What both spiders do with a row: ask for it, have it read, and follow its leads."""

import hashlib
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from itertools import chain
from typing import Any, ClassVar, Self

import orjson
from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.python.failure import Failure

from crawler.catalog.results import Content, Outlink, unpack_outlinks
from crawler.config import options
from crawler.engine.components import extension
from crawler.engine.failures import Postponed, as_setback
from crawler.engine.frontier.rows import NewRow, Row
from crawler.engine.headers import redirect_target
from crawler.engine.lease import POSTPONED, RESPELLED, TRANSIENT, Task
from crawler.errors import BadUsage
from crawler.extensions.interruption import Interruption
from crawler.extensions.workers import Workers
from crawler.extract.limits import MAX_REDIRECTS
from crawler.items import Record
from crawler.parsing.messages import ParseInput
from crawler.scope.base import Scope
from crawler.storage.raw import RawPage
from crawler.text.times import iso

KEPT_HEADERS = ("content-type", "etag", "last-modified", "x-robots-tag")
SCRAPYD_ARGUMENTS = {"_job", "_version"}
# Our URLs are normalised already, and doing it again would double a request's cost.
VERBATIM = {"verbatim_url": True}


class FrontierSpider(Spider):
    """Seeds go straight into the frontier, in the transaction that starts a pass."""

    arguments: ClassVar[tuple[str, ...]]
    scope: Scope
    seed_urls: list[str]
    # The arguments that make this job another job, in one spelling.
    job_arguments: dict[str, Any]
    github_url: str | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        if unknown := sorted(kwargs.keys() - {*cls.arguments, *SCRAPYD_ARGUMENTS}):
            raise BadUsage(
                f"Unknown argument {unknown[0]!r}: {cls.name} takes {', '.join(cls.arguments)}."
            )
        options.check_settings(crawler.settings)
        spider = super().from_crawler(crawler, *args)
        spider.configure(**{name: kwargs[name] for name in cls.arguments if name in kwargs})
        return spider

    def configure(self, **arguments: Any) -> None:
        raise NotImplementedError

    def job_digest(self) -> str:
        identity = orjson.dumps([self.name, self.job_arguments], option=orjson.OPT_SORT_KEYS)
        digest = hashlib.sha256(identity)
        for seed in sorted({self.job_seed(url) for url in self.seed_urls}):
            digest.update(f"\n{seed}".encode())
        return digest.hexdigest()[:12]

    def job_seed(self, url: str) -> str:
        return url

    def seed_lead(self, url: str) -> Outlink:
        return Outlink(url, step=0)

    def seed_rows(self) -> Iterator[NewRow]:
        for url in self.seed_urls:
            yield self.scope.place(self.seed_lead(url), None)[-1]

    def origin_of(self, lane: str) -> str:
        return lane

    def batch_size(self, lane: str) -> int:
        return 1

    def url_of(self, row: Row) -> str:
        return row.url

    def request_for(self, tasks: list[Task]) -> Request:
        return self.task_request(self.url_of(tasks[0].row), tasks)

    def task_request(self, url: str, tasks: list[Task], **kwargs: Any) -> Request:
        kwargs.setdefault("errback", self.record_setback)
        return Request(url, meta={"tasks": tasks, **VERBATIM}, dont_filter=True, **kwargs)

    def record_setback(self, failure: Failure) -> None:
        assert failure.value is not None
        setback = as_setback(failure.value)
        for task in failure.request.meta["tasks"]:  # type: ignore[attr-defined]
            task.discard(setback.outcome, setback.reason, setback.status)

    async def parse(self, response: Response, **kwargs: Any) -> AsyncIterator[Any]:
        task = response.meta["tasks"][0] if "tasks" in response.meta else kwargs.get("task")
        task = task or self._task_without_a_job(self.seed_lead(response.url), None)
        if not task:
            self.logger.error("%s is out of this spider's scope", response.url)
            return
        if task.reuse:
            assert task.previous
            leads = unpack_outlinks(task.previous.leads)
            # Only a failure leaves the old links standing; a page that is gone has none.
            if task.previous.outcome in ("ok", "moved", "failed"):
                is_list = bool(task.previous.is_list) or task.previous.outcome == "moved"
                for request in self.follow(task, leads, is_list):
                    yield request
        elif 300 <= response.status < 400:
            for request in self._redirect(task, response):
                yield request
        else:
            headers = {
                name: b"\n".join(values).decode("latin-1")
                for name in KEPT_HEADERS
                if (values := response.headers.getlist(name))
            }
            as_sent = response.meta.get("gzipped_body")
            for output in await self.read(task, as_sent or response.body, bool(as_sent), headers):
                yield output

    async def read(
        self, task: Task, body: bytes, gzipped: bool, headers: dict[str, str]
    ) -> Iterator[Any]:
        """Have a worker read a page. Returns its item, if it has one, and its requests."""
        row = task.row
        source = ParseInput(
            *(row.kind, self.url_of(row), row.depth, iso(time.time())),
            *(body, gzipped, headers, row.data or {}),
        )
        source.max_size = self.settings.getint("DOWNLOAD_MAXSIZE")
        self.complete(source)
        try:
            with extension(self.crawler, Interruption).allowed():
                reading = await extension(self.crawler, Workers).read(source)
        except Postponed:
            task.settle(POSTPONED)
            return iter(())
        content = reading.content
        raw = None
        if content.html_sha256:
            raw = RawPage(content.html_sha256, reading.gzipped or body)
        if not content.record:
            task.settle(TRANSIENT if reading.may_pass else reading.outcome, reading.reason)
            if raw or content.outlinks is not None:
                task.content, task.raw = content, raw
            return self.follow(task, content.outlinks or [], content.is_list)
        # The catalog pipeline puts this right, if the item gets that far.
        task.settle("skipped", "dropped by an item pipeline")
        item = self.item_for(content)
        item._task, item._content, item._raw = task, content, raw
        return chain([item], self.follow(task, self.leads_of(task, content), content.is_list))

    def complete(self, source: ParseInput) -> None:
        """Add what else a worker must know."""

    def item_for(self, content: Content) -> Record:
        raise NotImplementedError

    def leads_of(self, task: Task, content: Content) -> list[Outlink]:
        return content.outlinks or []

    def follow(self, task: Task, leads: Iterable[Outlink], is_list: bool) -> Iterator[Request]:
        for lead in leads:
            if task.row.id:
                yield Request(lead.url, meta={"lead": lead, "parent": task, **VERBATIM})
            elif onward := self._task_without_a_job(lead, task.row):
                yield Request(self.url_of(onward.row), cb_kwargs={"task": onward})

    def _redirect(self, task: Task, response: Response) -> Iterator[Request]:
        row = task.row
        hops = (row.data or {}).get("hops", 0) + 1
        if not (target := redirect_target(response)):
            task.settle("failed", f"HTTP {response.status} to no http(s) URL")
            return
        if hops > MAX_REDIRECTS or target == response.url:
            task.settle(
                "failed", "redirect loop" if target == response.url else "too many redirects"
            )
            return
        lead = Outlink(target, row.kind, 0, (row.data or {}) | {"hops": hops}, row.lastmod)
        placed = self.scope.place(lead, row)[-1]
        if placed.key == row.key:
            task.row = row._replace(url=self.respelled(placed, target), data=lead.data)
            task.settle(RESPELLED, f"redirects to {target}")
        elif onward := self.moved(task, lead, placed):
            task.content = Content(response.url, iso(time.time()), outlinks=[onward])
            yield from self.follow(task, [onward], True)

    def respelled(self, placed: NewRow, target: str) -> str:
        """The row's `url` for a redirect to the same key. A filter must not rewrite it back."""
        return target

    def moved(self, task: Task, lead: Outlink, placed: NewRow) -> Outlink | None:
        """Settle a redirect to another key. Returns the lead to follow, if any."""
        task.settle("moved", f"redirects to {lead.url}")
        return lead

    def _task_without_a_job(self, lead: Outlink, parent: Row | None) -> Task | None:
        """For `scrapy parse`, where no middleware sees our requests."""
        row = self.scope.place(lead, parent)[-1]
        if row.refusal:
            return None
        return Task(Row(0, row.key, row.url, row.kind, row.lane, row.depth, data=row.data))
