"""Each host's pace, kept in a table that every job and worker shares."""

import random
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import orjson
from scrapy.settings import BaseSettings

from crawler.config.values import uses_our_defaults
from crawler.engine.politeness.throttle import RateLimit, Throttle
from crawler.errors import BadUsage, StorageError, StorageUnavailable
from crawler.storage.database import Database

PaceChange = Callable[["Pace", float], None]

MAX_DELAY = 60
# What stands for a concurrency of 0, which is no limit.
UNLIMITED = 1024
# The jitter that Scrapy's older switches for a random delay stand for.
RANDOMIZED_JITTER = 0.5
# A worker that is silent for this long has no request in flight.
SILENCE_SECONDS = 5.0
BUSY_POLL_SECONDS = 0.02
FRESH_SECONDS = 0.05
NEGLIGIBLE_DELAY = 0.005
OFFLINE_SECONDS = 0.5
MAX_REMEMBERED = 5000


@dataclass(frozen=True, slots=True)
class ThrottleSettings:
    """The settings that one host's pace keeps to."""

    delay: float
    max_delay: float
    jitter: float
    concurrency: int
    adaptive: bool
    # Scrapy's own jitter also shortens the delay, which keeps its mean.
    jitter_only_adds: bool = True

    @classmethod
    def from_settings(cls, settings: BaseSettings, *, adaptive: bool) -> Self:
        jitter = settings.getfloat("DOWNLOAD_DELAY_JITTER")
        old_priority = settings.getpriority("RANDOMIZE_DOWNLOAD_DELAY") or 0
        if old_priority > (settings.getpriority("DOWNLOAD_DELAY_JITTER") or 0):
            jitter = RANDOMIZED_JITTER * settings.getbool("RANDOMIZE_DOWNLOAD_DELAY")
        return cls(
            delay=settings.getfloat("DOWNLOAD_DELAY"),
            max_delay=settings.getfloat("ADAPTIVE_THROTTLE_MAX_DELAY", MAX_DELAY),
            jitter=jitter,
            concurrency=settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN") or UNLIMITED,
            adaptive=adaptive,
            jitter_only_adds=uses_our_defaults(settings),
        )


def read_download_slots(settings: BaseSettings) -> dict[str, dict[str, Any]]:
    """Read DOWNLOAD_SLOTS. As in Scrapy, keys that we don't know are left to plug-ins."""
    slots: dict[str, dict[str, Any]] = {}
    for name, given in settings.getdict("DOWNLOAD_SLOTS").items():
        own = slots[str(name).lower()] = {}
        if "randomize_delay" in given:
            own["jitter"] = RANDOMIZED_JITTER * bool(given["randomize_delay"])
        for key, kind in (("delay", float), ("jitter", float), ("concurrency", int)):
            try:
                if key in given:
                    own[key] = kind(given[key])
            except (TypeError, ValueError):
                raise BadUsage(f"DOWNLOAD_SLOTS: the {key} of {name} must be a number.") from None
    return slots


@dataclass(slots=True)
class Pace:
    """What all workers know of one host. It is stored as JSON, so fields need defaults."""

    throttle: Throttle = field(default_factory=Throttle)
    limit: RateLimit = field(default_factory=RateLimit)
    last_sent: float = 0.0
    # Drawn from 0 to 1 at each request, to choose the next delay's jitter.
    random_draw: float = 0.0
    # What an API's limits on points and on time leave us.
    quota_gap: float = 0.0
    # Each worker's requests in flight, and until when to believe that.
    workers: dict[str, tuple[int, float]] = field(default_factory=dict)
    # The clock at the last look.
    seen_at: float = 0.0

    def follow_clock(self, now: float) -> None:
        """Move every stored time back with the clock, if that has been set back."""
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
        """Return the seconds that must lie between the last request and the next."""
        hosts_own = max(crawl_delay, self.quota_gap)
        delay = max(settings.delay, hosts_own)
        if settings.adaptive:
            ceiling = max(settings.max_delay, delay)
            delay = min(self.throttle.delay(delay), ceiling)
            hosts_own = max(hosts_own, min(self.limit.gap, ceiling))
        draw = self.random_draw if settings.jitter_only_adds else 2 * self.random_draw - 1
        return max(delay * (1 + draw * settings.jitter), hosts_own)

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
        # Earlier releases' name for `random_draw`.
        state.pop("dice", None)
        throttle = Throttle(**state.pop("throttle"))
        limit = RateLimit(**state.pop("limit"))
        return cls(throttle, limit, **state)


@dataclass(slots=True)
class Host:
    """This process's view of a host, as of its last look at the table."""

    name: str
    settings: ThrottleSettings
    pace: Pace = field(default_factory=Pace)
    ready_at: float = 0.0  # on the monotonic clock
    delay: float = 0.0
    paused_until: float = 0.0  # on this machine's wall clock
    crawl_delay: float = 0.0
    in_flight: int = 0
    requests: int = 0
    # The requests in flight that the table has down for us, and its clock, at the last look.
    claimed: int = 0
    synced_at: float = 0.0
    clock_offset: float = 0.0
    # Kept until the table has them, so that a pause outlives a database restart.
    changes: list[PaceChange] = field(default_factory=list)

    @property
    def wait(self) -> float:
        return max(self.ready_at - time.monotonic(), 0.0)

    @property
    def is_unpaced(self) -> bool:
        return self.requests > 0 and self.delay < NEGLIGIBLE_DELAY


