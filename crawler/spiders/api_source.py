"""Asks the API for a batch of rows, and gives each of them its own outcome."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import orjson
from scrapy import Request
from scrapy.http import Response
from twisted.python.failure import Failure

from crawler.config import options
from crawler.engine.components import extension
from crawler.engine.failures import (
    FORBIDDEN_STATUSES,
    Cause,
    Postponed,
    TemporaryFailure,
    classify,
    request_of,
)
from crawler.engine.interruption import Interruption
from crawler.engine.lease import Again, Lease, leases_of
from crawler.errors import BadUsage, ProcessingFailed
from crawler.extensions.workers import Workers
from crawler.github.api_answers import read_answer
from crawler.github.api_batches import BatchSize
from crawler.github.api_pages import page_for
from crawler.github.api_queries import query_for
from crawler.spiders.api_outcomes import ask_again, lookup_of, take_in_file, take_in_node
from crawler.storage.outcomes import Outcome

if TYPE_CHECKING:
    from crawler.spiders.base import CatalogSpider

WHICH_TOKEN = (
    "Make a fine-grained token for public repositories, or a classic one with no scopes, "
    "under Settings > Developer settings on GitHub."
)


class ApiSource:
    """The requests and callbacks of `source=api`."""

    def __init__(self, spider: "CatalogSpider") -> None:
        self._spider = spider
        url = options.base_url(spider.settings, "GITHUB_API_URL", path_allowed=True)
        self.url, self.graphql_url = endpoints(url)
        token_from_environment()
        # GitHub asks for one query at a time, whatever the operator allows other hosts.
        spider.settings.set("CONCURRENT_REQUESTS_PER_DOMAIN", 1, priority="cmdline")
        self.batch = BatchSize()

    def request_for(self, leases: list[Lease]) -> Request:
        lookups = [lookup_of(lease) for lease in leases]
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
                self.graphql_url,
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
            handle_httpstatus_list=FORBIDDEN_STATUSES,
        )
        return request

    def _query_failed(self, failure: Failure) -> None:
        assert failure.value is not None
        request = request_of(failure)
        failed = classify(failure.value, request)
        if isinstance(failed, TemporaryFailure) or failed.cause is Cause.OVERSIZED:
            self._too_much(leases_of(request), failed.reason)

    def _too_much(self, leases: list[Lease], reason: str) -> None:
        """Halve the batch. Only a repository that fails alone is charged an attempt."""
        self.batch.too_many(len(leases))
        for lease in leases:
            lease.set_outcome(Again.POSTPONED if len(leases) > 1 else Again.RETRY, reason)

    async def _parse_graphql(self, response: Response) -> AsyncIterator[Any]:
        leases, answer = leases_of(response.request), read_answer(response.body)
        if response.status != 200 or not answer or not answer.data:
            detail = f": {answer.message}" if answer and answer.message else ""
            self._too_much(leases, f"HTTP {response.status}{detail}")
            return
        for index, lease in enumerate(leases):
            alias = f"r{index}"
            own = [error for error in answer.errors if (error.get("path") or [None])[0] == alias]
            take_in_node(lease, answer.data.get(alias), own)
        unanswered = [lease for lease in leases if lease.outcome is Again.RETRY]
        if unanswered and len(leases) > 1:
            self._broke_off(unanswered, asked=len(leases))
        else:
            self.batch.answered()
        ready = (lease for lease in leases if lease.outcome is Outcome.OK)
        for outputs in await asyncio.gather(*map(self._read, ready)):
            for output in outputs:
                yield output

    def _broke_off(self, unanswered: list[Lease], asked: int) -> None:
        """Past its resource limits, a query is answered only part of the way."""
        # The first goes first next time. If it breaks that query too, it is to blame.
        first = lookup_of(unanswered[0])
        first.breaks += 1
        if first.breaks > 1:
            unanswered[0].fits_a_batch = False
        else:
            self.batch.too_many(asked, answered=asked - len(unanswered))
        for lease in unanswered:
            lease.set_outcome(Again.POSTPONED)

    async def _parse_rest(self, response: Response) -> AsyncIterator[Any]:
        (lease,) = leases_of(response.request)
        take_in_file(lease, response)
        if lease.outcome is Outcome.OK:
            for output in await self._read(lease):
                yield output

    async def _read(self, lease: Lease) -> Iterator[Any]:
        crawler = self._spider.crawler
        try:
            with extension(crawler, Interruption).allowed():
                page = await extension(crawler, Workers).pool.run(page_for, lookup_of(lease))
        except Postponed:
            lease.set_outcome(Again.POSTPONED)
        except ProcessingFailed as error:
            lease.set_outcome(Outcome.FAILED, str(error))
        else:
            if page:
                return await self._spider.read(lease, page, False, {"content-type": "text/html"})
            lookup_of(lease).leave_rendering_to_github()
            ask_again(lease)
        return iter(())


def endpoints(url: str) -> tuple[str, str]:
    """REST's base URL and GraphQL's URL, given either. Enterprise Server's are side by side."""
    if enterprise := re.fullmatch(r"(.+//.+/api)(?:/v3|/graphql)?", url):
        return f"{enterprise[1]}/v3", f"{enterprise[1]}/graphql"
    base = re.sub(r"(?<!/)/graphql$", "", url)
    return base, f"{base}/graphql"


def token_from_environment() -> str:
    token = os.environ.get("GITHUB_TOKEN", "").strip()
    if not token:
        raise BadUsage(f"source=api needs the environment variable GITHUB_TOKEN. {WHICH_TOKEN}")
    if not re.fullmatch(r"[\w.~+/=-]+", token, re.ASCII):
        raise BadUsage("GITHUB_TOKEN must hold one token, with no spaces, quotes or commas.")
    return token
