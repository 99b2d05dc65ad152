"""How our components are registered, and how they find each other."""

from collections.abc import Mapping
from typing import TypeVar

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.settings import BaseSettings

T = TypeVar("T")

Components = Mapping[str, Mapping[str, object]]


def register(settings: BaseSettings, components: Components) -> None:
    """Add to Scrapy's own `*_BASE` settings, so that a user's dict adds to ours. None removes."""
    for name, entries in components.items():
        base = settings[f"{name}_BASE"]
        for key, value in entries.items():
            # A spider registers before the add-on does, and what it has turned off stays off.
            if key not in base or base[key] is not None:
                base.set(key, value, priority=base.getpriority(key) or "default")


def extension(crawler: Crawler, kind: type[T]) -> T:
    """An extension that the caller is of no use without, so its absence turns the caller off."""
    if (found := crawler.get_extension(kind)) is None:
        raise NotConfigured
    return found
