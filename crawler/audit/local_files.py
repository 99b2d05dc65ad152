"""A list on disk, whose relative links are checked against the folder that it is in."""

import os
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from pathlib import Path

from crawler.audit.anchors import markdown_anchors
from crawler.audit.changed_lines import changed_links
from crawler.audit.checkout import Checkout, is_markdown, read_text
from crawler.audit.findings import Finding, FindingKind, WrittenLink
from crawler.audit.list_pages import UNKNOWN_REPO, ListPage, read_markdown
from crawler.audit.live_audit import Plan
from crawler.audit.malformed import NO_SCHEME, lacks_scheme
from crawler.audit.routes import Route, Routed, check_anchor, path_in_repo, route_page, route_url
from crawler.errors import CrawlerError
from crawler.extract.lists.markup import parse_fragment
from crawler.extract.lists.rendering import markdown_to_html
from crawler.github.keys import GITHUB
from crawler.urls.github import repo_name


def plan_file(
    file: Path, hosts: Collection[str], changed_since: str | None
) -> tuple[ListPage, Plan]:
    """Read a file, and choose the links to check."""
    checkout = Checkout(file, hosts)
    path = checkout.path_of(file)
    page = read_markdown(read_text(file), checkout.repo or UNKNOWN_REPO, f"HEAD/{path}", hosts)
    for link in page.links:
        link.file = str(file)
    plan = Plan(page.links, _route(page, checkout, hosts))
    if changed_since is not None:
        plan.choose(changed_links(page, checkout, checkout.fork_point(changed_since), hosts))
    return page, plan


def _route(page: ListPage, checkout: Checkout, hosts: Collection[str]) -> list[Route | Finding]:
    @cache
    def anchors_in(file: Path) -> set[str]:
        return markdown_anchors(parse_fragment(markdown_to_html(read_text(file))))

    def route_file(link: WrittenLink, href: str) -> Routed:
        path = path_in_repo(href, page.path)
        file, fragment = checkout.root / path, href.partition("#")[2]
        # Unlike Path's, this does not raise for a name that is too long.
        exists = os.path.exists(file)  # noqa: PTH110
        if path.split("/")[0] == ".." and (checkout.is_git or not exists):
            # On GitHub, ../../issues climbs from a file's page to the repository's other pages.
            if checkout.repo:
                route = route_url(link, f"{GITHUB}/{checkout.repo}/blob/HEAD/{path}", hosts)
                return replace(route, repo=None)
            return Finding(FindingKind.UNKNOWN, link, "it leads out of the list's folder")
        if not exists and lacks_scheme(href):
            return Finding(FindingKind.MALFORMED, link, NO_SCHEME, repo=repo_name(href, hosts))
        if not exists:
            return Finding(FindingKind.GONE, link, "no such file")
        if not (fragment and is_markdown(file) and file.is_file()):
            return None
        try:
            return check_anchor(link, anchors_in(file), fragment)
        except CrawlerError as error:
            return Finding(FindingKind.UNKNOWN, link, str(error))

    return route_page(page, hosts, route_file)
