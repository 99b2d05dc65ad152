"""A spider's arguments, whether they come from `-a`, a script or a subclass."""

import inspect
from collections.abc import Collection
from typing import Any

from scrapy import Spider

from crawler.errors import BadUsage

# scrapyd passes the first two, and the third is scrapy-deltafetch's.
ALWAYS_TAKEN = {"_job", "_version", "deltafetch_reset"}


def added_arguments(kind: type[Spider], own: Collection[str], given: Collection[str]) -> list[str]:
    """Those that a subclass has added, as an attribute or a parameter. Any other is a slip."""
    added = sorted(set(given) - {*own, *ALWAYS_TAKEN})
    parameters = inspect.signature(kind.__init__).parameters
    subclasses = [each for each in kind.__mro__ if is_users(each)]
    for name in added:
        if not subclasses or not (name in parameters or any(name in vars(c) for c in subclasses)):
            raise BadUsage(f"Unknown argument {name!r}: {kind.name} takes {', '.join(own)}.")
    return added


def is_users(kind: type) -> bool:
    """Whether a class is neither ours, nor Scrapy's, nor Python's."""
    if kind.__module__.startswith(("scrapy.", "builtins")):
        return False
    return not vars(kind).get("is_shipped")


def choice(spider: Spider, name: str, *choices: str) -> str:
    """The first of `choices` is the default."""
    value = str(getattr(spider, name, choices[0]))
    if value not in choices:
        raise BadUsage(f"{name}={value!r} must be {' or '.join(choices)}.")
    return value


def as_list(value: Any, separator: str | None = None) -> list[str]:
    """A script gives a list where the command line gives one string."""
    if isinstance(value, str):
        return value.split(separator) if separator else [value] if value else []
    return [getattr(each, "pattern", str(each)) for each in value or ()]
