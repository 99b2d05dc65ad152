# MOVED
# ruff: noqa
from crawler.catalog.staged import REUSED as REUSED
