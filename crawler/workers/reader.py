"""Reads pages in the pool: our extractors first, then the user's processors."""

from collections.abc import Sequence
from typing import Self

from scrapy.settings import BaseSettings

from crawler import options
from crawler.catalog.results import Content, Lead
from crawler.errors import ProcessingFailed
from crawler.workers.messages import Reading, Source
from crawler.workers.pool import Pool
from crawler.workers.reading import process, read


class Reader:
    def __init__(self, size: int, timeout: float, processors: Sequence[str]) -> None:
        self._processors = processors
        self.pool = Pool(size, timeout, [read.__module__, *processors])

    @classmethod
    def from_settings(cls, settings: BaseSettings) -> Self:
        return cls(
            settings.getint("PAGE_PROCESSOR_WORKERS"),
            options.duration(settings, "PAGE_PROCESSOR_TIMEOUT"),
            list(options.functions(settings, "PAGE_PROCESSORS")),
        )

    async def read(self, source: Source, *, keep_raw: bool = True) -> Reading:
        try:
            reading = await self.pool.run(read, source, keep_raw)
        except ProcessingFailed as error:
            return Reading(Content(source.url, source.fetched_at), "failed", str(error))
        content = reading.content
        # A call of its own, so that a processor that fails can't cost the page's links.
        if self._processors and content.record and content.leads is not None:
            try:
                fields, urls = await self.pool.run(
                    process, source, content.record, self._processors
                )
            except ProcessingFailed as error:
                reading.outcome, reading.reason = "failed", f"page processor: {error}"
                content.record = content.links = None
            else:
                content.record["extra"] = dict(fields)
                content.leads += map(Lead, urls)
        return reading
