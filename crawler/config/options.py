"""Reads the settings that need more than Scrapy's getters, and names any that is wrong."""

import math
import pkgutil
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from scrapy.settings import BaseSettings

from crawler.errors import BadUsage
from crawler.text.times import parse_duration
from crawler.urls import normalize_url
from crawler.urls.origins import hostname_of, origin_of

COUNTS = (
    *("CLOSESPIDER_ITEMCOUNT", "CLOSESPIDER_PAGECOUNT", "CONCURRENT_REQUESTS", "DEPTH_LIMIT"),
    *("CONCURRENT_REQUESTS_PER_DOMAIN", "DOWNLOAD_MAXSIZE", "PAGE_PROCESSOR_WORKERS"),
    *("RETRY_TIMES", "URLLENGTH_LIMIT", "CLOSESPIDER_ERRORCOUNT"),
)
NUMBERS = (
    *("ADAPTIVE_THROTTLE_MAX_DELAY", "CLOSESPIDER_TIMEOUT", "DOWNLOAD_DELAY"),
    *("DOWNLOAD_DELAY_JITTER", "DOWNLOAD_TIMEOUT"),
)
SWITCHES = (
    *("ADAPTIVE_THROTTLE_ENABLED", "DELTAFETCH_ENABLED", "DELTAFETCH_RESET", "RAW_HTML_GZIP"),
    *("DOWNLOAD_VERIFY_CERTIFICATES", "ROBOTSTXT_OBEY"),
)
DURATIONS = (
    *("DELTAFETCH_MAX_AGE", "OUTAGE_TIMEOUT", "PAGE_PROCESSOR_TIMEOUT", "RETRY_DELAY"),
    "ROBOTSTXT_MAX_AGE",
)


def check_settings(settings: BaseSettings) -> None:
    kinds: list[tuple[tuple[str, ...], Callable[[str], float], str]] = [
        (COUNTS, settings.getint, "a whole number, 0 or more"),
        (NUMBERS, settings.getfloat, "a number, 0 or more"),
        (SWITCHES, settings.getbool, "True or False"),
        (DURATIONS, lambda name: duration(settings, name), "a duration such as 90s, 12h or 7d"),
    ]
    for names, read, expected in kinds:
        for name in names:
            with suppress(TypeError, ValueError):
                if 0 <= read(name) < math.inf:
                    continue
            raise BadUsage(f"{name}={settings[name]!r} must be {expected}.")
    if not settings.getfloat("DOWNLOAD_TIMEOUT") or not duration(
        settings, "PAGE_PROCESSOR_TIMEOUT"
    ):
        raise BadUsage("DOWNLOAD_TIMEOUT and PAGE_PROCESSOR_TIMEOUT must be more than 0.")


def duration(settings: BaseSettings, name: str) -> float:
    return parse_duration(settings[name])


def base_url(settings: BaseSettings, name: str, *, path_allowed: bool = False) -> str:
    url = (normalize_url(str(settings[name])) or "").rstrip("/")
    if not url or re.search("[?#]", url) or (url != origin_of(url) and not path_allowed):
        raise BadUsage(f"{name}={settings[name]!r} must be a URL such as https://HOST[:PORT].")
    return url


def hosts(settings: BaseSettings, name: str) -> list[str]:
    return host_names(name, settings.getlist(name))


def host_names(name: str, values: list[str]) -> list[str]:
    """Host names as URLs carry them. Also takes `*.a.org`, `a.org:80` and `https://a.org/`."""
    names = []
    for value in filter(None, map(str.strip, values)):
        bare = re.sub(r"^\w+://", "", value).removeprefix("*").removeprefix(".").rstrip("/")
        url = normalize_url(f"http://{bare}") or normalize_url(f"http://[{bare}]")
        if not url or re.search(r"[/*?#@\s]", bare):
            raise BadUsage(f"{name}: {value!r} is not a host name.")
        names.append(hostname_of(url))
    return names


def functions(settings: BaseSettings, name: str) -> dict[str, Callable[..., Any]]:
    """The functions that a setting lists, by import path."""
    found = {}
    for entry in settings.getlist(name):
        path = f"{entry.__module__}.{entry.__qualname__}" if callable(entry) else entry.strip()
        try:
            found[path] = pkgutil.resolve_name(path)
        except Exception as error:
            raise BadUsage(f"{name}: can't import {path!r}: {error}") from error
        if not callable(found[path]):
            raise BadUsage(f"{name}: {path!r} is not a function.")
    return found
