"""How times and durations are written."""

import re
import time
from datetime import datetime

UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def iso(moment: float) -> str:
    """A time as records carry it: UTC, ISO 8601, to the second."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))


def parse_duration(text: object) -> float:
    """Seconds in `90`, `90s`, `15m`, `12h`, `7d` or `2w`."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([smhdw]?)", str(text).strip().lower())
    if not match:
        raise ValueError(text)
    return float(match[1]) * UNIT_SECONDS[match[2] or "s"]


def spoken_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    if seconds < 48 * 3600:
        return f"{seconds / 3600:.1f} h"
    return f"{seconds / 86400:.1f} days"


def local_time(moment: float) -> str:
    """A time for the operator: local, with the date unless it is today."""
    then = datetime.fromtimestamp(round(moment)).astimezone()
    today = then.date() == datetime.now().astimezone().date()
    return then.strftime("%H:%M:%S %Z" if today else "%Y-%m-%d %H:%M:%S %Z")
