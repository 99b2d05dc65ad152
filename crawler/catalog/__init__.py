"""What the crawls found: schema, writing, queries, ranking and export. Imports no Scrapy."""

from crawler.db import Schema

CATALOG = Schema(
    "catalog", __name__, steps=(("catalog.1.sql", "discovery.1.sql", "search.1.{dialect}.sql"),)
)
