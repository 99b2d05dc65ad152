"""Audit files, a published list or a crawled site."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from scrapy.settings import Settings

from crawler.audit import site_audit
from crawler.audit.accepted import Accepted
from crawler.audit.answers import Answer
from crawler.audit.catalog_audit import audit_catalog
from crawler.audit.findings import Finding, FindingKind, Report, WrittenLink
from crawler.audit.fix import fix_file
from crawler.audit.list_pages import ListPage
from crawler.audit.live_audit import Plan, live_report
from crawler.audit.local_files import plan_file
from crawler.audit.routes import github_hosts, questions, route_published, route_url
from crawler.audit.subjects import Files, PublishedList, Site, subject_of
from crawler.audit.successors import add_successors
from crawler.audit.suggestions.advice import add_suggestions
from crawler.catalog.outcomes import github_url
from crawler.config import options
from crawler.errors import BadUsage, CrawlerError, StorageError
from crawler.github.keys import blob_url
from crawler.library.link_checks import Checked, check_links
from crawler.scope.filter_chain import FilterChain
from crawler.search.derived import current_catalog
from crawler.search.names import name_hint
from crawler.spiders.audit.links import LinkCheckSpider
from crawler.spiders.audit.lists import ListCheckSpider
from crawler.storage import Storage
from crawler.storage.outcomes import Outcome
from crawler.storage.raw import open_raw_store
from crawler.terminal.notices import notify
from crawler.text import clean
from crawler.text.times import iso


class Auditor:
    """Leaves out the findings that `accepted` covers. One process can ask the web only once."""

    def __init__(self, settings: Settings, accepted: Accepted) -> None:
        self._settings, self._accepted = settings, accepted
        self._storage = Storage.from_settings(settings)
        self._has_catalog = bool(self._storage.database_url) or self._storage.catalog_path.exists()
        self._hosts = github_hosts(options.base_url(settings, "GITHUB_URL"))

    def files(self, paths: Sequence[Path], *, changed_since: str | None, fix: bool) -> Report:
        read = [plan_file(path, self._hosts, changed_since) for path in paths]
        plans = [plan for _, plan in read]
        report = self._report(", ".join(map(str, paths)), plans, self._ask(plans))
        # A pull request answers only for itself, and several files may be several lists.
        is_whole_list = len(paths) == 1 and changed_since is None
        self._advise(report, [page for page, _ in read], suggest=is_whole_list)
        self._accepted.leave_out(report)
        if fix:
            for path, (page, _) in zip(paths, read, strict=True):
                findings = [each for each in report.findings if each.link.file == str(path)]
                report.fixed += fix_file(path, page.text or "", findings)
            mended = set(map(id, report.fixed))
            report.findings = [each for each in report.findings if id(each) not in mended]
        return report

    def published_list(self, name: str) -> Report:
        identity = [name.lower(), self._accepted.text]
        checked = check_links(
            self._settings, ListCheckSpider, identity, repo=name, accepted=self._accepted
        )
        if "" not in checked.pages:
            raise CrawlerError(
                f"{name} could not be read: {checked.unread.get(None, 'no answer')}."
            )
        pages = [page.read(self._hosts) for _, page in sorted(checked.pages.items())]
        plan = Plan(
            links=[link for page in pages for link in page.links],
            routed=[route for page in pages for route in route_published(page, self._hosts)],
        )
        repo = pages[0].repo
        report = self._report(repo, [plan], checked)
        for path, reason in checked.unread.items():
            link = WrittenLink(blob_url(repo, f"HEAD/{path}"), title=path)
            # A sub-page that is gone has been reported at its link.
            if not any(each.link.href.endswith(path or "") for each in report.findings):
                report.findings.append(Finding(FindingKind.UNKNOWN, link, f"not read: {reason}"))
        if checked.pages[""].is_truncated:
            report.warnings.append("Only the start of the README was read. Audit it as a file.")
        self._advise(report, pages)
        return self._accepted.leave_out(report)

    def stored_list(self, name: str) -> Report:
        if not self._has_catalog:
            raise CrawlerError(
                f"There is no catalog at {self._storage.catalog_path}. "
                "Crawl first, set DATA_DIR, or add --check."
            )
        with current_catalog(self._storage, notify) as db:
            report = audit_catalog(self._storage, db, open_raw_store(self._settings), name)
        return self._accepted.leave_out(report)

    def site(self, url: str, *, check: bool) -> Report:
        chain = FilterChain(list(options.functions(self._settings, "CRAWL_FILTERS").values()))
        with self._storage.existing_catalog() as db:
            site = site_audit.read_site(db, url)
            if not check:
                known = site_audit.crawl_answers(
                    self._storage, db, site, lambda u: chain.apply(u).url
                )
                return self._accepted.leave_out(site_audit.stored_report(site, known))
        links = [WrittenLink(each) for each in site.holders]
        plan = Plan(links, [route_url(link, link.href, self._hosts) for link in links])
        report = self._report(url, [plan], self._ask([plan], site=url))
        report.findings = site_audit.with_pages(report.findings, site)
        return self._accepted.leave_out(report)

    def _ask(self, plans: Sequence[Plan], site: str | None = None) -> Checked:
        if not (asked := self._questions(plans)):
            return Checked()
        return check_links(self._settings, LinkCheckSpider, asked, questions=asked, site=site)

    def _questions(self, plans: Sequence[Plan]) -> dict[str, list[str]]:
        routed = (route for plan in plans for route in plan.routed)
        return questions(route for route in routed if not self._accepted.skips(route.link))

    def _report(self, subject: str, plans: Sequence[Plan], checked: Checked) -> Report:
        for url in self._questions(plans).keys() - checked.answers.keys():
            checked.answers[url] = Answer(url, Outcome.FAILED, "the check gave no answer")
        report = live_report(subject, plans, checked.answers, self._storage.data_dir, self._hosts)
        report.checked_at = iso(checked.started_at)
        report.warnings += checked.warnings
        outcomes = [answer.outcome for answer in checked.answers.values()]
        if len(outcomes) > 1 and set(outcomes) == {Outcome.FAILED}:
            report.warnings.append("Not one link could be checked. Is the network down?")
        return report

    def _advise(self, report: Report, pages: Sequence[ListPage], *, suggest: bool = True) -> None:
        if not self._has_catalog:
            return
        links = [link for page in pages for link in page.links]
        try:
            with current_catalog(self._storage, notify) as db:
                add_successors(db, report, links)
                if suggest:
                    add_suggestions(db, report, links, pages[0].repo, self._hosts, pages)
        except StorageError as error:
            report.warnings.append(f"There are no successors or suggestions. {error}")


def find_subject(settings: Settings, words: Sequence[str]) -> Files | PublishedList | Site:
    """A catalog, if there is one, knows another GitHub that it was crawled from, and names."""
    hosts, hint = github_hosts(options.base_url(settings, "GITHUB_URL")), ""
    with suppress(StorageError), Storage.from_settings(settings).existing_catalog() as db:
        hosts += github_hosts(github_url(db))
        if len(words) == 1 and not {"/", "."} & set(words[0]):
            hint = name_hint(db, clean(words[0]))
    try:
        return subject_of(words, hosts)
    except BadUsage as error:
        raise BadUsage(f"{error}{hint}") from None
