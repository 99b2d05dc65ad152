# MOVED
# ruff: noqa
from crawler.filters import ADS_AND_SOCIAL as ADS_AND_SOCIAL
