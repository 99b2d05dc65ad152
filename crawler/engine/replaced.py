# MOVED
# ruff: noqa
from crawler.config.checks import warn_of_replaced_settings as warn_of_replaced_settings
