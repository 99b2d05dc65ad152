import asyncio
import itertools
import os
import random
import time
from contextlib import closing

import psutil
import pytest
import uvloop

from crawler.errors import CrawlerError, ProcessingFailed
from crawler.workers import ITEMS_WITHOUT_WORKERS, MAX_BACKLOG, Pool, map_on_all_cores, usable_cores

# `reparse` runs on the one and a crawl on the other.
LOOPS = pytest.mark.parametrize("run", [asyncio.run, uvloop.run], ids=["asyncio", "uvloop"])


async def answers(calls, size=2, timeout=30):
    with closing(Pool(size, timeout, [])) as pool:
        return await asyncio.gather(*(pool.run(*call) for call in calls), return_exceptions=True)


@LOOPS
def test_only_the_calls_that_kill_their_worker_fail(run):
    rng = random.Random(1)
    sizes = [rng.choice([1, 1000, 300_000]) for _ in range(400)]
    calls = [(bytes.upper, b"a" * size) for size in sizes]
    fatal = rng.sample(range(len(calls)), 6)
    for index in fatal:
        calls[index] = (os._exit, 7)
    for index, answer in enumerate(run(answers(calls))):
        if index in fatal:
            assert str(answer) == "its worker process died (exit status 7)"
        else:
            assert answer == b"A" * sizes[index]


@LOOPS
def test_the_calls_behind_a_hung_one_go_to_a_new_worker(run):
    calls = [(abs, -1), (time.sleep, 600), *((abs, -number) for number in range(50))]
    first, hung, *rest = run(answers(calls, size=1, timeout=2))
    assert (first, rest) == (1, list(range(50)))
    assert isinstance(hung, ProcessingFailed)
    assert "timed out after 2 s" in str(hung)


@LOOPS
def test_a_worker_that_cannot_start(run):
    async def start():
        with closing(Pool(1, 30, ["no_such_module"])) as pool:
            with pytest.raises(CrawlerError, match="did not start"):
                await pool.ready()
            with pytest.raises(ProcessingFailed, match="did not start"):
                await pool.run(abs, 1)

    run(start())


def test_a_call_whose_worker_is_killed_once_is_tried_again(tmp_path):
    mark = repr(str(tmp_path / "tried"))
    once = f"import os; os.path.exists({mark}) or (os.mkdir({mark}), os._exit(9))"
    assert asyncio.run(answers([(exec, once), (abs, -1)], size=1)) == [None, 1]


def test_a_map_keeps_its_order_even_inside_an_event_loop():
    async def mapped():
        return list(map_on_all_cores(abs, range(0, -1000, -1)))

    assert asyncio.run(mapped()) == list(range(1000))


def test_a_map_that_is_left_early_reads_little_ahead_and_ends_its_workers():
    before = set(psutil.Process().children())
    numbers = itertools.count()
    with closing(map_on_all_cores(abs, numbers)) as results:
        assert ITEMS_WITHOUT_WORKERS + 5 in results
    assert next(numbers) < ITEMS_WITHOUT_WORKERS + 10 + MAX_BACKLOG * usable_cores()
    assert set(psutil.Process().children()) <= before
