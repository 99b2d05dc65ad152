"""Word changes for people, and write them as an Atom feed or a Markdown digest."""

import re
import uuid
from collections.abc import Iterable, Mapping
from itertools import groupby
from operator import attrgetter
from urllib.parse import quote

from lxml import etree

from crawler.catalog.events import Change
from crawler.changes.query import ChangeRecord, count_kinds, grouped
from crawler.text import clean
from crawler.text.times import iso
from crawler.urls import normalize_url

ATOM = "http://www.w3.org/2005/Atom"
PREPOSITIONS = {Change.ADDED: "to", Change.RELINKED: "in", Change.REMOVED: "from"}
# With what GitHub adds to Markdown: @mentions, #issues, $maths$ and what makes a bare URL a link.
MARKUP = re.compile(r"[\\`*_\[\]<>&~|#@$]|:(?=//)|(?<=www)\.", re.IGNORECASE)


def title_for(words: str = "", on_list: str | None = None) -> str:
    """Make a title for the changes that these arguments select."""
    title = "Changes"
    if on_list:
        title += f" in {on_list}"
    if words:
        title += f' matching "{words}"'
    return title


def name_of_change(record: ChangeRecord) -> str:
    """Name what changed: by its title, unless its repository's name says that and more."""
    if record.change == Change.RENAMED or not record.title:
        return record.repo or record.url
    if record.repo and record.repo.endswith(f"/{record.title}"):
        return record.repo
    return record.title


def detail_of(record: ChangeRecord) -> str:
    """Return what follows the change's name: "to a/list", "from a/old-name", or nothing."""
    if record.change == Change.RENAMED:
        return f"from {record.title}"
    if not record.list:
        return ""
    return f"{PREPOSITIONS[record.change]} {record.list}"


def spoken_counts(counts: Mapping[Change, int]) -> str:
    """Word counts as "12 added, 3 removed"."""
    return ", ".join(f"{count:,} {kind}" for kind, count in counts.items())


def _section_of(record: ChangeRecord) -> str:
    return " > ".join(record.section or ())


def atom_feed(
    records: Iterable[ChangeRecord],
    *,
    title: str,
    subtitle: str | None = None,
    links: Mapping[str, str] | None = None,
) -> bytes:
    """Write a feed. The same records give the same bytes, and a change has one id in every feed.

    `links` has the URLs of a served feed's `self`, `first` and `next` pages, as in RFC 5005.
    """
    links = links or {}
    records = list(records)
    feed = etree.Element(f"{{{ATOM}}}feed", nsmap={None: ATOM})  # type: ignore[dict-item]
    _add(feed, "id", _stable_id(links.get("first", title)))
    _add(feed, "title", title)
    if subtitle:
        _add(feed, "subtitle", subtitle)
    _add(feed, "updated", max((record.at for record in records), default=iso(0)))
    _add(_add(feed, "author"), "name", "awesome-crawler")
    for relation, url in links.items():
        _add(feed, "link", rel=relation, href=url)
    for record in records:
        _add_entry(feed, record)
    return etree.tostring(feed, xml_declaration=True, encoding="utf-8", pretty_print=True)


def _add_entry(feed: etree._Element, record: ChangeRecord) -> None:
    entry = _add(feed, "entry")
    headline = f"{name_of_change(record)} {record.change} {detail_of(record)}".strip()
    _add(entry, "id", _stable_id(record.at, record.change, record.list, record.url, record.title))
    _add(entry, "title", headline)
    _add(entry, "updated", record.at)
    _add(entry, "published", record.at)
    _add(entry, "category", term=record.change)
    if url := normalize_url(record.url):
        _add(entry, "link", rel="alternate", href=url)
    content = record.description or headline
    if record.section:
        content += f" ({_section_of(record)})"
    if record.old_url:
        content += f" Was {record.old_url}"
    if record.note:
        content += f' Commit: "{record.note}"'
    _add(entry, "content", content, type="text")


def _stable_id(*parts: str | None) -> str:
    name = "\n".join(clean(part or "") for part in ("awesome-crawler", *parts))
    return uuid.uuid5(uuid.NAMESPACE_URL, name).urn


def _add(parent: etree._Element, tag: str, text: str = "", **attributes: str) -> etree._Element:
    element = etree.SubElement(parent, f"{{{ATOM}}}{tag}", attributes)
    element.text = clean(text) or None
    return element


def markdown_digest(records: Iterable[ChangeRecord], *, title: str) -> str:
    """Write a digest with a heading for each day and list."""
    records = list(records)
    summary = spoken_counts(count_kinds(records)) or "No change was found"
    blocks = [f"# {_escaped(title)}", f"{summary}."]
    for day, groups in groupby(grouped(records), key=attrgetter("day")):
        blocks.append(f"## {day}")
        for group in groups:
            blocks.append(f"### {_escaped(group.name)}")
            blocks.append("\n".join(map(_digest_line, group.changes)))
    return "\n\n".join(blocks) + "\n"


def _digest_line(record: ChangeRecord) -> str:
    name = _escaped(name_of_change(record))
    if url := normalize_url(record.url):
        name = f"[{name}]({quote(url, safe='%/:?#@!$&*+,;=')})"
    line = f"- **{record.change.capitalize()}** {name}"
    # The heading has named the list already.
    aside = _section_of(record) if record.list else detail_of(record)
    if aside:
        line += f" ({_escaped(aside)})"
    if record.description:
        line += f": {_escaped(record.description)}"
    if record.note:
        line += f" (commit: {_escaped(record.note)})"
    return line


def _escaped(text: str) -> str:
    escaped = MARKUP.sub(r"\\\g<0>", clean(text))
    # GitHub links an e-mail address in spite of a backslash, but not across a word joiner.
    return escaped.replace("@", "@&#8288;")
