"""Makes results durable: raw pages first, then their records. Writing one twice changes nothing."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager

from crawler.catalog.batch import Batch
from crawler.catalog.results import FetchResult
from crawler.catalog.write_results import write_results
from crawler.storage.database import Database
from crawler.storage.raw import RawPage, RawStore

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
    return int(db.value("SELECT value FROM meta WHERE name = ?", f"commits of {job}") or 0)


class CatalogWriter:
    """`owner` tells this writer's loose raw pages from those of others at work."""

    def __init__(self, db: Database, raw: RawStore, owner: str, pass_id: int | None) -> None:
        self._db, self._raw, self._owner, self._pass_id = db, raw, owner, pass_id

    def write(
        self,
        results: Sequence[FetchResult],
        pages: Collection[RawPage] = (),
        job: str = "",
    ) -> int:
        """Returns how many times the catalog has now been written for `job`."""
        hashes = {page.sha256 for page in pages}
        if pages:
            # Noted first, so that a crash between a file and its record leaves no orphan.
            with self._db.transaction():
                self._note_loose(hashes)
            self._raw.put(pages)
        with self._db.transaction():
            self._db.execute_in(
                "DELETE FROM loose_pages WHERE owner = ? AND html_sha256 IN ({})",
                hashes,
                self._owner,
            )
            replaced = self._write_records(results)
            count = self._db.value(COUNT_COMMIT, f"commits of {job}")
        if replaced:
            self.sweep(self._owner)
        return int(count)

    def rewrite(self, results: Sequence[FetchResult]) -> None:
        """Store new readings of stored pages, but for any that a crawl has since replaced."""
        with self._db.transaction():
            current = set(self._db.rows_in(READABLE, [result.key for result in results]))
            self._write_records(
                [r for r in results if r.content and (r.key, r.content.html_sha256) in current]
            )

    @contextmanager
    def batch(self) -> Iterator[Batch]:
        """A transaction for writes that bring no raw page. The caller finishes the batch."""
        with self._db.transaction():
            batch = Batch(self._db, self._pass_id, self._db.now())
            yield batch
            self._note_loose(batch.replaced_raw_pages)
        if batch.replaced_raw_pages:
            self.sweep(self._owner)

    def _write_records(self, results: Sequence[FetchResult]) -> set[str]:
        """Returns the raw pages that they replace, which are loose from now on."""
        batch = Batch(self._db, self._pass_id, self._db.now())
        write_results(batch, results)
        batch.finish()
        self._note_loose(batch.replaced_raw_pages)
        return batch.replaced_raw_pages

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
            unused -= self._held_by("loose_pages", unused)
            self._raw.clear_partial(unused)
            for table in ("visits", "repos", "pages", "held_answers"):
                unused -= self._held_by(table, unused)
            self._raw.delete(unused)

    def _held_by(self, table: str, hashes: Iterable[str]) -> set[str]:
        query = f"SELECT html_sha256 FROM {table} WHERE html_sha256 IN ({{}})"
        return {sha256 for (sha256,) in self._db.rows_in(query, hashes)}

    def _note_loose(self, hashes: Iterable[str]) -> None:
        self._db.execute_values(
            "INSERT INTO loose_pages VALUES {} ON CONFLICT DO NOTHING",
            ((sha256, self._owner) for sha256 in hashes),
        )
