"""Signals between our own components."""

from enum import Enum

# leases: rows just leased. One that is given an outcome now is never requested.
leases_received = object()
# A commit is about to begin, so this is the time for `Job.remember`.
commit_starting = object()
# Another worker has changed `Job.state`.
state_changed = object()
# origin, urls: a robots.txt was read.
sitemaps_named = object()
# request, host, health: a request that went out has ended.
host_answered = object()
# parse_input, result: a worker process has parsed a page.
page_parsed = object()


class Health(Enum):
    """What an answer says of its server."""

    GOOD = "a page"
    NEUTRAL = "a redirect or a client error, which is quick whatever the load"
    BAD = "a timeout, a broken connection or a 5xx"
    LIMITED = "a rate limit"
