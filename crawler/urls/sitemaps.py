# MOVED
# ruff: noqa
from crawler.urls import USUAL_SITEMAP_PATH as USUAL_PATH
from crawler.urls import is_named_like_a_sitemap as is_named_like_a_sitemap
