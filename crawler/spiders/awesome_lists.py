"""The spider that goes from awesome lists to the repositories that they link to."""

import re
from collections.abc import AsyncIterator, Iterable, Iterator
from functools import cached_property
from typing import Any

from scrapy import Request
from scrapy.settings import BaseSettings
from twisted.python.failure import Failure

from crawler.catalog.results import Content, Kind, Outlink
from crawler.catalog.staged import staged
from crawler.config import options
from crawler.engine.failures import Gone, RequestFailed, request_of
from crawler.engine.frontier import Row
from crawler.engine.job import Job, extension
from crawler.engine.lease import Lease, LeaseOutcome, leases_of, yields_outcomes
from crawler.github.search import checked_query
from crawler.items import RepoItem
from crawler.middlewares.api import ApiClient
from crawler.parsing.parse import ParseResult
from crawler.spiders.api_search import ApiSearch
from crawler.spiders.api_source import ApiSource, api_client, without_full_stop
from crawler.spiders.base import CatalogSpider
from crawler.spiders.codec import PageCodec
from crawler.spiders.configuration import argument, as_list, choice
from crawler.spiders.scope import REPOS, SEARCHES, TOPICS, GitHubScope
from crawler.spiders.seeds import read_seeds
from crawler.urls import hostname_of, origin_of
from crawler.urls.github import GITHUB, repo_name, topic_name

DEFAULT_SEED = f"{GITHUB}/sindresorhus/awesome"
NOT_FROM_A_LIST = "linked only by repositories that are not lists (follow=lists)"


class GitHubCodec(PageCodec):
    """Asks GITHUB_URL for a row's path, or the API for a batch of rows or a page of a search."""

    _spider: "AwesomeListsSpider"

    def origin_of(self, slot: str) -> str:
        client = self._spider.github_api
        if client and (slot == SEARCHES or self._api_for(slot)):
            return origin_of(client.url)
        return self._spider.github_url if slot in (REPOS, TOPICS) else slot

    def batch_size(self, slot: str) -> int:
        api = self._api_for(slot)
        return api.client.batch.size if api else 1

    def fits_a_batch(self, lease: Lease) -> bool:
        api = self._api_for(lease.row.slot)
        return not api or api.fits_a_batch(lease)

    def is_known(self, outlink: Outlink, parent: Row) -> bool:
        # Within the depth limit, each further link to a repository moves it up the queue.
        if not 0 < self._depth_limit < parent.depth + outlink.step:
            return False
        name = outlink.url.removeprefix(f"{GITHUB}/")
        return super().is_known(outlink._replace(url=name), parent)

    @cached_property
    def _depth_limit(self) -> int:
        return extension(self._crawler, Job).plan.depth_limit

    def decode(self, leases: list[Lease]) -> Request:
        row = leases[0].row
        if self._spider.api_search and row.slot == SEARCHES:
            return self._spider.api_search.request_for(leases[0])
        api = self._api_for(row.slot)
        if api and leases[0].needs_download:
            return api.request_for(leases)
        request = super().decode(leases)
        if row.kind == Kind.REPO and row.url.endswith("."):
            request.errback = _retry_without_full_stop
        return request

    def _api_for(self, slot: str) -> ApiSource | None:
        return self._spider.api_source if slot == REPOS else None


@yields_outcomes
def _retry_without_full_stop(failure: Failure) -> Iterator[LeaseOutcome]:
    (lease,) = leases_of(request_of(failure))
    if isinstance(failure.value, Gone) and (outcome := without_full_stop(lease)):
        yield outcome


