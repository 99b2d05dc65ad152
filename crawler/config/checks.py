"""Checks the settings before anything uses them: Scrapy's and ours, in any project."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from urllib.parse import urlparse

from scrapy.exceptions import NotConfigured
from scrapy.settings import BaseSettings, iter_default_settings
from scrapy.utils.misc import load_object
from scrapy.utils.reactor import is_reactor_installed
from w3lib.url import file_uri_to_path

from crawler.config import options
from crawler.config.values import SCRAPY_DEFAULTS, check_values, holds_orders, in_our_project, rules
from crawler.errors import BadUsage

logger = logging.getLogger(__name__)


def check_settings(settings: BaseSettings) -> None:
    """Raise BadUsage for the first bad value, and log a warning for each misspelled name."""
    check_values(settings)
    check_paths(settings)
    check_components(settings)
    for warning in near_misses(settings):
        logger.warning(warning)


def check_components(settings: BaseSettings) -> None:
    # A module that imports Twisted's reactor before Scrapy has chosen one installs the wrong one.
    if is_reactor_installed() or not settings.getbool("TWISTED_REACTOR_ENABLED", True):
        check_imports(settings, names=settings)


def check_paths(settings: BaseSettings) -> None:
    if log_file := settings["LOG_FILE"]:
        _check_file(f"LOG_FILE={log_file}", Path(log_file), makes_folders=False)
    for uri, feed in settings.getdict("FEEDS").items():
        _check_feed(settings, str(uri), feed)
    if uri := settings["FEED_URI"]:
        _check_feed(settings, str(uri), {"format": settings["FEED_FORMAT"]})


def _check_feed(settings: BaseSettings, uri: str, feed: dict[str, Any]) -> None:
    # The URI of a remote feed can hold a password.
    label = "The feed " + re.sub(r"//.*@", "//", uri)
    formats, schemes = _enabled(settings, "FEED_EXPORTERS"), _enabled(settings, "FEED_STORAGES")
    if (name := feed.get("format", Path(uri).suffix.removeprefix("."))) not in formats:
        raise BadUsage(f"{label} has the unknown format {name!r}. Use {', '.join(formats)}.")
    if (scheme := urlparse(uri).scheme) not in schemes:
        raise BadUsage(f"{label} has the unknown scheme {scheme}:. Use {', '.join(schemes[1:])}.")
    in_batches = feed.get("batch_item_count", settings.getint("FEED_EXPORT_BATCH_ITEM_COUNT"))
    if in_batches and not re.search(r"%\(batch_(time|id)\)", uri):
        raise BadUsage(f"{label} is written in batches, so its name needs %(batch_id)d.")
    if scheme in ("", "file"):
        _check_file(label, Path(file_uri_to_path(uri) if scheme else uri), makes_folders=True)


def _enabled(settings: BaseSettings, name: str) -> list[str]:
    return sorted(key for key, value in settings.getwithbase(name).items() if value)


def _check_file(label: str, path: Path, *, makes_folders: bool) -> None:
    try:
        if path.is_dir():
            raise BadUsage(f"{label} can't be written: it is a folder.")
        if not path.exists():
            folders = path.absolute().parents
            folder = next(filter(Path.exists, folders)) if makes_folders else folders[0]
            TemporaryFile(dir=folder).close()
        elif not os.access(path, os.W_OK):
            raise BadUsage(f"{label} can't be written: it is read-only.")
    except OSError as error:
        raise BadUsage(f"{label} can't be written: {error.strerror}.") from error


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


LONG_NAME = 20


def near_misses(settings: BaseSettings) -> Iterator[str]:
    """A warning for each. Any other unknown name may be a plug-in's or the user's own."""
    known = rules(settings)
    for name in settings:
        if name in known:
            continue
        slips, meant = min((_slips(name, other), other) for other in known)
        if slips <= (2 if len(meant) >= LONG_NAME else 1) and not _is_plural(settings, name, meant):
            yield f"{name} is not a setting of Scrapy's or ours. Did you mean {meant}?"


def _slips(name: str, other: str) -> int:
    """Letters added, dropped, changed or swapped, whatever the case and the underscores."""
    typed, real = (text.upper().replace("_", "").replace("-", "").strip() for text in (name, other))
    longest = max(len(typed), len(real))
    # Slips are rare in the first letter, and EMAIL_HOST is no slip for MAIL_HOST.
    if typed[:1] != real[:1] or abs(len(typed) - len(real)) > 2:
        return longest
    blocks = SequenceMatcher(a=typed, b=real).get_matching_blocks()
    return longest - sum(block.size for block in blocks)


def _is_plural(settings: BaseSettings, name: str, meant: str) -> bool:
    """USER_AGENTS = [...] is the user's own list, and no slip for USER_AGENT."""
    takes_text = isinstance(SCRAPY_DEFAULTS.get(meant), str)
    return takes_text and isinstance(settings[name], list | tuple | set | Mapping)


# By the start of their names.
REPLACED = {
    "AUTOTHROTTLE_": "the adaptive throttle does that work; see ADAPTIVE_THROTTLE_ENABLED",
    "CONCURRENT_REQUESTS_PER_IP": "limits are kept by host; see CONCURRENT_REQUESTS_PER_DOMAIN",
    "DUPEFILTER_CLASS": "the frontier filters duplicates; see REQUEST_FINGERPRINTER_CLASS",
    "RANDOMIZE_DOWNLOAD_DELAY": "see DOWNLOAD_DELAY_JITTER",
    "ROBOTSTXT_PARSER": "robots.txt is always read with Protego",
    "SCHEDULER_": "the frontier is the queue, ordered by priority and then by depth",
}
# The one value that is honoured: it turns filtering off.
HONOURED = {"DUPEFILTER_CLASS": "scrapy.dupefilters.BaseDupeFilter"}


def warn_of_replaced_settings(
    settings: BaseSettings, replaced: Mapping[str, str] = REPLACED
) -> None:
    for name, default in iter_default_settings():
        instead = next((why for start, why in replaced.items() if name.startswith(start)), None)
        if instead and str(settings[name]) not in (str(default), HONOURED.get(name)):
            logger.warning("%s has no effect here: %s.", name, instead)
