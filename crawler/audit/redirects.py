"""Whether a chain of redirects that ends in a page means that the link has moved."""

import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from crawler.audit.answers import Answer
from crawler.storage.outcomes import PERMANENT_REDIRECTS, Outcome
from crawler.urls.github import repo_name

REDIRECTS = (*PERMANENT_REDIRECTS, 302, 303, 307)
_LOGIN_WORDS = r"(?:log[-_]?[io]n|sign[-_]?(?:in|on|up)|sso|o?auth2?|authorize|authwall|consent)"
_LOGIN_PATH = re.compile(rf"/(?:wp-|service)?{_LOGIN_WORDS}(?:\.\w+)?(?:/|\Z)", re.IGNORECASE)
_LOGIN_HOST = re.compile(rf"(?:{_LOGIN_WORDS}|accounts?)\.")
_FRONT_PATH = re.compile(
    r"(?:/[a-z]{2}(?:[-_][a-z]{2})?)?(?:/(?:home|(?:index|default)\.\w+))?/*", re.IGNORECASE
)
_ERROR_PATH = re.compile(r"/(?:404|not[-_]?found|page[-_]not[-_]found)(?:\.\w+)?/?\Z", re.I)


def judge_redirects(url: str, hops: Sequence[tuple[int, str]]) -> Answer:
    """`hops` has the status and the target of each redirect from `url`."""
    if not hops:
        return Answer(url, Outcome.OK)
    last = hops[-1][1]
    # A repository may well be called "auth".
    if _is_login(last) and not _is_login(url) and not repo_name(last):
        return Answer(url, Outcome.FAILED, f"redirects to a login, {last.partition('?')[0]}")
    if _is_front_page(last) and not _is_front_page(url) and not _got_its_own_site(url, last):
        return Answer(url, Outcome.FAILED, f"redirects to the front page, {last}")
    if _is_error_page(last) and not _is_error_page(url):
        return Answer(url, Outcome.FAILED, f"redirects to an error page, {last}")
    new_url = url
    for status, target in hops:
        if status not in PERMANENT_REDIRECTS:
            break
        new_url = target
    return Answer(url, Outcome.OK, moved_to=new_url if new_url.partition("#")[0] != url else None)


def _is_login(url: str) -> bool:
    parts = urlsplit(url)
    return bool(_LOGIN_HOST.match(parts.netloc) or _LOGIN_PATH.search(parts.path))


def _is_front_page(url: str) -> bool:
    return bool(_FRONT_PATH.fullmatch(urlsplit(url).path))


def _is_error_page(url: str) -> bool:
    return bool(_ERROR_PATH.search(urlsplit(url).path)) and not repo_name(url)


def _got_its_own_site(old: str, new: str) -> bool:
    """As when ann.github.io/moss leads to moss.dev."""
    name = urlsplit(old).path.rstrip("/").rpartition("/")[2].lower()
    old_labels, new_labels = (urlsplit(url).netloc.split(".")[:-1] for url in (old, new))
    return name in new_labels and name not in old_labels
