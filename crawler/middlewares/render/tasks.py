"""Work that may outlast the tab that asked for it."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

T = TypeVar("T")


def detached(work: Awaitable[T]) -> asyncio.Future[T]:
    """A task whose failure is not logged if nobody is left to hear of it."""
    task = asyncio.ensure_future(work)
    task.add_done_callback(lambda task: task.cancelled() or task.exception())
    return task
