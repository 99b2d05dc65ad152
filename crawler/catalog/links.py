"""Brings a README's stored links in line with what it holds now."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import orjson

from crawler.catalog.batch import Batch, TableRow, write_rows
from crawler.catalog.entries import address_of
from crawler.catalog.entry_events import add_pending, settle_pending
from crawler.extract.model import Link
from crawler.storage.database import Database

COLUMNS = (
    "id",
    "source_id",
    "page",
    "digest",
    "position",
    "target_key",
    "target",
    "url",
    "kind",
    "title",
    "description",
    "section",
    "repeats",
    "homepage",
    "first_seen",
    "listed_at",
    "removed_at",
)


class LinkPage(NamedTuple):
    """The links of a README, or of the sub-page whose path is `page`."""

    source_id: int
    source: str
    page: str
    links: Sequence[Link]
    # A README that may be cut says nothing of the links past the cut.
    whole: bool = True
    has_sub_pages: bool = False


class RowChanges(NamedTuple):
    """How a repository's links differ from those that are stored."""

    # Each link that is new or different, after its stored row if it has one.
    changed: list[tuple[TableRow | None, TableRow]]
    removed: list[TableRow]


def write_links(batch: Batch, pages: Sequence[LinkPage]) -> None:
    """Store the pages' links, and make events of what the lists among them added and dropped."""
    db = batch.db
    by_source: dict[int, dict[str, LinkPage]] = defaultdict(dict)
    for page in pages:
        by_source[page.source_id][page.page] = page
    stored = _read_links(db, by_source)
    read_before = _note_readings(batch, by_source, stored)
    differences = {}
    for source_id, own_pages in by_source.items():
        difference = _compare(stored[source_id], own_pages)
        differences[source_id] = difference
        _add_dates(batch, source_id, stored[source_id], difference)
        if difference.changed or difference.removed:
            batch.stale.update(page.source.lower() for page in own_pages.values())

    changed = [pair for difference in differences.values() for pair in difference.changed]
    removed = [link for difference in differences.values() for link in difference.removed]
    write_rows(db, "links", "source_id, page, digest", changed)
    db.execute_in(
        "UPDATE links SET removed_at = ? WHERE id IN ({})", [r["id"] for r in removed], batch.stamp
    )
    # One new entry shifts all that follow, which bears on nothing that they link to.
    altered = [new for old, new in changed if not (old and _only_shifted(old, new))]
    batch.stale.update(link["target_key"] for link in altered + removed if link["target_key"])
    if batch.pass_id is not None:
        for list_id, known_pages in read_before.items():
            _make_events(batch, list_id, by_source[list_id], differences[list_id], known_pages)


def read_listing_days(db: Database, list_id: int) -> dict[str, str]:
    """Return the day on which each address first stood in a list, as `history` found it."""
    return dict(db.rows("SELECT address, day FROM listing_days WHERE list_id = ?", list_id))


def _read_links(db: Database, source_ids: Iterable[int]) -> dict[int, list[TableRow]]:
    """Read every link that these repositories have or had, on any of their pages."""
    links = defaultdict(list)
    query = f"SELECT {', '.join(COLUMNS)} FROM links WHERE source_id IN ({{}})"
    for row in db.rows_in(query, source_ids):
        links[row[1]].append(dict(zip(COLUMNS, row, strict=True)))
    return links


def _note_readings(
    batch: Batch, by_source: dict[int, dict[str, LinkPage]], stored: dict[int, list[TableRow]]
) -> dict[int, set[str]]:
    """Remember the pages of lists just read whole. Returns each list's pages read before."""
    db = batch.db
    query = "SELECT id FROM repos WHERE is_list = 1 AND id IN ({})"
    lists = {list_id for (list_id,) in db.rows_in(query, by_source)}
    read_before: dict[int, set[str]] = defaultdict(set)
    query = "SELECT list_id, page FROM list_pages WHERE list_id IN ({})"
    for list_id, path in db.rows_in(query, by_source):
        read_before[list_id].add(path)
    db.execute_values(
        "INSERT INTO list_pages VALUES {} ON CONFLICT DO NOTHING",
        [(i, page.page) for i in lists for page in by_source[i].values() if page.whole],
    )
    for list_id in read_before.keys() - lists:
        readme = by_source[list_id].get("")
        # Our verdict on a repository can change, which adds and removes nothing.
        if readme and _keeps_its_entries(readme, stored[list_id], batch.texts):
            del read_before[list_id]
            for table in ("list_pages", "pending_entries"):
                db.execute(f"DELETE FROM {table} WHERE list_id = ?", list_id)
    return read_before


