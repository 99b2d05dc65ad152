# MOVED
# ruff: noqa
from crawler.parsing.parse import EMPTY_SHELL as EMPTY_SHELL
from crawler.parsing.parse import Look as Look
from crawler.parsing.parse import RENDERED as RENDERED
from crawler.parsing.parse import VALIDATORS as VALIDATORS
from crawler.parsing.parse import look_at as look_at
