"""Audits a list from the catalog and its raw pages, with no request."""

import time
from collections.abc import Collection, Iterator, Sequence

import orjson

from crawler.audit.checks import UrlCheck
from crawler.audit.findings import Finding, FindingKind, Report, WrittenLink
from crawler.audit.links import UNREADABLE, ListPage, read_rendered
from crawler.audit.suggestions import add_successors, add_suggestions
from crawler.audit.targets import Plan, Planner, Target
from crawler.audit.verdicts import judge
from crawler.catalog.outcomes import github_url, outcomes_of
from crawler.catalog.results import Kind, unpack_outlinks
from crawler.catalog.visits import Visit, read_visits
from crawler.errors import CrawlerError, StorageError
from crawler.github import readme_element
from crawler.search.names import key_of, why_missing
from crawler.storage import Storage
from crawler.storage.database import Database
from crawler.storage.outcomes import Outcome
from crawler.storage.raw import RawStore
from crawler.text.times import iso
from crawler.urls import host_of
from crawler.urls.github import DEFAULT_README, GITHUB, blob_file, blob_url, sub_page_key

_LIST = "SELECT id, repo, readme_truncated FROM repos WHERE key = ? AND gone_at IS NULL"
_LINKS = """
    SELECT l.target, c.url, c.title, c.description, c.section, c.page, c.kind, l.repeats
    FROM current_links c JOIN links l ON l.id = c.id
    WHERE c.source_id = ? ORDER BY c.page, c.position, c.url, c.section
"""
_TARGETS = """
    SELECT DISTINCT l.target_key, c.target_key, c.target, r.archived, r.pushed_at, v.checked_at
    FROM current_links c JOIN links l ON l.id = c.id
    LEFT JOIN repos r ON r.key = c.target_key LEFT JOIN visits v ON v.key = c.target_key
    WHERE c.source_id = ? AND c.kind = 'entry' AND l.target IS NOT NULL
"""


def audit_stored_list(storage: Storage, db: Database, raw: RawStore, name: str) -> Report:
    """Report what the last crawl found of a list's entries and pages."""
    key = key_of(db, name)
    found = db.row(_LIST, key)
    if not found:
        raise CrawlerError(
            f"{key} has not been read: {why_missing(storage, db, key)}. --check reads it now."
        )
    list_id, repo, is_truncated = found
    hosts = [host_of(github_url(db))]
    plan = _stored_plan(db, list_id)
    entries = [link for link in plan.links if link.is_entry]
    visits = _visits_of_pages(db, key)
    pages = _StoredPages(repo, plan.links, raw, hosts)
    page_findings = [
        finding
        for path, visit in visits.items()
        for finding in pages.findings(path, visit, is_truncated=is_truncated and not path)
    ]
    if not entries and not page_findings:
        raise CrawlerError(f"{repo} has no entries to audit: its README is not a list.")

    checks = _stored_checks(storage, db, list_id)
    times = [check.checked_at for check in checks.values() if check.checked_at]
    times += [visit.checked_at for visit in visits.values()]
    report = Report(
        repo,
        count=len(entries),
        unit=("entry", "entries"),
        checked_at=iso(min(times, default=time.time())),
        findings=judge(plan, checks, hosts, failing_since={}) + page_findings,
        is_from_catalog=True,
        warnings=pages.warnings,
    )
    add_successors(db, report, plan.links)
    add_suggestions(db, report, plan.links, key, hosts)
    last_try = outcomes_of(storage, db, [key]).get(key)
    if last_try and last_try.outcome != Outcome.OK:
        report.warnings.append(
            f"The last try to read the list ended in: {last_try.reason}. This is an older copy."
        )
    elif is_truncated:
        report.warnings.append("Only the start of the README was read.")
    return report


