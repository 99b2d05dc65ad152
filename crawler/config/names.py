# MOVED
# ruff: noqa
from crawler.config.checks import near_misses as near_misses
