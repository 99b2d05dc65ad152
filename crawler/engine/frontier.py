"""The durable queue: its rows, and the SQL that adds, leases and acknowledges them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

import orjson

from crawler.storage.database import Database

# The kind of a row that is an ordinary Scrapy request. Other kinds belong to a spider's codec.
REQUEST = "request"
PAST_DEPTH_LIMIT = "past the depth limit"
# A row that was leased during this many crashes is a suspect: it is tried with no other
# request, and after one more crash in no batch either.
SUSPECT_CRASHES = 2


class State(StrEnum):
    """Where a row stands."""

    QUEUED = "queued"
    LEASED = "leased"
    # Out of retries, and waiting for one more try at the end of the pass.
    DEAD = "dead"
    DONE = "done"
    SKIPPED = "skipped"


class NewRow(NamedTuple):
    """A request to be queued, or with `refusal`, a URL to be recorded as skipped."""

    key: str
    url: str
    kind: str
    # Rows that go to the same server. Its column is named `lane`.
    slot: str
    depth: int
    found_on: str | None = None
    data: dict[str, Any] | None = None
    lastmod: str | None = None
    # Why it is out of scope, whatever its depth.
    refusal: str | None = None
    request: str | None = None
    priority: int = 0
    # Whether each link to it moves it ahead of the others at its depth.
    counts_links: bool = False
    # Whether to queue it once more if it has redirected, since that may not happen again.
    again: bool = False


class Row(NamedTuple):
    """A leased row."""

    id: int
    key: str
    url: str
    kind: str
    slot: str
    depth: int
    found_on: str | None = None
    data: dict[str, Any] | None = None
    lastmod: str | None = None
    attempts: int = 0
    crashes: int = 0
    # Set if it was done before in this pass, and is back only to have its links followed.
    outcome: str | None = None
    request: str | None = None
    priority: int = 0
    rate_limits: int = 0

    @property
    def name(self) -> str:
        """What its children's `found_on` calls it. A fingerprint would tell people nothing."""
        return self.url if self.kind == REQUEST else self.key


class Ack(NamedTuple):
    """What a leased row becomes."""

    row: Row
    state: State
    outcome: str | None = None
    reason: str | None = None
    wait: float = 0.0
    moved_to: str | None = None
    goes_last: bool = False
    # The rows that are queued in the same transaction.
    children: Sequence[NewRow] = ()


INSERT = """
    INSERT INTO urls (
        key, url, kind, lane, depth, barred, state, reason, found_on, data, request, priority,
        listed
    ) VALUES {}
"""
# As under Scrapy's own scheduler, an ordinary request is sent once.
ADD_REQUESTS = f"{INSERT} ON CONFLICT (key) DO NOTHING"
# Any other row that is met again counts only if the new path to it is better. A finished row
# then goes back to the queue, so that its links are followed from its new depth.
ADD = f"""{INSERT}
    ON CONFLICT (key) DO UPDATE SET
        url = CASE WHEN urls.state = 'skipped' THEN excluded.url ELSE urls.url END,
        kind = excluded.kind, lane = excluded.lane, depth = excluded.depth,
        barred = excluded.barred, found_on = excluded.found_on, data = excluded.data,
        request = excluded.request, priority = excluded.priority,
        state = CASE WHEN urls.state IN ('skipped', 'done') THEN excluded.state
            ELSE urls.state END,
        reason = CASE WHEN urls.state = 'skipped' THEN excluded.reason ELSE urls.reason END,
        listed = CASE WHEN urls.state = 'skipped' THEN excluded.listed ELSE urls.listed END,
        changed = 1
    WHERE (excluded.barred, excluded.depth) < (urls.barred, urls.depth)
"""
LEARN_LASTMOD = """
    UPDATE urls SET lastmod = v.column2, changed = 1,
        state = CASE WHEN state = 'done' THEN 'queued' ELSE state END
    FROM (VALUES {}) AS v WHERE key = v.column1 AND lastmod IS NULL
"""
ASK_AGAIN = """
    UPDATE urls SET state = 'queued', outcome = NULL, reason = NULL, moved_to = NULL, data = ?
    WHERE key = ? AND state = 'done' AND outcome = 'moved'
"""
LEASE = """
    UPDATE urls SET state = 'leased', worker = ?, changed = 0 WHERE id IN (
        WITH picked AS MATERIALIZED (
            SELECT id FROM urls WHERE state = 'queued' AND lane = ? AND not_before <= ?
            AND {which} LIMIT ? {lock}
        ) SELECT id FROM picked
    )
    RETURNING -priority, depth, attempts, -listed,
        id, key, coalesce(url, key), kind, lane, depth, found_on, data, lastmod, attempts, crashes,
        outcome, request, priority, rate_limits
"""
BEST_FIRST = "ORDER BY priority DESC, depth, attempts, listed DESC, id"
ACKNOWLEDGE = """
    UPDATE urls SET
        state = CASE WHEN changed = 1 AND v.column3 = 'done' THEN 'queued' ELSE v.column3 END,
        outcome = v.column4, reason = v.column5, moved_to = v.column6, not_before = v.column7,
        attempts = v.column8, crashes = v.column9, url = v.column10, data = v.column11,
        listed = CASE WHEN v.column12 = 1 THEN -1 ELSE listed END,
        request = v.column13, priority = v.column14, rate_limits = v.column15,
        lane = v.column16, worker = NULL
    FROM (VALUES {}) AS v WHERE id = v.column1 AND worker = v.column2
"""


