"""A crawled site's broken links, each with every page that holds it."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from crawler.audit.answers import Answer
from crawler.audit.findings import Finding, FindingKind, Report, WrittenLink
from crawler.catalog.outcomes import outcomes_of
from crawler.catalog.results import Kind, unpack_outlinks
from crawler.errors import CrawlerError
from crawler.extract.limits import MAX_REDIRECTS
from crawler.storage import Storage
from crawler.storage.database import Database
from crawler.storage.outcomes import Outcome
from crawler.text.times import iso
from crawler.urls.link_key import link_key

VISITS = "SELECT key, outcome, checked_at, leads FROM visits WHERE kind IN (?, ?) ORDER BY key"


@dataclass
class SiteLinks:
    """The pages that hold each link of a site, and where the crawl was redirected."""

    url: str
    holders: dict[str, list[str]]
    redirects: dict[str, str]
    checked_at: float
    # Duplicates among them are `skipped` as outcomes, though they did answer.
    fetched: set[str] = field(default_factory=set)


def read_site(db: Database, url: str) -> SiteLinks:
    """The links of the pages at and below `url`, by http or https, with or without `www.`."""
    top = link_key(url) or ""
    site = SiteLinks(url, defaultdict(list), {}, time.time())
    is_crawled = False
    for key, outcome, checked_at, packed in db.stream(VISITS, Kind.PAGE.value, Kind.SITEMAP.value):
        if outcome == Outcome.OK:
            site.fetched.add(key)
        if outcome == Outcome.MOVED:
            site.redirects.update((key, each.url) for each in unpack_outlinks(packed))
        elif outcome != Outcome.GONE and packed is not None and _is_below(link_key(key), top):
            is_crawled, site.checked_at = True, min(site.checked_at, checked_at)
            for link in dict.fromkeys(_bare(each.url) for each in unpack_outlinks(packed)):
                site.holders[link].append(key)
    if not is_crawled:
        moved = site.redirects.get(url)
        hint = f"It redirects to {moved}" if moved else f"Crawl it with: crawl site -a seeds={url}"
        raise CrawlerError(f"The catalog has no page under {url}. {hint}")
    return site


def crawl_answers(
    storage: Storage, db: Database, site: SiteLinks, filtered: Callable[[str], str]
) -> dict[str, Answer]:
    """For the links that the crawl tried. `filtered` rewrites a URL as its filters did."""

    def end_of(url: str) -> str:
        for _ in range(MAX_REDIRECTS + 1):
            url = _bare(filtered(url))
            if url not in site.redirects:
                break
            url = site.redirects[url]
        return url

    ends = {url: end_of(url) for url in site.holders}
    outcomes = outcomes_of(storage, db, set(ends.values()))
    answers = {}
    for url, end in ends.items():
        if end in site.fetched:
            answers[url] = Answer(url, Outcome.OK)
            continue
        if not (met := outcomes.get(end)) or met.outcome == Outcome.SKIPPED:
            continue
        outcome = Outcome(met.outcome)
        reason = "redirect loop" if outcome == Outcome.MOVED else met.reason
        if url in site.redirects and outcome != Outcome.MOVED:
            reason += f", after a redirect to {end}"
        is_sure = outcome in (Outcome.OK, Outcome.GONE)
        answers[url] = Answer(url, outcome if is_sure else Outcome.FAILED, reason)
    return answers


def stored_report(site: SiteLinks, answers: Mapping[str, Answer]) -> Report:
    findings = [
        Finding(
            FindingKind.GONE if answer.outcome == Outcome.GONE else FindingKind.UNKNOWN,
            WrittenLink(url),
            answer.reason,
        )
        for url, answer in answers.items()
        if answer.outcome != Outcome.OK
    ]
    report = Report(
        site.url,
        count=len(answers),
        unit=("link", "links"),
        checked_at=iso(site.checked_at),
        findings=with_pages(findings, site),
        is_from_catalog=True,
    )
    if left := len(site.holders) - len(answers):
        report.warnings.append(
            f"Not checked, since the crawl did not follow them: {left:,} more links. "
            "--check asks for them."
        )
    return report


def with_pages(findings: Iterable[Finding], site: SiteLinks) -> list[Finding]:
    """The broken links and the unknown ones, the most linked first."""
    kept = [each for each in findings if each.kind in (FindingKind.GONE, FindingKind.UNKNOWN)]
    for finding in kept:
        finding.pages = site.holders[finding.link.href]
    return sorted(kept, key=lambda finding: (-len(finding.pages), finding.link.href))


def _is_below(key: str | None, top: str) -> bool:
    return key is not None and (key == top or key.startswith((f"{top}/", f"{top}?")))


def _bare(url: str) -> str:
    return url.partition("#")[0]
