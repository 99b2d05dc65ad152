"""Turn the answers about a list's URLs into findings."""

import re
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime
from urllib.parse import quote

from crawler.audit.answers import Answer
from crawler.audit.findings import Finding, FindingKind, WrittenLink
from crawler.audit.malformed import WEB
from crawler.audit.repo_links import split_repo_link
from crawler.audit.routes import Route
from crawler.storage.outcomes import Outcome

STALE_YEARS = 3
_YEAR_SECONDS = 365.25 * 86400
# What would end a URL, or start some markup, somewhere in Markdown or in an attribute.
_MARKUP = re.compile(r"""[\s"'()*<>\\`|]""")


def judge(
    routed: Iterable[Route | Finding],
    answers: Mapping[str, Answer],
    hosts: Collection[str],
    since: Mapping[str, str],
) -> Iterator[Finding]:
    """Links with no answer give no finding."""
    for route in routed:
        if isinstance(route, Finding):
            yield route
            continue
        for finding in _findings(route, answers, hosts):
            finding.repo = route.repo
            if finding.kind == FindingKind.UNKNOWN:
                finding.since = since.get(route.url) or since.get(route.repo_url or "")
            yield finding


def new_names(routed: Iterable[Route | Finding], answers: Mapping[str, Answer]) -> dict[str, str]:
    """The current name of each repository that answered, by the lower-case one linked."""
    return {
        route.repo.lower(): home.repo
        for route in routed
        if isinstance(route, Route) and route.repo
        if (home := answers.get(route.repo_url or "")) and home.repo
    }


def in_order(findings: Iterable[Finding], links: Iterable[WrittenLink]) -> list[Finding]:
    places = {id(link): place for place, link in enumerate(links)}
    return sorted(findings, key=lambda finding: places[id(finding.link)])


def idle_years(pushed_at: str | None, checked_at: float | None = None) -> int:
    if not pushed_at:
        return 0
    idle = (checked_at or time.time()) - datetime.fromisoformat(pushed_at).timestamp()
    return int(idle / _YEAR_SECONDS)


def _findings(
    route: Route, answers: Mapping[str, Answer], hosts: Collection[str]
) -> Iterator[Finding]:
    link = route.link
    home, answer = answers.get(route.repo_url or ""), answers.get(route.url)
    if home and home.outcome == Outcome.GONE:
        yield Finding(FindingKind.GONE, link, home.reason, is_over=True)
        return
    is_renamed = False
    if home and home.repo and home.repo.lower() != (route.repo or "").lower():
        is_renamed = True
        parts = split_repo_link(link.url, hosts) or split_repo_link(link.href, hosts)
        new_url = parts.renamed(home.repo) if parts else None
        yield Finding(FindingKind.RENAMED, link, f"now {new_url or home.repo}", new_url=new_url)
    # A mention may well be of something that is over.
    if home and link.is_entry:
        if home.archived:
            yield Finding(FindingKind.ARCHIVED, link, "archived by its owner", is_over=True)
        elif (years := idle_years(home.pushed_at, home.checked_at)) >= STALE_YEARS:
            yield Finding(FindingKind.STALE, link, f"no push for {years} years")
    if not answer:
        return
    if answer.outcome != Outcome.OK:
        is_gone = answer.outcome == Outcome.GONE
        kind = FindingKind.GONE if is_gone else FindingKind.UNKNOWN
        yield Finding(kind, link, answer.reason, is_over=is_gone and not route.repo)
        return
    # A relative link stays relative.
    if answer.moved_to and WEB.match(link.href) and not is_renamed and answer is not home:
        new_url = _with_fragment_of(link.url, answer.moved_to)
        yield Finding(FindingKind.MOVED, link, f"now {new_url}", new_url=new_url)
    if route.anchor in answer.missing_anchors:
        if answer.anchors_are_certain:
            yield Finding(FindingKind.GONE, link, "the page has no such anchor")
        else:
            detail = "the page has no such anchor, unless a script adds it"
            yield Finding(FindingKind.UNKNOWN, link, detail)


def _with_fragment_of(old: str, new: str) -> str:
    """The server's URL, safe to write wherever the old one stands."""
    new = _MARKUP.sub(lambda found: quote(found[0]), new)
    # "&#38;" holds no fragment.
    fragment = re.search(r"(?<!&)#.*", old)
    return new.partition("#")[0] + fragment[0] if fragment else new
