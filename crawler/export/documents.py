"""Each README and site page as Markdown, made from its raw page when it is asked for."""

import hashlib
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple
from urllib.parse import unquote

from crawler.catalog.documents import PAGES, READMES, page_document, site_frame
from crawler.catalog.pages import find_page
from crawler.catalog.renames import current_key
from crawler.catalog.results import unpack_outlinks
from crawler.catalog.visits import StoredRow, stored_page, stored_pages
from crawler.errors import BadUsage, CrawlerError, UnreadablePage
from crawler.extract.model import DocumentRules
from crawler.github.document import read_readme_document
from crawler.storage.database import Database, marks
from crawler.storage.raw import RawStore
from crawler.text.times import Since, period_start
from crawler.urls import normalize_url, origin_of
from crawler.urls.github import repo_name, sub_page_key

_SOURCES = """
    SELECT q.key, q.url, q.repo, q.headers, CASE WHEN q.repo <> '' THEN v.leads END AS leads,
        q.fetched_at, q.raw_page AS html_sha256
    FROM ({}) q LEFT JOIN visits v ON v.key = q.key
    LEFT JOIN document_versions d ON d.url = q.url AND d.repo = q.repo
"""
# What a pass that has not ended has fetched is not compared yet, so it may have changed.
_HAS_CHANGED = """(
    coalesce(d.is_exported, 0) = 0 OR d.changed_at >= ?
    OR CASE q.repo WHEN '' THEN q.raw_page <> d.html_sha256 ELSE q.digest <> d.digest END
)"""
_GONE = f"""
    SELECT url, repo FROM document_versions q
    WHERE (is_exported = 1 OR changed_at >= ?) AND NOT CASE repo WHEN '' THEN EXISTS (
        SELECT 1 FROM ({PAGES}) n WHERE n.key = q.key AND n.url = q.url AND n.is_exported = 1
    ) ELSE EXISTS (
        SELECT 1 FROM ({READMES}) n WHERE n.key = q.key AND n.url = q.url AND n.is_exported = 1
    ) END
"""
_RAW_PAGES = "SELECT key, html_sha256 FROM visits WHERE html_sha256 IS NOT NULL"


class DocumentRecord(NamedTuple):
    """A README, or the main text of a site's page, as Markdown.

    One that is `gone` has only its `url` and `repo`.
    """

    url: str
    repo: str | None
    title: str | None = None
    markdown: str = ""
    language: str | None = None
    published_at: str | None = None
    fetched_at: str | None = None
    # Of `markdown`, in UTF-8.
    sha256: str | None = None
    gone: bool = False


class _Source(NamedTuple):
    """All that a worker needs to make a document."""

    stored: StoredRow
    rules: DocumentRules
    # Where a home page shows only the start of the README: its "REF/PATH" and its own page.
    whole_readme: tuple[str, StoredRow] | None = None


class _Converted(NamedTuple):
    """A document, or why there is none. A repository with no README has one that is `gone`."""

    record: DocumentRecord | UnreadablePage
    missed_selector: bool = False


