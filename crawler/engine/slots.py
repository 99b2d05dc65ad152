"""The few leased rows held in memory, a slot a server, and which of them may go next."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from scrapy import Request
from scrapy.core.engine import ExecutionEngine

from crawler.engine import internals
from crawler.engine.committer import Delivery, Want
from crawler.engine.lease import Again, Lease, attach

if TYPE_CHECKING:
    from crawler.engine.politeness import Politeness

MAX_SLOTS = 256
MAX_HELD = 2048
MAX_REUSABLE = 256
# A slot leases rows when its turn is this near, and gives them back when it is this far.
NEAR_SECONDS = 1.0
FAR_SECONDS = 5.0
# How long an empty slot waits for its last pages' links before it goes a level deeper.
LEVEL_WAIT_SECONDS = 0.3


@dataclass(slots=True, eq=False)
class Slot:
    """The leases for one server."""

    name: str
    origin: str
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
    """Slots take turns, and each hands out a lease only when its server is due."""

    def __init__(
        self,
        politeness: "Politeness",
        origin_of: Callable[[str], str],
        batch_size: Callable[[str], int],
        concurrency: int,
        fits_a_batch: Callable[[Lease], bool] = lambda lease: True,
    ) -> None:
        self._politeness, self._origin_of, self._batch_size = politeness, origin_of, batch_size
        self._concurrency = concurrency
        self._fits = fits_a_batch
        self.by_name: dict[str, Slot] = {}
        self.reusable: deque[Lease] = deque()

    def held(self) -> Iterator[Lease]:
        yield from self.reusable
        for slot in self.by_name.values():
            yield from slot.waiting

    def take(self, most: int) -> tuple[list[Lease], float]:
        """The next request's leases, or none and the seconds until some may be due."""
        if self.reusable:
            return [self.reusable.popleft()], 0.0
        busy = [slot for slot in self.by_name.values() if slot.waiting]
        share = self._fair_share()
        soonest = math.inf
        for slot in busy:
            if slot.downloading >= min(
                share, self._politeness.host(slot.origin).settings.concurrency
            ):
                continue
            if slot.unsent and not self._politeness.is_unpaced(slot.origin):
                # Whether that one takes the turn is not known yet.
                soonest = min(soonest, 0.005)
            elif slot.has_more and len(slot.waiting) < min(self._batch_size(slot.name), most):
                # A fuller batch is one commit away.
                soonest = min(soonest, 0.02)
            elif wait := self._politeness.wait(slot.origin):
                soonest = min(soonest, wait)
            else:
                return self._take_from(slot, most), 0.0
        return [], soonest

    def _fair_share(self) -> int:
        """No server gets so much of CONCURRENT_REQUESTS that others must wait for it."""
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
        count = min(self._batch_size(slot.name), most, len(slot.waiting))
        if count > 1 and (single := next((t for t in slot.waiting if not self._fits(t)), None)):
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
            if self._politeness.wait(slot.origin) > self._horizon(slot, FAR_SECONDS):
                shed += slot.waiting
                slot.waiting.clear()
                if crowded and not slot.active:
                    del self.by_name[slot.name]
        return shed

    def wants(self, ahead: float) -> dict[str, Want]:
        """`ahead`: seconds of work to add, while a page with many links is committed."""
        wants = {}
        for slot in self.by_name.values():
            if rows := self._shortfall(slot, ahead):
                # Breadth first: links still to come from this depth may outrank deeper rows.
                starved = time.monotonic() - slot.last_dispatch > LEVEL_WAIT_SECONDS
                deeper = not ahead and not slot.waiting and (starved or not slot.active)
                max_depth = None if deeper else slot.depth
                wants[slot.name] = Want(rows, max_depth, self._batch_size(slot.name))
        return wants

    def running_low(self) -> bool:
        return any(slot.has_more and self._shortfall(slot) for slot in self.by_name.values())

    def _shortfall(self, slot: Slot, ahead: float = 0.0) -> int:
        """Hold about half a second of work, so that the queue's order stays nearly exact."""
        if len(self.reusable) > MAX_REUSABLE // 2:
            return 0
        host = self._politeness.host(slot.origin)
        most = max(8 * host.settings.concurrency, 32)
        due = math.ceil((0.5 + ahead) / max(host.delay, 0.001))
        requests = min(due, MAX_REUSABLE if ahead else most, MAX_HELD // len(self.by_name))
        target = max(requests, 2) * self._batch_size(slot.name)
        target = max(min(target, MAX_REUSABLE), min(2 * slot.reused, MAX_REUSABLE))
        # Early, since a lease has to wait for its commit.
        if len(slot.waiting) > target * 3 // 4:
            return 0
        near = self._politeness.wait(slot.origin) <= self._horizon(slot, NEAR_SECONDS)
        return target - len(slot.waiting) if near else 0

    def _horizon(self, slot: Slot, seconds: float) -> float:
        # Rows held for a server that we gave up on would keep the crawl from ending.
        return 0.0 if self._politeness.has_given_up(slot.origin) else seconds

    def receive(self, delivery: Delivery, wants: dict[str, Want]) -> None:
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
            if name not in self.by_name and len(self.by_name) < MAX_SLOTS:
                self.by_name[name] = Slot(name, self._origin_of(name))


@dataclass(slots=True, eq=False)
class ActiveRequest:
    """A request that Scrapy has in hand, with the leases that it stands for."""

    request: Request
    leases: list[Lease]
    slot: Slot
    # How many pages it asks a server for.
    pages: int


class ActiveRequests:
    """Scrapy has no signal for "done with this request", so `collect` looks for itself."""

    def __init__(self, engine: ExecutionEngine) -> None:
        self._engine = engine
        self.requests: list[ActiveRequest] = []
        # Requests that a downloader middleware put in another's place.
        self.substitutes: deque[Request] = deque()
        # Pages asked of a server in this run, but for those that it put off.
        self.pages_done = 0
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

    def collect(self) -> list[Lease]:
        """Bring the slots' counts up to date, and return the leases that have finished."""
        in_progress = internals.requests_in_progress(self._engine)
        downloading = self._engine.downloader.active
        for active in self.requests:
            active.slot.downloading = active.slot.unsent = 0
        finished, still_active = [], []
        for active in self.requests:
            request = active.request
            if request not in in_progress and request not in self.substitutes:
                finished += self._finish(active)
                continue
            still_active.append(active)
            if active.pages and request in downloading:
                active.slot.downloading += 1
                active.slot.unsent += "sent_at" not in request.meta
        self.requests = still_active
        return finished

    def _finish(self, active: ActiveRequest) -> list[Lease]:
        active.slot.active -= len(active.leases)
        self.pages_active -= active.pages
        was_sent, finished = "sent_at" in active.request.meta, []
        for lease in reversed(active.leases):
            if lease.is_void or lease.outcome is Again.POSTPONED:
                lease.outcome = lease.error = None
                lease.is_void, lease.needs_download = False, True
                lease.children.clear()
                active.slot.waiting.appendleft(lease)
            else:
                counts = lease.counts_as_page and lease.outcome is not Again.RATE_LIMITED
                self.pages_done += was_sent and counts
                finished.append(lease)
        return finished[::-1]
