# MOVED
# ruff: noqa
from crawler.catalog.visits import StoredRow as StoredRow
from crawler.catalog.visits import stored_page as stored_page
from crawler.catalog.visits import stored_pages as stored_pages
