"""What each setting must hold."""

import codecs
import logging
import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, iter_default_settings

from crawler.config import options
from crawler.errors import BadUsage

SCRAPY_DEFAULTS = dict(iter_default_settings())


@dataclass(frozen=True)
class Rule:
    """What a setting must be. `accepts` may also refuse by raising, as Scrapy's getters do."""

    expected: str
    accepts: Callable[[BaseSettings, str], object]


SWITCH = Rule("True or False", lambda s, name: s.getbool(name) in (True, False))
INTEGER = Rule("a whole number", lambda s, name: math.isfinite(s.getint(name)))
COUNT = Rule("a whole number, 0 or more", lambda s, name: s.getint(name) >= 0)
POSITIVE_COUNT = Rule("a whole number, 1 or more", lambda s, name: s.getint(name) > 0)
NUMBER = Rule("a number, 0 or more", lambda s, name: 0 <= s.getfloat(name) < math.inf)
ANY_NUMBER = Rule("a number", lambda s, name: not math.isnan(s.getfloat(name)))
POSITIVE_NUMBER = Rule("a number more than 0", lambda s, name: 0 < s.getfloat(name) < math.inf)
DURATION = Rule("a duration such as 90s, 12h or 7d", lambda s, n: options.duration(s, n) >= 0)
POSITIVE_DURATION = Rule("a duration more than 0, such as 90s", options.duration)
INTEGERS = Rule(
    "whole numbers with commas between", lambda s, name: all(int(n) >= 0 for n in s.getlist(name))
)
LIST = Rule("a list", lambda s, name: isinstance(s.getlist(name), list))
DICT = Rule('a JSON object, such as {"name": 1}', lambda s, n: isinstance(s.getdict(n), dict))
ORDERS = Rule(
    'an order or null for each import path, such as {"mine.Component": 500}',
    lambda s, name: all(isinstance(n, int | float | None) for n in s.getdict(name).values()),
)
OPTIONS = Rule(
    'an object of options for each key, such as {"key": {"option": 1}}',
    lambda s, name: all(isinstance(value, dict) for value in s.getdict(name).values()),
)
LOG_LEVEL = Rule(
    "DEBUG, INFO, WARNING, ERROR or CRITICAL",
    lambda s, name: isinstance(s[name], int) or s[name] in logging.getLevelNamesMapping(),
)
LOG_FORMAT = Rule("a format such as '%(message)s'", lambda s, name: logging.Formatter(s[name]))
ENCODING = Rule("an encoding such as utf-8", lambda s, name: codecs.lookup(s[name] or "utf-8"))
FOLDER = Rule("the path of a folder", lambda s, name: str(s[name] or "").strip())
# These readers raise a BadUsage of their own.
ORIGIN = Rule("a URL", options.base_url)
URL = Rule("a URL", lambda s, name: options.base_url(s, name, path_allowed=True))
HOSTS = Rule("host names", lambda s, name: isinstance(options.hosts(s, name), list))