def _stored_plan(db: Database, list_id: int) -> Plan:
    plan = Plan()
    for target, url, title, description, section, page, kind, repeats in db.rows(_LINKS, list_id):
        copies = [
            WrittenLink(
                url,
                title=title,
                section=tuple(orjson.loads(section)),
                is_entry=kind == "entry",
                description=description,
                page=page or None,
            )
            for _ in range(1 + repeats)
        ]
        plan.links += copies
        if target and kind == "entry":
            plan.targets.append(Target(copies[0], f"{GITHUB}/{target.lower()}", repo=target))
    return plan


def _stored_checks(storage: Storage, db: Database, list_id: int) -> dict[str, UrlCheck]:
    rows = db.rows(_TARGETS, list_id)
    outcomes = outcomes_of(storage, db, {row[1] for row in rows})
    checks = {}
    for written_key, key, name, archived, pushed_at, checked_at in rows:
        url = f"{GITHUB}/{written_key}"
        last_try = outcomes.get(key)
        if last_try and last_try.outcome == Outcome.GONE:
            outcome = Outcome.GONE
        elif archived or (last_try and last_try.outcome == Outcome.OK):
            outcome = Outcome.OK
        else:
            outcome = Outcome.FAILED
        checks[url] = UrlCheck(
            url,
            outcome,
            reason=last_try.reason if last_try else "not fetched yet",
            repo=name,
            archived=bool(archived),
            pushed_at=pushed_at,
            checked_at=checked_at,
        )
    return checks


def _visits_of_pages(db: Database, key: str) -> dict[str, Visit]:
    """Return the visits of the sub-pages still linked, by path. The README's path is empty."""
    visits: dict[str, Visit] = {}
    paths = {key: ""}
    while found := read_visits(db, sorted(paths)):
        visits |= {paths[each]: visit for each, visit in found.items()}
        paths = {
            sub_page_key(repo, path): path
            for visit in found.values()
            for repo, path in _linked_sub_pages(visit)
            if path not in visits
        }
    return visits


def _linked_sub_pages(visit: Visit) -> Iterator[tuple[str, str]]:
    if visit.outcome == Outcome.GONE:
        return
    for outlink in unpack_outlinks(visit.leads):
        blob = blob_file(outlink.url)
        if blob and outlink.kind == Kind.SUB_PAGE:
            repo, file = blob
            yield repo, file.partition("/")[2]


class _StoredPages:
    """Finds the slips, dead anchors and dead sub-pages that a list's raw pages show."""

    def __init__(
        self, repo: str, links: Sequence[WrittenLink], raw: RawStore, hosts: Collection[str]
    ) -> None:
        self._repo = repo
        self._links = links
        self._raw = raw
        self._hosts = hosts
        self.warnings: list[str] = []

    def findings(self, path: str, visit: Visit, *, is_truncated: bool) -> Iterator[Finding]:
        if path and visit.outcome == Outcome.GONE:
            link = WrittenLink(blob_url(self._repo, f"HEAD/{path}"), title=path)
            yield Finding(FindingKind.GONE, link, f"a sub-page, {visit.reason}")
            return
        if path and visit.outcome not in (Outcome.OK, Outcome.MOVED):
            self.warnings.append(f"The last try to read {path} ended in: {visit.reason}.")
        for finding in Planner(self._read(path, visit), self._hosts).plan().findings:
            # The heading of an anchor may be in the part that was cut off.
            if not is_truncated or finding.kind == FindingKind.MALFORMED:
                finding.link.page = path or None
                yield finding

    def _read(self, path: str, visit: Visit) -> ListPage:
        """Read the raw page or, if there is none, make do with the links in the catalog."""
        try:
            if visit.html_sha256:
                html = self._raw.get(visit.html_sha256)
                root, readme_file = readme_element(html, is_sub_page=bool(path))
                file = f"HEAD/{path}" if path else readme_file or DEFAULT_README
                if root is not None:
                    return read_rendered(root, self._repo, file, self._hosts)
        except (*UNREADABLE, StorageError) as error:
            name = path or "the README"
            self.warnings.append(f"Not checked for anchors and slips, {name}: {error}")
        links = [link for link in self._links if link.page == (path or None)]
        return ListPage(self._repo, DEFAULT_README, links, anchors=set(), sub_pages=[])
