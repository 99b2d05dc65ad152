"""Keep track of the catalog's documents: which there are, and when each last changed.

A document is made from its raw page whenever it is wanted, and is never stored. The table
`document_versions` has each README and page as it was when the last pass ended. At the end of the
next, a page whose raw page differs is converted in both forms by the same code, so an upgrade
changes nothing. Each site's frame is learned again only then, so that its effect is noted too.
"""

import heapq
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple

import orjson

from crawler.catalog.batch import Batch
from crawler.catalog.events import Change, Event, write_events
from crawler.catalog.visits import StoredRow, stored_pages
from crawler.catalog.writer import CatalogWriter
from crawler.errors import BadUsage, UnreadablePage
from crawler.extract.model import DocumentRules, Frame
from crawler.storage import Settings
from crawler.storage.database import Database, chunked
from crawler.storage.raw import RawStore, StoredPage
from crawler.text.bodies import decode_html
from crawler.urls import origin_of
from crawler.workers import map_on_all_cores

if TYPE_CHECKING:
    from crawler.extract.document import PageDocument

SAMPLE_PAGES = 60
# The URL, headers and hash of each raw page that a frame is learned from.
_Sample = tuple[tuple[str, str | None, str], ...]

# The two queries give what `document_versions` would hold if a pass ended now.
READMES = """
    SELECT url, repo, key, CASE readme_digest WHEN '' THEN 0 ELSE 1 END AS is_exported,
        coalesce(readme_digest, html_sha256) AS digest,
        CAST(NULL AS TEXT) AS headers, CAST(NULL AS TEXT) AS html_sha256,
        fetched_at, html_sha256 AS raw_page
    FROM repos WHERE gone_at IS NULL AND html_sha256 IS NOT NULL
"""
# A copy is left out only in favour of a page that is there, so that no text is lost.
PAGES = """
    SELECT p.url, '' AS repo, p.key,
        CASE WHEN p.is_stub = 0 AND o.original = p.url AND NOT EXISTS (
            SELECT 1 FROM pages c JOIN page_originals co ON co.id = c.id
            WHERE c.key = p.canonical AND c.status = 200 AND c.is_stub = 0
                AND c.canonical IS NULL AND co.original <> p.url
        ) THEN 1 ELSE 0 END AS is_exported,
        p.main_digest AS digest, v.headers, p.html_sha256, p.fetched_at, p.html_sha256 AS raw_page
    FROM pages p JOIN page_originals o ON o.id = p.id LEFT JOIN visits v ON v.key = p.key
    WHERE p.status = 200
"""
_IS_LIVE = """CASE d.repo WHEN '' THEN EXISTS (
    SELECT 1 FROM pages WHERE key = d.key AND url = d.url AND status = 200
) ELSE EXISTS (
    SELECT 1 FROM repos WHERE key = d.key AND url = d.url AND repo = d.repo AND gone_at IS NULL
) END"""
_NOTE_PRESENT = """
    INSERT INTO document_versions AS d
    SELECT url, repo, key, is_exported, CASE is_exported WHEN 1 THEN ? END, digest, headers,
        html_sha256
    FROM ({}) q WHERE TRUE
    ON CONFLICT (url, repo) DO UPDATE SET is_exported = excluded.is_exported, changed_at = ?,
        digest = CASE d.repo WHEN '' THEN d.digest ELSE excluded.digest END
    WHERE d.is_exported <> excluded.is_exported OR d.repo <> '' AND d.digest <> excluded.digest
"""
_ENDED = f"(d.is_exported = 1 OR d.html_sha256 IS NOT NULL) AND NOT {_IS_LIVE}"
_NOTE_ENDED = f"""
    UPDATE document_versions AS d SET is_exported = 0, headers = NULL, html_sha256 = NULL,
        changed_at = CASE is_exported WHEN 1 THEN ? ELSE changed_at END
    WHERE {_ENDED}
"""
_ALTERED_PAGES = f"""
    SELECT p.url FROM pages p LEFT JOIN document_versions d ON d.url = p.url AND d.repo = ''
    WHERE p.status = 200 AND p.html_sha256 <> coalesce(d.html_sha256, '')
    UNION ALL SELECT url FROM document_versions d WHERE repo = '' AND {_ENDED}
"""
# Its `key` is the URL, by which `stored_pages` then goes.
_BOTH_VERSIONS = """
    SELECT d.url AS key, p.key AS page_key, p.title, v.pass_id, d.is_exported,
        d.digest AS old_digest, d.headers AS old_headers, d.html_sha256 AS old_sha256,
        p.main_digest, v.headers, p.html_sha256
    FROM document_versions d JOIN pages p ON p.key = d.key LEFT JOIN visits v ON v.key = d.key
    WHERE d.repo = '' AND p.status = 200 AND d.url >= ? AND d.url < ?
"""


