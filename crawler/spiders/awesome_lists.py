"""From awesome lists to the repositories that they link to."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from scrapy import Request
from scrapy.settings import BaseSettings

from crawler.catalog.results import Content, Outlink
from crawler.config import options
from crawler.engine.frontier.rows import NewRow, Row
from crawler.engine.lease import Task
from crawler.errors import BadUsage
from crawler.github.keys import GITHUB
from crawler.items import RepoItem
from crawler.parsing.messages import ParseInput
from crawler.scope.github import REPOS, GitHubScope
from crawler.seeds import read_seeds
from crawler.spiders.api_source import ApiSource
from crawler.spiders.base import FrontierSpider
from crawler.urls.github import repo_name, topic_name
from crawler.urls.origins import origin_of

DEFAULT_SEED = f"{GITHUB}/sindresorhus/awesome"
NOT_FROM_A_LIST = "linked only by repositories that are not lists (follow=lists)"


class AwesomeListsSpider(FrontierSpider):
    name = "awesome_lists"
    arguments = ("seeds", "seeds_file", "follow", "source")
    scope: GitHubScope
    github_url: str

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        super().update_settings(settings)
        # Above Scrapy's default, and below anything that the user sets.
        settings.set("DEPTH_LIMIT", 2, priority="addon")

    def configure(self, **arguments: Any) -> None:
        settings = self.settings
        follow = _choice(arguments, "follow", "all", "lists")
        self.github_url = options.base_url(settings, "GITHUB_URL")
        source = _choice(arguments, "source", "pages", "api")
        self.api = ApiSource(self) if source == "api" else None
        self.scope = GitHubScope(
            [self.github_url, *([self.api.url] if self.api else [])],
            options.hosts(settings, "BLOCKED_DOMAINS"),
            settings.getint("URLLENGTH_LIMIT"),
        )
        self.seed_urls = read_seeds(
            arguments.get("seeds"),
            arguments.get("seeds_file"),
            self._read_seed,
            "OWNER/REPO, a repository's URL or a topic's URL",
        ) or [DEFAULT_SEED]
        # Not `source`: either source continues a job that the other began.
        self.job_arguments = {"follow": follow}

    def _read_seed(self, text: str) -> str | None:
        if re.fullmatch(r"[\w-]+/[\w.-]+/?", text):
            text = f"{GITHUB}/{text}"
        if topic := topic_name(text, self.scope.hosts):
            return f"{GITHUB}/topics/{topic}"
        name = repo_name(text, self.scope.hosts)
        return name and f"{GITHUB}/{name}"

    def job_seed(self, url: str) -> str:
        return url.lower()

    def seed_lead(self, url: str) -> Outlink:
        return Outlink(url, "topic" if topic_name(url, self.scope.hosts) else None, 0)

    def origin_of(self, lane: str) -> str:
        return origin_of(self.api.url if self.api and lane == REPOS else self.github_url)

    def batch_size(self, lane: str) -> int:
        return self.api.batch_size if self.api and lane == REPOS else 1

    def url_of(self, row: Row) -> str:
        return f"{self.github_url}/{row.url}"

    def request_for(self, tasks: list[Task]) -> Request:
        if self.api and tasks[0].row.lane == REPOS and not tasks[0].reuse:
            return self.api.request_for(tasks)
        return super().request_for(tasks)

    def complete(self, source: ParseInput) -> None:
        source.github_url, source.hosts = self.github_url, self.scope.hosts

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

    def leads_of(self, task: Task, content: Content) -> list[Outlink]:
        assert content.record
        if (name := content.record["repo"]).lower() == task.row.key:
            return super().leads_of(task, content)
        # Served under an old name. The new name's row follows the links, with no request.
        task.new_name = name
        return [Outlink(f"{GITHUB}/{name}", step=0)]

    def follow(self, task: Task, leads: Iterable[Outlink], is_list: bool) -> Iterator[Request]:
        # The user chose the seeds, so those are expanded whatever we take them for.
        if self.job_arguments["follow"] == "lists" and not is_list and task.row.depth:
            leads = (
                lead._replace(refusal=NOT_FROM_A_LIST if lead.step else None) for lead in leads
            )
        return super().follow(task, leads, is_list)

    def respelled(self, placed: NewRow, target: str) -> str:
        return placed.url

    def moved(self, task: Task, lead: Outlink, placed: NewRow) -> Outlink | None:
        if placed.refusal:
            task.settle("failed", f"redirects to {lead.url}: {placed.refusal}")
            return None
        if placed.kind == "repo":
            task.new_name = placed.url
        task.settle("moved", f"renamed to {placed.url}")
        return lead._replace(url=f"{GITHUB}/{placed.url}")


def _choice(arguments: dict[str, Any], name: str, *choices: str) -> str:
    value = str(arguments.get(name, choices[0]))
    if value not in choices:
        raise BadUsage(f"{name}={value!r} must be {' or '.join(choices)}.")
    return value
