"""Which links a change to a file answers for."""

from collections import Counter
from collections.abc import Collection

from crawler.audit.anchors import has_anchor
from crawler.audit.checkout import Checkout
from crawler.audit.list_pages import LINE_END, ListPage, read_markdown
from crawler.audit.routes import path_in_repo


def changed_links(
    page: ListPage, checkout: Checkout, commit: str, hosts: Collection[str]
) -> set[int]:
    """The `id` of each link that is on a new line, or whose heading or file was taken away."""
    old_text = checkout.text_at(commit, page.path)
    old = read_markdown(old_text, page.repo, page.file, hosts)
    old_hrefs = {link.href for link in old.links}
    lost_anchors = old.anchors - page.anchors
    deleted = checkout.deleted_since(commit)
    lines = _lines(page.text or "")
    # By content, so that sorting a section changes nothing.
    added = Counter(lines) - Counter(_lines(old_text))

    def is_deleted(href: str) -> bool:
        target = path_in_repo(href, page.path)
        return any(name == target or name.startswith(f"{target}/") for name in deleted)

    return {
        id(link)
        for link in page.links
        if lines[(link.line or 1) - 1] in added
        or link.href not in old_hrefs
        or (link.href.startswith("#") and has_anchor(lost_anchors, link.href[1:]))
        or is_deleted(link.href)
    }


def _lines(text: str) -> list[str]:
    return [line.strip() for line in LINE_END.split(text.removeprefix("\ufeff"))]
