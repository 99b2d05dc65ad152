"""Builds the raw page for what the API gave. Runs in a worker."""

import html
from contextlib import suppress

from crawler.errors import LimitExceeded
from crawler.github import (
    build_page,
    build_sub_page,
    read_repository,
    render_markdown,
    resolve_links,
)
from crawler.github.api_markup import is_plainly_no_list, render_as_text
from crawler.github.api_queries import Lookup


def page_for(lookup: Lookup) -> bytes | None:
    """None if the README may be a list, in a format that GitHub must render for us."""
    text, facts = lookup.text, lookup.facts
    if text is None or not lookup.file:
        return _page(lookup, "")
    if lookup.is_rendered:
        return _page(lookup, resolve_links(text, lookup.repo, lookup.file))
    if lookup.is_plain:
        return _page(lookup, f"<pre>{html.escape(text)}</pre>")
    if facts and not lookup.is_markdown:
        readme = render_as_text(text)
        with suppress(LimitExceeded):
            if is_plainly_no_list(facts, text, readme):
                return _page(lookup, readme)
        return None
    readme = render_markdown(text, lookup.repo, lookup.file)
    # Only lists have sub-pages. A page past a limit is reported when it is parsed.
    if facts and not _is_a_list(page := _page(lookup, readme)):
        return page
    return _page(lookup, readme, markdown=text)


def _page(lookup: Lookup, readme: str, markdown: str | None = None) -> bytes:
    if lookup.facts:
        return build_page(lookup.facts, readme, markdown)
    return build_sub_page(readme, markdown)


def _is_a_list(page: bytes) -> bool:
    try:
        return read_repository(page).is_list
    except LimitExceeded:
        return False