class Queue:
    """One worker's view of a job's rows. Its callers hold the transactions."""

    def __init__(self, db: Database, worker: str, depth_limit: int = 0) -> None:
        self.db = db
        self._worker = worker
        self.depth_limit = depth_limit
        self._lock = "FOR UPDATE SKIP LOCKED" if db.dialect == "postgres" else ""

    def add(self, rows: Iterable[NewRow]) -> None:
        best: dict[str, NewRow] = {}
        lastmods: dict[str, str] = {}
        listed: Counter[str] = Counter()
        for row in rows:
            rival = best.get(row.key)
            if not rival or (bool(row.refusal), row.depth) < (bool(rival.refusal), rival.depth):
                best[row.key] = row
            if row.again:
                self.db.execute(ASK_AGAIN, _json(row.data), row.key)
            if row.lastmod:
                lastmods[row.key] = row.lastmod
            if row.counts_links and not row.refusal and not self._too_deep(row):
                listed[row.key] += 1
        by_count = defaultdict(list)
        for key, count in listed.items():
            by_count[count].append(key)
        for count, keys in by_count.items():
            # The `||` keeps the planner on the key's index, and off the whole queue's.
            self.db.execute_in(
                "UPDATE urls SET listed = listed + ? WHERE key IN ({}) AND state || '' = 'queued'",
                keys,
                count,
            )
        by_statement = defaultdict(list)
        for row in best.values():
            statement = ADD_REQUESTS if row.kind == REQUEST else ADD
            by_statement[statement].append(self._columns(row, listed[row.key]))
        for statement, values in by_statement.items():
            self.db.execute_values(statement, values)
        self.db.execute_values(LEARN_LASTMOD, lastmods.items())

    def _too_deep(self, row: NewRow) -> bool:
        return 0 < self.depth_limit < row.depth

    def _columns(self, row: NewRow, listed: int) -> tuple[Any, ...]:
        reason = row.refusal or (PAST_DEPTH_LIMIT if self._too_deep(row) else None)
        return (
            row.key,
            _url_column(row),
            row.kind,
            row.slot,
            row.depth,
            int(bool(row.refusal)),
            State.SKIPPED if reason else State.QUEUED,
            reason,
            row.found_on,
            _json(row.data),
            row.request,
            row.priority,
            listed,
        )

    def lease(self, slot: str, count: int, max_depth: int | None, now: float) -> list[Row]:
        """Lease a slot's best rows: by priority and depth, retries last, the most listed first.

        Ordinary requests aside, they all have one depth, and none come if it is past `max_depth`.
        """
        best = self.db.row(
            "SELECT kind, priority, depth FROM urls WHERE state = 'queued' AND lane = ?"
            " AND not_before <= ? AND crashes < ? ORDER BY priority DESC, depth LIMIT 1",
            slot,
            now,
            SUSPECT_CRASHES,
        )
        if not best:
            return []
        kind, priority, depth = best
        if kind == REQUEST:
            return self._lease(f"crashes < ? {BEST_FIRST}", slot, now, SUSPECT_CRASHES, count)
        if max_depth is not None and depth > max_depth:
            return []
        which = f"priority = ? AND depth = ? AND crashes < ? {BEST_FIRST}"
        return self._lease(which, slot, now, priority, depth, SUSPECT_CRASHES, count)

    def lease_suspects(self, slot: str, batch: int, now: float) -> list[Row]:
        """Lease suspects for one request. Most new ones were only waiting, so they may share it."""
        new = self._lease("crashes > 0 AND crashes = ?", slot, now, SUSPECT_CRASHES, batch)
        which = "crashes > 0 AND crashes > ? ORDER BY crashes"
        return new or self._lease(which, slot, now, SUSPECT_CRASHES, 1)

    def end_waits(self, now: float) -> None:
        """End the waits of all rows, since the clock that set them may have been ahead."""
        self.db.execute(
            "UPDATE urls SET not_before = 0 WHERE state IN ('queued', 'dead') AND not_before > ?",
            now,
        )

    def _lease(self, which: str, *params: Any) -> list[Row]:
        leased = self.db.rows(LEASE.format(which=which, lock=self._lock), self._worker, *params)
        rows = [Row(*columns[4:]) for columns in sorted(leased)]
        return [row._replace(data=orjson.loads(str(row.data))) if row.data else row for row in rows]

    def acknowledge(self, acks: Sequence[Ack], now: float) -> None:
        """Store what leased rows have become, unless their lease has passed to another worker."""
        self.db.execute_values(ACKNOWLEDGE, (self._ack_columns(ack, now) for ack in acks))

    def _ack_columns(self, ack: Ack, now: float) -> tuple[Any, ...]:
        row = ack.row
        return (
            row.id,
            self._worker,
            ack.state,
            ack.outcome,
            ack.reason,
            ack.moved_to,
            now + ack.wait if ack.wait else 0.0,
            row.attempts,
            row.crashes,
            _url_column(row),
            _json(row.data),
            int(ack.goes_last),
            row.request,
            row.priority,
            row.rate_limits,
            row.slot,
        )

    def release(self, rows: Iterable[Row]) -> None:
        """Give back rows that were not tried."""
        self.db.execute_values(
            "UPDATE urls SET state = 'queued', worker = NULL, crashes = v.column3"
            " FROM (VALUES {}) AS v WHERE id = v.column1 AND worker = v.column2",
            ((row.id, self._worker, row.crashes) for row in rows),
        )

    def release_unknown(self, held: set[int]) -> None:
        """Give back leases that we never heard of, because the connection broke."""
        leased = self.db.rows(
            "SELECT id FROM urls WHERE state = 'leased' AND worker = ?", self._worker
        )
        self.db.execute_in(
            "UPDATE urls SET state = 'queued', worker = NULL WHERE id IN ({})",
            {row_id for (row_id,) in leased} - held,
        )

    def count_crash(self, row: Row) -> None:
        """Count a crash against a suspect in advance. Its acknowledgement takes that back."""
        self.db.execute("UPDATE urls SET crashes = ? WHERE id = ?", row.crashes + 1, row.id)

    def forget_crashes(self, rows: Iterable[Row]) -> None:
        self.db.execute_in("UPDATE urls SET crashes = 0 WHERE id IN ({})", [row.id for row in rows])

    def slots(self, after: str = "", state: State = State.QUEUED) -> Iterator[str]:
        """Yield the slots with rows in `state`, at one index look-up each."""
        query = f"SELECT lane FROM urls WHERE state = '{state}' AND lane > ? ORDER BY lane LIMIT 1"
        while slot := self.db.value(query, after):
            yield slot
            after = slot

    def has_queued(self, slot: str) -> bool:
        query = "SELECT 1 FROM urls WHERE state = 'queued' AND lane = ? ORDER BY lane LIMIT 1"
        return bool(self.db.value(query, slot))


def _url_column(row: Row | NewRow) -> str | None:
    return None if row.url == row.key else row.url


def _json(data: dict[str, Any] | None) -> str | None:
    return orjson.dumps(data).decode() if data else None
