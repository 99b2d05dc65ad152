"""Works out where each link leads: to something that can be seen from here, or to URLs to check."""

import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

from crawler.audit.findings import Finding, FindingKind, WrittenLink
from crawler.audit.git import Checkout, FilesAtCommit, is_markdown
from crawler.audit.links import (
    ListPage,
    anchor_key,
    markdown_anchors,
    names_an_anchor,
    render,
    split_repo_link,
)
from crawler.audit.slips import WEB, AnchorIndex, Slip, broken_markup, missing_scheme, slip_in_url
from crawler.errors import CrawlerError
from crawler.urls import host_of, normalize_url
from crawler.urls.github import GITHUB, README_FOLDERS, README_NAMES, repo_name

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:", re.IGNORECASE)
# What Cloudflare, Imperva, Akamai and SiteGround put into a site's pages for their own scripts.
_CDN_PATH = re.compile(r"//[^/]+/(?:cdn-cgi/|_Incapsula_Resource|akam/\d|\.well-known/sgcaptcha)")
_FILE_IN_REPO = re.compile(r"/+(?:blob|tree|raw)/(?:refs/heads/)?(?P<ref>[^/?]+)/*(?P<path>[^?]*)")
_WORKFLOW = re.compile(r"/+actions/workflows/([^/?]+\.ya?ml)")
_RAW_FILE = re.compile(r"https?://raw\.githubusercontent\.com/([^/]+/[^/]+)/")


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

    @property
    def urls(self) -> list[str]:
        """All the URLs that are checked for it. A name's last dot may be a sentence's full stop."""
        if not self.repo_url:
            return [self.url]
        return [self.url, self.repo_url, self.repo_url.removesuffix(".")]


@dataclass
class Plan:
    """A list's links, the findings that needed no request, and the targets left to check."""

    links: list[WrittenLink] = field(default_factory=list)
    targets: list[Target] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    # The links that a change answers for, if only those are audited.
    changed: set[WrittenLink] | None = None


def urls_to_check(targets: Iterable[Target]) -> dict[str, list[str]]:
    """Return each URL to request, with the anchors to look for there."""
    anchors: dict[str, set[str]] = {}
    for target in targets:
        for url in target.urls:
            anchors.setdefault(url, set())
        if target.anchor:
            anchors[target.url].add(target.anchor)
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


def is_for_a_cdn(url: str) -> bool:
    """Return whether a link is one that a CDN's script handles, and that its server denies."""
    return bool(_CDN_PATH.search(url))


# None is a link that is fine, or that is not for the web.
_Resolved = Target | Finding | None


class Planner:
    """Plans the audit of a published page, whose relative links are checked on GitHub."""

    def __init__(self, page: ListPage, hosts: Collection[str]) -> None:
        self._page = page
        self._hosts = hosts
        self._folder = posixpath.dirname(page.path)
        self._own_anchors = AnchorIndex(page.anchors)
        # What GitHub's rendering puts before a relative link.
        self._rendered_prefix = re.compile(
            rf"/{re.escape(page.repo)}/(?:blob|raw)/[^/]+/({re.escape(self._folder)}/)?", re.I
        )

    def plan(self, former_labels: Collection[str] = ()) -> Plan:
        """Resolve every link. `former_labels` are the references that the page used to define."""
        plan = Plan(findings=list(broken_markup(self._page, former_labels)))
        plan.links = self._page.links + [finding.link for finding in plan.findings]
        plan.links.sort(key=lambda link: link.text_line or 0)
        for resolved in map(self._resolve, self._page.links):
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
        if slip := slip_in_url(link, href, self._hosts):
            return self._malformed(link, href, slip)
        if not href or href.startswith("#"):
            return _check_anchor(link, self._own_anchors, href[1:])
        if WEB.match(href):
            return None if is_for_a_cdn(href) else self._resolve_absolute(link, href)
        if _SCHEME.match(href):
            return None
        return self._resolve_relative(link, href)

    def _resolve_absolute(self, link: WrittenLink, href: str) -> _Resolved:
        return target_of(link, href, self._hosts)

    def _resolve_relative(self, link: WrittenLink, href: str) -> _Resolved:
        if slip := missing_scheme(link, href):
            return self._malformed(link, href, slip)
        if self._page.text is None and link.href == href and href.startswith("/"):
            return target_of(link, GITHUB + href, self._hosts)
        folder = "" if href.startswith("/") else self._folder
        return self._own_file(link, posixpath.join(folder, href.lstrip("/")))

    def _own_file(self, link: WrittenLink, path: str) -> Target:
        """Return the target of a path in the list's repository, whose own state is no finding."""
        ref = self._page.file.partition("/")[0]
        url = f"{GITHUB}/{self._page.repo}/blob/{ref}/{path}"
        return replace(target_of(link, url, self._hosts), repo=None)

    def _malformed(self, link: WrittenLink, href: str, slip: Slip) -> Finding:
        cure = slip.cure if slip.cure and slip.cure != link.url else None
        repo = repo_name(href, self._hosts)
        return Finding(FindingKind.MALFORMED, link, slip.detail, repo=repo, new_url=cure)


