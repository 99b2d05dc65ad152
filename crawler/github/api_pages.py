"""Builds the raw page for what the API gave. Runs in a worker."""

import html

from crawler.github import build_page, build_sub_page, render_markdown, resolve_links
from crawler.github.api_queries import Lookup


def page_for(lookup: Lookup) -> bytes:
    readme = None
    if lookup.text is not None and lookup.file:
        if lookup.is_rendered:
            readme = resolve_links(lookup.text, lookup.repo, lookup.file)
        elif lookup.is_plain:
            readme = f"<pre>{html.escape(lookup.text)}</pre>"
        else:
            readme = render_markdown(lookup.text, lookup.repo, lookup.file)
    return build_page(lookup.facts, readme) if lookup.facts else build_sub_page(readme or "")
