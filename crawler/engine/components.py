# MOVED
# ruff: noqa
from crawler.engine.job import Components as Components
from crawler.engine.job import T as T
from crawler.engine.job import extension as extension
from crawler.engine.job import register as register
