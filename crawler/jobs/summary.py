# MOVED
# ruff: noqa
from crawler.catalog.stats import closing_lines as closing_lines
from crawler.catalog.stats import describe as describe
