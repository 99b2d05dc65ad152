"""The few leased rows held in memory: those that wait for their server, and those sent."""

import math
import time
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import filterfalse

from scrapy import Request
from scrapy.core.engine import ExecutionEngine

from crawler.engine import internals
from crawler.engine.codec import VIA, RequestCodec, is_rerouted
from crawler.engine.committer import Delivery, Want
from crawler.engine.lease import Again, Lease, attach, detach
from crawler.engine.politeness.extension import Politeness
from crawler.engine.politeness.hosts import Host

MAX_SLOTS = 256
MAX_HELD = 2048
MAX_REUSABLE = 256
# A slot holds the rows that it will send in this time.
HELD_SECONDS = 0.5
# A slot leases rows when its turn is this near, and gives them back when it is this far.
NEAR_SECONDS = 1.0
FAR_SECONDS = 5.0
# How long an empty slot waits for its last pages' links before it goes a level deeper.
LEVEL_WAIT_SECONDS = 0.3
# When to look again: at a request that is passing the middlewares, and for a fuller batch.
UNSENT_POLL_SECONDS = 0.005
BATCH_POLL_SECONDS = 0.02


@dataclass(slots=True, eq=False)
class Slot:
    """The leases for one server."""

    name: str
    origin: str
    download_slot: str
    waiting: deque[Lease] = field(default_factory=deque)
    depth: int = 0
    # Leases out of `waiting` and not finished, their requests in the downloader, and those of
    # these that have yet to take their turn.
    active: int = 0
    downloading: int = 0
    unsent: int = 0
    last_dispatch: float = 0.0
    # The last lease got all that it asked for, and how much of it needed no request.
    has_more: bool = True
    reused: int = 0


