"""The catalog, for programs. The commands, the site and MCP ask it too."""

import logging
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypedDict, Unpack

from crawler.catalog.records import LinkRecord, OutcomeRecord, PageRecord
from crawler.errors import BadUsage, CrawlerError
from crawler.library import records
from crawler.search import derived, search, semantic, show, subjects, successors, top
from crawler.search.filters import Filters, filter_values, why_empty
from crawler.search.names import NotInCatalog, find_key
from crawler.search.profiles import summaries
from crawler.search.semantic import Meaning
from crawler.storage import Storage
from crawler.storage.database import LARGEST_NUMBER, Database
from crawler.storage.locations import POSTGRES_SCHEMES, PlainSettings
from crawler.text import clean
from crawler.text.times import Since

# What `search` does not need is imported late, since that has a second to start and answer.
if TYPE_CHECKING:
    from crawler.changes import ChangeRecord, ChangesPage
    from crawler.export.documents import DocumentRecord, Documents
    from crawler.export.records import ScoredRepoRecord
    from crawler.storage.raw import RawStore

logger = logging.getLogger(__name__)
RankedKind = Literal["project", "list", "all"]
# SQLite maps no more than its build allows, which is 2 GB as a rule.
MAPPED_BYTES = 2**40


class FilterArguments(TypedDict, total=False):
    """What narrows a search or a ranking, as the commands' options of the same names do."""

    language: str | None
    topic: str | None
    on_list: str | None
    min_stars: int | None
    max_stars: int | None
    archived: bool | None
    license: str | None
    pushed_since: Since | None


