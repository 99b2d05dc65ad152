# MOVED
# ruff: noqa
from crawler.config.checks import check_paths as check_paths