# None is for a setting that only the code that uses it can judge.
ENGINE_RULES: dict[str, Rule | None] = {
    "ADAPTIVE_THROTTLE_ENABLED": SWITCH,
    "ADAPTIVE_THROTTLE_MAX_DELAY": NUMBER,
    "ALLOWED_PRIVATE_HOSTS": HOSTS,
    "CRAWLER_CONTACT": None,
    "CRAWL_WINDOW": None,
    "DATABASE_URL": None,
    "FRONTIER_ENABLED": SWITCH,
    "JOB_NAME": None,
    "OUTAGE_KEEPS_QUEUE": SWITCH,
    "OUTAGE_TIMEOUT": DURATION,
    "RETRY_DELAY": DURATION,
    "ROBOTSTXT_MAX_AGE": DURATION,
}
# In another project these names are the user's own, and may mean anything.
PROJECT_RULES: dict[str, Rule | None] = {
    "BLOCKED_DOMAINS": HOSTS,
    "CATALOG_COMPONENTS": None,
    "CRAWL_FILTERS": LIST,
    "DATA_DIR": FOLDER,
    "DELTAFETCH_ENABLED": SWITCH,
    "DELTAFETCH_MAX_AGE": DURATION,
    "CONFIRM_LOSS_AFTER": DURATION,
    "DELTAFETCH_RESET": SWITCH,
    "DOCUMENT_DROP": None,
    "DOCUMENT_SELECTOR": None,
    "GITHUB_API_URL": URL,
    "GITHUB_URL": ORIGIN,
    "PAGE_PROCESSORS": LIST,
    "PAGE_PROCESSOR_TIMEOUT": POSITIVE_DURATION,
    "PAGE_PROCESSOR_WORKERS": COUNT,
    "RAW_HTML_GZIP": SWITCH,
    "RAW_HTML_STORE": None,
}
# Where the type of Scrapy's default says too little or misleads: DOWNLOAD_DELAY's is an int.
RULES_BY_ENDING = {
    "DOWNLOAD_TIMEOUT": POSITIVE_NUMBER,
    "CONCURRENT_ITEMS": POSITIVE_COUNT,
    "THREADPOOL_MAXSIZE": POSITIVE_COUNT,
    "_DELAY": NUMBER,
    "_TIMEOUT": NUMBER,
    "_ENABLED": SWITCH,
    "_USE_SSL": SWITCH,
    "_CONNECTIONS": COUNT,
    "_PRIORITY": INTEGER,
    "_PRIORITY_ADJUST": INTEGER,
    "_INDENT": INTEGER,
    "_CODES": INTEGERS,
    "_ENCODING": ENCODING,
    "LOG_LEVEL": LOG_LEVEL,
    "LOG_FORMAT": LOG_FORMAT,
    "FEEDS": OPTIONS,
    "DOWNLOAD_SLOTS": OPTIONS,
}
RULES_BY_TYPE = {bool: SWITCH, int: COUNT, float: NUMBER, list: LIST, dict: DICT}
# Scrapy runs with these numbers out of range, so in other projects we do too.
LOOSER_RULES = {COUNT: INTEGER, NUMBER: ANY_NUMBER, POSITIVE_NUMBER: ANY_NUMBER}


def check_values(settings: BaseSettings) -> None:
    """Raise `BadUsage` for the first bad value of a setting of Scrapy's or ours."""
    for name, rule in rules(settings).items():
        if rule and name in settings and not _accepts(rule, settings, name):
            value = settings[name]
            shown = dict(value) if isinstance(value, Mapping) else value
            raise BadUsage(f"{name}={shown!r} must be {rule.expected}.")


def rules(settings: BaseSettings) -> dict[str, Rule | None]:
    """Return a rule, or None, for every setting that Scrapy or we read in this project."""
    scrapys = {name: _scrapy_rule(name) for name in SCRAPY_DEFAULTS}
    if not uses_our_defaults(settings):
        scrapys = {name: rule and LOOSER_RULES.get(rule, rule) for name, rule in scrapys.items()}
        return scrapys | ENGINE_RULES
    return scrapys | ENGINE_RULES | PROJECT_RULES


def in_our_project(settings: BaseSettings) -> bool:
    return "crawler.spiders" in settings.getlist("SPIDER_MODULES")


def uses_our_defaults(settings: BaseSettings) -> bool:
    """Say whether this is our project or one of our spiders, and not just the add-on."""
    return in_our_project(settings) or "CATALOG_COMPONENTS" in settings


def claims_database(settings: BaseSettings) -> bool:
    """Say whether DATABASE_URL is plainly meant for us, and not for a project's own pipeline."""
    priority = settings.getpriority("DATABASE_URL") or 0
    is_from_command_line = priority >= SETTINGS_PRIORITIES["cmdline"]
    return is_from_command_line or bool(settings.get("JOB_NAME")) or uses_our_defaults(settings)


def is_command_line() -> bool:
    """Say whether the `scrapy` command is running, and not a script of the user's."""
    main = getattr(sys.modules["__main__"].__spec__, "name", None)
    return "scrapy.cmdline" in (main, *sys.modules)


def holds_orders(name: str) -> bool:
    """Say whether a setting gives components their order, as DOWNLOADER_MIDDLEWARES does."""
    base = SCRAPY_DEFAULTS.get(f"{name}_BASE")
    return name == "ADDONS" or (base is not None and all(type(n) is int for n in base.values()))


def _scrapy_rule(name: str) -> Rule | None:
    """Return the rule that follows from the name and the default of a setting of Scrapy's."""
    if holds_orders(name):
        return ORDERS
    by_ending = (rule for ending, rule in RULES_BY_ENDING.items() if name.endswith(ending))
    return next(by_ending, RULES_BY_TYPE.get(type(SCRAPY_DEFAULTS[name])))


def _accepts(rule: Rule, settings: BaseSettings, name: str) -> bool:
    try:
        return bool(rule.accepts(settings, name))
    except (TypeError, ValueError, LookupError, OverflowError):
        return False
