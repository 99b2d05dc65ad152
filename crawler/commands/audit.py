"""`audit`: what a list's maintainer should mend."""

import argparse

from crawler.cli.search_command import DiscoveryCommand, open_current, print_json
from crawler.storage import Storage
from crawler.terminal.notices import notify


class Command(DiscoveryCommand):
    def syntax(self) -> str:
        return "LIST [--json]"

    def short_desc(self) -> str:
        return "Find a list's gone, renamed, archived and repeated entries"

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.audit.catalog_audit import audit

        name = self.only_argument(args)
        with open_current(storage) as db:
            result = audit(storage, db, name)
        self.exitcode = 1 if result.problems else 0
        if result.warning:
            notify(result.warning)
        if opts.json:
            print_json(result.findings)
        else:
            from crawler.cli.print_audit import print_audit

            print_audit(result)
