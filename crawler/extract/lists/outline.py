"""Group a README's links by the block that holds them, and name the headings above each."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from itertools import islice

from crawler.extract.lists.lines import first_line, letters_and_digits, section_name
from crawler.extract.lists.markup import HEADINGS, Element

_ITEMS = frozenset({"li", "tr", "dt", *HEADINGS})
_CONTENTS = frozenset({"content", "contents", "index", "table of content", "table of contents"})


@dataclass(slots=True, eq=False)
class Block:
    """A list item, table row, term, heading, linked <details> or free paragraph."""

    element: Element
    parent: "Block | None"
    headings: tuple[Element, ...]
    links: list[Element] = field(default_factory=list)
    children: list["Block"] = field(default_factory=list)


class Outline:
    """The blocks that hold the wanted links, with the blocks around them and their headings."""

    def __init__(self, root: Element, wanted: Container[Element], title: Element | None) -> None:
        # Outer blocks come before inner ones. The first holds the links that are in no other.
        self.blocks = [Block(root, None, ())]
        self.links: list[tuple[Element, Block, tuple[Element, ...]]] = []
        self._block_of: dict[Element, Block] = {root: self.blocks[0]}
        self._names: dict[Element, str] = {}
        self._sections: dict[tuple[Element, ...], tuple[str, ...]] = {}
        for link, headings in _links_under_headings(root, title):
            if link in wanted:
                block = self._block_around(link, headings)
                block.links.append(link)
                self.links.append((link, block, headings))

    def section(self, headings: tuple[Element, ...]) -> tuple[str, ...]:
        if headings not in self._sections:
            self._sections[headings] = self._name_section(headings)
        return self._sections[headings]

    def _name_section(self, headings: tuple[Element, ...]) -> tuple[str, ...]:
        for heading in headings:
            if heading not in self._names:
                self._names[heading] = section_name(first_line(heading).text)
        names = [name for heading in headings if (name := self._names[heading])]
        # Sections fall under the table of contents only by a slip in heading levels.
        return tuple(name for name in names if name is names[-1] or name.lower() not in _CONTENTS)

    def _block_around(self, link: Element, headings: tuple[Element, ...]) -> Block:
        unseen = []
        for ancestor in link.iterancestors():
            if ancestor in self._block_of:
                block = self._block_of[ancestor]
                break
            # A definition belongs to its term.
            term = ancestor.getprevious() if ancestor.tag == "dd" else None
            unseen.append((ancestor, term if term is not None and term.tag == "dt" else ancestor))
        for ancestor, element in reversed(unseen):
            if element in self._block_of:
                block = self._block_of[element]
            elif _starts_block(element, block):
                above = headings[:-1] if headings and headings[-1] is element else headings
                inner = Block(element, block, above)
                block.children.append(inner)
                self.blocks.append(inner)
                block = inner
            self._block_of[ancestor] = block
            self._block_of[element] = block
        return block


def _links_under_headings(
    root: Element, title: Element | None
) -> Iterator[tuple[Element, tuple[Element, ...]]]:
    """Yield each link with the headings above it. A heading in a <details> ends with that box."""
    headings: tuple[Element, ...] = ()
    # Each open box, with the headings above it.
    boxes: list[tuple[Element, tuple[Element, ...]]] = []
    for element in root.iter("a", "details", *HEADINGS):
        while boxes and boxes[-1][0] is not next(element.iterancestors("details"), None):
            _, headings = boxes.pop()
        tag = element.tag
        if tag == "a":
            yield element, headings
        elif tag == "details":
            boxes.append((element, headings))
        else:
            headings = tuple(each for each in headings if each.tag < tag)
            if element is not title:
                headings += (element,)


def _starts_block(element: Element, outer: Block) -> bool:
    if element.tag == "details":
        summary = element.find("summary")
        return summary is not None and bool(first_line(summary).links)
    return element.tag in _ITEMS or (element.tag == "p" and outer.parent is None)


def after_heading(heading: Element) -> Element | None:
    """Return the element after a heading, which GitHub wraps together with its permalink."""
    wrapper = heading.getparent()
    if wrapper is not None and "markdown-heading" in wrapper.get("class", ""):
        return wrapper.getnext()
    return heading.getnext()


def find_title(root: Element, repo: str) -> Element | None:
    """Return the heading that names the document. Some have none, or use h1 for sections too."""
    name = letters_and_digits(repo.partition("/")[2])
    opening = list(islice(root.iter(*HEADINGS), 3))
    for heading in opening:
        words = letters_and_digits(first_line(heading).text)
        is_first = heading is opening[0]
        is_h1 = heading.tag == "h1"
        if (is_first or is_h1) and (words == name or words.startswith("awesome")):
            return heading
        if is_h1:
            following = after_heading(heading)
            has_intro = following is not None and following.tag in ("p", "blockquote")
            is_alone = len(list(islice(root.iter("h1"), 2))) == 1
            return heading if is_first and (is_alone or has_intro) else None
    return None
