# MOVED
# ruff: noqa
from crawler.filters import FilterChain as FilterChain
from crawler.filters import Patterns as Patterns