class Hosts:
    """The table of paces. `overrides` holds the settings that differ, by host or slot name."""

    def __init__(
        self,
        db: Database,
        settings: ThrottleSettings,
        worker: str,
        overrides: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        self._db = db
        self._settings = settings
        self._worker = worker
        self._overrides = overrides or {}
        self._offline_until = 0.0
        # Raised by the scheduler, where it stops the crawl instead of failing one request.
        self.error: StorageError | None = None
        self.known: dict[str, Host] = {}

    def get(self, name: str) -> Host:
        if name not in self.known:
            hostname = re.sub(r":\d+$", "", name).strip("[]")
            own = self._overrides.get(name.lower()) or self._overrides.get(hostname, {})
            host = self.known[name] = Host(name, replace(self._settings, **own))
            host.changes.append(partial(self._join, host))
            self.sync(host)
        return self.known[name]

    def acquire(self, host: Host) -> float | None:
        """Claim the next request if it is due. Returns its time on the shared clock."""
        moment = time.monotonic()
        if host.in_flight >= host.claimed or not self._is_fresh_and_unpaced(host, moment):
            return None if host.wait else self.sync(host, take=True)
        # With no delay to keep, a place that we hold already can be used again unannounced.
        now = moment + host.clock_offset
        host.changes.append(lambda pace, _: pace.sent(now))
        host.in_flight += 1
        host.requests += 1
        return now

    def report(self, host: Host, *, urgent: bool) -> None:
        """Pass on the host's changes, if they can bear on the next request."""
        if urgent or not self._is_fresh_and_unpaced(host, time.monotonic()):
            self.sync(host)

    def _is_fresh_and_unpaced(self, host: Host, moment: float) -> bool:
        fresh = moment - host.synced_at < FRESH_SECONDS
        return fresh and not host.delay and host.paused_until <= time.time()

    def release(self, host: Host) -> None:
        """Give back the place of a request that has ended."""
        is_first = host.requests == 1

        def end(pace: Pace, now: float) -> None:
            # The first request was held up by connecting, so the delay runs from its answer.
            if is_first:
                pace.last_sent = now

        host.in_flight -= 1
        host.changes.append(end)
        if self._is_fresh_and_unpaced(host, time.monotonic()):
            host.ready_at = 0.0

    def sync(self, host: Host, *, take: bool = False) -> float | None:
        """Apply the host's changes to the table, and learn of other workers'."""
        if time.monotonic() < self._offline_until:
            host.ready_at = self._offline_until
            return None
        try:
            with self._db.transaction(exclusive=False):
                pace = self._read(host.name)
                now = self._db.now()
                pace.follow_clock(now)
                for change in host.changes:
                    change(pace, now)
                taken = take and not self._wait(host, pace, now)
                if taken:
                    pace.sent(now)
                    pace.random_draw = random.random()
                delay = pace.delay(host.settings, host.crawl_delay)
                claimed = host.in_flight + taken
                # Alone at an unpaced host, we hold every place until the next look.
                if taken and not delay and pace.workers.keys() <= {self._worker}:
                    claimed = max(claimed, host.settings.concurrency)
                pace.workers[self._worker] = claimed, now + SILENCE_SECONDS
                self._db.execute(
                    "INSERT INTO hosts VALUES (?, ?)"
                    " ON CONFLICT (host) DO UPDATE SET pace = excluded.pace",
                    host.name,
                    pace.dumps(),
                )
        except StorageError as error:
            if not isinstance(error, StorageUnavailable):
                self.error = error
            # With no word of the others, nobody may ask.
            host.ready_at = self._offline_until = time.monotonic() + OFFLINE_SECONDS
            return None
        host.changes.clear()
        host.pace = pace
        host.delay = delay
        host.in_flight += taken
        host.requests += taken
        host.claimed = claimed
        host.synced_at = time.monotonic()
        host.clock_offset = now - host.synced_at
        host.ready_at = host.synced_at + self._wait(host, pace, now)
        host.paused_until = time.time() + pace.limit.paused_until - now
        return now if taken else None

    def heartbeat(self) -> None:
        """Tell the others that our requests are still out, and forget idle hosts."""
        for host in self.known.values():
            if host.in_flight or host.changes:
                self.sync(host)
        for host in list(self.known.values())[:-MAX_REMEMBERED]:
            if not (host.in_flight or host.changes):
                del self.known[host.name]

    def close(self) -> None:
        self.heartbeat()
        self._db.close()

    def _read(self, name: str) -> Pace:
        query = "SELECT pace FROM hosts WHERE host = ?"
        if self._db.dialect == "postgres":
            # Locks the row, whether or not it existed.
            query = (
                "INSERT INTO hosts VALUES (?, '')"
                " ON CONFLICT (host) DO UPDATE SET host = excluded.host RETURNING pace"
            )
        stored = self._db.value(query, name)
        return Pace.loads(stored) if stored else Pace()

    def _wait(self, host: Host, pace: Pace, now: float) -> float:
        pace.workers = {name: entry for name, entry in pace.workers.items() if entry[1] > now}
        others = sum(count for name, (count, _) in pace.workers.items() if name != self._worker)
        # A request that is reported late may have been timed before the clock was set back.
        pace.last_sent = min(pace.last_sent, now)
        due = pace.last_sent + pace.delay(host.settings, host.crawl_delay)
        wait = max(due, pace.limit.paused_until, now) - now
        if others + host.in_flight >= host.settings.concurrency:
            return max(wait, BUSY_POLL_SECONDS)
        return wait

    def _join(self, host: Host, pace: Pace, now: float) -> None:
        """Forget the trouble that an earlier run met, unless a worker is still meeting it."""
        memory = pace.delay(host.settings, 0)
        if all(until + memory < now for n, (_, until) in pace.workers.items() if n != self._worker):
            pace.throttle.start_afresh()
            pace.quota_gap = 0.0
