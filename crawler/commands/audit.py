"""`audit`: what the maintainer of a list or a site should mend."""

import argparse
from pathlib import Path

from crawler.cli.print_json import print_json
from crawler.cli.search_command import DiscoveryCommand
from crawler.errors import BadUsage
from crawler.storage import Storage
from crawler.terminal.notices import notify


class Command(DiscoveryCommand):
    """Exits with 1 if it finds a problem, so that it can gate a pull request."""

    def syntax(self) -> str:
        return "FILE... | LIST | URL [options]"

    def short_desc(self) -> str:
        return "Find the dead, moved and repeated links of a list or a crawled site"

    def long_desc(self) -> str:
        return (
            f"{self.short_desc()}. A Markdown FILE is checked now. A LIST, as OWNER/REPO, or a "
            "site's URL is looked up in the catalog. The exit code is 1 if there is a problem."
        )

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add = parser.add_argument
        add("--check", action="store_true", help="check a LIST or URL now, with requests")
        add("--changed-since", metavar="REF", help="only the lines of FILE changed since a git ref")
        add("--fix", action="store_true", help="rewrite renamed and moved URLs in FILE")
        add("--strict", action="store_true", help="also fail on links that could not be checked")
        add("--accept", action="store_true", help="add what fails now to .audit-accepted")

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.audit.accepted import Accepted
        from crawler.audit.checkout import Checkout
        from crawler.audit.subjects import Files, PublishedList, Site
        from crawler.cli.github_actions import report_to_actions
        from crawler.cli.print_audit import print_audit
        from crawler.library.audit import Auditor, find_subject

        subject = find_subject(self.settings, args)
        if not isinstance(subject, Files) and (opts.fix or opts.changed_since is not None):
            raise BadUsage("--fix and --changed-since need a FILE, such as README.md.")
        folder = Checkout(subject.paths[0], ()).root if isinstance(subject, Files) else Path()
        accepted = Accepted(folder)
        auditor = Auditor(self.settings, accepted)
        match subject:
            case Files(paths):
                report = auditor.files(paths, changed_since=opts.changed_since, fix=opts.fix)
            case PublishedList(name):
                report = auditor.published_list(name) if opts.check else auditor.stored_list(name)
            case Site(url):
                report = auditor.site(url, check=opts.check)
        if opts.accept:
            failures = report.failures(strict=opts.strict)
            accepted.add(failures)
            accepted.leave_out(report)
            notify(f"Findings added to {accepted.path}: {len(failures):,}")
        self.exitcode = 1 if report.failures(strict=opts.strict) else 0
        for warning in report.warnings:
            notify(warning)
        if opts.json:
            print_json(report.rows())
        else:
            print_audit(report, strict=opts.strict)
        report_to_actions(report, strict=opts.strict)
