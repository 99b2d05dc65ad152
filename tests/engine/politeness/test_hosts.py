import pytest

from crawler.engine.politeness.hosts import Hosts, ThrottleSettings
from crawler.storage import Storage

UNPACED = ThrottleSettings(delay=0, max_delay=60, jitter=0, concurrency=4, adaptive=False)


@pytest.fixture
def worker(tmp_path, database_url, cleanup):
    def join(name):
        hosts = Hosts(cleanup.enter_context(Storage(tmp_path, database_url).hosts()), UNPACED, name)
        return hosts, hosts.get("a.example")

    return join


def turns(hosts, host):
    """How many more requests may go out now."""
    hosts.sync(host)
    return sum(bool(hosts.acquire(host)) for _ in range(10))


def test_a_worker_alone_gets_every_place_and_no_more(worker):
    assert turns(*worker("first")) == 4


def test_places_held_in_advance_are_given_up_to_a_newcomer(worker):
    first, its_host = worker("first")
    assert first.acquire(its_host)
    second = worker("second")
    assert turns(*second) == 0
    first.heartbeat()
    assert turns(*second) == 3
    assert turns(first, its_host) == 0
