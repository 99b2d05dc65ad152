"""The end of a pass: whether it has come, and what can be told only then."""

from collections.abc import Callable
from typing import NamedTuple

from crawler.engine.frontier.queue import Queue
from crawler.engine.frontier.rows import State
from crawler.storage.database import Database


class Leftovers(NamedTuple):
    """The slots that still have rows when no work can be done, since their servers are down."""

    # Servers that gave pages before, or all of them where none did. They may come back.
    awaited: list[str]
    # Servers that never did, where others have. They must not keep the pass open for ever.
    dead: list[str]


def leftovers(queue: Queue, is_down: Callable[[str], bool]) -> Leftovers | None:
    """Called by an idle worker. Returns None while anyone has work, or will have."""
    db = queue.db
    with db.transaction():
        # In this order, since others may take leases meanwhile but can't give any back.
        if not all(map(is_down, queue.slots())) or _has_leases(db):
            return None
        dead_letters = list(queue.slots(state=State.DEAD))
        revive = "UPDATE urls SET state = 'queued' WHERE state = 'dead' AND lane IN ({})"
        db.execute_in(revive, dead_letters)
        if not all(map(is_down, dead_letters)):
            return None
        if not (down := list(queue.slots())):
            return Leftovers([], [])
        query = "SELECT DISTINCT lane FROM urls WHERE outcome = 'ok'"
        working = {slot for (slot,) in db.rows(query)}
        awaited = [slot for slot in down if slot in working or not working]
        return Leftovers(awaited, [slot for slot in down if slot not in awaited])


def is_empty(queue: Queue) -> bool:
    return not (any(queue.slots()) or any(queue.slots(state=State.DEAD)) or _has_leases(queue.db))


def _has_leases(db: Database) -> bool:
    return bool(db.value("SELECT 1 FROM urls WHERE state = 'leased' ORDER BY worker LIMIT 1"))


def in_redirect_loops(db: Database) -> set[str]:
    """Found at the end, since each step of a loop looks like an ordinary move."""
    moves: dict[str, str] = dict(
        db.rows(
            "SELECT a.key, a.moved_to FROM urls a JOIN urls b ON b.key = a.moved_to"
            " WHERE a.outcome = 'moved' AND b.outcome = 'moved'"
        )
    )
    while ending := [key for key, target in moves.items() if target not in moves]:
        for key in ending:
            del moves[key]
    return set(moves)
