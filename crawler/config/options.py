"""Reads the settings that need more than Scrapy's getters."""

from __future__ import annotations

import pkgutil
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from crawler.errors import BadUsage
from crawler.text.times import parse_duration
from crawler.urls import hostname_of, normalize_url, origin_of

if TYPE_CHECKING:
    from scrapy.settings import BaseSettings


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
    """Return host names as URLs carry them, also for `*.a.org`, `a.org:80` and `https://a.org/`."""
    names = []
    for value in filter(None, map(str.strip, values)):
        bare = re.sub(r"^\w+://", "", value).removeprefix("*").removeprefix(".").rstrip("/")
        url = normalize_url(f"http://{bare}") or normalize_url(f"http://[{bare}]")
        if not url or re.search(r"[/*?#@\s]", bare):
            raise BadUsage(f"{name}: {value!r} is not a host name.")
        names.append(hostname_of(url))
    return names


def functions(settings: BaseSettings, name: str) -> dict[str, Callable[..., Any]]:
    """Import the functions that a setting lists, and return them by their paths."""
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
