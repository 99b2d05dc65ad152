"""Numbers, dates and URLs, as short as a list's row needs them."""

from datetime import UTC, date, datetime
from urllib.parse import unquote

LONGEST_URL = 60


def compact(number: int) -> str:
    """950, 1.2k, 41k, 1.3M"""
    if number < 1000:
        return str(number)
    scaled, unit = (number / 1000, "k") if number < 999_500 else (number / 1_000_000, "M")
    return f"{round(scaled, 1 if scaled < 10 else 0):g}{unit}"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def day(moment: str) -> str:
    """4 Mar 2021"""
    then = date.fromisoformat(moment[:10])
    return f"{then.day} {then:%b %Y}"


def age(moment: str) -> str:
    days = (datetime.now(UTC).date() - date.fromisoformat(moment[:10])).days
    if days < 1:
        return "today"
    length, unit = (365, "year") if days >= 365 else (30, "month") if days >= 60 else (1, "day")
    return f"{counted(days // length, unit)} ago"


def short_url(url: str) -> str:
    short = unquote(url.partition("://")[2] or url).removeprefix("www.").rstrip("/")
    return short if len(short) <= LONGEST_URL else f"{short[: LONGEST_URL - 1]}…"
