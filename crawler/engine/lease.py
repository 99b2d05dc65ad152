"""A leased row on its way through Scrapy. Components note here what became of it."""

from dataclasses import dataclass, field
from typing import Any

from crawler.catalog.results import Content, FetchResult, moved
from crawler.catalog.visits import Visit
from crawler.engine.frontier.queue import SUSPECT_CRASHES
from crawler.engine.frontier.rows import Ack, NewRow, Row
from crawler.storage.raw import RawPage
from crawler.text import clean

# Outcomes that are not the last word. The others are those of `export outcomes`.
POSTPONED = "postponed"  # not tried: back to the front of its lane
LIMITED = "limited"  # refused by a rate limit: back to the queue, at no cost
TRANSIENT = "transient"  # may work next time: costs an attempt
RESPELLED = "respelled"  # redirected to another URL with the same key

# Three crashes alone, after the two in company that made it a suspect.
FATAL_CRASHES = SUSPECT_CRASHES + 3
MAX_REASON_CHARS = 300


@dataclass(frozen=True)
class RetryPolicy:
    times: int
    first_delay: float


@dataclass(slots=True, eq=False)
class Task:
    row: Row
    previous: Visit | None = None
    # The last visit stands, so its links are followed with no request.
    reuse: bool = False
    outcome: str | None = None
    reason: str | None = None
    status: int | None = None
    content: Content | None = None
    raw: RawPage | None = None
    new_name: str | None = None
    children: list[NewRow] = field(default_factory=list)
    # What the API source has learned so far, where one request was not enough.
    progress: Any = None
    needs_own_request: bool = False

    @property
    def is_suspect(self) -> bool:
        return self.row.crashes >= SUSPECT_CRASHES

    def settle(self, outcome: str, reason: str | None = None, status: int | None = None) -> None:
        self.outcome, self.status = outcome, status
        self.reason = reason and clean(reason)[:MAX_REASON_CHARS]

    def discard(self, outcome: str, reason: str | None = None, status: int | None = None) -> None:
        """Settle on a setback, dropping what was gathered before it."""
        self.settle(outcome, reason, status)
        self.content = self.raw = self.new_name = None
        self.children = []

    def conclude(self, retries: RetryPolicy) -> tuple[Ack, list[FetchResult]]:
        """What the frontier and the catalog are to record."""
        row = self.row._replace(crashes=0)
        outcome = self.outcome
        if outcome in (LIMITED, RESPELLED):
            return Ack(row, "queued", reason=self.reason, goes_last=outcome == LIMITED), []
        if outcome == TRANSIENT:
            row = row._replace(attempts=row.attempts + 1)
            # The retries, then a dead letter's one more try.
            if row.attempts <= retries.times + 1:
                state = "queued" if row.attempts <= retries.times else "dead"
                wait = retries.first_delay * 2.0 ** min(row.attempts - 1, 10)
                return Ack(row, state, reason=f"to be retried: {self.reason}", wait=wait), []
            outcome = "failed"

        result = FetchResult(row.key, row.kind, row.depth, row.found_on, row.data, row.lastmod)
        if self.reuse and outcome is None:
            assert self.previous
            return self._done(row, self.previous.outcome, self.previous.reason), [result]
        result.outcome, result.reason, result.status = outcome, self.reason, self.status
        result.content, result.new_name = self.content, self.new_name
        if self.new_name and self.content and self.content.record:
            # Served under its old name. The new name's row will find this visit and reuse it.
            old = moved(result, self.new_name, self.content.fetched_at)
            result.key, result.new_name = self.new_name.lower(), None
            return self._done(row, old.outcome, old.reason), [old, result]
        unread = not self.content or self.content.outlinks is None
        if outcome == "failed" and unread and not self.reuse and self._had_links():
            # Back once more, to follow the links that it had when it last worked.
            return Ack(row, "queued", outcome, self.reason), [result]
        return self._done(row, outcome, self.reason), [result]

    def _had_links(self) -> bool:
        return bool(self.previous and self.previous.leads)

    def _done(self, row: Row, outcome: str | None, reason: str | None) -> Ack:
        moved_to = self.children[0].key if outcome == "moved" and self.children else None
        return Ack(row, "done", outcome, reason, moved_to=moved_to)
