"""Turns the checks of a list's URLs into findings, and finds its duplicate entries."""

import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from urllib.parse import quote, unquote

from crawler.audit.checks import UrlCheck
from crawler.audit.findings import Finding, FindingKind, WrittenLink
from crawler.audit.links import split_repo_link
from crawler.audit.slips import WEB
from crawler.audit.targets import Plan, Target
from crawler.storage.outcomes import Outcome
from crawler.text.times import DAY, parse_time
from crawler.urls import link_key
from crawler.urls.github import repo_name

STALE_YEARS = 3
_YEAR_SECONDS = 365.25 * DAY
# What would end a URL, or start some markup, somewhere in Markdown or in an attribute.
_MARKUP = re.compile(r"""[\s"'()*<>\\`|]""")
# What a repository's URL may hold and still mean the same place, such as the default branch.
_SAME_PLACE = re.compile(
    r"^\.git|^/+(tree|blob)/(main|master|head)(?=[/#?]|$)|/readme\.md|#readme(-ov-file)?$|#$"
)
# A query picks what is shown only on pages such as a search of the issues.
_IDLE_QUERY = re.compile(r"^((?:\.git)?/*|/+(?:tree|blob)/[^?#]*)\?[^#]*")
# How a list tells apart packages of one repository that have no URL of their own.
_PART_OF = re.compile(r"\W*part of\b", re.IGNORECASE)


def judge(
    plan: Plan,
    checks: Mapping[str, UrlCheck],
    hosts: Collection[str],
    failing_since: Mapping[str, str],
) -> list[Finding]:
    """Return a list's findings in the order of its links. An unchecked URL gives none."""
    findings = list(plan.findings)
    new_names = {}
    for target in plan.targets:
        home = checks.get(target.repo_url or "")
        if target.repo and home and home.repo:
            new_names[target.repo.lower()] = home.repo
        full_stop = _stuck_full_stop(target, checks, hosts)
        page = checks.get(target.url)
        for finding in [full_stop] if full_stop else _judge_target(target, home, page, hosts):
            finding.repo = target.repo
            if finding.kind == FindingKind.UNKNOWN:
                since = failing_since.get(target.url)
                finding.since = since or failing_since.get(target.repo_url or "")
            findings.append(finding)
    # A duplicate comes first, since deleting it settles the link's other findings too.
    return _in_order([*_duplicates(plan, new_names, findings, hosts), *findings], plan.links)


def _in_order(findings: list[Finding], links: list[WrittenLink]) -> list[Finding]:
    """Sort findings by their links, and report each at the line that has to be edited."""
    order = {link: number for number, link in enumerate(links)}
    kept: dict[object, Finding] = {}
    for finding in sorted(findings, key=lambda finding: order[finding.link]):
        link = finding.link
        if finding.kind == FindingKind.DUPLICATE:
            finding.link = replace(link, line=link.text_line)
            kept[finding] = finding
        else:
            # The uses of a reference share one definition, which is reported once.
            place = link if link.offset is None else (link.file, link.offset)
            kept.setdefault((finding.kind, place), finding)
    return list(kept.values())


def idle_years(pushed_at: str | None, checked_at: float | None = None) -> int:
    """Return the whole years from a repository's last push to `checked_at`, or to now."""
    if not pushed_at:
        return 0
    idle = (checked_at or time.time()) - parse_time(pushed_at)
    return int(idle / _YEAR_SECONDS)


def _stuck_full_stop(
    target: Target, checks: Mapping[str, UrlCheck], hosts: Collection[str]
) -> Finding | None:
    """Return a finding if a name ends in a dot, and the repository exists only without it."""
    if not target.repo or not target.repo.endswith("."):
        return None
    name = target.repo.removesuffix(".")
    _, dotted, plain = map(checks.get, target.urls)
    parts = split_repo_link(target.link.url, hosts)
    if not dotted or not parts:
        return None
    only_plain_exists = dotted.outcome == Outcome.GONE and plain and plain.outcome == Outcome.OK
    # A crawl records it as a rename.
    is_renamed_to_plain = (dotted.repo or "").lower() == name.lower()
    if not (only_plain_exists or is_renamed_to_plain):
        return None
    detail = f"'.' is stuck to the name of {name}"
    return Finding(FindingKind.MALFORMED, target.link, detail, new_url=parts.renamed(name))


