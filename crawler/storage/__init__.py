"""SQLite, PostgreSQL, raw pages and output files. Imports no Scrapy."""

from crawler.storage.locations import Settings, Storage

__all__ = ["Settings", "Storage"]
