# MOVED
# ruff: noqa
from crawler.library.crawling import run_crawl as run_crawl
