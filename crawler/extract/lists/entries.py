"""Turn a README's links into rows: its entries under their sections, and its other mentions."""

import re
from collections import defaultdict
from collections.abc import Mapping

from crawler.extract.lists.anchors import Anchor, LinkChooser
from crawler.extract.lists.items import ParsedEntry, read_item, read_loose_item
from crawler.extract.lists.lines import LINK, first_line, link_text, section_name
from crawler.extract.lists.markup import HEADINGS, Element
from crawler.extract.lists.outline import Block, Outline
from crawler.extract.lists.prose import read_heading, read_paragraph, read_plain_heading
from crawler.extract.lists.tables import TableReader
from crawler.extract.lists.titles import TitleForm, names_a_part, says_homepage, split_name
from crawler.extract.model import Link


def read_links(
    root: Element, anchors: Mapping[Element, Anchor], title: Element | None, *, is_list: bool
) -> list[Link]:
    """Return the rows, in the README's order."""
    wanted = anchors if is_list else {a for a, anchor in anchors.items() if anchor.target}
    outline = Outline(root, wanted, title)
    entries = _Entries(outline, anchors, title, is_list=is_list)
    rows = []
    for link, block, headings in outline.links:
        url, target = anchors[link]
        if entry := entries.by_link.get(link):
            rows.append(entry)
        elif target:
            section = outline.section(headings) + entries.labels.get(block.parent, ())
            rows.append(Link(target, url, "mention", link_text(link) or None, None, section))
    return _without_repeats(rows, entries.bare_table_rows)


def _without_repeats(rows: list[Link], bare_table_rows: set[Link]) -> list[Link]:
    """Keep only the best kind of row for each repository, since badges and star tables repeat."""

    def worth(row: Link) -> int:
        if row.kind == "entry":
            return 2 if row in bare_table_rows else 3
        return 1 if row.title else 0

    best: dict[str, int] = {}
    for row in rows:
        key = (row.target or row.url).lower()
        best[key] = max(best.get(key, 0), worth(row))
    unique: dict[tuple[str, tuple[str, ...]], Link] = {}
    for row in rows:
        if worth(row) == best[(row.target or row.url).lower()]:
            first = unique.setdefault((row.url, row.section), row)
            if first is not row and row.kind == "entry" and row not in bare_table_rows:
                unique[row.url, row.section] = first._replace(repeats=first.repeats + 1)
    return list(unique.values())


_MAX_LABELS = 8
_MAX_LABEL_CHARS = 80
_MIN_HEADINGS_ALIKE = 5
_BYLINE = re.compile(r"by @?\S+$")
_PERSON = re.compile(
    r"(?:author|maintainer|creator|developer|host|instructor|speaker|contact)s?\b", re.IGNORECASE
)
_ABOUT_THE_LIST = re.compile(
    r"(?:(?:special |many )?thanks? (?:you )?to )?(?:all )?(?:(?:our|the|special|gold|silver) )?"
    r"(?:sponsors?|backers|credits|acknowledge?ments?|thanks|contributors|maintainers"
    r"|(?:how to )?contribut(?:e|ing|ions?|ion guidelines)|licen[sc]e|star history)\W?",
    re.IGNORECASE,
)


