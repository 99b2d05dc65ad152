"""The requests that Scrapy has in hand, watched until it is wholly done with them."""

from collections import deque
from dataclasses import dataclass

from scrapy import Request
from scrapy.core.engine import ExecutionEngine

from crawler.engine import internals
from crawler.engine.lease import Again, Lease, attach
from crawler.engine.slots import Slot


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
