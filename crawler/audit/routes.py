"""Where each link leads: to something that we can see from here, or to URLs to ask for."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from urllib.parse import unquote

from crawler.audit.anchors import has_anchor, names_an_anchor
from crawler.audit.findings import Finding, FindingKind, WrittenLink
from crawler.audit.list_pages import ListPage
from crawler.audit.malformed import NO_SCHEME, SCHEME, WEB, lacks_scheme, slip_in
from crawler.audit.repo_links import split_repo_link
from crawler.github.keys import GITHUB
from crawler.urls import normalize_url
from crawler.urls.github import repo_name
from crawler.urls.origins import host_of


@dataclass(slots=True)
class Route:
    """What must be asked to check a link. URLs on GitHub are under github.com."""

    link: WrittenLink
    url: str
    anchor: str | None = None
    # The repository as the link spells it, which is asked about as well.
    repo: str | None = None

    @property
    def repo_url(self) -> str | None:
        return self.repo and f"{GITHUB}/{self.repo.lower()}"


# None is a link that is fine, or that is not for the web.
Routed = Route | Finding | None


def route_page(
    page: ListPage, hosts: Collection[str], route_file: Callable[[WrittenLink, str], Routed]
) -> list[Route | Finding]:
    """`route_file` is given each relative link, with its URL as written."""
    # What GitHub's rendering puts before a relative link.
    folder = re.escape(posixpath.dirname(page.path))
    resolved = re.compile(rf"/{re.escape(page.repo)}/(?:blob|raw)/[^/]+/({folder}/)?", re.I)

    def route(link: WrittenLink) -> Routed:
        href = link.href
        if page.text is None and (start := resolved.match(href)):
            href = link.source = ("" if start[1] or not folder else "/") + href[start.end() :]
        if slip := slip_in(link, href, hosts):
            return Finding(FindingKind.MALFORMED, link, slip, repo=repo_name(href, hosts))
        if not href or href.startswith("#"):
            return check_anchor(link, page.anchors, href[1:])
        if SCHEME.match(href):
            return route_url(link, href, hosts) if WEB.match(href) else None
        return route_file(link, href)

    return list(filter(None, map(route, page.links)))


def route_url(link: WrittenLink, href: str, hosts: Collection[str]) -> Route:
    url, _, fragment = (normalize_url(href, GITHUB) or href).partition("#")
    parts = split_repo_link(url, hosts)
    if parts:
        url = f"{GITHUB}/{parts.name.lower()}{parts.inner}"
    elif host_of(url) in ("github.com", "www.github.com"):
        url = f"{GITHUB}/{url.split('/', 3)[3]}"
    is_anchor = names_an_anchor(fragment, on_github=url.startswith(f"{GITHUB}/"))
    return Route(link, url, fragment if is_anchor else None, parts.name if parts else None)


def route_published(page: ListPage, hosts: Collection[str]) -> list[Route | Finding]:
    """For a page on GitHub, whose files are asked for there."""
    root = f"{GITHUB}/{page.repo}/blob/{page.file.partition('/')[0]}"

    def route_file(link: WrittenLink, href: str) -> Routed:
        if lacks_scheme(href):
            return Finding(FindingKind.MALFORMED, link, NO_SCHEME)
        if page.text is None and link.href == href and href.startswith("/"):
            return route_url(link, GITHUB + href, hosts)
        folder = "" if href.startswith("/") else posixpath.dirname(page.path)
        route = route_url(link, f"{root}/{posixpath.join(folder, href.lstrip('/'))}", hosts)
        # The list's own repository is no finding.
        route.repo = None
        return route

    return route_page(page, hosts, route_file)


def check_anchor(link: WrittenLink, anchors: Collection[str], fragment: str) -> Finding | None:
    if has_anchor(anchors, fragment) or not names_an_anchor(fragment, on_github=True):
        return None
    nearest = get_close_matches(unquote(fragment).lower(), anchors, n=1, cutoff=0.8)
    hint = f"; the nearest is #{nearest[0]}" if nearest else ""
    return Finding(FindingKind.GONE, link, f"no such anchor{hint}")


def path_in_repo(href: str, from_path: str) -> str:
    """The file that a relative link names. A leading slash means the repository's root."""
    path = unquote(re.split("[?#]", href)[0])
    if not path:
        return from_path
    return posixpath.normpath(posixpath.join(posixpath.dirname(from_path), path).lstrip("/"))


def questions(routed: Iterable[Route | Finding]) -> dict[str, list[str]]:
    """The URLs to ask for, each with the anchors to look for there."""
    asked: dict[str, set[str]] = defaultdict(set)
    for route in routed:
        if isinstance(route, Route):
            if route.repo_url:
                asked.setdefault(route.repo_url, set())
            asked[route.url] |= {route.anchor} if route.anchor else set()
    return {url: sorted(anchors) for url, anchors in asked.items()}


def github_hosts(github_url: str) -> list[str]:
    return [host_of(github_url)]
