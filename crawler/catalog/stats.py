"""Counts how far a job's pass has come, and words that for `status` and the end of a crawl."""

import math
import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import orjson

from crawler.catalog.events import count_changes
from crawler.catalog.results import HoldState, LossKind, Note
from crawler.engine.passes import progress
from crawler.storage import Settings
from crawler.storage.database import Database
from crawler.storage.outcomes import Outcome
from crawler.terminal import command_for
from crawler.text import counted
from crawler.text.times import local_time, spoken_duration

CHANGES = ("added", "removed", "renamed", "lost", "changed", "relinked")
OUTCOME = "CASE state WHEN 'done' THEN outcome WHEN 'skipped' THEN state ELSE 'queued' END"
BY_REASON = f"""
    SELECT {OUTCOME}, CASE WHEN state = 'skipped' OR outcome IN ('skipped', 'failed')
        THEN reason END, count(*)
    FROM urls GROUP BY 1, 2 ORDER BY 3 DESC, 2
"""
BY_NOTE = "SELECT reason, count(*) FROM urls WHERE state = 'done' AND reason IN ({}) GROUP BY 1"
HAS_EARLIER_PASS = """
    SELECT 1 FROM passes a JOIN passes b ON b.job = a.job AND b.id < a.id WHERE a.id = ?
"""
LOSSES = """
    SELECT state, kind, key, detail, since FROM held_answers WHERE pass_id = ? ORDER BY key
"""
MAX_REASONS = 100
SHOWN_REASONS = 12
SHOWN_LOSSES = 3


@dataclass
class SearchTotals:
    """How many repositories a search has matched. Each of its done rows holds its own share."""

    # By GitHub, for the whole query.
    counted: int = 0
    arrived: int = 0
    # Counted for one of the query's parts, and not given.
    missing: int = 0

    @property
    def shortfall(self) -> int:
        return max(self.counted - self.arrived, self.missing)

    def describe(self, *, finished: bool) -> str:
        if not finished:
            return f"{self.arrived:,} of the {self.counted:,} that GitHub counted have arrived"
        if self.shortfall:
            return f"{self.shortfall:,} of the {self.counted:,} that GitHub counted did not arrive"
        return f"all {self.counted:,} that GitHub counted have arrived"


def search_totals(frontier: Database) -> SearchTotals | None:
    """Add up a job's search. Returns None if it has read no page of one."""
    totals: Counter[str] = Counter()
    for (share,) in frontier.stream(
        "SELECT data FROM urls WHERE kind = 'search' AND outcome = 'ok'"
    ):
        totals.update(orjson.loads(share))
    return SearchTotals(**totals) if totals else None


class Outside(NamedTuple):
    """How many stored pages of a job's sites it no longer records, and the other jobs that do."""

    pages: int
    jobs: list[str]


@dataclass
class JobStats:
    """A job's pass, over all its runs."""

    finished: bool
    started_at: float
    # How many URLs are done, and how many are to come.
    progress: tuple[int, int]
    outcomes: Counter[str] = field(default_factory=Counter)
    # Of skipped and failed URLs, the commonest first.
    reasons: dict[str, list[tuple[str, int]]] = field(default_factory=dict)
    changes: Counter[str] = field(default_factory=Counter)
    is_refresh: bool = False
    is_of_a_site: bool = False
    search: SearchTotals | None = None
    # Of the outcomes, those taken from an earlier pass with no request.
    reused: int = 0
    # Losses that have yet to last long enough, and when the oldest began. Their URLs have failed.
    unconfirmed: int = 0
    unconfirmed_since: float = math.inf
    # What each accepted loss took from its record, by key.
    accepted: dict[str, str] = field(default_factory=dict)
    # Changes that are written when the pass ends.
    waiting: int = 0
    # Records kept though their URLs now redirect temporarily, or give no page.
    outdated: int = 0
    empty_shells: int = 0
    not_recorded: int = 0
    # What earlier crawls left behind. Only the run that finishes a pass looks for it.
    outside: Outside | None = None
    outdated_extras: Counter[str] = field(default_factory=Counter)

    def every_outcome(self) -> dict[str, int]:
        """Return the outcomes with the zeros, as `status --json` and `crawler.crawl` give them."""
        return {outcome.value: self.outcomes[outcome] for outcome in Outcome}

    def every_change(self) -> dict[str, int]:
        return {name: self.changes[name] for name in CHANGES}


def job_stats(frontier: Database, catalog: Database | None) -> JobStats | None:
    """Count a job's pass, unless it was killed before it began. A plain spider has no `catalog`."""
    job = frontier.row("SELECT pass_id, started_at, finished FROM job")
    if not job:
        return None
    pass_id, started_at, finished = job
    stats = JobStats(finished=bool(finished), started_at=started_at, progress=progress(frontier))
    stats.reasons = {Outcome.SKIPPED: [], Outcome.FAILED: []}
    for outcome, reason, count in frontier.stream(BY_REASON):
        stats.outcomes[outcome] += count
        if outcome in stats.reasons and len(stats.reasons[outcome]) < MAX_REASONS:
            stats.reasons[outcome].append((reason, count))
    if not catalog:
        return stats

    notes: Counter[str] = Counter(dict(frontier.rows_in(BY_NOTE, Note)))
    stats.reused = notes[Note.REUSED]
    stats.empty_shells = notes[Note.EMPTY_SHELL]
    stats.not_recorded = notes[Note.NOT_RECORDED]
    _count_losses(stats, catalog, pass_id)
    stats.changes = count_changes(catalog, pass_id)
    stats.is_refresh = bool(catalog.value(HAS_EARLIER_PASS, pass_id))
    stats.search = search_totals(frontier)
    stats.is_of_a_site = bool(frontier.value("SELECT 1 FROM urls WHERE kind = 'page' LIMIT 1"))
    return stats


