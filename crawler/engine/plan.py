# MOVED
# ruff: noqa
from crawler.engine.job import JobPlan as JobPlan
from crawler.engine.job import holds_scrapys_own_job as holds_scrapys_own_job
