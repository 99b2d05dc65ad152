"""Signals between our own components."""

from enum import Enum

# Public, as `crawler.addon.before_commit`: requests are about to be acknowledged.
before_commit = object()
# A commit is about to begin, so this is the time for `Job.remember`.
commit_starting = object()
# leases: rows just leased. A handler returns a `LeaseOutcome` for each that is not to be sent.
leases_received = object()
# Another worker has changed `Job.state`.
state_changed = object()
# origin, urls: a robots.txt was read.
sitemaps_named = object()
# request, host, health: a request that went out has ended.
host_answered = object()
# lease, parse_input, result: a worker process has parsed a page.
page_parsed = object()


class Health(Enum):
    """What a response says of its server."""

    GOOD = "a page"
    NEUTRAL = "a redirect or a client error, which is quick whatever the load"
    BROKEN_PAGE = "a timeout, a broken connection or a 5xx, which may be this URL's alone"
    BAD = "one of a run of those"
    LIMITED = "a rate limit"
