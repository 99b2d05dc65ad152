"""Finds and deletes the stored pages of sites that no job reaches any more."""

import json
from collections.abc import Collection

from crawler.catalog.documents import note_which_documents_exist
from crawler.catalog.jobs import RESTORED, no_crawl_running
from crawler.catalog.losses import forget_held
from crawler.catalog.pages import forget_page
from crawler.catalog.passes import seed_problem
from crawler.catalog.stats import Outside
from crawler.catalog.writer import CatalogWriter
from crawler.errors import BadUsage, CrawlerError
from crawler.filters import Patterns
from crawler.storage import Storage
from crawler.storage.database import Database, chunked
from crawler.storage.raw import RawStore
from crawler.urls import origin_of

# A spider's own request, whose key is its fingerprint, may have been stored as a page.
REACHED = """
    SELECT CASE kind WHEN 'request' THEN url ELSE key END FROM urls
    WHERE state <> 'skipped' AND kind IN ('page', 'sitemap', 'request')
"""
REACHED_EARLIER = "SELECT key FROM job_pages WHERE job = ?"
VISITED = "SELECT key FROM visits WHERE kind IN ('page', 'sitemap')"


class Reach:
    """The URLs that a job's last pass came to."""

    def __init__(self, catalog: Database, location: str, frontier: Database) -> None:
        query = "SELECT arguments FROM jobs WHERE location = ?"
        arguments = json.loads(catalog.value(query, location))
        self.seeds = arguments["seeds"]
        self._to_record = Patterns(
            arguments.get("record", []),
            arguments.get("dont_record", []),
            names=("record", "dont_record"),
        )
        self.is_restored = frontier.value("SELECT catalog_id FROM job") == RESTORED
        is_finished = frontier.value("SELECT finished FROM job")
        self.is_whole = bool(is_finished) and not seed_problem(frontier)
        self._urls = {url for (url,) in frontier.stream(REACHED) if url}
        self.origins = set(map(origin_of, self._urls))
        if not self.is_whole:
            earlier = catalog.stream(REACHED_EARLIER, frontier.value("SELECT digest FROM job"))
            self.origins.update(origin_of(url) for (url,) in earlier)

    def visits(self, url: str) -> bool:
        if self.is_whole:
            return url in self._urls
        # A pass that stopped short might have come to any page of its sites.
        return origin_of(url) in self.origins

    def records(self, url: str) -> bool:
        return self.visits(url) and not self._to_record.rejection(url)


def pages_outside(storage: Storage, catalog: Database, location: str) -> Outside | None:
    """Count the live pages of a job's sites that it no longer records, if there are any."""
    reaches = _reaches(storage, catalog)
    own = reaches.pop(location)
    if not own.is_whole:
        return None
    # A job with the same seeds is this crawl with other arguments, such as more `domains`.
    origins = own.origins.union(*(r.origins for r in reaches.values() if r.seeds == own.seeds))
    live = catalog.stream("SELECT key FROM pages WHERE status < 400")
    outside = [url for (url,) in live if not own.records(url) and origin_of(url) in origins]
    jobs = [job for job, reach in reaches.items() if any(map(reach.records, outside))]
    return Outside(len(outside), jobs) if outside else None


def prune(storage: Storage, raw: RawStore, jobs: Collection[str], *, dry_run: bool) -> list[str]:
    """Delete `jobs`, and every site's page that no other job records. Returns the pages' URLs."""
    with storage.existing_catalog() as catalog, no_crawl_running(storage, catalog):
        reaches = _reaches(storage, catalog)
        _check_jobs(catalog, reaches, jobs)
        kept = [reach for location, reach in reaches.items() if location not in jobs]
        stored = catalog.rows("SELECT key FROM pages ORDER BY key")
        pages = [url for (url,) in stored if not any(reach.records(url) for reach in kept)]
        if dry_run:
            return pages

        raw.check()
        # The jobs go first, so that a plain `prune` finishes one that was interrupted.
        for location in jobs:
            if location in reaches:
                with storage.frontier(location) as frontier, frontier.transaction():
                    frontier.clear()
            catalog.execute("DELETE FROM jobs WHERE location = ?", location)
        visited = catalog.rows(VISITED)
        unvisited = [url for (url,) in visited if not any(reach.visits(url) for reach in kept)]
        _delete(catalog, raw, {*pages, *unvisited})
    return pages


def _reaches(storage: Storage, catalog: Database) -> dict[str, Reach]:
    reaches = {}
    for location, frontier in storage.frontiers(catalog):
        with frontier:
            reaches[location] = Reach(catalog, location, frontier)
    return reaches


def _check_jobs(catalog: Database, reaches: dict[str, Reach], named: Collection[str]) -> None:
    spiders: dict[str, str] = dict(catalog.rows("SELECT location, spider FROM jobs"))
    for location in named:
        if location not in spiders:
            raise BadUsage(f"There is no job {location}. `status` names each.")
        if spiders[location] == "awesome_lists":
            raise BadUsage(f"{location} crawls GitHub, and prune deletes only the pages of sites.")
    for location, spider in spiders.items():
        if spider == "awesome_lists" or location in named:
            continue
        if location not in reaches:
            cause = "its folder is missing"
        elif reaches[location].is_restored and spider != "site":
            cause = "a backup leaves out a spider's own requests"
        else:
            continue
        raise CrawlerError(
            f"The pages of {location} are unknown, since {cause}. "
            "Run its crawl again, or name it to delete them."
        )


def _delete(catalog: Database, raw: RawStore, urls: set[str]) -> None:
    writer = CatalogWriter(catalog, raw, owner="prune", pass_id=None)
    for chunk in chunked(sorted(urls)):
        with writer.batch() as batch:
            for url in chunk:
                forget_page(batch, url)
            forget_held(batch, chunk)
    with writer.batch() as batch:
        note_which_documents_exist(batch)
        catalog.execute_in("DELETE FROM job_pages WHERE key IN ({})", urls)
