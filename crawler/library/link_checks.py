"""Run the link checker, in a job that a second run of the same audit resumes."""

import hashlib
import os
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.settings import Settings

from crawler.audit.answers import Answer
from crawler.audit.published import PublishedPage
from crawler.errors import CrawlerError
from crawler.library.running import run_crawl
from crawler.spiders.api_source import token_from_environment
from crawler.spiders.audit.links import LinkCheckSpider
from crawler.storage import Storage

# An older job's answers would not be "now".
RESUMABLE_SECONDS = 6 * 3600


@dataclass
class Checked:
    """All that the spider yielded."""

    started_at: float = field(default_factory=time.time)
    answers: dict[str, Answer] = field(default_factory=dict)
    pages: dict[str, PublishedPage] = field(default_factory=dict)
    # Why a page of the list could not be read, by its path; None is the README's.
    unread: dict[str | None, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def add(self, item: dict[str, Any]) -> None:
        match item:
            case {"answer": fields}:
                answer = Answer(**fields)
                # Two pages of a list may ask about different anchors of one URL.
                if earlier := self.answers.get(answer.url):
                    answer.missing_anchors += earlier.missing_anchors
                    answer.anchors_are_certain &= earlier.anchors_are_certain
                self.answers[answer.url] = answer
            case {"page": fields}:
                page = PublishedPage(**fields)
                self.pages["" if page.is_readme else page.file.partition("/")[2]] = page
            case {"unread": fields}:
                self.unread[fields["path"]] = fields["reason"]
            case {"warning": warning} if warning not in self.warnings:
                self.warnings.append(warning)


def check_links(
    settings: Settings, spider: type[LinkCheckSpider], identity: object, **arguments: Any
) -> Checked:
    """`identity` is JSON that stands for all that is asked."""
    has_token = bool(os.environ.get("GITHUB_TOKEN", "").strip() and token_from_environment())
    job = _job_folder(settings, [identity, has_token, settings["GITHUB_URL"]])
    feed = job / "answers.jl"
    settings = settings.copy()
    ours = {"JOBDIR": str(job), "DATABASE_URL": None, "FEEDS": {feed.as_uri(): {"format": "jl"}}}
    # Each redirect and second try counts as a level.
    settings.setdict(ours | {"DEPTH_LIMIT": 0}, priority="cmdline")
    process = AsyncCrawlerProcess(settings)
    crawler = process.create_crawler(spider)
    if not run_crawl(process, crawler, arguments | {"has_token": has_token}).finished:
        raise CrawlerError("The check was stopped before its end. Run it again to go on.")
    checked = Checked(started_at=int(job.name.partition("-")[2]))
    with feed.open("rb") as lines:
        for line in lines:
            checked.add(orjson.loads(line))
    shutil.rmtree(job)
    with suppress(OSError):
        job.parent.rmdir()
    return checked


def _job_folder(settings: Settings, identity: object) -> Path:
    folder = Storage.from_settings(settings).data_dir.resolve() / "audits"
    for old in folder.glob("*-*"):
        started = old.name.partition("-")[2]
        if started.isdecimal() and time.time() - int(started) > RESUMABLE_SECONDS:
            shutil.rmtree(old, ignore_errors=True)
    name = hashlib.sha256(orjson.dumps(identity, option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]
    return next(folder.glob(f"{name}-*"), folder / f"{name}-{int(time.time())}")
