"""Signals between our own components."""

from enum import Enum

# seed_lanes: the lanes that a job's seeds have redirected to, as a run starts.
job_opened = object()
# origin, urls: a robots.txt was read.
sitemaps_named = object()
# tasks: rows just leased, before any is handed to the engine.
tasks_leased = object()
# request, host, health: a request that went out has ended.
host_answered = object()
# source, reading: a worker has read a page.
page_read = object()


class Health(Enum):
    """What an answer says of its server."""

    GOOD = "a page"
    NEUTRAL = "a redirect or a client error, which is quick whatever the load"
    BAD = "a timeout, a broken connection or a 5xx"
    LIMITED = "a rate limit"
