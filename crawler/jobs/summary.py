"""A pass in a few lines, for the end of a crawl and for `status`."""

import shlex
from collections import Counter
from collections.abc import Iterator

from crawler.jobs.stats import CHANGES, OUTCOMES, JobStats
from crawler.storage import Settings
from crawler.terminal.notices import program
from crawler.text.times import spoken_duration

SHOWN_REASONS = 12


def closing_lines(
    tally: JobStats, reason: str, seconds: float, spider: str, settings: Settings
) -> Iterator[str]:
    name, elapsed = program(), spoken_duration(seconds)
    limit = f" at {reason.upper()}" if reason.startswith("closespider_") else ""
    yield f"Finished in {elapsed}." if tally.finished else f"Paused{limit} after {elapsed}."
    yield from describe(tally, spider)
    if not tally.finished:
        yield "Run the same command again to continue."
    elif tally.outcomes["failed"]:
        yield f"`{name} export outcomes` says what failed; `{name} retry` queues it again."
    step = "export pages -o pages.csv" if spider == "site" else "top"
    yield f"Next: {name} {step}{_where(settings)}"


def _where(settings: Settings) -> str:
    if settings.get("DATABASE_URL"):
        return ", with the same DATABASE_URL"
    data_dir = str(settings.get("DATA_DIR"))
    return "" if data_dir == "data" else f" -s {shlex.quote(f'DATA_DIR={data_dir}')}"


def describe(tally: JobStats, spider: str) -> list[str]:
    counts = [f"{tally.outcomes[name]:,} {name}" for name in OUTCOMES if tally.outcomes[name]]
    lines = [f"URLs: {', '.join(counts) or 'none'}"]
    if spider == "site":
        lines += [f"Changes: {lost:,} lost"] if (lost := tally.changes["lost"]) else []
    elif tally.is_refresh or any(tally.changes[name] for name in ("added", "removed", "lost")):
        lines.append(
            "Changes: {:,} entries added, {:,} removed; {:,} renamed, {:,} lost".format(
                *(tally.changes[name] for name in CHANGES)
            )
        )
    for outcome, reasons in tally.reasons.items():
        # By the filter or the kind of failure, which is what a reason starts with.
        kinds: Counter[str] = Counter()
        for reason, count in reasons:
            kinds[(reason or "no reason given").partition(": ")[0]] += count
        if kinds:
            parts = [f"{count:,} {kind}" for kind, count in kinds.most_common(SHOWN_REASONS)]
            lines.append(f"{outcome.capitalize()}: {'; '.join(parts)}")
    return lines
