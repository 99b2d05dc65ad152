"""The progress display on a terminal."""

import logging
import sys

from crawler.text import clean


class LiveDisplay:
    """A bar and a few lines, redrawn below the log."""

    def __init__(self, log_handler: logging.Handler | None) -> None:
        from rich.console import Console
        from rich.live import Live

        self._live = Live(
            console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
        )
        terminal = sys.stderr
        self._live.start()
        # A killed crawl could not bring the cursor back.
        self._live.console.show_cursor(True)
        # Log lines go through the display, so that they scroll by above it.
        self._handler = None
        if isinstance(log_handler, logging.StreamHandler) and log_handler.stream is terminal:
            self._handler = log_handler
            log_handler.setStream(sys.stderr)

    def update(self, done: int, total: int, lines: list[str]) -> None:
        from rich.console import Group
        from rich.progress_bar import ProgressBar
        from rich.text import Text

        bar = ProgressBar(total=max(total, 1), completed=done, width=60)
        texts = [Text(clean(line), "yellow" if index else "") for index, line in enumerate(lines)]
        self._live.update(Group(bar, Text(), *texts), refresh=True)

    def close(self) -> None:
        self._live.stop()
        if self._handler:
            self._handler.setStream(sys.stderr)
