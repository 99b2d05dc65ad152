# MOVED
# ruff: noqa
from crawler.search.similar import CANDIDATES as CANDIDATES
from crawler.search.similar import alternatives as alternatives
from crawler.search.similar import similar_to as similar_to
