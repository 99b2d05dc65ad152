# MOVED
# ruff: noqa
from crawler.workers import map_on_all_cores as map_on_all_cores
