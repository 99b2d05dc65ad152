"""`audit`: what the maintainer of a list or a site should mend."""

import argparse

from crawler.audit.findings import FindingKind
from crawler.cli.command import CatalogCommand
from crawler.cli.options import add_json_option
from crawler.errors import BadUsage
from crawler.storage import Storage


class Command(CatalogCommand):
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
        add_json_option(parser)
        add = parser.add_argument
        add("--check", action="store_true", help="check a LIST or URL now, with requests")
        add("--changed-since", metavar="REF", help="only the lines of FILE changed since a git ref")
        add("--offline", action="store_true", help="only what needs no request")
        add("--fix", action="store_true", help="mend slips and renamed or moved URLs in FILE")
        add(
            "--ignore",
            action="append",
            default=[],
            metavar="FINDING",
            help="leave out a kind of finding, or several with commas",
        )
        add("--strict", action="store_true", help="also fail on links that could not be checked")
        add("--accept", action="store_true", help="add what fails now to .audit-accepted")

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.audit.run import Options
        from crawler.cli.print_audit import print_audit
        from crawler.library.audit import audit

        options = Options(
            check=opts.check,
            changed_since=opts.changed_since,
            offline=opts.offline,
            fix=opts.fix,
            ignore=_finding_kinds(opts.ignore),
            strict=opts.strict,
            accept=opts.accept,
        )
        report = audit(self.settings, args, options)
        self.exitcode = 1 if report.failures(strict=opts.strict) else 0
        print_audit(report, strict=opts.strict, as_json=opts.json)


def _finding_kinds(values: list[str]) -> set[FindingKind]:
    names = [name.strip().lower() for value in values for name in value.split(",")]
    for name in names:
        if name not in set(FindingKind):
            raise BadUsage(f"--ignore takes {', '.join(FindingKind)}; not '{name}'.")
    return set(map(FindingKind, names))
