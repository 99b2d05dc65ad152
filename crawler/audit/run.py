"""Runs an audit of files, a published list or a crawled site."""

import os
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

from crawler.audit.accepted import Accepted
from crawler.audit.checks import CheckResults, UrlCheck, remember_failures
from crawler.audit.findings import Finding, FindingKind, Report, WrittenLink
from crawler.audit.fix import fix_file
from crawler.audit.git import Checkout, added_lines, is_markdown, read_text
from crawler.audit.links import ListPage, read_markdown
from crawler.audit.redirects import fail_moves_to_one_page
from crawler.audit.site import CrawledSite
from crawler.audit.slips import defined_labels
from crawler.audit.targets import LocalPlanner, Plan, Planner, target_of, urls_to_check
from crawler.audit.verdicts import judge
from crawler.errors import CrawlerError, StorageError
from crawler.storage import Storage
from crawler.storage.outcomes import Outcome
from crawler.terminal import notify
from crawler.text.times import iso
from crawler.urls.github import blob_url

# Stands in for the name of a list that is only on disk.
_UNKNOWN_REPO = "0-0/0-0"
_MOST_SLIPS_IN_A_LINK = 3


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of the command, which its help describes."""

    check: bool = False
    changed_since: str | None = None
    offline: bool = False
    fix: bool = False
    ignore: Collection[FindingKind] = ()
    strict: bool = False
    accept: bool = False


class LinkChecker(Protocol):
    """Makes an audit's requests."""

    def check_urls(self, urls: dict[str, list[str]], site: str | None) -> CheckResults:
        """Check URLs and their anchors. `site` is the URL of the site whose links they are."""

    def check_list(self, name: str, accepted: Accepted) -> CheckResults:
        """Fetch the pages of a published list, and check their links."""


