import random

import pytest

from crawler.engine.frontier import Ack, NewRow, Queue
from crawler.engine.passes import Membership
from crawler.storage import Storage


@pytest.fixture
def connect(tmp_path, database_url, cleanup):
    storage = Storage(tmp_path, database_url)
    return lambda job="job": cleanup.enter_context(storage.frontier(job))


def row(key, depth, refusal=None):
    return NewRow(key, key, "repo", "lane", depth, refusal=refusal)


def test_the_order_of_answers_does_not_change_the_depths(connect):
    rng = random.Random(1)
    links = {str(n): [str(rng.randrange(60)) for _ in range(2)] for n in range(60)}
    expected, order = {"0": 0}, ["0"]
    for key in order:
        for target in links[key]:
            if target not in expected and expected[key] < 5:
                expected[target] = expected[key] + 1
                order.append(target)

    for attempt in range(4):
        queue, out = Queue(connect(f"job-{attempt}"), "worker", depth_limit=5), []
        queue.add([row("0", 0)])
        while out := out + queue.lease("lane", 3, None, 0):
            # Mostly the newest first, so that long paths get ahead of short ones.
            done = out.pop(-1 if rng.random() < 0.8 else rng.randrange(len(out)))
            queue.acknowledge([Ack(done, "done", "ok")], 0)
            queue.add(row(target, done.depth + 1) for target in links[done.key])
        assert dict(queue.db.rows("SELECT key, depth FROM urls WHERE state = 'done'")) == expected


def test_a_path_in_scope_beats_a_shorter_one_that_is_not(connect):
    queue = Queue(connect(), "worker", depth_limit=0)
    queue.add([row("a", 1, "nofollow"), row("b", 3)])
    queue.add([row("a", 3), row("b", 1, "nofollow")])
    assert [(each.key, each.depth) for each in queue.lease("lane", 9, None, 0)] == [
        ("a", 3),
        ("b", 3),
    ]


def test_an_expired_workers_rows_return_and_its_late_answer_is_ignored(connect):
    first, second = Queue(connect(), "first", 0), Queue(connect(), "second", 0)
    Membership(first.db, "first").beat()
    first.add([row("a", 0)])
    (late,) = first.lease("lane", 1, None, 0)
    Membership(second.db, "second").beat()
    assert not second.lease("lane", 1, None, 0)

    second.db.execute("UPDATE workers SET expires_at = 0 WHERE name = 'first'")
    Membership(second.db, "second").beat()
    assert second.lease("lane", 1, None, 0)[0].crashes == 1
    first.acknowledge([Ack(late, "done", "ok")], 0)
    assert first.db.row("SELECT state, worker FROM urls") == ("leased", "second")
