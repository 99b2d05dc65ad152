"""Bring a README's stored links in line with what it holds now."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import orjson

from crawler.catalog.batch import Batch
from crawler.extract.model import Link

COMPARED = (
    "position",
    "target_key",
    "target",
    "kind",
    "title",
    "description",
    "repeats",
    "removed_at",
)


class LinkPage(NamedTuple):
    source_id: int
    source: str
    page: str
    links: Sequence[Link]
    # A README that may be cut says nothing of the links past the cut.
    whole: bool = True


class StoredLink(NamedTuple):
    id: int
    first_seen: str
    url: str
    compared: dict[str, Any]


def write_links(batch: Batch, pages: Sequence[LinkPage]) -> None:
    stored: dict[tuple[int, str], dict[int, StoredLink]] = defaultdict(dict)
    for page_name in {page.page for page in pages}:
        for source_id, digest, link_id, first_seen, url, *compared in batch.db.rows_in(
            f"SELECT source_id, digest, id, first_seen, url, {', '.join(COMPARED)} FROM links"
            " WHERE page = ? AND source_id IN ({})",
            {page.source_id for page in pages if page.page == page_name},
            page_name,
        ):
            values = dict(zip(COMPARED, compared, strict=True))
            stored[source_id, page_name][digest] = StoredLink(link_id, first_seen, url, values)
    # What a list held when we first read it is not news.
    known = {
        source_id
        for (source_id,) in batch.db.rows_in(
            "SELECT id FROM repos WHERE first_pass < ? AND id IN ({})",
            {page.source_id for page in pages},
            batch.pass_id or 0,
        )
    }
    rows: list[dict[str, Any]] = []
    for page in {(page.source_id, page.page): page for page in pages}.values():
        rows += _compare(batch, page, stored[page.source_id, page.page], page.source_id in known)
        batch.stale.add(page.source.lower())
    batch.db.upsert("links", "source_id, page, digest", rows)


def _compare(
    batch: Batch, page: LinkPage, stored: dict[int, StoredLink], known: bool
) -> list[dict[str, Any]]:
    """Mark the links that went, and return the rows that are new or different."""
    live = {digest: old for digest, old in stored.items() if not old.compared["removed_at"]}
    # An entry that only moved to another section, or was respelled, keeps its age.
    ages = {
        old.compared["target_key"] or old.url: old.first_seen
        for old in sorted(live.values(), key=lambda old: old.first_seen, reverse=True)
    }
    current = _rows(page)
    changed, stamp = [], batch.stamp
    for digest, row in current.items():
        old = live.get(digest)
        if old and all(row[name] == value for name, value in old.compared.items()):
            continue
        subject = row["target_key"] or row["url"]
        if known and subject not in ages and row["kind"] == "entry":
            batch.changes.append(("added", page.source, row["target"] or row["url"]))
        row["first_seen"] = old.first_seen if old else ages.setdefault(subject, stamp)
        changed.append(row)
        if row["target_key"]:
            batch.stale.add(row["target_key"])
    if page.whole:
        kept = {row["target_key"] or row["url"] for row in current.values()}
        _remove(batch, page, [old for digest, old in live.items() if digest not in current], kept)
    return changed


def _remove(batch: Batch, page: LinkPage, gone: list[StoredLink], kept: set[str]) -> None:
    for old in gone:
        target_key = old.compared["target_key"]
        if target_key:
            batch.stale.add(target_key)
        if (target_key or old.url) not in kept and old.compared["kind"] == "entry":
            kept.add(target_key or old.url)
            batch.changes.append(("removed", page.source, old.compared["target"] or old.url))
    batch.db.execute_in(
        "UPDATE links SET removed_at = ? WHERE id IN ({})", [old.id for old in gone], batch.stamp
    )


def _rows(page: LinkPage) -> dict[int, dict[str, Any]]:
    rows: dict[int, dict[str, Any]] = {}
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
    return rows