class _Entries:
    """The entries of one README, each by the link that it stands for."""

    def __init__(
        self,
        outline: Outline,
        anchors: Mapping[Element, Anchor],
        title: Element | None,
        *,
        is_list: bool,
    ) -> None:
        self.by_link: dict[Element, Link] = {}
        self.bare_table_rows: set[Link] = set()
        # The plain parent items that apply inside each block.
        self.labels: dict[Block | None, tuple[str, ...]] = {outline.blocks[0]: ()}
        self._outline = outline
        self._is_list = is_list
        self._anchors = anchors
        self._chooser = LinkChooser(anchors)
        self._tables = TableReader(self._chooser)
        self._entry_of: dict[Element, ParsedEntry] = {}
        # By their headings: where an entry has a name of its own, and the blocks that have none.
        self._over_named_entries: set[tuple[Element, ...]] = set()
        self._unnamed: dict[tuple[Element, ...], list[Block]] = defaultdict(list)
        for block in outline.blocks[1:]:
            self.labels[block] = self.labels[block.parent]
            section = outline.section(block.headings)
            is_about_the_list = section and _ABOUT_THE_LIST.fullmatch(section[-1])
            if block.element is not title and not is_about_the_list:
                self._read(block, section)
        if is_list:
            self._name_by_headings()

    def _read(self, block: Block, section: tuple[str, ...]) -> None:
        entries = self._parse(block)
        if not self._is_list:
            # In a project's README, words before a link are far more often a sentence.
            entries = [entry for entry in entries if self._is_plainly_listed(entry)]
        labels = self.labels[block]
        if entries:
            self._entry_of[block.element] = entries[0]
        elif block.children and len(labels) < _MAX_LABELS and (label := _label(block.element)):
            self.labels[block] = (*labels, label)
        if entries and (entries[0].description or not names_a_part(entries[0].title)):
            self._over_named_entries.add(block.headings)
        else:
            self._unnamed[block.headings].append(block)
        for entry in entries:
            if self._is_detail(entry, block):
                continue
            path = labels
            if labels and _BYLINE.match(entry.title):
                entry = entry._replace(title=labels[-1])
                path = labels[:-1]
            if entry.category:
                path += (entry.category,)
            # Where entries share a block, it is unclear whose its other links are.
            row = self._row(entry, section + path, block.links if len(entries) == 1 else [])
            if entry.description is None and block.element.tag == "tr":
                self.bare_table_rows.add(row)
            self.by_link.setdefault(entry.link, row)

    def _parse(self, block: Block) -> list[ParsedEntry]:
        tag = block.element.tag
        if tag == "tr":
            return self._tables.read(block)
        if tag == "p":
            return list(read_paragraph(block, self._chooser))
        if tag in HEADINGS:
            return read_heading(block, self._chooser)
        entries = read_item(block, self._chooser)
        if entries or not self._is_list or not block.headings or self._owner(block) is not None:
            return entries
        return read_loose_item(block, self._chooser)

    def _owner(self, block: Block) -> Element | None:
        """Return the item or heading above the block, if that is an entry."""
        above = block.parent.element if block.parent else None
        if above not in self._entry_of and block.headings and block.element.tag in ("p", "li"):
            above = block.headings[-1]
        return above if above in self._entry_of else None

    def _is_plainly_listed(self, entry: ParsedEntry) -> bool:
        return entry.form is TitleForm.OPENING_LINK or self._chooser.is_source_link(entry.link)

    def _is_detail(self, entry: ParsedEntry, block: Block) -> bool:
        """Return whether this is one more link of the entry above: its code, docs or author."""
        if (above := self._owner(block)) is None:
            return False
        if self._chooser.target(entry.link):
            is_source = self._chooser.is_source_link(entry.link)
            return is_source and entry.title == link_text(entry.link)
        if above.tag == "details" or names_a_part(entry.title):
            return True
        if above.tag in HEADINGS:
            return block.element.tag == "p"
        owner_page = self._anchors[self._entry_of[above].link].url.partition("#")[0]
        is_inside = self._anchors[entry.link].url.startswith(owner_page)
        is_own_page = is_inside and entry.title.count(" ") < 2
        return not entry.description and (is_own_page or _is_about_the_entry(block.element))

    def _name_by_headings(self) -> None:
        """Make a plain heading an entry, if the links below it say only "Visit" or "Paper"."""
        taken = {path[:n] for path in self._over_named_entries for n in range(len(path) + 1)}
        found = {
            path: heading
            for path, blocks in self._unnamed.items()
            if path and path not in taken and path[-1] not in self._entry_of
            if (heading := read_plain_heading(path[-1], blocks, self._chooser))
        }
        for path, (entry, links, is_clear) in found.items():
            if is_clear or len(found) >= _MIN_HEADINGS_ALIKE:
                for link in links:
                    self.by_link.pop(link, None)
                section = self._outline.section(path[:-1])
                self.by_link[entry.link] = self._row(entry, section, links)

    def _row(self, entry: ParsedEntry, section: tuple[str, ...], links: list[Element]) -> Link:
        url, target = self._anchors[entry.link]
        homepage = self._homepage(entry.title, links) if target else None
        return Link(target, url, "entry", entry.title, entry.description, section, 0, homepage)

    def _homepage(self, title: str, links: list[Element]) -> str | None:
        """Return the outside URL that an entry's title or its "Website" label links to."""
        for link in links:
            url, target = self._anchors[link]
            if not target:
                text = link_text(link)
                if text == title or says_homepage(text):
                    return url
        return None


def _is_about_the_entry(item: Element) -> bool:
    """Return whether an item is a field of its parent, as "Slides: [Ferns]" or "Author: [Ann]"."""
    before_link = first_line(item).text.partition(LINK)[0]
    return names_a_part(before_link) or bool(_PERSON.match(before_link))


def _label(element: Element) -> str | None:
    """Return the name of an item that is no entry, but groups the items below it."""
    if element.tag not in ("li", "dt"):
        return None
    text = first_line(element).text
    label = section_name(text if text.startswith(LINK) else split_name(text)[0])
    return label if len(label) <= _MAX_LABEL_CHARS else None
