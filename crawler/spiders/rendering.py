"""The site spider's `render` argument. Only a crawl that gives it imports the browser's code."""

import logging
from importlib import import_module

from scrapy.settings import BaseSettings

from crawler.engine.job import has_job, register
from crawler.errors import BadUsage, needs_extra
from crawler.filters import Filter, drop_fragment
from crawler.spiders.base import CatalogSpider
from crawler.spiders.configuration import choice
from crawler.urls import drop_anchor

logger = logging.getLogger(__name__)

LAUNCH_OPTIONS = "PLAYWRIGHT_LAUNCH_OPTIONS"
MODULE = "crawler.middlewares.render"


def set_up(spider: CatalogSpider) -> dict[str, str]:
    """Install the middleware if it is asked for. Returns what that adds to `job_arguments`."""
    if getattr(spider, "render", None) is None:
        return {}
    mode = choice(spider, "render", "auto", "always")
    if not has_job(spider.crawler):
        raise BadUsage("render works only with the crawl command.")
    _check_playwright_settings(spider.settings)
    with needs_extra("render", f"render={mode}"):
        import_module(MODULE)
    # Responses reach it after the status middleware, so it sees only pages and redirects.
    register(spider.settings, {"DOWNLOADER_MIDDLEWARES": {f"{MODULE}.RenderMiddleware": 530}})
    return {"render": mode}


def keeping_routes(filters: list[Filter]) -> list[Filter]:
    return [drop_anchor if each is drop_fragment else each for each in filters]


def _check_playwright_settings(settings: BaseSettings) -> None:
    try:
        given = settings.getdict(LAUNCH_OPTIONS)
    except (TypeError, ValueError) as error:
        raise BadUsage(f"{LAUNCH_OPTIONS} must be a JSON object: {error}.") from None
    if "proxy" in given:
        raise BadUsage(f"{LAUNCH_OPTIONS} takes no proxy: set https_proxy for the whole crawl.")
    for name in map(str, settings):
        if name.startswith("PLAYWRIGHT_") and name != LAUNCH_OPTIONS:
            logger.warning("%s has no effect on -a render.", name)
