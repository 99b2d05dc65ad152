"""The requests that Scrapy has in hand, watched until it is wholly done with them."""

from collections import deque
from dataclasses import dataclass

from scrapy import Request
from scrapy.core.engine import ExecutionEngine

from crawler.engine import internals
from crawler.engine.lease import LIMITED, POSTPONED, Task
from crawler.engine.slots import Lane


@dataclass(slots=True, eq=False)
class Flight:
    request: Request
    tasks: list[Task]
    lane: Lane
    # How many pages it asks a server for.
    pages: int


class Flights:
    def __init__(self, engine: ExecutionEngine) -> None:
        self._engine = engine
        self.out: list[Flight] = []
        # Requests that a downloader middleware put in another's place.
        self.substitutes: deque[Request] = deque()
        # Pages asked of a server in this run, but for those that it put off.
        self.pages = 0
        # The sum of the flights' pages, kept because every request needs it.
        self.pages_out = 0

    def add(self, request: Request, tasks: list[Task], lane: Lane) -> None:
        flight = Flight(request, tasks, lane, 0 if tasks[0].reuse else len(tasks))
        self.out.append(flight)
        if flight.pages:
            self.pages_out += flight.pages
            lane.downloading += 1
            lane.unsent += 1

    def substitute(self, request: Request) -> bool:
        for flight in self.out:
            if flight.tasks is request.meta.get("tasks"):
                flight.request = request
                self.substitutes.append(request)
                return True
        return False

    def land(self) -> list[Task]:
        """Bring the lanes' counts up to date, and return the tasks that were finished."""
        in_progress = internals.requests_in_progress(self._engine)
        downloading = self._engine.downloader.active
        for flight in self.out:
            flight.lane.downloading = flight.lane.unsent = 0
        finished, still_out = [], []
        for flight in self.out:
            request = flight.request
            if request not in in_progress and request not in self.substitutes:
                finished += self._finish(flight)
                continue
            still_out.append(flight)
            if flight.pages and request in downloading:
                flight.lane.downloading += 1
                flight.lane.unsent += "sent_at" not in request.meta
        self.out = still_out
        return finished

    def _finish(self, flight: Flight) -> list[Task]:
        flight.lane.out -= len(flight.tasks)
        self.pages_out -= flight.pages
        finished = []
        for task in reversed(flight.tasks):
            if task.outcome == POSTPONED:
                task.outcome, task.reuse = None, False
                flight.lane.waiting.appendleft(task)
                continue
            if task.outcome is None and not task.reuse:
                task.discard("failed", "a middleware dropped it")
            self.pages += "sent_at" in flight.request.meta and task.outcome != LIMITED
            finished.append(task)
        return finished[::-1]
