# MOVED
# ruff: noqa
from crawler.catalog.store import CatalogStore as CatalogStore
from crawler.catalog.store import JobEntry as JobEntry
