# MOVED
# ruff: noqa
from crawler.catalog.passes import finish_pass as finish_pass
from crawler.catalog.passes import seed_problem as seed_problem
