import json
import time

import pytest

from crawler.engine.politeness.hosts import Hosts, Pace, ThrottleSettings
from crawler.storage import Storage

PACED = ThrottleSettings(delay=1, max_delay=60, jitter=0, concurrency=1, adaptive=True)


@pytest.mark.parametrize("error", [24 * 3600, 0])
def test_a_clock_that_is_set_back_lengthens_no_wait(tmp_path, cleanup, error):
    def join(name, ahead):
        db = cleanup.enter_context(Storage(tmp_path, None).hosts())
        db.now = lambda: time.time() + ahead
        hosts = Hosts(db, PACED, name)
        return hosts, hosts.get("a.example")

    hosts, host = join("first", ahead=error)
    sent_at = hosts.acquire(host)
    host.changes.append(lambda pace, now: pace.limit.refused(600, "429", sent_at, now, learn=False))
    host.changes.append(lambda pace, now: pace.throttle.failed(sent_at, now))
    hosts.sync(host)

    _, host = join("second", ahead=0)
    assert 500 < host.wait <= 600
    assert host.pace.workers["first"][1] < time.time() + 10
    assert host.pace.throttle.backed_off_at <= time.time()


def test_nor_in_a_row_that_does_not_say_when_it_was_written(tmp_path):
    """The first release stored no `seen_at`."""
    pace, tomorrow = Pace(), time.time() + 24 * 3600
    pace.sent(tomorrow)
    pace.limit.refused(600, "429", tomorrow, tomorrow + 1, learn=False)
    stored = json.loads(pace.dumps())
    del stored["seen_at"]
    with Storage(tmp_path).hosts() as db:
        db.execute("INSERT INTO hosts VALUES ('a.example', ?)", json.dumps(stored))
        assert 500 < Hosts(db, PACED, "worker").get("a.example").wait <= 600
