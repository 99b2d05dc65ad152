# MOVED
# ruff: noqa
from crawler.urls.github import DEFAULT_README as DEFAULT_README
from crawler.urls.github import GITHUB as GITHUB
from crawler.urls.github import SUB_PAGE as SUB_PAGE
from crawler.urls.github import blob_url as blob_url
from crawler.urls.github import split_sub_page_key as split_sub_page_key
from crawler.urls.github import sub_page_key as sub_page_key
from crawler.urls.github import url_of as url_of
