import random

import pytest

from crawler.engine.politeness.hosts import Pace, ThrottleSettings


class Crawl:
    """One request at a time, on a fake clock."""

    def __init__(self, delay=1.0, jitter=0.0):
        self.settings = ThrottleSettings(
            delay, max_delay=60, jitter=jitter, concurrency=1, adaptive=True
        )
        self.pace, self.now = Pace(), 1000.0

    @property
    def gap(self):
        return self.pace.delay(self.settings, 0)

    def answers(self, latency, count=1):
        for _ in range(count):
            self.now += self.gap + latency
            self.pace.throttle.answered(latency, self.now)
        return self

    def fails(self, count=1):
        for _ in range(count):
            self.now += self.gap
            self.pace.throttle.failed(self.now, self.now)
        return self


@pytest.mark.parametrize("delay", [0.02, 0.1, 1, 5])
def test_the_yardstick(delay):
    crawl = Crawl(delay).answers(0.01, 20)
    assert crawl.gap == delay
    assert crawl.answers(0.8, 10).gap >= 4 * delay
    assert crawl.answers(0.01, 30).gap == pytest.approx(delay, rel=0.05)


def test_it_slows_down_from_no_delay_too():
    assert Crawl(0).answers(0.01, 20).answers(0.8, 10).gap > 0.1


def test_the_slower_the_site_the_wider_the_gap():
    gaps = [Crawl().answers(0.1, 20).answers(latency, 4).gap for latency in (0.1, 0.3, 0.6, 1.0)]
    assert gaps == sorted(set(gaps))


def test_one_slow_page_is_not_a_slowdown():
    crawl = Crawl().answers(0.05, 20)
    assert crawl.answers(9).gap == crawl.answers(0.05).gap == 1


def test_a_slow_site_becomes_normal_in_hours_and_not_in_minutes():
    crawl = Crawl().answers(0.01, 20)
    start = crawl.now
    while crawl.now < start + 15 * 60:
        crawl.answers(0.8)
    assert crawl.gap >= 4
    while crawl.now < start + 3 * 3600:
        crawl.answers(0.8)
    assert crawl.gap == pytest.approx(1)


def test_a_creeping_slowdown_is_noticed():
    crawl = Crawl(0.2).answers(0.05, 20)
    for step in range(200):
        crawl.answers(0.05 + step * 0.004)
    assert crawl.gap >= 4 * 0.2


def test_a_first_impression_that_was_too_slow_is_corrected():
    assert Crawl().answers(2, 20).answers(0.05, 20).answers(0.8, 10).gap >= 4


def test_errors_multiply_and_only_a_healthy_spell_eases():
    crawl = Crawl().answers(0.1, 20).fails(3)
    assert crawl.gap == 8
    assert crawl.answers(0.1, 4).gap == 8
    assert crawl.answers(0.1, 3).gap == 1
    assert crawl.fails(20).gap == 60


def test_errors_of_requests_that_were_out_together_count_once():
    crawl = Crawl().answers(0.1, 20)
    for _ in range(8):
        crawl.pace.throttle.failed(crawl.now, crawl.now + 1)
    assert crawl.gap == 2


def test_ordinary_noise_costs_little_and_the_floor_always_holds():
    rng, crawl, gaps = random.Random(1), Crawl(jitter=0.1), []
    for _ in range(2000):
        crawl.pace.random_draw = rng.random()
        gaps.append(crawl.answers(rng.lognormvariate(-1, 0.35)).gap)
    assert min(gaps) >= 1 and sum(gaps) / len(gaps) < 1.2


def test_a_pace_survives_being_stored():
    pace = Crawl().answers(0.1, 5).fails().pace
    assert Pace.loads(pace.dumps()) == pace
