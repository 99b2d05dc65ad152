"""`history`: when each entry reached its list, and what the lists dropped before we knew them."""

import argparse
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

from crawler.cli.command import CatalogCommand
from crawler.cli.options import whole_number
from crawler.storage import Storage
from crawler.terminal import command_for, notify, progress_bar
from crawler.text import clean, counted

if TYPE_CHECKING:
    from crawler.changes.history import HistoryResult

# So many failures in a row are no fault of the lists.
MOST_FAILURES_IN_A_ROW = 20


class Command(CatalogCommand):
    """Clones each list from GITHUB_URL. It can be stopped, and goes on from there."""

    def syntax(self) -> str:
        return "[LIST...] [--max-size MB]"

    def short_desc(self) -> str:
        return "Read the lists' git history: when entries came, and which went"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        size_help = "give up on a list whose clone is larger (default: 100)"
        parser.add_argument("--max-size", metavar="MB", default="100", help=size_help)

    def execute(self, storage: Storage, args: list[str], opts: argparse.Namespace) -> None:
        from crawler.changes.history import CloneSource, lists_to_read, read_histories
        from crawler.engine.politeness.extension import blocking_turns
        from crawler.search.derived import refresh

        largest = whole_number(opts.max_size, "--max-size", 1) * 10**6
        url = self.settings["GITHUB_URL"].rstrip("/")
        with storage.existing_catalog() as db, blocking_turns(self.settings, storage) as turn:
            lists = lists_to_read(db, [clean(name) for name in args])
            timeout = self.settings.getfloat("DOWNLOAD_TIMEOUT")
            source = CloneSource(url, partial(turn, url), largest, timeout)
            try:
                self._report(
                    read_histories(db, lists, source, storage.data_dir / "clones"), len(lists)
                )
            except KeyboardInterrupt:
                notify("Stopped. The lists that are read are kept, and history goes on from there.")
                raise
            refresh(db)

    def _report(self, readings: Iterable["HistoryResult"], total: int) -> None:
        """Print a line for each list that had trouble, and one for the whole run."""
        from crawler.changes.clone import CloneRateLimited

        read = 0
        changes = 0
        failures_in_a_row = 0
        with progress_bar("Lists") as progress:
            progress(0, total)
            for done, reading in enumerate(readings, 1):
                if reading.error:
                    notify(f"{reading.name} was not read: {reading.error}.")
                    failures_in_a_row += 1
                else:
                    read += 1
                    changes += reading.new_changes
                    failures_in_a_row = 0
                if reading.was_rewritten:
                    notify(f"{reading.name}: its history was rewritten. Earlier dates are kept.")
                progress(done, total)
                is_limited = isinstance(reading.error, CloneRateLimited)
                if done < total and (is_limited or failures_in_a_row == MOST_FAILURES_IN_A_ROW):
                    notify("Stopped. Run history again later, and it goes on from here.")
                    break
        notify(f"Read {read:,} of {counted(total, 'list')}, with {counted(changes, 'new change')}.")
        if changes:
            novel = command_for(self.settings, "top --novel")
            notify(f"Try: {novel}, or {command_for(self.settings, 'changes --since 3mo')}")
        if read < total:
            self.exitcode = 1
