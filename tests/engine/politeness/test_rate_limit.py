from collections import deque

import pytest

from crawler.engine.politeness.hosts import Pace
from crawler.engine.politeness.outages import Outages
from crawler.engine.politeness.throttle import RateLimit


def sliding(count, seconds, penalty=None):
    accepted = deque(maxlen=count)

    def ask(now):
        if len(accepted) == count and now - accepted[0] < seconds:
            return penalty or accepted[0] + seconds - now
        accepted.append(now)
        return None

    return ask


def fixed(count, seconds):
    used = {}

    def ask(now):
        used[now // seconds] = used.get(now // seconds, 0) + 1
        return seconds - now % seconds if used[now // seconds] > count else None

    return ask


def bucket(rate, size):
    state = {"tokens": size, "at": 0}

    def ask(now):
        state.update(tokens=min(size, state["tokens"] + (now - state["at"]) * rate), at=now)
        if state["tokens"] < 1:
            return 1
        state["tokens"] -= 1
        return None

    return ask


@pytest.mark.parametrize(
    ("server", "rate", "delay"),
    [
        (lambda: sliding(10, 1), 10, 0.001),
        (lambda: sliding(10, 1, penalty=60), 10, 0.02),
        (lambda: sliding(30, 60, penalty=300), 0.5, 1),
        (lambda: fixed(20, 5), 4, 0.05),
        (lambda: fixed(500, 3600), 500 / 3600, 1),
        (lambda: bucket(5, 20), 5, 0.01),
    ],
)
def test_it_settles_just_under_a_hidden_limit(server, rate, delay):
    ask, pace, now, log = server(), Pace(), 10_000.0, []
    for _ in range(8000):
        now = max(now + max(delay, pace.limit.gap), pace.limit.paused_until)
        pace.sent(now)
        log.append((now, wait := ask(now)))
        if wait:
            pace.limit.refused(wait, "429", now, now, learn=True)
        else:
            pace.limit.answered()
    settled = log[4000:]
    refusals = sum(bool(wait) for _, wait in settled)
    assert refusals / len(settled) < 0.01
    assert (len(settled) - refusals) / (settled[-1][0] - settled[0][0]) >= 0.8 * rate
    assert sum(bool(wait) for _, wait in log) < 20


def test_time_spent_idle_is_not_taken_for_the_rate_that_drew_a_limit():
    pace, now = Pace(), 10_000.0
    for gap in (30, 30, *[0.1] * 10):
        pace.sent(now := now + gap)
        pace.limit.answered()
    pace.limit.refused(1, "429", now, now, learn=True)
    assert 0.1 < pace.limit.gap < 0.13


def test_a_pause_with_no_time_named_grows_until_the_host_is_calm():
    limit, now, pauses = RateLimit(), 100.0, []
    for answers in (0, 0, 0, 25):
        for _ in range(answers):
            limit.answered()
        limit.refused(None, "429", now, now, learn=True)
        limit.refused(None, "429", now - 0.1, now, learn=True)  # was out at the same time
        pauses.append(limit.paused_until - now)
        now = limit.paused_until
    assert pauses == [5, 10, 20, 5]


def test_a_learned_rate_is_forgotten_after_a_quiet_day():
    limit = RateLimit(gap=2, refused_gap=1.5, paused_until=100)
    limit.sent(0, 100 + 23 * 3600)
    assert limit.gap == 2
    limit.sent(0, 100 + 25 * 3600)
    assert limit.gap == 0


@pytest.mark.parametrize(
    ("known", "reached", "seconds"), [(False, False, 3), (False, True, 15), (True, False, 3607)]
)
def test_how_long_a_silent_server_is_waited_for(known, reached, seconds):
    outages, now = Outages(patience=3600), 0.0
    while not outages.given_up():
        now += outages.wait("origin", now)
        outages.failed("origin", "cause", now, known=known, reached=reached)
    assert now == seconds
    outages.answered("origin")
    assert not outages.given_up() and not outages.wait("origin", now)
