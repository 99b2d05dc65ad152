"""Checks URLs: by GitHub's API where it can tell, and otherwise by their pages."""

from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from typing import Any

from scrapy import Request
from scrapy.http import Response
from twisted.python.failure import Failure

from crawler.audit.api_checks import BATCH_SIZE, api_can_answer, query_body, read_answers
from crawler.config import options
from crawler.engine.failures import request_of
from crawler.spiders.api_source import endpoints
from crawler.spiders.audit.pages import PageCheckSpider, failure_of, item_of, limits
from crawler.storage.database import chunked
from crawler.storage.outcomes import Outcome


class LinkCheckSpider(PageCheckSpider):
    """Yields `{"answer": …}` for each of `questions`: URLs, with the anchors to look for."""

    questions: Mapping[str, Sequence[str]] = {}
    has_token = False
    # How many URLs this run has queued.
    asked = 0

    async def start(self) -> AsyncIterator[Any]:
        for request in self.requests_for(self.questions):
            yield request

    def requests_for(self, questions: Mapping[str, Sequence[str]]) -> Iterator[Request]:
        self.asked += len(questions)
        batched = []
        for key, anchors in questions.items():
            if self.has_token and not anchors and api_can_answer(key):
                batched.append(key)
            else:
                yield self.page_request(key, list(anchors))
        for keys in chunked(batched, BATCH_SIZE):
            yield self._query(keys)

    def api_request(self, body: bytes, **arguments: Any) -> Request:
        url = options.base_url(self.settings, "GITHUB_API_URL", path_allowed=True)
        _, graphql_url = endpoints(url)
        meta = dict.fromkeys(("api", "dont_obey_robotstxt", "dont_redirect"), True)
        return Request(
            graphql_url,
            method="POST",
            headers={"Accept": "application/json", "Content-Type": "application/json"},
            body=body,
            meta=meta | limits(on_github=True),
            **arguments,
        )

    def _query(self, keys: list[str], *, again: bool = False) -> Request:
        return self.api_request(
            query_body(keys),
            callback=self.parse_query,
            errback=self.query_failed,
            cb_kwargs={"keys": keys, "again": again},
        )

    def parse_query(self, response: Response, keys: list[str], again: bool) -> Iterator[Any]:
        answers = read_answers(keys, response.body) if response.status == 200 else None
        if answers is None:
            reason = "no data" if response.status == 200 else f"HTTP {response.status}"
            yield from self._by_pages(keys, reason)
            return
        doubted = []
        for key in keys:
            if key not in answers:
                yield self.page_request(key, [])
            elif answers[key].outcome == Outcome.GONE and not again:
                doubted.append(key)
            else:
                yield item_of(answers[key])
        if doubted:
            yield self._query(doubted, again=True)

    def query_failed(self, failure: Failure) -> Iterator[Any]:
        yield from self._by_pages(request_of(failure).cb_kwargs["keys"], failure_of(failure).reason)

    def _by_pages(self, keys: list[str], reason: str) -> Iterator[Any]:
        yield {"warning": f"GitHub's API did not answer ({reason}), so its pages were asked for."}
        yield from (self.page_request(key, []) for key in keys)
