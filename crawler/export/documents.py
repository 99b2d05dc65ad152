"""Each README and site page as Markdown, made from its raw page when it is asked for."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

import orjson

from crawler.catalog.results import unpack_outlinks
from crawler.catalog.visits import StoredRow, stored_page, stored_pages
from crawler.errors import CrawlerError, UnreadablePage
from crawler.extract.document import PageDocument, read_document
from crawler.github.readme_markdown import read_readme_document
from crawler.storage.database import Database
from crawler.storage.raw import RawStore
from crawler.text.encoding import decode_html
from crawler.urls import normalize_url
from crawler.urls.github import repo_name, sub_page_key

_READMES = """
    SELECT r.key, r.url, r.repo, NULL AS headers, v.leads, r.fetched_at, r.html_sha256
    FROM repos r LEFT JOIN visits v ON v.key = r.key
    WHERE r.gone_at IS NULL AND r.html_sha256 IS NOT NULL
"""
_PAGES = """
    SELECT p.key, p.url, NULL AS repo, v.headers, NULL AS leads, p.fetched_at, p.html_sha256
    FROM {} p LEFT JOIN visits v ON v.key = p.key WHERE p.status = 200
"""
_DOCUMENTS = (_READMES, _PAGES.format("distinct_pages"))
_RAW_PAGES = "SELECT key, html_sha256 FROM visits WHERE html_sha256 IS NOT NULL"


class DocumentRecord(NamedTuple):
    """A README, or the main content of a site's page, as Markdown."""

    url: str
    repo: str | None
    title: str | None
    markdown: str
    language: str | None
    published_at: str | None
    fetched_at: str


class Source(NamedTuple):
    """All that a worker needs to make a document."""

    stored: StoredRow
    # Where a home page shows only the start of the README: its "REF/PATH" and its own page.
    whole_readme: tuple[str, StoredRow] | None


def read_documents(
    db: Database, raw: RawStore, on_problem: Callable[[str], None] | None = None
) -> Iterator[DocumentRecord]:
    """READMEs by name, then pages by URL. Without `on_problem`, an unreadable one is raised."""
    return usable(map(convert, read_sources(db, raw)), on_problem)


def find_document(db: Database, raw: RawStore, name: str) -> DocumentRecord | None:
    """The document of a page's URL, or of a repository's name or URL, if the catalog has one."""
    url = normalize_url(name) or ""
    keys = db.rows_in(
        "SELECT key FROM pages WHERE key IN ({}) ORDER BY length(key) DESC",
        {url, url.partition("#")[0]},
    )
    if keys:
        stored = stored_page(db, raw, _PAGES.format("pages"), keys[0][0])
    else:
        key = (repo_name(name) or "/".join(name.strip("/ ").split("/")[-2:])).lower()
        key = db.value("SELECT new_key FROM renames WHERE old_key = ?", key) or key
        stored = stored_page(db, raw, _READMES, key)
        if stored and url and not repo_name(name) and stored.row[1].lower() != url.lower():
            return None
    return next(usable([convert(_source(db, raw, stored))], None), None) if stored else None


def count_sources(db: Database) -> int:
    return sum(db.value(f"SELECT count(*) FROM ({query}) q") for query in _DOCUMENTS)


def read_sources(db: Database, raw: RawStore) -> Iterator[Source]:
    for query in _DOCUMENTS:
        yield from (_source(db, raw, stored) for stored in stored_pages(db, raw, query))


def _source(db: Database, raw: RawStore, stored: StoredRow) -> Source:
    _, _, repo, _, outlinks, _, _ = stored.row
    for outlink in unpack_outlinks(outlinks):
        if outlink.data and outlink.data.get("is_readme"):
            file = unquote(outlink.url.partition(f"/{repo}/blob/")[2])
            if whole := stored_page(
                db, raw, _RAW_PAGES, sub_page_key(repo, file.partition("/")[2])
            ):
                return Source(stored, (file, whole))
    return Source(stored, None)


def convert(source: Source) -> DocumentRecord | UnreadablePage | None:
    """None for a repository with no README."""
    _, url, repo, headers, _, fetched_at, _ = source.stored.row
    found: PageDocument | None
    try:
        if repo:
            file, stored = source.whole_readme or (None, source.stored)
            found = read_readme_document(stored.html(), repo, url, file)
        else:
            headers = orjson.loads(headers or "{}")
            html = decode_html(source.stored.html(), headers.get("content-type"), url)
            found = read_document(html, url, headers.get("content-language"))
    except Exception as error:
        # One page that trips us or the parser must not cost all the others.
        return UnreadablePage(f"{url}: {error if isinstance(error, CrawlerError) else repr(error)}")
    return found and DocumentRecord(url=url, repo=repo, fetched_at=fetched_at, **found._asdict())


def usable(
    converted: Iterable[DocumentRecord | UnreadablePage | None],
    on_problem: Callable[[str], None] | None,
) -> Iterator[DocumentRecord]:
    for each in converted:
        if isinstance(each, DocumentRecord):
            yield each
        elif each and on_problem:
            on_problem(str(each))
        elif each:
            raise each
