"""A row that this worker has taken from the frontier, and the one way to record its outcome."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import wraps
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from crawler.engine.frontier import REQUEST, SUSPECT_CRASHES, Ack, NewRow, Row, State
from crawler.storage.outcomes import Outcome
from crawler.text import clean

if TYPE_CHECKING:
    from scrapy import Request

# Three crashes with no other request, after the two in company that made it a suspect.
FATAL_CRASHES = SUSPECT_CRASHES + 3
MAX_REASON_CHARS = 300
# The meta key under which a new request names the lease whose callback yielded it.
PARENT = "frontier_parent"


class Again(Enum):
    """Why a row is to be tried again."""

    POSTPONED = auto()  # it was not tried: back to the front of its slot
    RATE_LIMITED = auto()  # to the back of the queue, at no cost in attempts
    RETRY = auto()  # it may work next time, and costs an attempt
    CHANGED = auto()  # the row now says something else, such as another spelling of its URL


@dataclass(frozen=True)
class RetryPolicy:
    """How often a page is retried, and after how long."""

    times: int
    first_delay: float

    def delay(self, attempts: int) -> float:
        return float(self.first_delay * 2 ** min(attempts - 1, 10))


@dataclass(frozen=True, slots=True)
class LeaseOutcome:
    """What became of a leased row. A callback yields one, and the engine records it."""

    outcome: Outcome | Again
    reason: str | None = None
    status: int | None = None
    # One lease of a batch. None is every lease of the request.
    lease: "Lease | None" = None
    # The row as it is to be stored from now on.
    row: Row | None = None
    # Seconds for which a rate-limited row stays out of the queue, while its slot goes on.
    wait: float = 0.0
    # Whether the request counts towards CLOSESPIDER_PAGECOUNT.
    counts_as_page: bool = True


@dataclass(slots=True, eq=False)
class Lease:
    """A leased row and what has become of it. Only the engine writes to it, but for `staged`."""

    row: Row
    # What the job's `Store` keeps with it.
    staged: Any = None
    # The rows that its callback yielded, which are queued as it is acknowledged.
    children: list[NewRow] = field(default_factory=list)
    # False where a middleware will answer it, so that it need not wait for its host.
    needs_download: bool = True

    # Its last `LeaseOutcome`.
    outcome: Outcome | Again | None = None
    reason: str | None = None
    status: int | None = None
    wait: float = 0.0
    counts_as_page: bool = True
    # What a callback or a pipeline raised. The row then fails, whatever its outcome.
    error: str | None = None
    # True where some of its output was lost, so that it must not be acknowledged.
    is_void: bool = False

    # A request that can't be stored has a lease that is in no frontier. The stored leases that
    # led to it stay unacknowledged until it is done, so that a resumed crawl makes it again.
    request: "Request | None" = None
    ancestors: list["Lease"] = field(default_factory=list)
    unfinished_descendants: int = 0

    @property
    def is_suspect(self) -> bool:
        return self.row.crashes >= SUSPECT_CRASHES

    def record(self, outcome: LeaseOutcome) -> None:
        """Record an outcome. A callback's replaces the download's, which came before it."""
        self.outcome = outcome.outcome
        self.reason = outcome.reason and clean(outcome.reason)[:MAX_REASON_CHARS]
        self.status = outcome.status
        self.row = outcome.row or self.row
        self.wait = outcome.wait
        self.counts_as_page = outcome.counts_as_page

    def reset(self) -> None:
        """Forget a try that is to be made again."""
        self.outcome = self.error = None
        self.is_void = False
        self.needs_download = True
        self.children.clear()

    def acknowledgement(self, retries: RetryPolicy) -> Ack:
        """Return what the row is to become in the frontier, with the rows that it adds."""
        return self._next_state(retries)._replace(children=self.children)

    def _next_state(self, retries: RetryPolicy) -> Ack:
        if self.error:
            self.record(LeaseOutcome(Outcome.FAILED, self.error))
        row = self.row._replace(crashes=0)
        outcome = self.outcome
        if outcome is Again.RATE_LIMITED:
            row = row._replace(rate_limits=row.rate_limits + 1)
            return Ack(row, State.QUEUED, reason=self.reason, wait=self.wait, goes_last=True)
        if outcome is Again.CHANGED:
            return Ack(row, State.QUEUED, reason=self.reason)
        if outcome is Again.RETRY:
            row = row._replace(attempts=row.attempts + 1)
            # Scrapy's retry middleware counts the attempts of an ordinary request.
            has_retries = row.kind == REQUEST or row.attempts <= retries.times
            if has_retries or row.attempts == retries.times + 1:
                return Ack(
                    row,
                    State.QUEUED if has_retries else State.DEAD,
                    reason=f"to be retried: {self.reason}",
                    wait=retries.delay(row.attempts),
                )
            outcome = Outcome.FAILED
        assert not isinstance(outcome, Again)
        moved_to = None
        if outcome is Outcome.MOVED and self.children:
            moved_to = self.children[0].key
        return Ack(row, State.DONE, outcome, self.reason, moved_to=moved_to)


# Not in `meta`, which spiders copy into other requests and into items.
_leases: "WeakKeyDictionary[Request, list[Lease]]" = WeakKeyDictionary()


def attach(request: "Request", leases: list[Lease]) -> None:
    _leases[request] = leases


def detach(request: "Request") -> None:
    _leases.pop(request, None)


def leases_of(request: "Request | None") -> list[Lease]:
    """Return a request's leases: several for a batch, and none if no scheduler handed it out."""
    return _leases.get(request, []) if request else []


def is_ordinary(request: "Request") -> bool:
    """Say whether the scheduler handed this out as a request like any spider's."""
    leases = leases_of(request)
    return bool(leases) and leases[0].row.kind == REQUEST


def record(request: "Request | None", outcome: LeaseOutcome) -> None:
    """Record an outcome on the lease that it names, or else on all of a request's."""
    for lease in [outcome.lease] if outcome.lease else leases_of(request):
        lease.record(outcome)


def yields_outcomes(errback: Callable[..., Iterable[Any]]) -> Callable[..., Iterable[Any]]:
    """Let an errback yield outcomes. Scrapy sends its output through no middleware."""

    @wraps(errback)
    def recording(*args: Any) -> Iterable[Any]:
        failure = args[-1]
        for output in errback(*args):
            if isinstance(output, LeaseOutcome):
                record(failure.request, output)
            else:
                yield output

    return recording
