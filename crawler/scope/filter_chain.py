# MOVED
# ruff: noqa
from crawler.filters import FilterChain as FilterChain
from crawler.catalog.staged import NOT_RECORDED as NOT_RECORDED
from crawler.filters import Patterns as Patterns
