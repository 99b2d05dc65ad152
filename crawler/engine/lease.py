"""A row that this worker has taken from the frontier, and what has become of it so far."""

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
    """Acknowledged, with its children, once Scrapy is wholly done with its request."""

    row: Row
    outcome: Outcome | Again | None = None
    reason: str | None = None
    status: int | None = None
    children: list[NewRow] = field(default_factory=list)
    # What a callback or a pipeline raised. It stands whatever else goes well.
    error: str | None = None
    # True where some of its output was lost, so that it must not be acknowledged.
    is_void: bool = False
    # False where a middleware will answer it, so that it need not wait for its host.
    needs_download: bool = True
    # False where it can't share a request with other rows.
    fits_a_batch: bool = True
    # Seconds for which a rate-limited row stays out of the queue, while its slot goes on.
    wait: float = 0.0
    counts_as_page: bool = True
    # What the job's `Store` keeps with it.
    staged: Any = None

    @property
    def is_suspect(self) -> bool:
        return self.row.crashes >= SUSPECT_CRASHES

    def set_outcome(
        self, outcome: Outcome | Again, reason: str | None = None, status: int | None = None
    ) -> None:
        self.outcome, self.status = outcome, status
        self.reason = reason and clean(reason)[:MAX_REASON_CHARS]

    def acknowledgement(self, retries: RetryPolicy) -> Ack:
        if self.error:
            self.set_outcome(Outcome.FAILED, self.error)
        row, outcome = self.row._replace(crashes=0), self.outcome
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
        moved_to = self.children[0].key if outcome is Outcome.MOVED and self.children else None
        return Ack(row, State.DONE, outcome, self.reason, moved_to=moved_to)


# Not in `meta`, which spiders copy into other requests and into items.
_leases: "WeakKeyDictionary[Request, list[Lease]]" = WeakKeyDictionary()


def attach(request: "Request", leases: list[Lease]) -> None:
    _leases[request] = leases


def leases_of(request: "Request | None") -> list[Lease]:
    """Empty for a request that the scheduler did not hand out. Several share a batch request."""
    return _leases.get(request, []) if request else []


def record(request: "Request | None", outcome: LeaseOutcome) -> None:
    """Record an outcome. A callback's replaces the download's, which came before it."""
    for lease in [outcome.lease] if outcome.lease else leases_of(request):
        lease.set_outcome(outcome.outcome, outcome.reason, outcome.status)
        lease.row = outcome.row or lease.row
        lease.wait = outcome.wait or lease.wait
        lease.counts_as_page = outcome.counts_as_page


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