class Slots:
    """The slots, which take turns. Each hands out a lease only when its server is due."""

    def __init__(self, politeness: Politeness, codec: RequestCodec, concurrency: int) -> None:
        self._politeness = politeness
        self._codec = codec
        self._concurrency = concurrency
        self.by_name: dict[str, Slot] = {}
        # Leases that need not wait for their server.
        self.reusable: deque[Lease] = deque()

    def held(self) -> Iterator[Lease]:
        yield from self.reusable
        for slot in self.by_name.values():
            yield from slot.waiting

    def take(self, most: int) -> tuple[list[Lease], float]:
        """Return the next request's leases, or none and the seconds until some may be due."""
        if self.reusable:
            return [self.reusable.popleft()], 0.0
        busy = [slot for slot in self.by_name.values() if slot.waiting]
        share = self._fair_share()
        soonest = math.inf
        for slot in busy:
            host = self._host(slot)
            is_full = slot.downloading >= min(share, host.settings.concurrency)
            is_unpaced = host.is_unpaced or slot.origin in self._politeness.abandoned
            if slot.unsent and not is_unpaced:
                # Whether that one takes the turn is not known yet.
                soonest = min(soonest, UNSENT_POLL_SECONDS)
            elif is_full:
                continue
            elif slot.has_more and len(slot.waiting) < min(self._codec.batch_size(slot.name), most):
                # A fuller batch is one commit away.
                soonest = min(soonest, BATCH_POLL_SECONDS)
            elif wait := self._wait(slot):
                soonest = min(soonest, wait)
            else:
                return self._take_from(slot, most), 0.0
        return [], soonest

    def _fair_share(self) -> int:
        """Return how much of CONCURRENT_REQUESTS one slot may use, so that it starves no other."""
        if len(self.by_name) < 2:
            return self._concurrency
        lately = time.monotonic() - FAR_SECONDS
        slots = self.by_name.values()
        active = sum(
            bool(slot.waiting or slot.active or slot.last_dispatch > lately) for slot in slots
        )
        # One is kept for a slot that comes back from a pause.
        return max(min(self._concurrency // max(active, 1), self._concurrency - 1), 1)

    def _take_from(self, slot: Slot, most: int) -> list[Lease]:
        count = min(self._codec.batch_size(slot.name), most, len(slot.waiting))
        if count > 1:
            single = next(filterfalse(self._codec.fits_a_batch, slot.waiting), None)
            if single:
                slot.waiting.remove(single)
                slot.waiting.appendleft(single)
                count = 1
        slot.active += count
        slot.last_dispatch = time.monotonic()
        # To the back, so that slots take turns.
        self.by_name[slot.name] = self.by_name.pop(slot.name)
        return [slot.waiting.popleft() for _ in range(count)]

    def shed(self) -> list[Lease]:
        """Give up the rows of slots that must wait long, and their places if others need them."""
        shed: list[Lease] = []
        crowded = len(self.by_name) >= MAX_SLOTS
        for slot in list(self.by_name.values()):
            if self._wait(slot) > self._horizon(slot, FAR_SECONDS):
                shed += (lease for lease in slot.waiting if not lease.request)
                slot.waiting = deque(lease for lease in slot.waiting if lease.request)
                if self._politeness.has_given_up(slot.origin):
                    # No frontier can take these back, so they go out to fail.
                    slot.active += len(slot.waiting)
                    self.reusable += slot.waiting
                    slot.waiting.clear()
                if crowded and not (slot.active or slot.waiting):
                    del self.by_name[slot.name]
        return shed

    def wants(self) -> dict[str, Want]:
        """Return what each slot has room for."""
        wants = {}
        for slot in self.by_name.values():
            if rows := self._shortfall(slot):
                # Breadth first: links still to come from this depth may outrank deeper rows.
                starved = time.monotonic() - slot.last_dispatch > LEVEL_WAIT_SECONDS
                deeper = not slot.waiting and (starved or not slot.active)
                max_depth = None if deeper else slot.depth
                wants[slot.name] = Want(rows, max_depth, self._codec.batch_size(slot.name))
        return wants

    def running_low(self) -> bool:
        """Say whether a slot lacks half its rows or more. Refilling sooner makes commits small."""
        slots = [slot for slot in self.by_name.values() if slot.has_more]
        return any(self._shortfall(slot) >= max(len(slot.waiting), 1) for slot in slots)

    def _shortfall(self, slot: Slot) -> int:
        """Count the rows that a slot lacks. It holds few, so that they go out in order."""
        if len(self.reusable) > MAX_REUSABLE // 2:
            return 0
        host = self._host(slot)
        most = max(8 * host.settings.concurrency, 32)
        due = math.ceil(HELD_SECONDS / max(host.delay, 0.001))
        requests = min(due, most, MAX_HELD // len(self.by_name))
        target = max(requests, 2) * self._codec.batch_size(slot.name)
        target = min(max(target, 2 * slot.reused), MAX_REUSABLE)
        # Early, since a lease has to wait for its commit.
        if len(slot.waiting) > target * 3 // 4:
            return 0
        near = self._wait(slot) <= self._horizon(slot, NEAR_SECONDS)
        return target - len(slot.waiting) if near else 0

    def _horizon(self, slot: Slot, seconds: float) -> float:
        # Rows held for a server that we gave up on would keep the crawl from ending.
        return 0.0 if self._politeness.has_given_up(slot.origin) else seconds

    def add_unstored(self, lease: Lease) -> None:
        """Queue the lease of a request that is in no frontier."""
        waiting = self._slot(lease.row.slot).waiting
        place = len(waiting)
        while place and waiting[place - 1].row.priority < lease.row.priority:
            place -= 1
        waiting.insert(place, lease)

    def receive(self, delivery: Delivery, wants: dict[str, Want]) -> None:
        """Take in newly leased rows, and the names of slots that have come or gone."""
        received: dict[str, list[Lease]] = {name: [] for name in wants}
        for lease in delivery.leases:
            received[lease.row.slot].append(lease)
        for name, leases in received.items():
            slot = self.by_name[name]
            slot.has_more = len(leases) == wants[name].rows
            slot.depth = leases[0].row.depth if leases else slot.depth
            leases = [lease for lease in leases if not lease.outcome]
            reusable = [lease for lease in leases if not lease.needs_download]
            slot.reused = len(reusable)
            slot.active += len(reusable)
            self.reusable += reusable
            slot.waiting += (lease for lease in leases if lease.needs_download)
            if any(lease.row.priority for lease in slot.waiting):
                slot.waiting = deque(sorted(slot.waiting, key=lambda lease: -lease.row.priority))
        for name in delivery.empty_slots:
            if not (self.by_name[name].waiting or self.by_name[name].active):
                del self.by_name[name]
        for name in delivery.slots:
            if len(self.by_name) < MAX_SLOTS:
                self._slot(name)

    def _slot(self, name: str) -> Slot:
        if name not in self.by_name:
            self.by_name[name] = Slot(name, self._codec.origin_of(name), name.partition(VIA)[2])
        return self.by_name[name]

    def _host(self, slot: Slot) -> Host:
        return self._politeness.host(slot.origin, slot.download_slot)

    def _wait(self, slot: Slot) -> float:
        return self._politeness.wait(slot.origin, slot.download_slot)


@dataclass(slots=True, eq=False)
class ActiveRequest:
    """A request that Scrapy has in hand, with the leases that it stands for."""

    request: Request
    leases: list[Lease]
    slot: Slot
    # How many pages it asks a server for.
    pages: int


class ActiveRequests:
    """Watches the requests that Scrapy has in hand, since no signal says when one is done."""

    def __init__(self, engine: ExecutionEngine, counts: Counter[str]) -> None:
        self._engine = engine
        self._counts = counts
        self.requests: list[ActiveRequest] = []
        # Requests that a downloader middleware put in another's place.
        self.substitutes: deque[Request] = deque()
        # The sum of the active requests' pages, kept because every request needs it.
        self.pages_active = 0

    def add(self, request: Request, leases: list[Lease], slot: Slot) -> None:
        attach(request, leases)
        pages = len(leases) if leases[0].needs_download else 0
        self.requests.append(ActiveRequest(request, leases, slot, pages))
        if pages:
            self.pages_active += pages
            slot.downloading += 1
            slot.unsent += 1

    def substitute(self, request: Request, leases: list[Lease]) -> None:
        attach(request, leases)
        next(each for each in self.requests if each.leases is leases).request = request
        self.substitutes.append(request)
        if leases[0].request:
            leases[0].request = request

    def past_download(self) -> list[Lease]:
        """Return the leases whose callback, errback or pipelines may be running."""
        downloading = self._engine.downloader.active
        return [
            lease
            for active in self.requests
            if active.request not in downloading
            for lease in active.leases
        ]

    def collect(self) -> list[Lease]:
        """Bring the slots' counts up to date, and return the leases that have finished."""
        in_progress = internals.requests_in_progress(self._engine)
        downloading = self._engine.downloader.active
        for active in self.requests:
            active.slot.downloading = active.slot.unsent = 0
        finished = []
        still_active = []
        for active in self.requests:
            request = active.request
            if request not in in_progress and request not in self.substitutes:
                finished += self._finish(active)
                continue
            still_active.append(active)
            if active.pages and request in downloading and not is_rerouted(request):
                active.slot.downloading += 1
                active.slot.unsent += "sent_at" not in request.meta
        self.requests = still_active
        return finished

    def _finish(self, active: ActiveRequest) -> list[Lease]:
        active.slot.active -= len(active.leases)
        self.pages_active -= active.pages
        was_sent = "sent_at" in active.request.meta
        detach(active.request)
        finished = []
        for lease in reversed(active.leases):
            if lease.is_void or lease.outcome is Again.POSTPONED:
                lease.reset()
                active.slot.waiting.appendleft(lease)
            else:
                counts = lease.counts_as_page and lease.outcome is not Again.RATE_LIMITED
                self._counts["pages"] += was_sent and counts
                finished.append(lease)
        return finished[::-1]
