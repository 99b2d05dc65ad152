"""Audits what a command's arguments name, with the link checker and the catalog of its settings."""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson
from scrapy.settings import Settings

from crawler.audit.accepted import Accepted
from crawler.audit.checks import CheckResults
from crawler.audit.findings import Report
from crawler.audit.git import Checkout, is_markdown
from crawler.audit.links import names_an_anchor, split_repo_link
from crawler.audit.run import Auditor, Options
from crawler.audit.site import CrawledSite
from crawler.catalog.outcomes import github_url
from crawler.config.options import base_url, functions
from crawler.errors import BadUsage, CrawlerError, StorageError
from crawler.github.api import read_token
from crawler.search.names import did_you_mean, namesakes
from crawler.storage import Storage
from crawler.terminal import notify
from crawler.text import clean
from crawler.urls import host_of, normalize_url
from crawler.urls.github import GITHUB

if TYPE_CHECKING:
    from crawler.spiders.link_check import LinkCheckSpider

# An older job's results would not be "now".
RESUMABLE_SECONDS = 6 * 3600
# Part of a job's name, so that a job whose requests had another form is not resumed.
JOB_FORMAT = 2
# An argument that can only be meant as a path.
_PATH = re.compile(r"\.{0,2}/|~/|\.+\Z|[^/]*\.(?:rst|adoc|txt|html)\Z|readme\b[^/]*\Z", re.I)


@dataclass(frozen=True)
class Files:
    """Markdown files on disk."""

    paths: list[Path]


@dataclass(frozen=True)
class PublishedList:
    """A repository on GitHub."""

    name: str


@dataclass(frozen=True)
class Site:
    """The crawled pages at and below a URL."""

    url: str


def audit(settings: Settings, words: Sequence[str], options: Options) -> Report:
    """Run an audit. One process can make requests for only one."""
    storage = Storage.from_settings(settings)
    hosts = [host_of(base_url(settings, "GITHUB_URL"))]
    subject = _find_subject(words, storage, hosts)
    if not isinstance(subject, Files) and (options.fix or options.changed_since is not None):
        raise BadUsage("--fix and --changed-since need a FILE, such as README.md.")
    if options.offline and options.check:
        raise BadUsage("--offline makes no request, and --check asks for them. Choose one.")
    folder = Checkout(subject.paths[0]).root if isinstance(subject, Files) else Path()
    accepted = Accepted(folder)
    auditor = Auditor(_SpiderChecker(settings, storage), storage, hosts, accepted, options)
    match subject:
        case Files(paths):
            report = auditor.files(paths)
        case PublishedList(name) if options.check:
            report = auditor.published_list(name)
        case PublishedList(name):
            report = auditor.leave_out(_stored_list(settings, storage, name))
        case Site(url) if options.check:
            with storage.existing_catalog() as db:
                site = CrawledSite(db, url)
            report = auditor.site(site)
        case Site(url):
            report = auditor.leave_out(_stored_site(settings, storage, url))
    if options.accept:
        failures = report.failures(strict=options.strict)
        accepted.add(failures)
        auditor.leave_out(report)
        notify(f"Findings added to {accepted.path}: {len(failures):,}")
    return report


def _find_subject(
    words: Sequence[str], storage: Storage, hosts: list[str]
) -> Files | PublishedList | Site:
    """Read the arguments. A catalog knows the GitHub that it was crawled from, and likely names."""
    with suppress(BadUsage):
        subject = read_subject(words, hosts)
        if isinstance(subject, Files):
            return subject
    hint = ""
    with suppress(StorageError), storage.existing_catalog() as db:
        hosts = [*hosts, host_of(github_url(db))]
        if len(words) == 1 and not {"/", "."} & set(words[0]):
            hint = did_you_mean(namesakes(db, clean(words[0])))
    try:
        return read_subject(words, hosts)
    except BadUsage as error:
        raise BadUsage(f"{error}{hint}") from None


def read_subject(words: Sequence[str], hosts: Collection[str]) -> Files | PublishedList | Site:
    """Return what the command's arguments name."""
    if not words:
        raise BadUsage("Name a Markdown file, a list as OWNER/REPO, or a crawled site's URL.")
    word = words[0].strip()
    # Path's tests raise for a name that is too long.
    if len(words) > 1 or os.path.isfile(word) or _PATH.match(word):  # noqa: PTH113
        # A file that is named twice, as by a symbolic link, is audited once.
        by_real_path = {path.resolve(): path for path in map(_markdown_file, words)}
        return Files(list(by_real_path.values()))
    is_url = "://" in word
    parts = split_repo_link(word, hosts)
    if not parts and not is_url:
        # A repository may be named like a file, and then its URL says so.
        if is_markdown(word):
            return Files([_markdown_file(word)])
        parts = split_repo_link(f"{GITHUB}/{word}", hosts)
    if parts and (parts.inner or names_an_anchor(parts.after.partition("#")[2], on_github=True)):
        raise BadUsage(
            f"{word} names a part or a version of {parts.name}. To audit a pull request, a branch "
            f"or one file, check it out and name the file. For the published list: {parts.name}"
        )
    if parts:
        return PublishedList(parts.name)
    url = normalize_url(word if is_url else f"https://{word}")
    if url and host_of(url) not in ("github.com", *hosts) and (is_url or "." in host_of(url)):
        return Site(url.partition("#")[0])
    raise BadUsage(f"'{word}' is not a Markdown file, OWNER/REPO, or the URL of a list or a site.")


