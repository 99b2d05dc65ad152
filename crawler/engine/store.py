# MOVED
# ruff: noqa
from crawler.engine.committer import Store as Store
