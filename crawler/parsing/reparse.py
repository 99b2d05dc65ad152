"""Rebuilds records from the stored raw pages, with no request."""

import asyncio
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import orjson

from crawler.catalog.losses import read_held
from crawler.catalog.results import Content, FetchResult, HoldState, Kind, unpack_outlinks
from crawler.catalog.visits import SELECT, Visit, updated_visit
from crawler.catalog.writer import CatalogWriter
from crawler.errors import UnreadablePage
from crawler.parsing.parse import ParseInput
from crawler.parsing.parser import Parser
from crawler.storage.database import Database
from crawler.storage.outcomes import Outcome
from crawler.storage.raw import RawStore

CHUNK = 100
VISITS = f"{SELECT} WHERE html_sha256 IS NOT NULL AND outcome <> 'gone'"
RECORDS = "SELECT key, html_sha256, extra FROM {} WHERE key IN ({{}})"


@dataclass
class Reparsed:
    """What `reparse` did."""

    pages: int = 0
    # Pages that can't be read now. They keep the records that they have.
    problems: dict[str, str] = field(default_factory=dict)
    # Pages that had failed, and can be read now.
    mended: list[str] = field(default_factory=list)
    # How many pages kept their `extra`, and the processors that it came from, where known.
    kept_extras: int = 0
    absent_processors: set[str] = field(default_factory=set)


class _Page(NamedTuple):
    visit: Visit
    # False if reading this raw page failed, so that no record comes from it.
    was_read: bool
    extra: dict[str, Any]


class _Unavailable(UnreadablePage):
    """The raw page is missing or damaged."""


async def reparse(catalog: Database, raw: RawStore, reader: Parser) -> Reparsed:
    """Read every raw page again, and write the records that differ."""
    report = Reparsed()
    writer = CatalogWriter(catalog, raw, owner="reparse", pass_id=None)
    readable: list[FetchResult] = []
    for pages in _chunks(catalog):
        # The workers read one chunk while the one before is written.
        answers, _ = await asyncio.gather(
            asyncio.gather(*(_read(page, raw, reader) for page in pages)),
            asyncio.to_thread(writer.rewrite, readable),
        )
        readable = []
        for page, answer in zip(pages, answers, strict=True):
            # A crawl at work may have replaced it since its row was read.
            while isinstance(answer, _Unavailable) and (newer := _replacement(catalog, page)):
                page = newer
                answer = await _read(page, raw, reader)
            if isinstance(answer, Content):
                readable.append(_result(page, answer, report))
            elif isinstance(answer, _Unavailable):
                if _fetch_again(catalog, page.visit):
                    report.problems[page.visit.key] = f"{answer}; the next crawl fetches it"
            elif page.visit.outcome != Outcome.SKIPPED:
                report.problems[page.visit.key] = str(answer)
        report.pages += len(readable)
    writer.rewrite(readable)
    writer.sweep("reparse")
    return report


def _chunks(catalog: Database) -> Iterator[list[_Page]]:
    """Yield the pages in key order, which puts a cut README before the whole one."""
    after = ""
    while pages := _pages(catalog, f"AND key > ? ORDER BY key LIMIT {CHUNK}", after):
        yield pages
        after = pages[-1].visit.key


def _pages(catalog: Database, which: str, key: str) -> list[_Page]:
    visits = {row[0]: Visit(*row) for row in catalog.rows(f"{VISITS} {which}", key)}
    held = read_held(catalog, visits)
    pages = []
    records = {
        key: (sha256, orjson.loads(extra))
        for table in ("repos", "pages")
        for key, sha256, extra in catalog.rows_in(RECORDS.format(table), visits)
    }
    for visit in visits.values():
        sha256, extra = records.get(visit.key, (None, {}))
        if visit.key in held and held[visit.key].state == HoldState.UNREAD:
            unread = updated_visit(visit, held[visit.key].result(), visit.checked_at, None)
            if unread.html_sha256:
                pages.append(_Page(replace(unread, processors=visit.processors), False, extra))
                continue
        has_record = visit.kind in (Kind.REPO, Kind.PAGE)
        was_read = sha256 == visit.html_sha256 if has_record else visit.leads is not None
        pages.append(_Page(visit, was_read, extra))
    return pages


def _replacement(catalog: Database, page: _Page) -> _Page | None:
    current = _pages(catalog, "AND key = ?", page.visit.key)
    return next((p for p in current if p.visit.html_sha256 != page.visit.html_sha256), None)


def _fetch_again(catalog: Database, visit: Visit) -> bool:
    """Have the next crawl fetch a page. Returns False if a crawl has found it moved or gone."""
    catalog.execute(
        "UPDATE visits SET outcome = 'queued', reason = 'its raw page is missing or damaged'"
        " WHERE key = ? AND html_sha256 = ? AND outcome = 'ok'",
        visit.key,
        visit.html_sha256,
    )
    return bool(_pages(catalog, "AND key = ?", visit.key))


async def _read(page: _Page, raw: RawStore, reader: Parser) -> Content | UnreadablePage:
    visit = page.visit
    assert visit.html_sha256 and visit.url and visit.fetched_at
    try:
        stored = await asyncio.to_thread(raw.get_as_stored, visit.html_sha256)
    except UnreadablePage as error:
        return _Unavailable(error)
    source = ParseInput(
        kind=visit.kind,
        url=visit.url,
        depth=visit.depth,
        fetched_at=visit.fetched_at,
        body=stored.content,
        gzipped=stored.is_gzipped,
        headers=visit.response_headers(),
        data=orjson.loads(visit.data or "{}"),
    )
    reading = await reader.read(source, keep_raw=False)
    record = reading.content.record
    if reading.may_pass or reading.content.html_sha256 not in (None, visit.html_sha256):
        return _Unavailable(stored.damaged())
    if reading.outcome != Outcome.OK:
        return UnreadablePage(reading.reason)
    if record and visit.kind == Kind.REPO and record["repo"].lower() != visit.key:
        return UnreadablePage(f"it is the page of {record['repo']}; `retry` will find it there")
    return reading.content


def _result(page: _Page, content: Content, report: Reparsed) -> FetchResult:
    visit = page.visit
    data = orjson.loads(visit.data or "{}")
    result = FetchResult(visit.key, visit.kind, visit.depth, visit.found_on, data, content=content)
    # A page that was read keeps its outcome: a later fetch that failed is still the last word.
    if not page.was_read and visit.outcome != Outcome.OK:
        result.outcome = Outcome.OK
        report.mended.append(visit.key)
    earlier = visit.processor_versions()
    absent = {path: earlier[path] for path in earlier if path not in content.processors}
    # Format 1 did not say which processors had run.
    if content.record and (absent or (page.extra and not content.processors)):
        content.record["extra"] = page.extra | content.record["extra"]
        content.processors |= absent
        urls = {outlink.url for outlink in content.outlinks or ()}
        # The links that those processors added stay too.
        theirs = [o for o in unpack_outlinks(visit.leads) if o.url not in urls and not o.kind]
        content.outlinks = [*(content.outlinks or ()), *theirs]
        report.kept_extras += 1
        report.absent_processors.update(absent)
    return result


def mark_mended(db: Database, keys: Iterable[str]) -> None:
    """Tell a frontier that these failed pages were read. An open pass then follows their links."""
    with db.transaction():
        state = "done" if db.value("SELECT finished FROM job") else "queued"
        db.execute_in(
            "UPDATE urls SET state = ?, outcome = 'ok', reason = NULL"
            " WHERE state = 'done' AND key IN ({})",
            keys,
            state,
        )
