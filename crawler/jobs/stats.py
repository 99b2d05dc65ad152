"""How far a job's pass has come."""

from collections import Counter
from dataclasses import dataclass

from crawler.catalog.events import count_changes
from crawler.storage.database import Database

OUTCOMES = ("ok", "moved", "gone", "disallowed", "skipped", "failed", "queued")
CHANGES = ("added", "removed", "renamed", "lost")
OUTCOME = "CASE state WHEN 'done' THEN outcome WHEN 'skipped' THEN state ELSE 'queued' END"


def progress(frontier: Database) -> tuple[int, int]:
    """How many URLs are done, and how many are to come."""
    counts = frontier.row(
        "SELECT count(*) FILTER (WHERE state = 'done'),"
        " count(*) FILTER (WHERE state NOT IN ('done', 'skipped')) FROM urls"
    )
    assert counts
    return counts[0], counts[1]


@dataclass
class JobStats:
    finished: bool
    started_at: float
    is_refresh: bool
    outcomes: Counter[str]
    # Of skipped and failed URLs, the commonest first.
    reasons: dict[str, list[tuple[str, int]]]
    changes: Counter[str]


def tally(frontier: Database, catalog: Database) -> JobStats | None:
    """None for a job that was killed before it had begun."""
    job = frontier.row("SELECT pass_id, started_at, finished FROM job")
    if not job:
        return None
    outcomes: Counter[str] = Counter()
    reasons: dict[str, list[tuple[str, int]]] = {"skipped": [], "failed": []}
    for outcome, reason, count in frontier.stream(
        f"SELECT {OUTCOME}, CASE WHEN state = 'skipped' OR outcome IN ('skipped', 'failed')"
        " THEN reason END, count(*) FROM urls GROUP BY 1, 2 ORDER BY 3 DESC, 2"
    ):
        outcomes[outcome] += count
        if outcome in reasons and len(reasons[outcome]) < 100:
            reasons[outcome].append((reason, count))
    changes = count_changes(catalog, job[0])
    is_refresh = catalog.value(
        "SELECT 1 FROM passes a JOIN passes b ON b.job = a.job AND b.id < a.id WHERE a.id = ?",
        job[0],
    )
    return JobStats(bool(job[2]), job[1], bool(is_refresh), outcomes, reasons, changes)


def seed_problem(frontier: Database) -> str | None:
    """Why no seed gave a page, if none did."""
    seeds = "FROM urls WHERE depth = 0 AND kind <> 'sub_page'"
    if frontier.value(f"SELECT 1 {seeds} AND outcome = 'ok' LIMIT 1"):
        return None
    seed = frontier.row(
        f"SELECT key, {OUTCOME}, reason {seeds} ORDER BY outcome = 'moved', key LIMIT 1"
    )
    return f"{seed[0]}: {seed[1]} ({seed[2]})" if seed else None
