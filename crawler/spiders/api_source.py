"""Asks the API for a batch of rows, and gives each of them its own outcome."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

import orjson
from scrapy import Request
from scrapy.http import Response
from twisted.python.failure import Failure

from crawler.config import options
from crawler.engine.components import extension
from crawler.engine.failures import Cause, Postponed, TemporaryFailure, classify
from crawler.engine.interruption import Interruption
from crawler.engine.lease import Again, Lease, leases_of
from crawler.errors import BadUsage, ProcessingFailed
from crawler.extensions.workers import Workers
from crawler.github.api_pages import page_for
from crawler.github.api_queries import Lookup, query_for
from crawler.jobs.staged import staged
from crawler.storage.outcomes import Outcome

if TYPE_CHECKING:
    from crawler.spiders.base import CatalogSpider

LARGEST_BATCH = 50
# Answers in a row after which a halved batch grows by a tenth. Slowly, since GitHub takes
# extra points for a timeout.
ANSWERS_TO_GROW = 10
NOT_FOUND = "not found, or private"


class ApiSource:
    def __init__(self, spider: "CatalogSpider") -> None:
        self._spider = spider
        self.url = options.base_url(spider.settings, "GITHUB_API_URL", path_allowed=True)
        token_from_environment()
        # GitHub asks for one query at a time, whatever the operator allows other hosts.
        spider.settings.set("CONCURRENT_REQUESTS_PER_DOMAIN", 1, priority="cmdline")
        self.batch_size, self._answers = LARGEST_BATCH, 0

    def request_for(self, leases: list[Lease]) -> Request:
        lookups = [_lookup(lease) for lease in leases]
        if (lookup := lookups[0]).needs_rest:
            endpoint = "readme" if lookup.facts else f"contents/{quote(lookup.path)}"
            ref = (lookup.file or "").partition("/")[0]
            query = "" if lookup.facts or ref == "HEAD" else f"?ref={quote(ref)}"
            media = "html" if lookup.is_rendered else "raw"
            request = self._spider.codec.page_request(
                f"{self.url}/repos/{lookup.repo}/{endpoint}{query}",
                leases[0].row._replace(request=None),
                headers={"Accept": f"application/vnd.github.{media}+json"},
                callback=self._parse_rest,
            )
        else:
            request = self._spider.codec.page_request(
                f"{self.url}/graphql",
                leases[0].row._replace(request=None),
                method="POST",
                headers={"Accept": "application/json", "Content-Type": "application/json"},
                body=orjson.dumps({"query": query_for(lookups)}),
                callback=self._parse_graphql,
                errback=self._query_failed,
            )
        request.meta.update(
            api=True,
            dont_obey_robotstxt=True,
            autothrottle_dont_adjust_delay=True,
            max_rate_limits=0,
        )
        return request

    def _query_failed(self, failure: Failure) -> None:
        assert failure.value is not None
        failed = classify(failure.value)
        if isinstance(failed, TemporaryFailure) or failed.cause is Cause.OVERSIZED:
            self._too_much(leases_of(failure.request), failed.reason)  # type: ignore[attr-defined]

    def halve(self, failed_size: int) -> None:
        if failed_size > 1:
            self.batch_size, self._answers = min(self.batch_size, failed_size // 2), 0

    def _too_much(self, leases: list[Lease], reason: str) -> None:
        """Halve the batch. Only a repository that fails alone is charged an attempt."""
        self.halve(len(leases))
        for lease in leases:
            lease.set_outcome(Again.POSTPONED if len(leases) > 1 else Again.RETRY, reason)

    async def _parse_graphql(self, response: Response) -> AsyncIterator[Any]:
        leases = leases_of(response.request)
        answer = {}
        with suppress(ValueError):
            answer = dict(orjson.loads(response.body))
        data, errors = answer.get("data"), answer.get("errors") or []
        if response.status != 200 or not data:
            detail = errors[0].get("message") if errors else answer.get("message")
            self._too_much(leases, f"HTTP {response.status}" + (f": {detail}" if detail else ""))
            return
        self._answers += 1
        if self._answers % ANSWERS_TO_GROW == 0:
            self.batch_size = min(self.batch_size + self.batch_size // 10 + 1, LARGEST_BATCH)
        for index, lease in enumerate(leases):
            lease.set_outcome(Outcome.OK)
            alias = f"r{index}"
            own = [error for error in errors if (error.get("path") or [None])[0] == alias]
            _take_in(lease, data.get(alias), own)
        # A query that runs out of time part of the way leaves the rest unanswered.
        if len(unanswered := [lease for lease in leases if lease.outcome == Again.RETRY]) > 1:
            self._too_much(unanswered, str(unanswered[0].reason))
        for outputs in await asyncio.gather(
            *(self._read(t) for t in leases if t.outcome is Outcome.OK)
        ):
            for output in outputs:
                yield output

    async def _parse_rest(self, response: Response) -> AsyncIterator[Any]:
        (lease,) = leases_of(response.request)
        lookup, status = _lookup(lease), response.status
        if status == 200:
            lookup.text = response.body.decode(errors="replace")
        elif status == 404 and lookup.facts:
            lookup.file = lookup.facts.readme_file = None
        else:
            outcome = (
                Outcome.GONE
                if status in (404, 451)
                else Again.RETRY
                if status >= 500
                else Outcome.FAILED
            )
            lease.set_outcome(outcome, f"HTTP {status}", status)
            return
        for output in await self._read(lease):
            yield output

    async def _read(self, lease: Lease) -> Iterator[Any]:
        crawler = self._spider.crawler
        try:
            with extension(crawler, Interruption).allowed():
                page = await extension(crawler, Workers).pool.run(page_for, _lookup(lease))
        except Postponed:
            lease.set_outcome(Again.POSTPONED)
        except ProcessingFailed as error:
            lease.set_outcome(Outcome.FAILED, str(error))
        else:
            return await self._spider.read(lease, page, False, {"content-type": "text/html"})
        return iter(())


def token_from_environment() -> str:
    token = os.environ.get("GITHUB_TOKEN", "").strip()
    if not token:
        raise BadUsage("source=api needs a GitHub token in the GITHUB_TOKEN environment variable.")
    if not re.fullmatch(r"[\w.~+/=-]+", token, re.ASCII):
        raise BadUsage("GITHUB_TOKEN must hold one token, with no spaces, quotes or commas.")
    return token


def _lookup(lease: Lease) -> Lookup:
    page = staged(lease)
    if not page.lookup:
        owner, name, *blob = lease.row.url.split("/", 3)
        page.lookup = Lookup(f"{owner}/{name}", file=unquote(blob[1]) if blob else None)
    return page.lookup


def _take_in(lease: Lease, node: dict[str, Any] | None, errors: list[dict[str, Any]]) -> None:
    """Set a lease's outcome, unless its page can now be built."""
    lookup = _lookup(lease)
    # A parent that we may not see does not spoil the rest.
    error = next((each for each in errors if each["path"][1:2] != ["parent"]), {})
    kind, message = error.get("type"), str(error.get("message", "no answer"))
    if (node and node["isPrivate"]) or (not node and kind == "NOT_FOUND"):
        lease.set_outcome(Outcome.GONE, NOT_FOUND, 404)
    elif not node and re.search("blocked|disabled|DMCA", message, re.I):
        lease.set_outcome(Outcome.GONE, f"blocked: {message}", 451)
    elif not node or error:
        lease.set_outcome(Outcome.FAILED if kind == "FORBIDDEN" else Again.RETRY, message)
    elif not lookup.facts and "file" in node and not node["file"]:
        lease.set_outcome(Outcome.GONE, "no such file", 404)
    else:
        lookup.learn(node)
        if not lookup.is_complete:
            lease.fits_a_batch = not lookup.needs_rest
            lease.set_outcome(Again.POSTPONED)