class AwesomeListsSpider(CatalogSpider):
    """Records each repository, and follows the links of its README to others."""

    name = "awesome_lists"
    is_shipped = True
    codec_class = GitHubCodec
    arguments = ("seeds", "seeds_file", "search", "follow", "source")
    scope: GitHubScope
    github_url: str
    github_api: ApiClient | None = None
    api_source: ApiSource | None = None
    api_search: ApiSearch | None = None

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        super().update_settings(settings)
        # Above Scrapy's default, and below anything that the user sets.
        settings.set("DEPTH_LIMIT", 2, priority="addon")

    def configure(self) -> None:
        settings = self.settings
        follow = choice(self, "follow", "all", "lists")
        self.github_url = options.base_url(settings, "GITHUB_URL")
        search = argument(self, "search")
        query = None if search is None else checked_query(search)
        self._set_up_api(query)
        domains = as_list(getattr(self, "allowed_domains", None))
        if self.github_api:
            domains.append(hostname_of(self.github_api.url))
        self.scope = GitHubScope(
            self.github_url,
            domains,
            blocked=options.hosts(settings, "BLOCKED_DOMAINS"),
            max_url_length=settings.getint("URLLENGTH_LIMIT"),
        )
        self.seed_urls = read_seeds(
            argument(self, "seeds", self.start_urls or None),
            argument(self, "seeds_file"),
            self._read_seed,
            "OWNER/REPO, a repository's URL or a topic's URL",
        )
        if not self.seed_urls and not query:
            self.seed_urls = [DEFAULT_SEED]
        self.job_seeds = [url.lower() for url in self.seed_urls]
        # Not `source`: either source continues a job that the other began.
        self.job_arguments = {"follow": follow}
        if query:
            self.job_arguments["search"] = query

    def _set_up_api(self, query: str | None) -> None:
        sources = ("api", "pages") if query else ("pages", "api")
        reads_by_api = choice(self, "source", *sources) == "api"
        if not query and not reads_by_api:
            return
        self.github_api = api_client(self.settings, needed_by="search" if query else "source=api")
        if reads_by_api:
            self.api_source = ApiSource(self, self.github_api)
        if query:
            self.api_search = ApiSearch(self, self.github_api, query, reads_by_api=reads_by_api)

    async def start(self) -> AsyncIterator[Any]:
        if self.api_search:
            yield self.api_search.start_request()
        async for request in super().start():
            yield request

    def _read_seed(self, text: str) -> str | None:
        if re.fullmatch(r"[\w-]+/[\w.-]+/?", text):
            text = f"{GITHUB}/{text}"
        if topic := topic_name(text, self.scope.hosts):
            return f"{GITHUB}/topics/{topic}"
        name = repo_name(text, self.scope.hosts)
        return name and f"{GITHUB}/{name}"

    def item_for(self, content: Content) -> RepoItem:
        assert content.record
        source = content.record["repo"]
        links = [
            {
                "source": source,
                "target": link.target,
                "url": link.url,
                "kind": link.kind,
                "title": link.title,
                "description": link.description,
                "section": link.section,
                "first_seen": content.fetched_at,
                "listed_at": None,
            }
            for link in content.links or ()
        ]
        return RepoItem(content.record, links=links)

    def amend_result(self, lease: Lease, result: ParseResult) -> list[Outlink]:
        page = staged(lease)
        record = result.content.record
        if not record or record["repo"].lower() == (page.as_page or lease.row).key:
            return super().amend_result(lease, result)
        # Served under an old name. The new name's row follows the links, with no request.
        page.new_name = record["repo"]
        return [Outlink(f"{GITHUB}/{page.new_name}", step=0)]

    def redirect_to(self, lease: Lease, outlink: Outlink) -> tuple[Outlink, str]:
        target = self.scope.row_for(outlink, 0, None)
        if target.refusal:
            raise RequestFailed(f"redirects to {outlink.url}: {target.refusal}")
        if target.kind == Kind.REPO:
            staged(lease).new_name = target.url
        return outlink._replace(url=f"{GITHUB}/{target.url}"), f"renamed to {target.url}"

    def requests_for(
        self, lease: Lease, outlinks: Iterable[Outlink], is_list: bool
    ) -> Iterator[Request]:
        # The user chose the seeds, so those are expanded whatever we take them for.
        if self.job_arguments["follow"] == "lists" and not is_list and lease.row.depth:
            outlinks = (
                each._replace(refusal=NOT_FROM_A_LIST if each.step else None) for each in outlinks
            )
        return super().requests_for(lease, outlinks, is_list)
