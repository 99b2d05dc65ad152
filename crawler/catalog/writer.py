"""Makes results durable: raw pages first, then their records. Writing one twice changes nothing."""

from collections.abc import Collection, Iterable, Sequence

from crawler.catalog.batch import Batch
from crawler.catalog.results import FetchResult
from crawler.catalog.visits import read_visits
from crawler.catalog.write_results import write_results
from crawler.storage.database import Database
from crawler.storage.raw import RawPage, RawStore


class CatalogWriter:
    """`owner` tells this writer's loose raw pages from those of others at work."""

    def __init__(self, db: Database, raw: RawStore, owner: str, pass_id: int | None) -> None:
        self._db, self._raw, self._owner, self._pass_id = db, raw, owner, pass_id

    def write(self, results: Sequence[FetchResult], pages: Collection[RawPage] = ()) -> None:
        if not results:
            return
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
        if replaced:
            self.sweep(self._owner)

    def rewrite(self, results: Sequence[FetchResult]) -> None:
        """Store new readings of stored pages, but for any that a crawl has since replaced."""
        with self._db.transaction():
            visits = read_visits(self._db, [result.key for result in results])
            current = [
                result
                for result in results
                if result.content and result.content.html_sha256 == visits[result.key].html_sha256
            ]
            self._write_records(current)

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
            for table in ("visits", "repos", "pages"):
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
