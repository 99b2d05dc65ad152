"""Any site's HTML: its links, title and text, read as a browser would."""

import hashlib
import re
from collections.abc import Mapping

from lxml import etree

from crawler.errors import LimitExceeded, UnreadablePage
from crawler.extract.limits import MAX_LINKS_PER_PAGE, MAX_NESTING, MAX_TEXT_CHARS
from crawler.extract.model import WebPage
from crawler.extract.nofollow import ROBOT_NAMES, forbids, header_forbids
from crawler.text import clean
from crawler.text.encoding import text_and_encoding
from crawler.urls import encode_query, normalize_url

_REFRESH = re.compile(
    r"""\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.+))""", re.I | re.S
)
_HIDDEN = {"script", "style", "template", "noscript", "iframe", "noframes", "svg", "title"}
# Tags that don't part words. Any other does, so that "<li>a<li>b" is not "ab".
_INLINE = {
    *("a", "abbr", "b", "bdi", "cite", "code", "del", "em", "font", "i", "ins", "kbd", "mark"),
    *("q", "s", "samp", "small", "span", "strong", "sub", "sup", "tt", "u", "var", "img"),
}
# libxml2 doesn't know that these are empty and would nest what follows, so they become <img>.
_NEWER_VOID = re.compile(r"<(?:wbr|source|track|embed)(?=[\s/>])", re.I)


def read_web_page(
    body: bytes, url: str, content_type: str | None, robots_header: str | None
) -> WebPage:
    """Read a page. `robots_header` is its X-Robots-Tag headers, one a line."""
    html, encoding = text_and_encoding(body, content_type)
    page = _scan(html)
    base = normalize_url(page.base or "", url) or url
    links = (normalize_url(encode_query(href, encoding), base) for href in page.hrefs)
    text = clean("".join(page.text))
    return WebPage(
        title=clean("".join(page.title))[:MAX_TEXT_CHARS] or None,
        text=text[:MAX_TEXT_CHARS],
        text_digest=hashlib.sha256(text.encode()).hexdigest(),
        links=list(dict.fromkeys(filter(None, links))),
        nofollow=page.nofollow or any(map(header_forbids, (robots_header or "").splitlines())),
    )


class _Scanner:
    """A parser target. It builds no tree, so a page past a limit is dropped at that point."""

    def __init__(self) -> None:
        self.hrefs: dict[str, None] = {}
        self.base: str | None = None
        self.title: list[str] = []
        self.text: list[str] = []
        self.nofollow = False
        self._links = self._depth = self._hidden = 0
        self._in_title = False

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise LimitExceeded(f"elements are nested more than {MAX_NESTING:,} deep")
        if tag not in _INLINE:
            self.text.append(" ")
        if tag in _HIDDEN:
            self._in_title = tag == "title" and not self._hidden and not self.title
            self._hidden += 1
        if attributes:
            self._read_attributes(tag, attributes)

    def end(self, tag: str) -> None:
        self._depth -= 1
        if tag not in _INLINE:
            self.text.append(" ")
        if tag in _HIDDEN:
            self._in_title = False
            self._hidden -= 1

    def data(self, text: str) -> None:
        if not self._hidden:
            self.text.append(text)
        elif self._in_title:
            self.title.append(text)

    def close(self) -> None:
        pass

    def _read_attributes(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag in ("a", "area"):
            self._add_link(attributes.get("href"))
        elif tag in ("frame", "iframe"):
            self._add_link(attributes.get("src") or None)
        elif tag == "link":
            if {"next", "prev", "previous"} & set(attributes.get("rel", "").lower().split()):
                self._add_link(attributes.get("href"))
        elif tag == "base" and self.base is None:
            self.base = attributes.get("href")
        elif tag == "meta":
            content = attributes.get("content", "")
            if attributes.get("name", "").strip().lower() in ROBOT_NAMES:
                self.nofollow |= forbids(content)
            elif attributes.get("http-equiv", "").lower() == "refresh":
                refresh = _REFRESH.match(content)
                self._add_link(refresh and (refresh[1] or refresh[2] or refresh[3]))

    def _add_link(self, href: str | None) -> None:
        if href is None:
            return
        self._links += 1
        if self._links > MAX_LINKS_PER_PAGE:
            raise LimitExceeded(f"more than {MAX_LINKS_PER_PAGE:,} links")
        self.hrefs[href.partition("#")[0]] = None


def _scan(html: str) -> _Scanner:
    scanner = _Scanner()
    parser = etree.HTMLParser(target=scanner, encoding="utf-8", huge_tree=True)  # type: ignore
    data = _NEWER_VOID.sub("<img", html).encode(errors="replace") or b" "
    try:
        # Fed in pieces, because libxml2 reads on to the end of its input after a target raises.
        for start in range(0, len(data), 1 << 16):
            parser.feed(data[start : start + (1 << 16)])
        parser.close()
    except etree.LxmlError as error:
        raise UnreadablePage(f"not HTML: {clean(str(error))}") from None
    return scanner
