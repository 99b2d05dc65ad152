"""The spider that goes from awesome lists to the repositories that they link to."""

import re
from collections.abc import Iterable, Iterator

from scrapy import Request
from scrapy.settings import BaseSettings

from crawler.catalog.results import Content, Kind, Outlink
from crawler.catalog.staged import staged
from crawler.config import options
from crawler.engine.failures import RequestFailed
from crawler.engine.lease import Lease
from crawler.github.keys import GITHUB
from crawler.items import RepoItem
from crawler.parsing.parse import ParseResult
from crawler.spiders.api_source import ApiSource
from crawler.spiders.base import CatalogSpider, as_list, choice
from crawler.spiders.codec import PageCodec
from crawler.spiders.scope import REPOS, TOPICS, GitHubScope
from crawler.spiders.seeds import read_seeds
from crawler.urls.github import repo_name, topic_name
from crawler.urls.origins import origin_of

DEFAULT_SEED = f"{GITHUB}/sindresorhus/awesome"
NOT_FROM_A_LIST = "linked only by repositories that are not lists (follow=lists)"


class GitHubCodec(PageCodec):
    """Asks GITHUB_URL for a row's path, or the API for a batch of rows."""

    _spider: "AwesomeListsSpider"

    def origin_of(self, slot: str) -> str:
        if api := self._api_for(slot):
            return origin_of(api.client.url)
        return self._spider.github_url if slot in (REPOS, TOPICS) else slot

    def batch_size(self, slot: str) -> int:
        api = self._api_for(slot)
        return api.client.batch.size if api else 1

    def fits_a_batch(self, lease: Lease) -> bool:
        api = self._api_for(lease.row.slot)
        return not api or api.fits_a_batch(lease)

    def decode(self, leases: list[Lease]) -> Request:
        api = self._api_for(leases[0].row.slot)
        if api and leases[0].needs_download:
            return api.request_for(leases)
        return super().decode(leases)

    def _api_for(self, slot: str) -> ApiSource | None:
        return self._spider.api_source if slot == REPOS else None


class AwesomeListsSpider(CatalogSpider):
    """Records each repository, and follows the links of its README to others."""

    name = "awesome_lists"
    is_shipped = True
    codec_class = GitHubCodec
    arguments = ("seeds", "seeds_file", "follow", "source")
    scope: GitHubScope
    github_url: str

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        super().update_settings(settings)
        # Above Scrapy's default, and below anything that the user sets.
        settings.set("DEPTH_LIMIT", 2, priority="addon")

    def configure(self) -> None:
        settings = self.settings
        follow = choice(self, "follow", "all", "lists")
        self.github_url = options.base_url(settings, "GITHUB_URL")
        source = choice(self, "source", "pages", "api")
        self.api_source = ApiSource(self) if source == "api" else None
        self.github_api = self.api_source.client if self.api_source else None
        self.scope = GitHubScope(
            [self.github_url, *([self.api_source.client.url] if self.api_source else [])],
            as_list(getattr(self, "allowed_domains", None)),
            options.hosts(settings, "BLOCKED_DOMAINS"),
            settings.getint("URLLENGTH_LIMIT"),
        )
        self.seed_urls = read_seeds(
            getattr(self, "seeds", self.start_urls or None),
            getattr(self, "seeds_file", None),
            self._read_seed,
            "OWNER/REPO, a repository's URL or a topic's URL",
        ) or [DEFAULT_SEED]
        self.job_seeds = [url.lower() for url in self.seed_urls]
        # Not `source`: either source continues a job that the other began.
        self.job_arguments = {"follow": follow}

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
            }
            for link in content.links or ()
        ]
        return RepoItem(content.record, links=links)

    def review(self, lease: Lease, result: ParseResult) -> list[Outlink]:
        page = staged(lease)
        record = result.content.record
        if not record or record["repo"].lower() == (page.as_page or lease.row).key:
            return super().review(lease, result)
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
