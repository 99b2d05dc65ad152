"""Puts questions to the catalog in worker processes, and keeps the answers until it changes.

Threads would take turns at the interpreter lock after every row that they read.
"""

import asyncio
import time
from collections.abc import Callable, Hashable
from functools import partial
from typing import Annotated, Any, Concatenate, NamedTuple, ParamSpec, TypeVar, cast

from anyio import BrokenWorkerProcess, CapacityLimiter, to_process
from fastapi import Depends, Request

from crawler.engine.pool.process import usable_cores
from crawler.errors import CrawlerError
from crawler.library.catalog import Catalog
from crawler.storage import Storage
from crawler.terminal import notify
from crawler.web.serve import worker
from crawler.web.serve.edition import Edition, EditionWatch

P = ParamSpec("P")
T = TypeVar("T")
MOST_ANSWERS = 1000
# At least three, so that two slow questions hold up no quick one.
WORKERS = min(max(usable_cores(), 3), 8)
# A crawl changes the catalog all the time. An answer that took 0.3 s then stands for 3 s.
KEPT_FOR_COSTS = 10


class Kept(NamedTuple):
    """An answer, or the work towards it. The task also gives the time until which it stands."""

    edition: Edition
    task: asyncio.Task[tuple[Any, float]]

    def stands(self, edition: Edition) -> bool:
        if not self.task.done():
            return True
        if self.task.cancelled() or self.task.exception():
            return False
        return edition == self.edition or time.monotonic() < self.task.result()[1]


class Answers:
    """The site's one way to the catalog."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._watch = EditionWatch(storage)
        self._workers = CapacityLimiter(WORKERS)
        self._kept: dict[Hashable, Kept] = {}

    async def ask(
        self, question: Callable[Concatenate[Catalog, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Call a method of `Catalog`. Callers share the answer, so they must not change it."""
        key, edition = (question, args, *kwargs.items()), await self._watch.edition()
        kept = self._kept.pop(key, None)
        if kept is None or not kept.stands(edition):
            work = partial(worker.answer, self._storage, edition.file, question, *args, **kwargs)
            kept = Kept(edition, asyncio.create_task(self._in_worker(work)))
        self._kept[key] = kept
        if len(self._kept) > MOST_ANSWERS:
            del self._kept[next(iter(self._kept))]
        return cast(T, (await asyncio.shield(kept.task))[0])

    async def _in_worker(self, work: Callable[[], worker.Answer]) -> tuple[Any, float]:
        try:
            answer = await to_process.run_sync(work, limiter=self._workers)
        except BrokenWorkerProcess as error:
            raise CrawlerError("The process that was answering has ended. Try again.") from error
        for note in answer.notes:
            notify(note)
        return answer.value, time.monotonic() + KEPT_FOR_COSTS * answer.seconds

    def close(self) -> None:
        self._watch.close()


async def _answers_of(request: Request) -> Answers:
    return cast(Answers, request.app.state.answers)


SiteAnswers = Annotated[Answers, Depends(_answers_of)]
