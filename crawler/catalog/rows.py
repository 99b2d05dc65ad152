# MOVED
# ruff: noqa
from crawler.catalog.batch import TableRow as TableRow
