"""How components find the extensions that they work with."""

from typing import TypeVar

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

T = TypeVar("T")


def extension(crawler: Crawler, kind: type[T]) -> T:
    """An extension that the caller is of no use without, so its absence turns the caller off."""
    if (found := crawler.get_extension(kind)) is None:
        raise NotConfigured
    return found
