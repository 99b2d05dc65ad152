"""Works out where each link leads: to something that can be seen from here, or to URLs to check."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from urllib.parse import unquote

from crawler.audit.findings import Finding, FindingKind, WrittenLink
from crawler.audit.git import Checkout, is_markdown, read_text
from crawler.audit.links import (
    ListPage,
    anchor_key,
    markdown_anchors,
    names_an_anchor,
    render,
    split_repo_link,
)
from crawler.audit.slips import NO_SCHEME, SCHEME, WEB, lacks_scheme, slip_in
from crawler.errors import CrawlerError
from crawler.urls import host_of, normalize_url
from crawler.urls.github import GITHUB, repo_name


@dataclass(slots=True)
class Target:
    """The URL to check for a link. URLs on GitHub are under github.com, whatever GITHUB_URL is."""

    link: WrittenLink
    url: str
    anchor: str | None = None
    # The repository as the link spells it, which is checked as well.
    repo: str | None = None

    @property
    def repo_url(self) -> str | None:
        return self.repo and f"{GITHUB}/{self.repo.lower()}"


@dataclass
class Plan:
    """A list's links, the findings that needed no request, and the targets left to check."""

    links: list[WrittenLink] = field(default_factory=list)
    targets: list[Target] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    # The links that a change answers for, if only those are audited.
    changed: set[WrittenLink] | None = None

    def extend(self, other: "Plan") -> None:
        self.links += other.links
        self.targets += other.targets
        self.findings += other.findings

    def keep_only(self, changed: set[WrittenLink]) -> None:
        self.changed = changed
        self.targets = [target for target in self.targets if target.link in changed]
        self.findings = [finding for finding in self.findings if finding.link in changed]


def urls_to_check(targets: Iterable[Target]) -> dict[str, list[str]]:
    """Return each URL to request, with the anchors to look for there."""
    anchors: dict[str, set[str]] = defaultdict(set)
    for target in targets:
        if target.repo_url:
            anchors.setdefault(target.repo_url, set())
        anchors[target.url] |= {target.anchor} if target.anchor else set()
    return {url: sorted(each) for url, each in anchors.items()}


def target_of(link: WrittenLink, href: str, hosts: Collection[str]) -> Target:
    """Return the target of a web address."""
    url, _, fragment = (normalize_url(href, GITHUB) or href).partition("#")
    parts = split_repo_link(url, hosts)
    if parts:
        url = f"{GITHUB}/{parts.name.lower()}{parts.inner}"
    elif host_of(url) in ("github.com", "www.github.com"):
        url = f"{GITHUB}/{url.split('/', 3)[3]}"
    is_anchor = names_an_anchor(fragment, on_github=url.startswith(f"{GITHUB}/"))
    return Target(link, url, fragment if is_anchor else None, parts.name if parts else None)


def path_in_repo(href: str, from_path: str) -> str:
    """Return the file that a relative link names. A leading slash means the repository's root."""
    path = unquote(re.split("[?#]", href)[0])
    if not path:
        return from_path
    return posixpath.normpath(posixpath.join(posixpath.dirname(from_path), path).lstrip("/"))


# None is a link that is fine, or that is not for the web.
_Resolved = Target | Finding | None


class Planner:
    """Plans the audit of a published page, whose relative links are checked on GitHub."""

    def __init__(self, page: ListPage, hosts: Collection[str]) -> None:
        self._page = page
        self._hosts = hosts
        self._folder = posixpath.dirname(page.path)
        # What GitHub's rendering puts before a relative link.
        self._rendered_prefix = re.compile(
            rf"/{re.escape(page.repo)}/(?:blob|raw)/[^/]+/({re.escape(self._folder)}/)?", re.I
        )

    def plan(self) -> Plan:
        plan = Plan(links=list(self._page.links))
        for resolved in map(self._resolve, plan.links):
            if isinstance(resolved, Target):
                plan.targets.append(resolved)
            elif resolved:
                plan.findings.append(resolved)
        return plan

    def _resolve(self, link: WrittenLink) -> _Resolved:
        href = link.href
        prefix = self._rendered_prefix.match(href)
        if prefix and self._page.text is None:
            is_from_root = self._folder and not prefix[1]
            href = ("/" if is_from_root else "") + href[prefix.end() :]
            link.source = href
        slip = slip_in(link, href, self._hosts)
        if slip:
            return Finding(FindingKind.MALFORMED, link, slip, repo=repo_name(href, self._hosts))
        if not href or href.startswith("#"):
            return _check_anchor(link, self._page.anchors, href[1:])
        if WEB.match(href):
            return target_of(link, href, self._hosts)
        if SCHEME.match(href):
            return None
        return self._resolve_relative(link, href)

    def _resolve_relative(self, link: WrittenLink, href: str) -> _Resolved:
        page = self._page
        if lacks_scheme(href):
            return Finding(FindingKind.MALFORMED, link, NO_SCHEME)
        if page.text is None and link.href == href and href.startswith("/"):
            return target_of(link, GITHUB + href, self._hosts)
        folder = "" if href.startswith("/") else self._folder
        return self._own_file(link, posixpath.join(folder, href.lstrip("/")))

    def _own_file(self, link: WrittenLink, path: str) -> Target:
        """Return the target of a path in the list's repository, whose own state is no finding."""
        ref = self._page.file.partition("/")[0]
        url = f"{GITHUB}/{self._page.repo}/blob/{ref}/{path}"
        return replace(target_of(link, url, self._hosts), repo=None)


class LocalPlanner(Planner):
    """Plans the audit of a file on disk, whose relative links are checked in its checkout."""

    def __init__(self, page: ListPage, hosts: Collection[str], checkout: Checkout) -> None:
        super().__init__(page, hosts)
        self._checkout = checkout
        self._anchors: dict[Path, set[str]] = {}

    def _resolve_relative(self, link: WrittenLink, href: str) -> _Resolved:
        path = path_in_repo(href, self._page.path)
        file = self._checkout.root / path
        fragment = href.partition("#")[2]
        # Unlike Path's, this does not raise for a name that is too long.
        exists = os.path.exists(file)  # noqa: PTH110
        if path.split("/")[0] == ".." and (self._checkout.is_git or not exists):
            # On GitHub, ../../issues climbs from a file's page to the repository's other pages.
            if self._checkout.repo:
                return self._own_file(link, path)
            return Finding(FindingKind.UNKNOWN, link, "it leads out of the list's folder")
        if not exists and lacks_scheme(href):
            repo = repo_name(href, self._hosts)
            return Finding(FindingKind.MALFORMED, link, NO_SCHEME, repo=repo)
        if not exists:
            return Finding(FindingKind.GONE, link, "no such file")
        if not (fragment and is_markdown(file) and file.is_file()):
            return None
        try:
            if file not in self._anchors:
                self._anchors[file] = markdown_anchors(render(read_text(file)))
        except CrawlerError as error:
            return Finding(FindingKind.UNKNOWN, link, str(error))
        return _check_anchor(link, self._anchors[file], fragment)


def _check_anchor(link: WrittenLink, anchors: Collection[str], fragment: str) -> Finding | None:
    if anchor_key(fragment) in anchors or not names_an_anchor(fragment, on_github=True):
        return None
    nearest = get_close_matches(unquote(fragment).lower(), anchors, n=1, cutoff=0.8)
    hint = f"; the nearest is #{nearest[0]}" if nearest else ""
    return Finding(FindingKind.GONE, link, f"no such anchor{hint}")
