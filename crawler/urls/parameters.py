# MOVED
# ruff: noqa
from crawler.urls import SESSION_NAMES as SESSION_NAMES
from crawler.urls import without_parameters as without_parameters
from crawler.urls import without_session_ids as without_session_ids
