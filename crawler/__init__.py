"""A polite, crash-safe crawler that turns GitHub's awesome lists into a catalog."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from crawler.errors import CrawlerError

if TYPE_CHECKING:
    from crawler.library.catalog import Catalog
    from crawler.library.crawling import CrawlSummary, crawl

__all__ = ["Catalog", "CrawlSummary", "CrawlerError", "crawl"]
__version__ = "0.3.0"

# Imported when first used, since every command and worker process imports this package.
_MODULES = {"Catalog": "catalog", "CrawlSummary": "crawling", "crawl": "crawling"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'crawler' has no attribute {name!r}")
    return getattr(import_module(f"crawler.library.{_MODULES[name]}"), name)
