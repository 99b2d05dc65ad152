"""Cut titles, descriptions and section names out of marked lines."""

import re

from crawler.extract.lists.lines import CODE, CODE_END, LINK, LINK_END, MAX_TITLE_CHARS
from crawler.text import clean

_A_LINK = f"{LINK}[^{LINK_END}]*{LINK_END}"
_BRACKETED = r"\([^()]*\)|\[[^\[\]]*\]|（[^（）]*）|【[^【】]*】"
_SEPARATOR = r"(?:-+>|[-–—―−]+(?!\w)|-(?=[^\W\d])|[–—―]+|::?|[：|·•→»]|=>)"

_LINKS = re.compile(_A_LINK)
_BRACKETS = re.compile(_BRACKETED)
_LETTER = re.compile(r"[^\W\d_]")
_MARKS = re.compile(f"[{LINK}-{CODE_END}]")
# Between a title and its separator there may be tags, counts and more links.
_AFTER_TITLE = re.compile(
    rf"(?:[\s,、/&+*)\]】）{CODE_END}]|and (?={LINK})|{_BRACKETED}|{_A_LINK}"
    rf"|{CODE}[^{CODE_END}]*{CODE_END})*+{_SEPARATOR}"
)
_NAME_END = re.compile(rf"\s[-–—―|]+(?:\s|$)|:(?:\s|$)|[：—]|\s?[(\[（](?={LINK})")
_OPENERS = {")": "(", "]": "[", "）": "（", "】": "【", LINK_END: LINK, CODE_END: CODE}
_SENTENCE_END = re.compile(r"(?:(?<!e\.g)(?<!i\.e)(?<!\bvs)[.!?。！？…|·•]|\s[-–—])$")
_GAP_BEFORE_STOP = re.compile(r" (?=[.,](?: |$))| ?(?:\( ?\)|\[ ?\])(?<!\w\(\))(?<!\w\[\])")
_ENTRY_COUNT = re.compile(r" \(\d{1,3}\)$")
_BACK_LINK = re.compile(
    rf"{LINK}\W{{0,4}}(?:(?:back to )?(?:top|toc|contents)\W?)?{LINK_END}$", re.IGNORECASE
)
_SOURCE_WORDS = re.compile(
    r"\W*(?:(?:view |official |project )?(?:on )?(?:git ?hub|gh|source|src|code|repo|repository)"
    r"(?:[ -](?:code|repo|repository|link|page))?|源码|源代码|代码|项目地址)\W*",
    re.IGNORECASE,
)


def plain(text: str) -> str:
    return clean(_MARKS.sub("", text))


def is_decoration(text: str) -> bool:
    """Whether text before a link is only icons, counts and bracketed tags."""
    return not text or not _LETTER.search(_BRACKETS.sub("", text))


def means_source(link_text: str) -> bool:
    """Whether a link's text says "here is the code" rather than what the code is."""
    return bool(_SOURCE_WORDS.fullmatch(link_text))


def has_separator(after_title: str) -> bool:
    return bool(_AFTER_TITLE.match(after_title))


def opens_with_words(after_title: str) -> bool:
    """Whether a separator and then plain words follow, as they don't in a row of links."""
    separator = _AFTER_TITLE.match(after_title)
    return bool(separator and _LETTER.search(after_title[separator.end() :].partition(LINK)[0]))


def describe(after_title: str) -> str | None:
    """The description in what follows a title."""
    if separator := _AFTER_TITLE.match(after_title):
        after_title = after_title[separator.end() :]
    return tidy(after_title.removeprefix(CODE_END).lstrip(",，;。 ").removeprefix(". "))


def tidy(text: str) -> str | None:
    """A description without its trailing links and tags, or None if no words are left."""
    text = _GAP_BEFORE_STOP.sub("", plain(_without_trailer(text))).rstrip(" -–—|·•,")
    return text if _LETTER.search(text) else None


def split_title(title: str) -> tuple[str, str | None]:
    """Split a link's text that holds the description too, as in "Tides - Hourly sea levels"."""
    name, _, rest = title.partition(" - ")
    return (name, rest) if rest.count(" ") >= 2 else (title, None)


def split_name(text: str) -> tuple[str, str]:
    """Split "Name - the rest", where the name is not a link."""
    end = _NAME_END.search(text)
    return (text[: end.start()], text[end.start() :]) if end else (text, "")


def section_name(text: str) -> str:
    name = plain(_without_trailer(_BACK_LINK.sub("", text))) or plain(text)
    # A count changes with every new entry, and would make all the section's rows look new.
    return _ENTRY_COUNT.sub("", name)[:MAX_TITLE_CHARS].strip(" |:：-–—")


def _without_trailer(text: str) -> str:
    """Drop closing link groups, and links and code tags that come after the last sentence."""
    keep = rest = text.rstrip()
    stop = ""
    if rest.endswith((").", "].")) and _is_link_group(rest[_last_token(rest[:-1]) : -1]):
        rest, stop = rest[:-1], "."
    while (start := _last_token(rest)) < len(rest):
        token, before = rest[start:], rest[:start].rstrip()
        if _is_link_group(token):
            keep = before
        elif token[0] not in (LINK, CODE):
            break
        elif _SENTENCE_END.search(before[-5:]):
            keep = before
        rest = before.rstrip(" ,/|·•")
    return keep.removesuffix(stop) + stop


def _last_token(text: str) -> int:
    """Where the closing link, code span or bracket starts; the text's length if it has none."""
    opener = _OPENERS.get(text[-1:])
    if opener is None:
        return len(text)
    start = text.rfind(opener)
    if text.count(text[-1], start) == 2:  # One bracket within another.
        start = text.rfind(opener, 0, max(start, 0))
    return start if start >= 0 else len(text)


def _is_link_group(token: str) -> bool:
    if token.startswith(LINK):
        return token[1] in "[(" and token[-2] in "])"
    return LINK in token and not _LETTER.search(_LINKS.sub("", token))
