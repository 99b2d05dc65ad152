"""Reads pages in the pool: our extractors first, then the user's processors."""

from collections.abc import Sequence
from typing import Self

from scrapy.settings import BaseSettings

from crawler.catalog.results import Content, Outlink
from crawler.config import options
from crawler.engine.pool.pool import Pool
from crawler.errors import ProcessingFailed
from crawler.parsing.messages import ParseInput, ParseResult
from crawler.parsing.parse import process, read


class Parser:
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

    async def read(self, source: ParseInput, *, keep_raw: bool = True) -> ParseResult:
        try:
            reading = await self.pool.run(read, source, keep_raw)
        except ProcessingFailed as error:
            return ParseResult(Content(source.url, source.fetched_at), "failed", str(error))
        content = reading.content
        # A call of its own, so that a processor that fails can't cost the page's links.
        if self._processors and content.record and content.outlinks is not None:
            try:
                fields, urls = await self.pool.run(
                    process, source, content.record, self._processors
                )
            except ProcessingFailed as error:
                reading.outcome, reading.reason = "failed", f"page processor: {error}"
                content.record = content.links = None
            else:
                content.record["extra"] = dict(fields)
                content.outlinks += map(Outlink, urls)
        return reading
