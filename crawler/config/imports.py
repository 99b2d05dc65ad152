# MOVED
# ruff: noqa
from crawler.config.checks import PROCESS_IMPORTS as PROCESS_IMPORTS
from crawler.config.checks import check_imports as check_imports