class Documents:
    """The catalog's documents: all, or those that changed `since` a time or lie `under` a URL."""

    def __init__(
        self,
        db: Database,
        raw: RawStore,
        rules: DocumentRules,
        since: Since | None = None,
        under: str | None = None,
    ) -> None:
        self._db = db
        self._raw = raw
        self._rules = rules
        self._frame_of = lru_cache(maxsize=1)(partial(site_frame, db, raw))
        self._start = None if since is None else period_start(since, db.now())
        self._under = None if under is None else self._known_url(under)
        # How many of the pages read so far have nothing that DOCUMENT_SELECTOR matches.
        self.missed_selector = 0

    def read(
        self, on_problem: Callable[[str], None] | None = None, map_with: Callable[..., Any] = map
    ) -> Iterator[DocumentRecord]:
        """Yield what is gone, then READMEs by name, then pages by URL.

        A page that can't be read is raised, unless there is an `on_problem` to be told of it.
        """
        if self._start is not None:
            is_under, params = _is_under(self._under)
            query = f"{_GONE} AND {is_under} ORDER BY url"
            for url, repo in self._db.stream(query, self._start, *params):
                yield DocumentRecord(url, repo or None, gone=True)
        for record, missed_selector in map_with(_convert, self._sources()):
            self.missed_selector += missed_selector
            if isinstance(record, DocumentRecord):
                if self._start is not None or not record.gone:
                    yield record
            elif on_problem:
                on_problem(str(record))
            else:
                raise record

    def find(self, name: str) -> DocumentRecord | None:
        """Return the document of a page's URL, or of a repository's name or URL."""
        if key := find_page(self._db, name):
            stored = stored_page(self._db, self._raw, _SOURCES.format(PAGES), key)
        else:
            stored = self._find_readme(name)
        if not stored:
            return None
        record = _convert(self._source(stored)).record
        if isinstance(record, UnreadablePage):
            raise record
        return None if record.gone else record

    def count(self) -> int:
        """Return how many raw pages `read` will convert."""
        return sum(
            self._db.value(f"SELECT count(*) FROM ({query}) s", *params)
            for query, params in self._queries()
        )

    def covers(self, url: str) -> bool:
        """Tell whether `read` would give this URL's document if it had one."""
        if self._start is not None:
            return False
        return not self._under or url == self._under or url.startswith(_prefixes(self._under))

    def _known_url(self, text: str) -> str:
        url = normalize_url(text)
        if not url:
            raise BadUsage(f"'{text}' is not a URL such as https://example.com/docs/.")
        is_under, params = _is_under(url)
        for table in ("pages", "repos", "document_versions"):
            if self._db.row(f"SELECT 1 FROM {table} q WHERE {is_under} LIMIT 1", *params):
                return url
        raise CrawlerError(f"The catalog has no page under {url}.")

    def _queries(self) -> Iterator[tuple[str, list[object]]]:
        condition, params = _is_under(self._under)
        if self._start is not None:
            condition += f" AND {_HAS_CHANGED}"
            params.append(self._start)
        for present in (READMES, PAGES):
            yield f"{_SOURCES.format(present)} WHERE q.is_exported = 1 AND {condition}", params

    def _sources(self) -> Iterator[_Source]:
        for query, params in self._queries():
            yield from map(self._source, stored_pages(self._db, self._raw, query, *params))

    def _source(self, stored: StoredRow) -> _Source:
        _, url, repo, _, outlinks, _, _ = stored.row
        if not repo:
            return _Source(stored, self._rules._replace(frame=self._frame_of(origin_of(url))))
        for outlink in unpack_outlinks(outlinks):
            if outlink.data and outlink.data.get("is_readme"):
                file = unquote(outlink.url.partition(f"/{repo}/blob/")[2])
                key = sub_page_key(repo, file.partition("/")[2])
                if whole := stored_page(self._db, self._raw, _RAW_PAGES, key):
                    return _Source(stored, self._rules, (file, whole))
        return _Source(stored, self._rules)

    def _find_readme(self, name: str) -> StoredRow | None:
        repo = repo_name(name)
        key = (repo or "/".join(name.strip("/ ").split("/")[-2:])).lower()
        query = _SOURCES.format(READMES)
        stored = stored_page(self._db, self._raw, query, current_key(self._db, key))
        # Another site's URL may end in a repository's name by chance.
        url = normalize_url(name)
        if stored and url and not repo and stored.row[1].lower() != url.lower():
            return None
        return stored


def _prefixes(url: str) -> tuple[str, ...]:
    """Return how the URLs below this one start: /docs takes in /docs/a, but not /docs-old."""
    return (url,) if url.endswith("/") else (f"{url}/", f"{url}?", f"{url}#")


def _is_under(url: str | None) -> tuple[str, list[object]]:
    """Return the SQL condition that `q.url` is at or below `url`, and its parameters."""
    if not url:
        return "TRUE", []
    prefixes = _prefixes(url)
    start = f"substr(q.url, 1, {len(prefixes[0])})"
    return f"(q.url = ? OR {start} IN ({marks(prefixes)}))", [url, *prefixes]


def _convert(source: _Source) -> _Converted:
    _, url, repo, headers, _, fetched_at, _ = source.stored.row
    try:
        if repo:
            file, stored = source.whole_readme or (None, source.stored)
            found = read_readme_document(stored.html(), repo, url, file)
        else:
            found = page_document(source.stored.html(), url, headers, source.rules)
    except Exception as error:
        # One page that trips us or the parser must not cost all the others.
        reason = error if isinstance(error, CrawlerError) else repr(error)
        return _Converted(UnreadablePage(f"{url}: {reason}"))
    if not found:
        return _Converted(DocumentRecord(url, repo, gone=True))
    record = DocumentRecord(
        url=url,
        repo=repo or None,
        title=found.title,
        markdown=found.markdown,
        language=found.language,
        published_at=found.published_at,
        fetched_at=fetched_at,
        sha256=hashlib.sha256(found.markdown.encode()).hexdigest(),
    )
    return _Converted(record, found.missed_selector)
