# MOVED
# ruff: noqa
from crawler.workers import usable_cores as usable_cores
