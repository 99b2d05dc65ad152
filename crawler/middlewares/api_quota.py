"""Keeps within GitHub's limits: a quota each for GraphQL and REST, and one on time."""

import time

from scrapy import Request
from scrapy.http import Response

from crawler.engine.headers import server_time
from crawler.engine.politeness.pace import Pace
from crawler.engine.politeness.pacing import Politeness
from crawler.engine.politeness.rate_limit import LONGEST_PAUSE

# Below this share of the quota, the rest is spread over the time until it resets.
LOW_QUOTA = 0.1
# GitHub allows queries 60 s of its time a minute, which one after another would just reach.
BUSY_SHARE = 0.75


class Quotas:
    """GraphQL's quota sets the host's pace. REST's holds up only the rows that need REST."""

    def __init__(self, politeness: Politeness) -> None:
        self._politeness = politeness
        self._rest_resets_at = 0.0

    @property
    def rest_wait(self) -> float:
        return max(self._rest_resets_at - time.monotonic(), 0.0)

    def heed(self, request: Request, response: Response) -> float | None:
        """Returns the seconds until the reset, if this request's quota is spent."""
        remaining, limit, seconds = _quota(response)
        until_reset = seconds if remaining == 0 else None
        if request.method == "GET":
            self._rest_resets_at = time.monotonic() + min(until_reset or 0, LONGEST_PAUSE)
            return until_reset
        gap = request.meta.get("download_latency", 0.0) / BUSY_SHARE
        if remaining and remaining < limit * LOW_QUOTA:
            gap = max(gap, seconds / (remaining + 1))

        def change(pace: Pace, now: float) -> None:
            pace.quota_gap = gap
            if until_reset:
                pace.limit.refused(until_reset, "API quota spent", now, now, learn=False)

        host = self._politeness.host(request.url)
        host.changes.append(change)
        self._politeness.hosts.report(host, urgent=True)
        return until_reset


def _quota(response: Response) -> tuple[int | None, int, float]:
    """What is left, if the headers say, out of how much, and for how many seconds."""
    try:
        remaining, reset = (
            int(response.headers.get(f"x-ratelimit-{name}") or b"")
            for name in ("remaining", "reset")
        )
        limit = int(response.headers.get("x-ratelimit-limit") or 0)
    except ValueError:
        return None, 0, 0.0
    # The extra second is for clocks that are read to the second.
    return remaining, limit, max(reset - server_time(response), 0) + 1
