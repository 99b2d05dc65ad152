"""Decides whether a link that redirects has moved, and to which URL.

A wrong `moved` lets `--fix` overwrite the only record of a page's address, so a redirect is a
move only if it is permanent, is the same for every reader, and leads to that page and no other.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from urllib.parse import parse_qsl, urlsplit

from crawler.audit.checks import UrlCheck
from crawler.filters import drop_session_ids, drop_tracking
from crawler.storage.outcomes import PERMANENT_REDIRECTS, Outcome
from crawler.urls import link_key
from crawler.urls.github import repo_name

_LOGIN_WORDS = r"(?:log[-_]?[io]n|sign[-_]?(?:in|on|up)|sso|o?auth2?|authorize|authwall|consent)"
_LOGIN = re.compile(
    rf"//(?:{_LOGIN_WORDS}|accounts?)\.|\w/(?:wp-|service)?{_LOGIN_WORDS}(?:\.\w+)?(?:/|\Z)", re.I
)
_ERROR_PAGE = re.compile(r"/(?:404|(?:page[-_])?not[-_]?found)(?:\.\w+)?/?\Z", re.I)
_PARKING_PAGE = re.compile(
    r"/(?:lander|parked|parking|suspended(?:page)?|expired|domain_profile)(?:\.\w+)?/?\Z", re.I
)
_FRONT_PAGE = re.compile(
    r"\A\w+://[^/]+(?:/[a-z]{2}(?:[-_][a-z]{2})?)?(?:/(?:home|(?:index|default)\.\w+))?/*\Z", re.I
)
_OVERVIEW_PAGE = re.compile(
    r"/(?:blogs?|news|articles|posts|archives?|resources|products|search|landing|welcome)/?\Z", re.I
)
_LANGUAGE = (
    r"(?:ar|bg|cs|da|de|el|en|es|fa|fi|fr|he|hi|hr|hu|id|it|ja|ko|nb|nl|no|pl|pt|ro|ru|sk|sv|th|tr"
    r"|uk|vi|zh)(?:[-_][a-z]{2,4})?"
)
# A language in the host, the path or the query, or a signature that will expire.
_FOR_THIS_VISIT = re.compile(
    rf"(?<=/){_LANGUAGE}(?=[/.?#]|\Z)"
    r"|(?<=[?&])(?:hl|lang|language|locale|[\w-]*(?:signature|token|expires|nonce))="
)
_INDEX_FILE = re.compile(r"/(?:index|default|readme)\.\w+\Z|\.(?:html?|php|aspx?|md)\Z", re.I)

# The status and the target of each redirect of a link.
Hops = Sequence[tuple[int, str]]


def check_redirects(url: str, hops: Hops) -> UrlCheck:
    """Return the check of a link that ends in a page that works."""
    if not hops:
        return UrlCheck(url, Outcome.OK)
    last = hops[-1][1]
    dead_end = _dead_end(url, last)
    if dead_end:
        return UrlCheck(url, Outcome.FAILED, f"redirects to {dead_end}, {without_query(last)}")
    new_url = url
    for status, target in hops:
        if status not in PERMANENT_REDIRECTS or _is_for_this_visit(new_url, target):
            break
        # As in a browser, a fragment stays until another redirect gives its own.
        _, mark, fragment = new_url.partition("#")
        new_url = target if "#" in target else target + mark + fragment
    new_url = _cleaned(new_url)
    if new_url.partition("#")[0] == _cleaned(url):
        return UrlCheck(url, Outcome.OK)
    if _is_overview_of(url, new_url):
        return UrlCheck(url, Outcome.FAILED, f"redirects to an overview, {new_url}")
    return UrlCheck(url, Outcome.OK, moved_to=new_url)


def made_up_sibling(url: str, hops: Hops) -> tuple[str, str] | None:
    """Return a URL that can't exist, and the target that it redirects to if the link has not moved.

    Returns None if every redirect keeps the page's name, as a rule for all missing pages can't.
    """
    before = url
    for _, target in hops:
        if not _keeps_name(url, target):
            parts = urlsplit(before)
            folder = parts.path.rstrip("/").rpartition("/")[0]
            has_name = parts.path.strip("/") and not repo_name(url)
            missing = f"{parts.scheme}://{parts.netloc}{folder}/no-such-page-for-a-link-check"
            return (missing, without_query(target)) if has_name else None
        before = target
    return None


def fail_moves_to_one_page(checks: Iterable[UrlCheck]) -> None:
    """Change to FAILED the moves of different pages to one page."""
    by_target = defaultdict(list)
    for check in checks:
        if check.moved_to and not repo_name(check.url):
            by_target[check.moved_to].append(check)
    for target, moved in by_target.items():
        if len({link_key(check.url) for check in moved}) == 1:
            continue
        for check in moved:
            if not _keeps_name(check.url, target):
                check.outcome = Outcome.FAILED
                check.reason = f"redirects to {target}, as other links do"
                check.moved_to = None


def _dead_end(url: str, last: str) -> str | None:
    """Name the kind of page that a link ends at, if that can't be the page that it meant."""
    # A repository may well be called "auth" or "404".
    if repo_name(last):
        return None
    old = without_query(url)
    new = without_query(last)
    for name, pattern in (
        ("a login", _LOGIN),
        ("an error page", _ERROR_PAGE),
        ("a parked domain", _PARKING_PAGE),
    ):
        if pattern.search(new) and not pattern.search(old):
            return name
    is_a_place_in_it = last.partition("#")[2].strip("/!")
    if _FRONT_PAGE.match(new) and not _FRONT_PAGE.match(old) and not is_a_place_in_it:
        # A project may have got a site of its own, as from ann.github.io/moss to moss.dev.
        name = "".join(_segments(url)[-1:]).lower()
        if name not in _host_labels(last) or name in _host_labels(url):
            return "the front page"
    return None