class _Versions(NamedTuple):
    """A row of `_BOTH_VERSIONS`."""

    url: str
    key: str
    title: str | None
    pass_id: int | None
    is_exported: int
    old_digest: str
    old_headers: str | None
    old_sha256: str | None
    digest: str
    headers: str | None
    sha256: str


class _Comparison(NamedTuple):
    """All that a worker needs to compare a page's two versions."""

    new: StoredRow
    old: StoredPage | None
    rules: DocumentRules
    old_rules: DocumentRules


class _Verdict(NamedTuple):
    """What comparing a page's two versions found."""

    versions: _Versions
    differs: bool
    # Whether the page itself makes the difference, and not a frame that is better known.
    is_edited: bool


def document_rules(settings: Settings) -> DocumentRules:
    """Return the selectors of DOCUMENT_SELECTOR and DOCUMENT_DROP, or raise BadUsage."""
    return DocumentRules(
        selector=_selector(settings, "DOCUMENT_SELECTOR"), drop=_selector(settings, "DOCUMENT_DROP")
    )


def _selector(settings: Settings, name: str) -> str | None:
    value = settings.get(name) or ""
    text = ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    if not text.strip():
        return None
    from turbohtml import parse

    try:
        parse("").select(text)
    except ValueError:
        raise BadUsage(f"{name}={value!r} must be CSS selectors, such as 'main, .post'.") from None
    return text


def page_document(
    body: bytes, url: str, stored_headers: str | None, rules: DocumentRules
) -> "PageDocument":
    """Make the document of a site's raw page."""
    # Its parser is slow to import, and a first crawl has no use for it.
    from crawler.extract.document import read_document

    headers = orjson.loads(stored_headers or "{}")
    html = decode_html(body, headers.get("content-type"), url)
    return read_document(html, url, headers.get("content-language"), rules)


def site_frame(db: Database, raw: RawStore, origin: str) -> Frame:
    """Return a site's frame as of the last finished pass, or else as its pages show it now."""
    names = db.value("SELECT names FROM site_frames WHERE origin = ?", origin)
    if names is not None:
        return frozenset(orjson.loads(names))
    sample = _sample(db, "document_versions", origin) or _sample(db, f"({PAGES})", origin)
    return _learn(raw, sample)


