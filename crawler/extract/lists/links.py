"""Turn a README's links into rows: its entries, and its mentions of other repositories."""

from collections.abc import Mapping

from crawler.extract.lists.anchors import Anchor
from crawler.extract.lists.entries import Entries
from crawler.extract.lists.marked_text import link_text
from crawler.extract.lists.markup import Element
from crawler.extract.lists.outline import Outline
from crawler.extract.model import Link


def read_links(
    root: Element, anchors: Mapping[Element, Anchor], title: Element | None, *, is_list: bool
) -> list[Link]:
    """The rows, in the README's order."""
    wanted = anchors if is_list else {a for a, anchor in anchors.items() if anchor.target}
    outline = Outline(root, wanted, title)
    entries = Entries(outline, anchors, title, is_list=is_list)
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
