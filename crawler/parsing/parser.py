"""Reads pages in the pool: our extractors first, then the user's processors."""

import hashlib
import inspect
import logging
import pkgutil
from collections.abc import Iterable, Sequence
from typing import Any, Self

from scrapy.settings import BaseSettings

from crawler.catalog.results import Content, Outlink
from crawler.config import options
from crawler.errors import ProcessingFailed
from crawler.parsing.parse import ParseInput, ParseResult, read
from crawler.parsing.processing import ProcessorFailure, process
from crawler.storage.outcomes import Outcome
from crawler.workers import Pool

logger = logging.getLogger(__name__)


class Parser:
    """Parses pages in a pool of workers, which its user must close."""

    def __init__(self, size: int, timeout: float, processors: Sequence[str]) -> None:
        self.processors = processors
        self._versions = processor_versions(processors)
        self._failed_places: set[str] = set()
        self.pool = Pool(size, timeout, [process.__module__, *processors])

    @classmethod
    def from_settings(cls, settings: BaseSettings) -> Self:
        return cls(
            settings.getint("PAGE_PROCESSOR_WORKERS"),
            options.duration(settings, "PAGE_PROCESSOR_TIMEOUT"),
            list(options.functions(settings, "PAGE_PROCESSORS")),
        )

    async def read(self, source: ParseInput, *, keep_raw: bool = True) -> ParseResult:
        try:
            result = await self.pool.run(read, source, keep_raw)
        except ProcessingFailed as error:
            return ParseResult(Content(source.url, source.fetched_at), Outcome.FAILED, str(error))
        content = result.content
        result.reason = result.reason or content.note
        # A call of its own, so that a processor that fails can't cost the page's links.
        if self.processors and content.record and content.outlinks is not None:
            await self._process(source, result, content.record, content.outlinks)
        return result

    async def _process(
        self,
        source: ParseInput,
        result: ParseResult,
        record: dict[str, Any],
        outlinks: list[Outlink],
    ) -> None:
        try:
            answer = await self.pool.run(process, source, record, self.processors)
        except ProcessingFailed as error:
            answer = ProcessorFailure(str(error))
        if isinstance(answer, ProcessorFailure):
            result.outcome = Outcome.FAILED
            result.reason = f"page processor: {answer.reason}"
            result.content.record = None
            result.content.links = None
            if answer.traceback and answer.place not in self._failed_places:
                self._failed_places.add(answer.place)
                logger.error("%s, at %s\n%s", result.reason, source.url, answer.traceback)
        else:
            record["extra"] = dict(answer.fields)
            result.content.processors = dict(self._versions)
            outlinks += map(Outlink, answer.urls)


def processor_versions(paths: Iterable[str]) -> dict[str, str]:
    """Map each processor's path to a hash of its module's source, or to "" if it has none."""
    versions = {}
    for path in paths:
        module = inspect.getmodule(pkgutil.resolve_name(path))
        try:
            source = inspect.getsource(module) if module else ""
        except (OSError, TypeError):
            source = ""
        versions[path] = source and hashlib.sha256(source.encode()).hexdigest()[:8]
    return versions
