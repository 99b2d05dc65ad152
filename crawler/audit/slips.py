"""Finds the slips that break a link for a reader, and their cures. None needs a request."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from typing import NamedTuple
from urllib.parse import quote, unquote

from crawler.audit.findings import Finding, FindingKind, WrittenLink
from crawler.audit.links import LINE_END, ListPage, anchor_key, heading_slug, split_repo_link
from crawler.urls import normalize_url

WEB = re.compile(r"https?:|//", re.IGNORECASE)


class Slip(NamedTuple):
    """What is wrong, and the text that was meant, if that is beyond doubt."""

    detail: str
    cure: str | None = None


# In a URL

# Joiners are not among these, since Persian and emoji need them.
_INVISIBLE = re.compile(r"[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_STRAY = r"""(?:["'“”()]|%22|%27|%E2%80%9[CD]|%20)"""
# For each slip, the pattern of a URL that has it, and the template of its cure.
_URL_SLIPS = (
    (
        "a whole Markdown link was pasted as the URL",
        r"(?:\[|%5B).*(?:\]|%5D)\((.*?)\)?\Z",
        r"\1",
    ),
    (
        "the start of the URL is there twice",
        r"(?:https?://(?:(?:www\.)?github\.com/)?)+(https?):?//",
        r"\1://",
    ),
    (
        "the start of the URL is there twice",
        r"(https?://(?:www\.)?github\.com/)github\.com/",
        r"\1",
    ),
    (
        "the scheme is mistyped",
        r"(?!https?://)(?:h*t+p+|htt(?=s)|[a-z]http)(s?)s*(?:[:;]+/+|//)",
        r"http\1://",
    ),
    (
        "stray characters stand before the URL",
        rf"{_STRAY}+(https?://(?:[^()]|\([^()]*\))*?){_STRAY}*\Z",
        r"\1",
    ),
)
# Most names with a dot are files or folders, such as setup.sh and node.js/README.md.
_HOST = re.compile(
    r"www\.|(?:[a-z0-9-]+\.)+(?:(?:com|org|io|dev|edu|ai|co)(?:[/?#:]|\Z)"
    r"|(?!js/)[a-z]{2,}(?::\d+)?/(?!.*\.(?:md|png|svg|jpg|gif)\b))",
    re.IGNORECASE,
)
_AFTER_NAME = re.compile(r"(?:\.git)?(?:[/?#]|\Z)", re.IGNORECASE)


def slip_in_url(link: WrittenLink, href: str, hosts: Collection[str]) -> Slip | None:
    """Return what is wrong with `href`, which is the link's own or what GitHub made it from."""
    if not href:
        # A badge is often given an empty link, so that it can't be clicked.
        return Slip("the URL is empty") if link.title else None
    if href.startswith("#"):
        return None
    address = unquote(href.partition("#")[0])
    # Within a query, it may be part of what is searched for.
    if found := _INVISIBLE.search(address.partition("?")[0] + address[-1:]):
        name = unicodedata.name(found[0]).lower()
        cure = re.sub(f"{found[0]}|{quote(found[0])}", "", link.url, flags=re.IGNORECASE)
        return Slip(f"it holds an invisible character, {name}", cure)
    for detail, pattern, template in _URL_SLIPS:
        if re.match(pattern, href, re.IGNORECASE):
            return Slip(detail, re.sub(rf"\A{pattern}", template, link.url, flags=re.IGNORECASE))
    if not WEB.match(href):
        return None
    if not normalize_url(href, "https://base.example"):
        return Slip("no browser can open it")
    parts = split_repo_link(href, hosts)
    if parts and not _AFTER_NAME.match(parts.after):
        stuck = re.split("[/?#]", unquote(parts.after))[0]
        # Words may be a bare URL's own sentence, which must not be deleted.
        cure = "" if re.search(r"\w", unquote(parts.after)) else parts.before + parts.name
        return Slip(f"'{stuck}' is stuck to the name of {parts.name}", cure)
    return None


def missing_scheme(link: WrittenLink, href: str) -> Slip | None:
    """Return a slip if a relative link looks meant for another site."""
    if not _HOST.match(href):
        return None
    return Slip("no https://, so it leads to a file of this repository", f"https://{link.url}")


# In the Markdown around a URL

_TEXT = r"(?P<text>!?\[(?:[^\[\]\r\n]|\[[^\[\]\r\n]*\]){1,300}\])"
_WORDS = r"[^\[\]\r\n]{1,100}"
_URL_START = r"(?:https?://|www\.|#[^\W\d]|\.\.?/|[\w/-]+\.(?:md|png|jpe?g|gif|svg)\b)"
_URL = rf"(?P<url>{_URL_START}(?:[^\s()\[\]{{}}（）]|\([^\s()]*\))*+)"
_REST_OF_LINE = r"(?:[^()\r\n]|\([^()\r\n]*\))*+(?:[\r\n]|\Z)"
# For each slip, its pattern from the first bracket on, and whether `[text](url)` is its cure.
_MARKUP_SLIPS = [
    (detail, re.compile(pattern, re.IGNORECASE), has_cure)
    for detail, pattern, has_cure in (
        ("a space stands between ] and (", rf"{_TEXT}[^\S\r\n]+\({_URL}\)", True),
        ("a line break stands between ] and (", rf"{_TEXT}\s+\({_URL}\)", False),
        ("a mark stands between ] and (", rf"{_TEXT}[*_:]+\({_URL}\)", False),
        ("Markdown is not read here; put a blank line above", rf"{_TEXT}\({_URL}\)", False),
        ("the URL must be between ( and )", rf"{_TEXT}(?:\({_URL}[\]}}）])", True),
        ("the URL must be between ( and )", rf"{_TEXT} ?[\[{{（]{_URL}[\]}}）)]", True),
        ("the closing ) is missing", rf"{_TEXT}\({_URL}(?<=[\w/])(?={_REST_OF_LINE})", True),
        ("no ) follows the URL, or it holds a space", rf"{_TEXT}\(\s*<?{_URL}", False),
        ("the opening ( is missing", rf"{_TEXT}{_URL}\)", True),
        ("the closing ] is missing", rf"!?\[{_WORDS}\({_URL}\)(?![^\r\n]*\])", False),
    )
]
# These patterns end where the bracket or the URL starts.
_SWAPPED_TEXT = re.compile(r"(?<![\]\w])\((?P<text>[^()\[\]\r\n]{1,100})\)\Z")
_NO_OPENING = re.compile(r"(?:\A|[\r\n])[^\[\r\n]*(?<!\\)\]\(\Z")
_OPEN_TAG = re.compile(r"""(?<!\\)<(?:a|img)\s[^<>]*(?:href|src)\s*=\s*["']?\Z""", re.IGNORECASE)
_ITEM_START = re.compile(r"(?:\A|[\r\n])[ \t]*(?:[-*+]|\d+\.|\|)[ \t]+[*_]*\Z")

_BRACKETED_URL = re.compile(rf"\[{_URL}\]", re.IGNORECASE)
_BARE_URL = re.compile(r"""[^\s"'<>)]*""")
_REFERENCE = re.compile(
    rf"!?\[(?P<text>{_WORDS}|!\[[^\[\]]*\](?:\([^()]*\)|\[{_WORDS}\]))\](?:\[(?P<label>{_WORDS})?\])?"
)
_DESCRIPTION = re.compile(r"[*_]*[ \t]*[-–—:|][ \t]")
_LINK = re.compile(r"\]\(|://")
_USUAL_LABEL = re.compile(r"(?:[a-z][a-z0-9 ._/-]+|\d+)?")
_DEFINITION = re.compile(r"^[ \t>]*\[([^\]\n]{1,999})\]:", re.MULTILINE)


def defined_labels(text: str) -> set[str]:
    """Return the labels that a text defines for its reference links."""
    return set(map(_label_key, _DEFINITION.findall(text)))


def broken_markup(page: ListPage, former_labels: Collection[str]) -> Iterator[Finding]:
    """Find what was meant as a link but shows as text. The page once defined `former_labels`."""
    end = 0
    for offset in page.unlinked_offsets:
        found = _broken_at(page.text or "", offset, former_labels) if offset >= end else None
        if found:
            link, slip = found
            assert link.offset is not None
            end = link.offset + len(link.url)
            link.file = page.path
            link.line = link.text_line = page.line_at(link.offset)
            yield Finding(FindingKind.MALFORMED, link, slip.detail, new_source=slip.cure)


def _broken_at(
    text: str, offset: int, former_labels: Collection[str]
) -> tuple[WrittenLink, Slip] | None:
    before = text[max(offset - 300, 0) : offset]
    if text[offset : offset + 1] not in ("[", "!"):
        url = _BARE_URL.findall(text[offset : offset + 2000])[0]
        link = WrittenLink(url, offset=offset, source=url)
        if _NO_OPENING.search(before) and re.match(_URL_START, url):
            return link, Slip("the opening [ is missing")
        if _OPEN_TAG.search(before):
            return link, Slip("its HTML tag lacks a quote or a >")
        return None

    for detail, pattern, has_cure in _MARKUP_SLIPS:
        if found := pattern.match(text, offset):
            link = WrittenLink(found["url"], offset=offset, source=found[0])
            return link, Slip(detail, f"{found['text']}({found['url']})" if has_cure else None)
    found = _BRACKETED_URL.match(text, offset)
    swapped = found and _SWAPPED_TEXT.search(before)
    if found and swapped:
        source = swapped[0] + found[0]
        link = WrittenLink(found["url"], offset=offset - len(swapped[0]), source=source)
        return link, Slip("( ) and [ ] are swapped", f"[{swapped['text']}]({found['url']})")
    found = _REFERENCE.match(text, offset)
    if found:
        label = found["label"] or found["text"]
        if _label_key(label) in former_labels or _is_meant_as_reference(found, before):
            link = WrittenLink(found[0], offset=offset, source=found[0])
            return link, Slip(f"[{label}] is not defined")
    return None


def _is_meant_as_reference(found: re.Match[str], before: str) -> bool:
    """Tell a reference from other words in brackets, such as `a[i][j]` or the tags `[Go][MIT]`."""
    after = LINE_END.split(found.string[found.end() : found.end() + 1000])[0]
    has_two_parts = found[0].count("[") > found["text"].count("[") + 1
    if has_two_parts and found[0].startswith(("![", "[![")):
        return True
    is_an_entry = bool(_ITEM_START.search(before) and _DESCRIPTION.match(after))
    # An entry's name may be as short as "D3" or "R".
    is_a_word = sum(map(str.isalpha, found["text"])) > 1 or (is_an_entry and has_two_parts)
    if not is_a_word or before[-1:].isalnum() or after.lstrip().startswith("["):
        return False
    if _LINK.search(LINE_END.split(before)[-1] + after):
        # Beside a link it may be two tags, which unlike labels are seldom in lower case.
        return has_two_parts and bool(_USUAL_LABEL.fullmatch(found["label"] or ""))
    return has_two_parts or is_an_entry


def _label_key(label: str) -> str:
    return " ".join(label.casefold().split())


# In an anchor


class AnchorIndex:
    """A page's anchors, indexed so that the one which a broken link meant is found at once."""

    def __init__(self, anchors: Collection[str]) -> None:
        self.anchors = anchors
        self._by_variant: dict[str, set[str]] = defaultdict(set)
        for anchor in anchors:
            for variant in _variants(anchor):
                self._by_variant[variant].add(anchor)

    def slip(self, link: WrittenLink, fragment: str) -> Slip:
        """Name the nearest anchor. It is the cure if the link can have meant no other."""
        key = anchor_key(fragment)
        near = {each for variant in _variants(key) for each in self._by_variant.get(variant, ())}
        by_text = anchor_key(heading_slug(link.title or ""))
        if by_text and by_text in self.anchors and (by_text in near or not near):
            near = {by_text}
        near = {anchor for anchor in near if _letters(anchor) == _letters(key)} or near
        if not near:
            return Slip("no such anchor")
        nearest = get_close_matches(key, near, n=1, cutoff=0)[0]
        detail = f"no such anchor; the nearest is #{nearest}"
        # "python-2" is no slip for "python-3".
        is_sure = len(near) == 1 and re.findall(r"\d", nearest) == re.findall(r"\d", key)
        if not is_sure and nearest != by_text:
            return Slip(detail)
        return Slip(detail, f"{link.url.partition('#')[0]}#{nearest}")


def _variants(anchor: str) -> set[str]:
    """Return an anchor's letters, and those less any one. Two that differ by a typo share one."""
    letters = _letters(anchor)
    if not 4 < len(letters) < 100:
        return {letters} - {""}
    return {letters[:index] + letters[index + 1 :] for index in range(len(letters) + 1)}


def _letters(anchor: str) -> str:
    return re.sub(r"[\W_]", "", anchor)