def _keeps_its_entries(readme: LinkPage, stored: list[TableRow], texts: dict[str, str]) -> bool:
    """Tell whether a README that no longer reads as a list still has most of what it listed."""
    entries = [link for link in stored if _is_entry(link) and not link["page"]]
    if listed := {link["target_key"] for link in entries} - {None}:
        linked = {link.target.lower() for link in readme.links if link.target}
        return 2 * len(listed & linked) >= len(listed)
    # Only a list's links outside GitHub are extracted, so those are looked for by their titles.
    text = texts.get(readme.source.lower(), "")
    return 2 * sum((link["title"] or "") in text for link in entries) > len(entries)


def _is_entry(link: TableRow) -> bool:
    return link["kind"] == "entry" and not link["removed_at"]


def _compare(stored: list[TableRow], pages: dict[str, LinkPage]) -> RowChanges:
    unmatched = {(link["page"], link["digest"]): link for link in stored if link["page"] in pages}
    changed = []
    for page in pages.values():
        for link in _rows(page):
            old = unmatched.pop((page.page, link["digest"]), None)
            if old is None or not link.items() <= old.items():
                changed.append((old, link))
    removed = [o for o in unmatched.values() if pages[o["page"]].whole and not o["removed_at"]]
    return RowChanges(changed, removed)


def _only_shifted(old: TableRow, new: TableRow) -> bool:
    return all(old[name] == value for name, value in new.items() if name != "position")


def _add_dates(
    batch: Batch, source_id: int, stored: list[TableRow], difference: RowChanges
) -> None:
    """Date the changed links. One that moved, was respelled or came back keeps its dates."""
    for old, link in difference.changed:
        link["first_seen"] = old["first_seen"] if old else batch.stamp
        link["listed_at"] = old["listed_at"] if old else None
    new = [link for old, link in difference.changed if not (old and _is_entry(old))]
    if not (new and stored):
        return
    oldest_last = sorted(stored, key=lambda link: link["first_seen"], reverse=True)
    oldest = {address_of(link["url"], link["target"]): link for link in oldest_last}
    days = read_listing_days(batch.db, source_id)
    for link in new:
        address = address_of(link["url"], link["target"])
        first = oldest.get(address, link)
        link["first_seen"] = first["first_seen"]
        if link["kind"] == "entry":
            link["listed_at"] = days.get(address) or first["listed_at"]


def _make_events(
    batch: Batch,
    list_id: int,
    pages: dict[str, LinkPage],
    difference: RowChanges,
    read_before: set[str],
) -> None:
    # A link that stays where it was is no news, even if it now reads as an entry.
    new = [link for old, link in difference.changed if old is None or old["removed_at"]]
    came = [link for link in new if _is_entry(link) and link["page"] in read_before]
    left = [link for link in difference.removed if _is_entry(link)]
    add_pending(batch, list_id, came, left)
    is_split = any(page.page or page.has_sub_pages for page in pages.values())
    settle_pending(batch, list_id, may_move=is_split, may_be_renamed=True)


def _rows(page: LinkPage) -> list[TableRow]:
    """Make a row of `links` for the first link with each section and URL."""
    rows: dict[int, TableRow] = {}
    for position, link in enumerate(page.links):
        section = orjson.dumps(link.section)
        hashed = hashlib.blake2b(section + link.url.encode(), digest_size=8).digest()
        digest = int.from_bytes(hashed, signed=True)
        rows.setdefault(
            digest,
            {
                "source_id": page.source_id,
                "page": page.page,
                "digest": digest,
                "position": position,
                "target_key": link.target and link.target.lower(),
                "target": link.target,
                "url": link.url,
                "kind": link.kind,
                "title": link.title,
                "description": link.description,
                "section": section.decode(),
                "repeats": link.repeats,
                "homepage": link.homepage,
                "removed_at": None,
            },
        )
    return list(rows.values())
