# MOVED
# ruff: noqa
from crawler.catalog.staged import Recorded as Recorded
from crawler.catalog.staged import Staged as Staged
from crawler.catalog.staged import delta_key as delta_key
from crawler.catalog.staged import staged as staged
