"""Makes results durable: raw pages first, then their records. Writing one twice changes nothing."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager

from crawler.catalog.batch import Batch
from crawler.catalog.links import LinkPage, write_links
from crawler.catalog.losses import write_held
from crawler.catalog.pages import write_page_gone, write_page_moved, write_pages
from crawler.catalog.repos import write_gone, write_rename, write_repos
from crawler.catalog.results import FetchResult, Kind, moved
from crawler.catalog.visits import read_visits, updated_visit, write_visits
from crawler.storage.database import Database
from crawler.storage.outcomes import Outcome
from crawler.storage.raw import RawPage, RawStore

NAME_RAW_PAGES = ("visits", "repos", "pages", "held_answers", "document_versions")
READABLE = """
    SELECT key, html_sha256 FROM (
        SELECT key, html_sha256 FROM visits WHERE outcome <> 'gone'
        UNION ALL SELECT key, html_sha256 FROM held_answers WHERE state = 'unread'
    ) pages WHERE key IN ({})
"""
COUNT_COMMIT = """
    INSERT INTO meta VALUES (?, '1') ON CONFLICT (name)
    DO UPDATE SET value = CAST(CAST(meta.value AS INTEGER) + 1 AS TEXT) RETURNING value
"""


def commits_of(db: Database, job: str) -> int:
    """Return how many times the catalog was written for a job."""
    return int(db.value("SELECT value FROM meta WHERE name = ?", f"commits of {job}") or 0)


def named_pages(db: Database) -> set[str]:
    """Return the hashes of all raw pages that the catalog needs."""
    query = " UNION ".join(f"SELECT html_sha256 FROM {table}" for table in NAME_RAW_PAGES)
    return {sha256 for (sha256,) in db.stream(query) if sha256}


class CatalogWriter:
    """Writes results and their raw pages, and deletes the raw pages that no record needs.

    A raw page is *loose* while it may have no record: just before it is written, and once it is
    replaced. `owner` tells this writer's loose pages from those of others at work.
    """

    def __init__(self, db: Database, raw: RawStore, owner: str, pass_id: int | None) -> None:
        self._db = db
        self._raw = raw
        self._owner = owner
        self._pass_id = pass_id

    def write(
        self,
        results: Sequence[FetchResult],
        pages: Collection[RawPage] = (),
        job: str = "",
    ) -> int:
        """Store results and pages. Returns how many times the catalog was written for `job`."""
        hashes = {page.sha256 for page in pages}
        if pages:
            # Noted first, so that a crash between a file and its record leaves no orphan.
            with self._db.transaction():
                self._note_loose(hashes)
            self._raw.put(pages)
        with self.batch() as batch:
            query = "DELETE FROM loose_pages WHERE owner = ? AND html_sha256 IN ({})"
            self._db.execute_in(query, hashes, self._owner)
            write_results(batch, results)
            return int(self._db.value(COUNT_COMMIT, f"commits of {job}"))

    def rewrite(self, results: Sequence[FetchResult]) -> None:
        """Store new readings of stored pages, but for any that a crawl has since replaced."""
        with self.batch() as batch:
            stored = set(self._db.rows_in(READABLE, [result.key for result in results]))
            current = [r for r in results if r.content and (r.key, r.content.html_sha256) in stored]
            write_results(batch, current)

    @contextmanager
    def batch(self) -> Iterator[Batch]:
        """Open a transaction, and afterwards delete the raw pages that its writes replaced."""
        with self._db.transaction():
            batch = Batch(self._db, self._pass_id, self._db.now())
            yield batch
            batch.finish()
            self._note_loose(batch.replaced_raw_pages)
        if batch.replaced_raw_pages:
            self.sweep(self._owner)

    def sweep(self, owner: str) -> None:
        """Delete the loose pages of `owner`, who is not writing any, unless they are in use."""
        # Files go within the transaction, so that nobody starts to use one meanwhile.
        with self._db.transaction():
            released = self._db.rows(
                "DELETE FROM loose_pages WHERE owner = ? RETURNING html_sha256", owner
            )
            unused = {sha256 for (sha256,) in released}
            if not unused:
                return
            unused -= self._named_in("loose_pages", unused)
            self._raw.clear_partial(unused)
            for table in NAME_RAW_PAGES:
                unused -= self._named_in(table, unused)
            self._raw.delete(unused)

    def _named_in(self, table: str, hashes: Iterable[str]) -> set[str]:
        query = f"SELECT html_sha256 FROM {table} WHERE html_sha256 IN ({{}})"
        return {sha256 for (sha256,) in self._db.rows_in(query, hashes)}

    def _note_loose(self, hashes: Iterable[str]) -> None:
        self._db.execute_values(
            "INSERT INTO loose_pages VALUES {} ON CONFLICT DO NOTHING",
            ((sha256, self._owner) for sha256 in hashes),
        )


def write_results(batch: Batch, results: Sequence[FetchResult]) -> None:
    """Send each result to the tables that it bears on."""
    recorded = [result for result in results if result.content and result.content.record]
    for result in results:
        has_moved = result.outcome == Outcome.MOVED and not result.is_temporary_redirect
        if has_moved and result.kind == Kind.PAGE:
            write_page_moved(batch, result)
    write_pages(batch, [result for result in recorded if result.kind == Kind.PAGE])
    former_keys = write_repos(batch, [result for result in recorded if result.kind == Kind.REPO])
    answered = {result.key for result in results if result.outcome}
    results = list(results)
    for key, visit in read_visits(batch.db, former_keys.keys() - answered).items():
        old_name = FetchResult(key, Kind.REPO, visit.depth)
        results.append(moved(old_name, former_keys[key], batch.stamp))
    _write_link_pages(batch, results)
    for result in results:
        if result.new_name:
            write_rename(batch, result.key, result.new_name)
        elif (result.kind, result.outcome) == (Kind.REPO, Outcome.GONE):
            write_gone(batch, result.key)
        elif (result.kind, result.outcome) == (Kind.PAGE, Outcome.GONE):
            write_page_gone(batch, result)
    _write_visits(batch, results)
    write_held(batch, results)


def _write_link_pages(batch: Batch, results: Sequence[FetchResult]) -> None:
    homes = []
    sub_pages = []
    for result in results:
        content = result.content
        if not content or content.links is None:
            continue
        has_sub_pages = any(outlink.kind == Kind.SUB_PAGE for outlink in content.outlinks or ())
        record = content.record
        if record:
            is_whole = not record["readme_truncated"]
            home = LinkPage(
                record["id"], record["repo"], "", content.links, is_whole, has_sub_pages
            )
            homes.append(home)
        elif result.kind == Kind.SUB_PAGE and result.data:
            list_id = result.data["list_id"]
            path = result.path_in_list
            name = result.data["list"]
            page = LinkPage(list_id, name, path, content.links, has_sub_pages=has_sub_pages)
            sub_pages.append(page)
            if not path:
                batch.db.execute("UPDATE repos SET readme_truncated = 0 WHERE id = ?", list_id)
    write_links(batch, homes + sub_pages)


def _write_visits(batch: Batch, results: Sequence[FetchResult]) -> None:
    stored = read_visits(batch.db, {result.key for result in results})
    visits = dict(stored)
    for result in results:
        old = visits.get(result.key)
        new = updated_visit(old, result, batch.now, batch.pass_id)
        visits[result.key] = new
        if old:
            batch.replace_raw_page(old.html_sha256, new.html_sha256)
            # Also for a deeper result: of a commit's records for one key, the last was written.
            if result.depth != old.depth:
                table = "repos" if new.kind == Kind.REPO else "pages"
                query = f"UPDATE {table} SET depth = ? WHERE key = ? AND depth > ?"
                batch.db.execute(query, new.depth, new.key, new.depth)
    write_visits(batch.db, stored, visits.values())
