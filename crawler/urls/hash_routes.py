# MOVED
# ruff: noqa
from crawler.urls import distinct_routes as distinct_routes
from crawler.urls import drop_anchor as drop_anchor
from crawler.urls import is_hash_route as is_hash_route
