"""Reads the git history of the catalog's lists: when each entry came, and what went.

A clone holds its authors' names, so none is kept. The catalog remembers the last commit read, and
the next run fetches only back to that.
"""

import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import orjson

from crawler.catalog.batch import Batch
from crawler.catalog.entries import address_of, by_address, moves_of, stored_entry
from crawler.catalog.events import NO_PASS, StoredEvent, read_events, write_dated_events
from crawler.catalog.links import read_listing_days
from crawler.changes.clone import Clone, CloneFailed, CloneRateLimited
from crawler.changes.replay import PastChange, Replay, addresses_in
from crawler.errors import CrawlerError
from crawler.search.names import NotInCatalog, find_list
from crawler.storage.database import Database
from crawler.storage.files import lock_folder
from crawler.urls import host_of
from crawler.urls.github import README_FOLDERS

# Those never tried come first, so that a run that was stopped goes on where it was.
LISTS = """
    SELECT r.id, r.repo, h.head, h.pages FROM repos r LEFT JOIN histories h ON h.list_id = r.id
    WHERE r.is_list = 1 AND r.gone_at IS NULL
    ORDER BY coalesce(h.tried_at, 0), coalesce(r.stars, 0) DESC, r.key
"""
ENTRIES = """
    SELECT target, url, title, description, section FROM links
    WHERE source_id = ? AND kind = 'entry' ORDER BY removed_at IS NOT NULL, page, position
"""
SUB_PAGES = """
    SELECT DISTINCT page FROM links
    WHERE source_id = ? AND kind = 'entry' AND page <> '' AND removed_at IS NULL
"""
# How many commits are fetched in search of the last one read, before all are.
DEPTHS = (4, 32, 256)
TEXT_SUFFIX = r"\.(?:md|markdown|mdown|mkdn?|rst|org|adoc|asciidoc|txt)"
TEXT_FILE = re.compile(rf".*{TEXT_SUFFIX}", re.IGNORECASE)
README = re.compile(rf"readme(?:{TEXT_SUFFIX})?", re.IGNORECASE)
MOST_OTHER_FILES = 500
# Another file is or was a page of the list if this share of its links are the list's entries.
PAGE_SHARE = 0.25


class StoredList(NamedTuple):
    """A list, with the last commit read and the sub-pages that it had then."""

    id: int
    name: str
    head: str | None
    pages: str | None


class HistoryResult(NamedTuple):
    """What came of reading one list's history."""

    name: str
    new_changes: int = 0
    was_rewritten: bool = False
    error: CloneFailed | None = None


class CloneSource(NamedTuple):
    """Where the lists are cloned from, and within what limits."""

    github_url: str
    # Waits until the host may be asked, and holds its place meanwhile.
    turn: Callable[[], AbstractContextManager[object]]
    largest_bytes: int
    timeout: float


def lists_to_read(db: Database, names: Sequence[str] = ()) -> list[StoredList]:
    """Return the lists with these names, or else all."""
    lists = {row[1].lower(): StoredList(*row) for row in db.rows(LISTS)}
    if not lists:
        raise NotInCatalog("The catalog has no list. Crawl awesome_lists first.")
    keys = {find_list(db, name)[1]: name for name in names}
    for key, name in keys.items():
        if key not in lists:
            raise NotInCatalog(f"{name} is not a list, or is gone.")
    return [lists[key] for key in keys or lists]


def read_histories(
    db: Database, lists: Iterable[StoredList], source: CloneSource, folder: Path
) -> Iterator[HistoryResult]:
    """Read and store the lists, one at a time. Clones are made under `folder`."""
    if not shutil.which("git"):
        raise CrawlerError(
            "history needs git, which is not on the PATH. Install it, and try again."
        )
    with _scratch_space(folder):
        for stored in lists:
            url = f"{source.github_url}/{stored.name}.git"
            try:
                with TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as path:
                    clone = Clone(url, Path(path), source.largest_bytes, source.timeout)
                    reading = _read_history(db, stored, clone, source)
            except CloneFailed as error:
                reading = HistoryResult(stored.name, error=error)
            with db.transaction():
                _date_entries(db, stored)
                db.upsert("histories", "list_id", [{"list_id": stored.id, "tried_at": db.now()}])
            yield reading


@contextmanager
def _scratch_space(folder: Path) -> Iterator[None]:
    """Keep other runs out of the folder, and delete any clone that a killed one left."""
    with lock_folder(folder, "history"):
        for path in folder.glob("tmp*"):
            shutil.rmtree(path, ignore_errors=True)
        yield


