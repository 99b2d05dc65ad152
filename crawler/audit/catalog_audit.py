"""Check a list from the catalog, with no request."""

import time

import orjson

from crawler.audit.answers import Answer
from crawler.audit.duplicates import duplicates
from crawler.audit.findings import Report, WrittenLink
from crawler.audit.routes import Route, github_hosts
from crawler.audit.stored_pages import read_off_pages, visits_of_pages
from crawler.audit.successors import add_successors
from crawler.audit.suggestions.advice import add_suggestions
from crawler.audit.verdicts import in_order, judge, new_names
from crawler.catalog.outcomes import github_url, outcomes_of
from crawler.errors import CrawlerError
from crawler.github.keys import GITHUB
from crawler.search.names import key_of, why_missing
from crawler.storage import Storage
from crawler.storage.database import Database
from crawler.storage.outcomes import Outcome
from crawler.storage.raw import RawStore
from crawler.text.times import iso

LINKS = """
    SELECT l.target, c.url, c.title, c.description, c.section, c.page, c.kind, l.repeats
    FROM current_links c JOIN links l ON l.id = c.id
    WHERE c.source_id = ? ORDER BY c.page, c.position, c.url, c.section
"""
TARGETS = """
    SELECT DISTINCT l.target_key, c.target_key, c.target, r.archived, r.pushed_at, v.checked_at
    FROM current_links c JOIN links l ON l.id = c.id
    LEFT JOIN repos r ON r.key = c.target_key LEFT JOIN visits v ON v.key = c.target_key
    WHERE c.source_id = ? AND c.kind = 'entry' AND l.target IS NOT NULL
"""


def audit_catalog(storage: Storage, db: Database, raw: RawStore, name: str) -> Report:
    key = key_of(db, name)
    found = db.row(
        "SELECT id, repo, readme_truncated FROM repos WHERE key = ? AND gone_at IS NULL", key
    )
    if not found:
        raise CrawlerError(
            f"{key} has not been read: {why_missing(storage, db, key)}. --check reads it now."
        )
    list_id, repo, is_truncated = found
    hosts = github_hosts(github_url(db))
    links, routes = _stored_links(db, list_id)
    entries = [link for link in links if link.is_entry]
    visits = visits_of_pages(db, key)
    warnings: list[str] = []
    written = list(
        read_off_pages(
            visits, repo, links, raw, hosts, is_truncated=is_truncated, warn=warnings.append
        )
    )
    if not entries and not written:
        raise CrawlerError(f"{repo} has no entries to audit: its README is not a list.")

    answers = _stored_answers(storage, db, list_id)
    findings = [*judge(routes, answers, hosts, {})]
    findings += duplicates(links, new_names(routes, answers), hosts)
    times = [each.checked_at for each in answers.values() if each.checked_at]
    times += [visit.checked_at for visit in visits.values()]
    report = Report(
        repo,
        count=len(entries),
        unit=("entry", "entries"),
        checked_at=iso(min(times, default=time.time())),
        findings=in_order(findings, links) + written,
        is_from_catalog=True,
        warnings=warnings,
    )
    add_successors(db, report, links)
    add_suggestions(db, report, links, key, hosts)
    if (met := outcomes_of(storage, db, [key]).get(key)) and met.outcome != Outcome.OK:
        report.warnings.append(
            f"The last try to read the list ended in: {met.reason}. This is an older copy."
        )
    elif is_truncated:
        report.warnings.append("Only the start of the README was read.")
    return report


def _stored_links(db: Database, list_id: int) -> tuple[list[WrittenLink], list[Route]]:
    links, routes = [], []
    for target, url, title, description, section, page, kind, repeats in db.rows(LINKS, list_id):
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
        links += copies
        if target and kind == "entry":
            routes.append(Route(copies[0], f"{GITHUB}/{target.lower()}", repo=target))
    return links, routes


def _stored_answers(storage: Storage, db: Database, list_id: int) -> dict[str, Answer]:
    rows = db.rows(TARGETS, list_id)
    outcomes = outcomes_of(storage, db, {row[1] for row in rows})
    answers = {}
    for written_key, key, name, archived, pushed_at, checked_at in rows:
        url, met = f"{GITHUB}/{written_key}", outcomes.get(key)
        if met and met.outcome == Outcome.GONE:
            outcome = Outcome.GONE
        elif archived or (met and met.outcome == Outcome.OK):
            outcome = Outcome.OK
        else:
            outcome = Outcome.FAILED
        answers[url] = Answer(
            url,
            outcome,
            reason=met.reason if met else "not fetched yet",
            repo=name,
            archived=bool(archived),
            pushed_at=pushed_at,
            checked_at=checked_at,
        )
    return answers
