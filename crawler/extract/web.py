"""Any site's HTML: its encoding, links, title and text, read as a browser would."""

import codecs
import hashlib
import re
from collections.abc import Mapping
from urllib.parse import quote

import ada_url
from lxml import etree
from w3lib.encoding import html_body_declared_encoding, http_content_type_encoding, read_bom
from w3lib.url import safe_url_string

from crawler.errors import LimitExceeded, UnreadablePage
from crawler.extract.model import WebPage
from crawler.limits import MAX_LINKS_PER_PAGE, MAX_NESTING, MAX_TEXT_CHARS
from crawler.text import clean

_ROBOT_NAMES = {"robots", "awesome-crawler"}
# Directives that are followed by a colon, as an agent's name is.
_VALUED_DIRECTIVES = re.compile(r"max-[a-z-]+|unavailable_after")
_AGENT_PREFIX = re.compile(r"\s*([a-z][\w-]*)\s*:(.*)")
_REFRESH = re.compile(
    r"""\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.+))""", re.I | re.S
)
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_HIDDEN = {"script", "style", "template", "noscript", "iframe", "noframes", "svg", "title"}
# Tags that don't part words. Any other does, so that "<li>a<li>b" is not "ab".
_INLINE = {
    *("a", "abbr", "b", "bdi", "cite", "code", "del", "em", "font", "i", "ins", "kbd", "mark"),
    *("q", "s", "samp", "small", "span", "strong", "sub", "sup", "tt", "u", "var", "img"),
}
# libxml2 doesn't know that these are empty and would nest what follows, so they become <img>.
_NEWER_VOID = re.compile(r"<(?:wbr|source|track|embed)(?=[\s/>])", re.I)


def normalize_url(href: str, base: str | None = None) -> str | None:
    """Return the http(s) URL that a browser would open, or None if there is none."""
    try:
        parsed = ada_url.URL(_SURROGATE.sub("\ufffd", href), base)
        if parsed.protocol not in ("http:", "https:"):
            return None
        if "@" in parsed.href:
            parsed.username = parsed.password = ""
        # Scrapy does this to every request, and a URL must be the same before and after.
        return safe_url_string(parsed.href)
    except ValueError:
        return None


def decode_html(body: bytes, content_type: str | None) -> str:
    """Decode by the BOM, the header or the meta tag, else as UTF-8 or windows-1252."""
    return _decode(body, content_type)[0]


def read_web_page(
    body: bytes, url: str, content_type: str | None, robots_header: str | None
) -> WebPage:
    """Read a page. `robots_header` is its X-Robots-Tag headers, one a line."""
    html, encoding = _decode(body, content_type)
    page = _scan(html)
    base = normalize_url(page.base or "", url) or url
    links = (normalize_url(_encode_query(href, encoding), base) for href in page.hrefs)
    text = clean("".join(page.text))
    return WebPage(
        title=clean("".join(page.title))[:MAX_TEXT_CHARS] or None,
        text=text[:MAX_TEXT_CHARS],
        text_digest=hashlib.sha256(text.encode()).hexdigest(),
        links=list(dict.fromkeys(filter(None, links))),
        nofollow=page.nofollow or any(map(_header_forbids, (robots_header or "").splitlines())),
    )


def _decode(body: bytes, content_type: str | None) -> tuple[str, str]:
    encoding, bom = read_bom(body)
    body = body[len(bom or b"") :]
    encoding = encoding or _from_header(content_type) or _from_meta(body)
    if encoding:
        try:
            return body.decode(encoding, "replace"), encoding
        except (LookupError, UnicodeError):
            pass  # Python has codecs, such as "hex", that are not character sets.
    try:
        return body.decode(), "utf-8"
    except UnicodeDecodeError:
        return body.decode("cp1252", "replace"), "cp1252"


def _from_header(content_type: str | None) -> str | None:
    return http_content_type_encoding(re.sub("[\"']", "", content_type or ""))


def _from_meta(body: bytes) -> str | None:
    encoding = html_body_declared_encoding(body)
    # A tag that could be read as ASCII is not in UTF-16, whatever it says.
    return "utf-8" if encoding and _is_unicode(encoding) else encoding


def _is_unicode(encoding: str) -> bool:
    return encoding == "utf-8" or codecs.lookup(encoding).name.startswith("utf")


def _encode_query(href: str, encoding: str) -> str:
    """Browsers send a path in UTF-8, but a query in the encoding of the page."""
    if href.isascii() or _is_unicode(encoding):
        return href

    def escape(match: re.Match[str]) -> str:
        return quote(match[0], encoding=encoding, errors="xmlcharrefreplace")

    path, mark, query = href.partition("?")
    return path + mark + _NON_ASCII.sub(escape, query)


def _forbids(directives: str) -> bool:
    # Only "none" standing alone counts: "max-image-preview: none" is about images.
    rules = re.split(r"[\s,;]+", re.sub(r":\s+", ":", directives.lower()))
    return "nofollow" in rules or "none" in rules


def _header_forbids(header: str) -> bool:
    for_us = True
    for directive in header.lower().split(","):
        prefixed = _AGENT_PREFIX.match(directive)
        if prefixed and not _VALUED_DIRECTIVES.fullmatch(prefixed[1]):
            for_us, directive = prefixed[1] in _ROBOT_NAMES, prefixed[2]
        if for_us and _forbids(directive):
            return True
    return False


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
            if attributes.get("name", "").strip().lower() in _ROBOT_NAMES:
                self.nofollow |= _forbids(content)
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
