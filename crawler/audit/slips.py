"""Finds the slips that break a link for a reader, and that need no request to be seen."""

import re
import unicodedata
from collections.abc import Collection
from urllib.parse import unquote

from crawler.audit.findings import WrittenLink
from crawler.audit.links import split_repo_link
from crawler.urls import normalize_url

SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.IGNORECASE)
WEB = re.compile(r"https?:|//", re.IGNORECASE)
# Joiners are not among these, since Persian and emoji need them.
_INVISIBLE = re.compile(r"[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_SLIPS = {
    r"(?:\[|%5B).*(?:\]|%5D)\(": "a whole Markdown link was pasted as the URL",
    r"(?:https?://(?:(?:www\.)?github\.com/)?)+(?:https?:?//|(?<=\.com/)github\.com/)": (
        "the start of the URL is there twice"
    ),
    r"(?!https?://)(?:h*t+p+s*|htts|[a-z]https?)(?:[:;]+/+|//)": ("the scheme is mistyped"),
    r"""(?:["'(]|%22|%27|%E2%80%9[CD]|%20)+https?://""": "stray characters stand before the URL",
}
# Most names with a dot are files or folders, such as setup.sh and node.js/README.md.
_HOST = re.compile(
    r"www\.|(?:[a-z0-9-]+\.)+(?:(?:com|org|io|dev|edu|ai|co)(?:[/?#:]|\Z)"
    r"|(?!js/)[a-z]{2,}(?::\d+)?/(?!.*\.(?:md|png|svg|jpg|gif)\b))",
    re.IGNORECASE,
)
_AFTER_NAME = re.compile(r"(?:\.git)?(?:[/?#]|\Z)", re.IGNORECASE)
NO_SCHEME = "no https://, so it leads to a file of this repository"


def slip_in(link: WrittenLink, href: str, hosts: Collection[str]) -> str | None:
    """Return what is wrong with `href`, which is the link's own or what GitHub made it from."""
    if not href:
        # A badge is often given an empty link, so that it can't be clicked.
        return "the URL is empty" if link.title else None
    if href.startswith("#"):
        return None
    if found := _INVISIBLE.search(unquote(href).partition("#")[0]):
        return f"it holds an invisible character, {unicodedata.name(found[0]).lower()}"
    for pattern, slip in _SLIPS.items():
        if re.match(pattern, href, re.IGNORECASE):
            return slip
    if not WEB.match(href):
        return None
    if not normalize_url(href, "https://base.example"):
        return "no browser can open it"
    if (parts := split_repo_link(href, hosts)) and not _AFTER_NAME.match(parts.after):
        stuck = re.split("[/?#]", unquote(parts.after))[0]
        return f"'{stuck}' is stuck to the name of {parts.name}"
    return None


def lacks_scheme(path: str) -> bool:
    """Return whether a relative link looks meant for another site."""
    return bool(_HOST.match(path))
