"""Changes as an Atom feed."""

import uuid
from collections.abc import Iterable

from lxml import etree

from crawler.changes.record import ChangeRecord, predicate_of, section_of, subject_of
from crawler.text import clean
from crawler.text.times import iso
from crawler.urls import normalize_url

ATOM = "http://www.w3.org/2005/Atom"


def atom_feed(records: Iterable[ChangeRecord], *, title: str, self_url: str | None = None) -> bytes:
    """The same records give the same bytes, and a change has the same id in every feed."""
    records = list(records)
    feed = etree.Element(f"{{{ATOM}}}feed", nsmap={None: ATOM})  # type: ignore[dict-item]
    _add(feed, "id", _stable_id(self_url or title))
    _add(feed, "title", title)
    _add(feed, "updated", max((record.at for record in records), default=iso(0)))
    _add(_add(feed, "author"), "name", "awesome-crawler")
    if self_url:
        _add(feed, "link", rel="self", href=self_url)
    for record in records:
        entry = _add(feed, "entry")
        headline = f"{subject_of(record)} {predicate_of(record)}"
        _add(
            entry, "id", _stable_id(record.at, record.change, record.list, record.url, record.title)
        )
        _add(entry, "title", headline)
        _add(entry, "updated", record.at)
        _add(entry, "published", record.at)
        _add(entry, "category", term=record.change)
        if url := normalize_url(record.url):
            _add(entry, "link", rel="alternate", href=url)
        section = f" ({section_of(record)})" if record.section else ""
        _add(entry, "content", (record.description or headline) + section, type="text")
    return etree.tostring(feed, xml_declaration=True, encoding="utf-8", pretty_print=True)


def _stable_id(*parts: str | None) -> str:
    name = "\n".join(clean(part or "") for part in ("awesome-crawler", *parts))
    return uuid.uuid5(uuid.NAMESPACE_URL, name).urn


def _add(parent: etree._Element, tag: str, text: str = "", **attributes: str) -> etree._Element:
    element = etree.SubElement(parent, f"{{{ATOM}}}{tag}", attributes)
    element.text = clean(text) or None
    return element
