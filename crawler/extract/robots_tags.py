"""What a page's robots meta tags and X-Robots-Tag headers ask of us."""

import re
from collections.abc import Iterator

from turbohtml import Document

_ROBOT_NAMES = {"robots", "awesome-crawler"}
# Directives that are followed by a colon, as an agent's name is.
_VALUED_DIRECTIVES = re.compile(r"max-[a-z-]+|unavailable_after")
_AGENT_PREFIX = re.compile(r"\s*([a-z][\w-]*)\s*:(.*)")


def robots_directives(page: Document, headers: str | None) -> set[str]:
    """Such as "noindex" and "nofollow". `headers` is the X-Robots-Tag headers, one a line."""
    texts = [
        meta.attr("content") or ""
        for meta in page.iter_elements("meta")
        if (meta.attr("name") or "").strip().lower() in _ROBOT_NAMES
    ]
    texts += (text for header in (headers or "").splitlines() for text in _meant_for_us(header))
    # Only "none" standing alone counts: "max-image-preview: none" is about images.
    found = set(re.split(r"[\s,;]+", re.sub(r":\s+", ":", ",".join(texts).lower())))
    return found | {"noindex", "nofollow"} if "none" in found else found


def _meant_for_us(header: str) -> Iterator[str]:
    for_us = True
    for directive in header.lower().split(","):
        prefixed = _AGENT_PREFIX.match(directive)
        if prefixed and not _VALUED_DIRECTIVES.fullmatch(prefixed[1]):
            for_us, directive = prefixed[1] in _ROBOT_NAMES, prefixed[2]
        if for_us:
            yield directive