class LocalPlanner(Planner):
    """Plans the audit of a file in a checkout, where all links into its repository are looked up.

    `files` is the checkout itself, or one of its commits. `paths` are those that the file has.
    """

    def __init__(
        self,
        page: ListPage,
        hosts: Collection[str],
        checkout: Checkout,
        files: Checkout | FilesAtCommit,
        paths: Sequence[str],
    ) -> None:
        super().__init__(page, hosts)
        self._checkout = checkout
        self._files = files
        self._paths = paths
        self._own_repos = {name.lower() for name in checkout.repos(hosts)}
        self._anchors = dict.fromkeys(paths, self._own_anchors)

    def _resolve_absolute(self, link: WrittenLink, href: str) -> _Resolved:
        """Look up here what the default branch will hold once this work is merged."""
        parts = split_repo_link(_RAW_FILE.sub(rf"{GITHUB}/\1/raw/", href, count=1), self._hosts)
        if parts and parts.name.lower() in self._own_repos:
            fragment = href.partition("#")[2]
            file = _FILE_IN_REPO.match(parts.inner)
            workflow = _WORKFLOW.match(parts.inner)
            if not parts.inner:
                return self._check_file(link, ".", fragment)
            if file and self._is_on_default_branch(file["ref"], unquote(file["path"])):
                return self._check_file(link, posixpath.normpath(unquote(file["path"])), fragment)
            if workflow and self._files.exists(f".github/workflows/{workflow[1]}"):
                return None
        return super()._resolve_absolute(link, href)

    def _is_on_default_branch(self, ref: str, path: str) -> bool:
        if path.startswith("/") or ".." in path.split("/"):
            return False
        # The checkout may not know which of these two it is, and GitHub redirects an old name.
        if ref in ("main", "master") and self._files.exists(posixpath.normpath(path)):
            return True
        return ref in ("HEAD", self._checkout.default_branch)

    def _resolve_relative(self, link: WrittenLink, href: str) -> _Resolved:
        # A symbolic link's text is read both where the link is and where the file is.
        paths = [_path_in_repo(href, each) for each in self._paths]
        path = next(filter(self._files.exists, paths), paths[0])
        exists = self._files.exists(path)
        _, mark, fragment = href.partition("#")
        if path.split("/")[0] == ".." and (self._checkout.is_git or not exists):
            if not self._own_repos:
                return Finding(FindingKind.UNKNOWN, link, "it leads out of the list's folder")
            # On GitHub, ../../issues climbs from a file's page to the repository's other pages.
            target = self._own_file(link, path)
            resolved = self._resolve_absolute(link, target.url + mark + fragment)
            return replace(resolved, repo=None) if isinstance(resolved, Target) else resolved
        slip = None if exists else missing_scheme(link, href)
        if slip:
            return self._malformed(link, href, slip)
        return self._check_file(link, path, fragment)

    def _check_file(self, link: WrittenLink, path: str, fragment: str) -> Finding | None:
        if not self._files.exists(path):
            return Finding(FindingKind.GONE, link, "no such file")
        if not fragment:
            return None
        page = self._readme_in(path) or path
        if page not in self._anchors:
            if not is_markdown(page):
                return None
            try:
                self._anchors[page] = AnchorIndex(markdown_anchors(render(self._files.text(page))))
            except CrawlerError as error:
                return Finding(FindingKind.UNKNOWN, link, str(error))
        return _check_anchor(link, self._anchors[page], fragment)

    def _readme_in(self, path: str) -> str | None:
        """Return the README that GitHub shows for a path, if that is a folder and has one."""
        folders = README_FOLDERS if path == "." else (f"{path}/",)
        readmes = (folder + name for folder in folders for name in README_NAMES)
        return next(filter(self._files.exists, readmes), None)


def _path_in_repo(href: str, from_path: str) -> str:
    """Return the file that a relative link names. A leading slash means the repository's root."""
    path = unquote(re.split("[?#]", href)[0])
    if not path:
        return from_path
    return posixpath.normpath(posixpath.join(posixpath.dirname(from_path), path).lstrip("/"))


def _check_anchor(link: WrittenLink, index: AnchorIndex, fragment: str) -> Finding | None:
    if anchor_key(fragment) in index.anchors or not names_an_anchor(fragment, on_github=True):
        return None
    slip = index.slip(link, fragment)
    return Finding(FindingKind.GONE, link, slip.detail, new_url=slip.cure)
