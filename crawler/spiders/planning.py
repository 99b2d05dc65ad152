"""Which job a spider's arguments name, and where that job and its catalog are kept."""

import hashlib
from typing import TYPE_CHECKING

import orjson

from crawler.catalog.store import CatalogStore, JobEntry
from crawler.engine.plan import JobPlan
from crawler.storage import Storage
from crawler.storage.raw import open_raw_store

if TYPE_CHECKING:
    from crawler.spiders.base import CatalogSpider

SHOWN_SEEDS = 3


def plan_job(spider: "CatalogSpider") -> JobPlan:
    settings, digest = spider.settings, _digest(spider)
    storage = Storage.from_settings(settings)
    location = storage.job_location(f"{spider.name}-{digest}", settings["JOBDIR"])
    settings.set("JOBDIR", str(storage.data_dir / location), priority="cmdline")
    seeds = {"seeds": spider.seed_urls[:SHOWN_SEEDS], "seed_count": len(spider.seed_urls)}
    entry = JobEntry(location, spider.name, seeds | spider.job_arguments, spider.github_url)
    store = CatalogStore(storage, open_raw_store(settings), entry, spider.recorded)
    return JobPlan(storage, location, digest, spider.codec, store, spider.scope.named_hosts)


def _digest(spider: "CatalogSpider") -> str:
    """A paused job is found by this, so the same command must give the same in every version."""
    identity = orjson.dumps([spider.name, spider.job_arguments], option=orjson.OPT_SORT_KEYS)
    seeds = sorted({spider.job_seed(url) for url in spider.seed_urls})
    return hashlib.sha256(b"\n".join([identity, *map(str.encode, seeds)])).hexdigest()[:12]