def _count_losses(stats: JobStats, catalog: Database, pass_id: int) -> None:
    for state, kind, key, detail, since in catalog.stream(LOSSES, pass_id):
        if state == HoldState.WAITING:
            stats.waiting += 1
        elif state == HoldState.UNCONFIRMED:
            stats.unconfirmed += 1
            stats.unconfirmed_since = min(stats.unconfirmed_since, since)
        elif state == HoldState.ACCEPTED and kind == LossKind.NO_PAGE:
            stats.outdated += 1
        elif state == HoldState.ACCEPTED:
            stats.accepted[key] = detail


def closing_lines(
    stats: JobStats, reason: str, seconds: float, settings: Settings
) -> Iterator[str]:
    """Yield the lines that end a crawl."""
    elapsed = spoken_duration(seconds)
    limit = f" at {reason.upper()}" if reason.startswith("closespider_") else ""
    doubt = ", with unconfirmed losses" if stats.unconfirmed else ""
    ending = f"Finished in {elapsed}" if stats.finished else f"Paused{limit} after {elapsed}"
    yield f"{ending}{doubt}."
    yield from describe(stats)
    if not stats.finished:
        yield "Run the same command again to continue."
    elif stats.outcomes[Outcome.FAILED]:
        outcomes = command_for(settings, "export outcomes")
        yield f"`{outcomes}` says what failed; `{command_for(settings, 'retry')}` queues it again."
    yield from _describe_leftovers(stats, settings)
    step = "export documents -o pages.jsonl" if stats.is_of_a_site else "top"
    yield f"Next: {command_for(settings, step)}"


def _describe_leftovers(stats: JobStats, settings: Settings) -> Iterator[str]:
    if stats.outside:
        command = shlex.join(["prune", *stats.outside.jobs])
        yield (
            f"Outside this crawl: {counted(stats.outside.pages, 'stored page')}, still in exports. "
            f"To delete them: {command_for(settings, command)}"
        )
    for path, count in stats.outdated_extras.items():
        yield (
            f"Outdated: the `extra` of {counted(count, 'record')} is from another version of "
            f"{path}. `{command_for(settings, 'reparse')}` with the same PAGE_PROCESSORS runs "
            "this one."
        )


def describe(stats: JobStats) -> list[str]:
    """Word a pass's counts, a topic a line."""
    counts = [f"{stats.outcomes[name]:,} {name}" for name in Outcome if stats.outcomes[name]]
    lines = [f"URLs: {', '.join(counts) or 'none'}"]
    if stats.search:
        lines.append(f"Search: {stats.search.describe(finished=stats.finished)}")
    if stats.reused:
        lines.append(f"Reused: {stats.reused:,} of those, unchecked, from an earlier pass")
    changes = stats.changes
    # A first pass meets renames that are older than the catalog.
    if stats.is_refresh or changes.total() > changes["renamed"]:
        wording = "{added:,} entries added, {removed:,} removed; {renamed:,} renamed, {lost:,} lost"
        if stats.is_of_a_site:
            wording = "{added:,} pages added, {changed:,} changed, {lost:,} gone"
        elif changes["relinked"]:
            wording += "; {relinked:,} relinked"
        lines.append(f"Changes: {wording.format_map(changes)}")
    lines += describe_losses(stats)
    for outcome, reasons in stats.reasons.items():
        # By the filter or the kind of failure, which is what a reason starts with.
        kinds: Counter[str] = Counter()
        for reason, count in reasons:
            kinds[(reason or "no reason given").partition(": ")[0]] += count
        if kinds:
            parts = [f"{count:,} {kind}" for kind, count in kinds.most_common(SHOWN_REASONS)]
            lines.append(f"{outcome.capitalize()}: {'; '.join(parts)}")
    ok = stats.outcomes[Outcome.OK]
    if stats.not_recorded:
        lines.append(
            f"Not recorded: {stats.not_recorded:,} of {ok:,} ok, by `record` or `dont_record`"
        )
    if stats.empty_shells:
        lines.append(
            f"Empty without JavaScript: {stats.empty_shells:,} of {ok:,} ok."
            " To run it, add -a render=auto."
        )
    return lines


def describe_losses(stats: JobStats) -> Iterator[str]:
    """Word what a pass did about losses, which even a run that fails must say."""
    if stats.unconfirmed:
        yield (
            f"Unconfirmed: {stats.unconfirmed:,} with a loss, first met at "
            f"{local_time(stats.unconfirmed_since)}. The last good records stand until it has "
            "lasted for CONFIRM_LOSS_AFTER."
        )
    if stats.accepted:
        shown = [f"{key}: {detail}" for key, detail in stats.accepted.items()][:SHOWN_LOSSES]
        more = len(stats.accepted) - len(shown)
        if more:
            shown.append(f"and {more:,} more")
        yield (
            f"Accepted: a loss that lasted has replaced {counted(len(stats.accepted), 'record')} "
            f"({'; '.join(shown)})"
        )
    if stats.outdated:
        yield f"Kept: the records of {stats.outdated:,} that redirect temporarily or give no page"
    if stats.waiting:
        yield f"Waiting: {stats.waiting:,} changed, to be written when the pass ends"