def note_documents(
    writer: CatalogWriter,
    db: Database,
    raw: RawStore,
    rules: DocumentRules,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """Bring `document_versions` up to date, and write an event for each page that changed.

    `progress` is given how many of a site's pages have been compared, and of how many.
    """
    origins = sorted({origin_of(url) for (url,) in db.stream(_ALTERED_PAGES)})
    old_frames: dict[str, Frame] = dict.fromkeys(origins, frozenset())
    for origin in origins:
        if sample := _sample(db, "document_versions", origin):
            old_frames[origin] = site_frame(db, raw, origin)
            _store_frame(db, origin, old_frames[origin], sample, replace=False)
    with writer.batch() as batch:
        note_which_documents_exist(batch)
    for origin, old_frame in old_frames.items():
        _compare_site(writer, db, raw, origin, rules._replace(frame=old_frame), progress)


def note_which_documents_exist(batch: Batch) -> None:
    """Note the documents that came or went, and the READMEs that changed."""
    db = batch.db
    for query in (READMES, PAGES):
        db.execute(_NOTE_PRESENT.format(query), batch.stamp, batch.stamp)
    for (sha256,) in db.rows(f"SELECT html_sha256 FROM document_versions d WHERE {_ENDED}"):
        batch.replace_raw_page(sha256, None)
    db.execute(_NOTE_ENDED, batch.stamp)


def _compare_site(
    writer: CatalogWriter,
    db: Database,
    raw: RawStore,
    origin: str,
    old_rules: DocumentRules,
    progress: Callable[[int, int], None],
) -> None:
    """Compare the pages whose raw page or frame differs."""
    sample = _outgrown_sample(db, origin)
    rules = old_rules._replace(frame=_learn(raw, sample)) if sample else old_rules
    query = _BOTH_VERSIONS
    if rules == old_rules:
        query += " AND p.html_sha256 <> coalesce(d.html_sha256, '')"
    total = db.value(f"SELECT count(*) FROM ({query}) q", *_url_range(origin))

    def comparisons() -> Iterator[_Comparison]:
        for stored in stored_pages(db, raw, query, *_url_range(origin)):
            old = _raw_page(raw, _Versions(*stored.row).old_sha256)
            yield _Comparison(stored, old, rules, old_rules)

    done = 0
    for verdicts in chunked(map_on_all_cores(_compare, comparisons()), 100):
        with writer.batch() as batch:
            for verdict in verdicts:
                _write_verdict(batch, verdict)
        done += len(verdicts)
        progress(done, total)
    if sample:
        _store_frame(db, origin, rules.frame, sample, replace=True)


def _compare(comparison: _Comparison) -> _Verdict:
    new, old, rules, old_rules = comparison
    page = _Versions(*new.row)
    if not (page.is_exported and page.old_sha256):
        return _Verdict(page, differs=False, is_edited=False)
    is_replaced = page.old_sha256 != page.sha256
    if old:
        # One page that trips the converter must not fail the pass.
        with suppress(Exception):
            document = page_document(new.html(), page.url, page.headers, rules)
            old_document = partial(page_document, old.html(), page.url, page.old_headers)
            differs = document != old_document(old_rules)
            is_edited = differs and is_replaced
            if is_edited and rules != old_rules:
                is_edited = document != old_document(rules)
            return _Verdict(page, differs, is_edited)
    # With no document, as when a crawl keeps no raw pages, the digest of the plain text decides.
    is_edited = is_replaced and page.old_digest not in ("", page.digest)
    return _Verdict(page, differs=True, is_edited=is_edited)


def _write_verdict(batch: Batch, verdict: _Verdict) -> None:
    page = verdict.versions
    # Another job's pass may have ended at the same time, and noted it first.
    is_first = batch.db.execute(
        "UPDATE document_versions"
        " SET digest = ?, headers = ?, html_sha256 = ?, changed_at = coalesce(?, changed_at)"
        " WHERE url = ? AND repo = '' AND coalesce(html_sha256, '') = ?",
        page.digest,
        page.headers,
        page.sha256,
        batch.stamp if verdict.differs else None,
        page.url,
        page.old_sha256 or "",
    )
    batch.replace_raw_page(page.old_sha256, page.sha256)
    if is_first and verdict.is_edited:
        event = Event(Change.CHANGED, page.key, page.url, title=page.title)
        write_events(batch.db, [event], page.pass_id or batch.pass_id or 0, batch.stamp)


def _sample(db: Database, source: str, origin: str) -> _Sample:
    """Pick some of a site's pages by their URLs alone, so that the same are picked next time."""
    query = f"""
        SELECT url, headers, html_sha256 FROM {source} q
        WHERE repo = '' AND is_exported = 1 AND html_sha256 IS NOT NULL AND url >= ? AND url < ?
    """
    rows = db.stream(query, *_url_range(origin))
    start = len(origin)
    return tuple(heapq.nsmallest(SAMPLE_PAGES, rows, lambda r: zlib.crc32(r[0][start:].encode())))


def _outgrown_sample(db: Database, origin: str) -> _Sample:
    """Return a new sample if half of it is new, as after a redesign. Else the frame stays."""
    stored = db.value("SELECT sample FROM site_frames WHERE origin = ?", origin)
    if stored is None:
        return ()
    sample = _sample(db, f"({PAGES})", origin)
    known = {sha256 for _, _, sha256 in sample}.intersection(orjson.loads(stored))
    return sample if len(known) <= len(sample) / 2 else ()


@lru_cache(maxsize=16)
def _learn(raw: RawStore, sample: _Sample) -> Frame:
    from crawler.extract.frame import learn_frame

    def readable_pages() -> Iterator[str]:
        for url, headers, sha256 in sample:
            with suppress(UnreadablePage):
                content_type = orjson.loads(headers or "{}").get("content-type")
                yield decode_html(raw.get(sha256), content_type, url)

    return learn_frame(readable_pages())


def _store_frame(
    db: Database, origin: str, frame: Frame, sample: _Sample, *, replace: bool
) -> None:
    action = "UPDATE SET names = excluded.names, sample = excluded.sample" if replace else "NOTHING"
    with db.transaction():
        db.execute(
            f"INSERT INTO site_frames VALUES (?, ?, ?) ON CONFLICT (origin) DO {action}",
            origin,
            orjson.dumps(sorted(frame)).decode(),
            orjson.dumps([sha256 for _, _, sha256 in sample]).decode(),
        )


def _url_range(origin: str) -> tuple[str, str]:
    # "0" is the character after "/".
    return f"{origin}/", f"{origin}0"


def _raw_page(raw: RawStore, sha256: str | None) -> StoredPage | None:
    with suppress(UnreadablePage):
        return raw.get_as_stored(sha256) if sha256 else None
    return None
