"""Rebuilds records from the stored raw pages, with no request."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, field

import orjson

from crawler.catalog.results import FetchResult
from crawler.catalog.visits import SELECT, Visit
from crawler.catalog.writer import CatalogWriter
from crawler.errors import UnreadablePage
from crawler.parsing.messages import ParseInput
from crawler.parsing.parser import Parser
from crawler.storage.database import Database
from crawler.storage.outcomes import Outcome
from crawler.storage.raw import RawStore
from crawler.urls.origins import host_of, origin_of

CHUNK = 100
FAULTS_OF_READING = ("unreadable layout", "not the page", "past a limit", "page processor")


@dataclass
class Reparsed:
    pages: int = 0
    # Pages that can't be read now. They keep the records that they have.
    problems: dict[str, str] = field(default_factory=dict)
    # Pages that had failed, and can be read now.
    mended: list[str] = field(default_factory=list)


async def reparse(catalog: Database, raw: RawStore, reader: Parser) -> Reparsed:
    report, writer = Reparsed(), CatalogWriter(catalog, raw, "reparse", None)
    readable: list[FetchResult] = []
    for visits in _stored_pages(catalog):
        # The workers read one chunk while the one before is written.
        results, _ = await asyncio.gather(
            asyncio.gather(*(_read(visit, raw, reader) for visit in visits)),
            asyncio.to_thread(writer.rewrite, readable),
        )
        for visit, result in zip(visits, results, strict=True):
            if not result.content and visit.outcome != "skipped":
                report.problems[visit.key] = str(result.reason)
            elif result.outcome == "ok":
                report.mended.append(visit.key)
        readable = [result for result in results if result.content]
        report.pages += len(readable)
    writer.rewrite(readable)
    writer.sweep("reparse")
    return report


def _stored_pages(catalog: Database) -> Iterator[list[Visit]]:
    """In key order, which puts a repository before the whole README that supersedes its own."""
    query = (
        f"{SELECT} WHERE key > ? AND html_sha256 IS NOT NULL AND outcome <> 'gone'"
        f" ORDER BY key LIMIT {CHUNK}"
    )
    after = ""
    while visits := [Visit(*row) for row in catalog.rows(query, after)]:
        yield visits
        after = visits[-1].key


async def _read(visit: Visit, raw: RawStore, reader: Parser) -> FetchResult:
    assert visit.html_sha256 and visit.url and visit.fetched_at
    data = orjson.loads(visit.data or "{}")
    result = FetchResult(visit.key, visit.kind, visit.depth, visit.found_on, data)
    try:
        stored = await asyncio.to_thread(raw.get_as_stored, visit.html_sha256)
    except UnreadablePage as error:
        result.reason = str(error)
        return result
    source = ParseInput(
        visit.kind, visit.url, visit.depth, visit.fetched_at, stored.content, stored.is_gzipped
    )
    source.headers, source.data = visit.response_headers(), data
    source.github_url, source.hosts = origin_of(visit.url), frozenset({host_of(visit.url)})
    reading = await reader.read(source, keep_raw=False)
    record = reading.content.record
    if reading.may_pass or reading.content.html_sha256 not in (None, visit.html_sha256):
        result.reason = str(stored.damaged())
        return result
    if reading.outcome != "ok":
        result.reason = reading.reason
        return result
    if record and visit.kind == "repo" and record["repo"].lower() != visit.key:
        result.reason = f"it is the page of {record['repo']}; `retry` will find it there"
        return result
    result.content = reading.content
    # A later fetch that failed, on the other hand, is still the last word on the URL.
    if (visit.reason or "").startswith(FAULTS_OF_READING):
        result.outcome = Outcome.OK
    return result
