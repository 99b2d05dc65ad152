"""Checks that the import paths in settings lead somewhere."""

import re
from collections.abc import Iterable, Iterator
from importlib import import_module

from scrapy.exceptions import NotConfigured
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from crawler.config import options
from crawler.config.values import SCRAPY_DEFAULTS, holds_orders, in_our_project
from crawler.errors import BadUsage

# Scrapy imports these as it makes its process, before any add-on or command runs.
PROCESS_IMPORTS = ("ASYNCIO_EVENT_LOOP", "SPIDER_LOADER_CLASS", "SPIDER_MODULES", "TWISTED_REACTOR")
FUNCTION_LISTS = ("CRAWL_FILTERS", "PAGE_PROCESSORS")
IMPORT_PATH = re.compile(r"(scrapy|twisted)\.[\w.]+")


def check_imports(settings: BaseSettings, *, names: Iterable[str]) -> None:
    for name in list(names):
        if name in FUNCTION_LISTS and in_our_project(settings):
            options.functions(settings, name)
        elif name in SCRAPY_DEFAULTS and settings[name] != SCRAPY_DEFAULTS[name]:
            for path in _paths(settings, name):
                _check_import(name, path)


def _paths(settings: BaseSettings, name: str) -> Iterator[object]:
    if holds_orders(name):
        yield from (path for path, order in settings.getdict(name).items() if order is not None)
    elif f"{name}_BASE" in SCRAPY_DEFAULTS:
        yield from filter(None, settings.getdict(name).values())
    elif name == "RETRY_EXCEPTIONS":
        yield from settings.getlist(name)
    elif name == "SPIDER_MODULES":
        yield from () if settings.getbool("SPIDER_LOADER_WARN_ONLY") else settings.getlist(name)
    elif name in ("ASYNCIO_EVENT_LOOP", "FEED_URI_PARAMS", "TWISTED_REACTOR"):
        yield from filter(None, [settings[name]])
    # A referrer policy may also be a word, such as `same-origin`.
    elif name != "REFERRER_POLICY" and IMPORT_PATH.fullmatch(str(SCRAPY_DEFAULTS[name])):
        yield from () if settings[name] is None else [settings[name]]


def _check_import(name: str, path: object) -> None:
    try:
        if isinstance(path, str):
            import_module(path) if name == "SPIDER_MODULES" else load_object(path)
    except NotConfigured:
        pass
    except Exception as error:
        raise BadUsage(f"{name}: can't import {path!r}: {error}") from error
