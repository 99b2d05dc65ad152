"""Take a GitHub page apart, so that its README and its facts are never read from each other.

`whole_parts` parses everything. `sliced_parts` cuts out the few kilobytes that matter first.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import orjson

from crawler.errors import BrokenBody
from crawler.extract.lists.markup import Element, parse_fragment, parse_page, select

EMBEDDED_JSON = "//script[contains(@data-target, '.embeddedData')]/text()"
_RENDERED_README = "//article[contains(concat(' ', @class, ' '), ' markdown-body ')]"
_PLAIN_README = "//*[@id='readme']//*[contains(concat(' ', @class, ' '), ' plain ')]"

_DOCTYPE = b"<!doctype html"
_ARTICLE = b'<article class="markdown-body'
_META = re.compile(
    rb'<meta name="(?:analytics-location|route-pattern'
    rb'|octolytics-dimension-repository_(?:id|nwo|parent_nwo))"[^>]*>'
)
_PAYLOAD_KEYS = ("overview", "codeViewRepoRoute", "sidebarAbout", "codeViewBlobRoute", "blob")
_SPAN_TAG = re.compile(rb"<(?:/span|span class=\"pl-[\w -]*\")>")
_PERMALINK = re.compile(
    rb'<a id="user-content-[^"]*" class="anchor" [^>]*><svg [^>]*><path [^>]*></path></svg></a>'
)
_COPY_OF_CODE = b' data-snippet-clipboard-copy-content="'
_COPY_OF_README = (rb'"richText":"\u003carticle ', rb'\u003c/article\u003e",')
_ICON = re.compile(rb"<path [^>]*></path>")


class Parts(NamedTuple):
    """A page, taken apart."""

    frame: Element  # GitHub's own markup, without the README
    payload: dict[str, Any]  # the embedded JSON
    article: Element | None


def dig(data: Any, *keys: str) -> Any:
    """Return the value at a path in JSON of any shape, or None."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def overview(payload: dict[str, Any]) -> Any:
    return dig(payload, "codeViewRepoRoute", "overview") or payload.get("overview")


def sidebar_data(payload: dict[str, Any]) -> dict[str, Any] | None:
    about = payload.get("sidebarAbout") or dig(overview(payload), "sidebarAboutData")
    return about if isinstance(about, dict) else None


def require_whole(html: bytes) -> None:
    """Refuse a page that was cut off, which an HTML parser would close without a word."""
    opening = html[:100].lstrip()[: len(_DOCTYPE)].lower()
    is_page = _DOCTYPE.startswith(opening) or opening.startswith(b"<html")
    if is_page and html.rfind(b"</html>") < 0:
        raise BrokenBody("the page ends in the middle")


def whole_parts(html: bytes) -> Parts:
    """Parse the whole page, and take its README out of it."""
    if html.rfind(_ARTICLE) > html.rfind(b"</article>"):
        raise BrokenBody("the page ends in the middle of its README")
    frame = parse_page(html)
    articles = select(frame, _RENDERED_README) or select(frame, _PLAIN_README)
    article = articles[0] if articles else None
    if article is not None:
        article.getparent().remove(article)
    return Parts(frame, _payload(select(frame, EMBEDDED_JSON)), article)


def sliced_parts(html: bytes) -> Parts | None:
    """Cut out the parts by searching the bytes. Returns None unless the page is as expected."""
    body = html.find(b"</head>")
    if body < 0:
        return None
    pieces = _META.findall(html, 0, body)
    start = html.find(_ARTICLE, body)
    end = html.rfind(b"</article>")
    if start < 0 and end < 0:
        start = end = len(html)
    elif not 0 < start < end or html.rfind(b"<article", start, end) != start:
        return None
    before = html[body:start]
    after = html[end:]
    scripts = _scripts(before)
    payload = _payload(map(_without_readme, scripts) if after else scripts)
    if sidebar_data(payload) is None:
        header = _header(before)
        sidebar = _sidebar(after or before)
        if not header or not sidebar:
            return None
        pieces += header + sidebar
    elif b"octicon-dot-fill" in after:
        pieces += _language(after)
    if not payload:
        box = before.find(b' id="readme"')
        if box < 0 or not after:
            return None
        pieces += _element(before, box, b"<div", b">")
    article = parse_fragment(_without_textless_markup(html[start:end])) if after else None
    return Parts(parse_fragment(b"".join(pieces)), payload, article)


def _without_textless_markup(article: bytes) -> bytes:
    """Remove permalinks and code highlighting, which are most of the markup and add no text."""
    pieces = _PERMALINK.sub(b"", article).split(b"<pre>")
    for i, piece in enumerate(pieces[1:], 1):
        code, closing, rest = piece.partition(b"</pre>")
        if closing:
            pieces[i] = _SPAN_TAG.sub(b"", code) + closing + rest
        before = pieces[i - 1]
        if before.endswith(b'">') and (copy := before.find(_COPY_OF_CODE, before.rfind(b"<"))) > 0:
            pieces[i - 1] = before[:copy] + b">"
    return b"<pre>".join(pieces)


def _payload(scripts: Iterable[bytes | str]) -> dict[str, Any]:
    """Return the embedded JSON that describes a repository or a file."""
    for script in scripts:
        try:
            data = orjson.loads(script)
        except orjson.JSONDecodeError:
            continue
        payload = dig(data, "payload") or dig(data, "props", "initialPayload")
        if isinstance(payload, dict) and any(key in payload for key in _PAYLOAD_KEYS):
            return payload
    return {}


def _scripts(html: bytes) -> Iterator[bytes]:
    marker = b'.embeddedData">'
    start = html.find(marker)
    while start >= 0:
        # GitHub escapes each "<" in its JSON, and one byte is far quicker to look for than a tag.
        next_tag = html.find(b"<", start)
        end = html.find(b"</script>", next_tag)
        if end < 0:
            return
        yield html[start + len(marker) : end]
        start = html.find(marker, end)


def _without_readme(script: bytes) -> bytes:
    """Remove the second copy of the README, which is most of the JSON."""
    opening, closing = _COPY_OF_README
    start = script.find(opening)
    end = script.find(closing, start)
    if start < 0 or end < 0:
        return script
    return script[:start] + script[end + len(closing) :]


def _element(html: bytes, position: int, opening: bytes, closing: bytes) -> list[bytes]:
    """Return the element around `position`, or nothing if the search for that position failed."""
    if position < 0:
        return []
    return [html[html.rfind(opening, 0, position) : html.find(closing, position) + len(closing)]]


def _header(html: bytes) -> list[bytes]:
    forks = html.find(b'id="repo-network-counter"')
    stars = html.find(b'id="repo-stars-counter-star"', max(forks, 0))
    if forks < 0 or stars < 0:
        return []
    archived = html.find(b"archived by the owner")
    return (
        _element(html, archived, b"<div", b"</div>")
        + _element(html, forks, b"<span", b"</span>")
        + _element(html, stars, b"<span", b"</span>")
    )


def _sidebar(html: bytes) -> list[bytes]:
    about = html.find(b">About</h2>")
    if about < 0:
        return []
    end = html.find(b"<h2", about)
    block = html[html.rfind(b"<h2", 0, about) : end if end >= 0 else None]
    # What we need of the About block comes before its counts of stars and watchers.
    if (counts := block.find(b' class="octicon octicon-star ')) >= 0:
        block = block[: block.rfind(b"<", 0, counts)]
    return [b"<div>", _ICON.sub(b"", block), b"</div>", *_language(html)]


def _language(html: bytes) -> list[bytes]:
    return _element(html, html.find(b">Languages</h2>"), b"<h2", b"</li>")
