"""When a host may be asked: pace, pauses, outages and hours. Imports no Scrapy."""

from crawler.db import Schema

HOSTS = Schema("host table", __name__, steps=(("hosts.1.sql",),))