class Catalog:
    """What crawls have stored in `data_dir`, or in PostgreSQL at `database_url`.

    It makes no request, and threads may share it. Its errors are `crawler.CrawlerError`s.
    `settings` says where raw pages are, if RAW_HTML_STORE was set; only documents need them.
    Each question first indexes what a crawl has left waiting, unless `auto_refresh` is off.
    `notify` is given the notes that a command prints on standard error.
    `memory_mapped` reads SQLite quicker, but a fault of the disk then ends the process.
    """

    def __init__(
        self,
        data_dir: str | PathLike[str] = "data",
        database_url: str | None = None,
        *,
        settings: Mapping[str, Any] | None = None,
        auto_refresh: bool = True,
        notify: Callable[[str], None] = logger.warning,
        memory_mapped: bool = False,
    ) -> None:
        if database_url and not database_url.startswith(POSTGRES_SCHEMES):
            raise BadUsage("database_url must start with postgresql://")
        self._storage = Storage(Path(data_dir).expanduser(), database_url or None)
        self._auto_refresh = auto_refresh
        self._notify = notify
        self._settings = dict(settings or {})
        self._memory_mapped = memory_mapped
        self._idle: list[Database] = []
        weakref.finalize(self, _close_all, self._idle)
        self._meaning = Meaning(notify)

    def search(
        self,
        text: str,
        *,
        limit: int = 20,
        offset: int = 0,
        by_meaning: bool = True,
        as_typed: bool = False,
        **filters: Unpack[FilterArguments],
    ) -> records.SearchResults:
        """The best results for `text`: by its words, and by meaning too once `embed` has run.

        With `as_typed`, no word is taken for a slip.
        """
        _check_page(limit, offset)
        meaning = self._meaning if by_meaning else None
        with self._reading() as db:
            found = search.search(
                db,
                clean(text),
                Filters(**filters),
                limit,
                offset,
                meaning=meaning,
                as_typed=as_typed,
            )
        return records.SearchResults(
            (records.build(records.SearchHit, row) for row in found.rows),
            total=found.total,
            has_more=offset + limit < found.total,
            corrected=found.reading.corrected,
            other_reading=found.reading.other,
            unmatched=found.unmatched,
            alternative_to=found.alternative_to,
        )

    def top(
        self,
        kind: RankedKind = "project",
        *,
        limit: int = 20,
        offset: int = 0,
        **filters: Unpack[FilterArguments],
    ) -> list[records.Hit]:
        """The best by score. "all" is projects and the entries outside GitHub."""
        _check_page(limit, offset)
        with self._reading() as db:
            rows = top.top(db, kind, Filters(**filters), limit, offset)
        return [records.build(records.Hit, row) for row in rows]

    def novel(
        self,
        kind: RankedKind = "project",
        *,
        limit: int = 20,
        offset: int = 0,
        **filters: Unpack[FilterArguments],
    ) -> list[records.NovelHit]:
        """The best of the young, little known or newly listed."""
        _check_page(limit, offset)
        with self._reading() as db:
            rows = top.novel(db, kind, Filters(**filters), limit, offset)
        return [records.build(records.NovelHit, row) for row in rows]

    def rising(
        self,
        kind: RankedKind = "project",
        *,
        limit: int = 20,
        offset: int = 0,
        **filters: Unpack[FilterArguments],
    ) -> list[records.RisingHit]:
        """What gained the most lists and stars in the last 30 days."""
        _check_page(limit, offset)
        with self._reading() as db:
            rows = top.rising(db, kind, Filters(**filters), limit, offset)
        return [records.build(records.RisingHit, row) for row in rows]

    def changes(
        self,
        words: str = "",
        *,
        since: Since | None = None,
        kinds: str | Iterable[str] | None = None,
        limit: int | None = None,
        offset: int = 0,
        **filters: Unpack[FilterArguments],
    ) -> list["ChangeRecord"]:
        """What changed, newest first. `since` may be a text such as "7d" or "2026-01-31".

        `words` and the filters match as in `search`. `kinds` may be one text with commas.
        """
        from crawler.changes import Selection, read_changes

        _check_page(1 if limit is None else limit, offset)
        selection = Selection(clean(words), since, kinds, Filters(**filters))
        with self._reading() if selection.needs_index else self._connection() as db:
            return list(islice(read_changes(db, selection), offset, limit and offset + limit))

    def changes_page(
        self,
        words: str = "",
        *,
        since: Since | None = None,
        kinds: str | Iterable[str] | None = None,
        limit: int = 100,
        offset: int = 0,
        **filters: Unpack[FilterArguments],
    ) -> "ChangesPage":
        """The same changes for people: by day and list, additions first, and with counts."""
        from crawler.changes import Selection, read_changes_page

        _check_page(limit, offset)
        selection = Selection(clean(words), since, kinds, Filters(**filters))
        with self._reading() if selection.needs_index else self._connection() as db:
            return read_changes_page(db, selection, limit, offset)

    def show(self, name: str) -> records.Details:
        """A repository, by any name or URL that it has had, or a listed link by its URL."""
        with self._reading() as db:
            return records.build(records.Details, show.show(self._storage, db, clean(name)))

    def dropped_from(self, name: str) -> list[records.DroppedFrom]:
        """The lists that dropped a repository or link and have not taken it back, newest first."""
        with self._reading() as db:
            key = find_key(db, clean(name))
            rows = successors.dropped_from(db, key) if key else []
        return [records.DroppedFrom(**row) for row in rows]

    def keys_of(self, names: Iterable[str]) -> dict[str, str]:
        """Of these names and URLs, those that `show` knows, each with the catalog's key for it."""
        with self._reading() as db:
            keys = {name: find_key(db, clean(name)) or "" for name in names}
            indexed = summaries(db, list(set(keys.values())))
            return {
                name: key
                for name, key in keys.items()
                if key in indexed or (key and successors.dropped_from(db, key))
            }

    def contents(self, list_name: str) -> records.ListContents:
        """A list's sections in order, with what is known of each entry."""
        with self._reading() as db:
            return records.build(records.ListContents, show.contents(db, clean(list_name)))

    def totals(self) -> records.Totals:
        """How many projects, lists, links and pages there are."""
        with self._reading() as db:
            return records.Totals(**show.totals(db))

    def subjects(self) -> dict[str, list[subjects.Subject]]:
        """The lists by subject, under the headings of the largest list of lists."""
        with self._reading() as db:
            return subjects.subjects(db)

    def filter_values(self) -> dict[str, list[str]]:
        """The values of `language`, `license`, `topic` and `on_list`, commonest or best first."""
        with self._reading() as db:
            return filter_values(db)

    def why_empty(self, **filters: Unpack[FilterArguments]) -> CrawlerError | None:
        """Why nothing at all can pass these filters, or None if something might.

        The error is returned and not raised, since having no results is no failure.
        """
        with self._reading() as db:
            return why_empty(db, Filters(**filters))

    def repos(self) -> Iterator["ScoredRepoRecord"]:
        """The records of `export repos`."""
        from crawler.export.records import ScoredRepoRecord

        return (ScoredRepoRecord(**record) for record in self._records("repos"))

    def links(self) -> Iterator[LinkRecord]:
        """The records of `export links`."""
        return (LinkRecord(**record) for record in self._records("links"))

    def pages(self) -> Iterator[PageRecord]:
        """The records of `export pages`."""
        return (PageRecord(**record) for record in self._records("pages"))

    def outcomes(self) -> Iterator[OutcomeRecord]:
        """The records of `export outcomes`."""
        return (OutcomeRecord(**record) for record in self._records("outcomes"))

    def documents(
        self, *, since: Since | None = None, under: str | None = None
    ) -> Iterator["DocumentRecord"]:
        """The records of `export documents`, with its `--since` and `--under`."""
        with self._connection() as db:
            yield from self._documents(db, since, under).read()

    def document(self, name: str) -> "DocumentRecord":
        """One README or page as Markdown, by a repository's name or a page's URL."""
        with self._connection() as db:
            found = self._documents(db).find(clean(name))
        if not found:
            raise NotInCatalog(f"The catalog has no README or page for {name}.")
        return found

    def embed(
        self, model: str | None = None, progress: Callable[[int, int], None] = lambda *_: None
    ) -> int:
        """Make the vectors that are missing or out of date, and return how many those were.

        `model` is a folder or a name on the Hugging Face hub, from which it is downloaded once.
        `progress` is given how many are done, and of how many.
        """
        self.refresh()
        with self._connection() as db:
            return semantic.embed(db, model, progress)

    def refresh(self) -> None:
        """Index what a crawl has left waiting."""
        with derived.current_catalog(self._storage, self._notify):
            pass

    def close(self) -> None:
        """Close the connections that are kept between questions."""
        _close_all(self._idle)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _connection(self) -> Iterator[Database]:
        """Lend a connection to one thread, and keep it for the next question."""
        try:
            db = self._idle.pop()
        except IndexError:
            db = self._storage.existing_catalog()
            if self._memory_mapped and db.dialect == "sqlite":
                db.rows(f"PRAGMA mmap_size = {MAPPED_BYTES}")
        try:
            yield db
        finally:
            self._idle.append(db)

    @contextmanager
    def _reading(self) -> Iterator[Database]:
        with self._connection() as db:
            if self._auto_refresh:
                with derived.made_current(db, self._notify) as current:
                    yield current
            else:
                yield db

    def _documents(
        self, db: Database, since: Since | None = None, under: str | None = None
    ) -> "Documents":
        from crawler.catalog.documents import document_rules
        from crawler.export.documents import Documents

        rules = document_rules(PlainSettings(self._settings))
        return Documents(db, self._raw_pages, rules, since, under)

    @cached_property
    def _raw_pages(self) -> "RawStore":
        from crawler.storage.raw import open_raw_store

        return open_raw_store(PlainSettings({"DATA_DIR": self._storage.data_dir} | self._settings))

    def _records(self, what: str) -> Iterator[dict[str, Any]]:
        from crawler.export.records import read_records

        with self._connection() as db:
            yield from read_records(
                what, self._storage, db, self._notify, refresh=self._auto_refresh
            )


def _close_all(connections: list[Database]) -> None:
    while connections:
        connections.pop().close()


def _check_page(limit: int, offset: int) -> None:
    for name, value, least in (("limit", limit, 1), ("offset", offset, 0)):
        if not (isinstance(value, int) and least <= value <= LARGEST_NUMBER):
            raise BadUsage(f"{name} takes a whole number, {least} or more, not {value!r}.")