class Auditor:
    """Audits links as they are now. `hosts` are those that stand for github.com."""

    def __init__(
        self,
        checker: LinkChecker,
        storage: Storage,
        hosts: Collection[str],
        accepted: Accepted,
        options: Options,
    ) -> None:
        self._checker = checker
        self._storage = storage
        self._hosts = hosts
        self._accepted = accepted
        self._options = options

    def files(self, paths: Sequence[Path]) -> Report:
        """Audit Markdown files on disk, and mend them if the options say so."""
        options = self._options
        # Slips are mended first, so that the links which they hid are checked too.
        fixed_slips = []
        if options.fix:
            fixed_slips = [finding for path in paths for finding in self._fix_slips(path)]
        pages, plans = zip(*map(self._plan_file, paths), strict=True)
        results = self._check(plans)
        report = self._report(", ".join(map(str, paths)), plans, results)
        if options.offline:
            report.left_unchecked = sum(len(plan.targets) for plan in plans)
        else:
            # A pull request answers only for itself, and several files may be several lists.
            self._add_advice(
                report, pages, suggest=len(paths) == 1 and options.changed_since is None
            )
        self.leave_out(report)
        if options.changed_since is None:
            report.warnings += self._warnings_on_rules(paths, plans, results.checks)
        if options.fix:
            self._fix(report, paths, pages)
            report.fixed = fixed_slips + report.fixed
        return report

    def published_list(self, name: str) -> Report:
        """Audit a list's README and sub-pages as GitHub has them now."""
        results = self._checker.check_list(name, self._accepted)
        if "" not in results.pages:
            raise CrawlerError(f"{name} could not be read: {results.unread.get('', 'no answer')}.")
        pages = [page.read(self._hosts) for _, page in sorted(results.pages.items())]
        plan = Plan()
        for page in pages:
            part = Planner(page, self._hosts).plan()
            plan.links += part.links
            plan.targets += part.targets
            plan.findings += part.findings
        repo = pages[0].repo
        report = self._report(repo, [plan], results)
        for path, reason in results.unread.items():
            # A sub-page that is gone has been reported at its link.
            if not any(each.link.href.endswith(path) for each in report.findings):
                link = WrittenLink(blob_url(repo, f"HEAD/{path}"), title=path)
                report.findings.append(Finding(FindingKind.UNKNOWN, link, f"not read: {reason}"))
        if results.pages[""].is_truncated:
            report.warnings.append("Only the start of the README was read. Audit it as a file.")
        self._add_advice(report, pages, suggest=True)
        return self.leave_out(report)

    def site(self, site: CrawledSite) -> Report:
        """Request every link of a crawled site, and report the broken ones."""
        links = [WrittenLink(url) for url in site.pages_by_link]
        plan = Plan(links, [target_of(link, link.href, self._hosts) for link in links])
        report = self._report(site.url, [plan], self._check([plan], site=site.url))
        report.findings = site.with_pages(report.findings)
        return self.leave_out(report)

    def leave_out(self, report: Report) -> Report:
        """Take the accepted and the ignored findings out of a report, and count them."""
        is_new = self._options.changed_since is not None
        covers = partial(self._accepted.covers, is_new=is_new)
        unaccepted = [each for each in report.findings if not covers(each)]
        wanted = [each for each in unaccepted if each.kind not in self._options.ignore]
        report.accepted += len(report.findings) - len(unaccepted)
        report.ignored += len(unaccepted) - len(wanted)
        report.findings = wanted
        return report

    def _plan_file(self, file: Path) -> tuple[ListPage, Plan]:
        """Read a file, and plan the audit of all its links or of the changed ones."""
        checkout = Checkout(file)
        paths = checkout.paths_of(file)
        repo = next(iter(checkout.repos(self._hosts)), _UNKNOWN_REPO)
        page = read_markdown(read_text(file), repo, f"HEAD/{paths[0]}", self._hosts)
        planner = LocalPlanner(page, self._hosts, checkout, checkout, paths)
        if self._options.changed_since is None:
            plan = planner.plan()
        else:
            commit = checkout.fork_point(self._options.changed_since)
            old_path = commit.path_then(paths)
            old_text = commit.text(old_path)
            old_page = read_markdown(old_text, repo, f"HEAD/{old_path}", self._hosts)
            old_paths = [old_path, *paths[1:]]
            old_plan = LocalPlanner(old_page, self._hosts, checkout, commit, old_paths).plan()
            plan = planner.plan(former_labels=defined_labels(old_text))
            _keep_changed(plan, old_plan, added_lines(old_text, page.text or ""))
        for link in plan.links:
            link.file = str(file)
        return page, plan

    def _fix_slips(self, file: Path) -> list[Finding]:
        """Mend what needs no request. One cure may bring another slip to light."""
        fixed = []
        for _ in range(_MOST_SLIPS_IN_A_LINK):
            page, plan = self._plan_file(file)
            wanted = [
                finding
                for finding in plan.findings
                if finding.kind not in self._options.ignore and not self._accepted.covers(finding)
            ]
            mended = fix_file(file, page, wanted)
            if not mended:
                break
            fixed += mended
        return fixed

    def _fix(self, report: Report, files: Sequence[Path], pages: Sequence[ListPage]) -> None:
        """Mend a report's findings, and keep accepted what was accepted under the old URLs."""
        for file, page in zip(files, pages, strict=True):
            findings = [each for each in report.findings if each.link.file == str(file)]
            report.fixed += fix_file(file, page, findings)
        fixed = set(report.fixed)
        report.findings = [each for each in report.findings if each not in fixed]
        new_urls = {each.link.href: each.new_url for each in report.fixed if each.new_url}
        for old_url, new_url in new_urls.items():
            if self._accepted.has(old_url):
                self._accepted.follow(old_url, new_url, keep_old=_is_in_other_files(old_url, files))

    def _warnings_on_rules(
        self, files: Sequence[Path], plans: Sequence[Plan], checks: Mapping[str, UrlCheck]
    ) -> Iterator[str]:
        """Yield a warning for each line of `.audit-accepted` that should be deleted."""
        name = os.path.relpath(self._accepted.path)
        if self._accepted.has_uncounted_copies:
            yield (
                f"{name} is from an earlier version, so a `duplicate` line accepts any number of "
                "copies. To count them, delete the comment at its top and run --accept."
            )
        settled = {url for url, check in checks.items() if check.outcome != Outcome.FAILED}
        targets = (target for plan in plans for target in plan.targets)
        unsettled = {target.link for target in targets if not settled.issuperset(target.urls)}
        links = (link for plan in plans for link in plan.links)
        for rule in self._accepted.unused(links, unsettled):
            if not _is_in_other_files(rule.url.removesuffix("*"), files):
                yield f"{name}:{rule.line} no longer matches anything: {rule.kind} {rule.url}"

    def _urls(self, plans: Sequence[Plan]) -> dict[str, list[str]]:
        if self._options.offline:
            return {}
        targets = (target for plan in plans for target in plan.targets)
        return urls_to_check(each for each in targets if not self._accepted.skips(each.link))

    def _check(self, plans: Sequence[Plan], site: str | None = None) -> CheckResults:
        urls = self._urls(plans)
        if not urls:
            return CheckResults(started_at=time.time())
        return self._checker.check_urls(urls, site)

    def _report(self, subject: str, plans: Sequence[Plan], results: CheckResults) -> Report:
        checks = results.checks
        for url in self._urls(plans).keys() - checks.keys():
            checks[url] = UrlCheck(url, Outcome.FAILED, "the check gave no answer")
        fail_moves_to_one_page(checks.values())
        since = remember_failures(self._storage.data_dir, checks, now=iso(time.time()))
        is_whole = all(plan.changed is None for plan in plans)
        report = Report(
            subject,
            count=sum(len(plan.links if plan.changed is None else plan.changed) for plan in plans),
            unit=("link", "links") if is_whole else ("changed link", "changed links"),
            checked_at=iso(results.started_at),
            findings=[each for plan in plans for each in judge(plan, checks, self._hosts, since)],
            warnings=results.warnings,
        )
        if len(checks) > 1 and all(each.outcome == Outcome.FAILED for each in checks.values()):
            report.warnings.append("Not one link could be checked. Is the network down?")
        return report

    def _add_advice(self, report: Report, pages: Sequence[ListPage], *, suggest: bool) -> None:
        """Add successors and suggestions, if there is a catalog to take them from."""
        from crawler.audit.suggestions import add_successors, add_suggestions
        from crawler.search.derived import current_catalog

        links = [link for page in pages for link in page.links]
        try:
            if not self._storage.has_catalog():
                return
            with current_catalog(self._storage, notify) as db:
                add_successors(db, report, links)
                if suggest and FindingKind.SUGGESTION not in self._options.ignore:
                    add_suggestions(db, report, links, pages[0].repo, self._hosts, pages)
        except StorageError as error:
            report.warnings.append(f"There are no successors or suggestions. {error}")


def _is_in_other_files(url: str, audited: Sequence[Path]) -> bool:
    """Return whether `url` is in another tracked Markdown file, which has the same rules."""
    checkout = Checkout(audited[0])
    holders = set(checkout.git("grep", "-l", "-z", "-F", "-e", url).split("\0"))
    holders -= {path for file in audited for path in checkout.paths_of(file)}
    return any(map(is_markdown, holders))


def _keep_changed(plan: Plan, old: Plan, new_lines: Collection[int]) -> None:
    """Cut a plan down to the links that are new or on a new line, or that the change broke."""
    old_hrefs = {link.href for link in old.links}
    broken_before = {finding.link.href for finding in old.findings}
    changed = {finding.link for finding in plan.findings if finding.link.href not in broken_before}
    for link in plan.links:
        if link.href not in old_hrefs or link.line in new_lines or link.text_line in new_lines:
            changed.add(link)
    plan.changed = changed
    plan.targets = [target for target in plan.targets if target.link in changed]
    plan.findings = [finding for finding in plan.findings if finding.link in changed]
