"""Where a crawl's job is kept, and how."""

import logging
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from scrapy.crawler import Crawler

from crawler.engine.codec import InMemoryCodec, RequestCodec
from crawler.engine.store import Store
from crawler.storage import Storage
from crawler.storage.locations import POSTGRES_SCHEMES
from crawler.urls.origins import hostname_of

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class JobPlan:
    """A spider with a `plan_job()` method makes its own. `default_plan` serves any other."""

    # None keeps the job in memory.
    storage: Storage | None
    location: str
    # Stands for all that makes this job another job.
    digest: str
    codec: RequestCodec
    store: Store = field(default_factory=Store)
    # Hosts that the user named, which may be private addresses.
    trusted_hosts: Collection[str] = ()
    # Rows past this depth are skipped until it is raised. 0 is no limit.
    depth_limit: int = 0
    # Whether what parses the responses has room for one more, given how many requests are
    # active and whether one has just been handed out.
    has_room: Callable[[int, bool], bool] = lambda active, is_in_a_run: True


def default_plan(crawler: Crawler) -> JobPlan:
    settings, spider = crawler.settings, crawler.spider
    assert spider
    domains = filter(None, getattr(spider, "allowed_domains", None) or ())
    trusted = {*domains, *map(hostname_of, spider.start_urls)}
    url, location = str(settings.get("DATABASE_URL") or ""), "."
    if url.startswith(POSTGRES_SCHEMES):
        storage = Storage(Path(), url)
        location = f"{settings['BOT_NAME']}/{settings['JOB_NAME'] or spider.name}"
    elif settings["JOBDIR"]:
        storage = Storage(Path(settings["JOBDIR"]).expanduser())
    else:
        return JobPlan(None, location, spider.name, InMemoryCodec(crawler), trusted_hosts=trusted)
    if url and not storage.database_url:
        # Projects often have a setting of this name for their own pipelines.
        logger.warning("DATABASE_URL is not postgresql://, so the job is kept in JOBDIR.")
    return JobPlan(storage, location, spider.name, RequestCodec(crawler), trusted_hosts=trusted)


def holds_scrapys_own_job(jobdir: str) -> bool:
    folder = Path(jobdir).expanduser()
    return (folder / "requests.seen").exists() and not (folder / "frontier.db").exists()
