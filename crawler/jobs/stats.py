"""How far a job's pass has come."""

from collections import Counter
from dataclasses import dataclass

from crawler.catalog.events import count_changes
from crawler.engine.frontier.passes import progress
from crawler.storage.database import Database
from crawler.storage.outcomes import Outcome

CHANGES = ("added", "removed", "renamed", "lost", "changed")
OUTCOME = "CASE state WHEN 'done' THEN outcome WHEN 'skipped' THEN state ELSE 'queued' END"
MAX_REASONS = 100


@dataclass
class JobStats:
    """A job's pass, over all its runs."""

    finished: bool
    started_at: float
    # How many URLs are done, and how many are to come.
    progress: tuple[int, int]
    outcomes: Counter[str]
    # Of skipped and failed URLs, the commonest first.
    reasons: dict[str, list[tuple[str, int]]]
    changes: Counter[str]
    is_refresh: bool = False
    is_of_a_site: bool = False


def job_stats(frontier: Database, catalog: Database | None) -> JobStats | None:
    """None for a job that was killed before it had begun. A plain spider's has no `catalog`."""
    job = frontier.row("SELECT pass_id, started_at, finished FROM job")
    if not job:
        return None
    pass_id, started_at, finished = job
    reasons: dict[str, list[tuple[str, int]]] = {Outcome.SKIPPED: [], Outcome.FAILED: []}
    stats = JobStats(bool(finished), started_at, progress(frontier), Counter(), reasons, Counter())
    for outcome, reason, count in frontier.stream(
        f"SELECT {OUTCOME}, CASE WHEN state = 'skipped' OR outcome IN ('skipped', 'failed')"
        " THEN reason END, count(*) FROM urls GROUP BY 1, 2 ORDER BY 3 DESC, 2"
    ):
        stats.outcomes[outcome] += count
        if outcome in reasons and len(reasons[outcome]) < MAX_REASONS:
            reasons[outcome].append((reason, count))
    if catalog:
        stats.changes = count_changes(catalog, pass_id)
        earlier = "SELECT 1 FROM passes a JOIN passes b ON b.job = a.job AND b.id < a.id"
        stats.is_refresh = bool(catalog.value(f"{earlier} WHERE a.id = ?", pass_id))
        stats.is_of_a_site = bool(frontier.value("SELECT 1 FROM urls WHERE kind = 'page' LIMIT 1"))
    return stats
