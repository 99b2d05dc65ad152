# MOVED
# ruff: noqa
from crawler.spiders.codec import OWN_META as OWN_META
from crawler.spiders.codec import PageCodec as PageCodec
from crawler.spiders.codec import page_leases as page_leases
