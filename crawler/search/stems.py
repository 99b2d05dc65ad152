# MOVED
# ruff: noqa
from crawler.search.text import stemmed as stemmed
