# MOVED
# ruff: noqa
from crawler.urls import host_of as host_of
from crawler.urls import hostname_of as hostname_of
from crawler.urls import origin_of as origin_of
