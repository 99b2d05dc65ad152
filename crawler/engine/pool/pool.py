# MOVED
# ruff: noqa
from crawler.workers import Pool as Pool
