"""Renders the templates, and gives them addresses, short wordings and marked words."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime
from functools import lru_cache
from urllib.parse import quote, unquote, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse
from markupsafe import Markup, escape
from rich.emoji import Emoji

from crawler.changes import Change, ChangeRecord
from crawler.changes.formats import spoken_counts
from crawler.errors import CrawlerError
from crawler.library.records import Hit, ListEntry
from crawler.search.names import did_you_mean
from crawler.search.text import is_unspaced, name_words, squashed
from crawler.terminal import program
from crawler.text import clean, clipped, counted
from crawler.urls import normalize_url
from crawler.web.serve.layout import anchor, path_of
from crawler.web.serve.parameters import (
    FIELD_NAMES,
    LAST_PAGE,
    NAMES,
    ChangeFilterParameters,
    FilterParameters,
)
from crawler.web.templating import environment_for

FORM_FIELDS = ChangeFilterParameters.model_fields.keys()
_URL_SAFE = re.compile(r"[\w./:~-]*", re.ASCII)
LONGEST_URL = 60
_WORD = re.compile(r"(?i:\.net\b)|[^\W_]+(?:\+\+|#)?")
_PLAIN_WORD = re.compile("[A-Za-z][a-z]*")
_COMPOUND = re.compile(rf"(?:{_WORD.pattern})(?:[-.](?:{_WORD.pattern}))*")


def render(
    request: Request, template: str, /, errors: Sequence[CrawlerError] = (), **values: object
) -> HTMLResponse:
    """Return a template as a page. Its form notes each of the `errors` that is about a field."""
    by_field = {FIELD_NAMES.get(each.argument or "", each.argument): each for each in errors}
    page = _environment.get_template(template).render(
        path=request.url.path,
        query={name: value for name, value in request.query_params.items() if name in NAMES},
        errors=errors,
        slips={name: error for name, error in by_field.items() if name in FORM_FIELDS},
        **values,
    )
    return HTMLResponse(page)


def cause(error: CrawlerError) -> str:
    """Return an error's message less its suggestions, which a page gives as links."""
    return str(error).removesuffix(did_you_mean(error.suggestions))


def address(path: str, given: Mapping[str, object] | None = None, /, **changed: object) -> str:
    """Return `path` with a query string, less what is None or empty."""
    query = {
        name: str(value).lower() if isinstance(value, bool) else value
        for name, value in {**(given or {}), **changed}.items()
        if value not in (None, "")
    }
    if not query:
        return quote(path)
    return f"{quote(path)}?{urlencode(query, safe='/:')}"


def page_of(hit: Hit) -> str | None:
    """Return where a result's name leads, or None if no address is safe to link."""
    if hit.kind == "page":
        return normalize_url(hit.url)
    if hit.kind == "list":
        return address(f"/list/{hit.repo}")
    return _details(hit.repo, hit.url)


def page_of_entry(entry: ListEntry) -> str | None:
    if entry.score is None or entry.gone:
        return normalize_url(entry.url)
    return _details(None if entry.inside else entry.repo, entry.url)


def page_of_name(name: str) -> str:
    """Return the page of a repository's name or of a link's URL."""
    return _details(None if "//" in name else name, name)


def page_of_change(change: ChangeRecord, keys: Mapping[str, str]) -> str | None:
    """Return the page of what changed if it is among the `keys`, and else its own address."""
    key = keys.get(change.url)
    if not key:
        return normalize_url(change.url)
    return _details(None if "//" in key else key, change.url)


def _details(repo: str | None, url: str) -> str:
    """Return the address of a project's or link's page. `address` is too slow for a long list."""
    return f"/project/{_quoted(repo)}" if repo else f"/link?url={_quoted(url)}"


def _quoted(text: str) -> str:
    return text if _URL_SAFE.fullmatch(text) else quote(text, safe="/:")


def blurb(text: str | None) -> str:
    """Show a description as GitHub does, with its emoji, and without a dash before it."""
    text = re.sub(r"^[-–—:]+ +", "", text or "")
    return Emoji.replace(text) if ":" in text else text


def compact(number: int) -> str:
    """Shorten a number, as in 950, 1.2k, 41k and 1.3M."""
    if number < 1000:
        return str(number)
    if number < 10_000:
        return f"{round(number / 1000, 1):g}k"
    if number < 999_500:
        return f"{round(number / 1000)}k"
    return f"{round(number / 1_000_000, 1):g}M"


def day(moment: str) -> str:
    """Write a date, as in 4 Mar 2021."""
    then = date.fromisoformat(moment[:10])
    return f"{then.day} {then:%b %Y}"


def age(moment: str) -> str:
    """Say how long ago a date was."""
    days = (datetime.now(UTC).date() - date.fromisoformat(moment[:10])).days
    if days < 1:
        return "today"
    if days < 60:
        return f"{counted(days, 'day')} ago"
    if days < 365:
        return f"{days // 30} months ago"
    return f"{counted(days // 365, 'year')} ago"


def short_url(url: str) -> str:
    """Shorten a URL for display."""
    bare = unquote(url.partition("://")[2] or url).removeprefix("www.").rstrip("/")
    return clipped(bare, LONGEST_URL)


def marked(text: str | None, words: Collection[str]) -> Markup:
    """Escape `text` and mark the `words`, which are spelled as the index spells them."""
    text = clean(text or "")
    if not words:
        return escape(text)
    parts = []
    done = 0
    for start, end in _spans(text, words):
        parts.append(f"{escape(text[done:start])}<mark>{escape(text[start:end])}</mark>")
        done = end
    return Markup("".join([*parts, escape(text[done:])]))


def _spans(text: str, words: Collection[str]) -> Iterator[tuple[int, int]]:
    for compound in _COMPOUND.finditer(text):
        if _spellings(compound[0]).isdisjoint(words):
            continue
        if _PLAIN_WORD.fullmatch(compound[0]) or squashed(compound[0]) in words:
            yield compound.span()
            continue
        unspaced = "|".join(
            sorted(map(re.escape, filter(is_unspaced, words)), key=len, reverse=True)
        )
        for word in _WORD.finditer(text, *compound.span()):
            # Chinese has no spaces, so what looks like one word may be a whole sentence.
            within = unspaced and list(re.compile(unspaced).finditer(text, *word.span()))
            if within:
                yield from (each.span() for each in within)
            elif not _spellings(word[0]).isdisjoint(words):
                yield word.span()


@lru_cache(maxsize=5000)
def _spellings(word: str) -> frozenset[str]:
    if _PLAIN_WORD.fullmatch(word):
        return frozenset([word.lower()])
    return frozenset([*name_words(word), squashed(word)])


_environment = environment_for(__package__, "templates")
_environment.globals |= {
    "FILTERS": list(FilterParameters.model_fields),
    "KINDS": [("All", ""), *((kind.capitalize(), kind.value) for kind in Change)],
    "LAST_PAGE": LAST_PAGE,
    "PROGRAM": program(),
    "address": address,
    "page_of": page_of,
    "page_of_change": page_of_change,
    "page_of_name": page_of_name,
}
_environment.filters |= {
    "age": age,
    "anchor": anchor,
    "blurb": blurb,
    "cause": cause,
    "compact": compact,
    "counted": counted,
    "day": day,
    "http_url": normalize_url,
    "marked": marked,
    # A filter is called in a fraction of the time that a function is.
    "page_of_entry": page_of_entry,
    "path_of": path_of,
    "short_url": short_url,
    "spoken_counts": spoken_counts,
}
