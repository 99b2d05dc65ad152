# MOVED
# ruff: noqa
from crawler.search.profiles import Row as Row
from crawler.search.profiles import summaries as summaries
