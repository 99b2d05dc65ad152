"""How far a job's pass has come."""

from collections import Counter
from dataclasses import dataclass

from crawler.catalog.events import count_changes
from crawler.catalog.losses.held import count_held
from crawler.catalog.results import HoldState
from crawler.engine.frontier.passes import progress
from crawler.jobs.results import REUSED
from crawler.parsing.scripted import EMPTY_SHELL
from crawler.scope.filter_chain import NOT_RECORDED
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
    # Of the outcomes, those taken from an earlier pass with no request.
    reused: int = 0
    # Losses that the next pass must confirm. Their URLs count as failed.
    unconfirmed: int = 0
    # Changes that are written when the pass ends.
    waiting: int = 0
    # Records kept though their URLs now redirect temporarily, or give no page.
    outdated: int = 0
    empty_shells: int = 0
    not_recorded: int = 0

    def every_outcome(self) -> dict[str, int]:
        """With the zeros, as `status --json` and `crawler.crawl` give them."""
        return {outcome.value: self.outcomes[outcome] for outcome in Outcome}

    def every_change(self) -> dict[str, int]:
        return {name: self.changes[name] for name in CHANGES}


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
        query = "SELECT count(*) FROM urls WHERE state = 'done' AND reason = ?"
        stats.reused, held = frontier.value(query, REUSED), count_held(catalog, pass_id)
        stats.unconfirmed, stats.waiting = held[HoldState.UNCONFIRMED], held[HoldState.WAITING]
        stats.outdated = held[HoldState.CONFIRMED]
        stats.changes = count_changes(catalog, pass_id)
        earlier = "SELECT 1 FROM passes a JOIN passes b ON b.job = a.job AND b.id < a.id"
        stats.is_refresh = bool(catalog.value(f"{earlier} WHERE a.id = ?", pass_id))
        stats.is_of_a_site = bool(frontier.value("SELECT 1 FROM urls WHERE kind = 'page' LIMIT 1"))
        if stats.is_of_a_site:
            stats.empty_shells = frontier.value(query, EMPTY_SHELL)
            stats.not_recorded = frontier.value(query, NOT_RECORDED)
    return stats
