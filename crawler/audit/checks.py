"""Interprets what servers say about a URL. `spiders/link_check.py` makes the requests."""

import re
import socket
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import orjson

from crawler.audit.git import is_markdown
from crawler.audit.links import (
    UNREADABLE,
    PublishedPage,
    anchor_key,
    html_anchors,
    markdown_anchors,
    names_an_anchor,
)
from crawler.errors import WrongPage
from crawler.extract.lists.markup import parse_page, select
from crawler.github import read_repository, readme_element
from crawler.github.api import quoted, repository_field
from crawler.storage.files import OutputFile
from crawler.storage.outcomes import Outcome
from crawler.text.bodies import decode_html
from crawler.urls.github import GITHUB, repo_name


@dataclass(slots=True)
class UrlCheck:
    """What is known of a URL. `outcome` is OK, GONE with proof, or FAILED where we can't tell."""

    url: str
    outcome: Outcome
    reason: str = ""
    moved_to: str | None = None
    # Fragments that lead nowhere, and whether a script could not have made up for that.
    missing_anchors: list[str] = field(default_factory=list)
    anchors_are_certain: bool = True
    # A repository's current name and facts.
    repo: str | None = None
    archived: bool = False
    pushed_at: str | None = None
    # When the facts are from; None for now.
    checked_at: float | None = None


@dataclass
class CheckResults:
    """The items of one run of the link checker, gathered."""

    started_at: float
    checks: dict[str, UrlCheck] = field(default_factory=dict)
    # A published list's pages, and why others could not be read, by path. The README's is "".
    pages: dict[str, PublishedPage] = field(default_factory=dict)
    unread: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def add(self, item: dict[str, Any]) -> None:
        match item:
            case {"check": fields}:
                check = UrlCheck(**fields)
                # Two pages of a list may ask about different anchors of one URL.
                if earlier := self.checks.get(check.url):
                    check.missing_anchors += earlier.missing_anchors
                    check.anchors_are_certain &= earlier.anchors_are_certain
                self.checks[check.url] = check
            case {"page": fields}:
                page = PublishedPage(**fields)
                self.pages["" if page.is_readme else page.file.partition("/")[2]] = page
            case {"unread": path, "reason": reason}:
                self.unread[path] = reason
            case {"warning": warning} if warning not in self.warnings:
                self.warnings.append(warning)


def remember_failures(data_dir: Path, checks: Mapping[str, UrlCheck], now: str) -> dict[str, str]:
    """Store which URLs failed, and return the first failure's time for those that did before."""
    path = data_dir / "audit-history.json"
    before: dict[str, str] = {}
    # It is often kept in a CI cache, and must not fail the run if that is lost or damaged.
    with suppress(OSError, ValueError, TypeError):
        before = {url: str(time) for url, time in dict(orjson.loads(path.read_bytes())).items()}
    failed = {url for url, check in checks.items() if check.outcome == Outcome.FAILED}
    after = {url: time for url, time in before.items() if url not in checks}
    after |= {url: before.get(url, now) for url in failed}
    if after != before:
        with OutputFile(str(path)).open() as file:
            file.write(orjson.dumps(after, option=orjson.OPT_INDENT_2 | orjson.OPT_SORT_KEYS))
    return {url: before[url] for url in failed & before.keys()}


# Pages

_MAY_ADD_ANCHORS = "//script | //frame | //meta[translate(@http-equiv, 'REFSH', 'refsh')='refresh']"


def is_repo_home(url: str) -> bool:
    return url == f"{GITHUB}/{repo_name(url)}"


def read_page(
    check: UrlCheck, anchors: Sequence[str], redirect_fragment: str, body: bytes, content_type: str
) -> None:
    """Add to `check` what an HTML page says: a repository's facts, and the missing anchors."""
    if not redirect_fragment:
        _read_anchors_and_facts(check, anchors, body, content_type)
        return
    # A browser puts a redirect's fragment in place of the link's.
    is_anchor = names_an_anchor(redirect_fragment, on_github=check.url.startswith(GITHUB))
    _read_anchors_and_facts(check, [redirect_fragment] if is_anchor else [], body, content_type)
    if check.missing_anchors and check.anchors_are_certain:
        check.outcome = Outcome.FAILED
        check.reason = f"redirects to #{redirect_fragment}, which the page does not have"
    check.missing_anchors = []


