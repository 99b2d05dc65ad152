"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from crawler.terminal.notices import notify

SECONDS_BETWEEN_LINES = 30


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function that takes how much is done, and of how much."""
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task(label, total=None)
    next_line = 0.0

    def update(done: int, total: int) -> None:
        nonlocal next_line
        bar.update(task, completed=done, total=total)
        if bar.disable and total and time.monotonic() > next_line:
            notify(f"{label}: {done:,} of {total:,}")
            next_line = time.monotonic() + SECONDS_BETWEEN_LINES

    with bar:
        yield update
