"""The depth and domain middleware."""

from scrapy import Request
from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.spidermiddlewares.base import BaseSpiderMiddleware

from crawler.catalog.results import Kind
from crawler.engine import signals
from crawler.engine.job import Job, extension
from crawler.engine.lease import PARENT, Lease, LeaseOutcome, leases_of
from crawler.spiders.codec import PageCodec, outlink_of
from crawler.spiders.scope import BLOCKED
from crawler.storage.outcomes import Outcome


class LinkMiddleware(BaseSpiderMiddleware):
    """A spider middleware that records each request that it turns away as skipped."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._job = extension(crawler, Job)
        assert isinstance(self._job.plan.codec, PageCodec)
        self.codec = self._job.plan.codec

    def parent_of(self, request: Request, response: Response | None) -> Lease | None:
        """Return the lease of the page that a request was found on, or None for a seed."""
        if PARENT in request.meta:
            parent: Lease = request.meta[PARENT]
            return parent
        leases = leases_of(response.request) if response else []
        return leases[0] if leases else None

    def skip(self, request: Request, parent: Lease | None, reason: str) -> None:
        row = self.codec.skipped(request, parent.row if parent else None, reason)
        self._job.add(row, parent)


class ScopeMiddleware(LinkMiddleware):
    """Gives each request its depth, and keeps a crawl within its domains.

    A request past DEPTH_LIMIT goes on to the frontier, which keeps it as skipped until the limit
    is raised.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._scope = self.codec.scope
        crawler.signals.connect(self._skip_blocked, signals.leases_received)
        crawler.signals.connect(self._check_redirect, scrapy_signals.request_scheduled)

    def get_processed_request(self, request: Request, response: Response | None) -> Request | None:
        parent = self.parent_of(request, response)
        outlink = outlink_of(request)
        depth = parent.row.depth + outlink.step if parent else 0
        request.meta["depth"] = depth
        refusal = self._scope.refusal(request.url, depth, parent.row if parent else None)
        if not refusal:
            return request
        # A site may keep its sitemaps anywhere.
        if refusal != BLOCKED and (outlink.kind == Kind.SITEMAP or _may_leave(request)):
            return request
        self.crawler.stats.inc_value("offsite/filtered")
        self.skip(request, parent, refusal)
        return None

    def _check_redirect(self, request: Request) -> None:
        """Drop an ordinary request's offsite redirect, which passes no spider middleware."""
        if "redirect_times" not in request.meta or _may_leave(request):
            return
        if refusal := self._scope.refusal(request.url, 1, None):
            raise IgnoreRequest(refusal)

    def _skip_blocked(self, leases: list[Lease]) -> list[LeaseOutcome]:
        """Skip rows whose host was added to BLOCKED_DOMAINS after they were queued."""
        return [
            LeaseOutcome(Outcome.SKIPPED, BLOCKED, lease=lease)
            for lease in leases
            if self._scope.is_blocked(self.codec.origin_of(lease.row.slot))
        ]


def _may_leave(request: Request) -> bool:
    """Say whether a request asks to be let through, as it can of Scrapy's offsite middleware."""
    return request.dont_filter or bool(request.meta.get("allow_offsite"))
