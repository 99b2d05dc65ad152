"""Turn a README's blocks into rows: entries under their sections, and mentions."""

import re
from collections.abc import Iterator, Mapping

from crawler.extract.lists.anchors import Anchor
from crawler.extract.lists.entries import Entry, EntryReader
from crawler.extract.lists.lines import LINK, first_line, link_text
from crawler.extract.lists.markup import Element
from crawler.extract.lists.outline import Block, Outline
from crawler.extract.lists.tables import TableReader
from crawler.extract.lists.wording import section_name, split_name
from crawler.extract.model import Link

_MAX_LABELS = 8
_MAX_LABEL_CHARS = 80
_BYLINE = re.compile(r"by @?\S+$")
_CREDITS = re.compile(
    r"(?:(?:our|special|gold|silver) )?(?:sponsors?|backers|credits|acknowledge?ments?|thanks"
    r"|contributors|maintainers)",
    re.IGNORECASE,
)
_DETAIL = re.compile(
    r"\W*(?:demo|docs|documentation|download|home ?page|paper|site|source(?: code)?|web ?site)\W*",
    re.IGNORECASE,
)


def read_links(
    root: Element, anchors: Mapping[Element, Anchor], title: Element | None, *, is_list: bool
) -> list[Link]:
    """The rows, in the README's order."""
    wanted = anchors if is_list else {a for a, anchor in anchors.items() if anchor.target}
    rows = _Rows(Outline(root, wanted, title), anchors, title)
    return _without_repeats(list(rows), rows.bare_table_rows)


class _Rows:
    def __init__(
        self, outline: Outline, anchors: Mapping[Element, Anchor], title: Element | None
    ) -> None:
        self._outline = outline
        self._anchors = anchors
        self._title = title
        self._reader = EntryReader(anchors)
        self._tables = TableReader(self._reader)
        self._entry_blocks: set[Block] = set()
        # The labels that apply inside each block.
        self._labels: dict[Block | None, tuple[str, ...]] = {outline.blocks[0]: ()}
        self.bare_table_rows: set[Link] = set()

    def __iter__(self) -> Iterator[Link]:
        entries: dict[Element, Link] = {}
        for block in self._outline.blocks[1:]:
            for link, row in self._read(block):
                entries.setdefault(link, row)
        for link, block, headings in self._outline.links:
            url, target = self._anchors[link]
            if link in entries:
                yield entries[link]
            elif target:
                section = self._outline.section(headings) + self._labels.get(block.parent, ())
                yield Link(target, url, "mention", link_text(link) or None, None, section)

    def _read(self, block: Block) -> Iterator[tuple[Element, Link]]:
        section = self._outline.section(block.headings)
        labels = self._labels[block] = self._labels[block.parent]
        is_row = block.element.tag == "tr"
        if block.element is self._title or (section and _CREDITS.fullmatch(section[-1])):
            return
        entries = self._tables.read(block) if is_row else self._reader.read(block)
        if entries:
            self._entry_blocks.add(block)
        elif block.children and len(labels) < _MAX_LABELS and (label := _label(block.element)):
            self._labels[block] = (*labels, label)
        for entry in entries:
            if self._is_detail(entry, block):
                continue
            title, path = entry.title, labels
            if labels and _BYLINE.match(title):
                title, path = labels[-1], labels[:-1]
            if entry.category:
                path += (entry.category,)
            url, target = self._anchors[entry.link]
            row = Link(target, url, "entry", title, entry.description, section + path)
            if is_row and entry.description is None:
                self.bare_table_rows.add(row)
            yield entry.link, row

    def _is_detail(self, entry: Entry, block: Block) -> bool:
        """Whether this is one more link of the entry above it: its code, its package, its docs."""
        if block.parent is None or block.parent not in self._entry_blocks:
            return False
        if self._reader.target(entry.link):
            return self._reader.says_source(entry.link) and entry.title == link_text(entry.link)
        return block.parent.element.tag == "details" or bool(_DETAIL.fullmatch(entry.title))


def _label(element: Element) -> str | None:
    if element.tag not in ("li", "dt"):
        return None
    text = first_line(element).text
    label = section_name(text if text.startswith(LINK) else split_name(text)[0])
    return label if len(label) <= _MAX_LABEL_CHARS else None


def _without_repeats(rows: list[Link], bare_table_rows: set[Link]) -> list[Link]:
    """Of the links to one repository, keep the best kind: a badge or a table of stars repeats."""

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
