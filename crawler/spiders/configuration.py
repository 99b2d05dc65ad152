"""Sets a crawl up for one of our spiders: its components, its defaults and its arguments."""

import inspect
import logging
from collections.abc import Collection
from typing import Any

from scrapy import Spider
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from crawler import settings as project_settings
from crawler.engine.job import register
from crawler.errors import BadUsage

logger = logging.getLogger(__name__)

# scrapyd passes the first two, and the third is scrapy-deltafetch's.
ALWAYS_TAKEN_ARGUMENTS = {"_job", "_version", "deltafetch_reset"}
# Our spiders' defaults, below anything that the user sets.
SETTINGS = {
    "LOG_FORMATTER": "crawler.extensions.log_formatter.BriefLogFormatter",
    # What our pages have no use for costs time at each of them.
    "CONCURRENT_ITEMS": 1,
    "DOWNLOADER_STATS": False,
    "METAREFRESH_ENABLED": False,
    "WARN_ON_GENERATOR_RETURN_VALUE": False,
    # The scheduler bounds pages by number. Scrapy's 5 MB would let one big page stop downloads.
    "SCRAPER_SLOT_MAX_ACTIVE_SIZE": 64 * 1024 * 1024,
}
# Scrapy imports a component even if its switch is off, and these are slow to import.
SLOW_TO_IMPORT = {
    "COOKIES_ENABLED": "scrapy.downloadermiddlewares.cookies.CookiesMiddleware",
    "REMOTE_CONTROL_ENABLED": "scrapy.extensions.remote_control.RemoteControl",
    "TELNETCONSOLE_ENABLED": "scrapy.extensions.telnet.TelnetConsole",
}
_ONLY_OTHERS = "it applies only to requests with a callback of their own"
REPLACED_SETTINGS = {
    "DEPTH_PRIORITY": "the crawl is breadth first",
    "DEPTH_STATS_VERBOSE": "`export outcomes` gives each URL's depth",
    "HTTPERROR_": _ONLY_OTHERS,
    "REDIRECT_": _ONLY_OTHERS,
    "RETRY_EXCEPTIONS": _ONLY_OTHERS,
    "RETRY_HTTP_CODES": _ONLY_OTHERS,
    "RETRY_PRIORITY_ADJUST": _ONLY_OTHERS,
}


def add_components(settings: BaseSettings, *, cookies: bool) -> None:
    """Add our components and defaults beneath the user's own, in whichever project."""
    for name, value in vars(project_settings).items():
        if name.isupper() and name not in settings:
            settings.set(name, value, priority="default")
    if settings["DELTAFETCH_DIR"]:
        logger.warning("DELTAFETCH_DIR has no effect here: the catalog takes its place.")
    settings["ADDONS"].set("crawler.addon.Addon", 100, priority="cmdline")
    register(settings, settings.getdict("CATALOG_COMPONENTS"))
    settings.setdict({**SETTINGS, "COOKIES_ENABLED": cookies}, priority="addon")
    for switch, path in SLOW_TO_IMPORT.items():
        if not settings.getbool(switch):
            settings["DOWNLOADER_MIDDLEWARES_BASE"].pop(path, None)
            settings["EXTENSIONS_BASE"].pop(path, None)


def is_enabled(settings: BaseSettings, name: str, component: type) -> bool:
    """Say whether a setting such as ITEM_PIPELINES has this component, or a subclass of it."""
    orders = settings.get_component_priority_dict_with_base(name)
    enabled = (load_object(path) for path, order in orders.items() if order is not None)
    return any(isinstance(each, type) and issubclass(each, component) for each in enabled)


def added_arguments(kind: type[Spider], own: Collection[str], given: Collection[str]) -> list[str]:
    """Return the arguments that a subclass has added. Raises `BadUsage` for an unknown one."""
    added = sorted(set(given) - {*own, *ALWAYS_TAKEN_ARGUMENTS})
    known = {name for each in kind.__mro__ if is_users(each) for name in vars(each)}
    if known:
        known.update(inspect.signature(kind.__init__).parameters)
    for name in added:
        if name not in known:
            taken = ", ".join(own)
            raise BadUsage(f"Unknown argument {name!r}: {kind.name} takes {taken}.")
    return added


def is_users(kind: type) -> bool:
    """Say whether a class is neither ours, nor Scrapy's, nor Python's."""
    if kind.__module__.startswith(("scrapy.", "builtins")):
        return False
    return not vars(kind).get("is_shipped")


def argument(spider: Spider, name: str, default: Any = None) -> Any:
    """Return a spider's argument. A subclass's method of that name, such as `follow`, is none."""
    value = getattr(spider, name, None)
    return default if value is None or inspect.ismethod(value) else value


def choice(spider: Spider, name: str, *choices: str) -> str:
    """Return an argument that must be one of `choices`, of which the first is the default."""
    value = str(argument(spider, name, choices[0]))
    if value not in choices:
        raise BadUsage(f"{name}={value!r} must be {' or '.join(choices)}.")
    return value


def as_list(value: Any, separator: str | None = None) -> list[str]:
    """Return an argument as a list. A script gives one where the command line gives a string."""
    if not isinstance(value, str):
        return [getattr(each, "pattern", str(each)) for each in value or ()]
    if separator:
        return value.split(separator)
    return [value] if value else []