def _is_for_this_visit(url: str, target: str) -> bool:
    """Return whether a redirect adds a language or a signature, or goes from https to http."""
    if url.startswith("https:") and target.startswith("http:"):
        return True
    had = _FOR_THIS_VISIT.findall(url.lower())
    return any(each not in had for each in _FOR_THIS_VISIT.findall(target.lower()))


def _is_overview_of(url: str, target: str) -> bool:
    """Return whether a page is sent on to a folder above it, or to a page such as /blog/."""
    if _keeps_name(url, target) or "#" in target or "?" in target or repo_name(url):
        return False
    old = _segments(url)
    new = _segments(target)
    is_above = 0 < len(new) < len(old) and old[: len(new)] == new
    return is_above or bool(old and _OVERVIEW_PAGE.search(target))


def _keeps_name(url: str, target: str) -> bool:
    """Return whether all the words of a page's name, or of a front page's host, are in `target`."""
    new = urlsplit(target)
    segments = _segments(url)
    if not segments and not urlsplit(url).query:
        return _words("".join(_host_labels(url)[-1:])) <= _words(target)
    arguments = [value for _, value in parse_qsl(urlsplit(_cleaned(url)).query)]
    said = _words(f"{new.path} {new.fragment}")
    said |= _words(new.netloc) - _words(urlsplit(url).netloc)
    # Otherwise its query does not count, since a page for all missing ones may be told the name.
    if arguments:
        said |= _words(new.query)
    return _words(" ".join(segments[-1:] + arguments)) <= said


def _segments(url: str) -> list[str]:
    return [each for each in _INDEX_FILE.sub("", urlsplit(url).path).split("/") if each]


def _host_labels(url: str) -> list[str]:
    return urlsplit(url).netloc.split(".")[:-1]


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.lower()))


def without_query(url: str) -> str:
    """Return a URL up to the end of its path."""
    return re.split("[?#;]", url)[0]


def _cleaned(url: str) -> str:
    address, mark, fragment = url.partition("#")
    return drop_tracking(drop_session_ids(address)) + mark + fragment
