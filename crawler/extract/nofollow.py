"""Whether a robots meta tag or an X-Robots-Tag header forbids us to follow links."""

import re

ROBOT_NAMES = {"robots", "awesome-crawler"}
# Directives that are followed by a colon, as an agent's name is.
_VALUED_DIRECTIVES = re.compile(r"max-[a-z-]+|unavailable_after")
_AGENT_PREFIX = re.compile(r"\s*([a-z][\w-]*)\s*:(.*)")


def forbids(directives: str) -> bool:
    # Only "none" standing alone counts: "max-image-preview: none" is about images.
    rules = re.split(r"[\s,;]+", re.sub(r":\s+", ":", directives.lower()))
    return "nofollow" in rules or "none" in rules


def header_forbids(header: str) -> bool:
    for_us = True
    for directive in header.lower().split(","):
        prefixed = _AGENT_PREFIX.match(directive)
        if prefixed and not _VALUED_DIRECTIVES.fullmatch(prefixed[1]):
            for_us, directive = prefixed[1] in ROBOT_NAMES, prefixed[2]
        if for_us and forbids(directive):
            return True
    return False
