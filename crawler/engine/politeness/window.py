"""The daily hours in which a crawl may run."""

import math
import re
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Self
from zoneinfo import ZoneInfo, available_timezones

from scrapy.settings import BaseSettings

from crawler.errors import BadUsage

_DAY = 24 * 60
_RANGE = re.compile(r"[\s,]*(\d\d?):([0-5]\d)\s*[-–]\s*(\d\d?):([0-5]\d)(?=[\s,]|$)")


@dataclass(frozen=True, slots=True)
class CrawlWindow:
    """The minutes of the day that CRAWL_WINDOW allows."""

    minutes: frozenset[int]  # the open minutes of the day, counted from midnight
    zone: tzinfo | None  # None is local time

    @classmethod
    def from_settings(cls, settings: BaseSettings) -> Self | None:
        hours = ",".join(settings.getlist("CRAWL_WINDOW"))
        return cls.parse(hours) if hours else None

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read ranges and an optional zone, such as "12:00-13:00, 22:00-06:00 Europe/Madrid"."""
        minutes: set[int] = set()
        position = 0
        while match := _RANGE.match(text, position):
            start = int(match[1]) * 60 + int(match[2])
            end = int(match[3]) * 60 + int(match[4])
            if start > _DAY or end > _DAY:
                raise _bad(text, "has a time past 24:00")
            length = _DAY if end - start == _DAY else (end - start) % _DAY
            if not length:
                raise _bad(text, "has a range that ends as it starts (all day is 00:00-24:00)")
            minutes.update(minute % _DAY for minute in range(start, start + length))
            position = match.end()
        zone_name = text[position:].strip(", \t\r\n")
        if not minutes or zone_name[:1].isdigit():
            raise _bad(text, "has no readable range" if not minutes else "has a malformed range")
        return cls(frozenset(minutes), _zone(text, zone_name) if zone_name else None)

    def opens_at(self, now: float) -> float | None:
        """Return when the window next opens, in epoch seconds, or None while it is open."""
        if self._is_open(now):
            return None
        # Asking the wall clock minute by minute is right for skipped and repeated hours too.
        moment = math.floor(now / 60) * 60.0
        while not self._is_open(moment):
            moment += 60
        return moment

    def _is_open(self, moment: float) -> bool:
        clock = datetime.fromtimestamp(math.floor(moment), self.zone)
        return clock.hour * 60 + clock.minute in self.minutes


def _zone(text: str, name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        for known in available_timezones():
            if known.lower() == name.lower():
                return ZoneInfo(known)
    raise _bad(text, f"names an unknown time zone, {name!r}")


def _bad(text: str, problem: str) -> BadUsage:
    return BadUsage(f"CRAWL_WINDOW={text!r} {problem}. Write it as '22:00-06:00 Europe/Madrid'.")
