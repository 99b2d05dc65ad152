"""Makes results durable: raw pages first, then their records. Writing one twice changes nothing."""

from collections.abc import Collection, Iterable, Sequence

from crawler.catalog.batch import Batch
from crawler.catalog.results import Content, Lead, Result
from crawler.catalog.visits import read_visits, updated_visit, write_visits
from crawler.catalog.write_links import LinkPage, write_links
from crawler.catalog.write_pages import write_page_gone, write_page_moved, write_pages
from crawler.catalog.write_repos import write_gone, write_rename, write_repos
from crawler.db import Database
from crawler.keys import GITHUB, split_sub_page_key
from crawler.raw import RawPage, RawStore


class CatalogWriter:
    """`owner` tells this writer's loose raw pages from those of others at work."""

    def __init__(self, db: Database, raw: RawStore, owner: str, pass_id: int | None) -> None:
        self._db, self._raw, self._owner, self._pass_id = db, raw, owner, pass_id

    def write(self, results: Sequence[Result], pages: Collection[RawPage] = ()) -> None:
        if not results:
            return
        hashes = {page.sha256 for page in pages}
        if pages:
            # Noted first, so that a crash between a file and its record leaves no orphan.
            with self._db.transaction():
                self._note_loose(hashes)
            self._raw.put(pages)
        with self._db.transaction():
            batch = Batch(self._db, self._pass_id, self._db.now())
            write_results(batch, results)
            batch.finish()
            self._db.execute_in(
                "DELETE FROM loose_pages WHERE owner = ? AND html_sha256 IN ({})",
                hashes,
                self._owner,
            )
            self._note_loose(batch.replaced_pages)
        if batch.replaced_pages:
            self.sweep(self._owner)

    def rewrite(self, results: Sequence[Result]) -> None:
        """Store new readings of stored pages, but for any that a crawl has since replaced."""
        with self._db.transaction():
            visits = read_visits(self._db, [result.key for result in results])
            current = [
                result
                for result in results
                if result.content and result.content.html_sha256 == visits[result.key].html_sha256
            ]
            batch = Batch(self._db, self._pass_id, self._db.now())
            write_results(batch, current)
            batch.finish()
            self._note_loose(batch.replaced_pages)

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


def write_results(batch: Batch, results: Sequence[Result]) -> None:
    recorded = [result for result in results if result.content and result.content.record]
    write_pages(batch, [result for result in recorded if result.kind == "page"])
    former_keys = write_repos(batch, [result for result in recorded if result.kind == "repo"])
    answered = {result.key for result in results if result.outcome}
    results = [
        *results,
        *(
            moved(Result(key, "repo", visit.depth), former_keys[key], batch.stamp)
            for key, visit in read_visits(batch.db, former_keys.keys() - answered).items()
        ),
    ]
    _write_link_pages(batch, results)
    for result in results:
        if result.new_name:
            write_rename(batch, result.key, result.new_name)
        elif (result.kind, result.outcome) == ("repo", "gone"):
            write_gone(batch, result.key)
        elif (result.kind, result.outcome) == ("page", "gone"):
            write_page_gone(batch, result)
        elif (result.kind, result.outcome) == ("page", "moved"):
            write_page_moved(batch, result)
    _write_visits(batch, results)


def moved(result: Result, new_name: str, stamp: str) -> Result:
    """The result for a repository's old name, where no redirect told of the new one."""
    url = f"{GITHUB}/{new_name}"
    return Result(
        result.key,
        result.kind,
        result.depth,
        result.found_on,
        outcome="moved",
        reason=f"renamed to {new_name}",
        content=Content(url, stamp, leads=[Lead(url, step=0)]),
        new_name=new_name,
    )


def _write_link_pages(batch: Batch, results: Sequence[Result]) -> None:
    homes, sub_pages = [], []
    for result in results:
        content = result.content
        if not content or content.links is None:
            continue
        if record := content.record:
            whole = not record["readme_truncated"]
            homes.append(LinkPage(record["id"], record["repo"], "", content.links, whole))
        elif result.kind == "sub_page" and (data := result.data):
            path = "" if data.get("is_readme") else split_sub_page_key(result.key)[1]
            sub_pages.append(LinkPage(data["list_id"], data["list"], path, content.links))
            if not path:
                batch.db.execute(
                    "UPDATE repos SET readme_truncated = 0 WHERE id = ?", data["list_id"]
                )
    write_links(batch, homes + sub_pages)


def _write_visits(batch: Batch, results: Sequence[Result]) -> None:
    visits = read_visits(batch.db, {result.key for result in results})
    for result in results:
        old = visits.get(result.key)
        new = visits[result.key] = updated_visit(old, result, batch.now)
        if old:
            batch.replace_page(old.html_sha256, new.html_sha256)
            if new.depth < old.depth:
                table = "repos" if new.kind == "repo" else "pages"
                batch.db.execute(
                    f"UPDATE {table} SET depth = ? WHERE key = ? AND depth > ?",
                    new.depth,
                    new.key,
                    new.depth,
                )
    write_visits(batch.db, visits.values())
