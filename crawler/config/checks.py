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
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object
from scrapy.utils.reactor import is_reactor_installed
from w3lib.url import file_uri_to_path

from crawler.config import options
from crawler.config.values import (
    SCRAPY_DEFAULTS,
    check_values,
    holds_orders,
    in_our_project,
    rules,
    uses_our_defaults,
)
from crawler.errors import BadUsage

logger = logging.getLogger(__name__)

# Scrapy imports these as it makes its process, before any add-on or command runs.
PROCESS_IMPORTS = ("ASYNCIO_EVENT_LOOP", "SPIDER_LOADER_CLASS", "SPIDER_MODULES", "TWISTED_REACTOR")
FUNCTION_LISTS = ("CRAWL_FILTERS", "PAGE_PROCESSORS")
IMPORT_PATH = re.compile(r"(scrapy|twisted)\.[\w.]+")
LONG_NAME = 20
# Scrapy's settings whose work the engine does another way, by the start of their names.
REPLACED = {
    "AUTOTHROTTLE_": "the adaptive throttle does that work; see ADAPTIVE_THROTTLE_ENABLED",
    "CONCURRENT_REQUESTS_PER_IP": "limits are kept by host; see CONCURRENT_REQUESTS_PER_DOMAIN",
    "DUPEFILTER_CLASS": "the frontier filters duplicates; see REQUEST_FINGERPRINTER_CLASS",
    "ROBOTSTXT_PARSER": "robots.txt is always read with Protego",
    "SCHEDULER_": "the frontier is the queue, ordered by priority and then by depth",
}
# The one value that is honoured: it turns filtering off.
HONOURED = {"DUPEFILTER_CLASS": "scrapy.dupefilters.BaseDupeFilter"}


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
    """Check that the log and the feeds can be written, without making or emptying them."""
    if log_file := settings["LOG_FILE"]:
        _check_file(f"LOG_FILE={log_file}", Path(log_file), makes_folders=False)
    feeds = {str(uri): feed for uri, feed in settings.getdict("FEEDS").items()}
    if settings["FEED_URI"]:
        feeds[str(settings["FEED_URI"])] = {"format": settings["FEED_FORMAT"]}
    for uri, feed in feeds.items():
        # The URI of a remote feed can hold a password.
        label = "The feed " + re.sub(r"//.*@", "//", uri)
        # In other projects, a spider or a later add-on may bring formats and schemes.
        if uses_our_defaults(settings):
            _check_feed(settings, label, uri, feed)
        if uri.startswith("file:"):
            _check_file(label, Path(file_uri_to_path(uri)), makes_folders=True)
        elif not urlparse(uri).scheme and not uri.startswith("%("):
            _check_file(label, Path(uri), makes_folders=True)


def _check_feed(settings: BaseSettings, label: str, uri: str, feed: dict[str, Any]) -> None:
    formats = _enabled(settings, "FEED_EXPORTERS")
    schemes = _enabled(settings, "FEED_STORAGES")
    name = feed.get("format", Path(uri).suffix.removeprefix("."))
    if name not in formats:
        raise BadUsage(f"{label} has the unknown format {name!r}. Use {', '.join(formats)}.")
    scheme = urlparse(uri).scheme
    if scheme not in schemes:
        raise BadUsage(f"{label} has the unknown scheme {scheme}:. Use {', '.join(schemes[1:])}.")
    in_batches = feed.get("batch_item_count", settings.getint("FEED_EXPORT_BATCH_ITEM_COUNT"))
    if in_batches and not re.search(r"%\(batch_(time|id)\)", uri):
        raise BadUsage(f"{label} is written in batches, so its name needs %(batch_id)d.")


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


def check_imports(settings: BaseSettings, *, names: Iterable[str]) -> None:
    """Check that the import paths in the named settings lead somewhere."""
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
        if not settings.getbool("SPIDER_LOADER_WARN_ONLY"):
            yield from settings.getlist(name)
    elif name in ("ASYNCIO_EVENT_LOOP", "FEED_URI_PARAMS", "TWISTED_REACTOR"):
        yield from filter(None, [settings[name]])
    # A referrer policy may also be a word, such as `same-origin`.
    elif name != "REFERRER_POLICY" and IMPORT_PATH.fullmatch(str(SCRAPY_DEFAULTS[name])):
        yield settings[name]


def _check_import(name: str, path: object) -> None:
    try:
        if name == "SPIDER_MODULES":
            import_module(str(path))
        elif isinstance(path, str):
            load_object(path)
    except NotConfigured:
        pass
    except Exception as error:
        raise BadUsage(f"{name}: can't import {path!r}: {error}") from error


def near_misses(settings: BaseSettings) -> Iterator[str]:
    """Yield a warning for each name that is a slip from a setting's. Others may be plug-ins'."""
    known = rules(settings)
    for name in settings:
        if name in known:
            continue
        slips, meant = min((_slips(name, other), other) for other in known)
        if slips <= (2 if len(meant) >= LONG_NAME else 1) and not _is_plural(settings, name, meant):
            yield f"{name} is not a setting of Scrapy's or ours. Did you mean {meant}?"


def _slips(name: str, other: str) -> int:
    """Count the letters added, dropped, changed or swapped, whatever the case and underscores."""
    typed, real = (text.upper().replace("_", "").replace("-", "").strip() for text in (name, other))
    longest = max(len(typed), len(real))
    # Slips are rare in the first letter, and EMAIL_HOST is no slip for MAIL_HOST.
    if typed[:1] != real[:1] or abs(len(typed) - len(real)) > 2:
        return longest
    blocks = SequenceMatcher(a=typed, b=real).get_matching_blocks()
    return longest - sum(block.size for block in blocks)


def _is_plural(settings: BaseSettings, name: str, meant: str) -> bool:
    """Say whether this is a list of the user's own, as USER_AGENTS is beside USER_AGENT."""
    takes_text = isinstance(SCRAPY_DEFAULTS.get(meant), str)
    return takes_text and isinstance(settings[name], list | tuple | set | Mapping)


def warn_of_replaced_settings(
    settings: BaseSettings, replaced: Mapping[str, str] = REPLACED
) -> None:
    """Warn of each setting that was changed and has no effect."""
    for name, default in SCRAPY_DEFAULTS.items():
        instead = next((why for start, why in replaced.items() if name.startswith(start)), None)
        if instead and str(settings[name]) not in (str(default), HONOURED.get(name)):
            logger.warning("%s has no effect here: %s.", name, instead)
