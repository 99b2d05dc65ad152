"""One small interface over SQLite and PostgreSQL. Imports no Scrapy."""

from crawler.db.base import Database, Schema, chunked, marks

__all__ = ["Database", "Schema", "chunked", "marks"]