def _judge_target(
    target: Target, home: UrlCheck | None, page: UrlCheck | None, hosts: Collection[str]
) -> Iterator[Finding]:
    """Yield a link's findings, given the checks of its repository and of its own URL."""
    link = target.link
    if home and home.outcome == Outcome.GONE:
        yield Finding(FindingKind.GONE, link, home.reason, is_dead_project=True)
        return
    is_renamed = False
    if home and home.repo and home.repo.lower() != (target.repo or "").lower():
        is_renamed = True
        parts = split_repo_link(link.url, hosts) or split_repo_link(link.href, hosts)
        new_url = parts.renamed(home.repo) if parts else None
        yield Finding(FindingKind.RENAMED, link, f"now {new_url or home.repo}", new_url=new_url)
    # A mention may well be of a project that has ended.
    if home and link.is_entry:
        years = idle_years(home.pushed_at, home.checked_at)
        if home.archived:
            yield Finding(FindingKind.ARCHIVED, link, "archived by its owner", is_dead_project=True)
        elif years >= STALE_YEARS:
            yield Finding(FindingKind.STALE, link, f"no push for {years} years")
    if not page:
        return
    if page.outcome == Outcome.GONE:
        yield Finding(FindingKind.GONE, link, page.reason, is_dead_project=not target.repo)
        return
    if page.outcome != Outcome.OK:
        yield Finding(FindingKind.UNKNOWN, link, page.reason)
        return
    # A relative link stays relative.
    if page.moved_to and WEB.match(link.href) and not is_renamed and page is not home:
        new_url = _with_fragment_of(link.url, page.moved_to)
        yield Finding(FindingKind.MOVED, link, f"now {new_url}", new_url=new_url)
    if target.anchor in page.missing_anchors:
        if page.anchors_are_certain:
            yield Finding(FindingKind.GONE, link, "the page has no such anchor")
        else:
            detail = "the page has no such anchor, unless a script adds it"
            yield Finding(FindingKind.UNKNOWN, link, detail)


def _with_fragment_of(old: str, new: str) -> str:
    """Return the server's URL, safe to write. Unless it has a fragment, it keeps the link's."""
    new = _MARKUP.sub(lambda found: quote(found[0]), new)
    # "&#38;" holds no fragment.
    fragment = re.search(r"(?<!&)#.*", old)
    return new + fragment[0] if fragment and "#" not in new else new


def _duplicates(
    plan: Plan, new_names: Mapping[str, str], findings: list[Finding], hosts: Collection[str]
) -> Iterator[Finding]:
    """Yield a finding for each entry that repeats another, once its other `findings` are mended."""
    new_urls = {finding.link: finding.new_url for finding in findings if finding.new_url}
    by_place = defaultdict(list)
    for link in plan.links:
        if link.is_entry:
            by_place[_place(link, new_urls.get(link, link.href), new_names, hosts)].append(link)
    for copies in by_place.values():
        # The entry to delete is the new one, or the one with the old URL, wherever it stands.
        copies.sort(key=lambda link: (link in (plan.changed or ()), link in new_urls))
        same_as = frozenset(link.href for link in copies)
        for number, link in enumerate(copies[1:], 1):
            if plan.changed is None or link in plan.changed:
                yield Finding(
                    FindingKind.DUPLICATE,
                    link,
                    _also_at(copies[0], link),
                    repo=repo_name(link.href, hosts),
                    same_as=same_as,
                    earlier_copies=number,
                )


def _also_at(other: WrittenLink, link: WrittenLink) -> str:
    line = f" ({other.file}:{other.text_line})" if other.text_line else ""
    if (other.page, other.section) == (link.page, link.section):
        return f"more than once in this section{line}"
    return f"also under {' › '.join(other.section) or 'the top'}{line}"


def _place(
    link: WrittenLink, url: str, new_names: Mapping[str, str], hosts: Collection[str]
) -> object:
    """Return a value that is equal for two entries if their URLs lead to the same place."""
    parts = split_repo_link(url, hosts)
    if not parts:
        return link_key(url) or url
    key = new_names.get(parts.name.lower(), parts.name).lower()
    if _PART_OF.match(link.description or ""):
        return key, "part", link.title
    inner = _SAME_PLACE.sub("", _IDLE_QUERY.sub(r"\1", unquote(parts.after).lower()))
    inner = re.sub(r"^/+blob/", "/tree/", inner)
    return key, re.sub(r"/+(?=[#?])", "", inner).strip("/")
