"""All that is known of one host, and when it may next be asked. Pure."""

from dataclasses import dataclass, field
from typing import Self

import orjson

from crawler.engine.politeness.rate_limit import RateLimit
from crawler.engine.politeness.throttle import Throttle


@dataclass(frozen=True, slots=True)
class ThrottleSettings:
    """The operator's settings."""

    delay: float
    max_delay: float
    jitter: float
    concurrency: int
    adaptive: bool


@dataclass(slots=True)
class Pace:
    """Stored as JSON in the host table, so fields may only be added, with defaults."""

    throttle: Throttle = field(default_factory=Throttle)
    limit: RateLimit = field(default_factory=RateLimit)
    last_sent: float = 0.0
    # Drawn from 0 to 1 at each request. Jitter only ever adds.
    dice: float = 0.0
    # What an API's limits on points and on time leave us.
    quota_gap: float = 0.0
    # Each worker's requests in flight, and until when to believe that.
    workers: dict[str, tuple[int, float]] = field(default_factory=dict)
    # The clock at the last look.
    seen_at: float = 0.0

    def follow_clock(self, now: float) -> None:
        """If the clock has been set back, every stored time goes back with it."""
        step = now - (self.seen_at or max(self.last_sent, self.limit.paused_at))
        self.seen_at = now
        if step < 0:
            self.last_sent += step
            self.limit.paused_at += step
            self.limit.paused_until += step
            self.throttle.observed_at += step
            self.throttle.backed_off_at += step
            self.workers = {name: (n, until + step) for name, (n, until) in self.workers.items()}

    def delay(self, settings: ThrottleSettings, crawl_delay: float) -> float:
        floor = max(settings.delay, crawl_delay, self.quota_gap)
        if not settings.adaptive:
            return floor * (1 + self.dice * settings.jitter)
        ceiling = max(settings.max_delay, floor)
        adapted = min(self.throttle.delay(floor), ceiling) * (1 + self.dice * settings.jitter)
        return max(adapted, min(self.limit.gap, ceiling))

    def sent(self, now: float) -> None:
        # Requests to an unpaced host are reported late, so not always in order.
        if now >= self.last_sent:
            self.limit.sent(self.last_sent, now)
            self.last_sent = now

    def dumps(self) -> str:
        return orjson.dumps(self).decode()

    @classmethod
    def loads(cls, text: str) -> Self:
        state = orjson.loads(text)
        throttle, limit = Throttle(**state.pop("throttle")), RateLimit(**state.pop("limit"))
        return cls(throttle, limit, **state)
