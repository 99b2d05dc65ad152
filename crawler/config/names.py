"""Finds names that are one slip of the keyboard from a real setting's."""

from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher

from scrapy.settings import BaseSettings

from crawler.config.values import SCRAPY_DEFAULTS, rules

LONG_NAME = 20


def near_misses(settings: BaseSettings) -> Iterator[str]:
    """A warning for each. Any other unknown name may be a plug-in's or the user's own."""
    known = rules(settings)
    for name in settings:
        if name in known:
            continue
        slips, meant = min((_slips(name, other), other) for other in known)
        if slips <= (2 if len(meant) >= LONG_NAME else 1) and not _is_plural(settings, name, meant):
            yield f"{name} is not a setting of Scrapy's or ours. Did you mean {meant}?"


def _slips(name: str, other: str) -> int:
    """Letters added, dropped, changed or swapped, whatever the case and the underscores."""
    typed, real = (text.upper().replace("_", "").replace("-", "").strip() for text in (name, other))
    longest = max(len(typed), len(real))
    # Slips are rare in the first letter, and EMAIL_HOST is no slip for MAIL_HOST.
    if typed[:1] != real[:1] or abs(len(typed) - len(real)) > 2:
        return longest
    blocks = SequenceMatcher(a=typed, b=real).get_matching_blocks()
    return longest - sum(block.size for block in blocks)


def _is_plural(settings: BaseSettings, name: str, meant: str) -> bool:
    """USER_AGENTS = [...] is the user's own list, and no slip for USER_AGENT."""
    takes_text = isinstance(SCRAPY_DEFAULTS.get(meant), str)
    return takes_text and isinstance(settings[name], list | tuple | set | Mapping)
