# MOVED
# ruff: noqa
from crawler.catalog.stats import JobStats as JobStats
from crawler.catalog.stats import job_stats as job_stats
