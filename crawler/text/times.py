"""How times and durations are written."""

import re
import time
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from crawler.errors import BadUsage

DAY = 86400
UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": DAY, "w": 7 * DAY, "mo": 30 * DAY, "y": 365 * DAY}
# The start of a period: a time back such as "7d", an ISO 8601 date or time, or the same as objects.
Since = str | date | timedelta


def iso(moment: float) -> str:
    """Return a time as records carry it: UTC, ISO 8601, to the second."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))


def parse_time(text: str) -> float:
    """Return the epoch seconds of an ISO 8601 date or time, which is UTC if it has no offset."""
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def parse_duration(text: object) -> float:
    """Return the seconds in `90`, `90s`, `15m`, `12h`, `7d`, `2w`, `6mo` or `1y`."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*(mo|[smhdwy]?)", str(text).strip().lower())
    if not match:
        raise ValueError(text)
    return float(match[1]) * UNIT_SECONDS[match[2] or "s"]


def period_start(since: Since, now: float) -> str:
    """Return the first moment of a period, as `iso` writes it."""
    if isinstance(since, timedelta):
        return iso(max(now - since.total_seconds(), 0))
    text = str(since).strip()
    with suppress(ValueError):
        return iso(max(parse_time(text), 0))
    # A bare number could be days, seconds or a year.
    if text[-1:].isalpha():
        with suppress(ValueError):
            return iso(max(now - parse_duration(text), 0))
    raise BadUsage(
        f"Can't tell when '{text}' is. Give a time back such as 12h, 7d, 6mo or 1y,"
        " or a date such as 2026-01-31.",
        argument="since",
    )


def spoken_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    if seconds < 48 * 3600:
        return f"{seconds / 3600:.1f} h"
    return f"{seconds / DAY:.1f} days"


def local_time(moment: float) -> str:
    """Return a time for the operator: local, with the date unless it is today."""
    then = datetime.fromtimestamp(round(moment)).astimezone()
    today = then.date() == datetime.now().astimezone().date()
    return then.strftime("%H:%M:%S %Z" if today else "%Y-%m-%d %H:%M:%S %Z")
