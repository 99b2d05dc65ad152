"""Finds a crawled site's broken links, each with every page that holds it."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable

from crawler.audit.findings import Finding, FindingKind, Report, WrittenLink
from crawler.audit.targets import is_for_a_cdn
from crawler.catalog.outcomes import outcomes_of
from crawler.catalog.results import Kind, unpack_outlinks
from crawler.errors import CrawlerError
from crawler.extract.limits import MAX_REDIRECTS
from crawler.storage import Storage
from crawler.storage.database import Database
from crawler.storage.outcomes import Outcome
from crawler.text.times import iso
from crawler.urls import link_key

_VISITS = "SELECT key, outcome, checked_at, leads FROM visits WHERE kind IN (?, ?) ORDER BY key"


class CrawledSite:
    """The links of the pages at and below a URL, by http or https, with or without `www.`."""

    def __init__(self, db: Database, url: str) -> None:
        self.url = url
        self.pages_by_link: dict[str, list[str]] = defaultdict(list)
        self._redirects: dict[str, str] = {}
        # Duplicates among these are `skipped` as outcomes, though they did answer.
        self._fetched: set[str] = set()
        top = link_key(url) or ""
        times = []
        for key, outcome, checked_at, packed in db.stream(
            _VISITS, Kind.PAGE.value, Kind.SITEMAP.value
        ):
            if outcome == Outcome.OK:
                self._fetched.add(key)
            if outcome == Outcome.MOVED:
                self._redirects.update((key, each.url) for each in unpack_outlinks(packed))
            elif outcome != Outcome.GONE and packed is not None and _is_below(link_key(key), top):
                times.append(checked_at)
                links = (each.url.partition("#")[0] for each in unpack_outlinks(packed))
                for link in dict.fromkeys(links):
                    if not is_for_a_cdn(link):
                        self.pages_by_link[link].append(key)
        if not times:
            hint = f"Crawl it with: crawl site -a seeds={url}"
            if url in self._redirects:
                hint = f"It redirects to {self._redirects[url]}"
            raise CrawlerError(f"The catalog has no page under {url}. {hint}")
        self._checked_at = min(time.time(), *times)

    def stored_report(
        self, storage: Storage, db: Database, rewrite: Callable[[str], str]
    ) -> Report:
        """Report on the links that the crawl tried. `rewrite` changes a URL as its filters did."""
        ends = {url: self._end_of_redirects(url, rewrite) for url in self.pages_by_link}
        outcomes = outcomes_of(storage, db, set(ends.values()))
        findings = []
        untried = 0
        for url, end in ends.items():
            last_try = outcomes.get(end)
            if end in self._fetched or (last_try and last_try.outcome == Outcome.OK):
                continue
            if not last_try or last_try.outcome == Outcome.SKIPPED:
                untried += 1
                continue
            reason = last_try.reason
            if last_try.outcome == Outcome.MOVED:
                reason = "redirect loop"
            elif url in self._redirects:
                reason += f", after a redirect to {end}"
            kind = FindingKind.GONE if last_try.outcome == Outcome.GONE else FindingKind.UNKNOWN
            findings.append(Finding(kind, WrittenLink(url), reason))
        report = Report(
            self.url,
            count=len(ends) - untried,
            unit=("link", "links"),
            checked_at=iso(self._checked_at),
            findings=self.with_pages(findings),
            is_from_catalog=True,
        )
        if untried:
            report.warnings.append(
                f"Not checked, since the crawl did not follow them: {untried:,} more links. "
                "--check asks for them."
            )
        return report

    def with_pages(self, findings: Iterable[Finding]) -> list[Finding]:
        """Return the broken and the unknown links with their pages, the most linked first."""
        kept = [each for each in findings if each.kind in (FindingKind.GONE, FindingKind.UNKNOWN)]
        for finding in kept:
            finding.pages = self.pages_by_link[finding.link.href]
        return sorted(kept, key=lambda finding: (-len(finding.pages), finding.link.href))

    def _end_of_redirects(self, url: str, rewrite: Callable[[str], str]) -> str:
        for _ in range(MAX_REDIRECTS + 1):
            url = rewrite(url).partition("#")[0]
            if url not in self._redirects:
                break
            url = self._redirects[url]
        return url


def _is_below(key: str | None, top: str) -> bool:
    return key is not None and (key == top or key.startswith((f"{top}/", f"{top}?")))
