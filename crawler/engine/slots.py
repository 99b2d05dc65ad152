"""The few leased rows held in memory, a lane a server, and which of them may go next."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from crawler.engine.commits import Delivery, Want
from crawler.engine.lease import Task

if TYPE_CHECKING:
    from crawler.extensions.politeness import Politeness

MAX_LANES = 256
MAX_HELD = 2048
MAX_REUSABLE = 256
# A lane leases rows when its turn is this near, and gives them back when it is this far.
NEAR_SECONDS = 1.0
FAR_SECONDS = 5.0
# How long an empty lane waits for its last pages' links before it goes a level deeper.
LEVEL_WAIT_SECONDS = 0.3


@dataclass(slots=True, eq=False)
class Lane:
    name: str
    origin: str
    waiting: deque[Task] = field(default_factory=deque)
    depth: int = 0
    # Tasks out of `waiting` and not finished, their requests in the downloader, and those of
    # these that have yet to take their turn.
    out: int = 0
    downloading: int = 0
    unsent: int = 0
    last_dispatch: float = 0.0
    # The last lease got all that it asked for, and how much of it needed no request.
    has_more: bool = True
    reused: int = 0


class Lanes:
    def __init__(
        self,
        politeness: "Politeness",
        origin_of: Callable[[str], str],
        batch_size: Callable[[str], int],
        concurrency: int,
    ) -> None:
        self._politeness, self._origin_of, self._batch_size = politeness, origin_of, batch_size
        self._concurrency = concurrency
        self.by_name: dict[str, Lane] = {}
        self.reusable: deque[Task] = deque()

    def held(self) -> Iterator[Task]:
        yield from self.reusable
        for lane in self.by_name.values():
            yield from lane.waiting

    def take(self, most: int) -> tuple[list[Task], float]:
        """The next request's tasks, or none and the seconds until some may be due."""
        if self.reusable:
            return [self.reusable.popleft()], 0.0
        busy = [lane for lane in self.by_name.values() if lane.waiting]
        allowed = min(self._fair_share(), self._politeness.manners.concurrency)
        soonest = math.inf
        for lane in busy:
            if lane.downloading >= allowed:
                continue
            if lane.unsent and not self._politeness.is_unpaced(lane.origin):
                # Whether that one takes the turn is not known yet.
                soonest = min(soonest, 0.005)
            elif lane.has_more and len(lane.waiting) < min(self._batch_size(lane.name), most):
                # A fuller batch is one round away.
                soonest = min(soonest, 0.02)
            elif wait := self._politeness.wait(lane.origin):
                soonest = min(soonest, wait)
            else:
                return self._take_from(lane, most), 0.0
        return [], soonest

    def _fair_share(self) -> int:
        """No server gets so much of CONCURRENT_REQUESTS that others must wait for it."""
        if len(self.by_name) < 2:
            return self._concurrency
        lately = time.monotonic() - FAR_SECONDS
        lanes = self.by_name.values()
        active = sum(
            bool(lane.waiting or lane.out or lane.last_dispatch > lately) for lane in lanes
        )
        # One is kept for a lane that comes back from a pause.
        return max(min(self._concurrency // max(active, 1), self._concurrency - 1), 1)

    def _take_from(self, lane: Lane, most: int) -> list[Task]:
        count = min(self._batch_size(lane.name), most, len(lane.waiting))
        if count > 1 and (single := next((t for t in lane.waiting if t.needs_own_request), None)):
            lane.waiting.remove(single)
            lane.waiting.appendleft(single)
            count = 1
        lane.out += count
        lane.last_dispatch = time.monotonic()
        # To the back, so that lanes take turns.
        self.by_name[lane.name] = self.by_name.pop(lane.name)
        return [lane.waiting.popleft() for _ in range(count)]

    def shed(self) -> list[Task]:
        """Give up the rows of lanes that must wait long, and their places if others need them."""
        shed: list[Task] = []
        crowded = len(self.by_name) >= MAX_LANES
        for lane in list(self.by_name.values()):
            if self._politeness.wait(lane.origin) > self._horizon(lane, FAR_SECONDS):
                shed += lane.waiting
                lane.waiting.clear()
                if crowded and not lane.out:
                    del self.by_name[lane.name]
        return shed

    def wants(self, ahead: float) -> dict[str, Want]:
        """`ahead`: seconds of work to add, while a page with many links is committed."""
        wants = {}
        for lane in self.by_name.values():
            if rows := self._shortfall(lane, ahead):
                # Breadth first: links still to come from this depth may outrank deeper rows.
                starved = time.monotonic() - lane.last_dispatch > LEVEL_WAIT_SECONDS
                deeper = not ahead and not lane.waiting and (starved or not lane.out)
                wants[lane.name] = Want(rows, None if deeper else lane.depth)
        return wants

    def running_low(self) -> bool:
        return any(lane.has_more and self._shortfall(lane) for lane in self.by_name.values())

    def _shortfall(self, lane: Lane, ahead: float = 0.0) -> int:
        """Hold about half a second of work, so that the queue's order stays nearly exact."""
        if len(self.reusable) > MAX_REUSABLE // 2:
            return 0
        most = max(8 * self._politeness.manners.concurrency, 32)
        gap = self._politeness.host(lane.origin).gap
        due = math.ceil((0.5 + ahead) / max(gap, 0.001))
        requests = min(due, MAX_REUSABLE if ahead else most, MAX_HELD // len(self.by_name))
        target = max(requests, 2) * self._batch_size(lane.name)
        target = max(min(target, MAX_REUSABLE), min(2 * lane.reused, MAX_REUSABLE))
        # Early, since a lease has to wait for its round's commit.
        if len(lane.waiting) > target * 3 // 4:
            return 0
        near = self._politeness.wait(lane.origin) <= self._horizon(lane, NEAR_SECONDS)
        return target - len(lane.waiting) if near else 0

    def _horizon(self, lane: Lane, seconds: float) -> float:
        # Rows held for a server that we gave up on would keep the crawl from ending.
        return 0.0 if self._politeness.has_given_up(lane.origin) else seconds

    def receive(self, delivery: Delivery, wants: dict[str, Want]) -> None:
        received: dict[str, list[Task]] = {name: [] for name in wants}
        for task in delivery.tasks:
            received[task.row.lane].append(task)
        for name, tasks in received.items():
            lane = self.by_name[name]
            reusable = [task for task in tasks if task.reuse]
            lane.has_more, lane.reused = len(tasks) == wants[name].rows, len(reusable)
            lane.depth = tasks[0].row.depth if tasks else lane.depth
            lane.out += len(reusable)
            self.reusable += reusable
            lane.waiting += (task for task in tasks if not task.reuse)
        for name in delivery.empty_lanes:
            if not (self.by_name[name].waiting or self.by_name[name].out):
                del self.by_name[name]
        for name in delivery.lanes:
            if name not in self.by_name and len(self.by_name) < MAX_LANES:
                self.by_name[name] = Lane(name, self._origin_of(name))
