"""The scheduler and its durable queue."""

from crawler.db import Schema

FRONTIER = Schema("frontier", __name__, steps=(("frontier.1.sql",),), is_volatile=True)
