"""URL filters for `CRAWL_FILTERS`, and the chain that runs them.

A filter is a function of one absolute URL. It returns that URL or None to keep it, another URL
to rewrite it, or `Reject("reason")`.
"""

import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote_plus, urlsplit

from crawler.errors import BadUsage
from crawler.text import clean
from crawler.urls import normalize_url, without_parameters, without_session_ids

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Reject:
    """A filter's answer for a URL that is not to be fetched."""

    reason: str


Filter = Callable[[str], str | Reject | None]

DEFAULT_FILTERS = (
    "crawler.filters.drop_fragment",
    "crawler.filters.drop_tracking",
    "crawler.filters.drop_session_ids",
    "crawler.filters.skip_assets",
    "crawler.filters.skip_feeds",
    "crawler.filters.skip_wordpress",
    "crawler.filters.skip_repeating_paths",
    "crawler.filters.skip_runaway_queries",
    "crawler.filters.skip_calendars",
)

# The default BLOCKED_DOMAINS. It only keeps a roaming crawl from wandering in.
ADS_AND_SOCIAL = (
    *("adnxs.com", "amazon-adsystem.com", "criteo.com", "doubleclick.net"),
    *("google-analytics.com", "googleadservices.com", "googlesyndication.com"),
    *("googletagmanager.com", "outbrain.com", "taboola.com"),
    *("facebook.com", "instagram.com", "linkedin.com", "pinterest.com", "reddit.com"),
    *("t.co", "tiktok.com", "twitter.com", "whatsapp.com", "x.com", "youtu.be", "youtube.com"),
)

_TRACKING = re.compile(
    r"(utm|mtm|hsa)_\w+|pk_(campaign|kwd|keyword|source|medium|content|cid)"
    r"|(fb|g|d|tw|tt|y)clid|msclkid|[gw]braid|gad_source|srsltid|igshid|mc_[ce]id"
    r"|_ga|_gl|_hsenc|_hsmi|__hs(tc|sc|fp)|mkt_tok|vero_id|oly_(anon|enc)_id|ref_src|epik",
    re.I,
)
_ASSET = re.compile(
    r"\.(a?png|jpe?g|gif|webp|avif|svgz?|ico|bmp|tiff?|heic|psd|eps"
    r"|css|woff2?|ttf|otf|eot|wasm|webmanifest|(css|js)\.map"
    r"|mp[34]|m4[av]|og[gv]|opus|wav|flac|aac|webm|avi|mov|mkv|wmv|flv|mpe?g|swf"
    r"|pdf|docx?|xlsx?|pptx?|od[tsp]|rtf|epub|mobi"
    r"|zip|tar|t?gz|bz2|xz|zst|7z|rar|exe|msi|dmg|iso|deb|rpm|apk|jar|whl)$"
)
# Many projects are named like scripts (/node.js), so ".js" alone is not enough.
_SCRIPT = re.compile(
    r"/(js|scripts?|_?static|assets|dist|build|vendor|_next|wp-content|wp-includes)/.*\.m?js$"
    r"|([.-](min|bundle|chunk)|/(app|main|index|scripts?|bundle|jquery))\.m?js$"
)
_FEED = re.compile(
    r"/feed(/(rss2?|atom|rdf))?/?$|^/(rss2?|atom)/?$|\.(rss|atom)$"
    r"|/(feed|rss2?|atom|index)\.xml$|/feed\.json$|/feeds/(posts|(\d+/)?comments)/(default|summary)"
)
# "/docs/rss/" and "/tag/feed/" are about feeds.
_SUBJECT = re.compile(r"/(tags?|category|topics?|docs?|wiki)/[^/.]+/?$")
_FEED_FORMATS = {"rss", "rss2", "atom", "rdf", "comments-rss2"}
_WORDPRESS_PATH = re.compile(
    r"/(wp-admin|wp-json|wp-includes)(?:/|$)"
    r"|/(wp-(?:login|signup|cron|trackback|comments-post)|xmlrpc)\.php"
    r"|/\d{4}/\d\d/(?:\d\d/)?[^/]+/(trackback|embed)/?$"
)
_WORDPRESS_PARAMETERS = {"replytocom", "rest_route", "like_comment", "_wpnonce", "add-to-cart"}
_SHARE_SERVICES = re.compile(
    r"facebook|twitter|x|email|pinterest|linkedin|reddit|tumblr|pocket|telegram|print|skype"
    r"|mastodon|bluesky|threads|nextdoor|google-plus-1|(jetpack-)?whatsapp|custom-\d+"
)
_ARCHIVE = re.compile(r"/(tags?|authors?)/[^/]")
_CALENDAR = re.compile(r"(?<![a-z])(calendars?|events?|agenda|[ck]alend[ae]r(io)?)(?![a-z])")
_DATE = re.compile(r"(.*[_-])?(date|day|week|month|year)|eventdate|ym|yr|cal")
_DATE_VALUE = re.compile(r"([12]\d{3})(?:[-/]?\d\d?){0,2}")
_DATE_AT_END = re.compile(r"/([12]\d{3})(?:[-/]\d\d?){1,2}/?$")

_MAX_SEGMENTS = 20
_MAX_PARAMETERS = 12
_MAX_QUERY_CHARS = 1_000
_CALENDAR_YEARS = 1
_FIRST_ARCHIVE_YEAR = 1900


def drop_fragment(url: str) -> str:
    """Drop `#fragment`, which a server never sees."""
    return url.partition("#")[0]


