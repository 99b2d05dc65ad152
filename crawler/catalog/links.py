"""Brings a README's stored links in line with what it holds now."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import orjson

from crawler.catalog.batch import Batch, TableRow, write_rows
from crawler.catalog.entry_events import (
    Subjects,
    is_current_entry,
    note_added,
    note_dropped,
    note_readings,
    read_links,
    tell_removals,
)
from crawler.extract.model import Link


class LinkPage(NamedTuple):
    """The links of a README, or of the sub-page whose path is `page`."""

    source_id: int
    source: str
    page: str
    links: Sequence[Link]
    # A README that may be cut says nothing of the links past the cut.
    whole: bool = True
    has_sub_pages: bool = False


class Difference(NamedTuple):
    """How a repository's links differ from those that are stored."""

    # Each link that is new or different, after its stored row if it has one.
    changed: list[tuple[TableRow | None, TableRow]]
    removed: list[TableRow]


def write_links(batch: Batch, pages: Sequence[LinkPage]) -> None:
    by_source: dict[int, dict[str, LinkPage]] = defaultdict(dict)
    for page in pages:
        by_source[page.source_id][page.page] = page
    stored = read_links(batch.db, by_source)
    read_whole = {(page.source_id, page.page) for page in pages if page.whole}
    read_before = note_readings(batch, read_whole, by_source)
    changed = []
    removed = []
    complete = []
    for source_id, own_pages in by_source.items():
        difference = _compare(stored[source_id], own_pages)
        changed += difference.changed
        removed += difference.removed
        source = next(iter(own_pages.values())).source
        if difference.changed or difference.removed:
            batch.stale.add(source.lower())
        _date_and_tell(batch, source, stored[source_id], difference, read_before[source_id])
        if read_before[source_id]:
            note_dropped(batch, source_id, filter(is_current_entry, difference.removed))
            if not any(page.page or page.has_sub_pages for page in own_pages.values()):
                complete.append(source_id)

    write_rows(batch.db, "links", "source_id, page, digest", changed)
    batch.db.execute_in(
        "UPDATE links SET removed_at = ? WHERE id IN ({})", [r["id"] for r in removed], batch.stamp
    )
    # One new entry shifts all that follow, which bears on nothing that they link to.
    altered = [new for old, new in changed if not (old and _only_shifted(old, new))]
    batch.stale.update(link["target_key"] for link in altered + removed if link["target_key"])
    tell_removals(batch, complete)


def _compare(stored: list[TableRow], pages: dict[str, LinkPage]) -> Difference:
    unmatched = {(link["page"], link["digest"]): link for link in stored if link["page"] in pages}
    changed = []
    for page in pages.values():
        for link in _rows(page):
            old = unmatched.pop((page.page, link["digest"]), None)
            if old is None or not link.items() <= old.items():
                changed.append((old, link))
    removed = [o for o in unmatched.values() if pages[o["page"]].whole and not o["removed_at"]]
    return Difference(changed, removed)


def _only_shifted(old: TableRow, new: TableRow) -> bool:
    return all(old[name] == value for name, value in new.items() if name != "position")


def _date_and_tell(
    batch: Batch, source: str, stored: list[TableRow], difference: Difference, read_before: set[str]
) -> None:
    """A link that moved, was respelled or came back keeps the day that it was first seen."""
    new = []
    stamp = batch.stamp
    for old, link in difference.changed:
        link["first_seen"] = old["first_seen"] if old else stamp
        # A link that stays where it was is no news, even if it now reads as an entry.
        if old is None or old["removed_at"]:
            new.append(link)
    if not (new and (stored or read_before)):
        return
    subjects = Subjects.among(batch.db, stored + new)
    oldest_last = sorted(stored, key=lambda link: link["first_seen"], reverse=True)
    first_seen = {subjects.of(link): link["first_seen"] for link in oldest_last}
    for link in new:
        link["first_seen"] = first_seen.get(subjects.of(link), stamp)
    if entries := [e for e in new if is_current_entry(e) and e["page"] in read_before]:
        note_added(batch, source, entries, stored, subjects)


def _rows(page: LinkPage) -> list[TableRow]:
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
                "removed_at": None,
            },
        )
    return list(rows.values())
