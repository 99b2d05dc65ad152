"""What runs in a worker process."""

import gc
import signal
import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from crawler.library.catalog import Catalog
from crawler.storage import Storage

_notes: list[str] = []


class Answer(NamedTuple):
    """What the catalog said, and how long it took."""

    value: Any
    seconds: float
    # For the server to print, since a worker has no standard error.
    notes: list[str]


def answer(
    storage: Storage, file: int | None, question: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Answer:
    catalog, start = _catalog(storage, file), time.monotonic()
    _notes.clear()
    value = question(catalog, *args, **kwargs)
    return Answer(value, time.monotonic() - start, _notes)


@lru_cache(maxsize=1)
def _catalog(storage: Storage, file: int | None) -> Catalog:
    """Another `file` opens the catalog anew."""
    # Ctrl-C reaches the workers too, but it is for the server to end them.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()
    gc.set_threshold(20_000)
    return Catalog(
        storage.data_dir,
        storage.database_url,
        auto_refresh=False,
        notify=_notes.append,
        memory_mapped=True,
    )
