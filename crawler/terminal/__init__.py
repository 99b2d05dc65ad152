"""Notices and progress for the operator, on standard error, whatever LOG_LEVEL is."""

import logging
import shlex
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

from crawler.storage import Settings
from crawler.text import clean

T = TypeVar("T")
PROGRAM = "awesome-crawler"
SECONDS_BEFORE_FIRST_LINE = 5
SECONDS_BETWEEN_LINES = 30
SECONDS_BETWEEN_DRAWINGS = 0.1


def notify(note: str) -> None:
    """Print one line."""
    print(clean(note), file=sys.stderr, flush=True)


def say(settings: Settings, line: str) -> None:
    """Print a crawl's line unless `--nolog` was given, and put it in LOG_FILE."""
    if settings.getbool("LOG_ENABLED"):
        notify(line)
    log_to_file(logging.INFO, line)


def log_to_file(level: int, line: str) -> None:
    """Put a line in LOG_FILE, which is all that scrapyd shows of a job."""
    record = logging.LogRecord("crawler", level, "", 0, clean(line), None, None)
    for handler in logging.root.handlers:
        if isinstance(handler, logging.FileHandler):
            handler.handle(record)


def program() -> str:
    """Return the command by which the user can run us, for hints."""
    is_scrapy = Path(sys.argv[0]).name in ("scrapy", "cmdline.py")
    return "scrapy" if is_scrapy else PROGRAM


def command_for(settings: Settings, words: str) -> str:
    """Return a command to suggest, with the settings that lead it to the catalog in use."""
    command = f"{program()} {words}"
    for name, default in (("DATA_DIR", "data"), ("RAW_HTML_STORE", "")):
        value = str(settings.get(name) or default)
        if value != default:
            command += f" -s {shlex.quote(f'{name}={value}')}"
    if settings.get("DATABASE_URL"):
        # The URL may hold a password.
        command += " -s DATABASE_URL=..."
    return command


class ProgressDisplay:
    """Shows progress: as a bar on a terminal, and elsewhere as a line now and then."""

    def __init__(
        self,
        write: Callable[[str], None] = notify,
        seconds_between_lines: float = SECONDS_BETWEEN_LINES,
        *,
        allow_bar: bool = True,
    ) -> None:
        self._write = write
        self._seconds_between_lines = seconds_between_lines
        self._next_line = time.monotonic() + min(seconds_between_lines, SECONDS_BEFORE_FIRST_LINE)
        self._bar = _Bar() if allow_bar and sys.stderr.isatty() else None

    @property
    def has_bar(self) -> bool:
        return self._bar is not None

    def update(self, done: int, total: int, line: str, notes: Sequence[str] = ()) -> None:
        """Show that `done` of `total` are done, as `line` says. Only a bar shows the `notes`."""
        if self._bar:
            self._bar.draw(done, total, line, notes)
        elif self._seconds_between_lines and time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + self._seconds_between_lines
            self._write(line)

    def close(self) -> None:
        if self._bar:
            self._bar.close()


@contextmanager
def progress_bar(label: str, *, allow_bar: bool = True) -> Iterator[Callable[[int, int], None]]:
    """Show progress through a function that takes how much is done, and of how much."""
    with closing(ProgressDisplay(allow_bar=allow_bar)) as display:
        yield lambda done, total: display.update(done, total, f"{label}: {done:,} of {total:,}")


def with_progress(items: Iterable[T], total: int, *, beside_output: bool) -> Iterator[T]:
    """Yield the items and show progress, with no bar `beside_output` that goes to a terminal."""
    with progress_bar("Pages", allow_bar=not (beside_output and sys.stdout.isatty())) as update:
        for done, item in enumerate(items):
            update(done, total)
            yield item


class _Bar:
    """A bar and a few lines, redrawn below the log."""

    def __init__(self) -> None:
        from rich.console import Console
        from rich.live import Live

        self._next_drawing = 0.0
        self._log_handlers = [
            handler
            for handler in logging.root.handlers
            if isinstance(handler, logging.StreamHandler) and handler.stream is sys.stderr
        ]
        self._live = Live(
            console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
        )
        self._live.start()
        # A killed process could not bring the cursor back.
        self._live.console.show_cursor(True)
        self._follow_standard_error()

    def draw(self, done: int, total: int, line: str, notes: Sequence[str]) -> None:
        from rich.console import Group
        from rich.progress_bar import ProgressBar
        from rich.text import Text

        if time.monotonic() < self._next_drawing:
            return
        self._next_drawing = time.monotonic() + SECONDS_BETWEEN_DRAWINGS
        bar = ProgressBar(total=max(total, 1), completed=done, width=60)
        warnings = [Text(clean(note), "yellow") for note in notes]
        self._live.update(Group(bar, Text(), Text(clean(line)), *warnings), refresh=True)

    def close(self) -> None:
        self._live.stop()
        self._follow_standard_error()

    def _follow_standard_error(self) -> None:
        """Point the log at `sys.stderr`, which rich replaces so that lines scroll above the bar."""
        for handler in self._log_handlers:
            handler.setStream(sys.stderr)