def _read_history(
    db: Database, stored: StoredList, clone: Clone, source: CloneSource
) -> HistoryResult:
    """Replay the commits that are new to us, and store the dates and changes that they give."""
    sub_pages = sorted(page for (page,) in db.rows(SUB_PAGES, stored.id))
    # A page that is new to us has a past of its own.
    has_new_page = not set(sub_pages) <= set(orjson.loads(stored.pages or "[]"))
    last_read = None if has_new_page else stored.head
    if last_read:
        with source.turn():
            if clone.remote_head() == last_read:
                return HistoryResult(stored.name)

    is_resumed = _fetch(clone, last_read, source)
    hosts = {host_of(source.github_url)}
    known = by_address(map(stored_entry, db.rows(ENTRIES, stored.id)), stored.name)
    stored_days = read_listing_days(db, stored.id)
    days = dict(stored_days) if is_resumed else {}
    replay = Replay(db, stored.id, stored.name, hosts=hosts, known=known, days=days)
    for commit in clone.log(_list_files(clone, sub_pages, known, hosts)):
        if is_resumed and commit.id == last_read:
            replay.load(commit)
        else:
            replay.apply(commit)
    # A rewritten history may have lost the commits that an earlier run saw.
    earlier_days = [
        {"list_id": stored.id, "address": address, "day": day}
        for address, day in days.items()
        if address not in stored_days or day < stored_days[address]
    ]
    progress = {
        "list_id": stored.id,
        "head": clone.commit_ids()[0],
        "pages": orjson.dumps(sub_pages).decode(),
        "tried_at": db.now(),
    }
    with db.transaction():
        if db.value("SELECT head FROM histories WHERE list_id = ?", stored.id) != stored.head:
            return HistoryResult(stored.name)  # Another machine has just read it.
        new_changes = _store_changes(db, stored.id, replay.finish(), is_resumed=is_resumed)
        db.upsert("listing_days", "list_id, address", earlier_days)
        db.upsert("histories", "list_id", [progress])
    was_rewritten = bool(last_read and not is_resumed and not clone.has(last_read))
    return HistoryResult(stored.name, new_changes, was_rewritten)


def _fetch(clone: Clone, last_read: str | None, source: CloneSource) -> bool:
    """Fetch back to the commit last read and start there, or fetch all. True is for the first."""
    for depth in (*DEPTHS, None) if last_read else (None,):
        try:
            with source.turn():
                clone.fetch(depth)
        except CloneFailed as error:
            # Not every server can send a part of a history.
            if depth is None or isinstance(error, CloneRateLimited):
                raise
            continue
        if last_read and last_read in clone.commit_ids():
            clone.start_at(last_read)
            return True
    return False


def _list_files(
    clone: Clone, sub_pages: list[str], known: Collection[str], hosts: Collection[str]
) -> set[str]:
    """Find the files that hold the list now, and those that held it under another name."""
    files = clone.files()
    deleted = {path: blob for path, blob in clone.deleted_files().items() if path not in files}
    readme = _find_readme(files)
    paths = {readme, *sub_pages, *filter(README.fullmatch, [*files, *deleted])}
    # The list may have moved entries to a new page since the last crawl. A translation is none.
    text = clone.read(readme)
    linked = [x for x in files.keys() - paths if f"{x})" in text and "readme" not in x.lower()]
    for path in list(filter(TEXT_FILE.fullmatch, [*sorted(linked), *deleted]))[:MOST_OTHER_FILES]:
        content = clone.read_blob(deleted[path]) if path in deleted else clone.read(path)
        addresses = set(addresses_in(content, hosts))
        if len(addresses.intersection(known)) > PAGE_SHARE * len(addresses):
            paths.add(path)
    return paths


def _find_readme(files: dict[str, str]) -> str:
    """Return the path of the README that GitHub shows, or of the file that it is a link to."""
    for folder in README_FOLDERS:
        for path, target in files.items():
            if path.startswith(folder) and README.fullmatch(path, len(folder)) and target in files:
                return target
    raise CloneFailed("its repository has no README")


def _store_changes(
    db: Database, list_id: int, changes: list[PastChange], *, is_resumed: bool
) -> int:
    """Store the changes that are not stored yet, and return how many those are.

    One that a crawl saw only gains its note. A whole history also meets those of earlier runs.
    """
    stored: dict[tuple[str, str], list[StoredEvent]] = defaultdict(list)
    for each in read_events(db, list_id):
        if each.event.note is None or not is_resumed:
            for move in moves_of(each.event):
                stored[move].append(each)
    new = []
    # Newest first, since a crawl saw the last time that an entry came or left.
    for change in reversed(changes):
        same = [stored[move].pop().id for move in moves_of(change.event) if stored[move]]
        query = "UPDATE events SET note = ? WHERE note IS NULL AND id IN ({})"
        db.execute_in(query, same, change.event.note)
        if not same:
            new.append(change)
    write_dated_events(db, reversed(new), NO_PASS)
    return len(new)


def _date_entries(db: Database, stored: StoredList) -> None:
    """Give the list's entries their days, and have the search index follow."""
    batch = Batch(db, pass_id=None, now=db.now())
    days = read_listing_days(db, stored.id)
    query = "SELECT id, url, target, listed_at FROM links WHERE source_id = ? AND kind = 'entry'"
    dated = []
    for link_id, url, target, listed_at in db.rows(query, stored.id):
        day = days.get(address_of(url, target))
        if day and day != listed_at:
            dated.append((link_id, day))
            batch.stale.update(name.lower() for name in (stored.name, target) if name)
    db.execute_values(
        "UPDATE links SET listed_at = v.column2 FROM (VALUES {}) AS v WHERE id = v.column1", dated
    )
    batch.finish()
