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


class Filtered(NamedTuple):
    url: str
    rewritten_by: str | None  # the last filter that changed it
    rejected_by: str | None
    reason: str | None


class FilterChain:
    def __init__(
        self, filters: Sequence[Filter], include: Sequence[str] = (), exclude: Sequence[str] = ()
    ) -> None:
        self._filters = [(getattr(f, "__name__", type(f).__name__), f) for f in filters]
        self._have_raised: set[str] = set()
        self._include = [_compile("include", pattern) for pattern in include]
        self._exclude = [_compile("exclude", pattern) for pattern in exclude]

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
        for pattern in self._exclude:
            if pattern.search(url):
                return Filtered(url, rewritten_by, "exclude", f"matches {pattern.pattern}")
        if self._include and not any(pattern.search(url) for pattern in self._include):
            return Filtered(url, rewritten_by, "include", "matches no include pattern")
        return Filtered(url, rewritten_by, None, None)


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
