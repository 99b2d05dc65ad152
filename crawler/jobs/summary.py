"""A pass in a few lines, for the end of a crawl and for `status`."""

import shlex
from collections import Counter
from collections.abc import Iterator

from crawler.jobs.stats import JobStats
from crawler.storage import Settings
from crawler.storage.outcomes import Outcome
from crawler.terminal.notices import program
from crawler.text.times import spoken_duration

SHOWN_REASONS = 12


def closing_lines(
    stats: JobStats, reason: str, seconds: float, settings: Settings
) -> Iterator[str]:
    name, elapsed = program(), spoken_duration(seconds)
    limit = f" at {reason.upper()}" if reason.startswith("closespider_") else ""
    doubt = ", with unconfirmed losses" if stats.unconfirmed else ""
    ending = f"Finished in {elapsed}" if stats.finished else f"Paused{limit} after {elapsed}"
    yield f"{ending}{doubt}."
    yield from describe(stats)
    if not stats.finished:
        yield "Run the same command again to continue."
    elif stats.outcomes[Outcome.FAILED]:
        yield f"`{name} export outcomes` says what failed; `{name} retry` queues it again."
    step = "export documents -o pages.jsonl" if stats.is_of_a_site else "top"
    yield f"Next: {name} {step}{_where(settings)}"


def _where(settings: Settings) -> str:
    if settings.get("DATABASE_URL"):
        return ", with the same DATABASE_URL"
    data_dir = str(settings.get("DATA_DIR"))
    return "" if data_dir == "data" else f" -s {shlex.quote(f'DATA_DIR={data_dir}')}"


def describe(stats: JobStats) -> list[str]:
    counts = [f"{stats.outcomes[name]:,} {name}" for name in Outcome if stats.outcomes[name]]
    lines = [f"URLs: {', '.join(counts) or 'none'}"]
    if stats.reused:
        lines.append(f"Reused: {stats.reused:,} of those, unchecked, from an earlier pass")
    changes = stats.changes
    if stats.is_refresh or any(changes[name] for name in ("added", "removed", "lost", "changed")):
        if stats.is_of_a_site:
            wording = "{added:,} pages added, {changed:,} changed, {lost:,} gone"
        else:
            wording = (
                "{added:,} entries added, {removed:,} removed; {renamed:,} renamed, {lost:,} lost"
            )
        lines.append(f"Changes: {wording.format_map(changes)}")
    if stats.unconfirmed:
        lines.append(
            f"Unconfirmed: {stats.unconfirmed:,} with a sudden or wholesale loss."
            " The last good records stand, and the next pass asks again."
        )
    if stats.outdated:
        lines.append(
            f"Kept: the records of {stats.outdated:,} that redirect temporarily or give no page"
        )
    if stats.waiting:
        lines.append(f"Waiting: {stats.waiting:,} changed, to be written when the pass ends")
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