def _read_anchors_and_facts(
    check: UrlCheck, anchors: Sequence[str], body: bytes, content_type: str
) -> None:
    if is_repo_home(check.url):
        _read_repo_home(check, anchors, body)
    elif not anchors:
        return
    elif not check.url.startswith(f"{GITHUB}/"):
        with suppress(*UNREADABLE):
            root = parse_page(decode_html(body, content_type).encode(errors="replace"))
            check.missing_anchors = _missing(anchors, html_anchors(root))
            check.anchors_are_certain = not select(root, _MAY_ADD_ANCHORS)
    # GitHub's other pages load their parts later.
    elif is_markdown(urlsplit(check.url).path):
        with suppress(*UNREADABLE):
            article, _ = readme_element(body, is_sub_page=True)
            if article is not None:
                check.missing_anchors = _missing(anchors, markdown_anchors(article))


def _read_repo_home(check: UrlCheck, anchors: Sequence[str], body: bytes) -> None:
    try:
        facts = read_repository(body)
    except WrongPage:
        return
    except UNREADABLE as error:
        check.outcome = Outcome.FAILED
        check.reason = str(error)
        return
    check.repo = facts.repo
    check.archived = facts.archived
    check.pushed_at = facts.pushed_at
    if anchors and not facts.readme_truncated:
        with suppress(*UNREADABLE):
            article, _ = readme_element(body, is_sub_page=False)
            present = set() if article is None else markdown_anchors(article)
            check.missing_anchors = _missing(anchors, present)


def _missing(anchors: Sequence[str], present: set[str]) -> list[str]:
    return [anchor for anchor in anchors if anchor_key(anchor) not in present]


# GitHub's API

_REPO_OR_FILE = re.compile(
    rf"{re.escape(GITHUB)}/(?P<repo>[^/?]+/[^/?]+)"
    r"(?:/+(?:blob|tree)/(?P<ref>[^/?]+)/*(?P<path>[^?]*?)/*(?:\?.*)?)?"
)


def api_field(url: str) -> str | None:
    """Return the GraphQL field that checks a repository, a file or a folder; None for any other."""
    found = _REPO_OR_FILE.fullmatch(url)
    if not found or not repo_name(url):
        return None
    repo = unquote(found["repo"])
    if not found["ref"]:
        return repository_field(repo, "nameWithOwner isArchived pushedAt")
    objects = []
    for alias, path in (("file", found["path"]), ("root", ""), ("modules", ".gitmodules")):
        expression = quoted(unquote(f"{found['ref']}:{path}"))
        objects.append(f"{alias}: object(expression: {expression}) {{ __typename }}")
    return repository_field(repo, " ".join(objects))


def read_api_node(url: str, node: dict[str, Any]) -> UrlCheck | None:
    """Interpret the result of `api_field`. Returns None where only the page can tell."""
    if "nameWithOwner" in node:
        return UrlCheck(
            url,
            Outcome.OK,
            repo=node["nameWithOwner"],
            archived=node["isArchived"],
            pushed_at=node["pushedAt"],
        )
    if node.get("file"):
        return UrlCheck(url, Outcome.OK)
    # A renamed branch and a submodule have pages, and no object.
    if node.get("root") and not node["modules"]:
        return UrlCheck(url, Outcome.GONE, "no such file or folder in the repository")
    return None


# Host names


def is_vanished(hostname: str) -> bool:
    """Return whether a name service that works says that there is no such host."""
    if _lookup_error(hostname) not in (socket.EAI_NONAME, socket.EAI_NODATA):
        return False
    # Some systems deny every name while offline. GITHUB_URL's host would prove nothing, since it
    # may be found on a network that knows no public name.
    return _lookup_error("github.com") is None


def _lookup_error(hostname: str) -> int | None:
    try:
        socket.getaddrinfo(hostname, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        return getattr(error, "errno", None) or 0
    return None