def drop_tracking(url: str) -> str:
    """Drop `utm_source`, `fbclid` and their like, leaving the other parameters as written."""
    return without_parameters(
        url, lambda pair: _TRACKING.fullmatch(unquote_plus(pair.partition("=")[0]))
    )


def drop_session_ids(url: str) -> str:
    """Drop `PHPSESSID`, `;jsessionid` and their like, but not a `sid=12` that names a story."""
    return without_session_ids(url)


def skip_assets(url: str) -> Reject | None:
    """Skip images, styles, scripts, fonts, media, documents and archives."""
    path = _path(url)
    # A wiki's "File:Cake.jpg" is a page about the file.
    if (_ASSET.search(path) or _SCRIPT.search(path)) and "/file:" not in path:
        return Reject(f"a .{path.rpartition('.')[2]} file")
    return None


def skip_feeds(url: str) -> Reject | None:
    """Skip RSS and Atom feeds."""
    path = _path(url)
    if (_FEED.search(path) and not _SUBJECT.search(path)) or any(
        name in ("feed", "format", "alt") and value in _FEED_FORMATS
        for name, value in _parameters(url)
    ):
        return Reject("a feed")
    return None


def skip_wordpress(url: str) -> Reject | None:
    """Skip WordPress's admin, login and JSON API, and its reply and share links."""
    if match := _WORDPRESS_PATH.search(_path(url)):
        return Reject(f"WordPress {match[1] or match[2] or match[3]}")
    for name, value in _parameters(url):
        if name in _WORDPRESS_PARAMETERS or (name == "share" and _SHARE_SERVICES.fullmatch(value)):
            return Reject(f"WordPress {name} link")
    return None


def skip_repeating_paths(url: str) -> Reject | None:
    """Skip paths such as /a/b/a/b/a/b, which a wrong relative link makes without end."""
    segments = [segment for segment in _path(url).split("/") if segment]
    if len(segments) > _MAX_SEGMENTS:
        return Reject(f"more than {_MAX_SEGMENTS} path segments")
    # Numbers repeat honestly in dates and versions. So do names, apart, in source trees.
    names = [segment for segment in segments if not segment.isdigit()]
    for start in range(len(names) - 2):
        for size in range(1, (len(names) - start) // 3 + 1):
            if names[start : start + 3 * size] == names[start : start + size] * 3:
                return Reject("a repeating path")
    if len(names) > 3 and max(Counter(names).values()) > 3:
        return Reject("a repeating path")
    return None


def skip_runaway_queries(url: str) -> Reject | None:
    """Skip queries that grow with each link followed."""
    query = urlsplit(url).query
    if not query:
        return None
    parameters = _parameters(url)
    if len(query) > _MAX_QUERY_CHARS or len(parameters) > _MAX_PARAMETERS:
        return Reject("an overlong query")
    repeats = Counter(name for name, _ in parameters)
    if max(repeats.values(), default=0) > 3 or len(parameters) - len(set(parameters)) > 1:
        return Reject("a repeating query parameter")
    if "%2525" in query or query.count("?") > 1:
        return Reject("a URL nested in a query again and again")
    return None


def skip_calendars(url: str) -> Reject | None:
    """Skip calendar views outside last year, this year and the next."""
    path = _path(url)
    parameters = _parameters(url)
    dates = [_DATE_VALUE.fullmatch(value) for name, value in parameters if _DATE.fullmatch(name)]
    if _CALENDAR.search(path) or any(_CALENDAR.search("=".join(pair)) for pair in parameters):
        dates.append(_DATE_AT_END.search(path))
        first_year = date.today().year - _CALENDAR_YEARS
    else:
        # Old dates elsewhere are a blog's archives, which end by themselves.
        first_year = _FIRST_ARCHIVE_YEAR
    years = [int(match[1]) for match in dates if match]
    if any(not first_year <= year <= date.today().year + _CALENDAR_YEARS for year in years):
        return Reject("a distant calendar date")
    return None


def strip_query(url: str) -> str:
    """Drop the whole query. Off by default: on many sites `?p=1` is not `?p=2`."""
    return urlsplit(url)._replace(query="").geturl()


def strip_trailing_slash(url: str) -> str:
    """Turn /a/ into /a. Off by default: many servers redirect it straight back."""
    parts = urlsplit(url)
    return parts._replace(path=parts.path.rstrip("/") or "/").geturl()


def skip_archives(url: str) -> Reject | None:
    """Skip tag and author archives. Off by default: some posts are linked from nowhere else."""
    if _ARCHIVE.search(_path(url)) or any(
        name in ("tag", "author") for name, _ in _parameters(url)
    ):
        return Reject("a tag or author archive")
    return None


def _path(url: str) -> str:
    return urlsplit(url).path.lower()


def _parameters(url: str) -> list[tuple[str, str]]:
    return parse_qsl(urlsplit(url).query.lower(), keep_blank_values=True) if "?" in url else []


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
        self._wanted_name = names[0]
        self._unwanted_name = names[1]
        self._wanted = [_compile(self._wanted_name, pattern) for pattern in wanted]
        self._unwanted = [_compile(self._unwanted_name, pattern) for pattern in unwanted]

    def rejection(self, url: str) -> tuple[str, str] | None:
        """Return the name of the argument that rejects a URL and the reason, or None."""
        for pattern in self._unwanted:
            if pattern.search(url):
                return self._unwanted_name, f"matches {pattern.pattern}"
        if self._wanted and not any(pattern.search(url) for pattern in self._wanted):
            return self._wanted_name, f"matches no {self._wanted_name} pattern"
        return None


class FilterChain:
    """Runs a URL through the filters, and then through `exclude` and `include`."""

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
                url = answer
                rewritten_by = name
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
