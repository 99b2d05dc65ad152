"""Read a heading as an entry, with the paragraph below it as the description."""

from crawler.extract.lists.items import ParsedEntry, describe_titled
from crawler.extract.lists.marked_text import first_line, read_lines
from crawler.extract.lists.markup import Element
from crawler.extract.lists.outline import Block, after_heading
from crawler.extract.lists.sources import LinkChooser
from crawler.extract.lists.titles import TitleForm, is_only_addresses, split_at_title
from crawler.extract.lists.wording import has_separator, is_field, tidy

_BEFORE_DESCRIPTION = frozenset({"p", "blockquote", "details", "a", "img", "br"})


def read_heading(block: Block, chooser: LinkChooser) -> list[ParsedEntry]:
    titled = split_at_title(first_line(block.element))
    if titled is None or titled.link not in chooser.anchors:
        return []
    link = chooser.choose(titled.link, block.links)
    following = after_heading(block.element)
    # A heading that stands over a list only names its section, unless it is a repository's link.
    is_project = titled.form is TitleForm.OPENING_LINK and chooser.target(link)
    if link is None or (not is_project and _is_list_of_links(following)):
        return []
    description = describe_titled(titled) if has_separator(titled.rest) else None
    description = description or description_below(block.element)
    if titled.form is not TitleForm.OPENING_LINK and description is None:
        return []
    return [ParsedEntry(link, titled.title, description, titled.form)]


def description_below(heading: Element) -> str | None:
    """The first paragraph or quotation with words, before anything else but images and fields."""
    element = after_heading(heading)
    while element is not None and element.tag in _BEFORE_DESCRIPTION:
        lines = read_lines(element)
        if element.find("summary") is not None:
            next(lines, None)
        for line in lines:
            is_aside = is_only_addresses(line) or (is_field(line.text) and len(line.text) < 80)
            if not is_aside and (description := tidy(line.text)):
                return description
        element = element.getnext()
    return None


def _is_list_of_links(element: Element | None) -> bool:
    if element is None or element.tag not in ("ul", "ol"):
        return False
    return any(line.links and not is_only_addresses(line) for line in map(first_line, element))
