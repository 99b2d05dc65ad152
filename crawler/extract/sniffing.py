# MOVED
# ruff: noqa
from crawler.extract.sitemap import looks_like_markup as looks_like_markup
from crawler.extract.sitemap import looks_like_sitemap as looks_like_sitemap
from crawler.extract.sitemap import peek as peek
