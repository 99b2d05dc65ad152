"""Servers that do not answer, and when to try them again. Pure: the caller gives the time."""

from dataclasses import dataclass

from crawler.engine.failures import RequestFailed

QUEUE_IS_KEPT = "The queue is kept: run the same command to continue."
LONGEST_PAUSE_SECONDS = 120.0
# How long a server that has not answered in this run is waited for. One that is at least
# there, and says 5xx, gets longer than a missing network.
UNREACHABLE_PATIENCE = 2.5
ERROR_PATIENCE = 10.0


@dataclass(slots=True)
class Outage:
    """A time in which one server does not answer."""

    since: float
    cause: str = ""
    # Of the last request that was sent to see if it is over.
    failure: RequestFailed | None = None
    tries: int = 0
    retry_at: float = 0.0
    # Still tried now and then, but no reason to keep the crawl going.
    given_up: bool = False


class Outages:
    """The outages by origin. A server that has answered is waited for `patience` seconds."""

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self.current: dict[str, Outage] = {}

    def failed(
        self,
        origin: str,
        cause: str,
        now: float,
        *,
        known: bool,
        reached: bool,
        failure: RequestFailed | None = None,
    ) -> Outage:
        """Note a failed try. The server is `known` if it has answered, and `reached` by a 5xx."""
        outage = self.current.setdefault(origin, Outage(now))
        patience = self._patience
        if not known:
            patience = min(patience, ERROR_PATIENCE if reached else UNREACHABLE_PATIENCE)
        outage.cause = cause
        outage.failure = failure
        outage.retry_at = now + min(2.0 ** min(outage.tries, 20), LONGEST_PAUSE_SECONDS)
        outage.tries += 1
        outage.given_up = now - outage.since >= patience
        return outage

    def limited(self, origin: str, cause: str, since: float, now: float) -> None:
        """Note that every request `since` then met a rate limit, which in time is an outage."""
        if now - since >= self._patience:
            self.current.setdefault(origin, Outage(since))
            self.failed(origin, cause, now, known=True, reached=True).given_up = True

    def answered(self, origin: str) -> None:
        self.current.pop(origin, None)

    def wait(self, origin: str, now: float) -> float:
        outage = self.current.get(origin)
        return max(outage.retry_at - now, 0.0) if outage else 0.0

    def given_up(self) -> set[str]:
        """Return the origins whose outages are no longer waited out."""
        return {origin for origin, outage in self.current.items() if outage.given_up}
