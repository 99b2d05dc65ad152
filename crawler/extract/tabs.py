"""Lay tabs out as a reader of plain text needs them: each label, and then its panel."""

from collections.abc import Iterable
from itertools import islice

from turbohtml import Document, Element, Node, Text

from crawler.extract.html import shown_text

_LABELS = (
    "[role=tab], [data-toggle=tab], [data-bs-toggle=tab], [data-toggle=pill],"
    " [data-bs-toggle=pill], [class*=tab] > label[for], [class*=tab] > button,"
    " [class*=tabs] > li > a[href^='#']"
)
_PANELS = "[role=tabpanel], .tab-pane"
_BOXES = ("div", "section", "pre")
# How far above its labels a set of tabs may have its panels.
_LEVELS = 3


def label_tabs(page: Document) -> None:
    """Move each tab's label to the start of its panel, and show the panel."""
    strips: dict[Element, list[Element]] = {}
    for label in page.select(_LABELS):
        strip = _item(label).parent
        if isinstance(strip, Element) and not label.select_one(_LABELS):
            strips.setdefault(strip, []).append(label)
    by_id = {each.attr("id"): each for each in page.select("[id]")} if strips else {}
    for strip, labels in strips.items():
        panels = (
            _named_panels(labels, by_id)
            or _panels_between(labels)
            or _following_panels(strip, len(labels))
        )
        for label, panel in zip(labels, panels, strict=False):
            bold = Element("b", children=[Text(shown_text(label))])
            panel.insert_before(Element("p", children=[bold]))
            panel.attrs.pop("hidden", None)
            panel.attrs.pop("style", None)
            _item(label).extract()


def _item(label: Element) -> Node:
    """Return the list item that holds a label, or else the label."""
    return label.parent if label.parent and label.matches("li > *") else label


def _named_panels(labels: list[Element], by_id: dict[str | None, Element]) -> list[Element]:
    """Return the panels that the labels name, if each names its own."""
    names = ("aria-controls", "data-bs-target", "data-target", "href")
    panels = []
    for label in labels:
        target = next(filter(None, map(label.attr, names)), "")
        panel = by_id.get(target.lstrip("#")) if target else None
        if panel is None or panel in panels or panel in label.ancestors:
            return []
        panels.append(panel)
    return panels


def _panels_between(labels: list[Element]) -> list[Element]:
    """Return the box right after each label, if each has one."""
    following = [_elements(islice(label.next_siblings, 2))[:1] for label in labels]
    panels = [each[0] for each in following if each and each[0].tag in _BOXES]
    return panels if len(panels) == len(labels) > 1 and not set(panels) & set(labels) else []


def _following_panels(strip: Element, count: int) -> list[Element]:
    """Return the `count` like boxes that follow the labels, if there are just so many."""
    for box in (strip, *islice(strip.ancestors, _LEVELS - 1)):
        following = _elements(box.next_siblings)
        if not following:
            continue
        for panels in (following, _elements(following[0].children)):
            marked = [each for each in panels if each.matches(_PANELS)]
            if len(marked) == count:
                return marked
            if len(panels) == count > 1 and all(each.tag in _BOXES for each in panels):
                return panels
        break
    return []


def _elements(nodes: Iterable[Node]) -> list[Element]:
    return [each for each in nodes if isinstance(each, Element)]