def _markdown_file(word: str) -> Path:
    if os.path.isdir(word):  # noqa: PTH112
        raise BadUsage(f"{word} is a folder. Name its Markdown files, such as README.md.")
    if not os.path.isfile(word):  # noqa: PTH113
        raise BadUsage(f"There is no file {word}.")
    if not is_markdown(word) and Path(word).suffix.lower() not in ("", ".txt", ".mdx"):
        raise BadUsage(f"{word} is not Markdown. Once published, `audit LIST --check` reads it.")
    return Path(word)


def _stored_list(settings: Settings, storage: Storage, name: str) -> Report:
    from crawler.audit.stored import audit_stored_list
    from crawler.search.derived import current_catalog
    from crawler.storage.raw import open_raw_store

    if not storage.has_catalog():
        raise CrawlerError(
            f"There is no catalog at {storage.catalog_path}. "
            "Crawl first, set DATA_DIR, or add --check."
        )
    with current_catalog(storage, notify) as db:
        return audit_stored_list(storage, db, open_raw_store(settings), name)


def _stored_site(settings: Settings, storage: Storage, url: str) -> Report:
    from crawler.filters import FilterChain

    filters = FilterChain(list(functions(settings, "CRAWL_FILTERS").values()))
    with storage.existing_catalog() as db:
        return CrawledSite(db, url).stored_report(storage, db, lambda url: filters.apply(url).url)


class _SpiderChecker:
    """Runs the link checker's spiders, in a job that a second run of the same audit resumes."""

    def __init__(self, settings: Settings, storage: Storage) -> None:
        self._settings = settings
        self._jobs_folder = storage.data_dir.resolve() / "audits"

    def check_urls(self, urls: dict[str, list[str]], site: str | None) -> CheckResults:
        from crawler.spiders.link_check import LinkCheckSpider

        return self._run(LinkCheckSpider, identity=urls, urls=urls, site=site)

    def check_list(self, name: str, accepted: Accepted) -> CheckResults:
        from crawler.spiders.list_check import ListCheckSpider

        identity = [name.lower(), accepted.text]
        return self._run(ListCheckSpider, identity=identity, repo=name, accepted=accepted)

    def _run(
        self, spider: "type[LinkCheckSpider]", identity: object, **arguments: Any
    ) -> CheckResults:
        """Run a spider to its end. `identity` is JSON that stands for all that it asks."""
        from scrapy.crawler import AsyncCrawlerProcess

        from crawler.library.crawling import run_crawl

        token = self._token()
        job = self._job_folder([JOB_FORMAT, identity, bool(token), self._settings["GITHUB_URL"]])
        feed = job / "results.jl"
        settings = self._settings.copy()
        overrides = {
            "JOBDIR": str(job),
            "DATABASE_URL": None,
            "FEEDS": {feed.as_uri(): {"format": "jl"}},
            # Each redirect and second try counts as a level.
            "DEPTH_LIMIT": 0,
        }
        settings.setdict(overrides, priority="cmdline")
        process = AsyncCrawlerProcess(settings)
        crawler = process.create_crawler(spider)
        if not run_crawl(process, crawler, arguments | {"token": token}).finished:
            raise CrawlerError("The check was stopped before its end. Run it again to go on.")
        results = CheckResults(started_at=int(job.name.partition("-")[2]))
        with feed.open("rb") as lines:
            for line in lines:
                results.add(orjson.loads(line))
        shutil.rmtree(job)
        with suppress(OSError):
            self._jobs_folder.rmdir()
        return results

    def _token(self) -> str | None:
        """Return GITHUB_TOKEN, unless it is for another GitHub than the one that links lead to."""
        # A runner of GitHub Enterprise sets these two variables, and the token, to its own server.
        runner_host = host_of(os.environ.get("GITHUB_SERVER_URL", ""))
        api_host = host_of(self._settings["GITHUB_API_URL"]).removeprefix("api.")
        links_host = host_of(self._settings["GITHUB_URL"])
        token = read_token()
        if token and api_host == runner_host != links_host:
            notify(f"{api_host}'s API can't answer for {links_host}, so its pages are asked for.")
            return None
        return token

    def _job_folder(self, identity: object) -> Path:
        """Delete old jobs, and return the folder of one with this identity, or a new one."""
        for old in self._jobs_folder.glob("*-*"):
            started = old.name.partition("-")[2]
            if started.isdecimal() and time.time() - int(started) > RESUMABLE_SECONDS:
                shutil.rmtree(old, ignore_errors=True)
        name = hashlib.sha256(orjson.dumps(identity, option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]
        new = self._jobs_folder / f"{name}-{int(time.time())}"
        return next(self._jobs_folder.glob(f"{name}-*"), new)
