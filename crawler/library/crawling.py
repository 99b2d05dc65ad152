"""`crawler.crawl`: a crawl from a script."""

import asyncio
import multiprocessing
import os
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, cast

from scrapy import Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.settings import Settings

from crawler.config.paths import check_paths
from crawler.config.values import check_values
from crawler.errors import CrawlerError
from crawler.library.running import CrawlSummary, crawler_for, run_crawl


@dataclass(frozen=True)
class _Order:
    spider: str | type[Spider]
    settings: Mapping[str, Any]
    arguments: dict[str, Any]


def crawl(
    spider: str | type[Spider], *, settings: Mapping[str, Any] | None = None, **arguments: Any
) -> CrawlSummary:
    """Run a spider until it finishes or pauses, as `scrapy crawl` does with `-s` and `-a`.

    Raises `CrawlerError` where the command would exit with 1 or 2. Each crawl runs in a forked
    process, since Scrapy's reactor can start only once, so this can be called again and again.
    """
    ours, theirs = multiprocessing.Pipe(duplex=False)
    order = _Order(spider, settings or {}, arguments)
    child = multiprocessing.get_context("fork").Process(target=_run, args=(order, theirs))
    child.start()
    theirs.close()
    try:
        ended = ours.recv()
    except EOFError:
        child.join()
        raise CrawlerError(f"The crawl's process died (exit status {child.exitcode}).") from None
    except BaseException:
        child.terminate()
        raise
    finally:
        ours.close()
        child.join()
    if isinstance(ended, CrawlerError):
        raise ended
    return cast(CrawlSummary, ended)


def _run(order: _Order, answer: Connection) -> None:
    try:
        answer.send(_crawl(order))
    except CrawlerError as error:
        answer.send(error)
    except Exception as error:
        traceback.print_exc()
        answer.send(CrawlerError(f"The crawl stopped on an unexpected error: {error!r}"))


def _crawl(order: _Order) -> CrawlSummary:
    settings = Settings()
    settings.setmodule(os.environ.get("SCRAPY_SETTINGS_MODULE") or "crawler.settings", "project")
    settings.setdict(dict(order.settings), priority="cmdline")
    check_values(settings)
    check_paths(settings)
    # The caller's may be running, as in a notebook.
    asyncio.set_event_loop_policy(None)
    process = AsyncCrawlerProcess(settings)
    return run_crawl(process, crawler_for(process, order.spider), order.arguments)
