"""A progress bar for the exports that read every raw page."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from rich.console import Console
from rich.progress import track

T = TypeVar("T")


def with_progress(items: Iterable[T], total: int, *, beside_output: bool) -> Iterable[T]:
    """Shown only on a terminal, and not `beside_output` that goes to a terminal too."""
    if not sys.stderr.isatty() or (beside_output and sys.stdout.isatty()):
        return items
    label = f"{total:,} pages"
    return track(items, label, total=total, console=Console(stderr=True), transient=True)
