"""Runs a URL through the filters, then through the include and exclude patterns."""

import logging
import re
from collections.abc import Sequence
from typing import NamedTuple

from crawler.errors import BadUsage
from crawler.filters import Filter, Reject
from crawler.text import clean
from crawler.urls import normalize_url

logger = logging.getLogger(__name__)

NOT_RECORDED = "followed but not recorded, as `record` and `dont_record` ask"


class Filtered(NamedTuple):
    """A URL as the filters left it, and which of them turned it down, if any."""

    url: str
    rewritten_by: str | None  # the last filter that changed it
    rejected_by: str | None
    reason: str | None


class Patterns:
    """Regular expressions of which a URL must match one, if there are any, and must match none."""

    def __init__(
        self, wanted: Sequence[str], unwanted: Sequence[str], names: tuple[str, str]
    ) -> None:
        self._wanted_name, self._unwanted_name = names
        self._wanted = [_compile(self._wanted_name, pattern) for pattern in wanted]
        self._unwanted = [_compile(self._unwanted_name, pattern) for pattern in unwanted]

    def rejection(self, url: str) -> tuple[str, str] | None:
        """The argument that rejects a URL, and why."""
        for pattern in self._unwanted:
            if pattern.search(url):
                return self._unwanted_name, f"matches {pattern.pattern}"
        if self._wanted and not any(pattern.search(url) for pattern in self._wanted):
            return self._wanted_name, f"matches no {self._wanted_name} pattern"
        return None


class FilterChain:
    """The filters of CRAWL_FILTERS, `exclude` and `include`, as one."""

    def __init__(
        self, filters: Sequence[Filter], include: Sequence[str] = (), exclude: Sequence[str] = ()
    ) -> None:
        self._filters = [(getattr(f, "__name__", type(f).__name__), f) for f in filters]
        self._have_raised: set[str] = set()
        self._patterns = Patterns(include, exclude, names=("include", "exclude"))

    def apply(self, url: str) -> Filtered:
        """Stop at the first rejection. A filter that fails rejects that URL only."""
        rewritten_by = None
        for name, function in self._filters:
            try:
                answer = _checked(function(url), url)
            except Exception as error:
                answer = Reject(f"raised {type(error).__name__}: {error}")
                if name not in self._have_raised:
                    self._have_raised.add(name)
                    logger.exception("The filter %s raised on %s", name, url)
            if isinstance(answer, Reject):
                return Filtered(url, rewritten_by, name, clean(str(answer.reason)))
            if answer != url:
                url, rewritten_by = answer, name
        rejected_by, reason = self._patterns.rejection(url) or (None, None)
        return Filtered(url, rewritten_by, rejected_by, reason)


def _checked(answer: object, url: str) -> str | Reject:
    if answer is None or answer == url:
        return url
    if isinstance(answer, Reject):
        return answer
    if isinstance(answer, str) and (rewritten := normalize_url(answer)):
        return rewritten
    return Reject(f"returned {answer!r:.80}, not an http(s) URL, None or Reject")


def _compile(kind: str, pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, OverflowError) as error:
        raise BadUsage(f"{kind} pattern {pattern!r} is not a regular expression: {error}") from None
