"""Cut descriptions and section names out of marked text."""

import re

from crawler.extract.lists.marked_text import CODE, CODE_END, LINK, LINK_END, MAX_TITLE_CHARS
from crawler.text import clean

_A_LINK = f"{LINK}[^{LINK_END}]*{LINK_END}"
_BRACKETED = r"\([^()]*\)|\[[^\[\]]*\]|（[^（）]*）|【[^【】]*】"
_SEPARATOR = r"(?:-+>|[-–—―−]+(?!\w)|-(?=[^\W\d])|[–—―]+|::?|[：|·•→»]|=>|[*~](?= \w))"

_LINKS = re.compile(_A_LINK)
_BRACKETS = re.compile(_BRACKETED)
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_LETTER = re.compile(r"[^\W\d_]")
_MARKS = re.compile(f"[{LINK}-{CODE_END}]")
# Between a title and its separator there may be tags, counts and more links.
_AFTER_TITLE = re.compile(
    rf"(?:[\s,、/&+)\]】）{CODE_END}]|\*(?! \w)|and (?={LINK})|{_BRACKETED}|{_A_LINK}"
    rf"|{CODE}[^{CODE_END}]*{CODE_END})*+{_SEPARATOR}"
)
# As in "Title - [demo] - Description", or where an icon stood between the two.
_SECOND_SEPARATOR = re.compile(rf"(?:[ ,/]*{_A_LINK})* ?(?<!\S)[-–—] ")
_TAGS_BEFORE_SENTENCE = re.compile(rf"\.?(?: {CODE}?(?:{_BRACKETED}){CODE_END}?)++ (?=[A-Z])")
_FIELD = re.compile(r"\w+(?: \w+)?[:：]")
_OPENERS = {")": "(", "]": "[", "）": "（", "】": "【", LINK_END: LINK, CODE_END: CODE}
_SENTENCE_END = re.compile(r"(?:(?<!e\.g)(?<!i\.e)(?<!\bvs)[.!?。！？…|·•]|\s[-–—])$")
_GAP_BEFORE_STOP = re.compile(r" (?=[.,](?: |$))| ?(?:\( ?\)|\[ ?\])(?<!\w\(\))(?<!\w\[\])")
_MAY_HAVE_GAP = re.compile(r"[.,)\]](?<=[ (\[].)")  # Far quicker to look for.
_ENTRY_COUNT = re.compile(r" \(\d{1,3}\)$")
_BACK_LINK = re.compile(
    rf"[(\[]?{LINK}\W{{0,4}}(?:back|(?:back to |go to )?(?:top|toc|index|(?:table of )?contents))?"
    rf"\W{{0,4}}{LINK_END}[)\]]?",
    re.IGNORECASE,
)
_ARROWS = "↑⇈⇧▲△^"


def plain(text: str) -> str:
    return clean(text if text.isascii() else _MARKS.sub("", text))


def squeezed(text: str) -> str:
    """Only its letters and digits, in lower case, for comparing names."""
    return _NOT_ALPHANUMERIC.sub("", text).lower()


def has_letters(text: str) -> bool:
    return bool(_LETTER.search(text))


def is_decoration(text: str) -> bool:
    """Whether text is only icons, counts and bracketed tags."""
    return not text or not has_letters(_BRACKETS.sub("", text))


def without_links(text: str) -> str:
    return _LINKS.sub("", text)


def is_field(text: str) -> bool:
    """As "Languages: Swift" is."""
    return bool(_FIELD.match(text))


def has_separator(after_title: str) -> bool:
    return bool(_AFTER_TITLE.match(after_title))


def opens_with_words(after_title: str) -> bool:
    """Whether a separator and then plain words follow, as they don't in a row of links."""
    separator = _AFTER_TITLE.match(after_title)
    return bool(separator and _LETTER.search(after_title[separator.end() :].partition(LINK)[0]))


def describe(after_title: str, *, may_be_links: bool = True) -> str | None:
    """The description in what follows a title."""
    if separator := _AFTER_TITLE.match(after_title):
        after_title = after_title[separator.end() :]
        if second := _SECOND_SEPARATOR.match(after_title):
            after_title = after_title[second.end() :]
    elif tags := _TAGS_BEFORE_SENTENCE.match(after_title):
        after_title = after_title[tags.end() :]
    if not may_be_links and not has_letters(without_links(after_title).replace(" and ", "")):
        return None
    return tidy(after_title.removeprefix(CODE_END).lstrip(",，;。 ").removeprefix(". "))


def tidy(text: str) -> str | None:
    """A description without its trailing links and tags, or None if no words are left."""
    text = plain(_without_trailer(text))
    if _MAY_HAVE_GAP.search(text):
        text = _GAP_BEFORE_STOP.sub("", text).lstrip()
    text = text.rstrip(" -–—|·•,")
    return text if _LETTER.search(text) else None


def section_name(text: str) -> str:
    name = plain(_without_trailer(_BACK_LINK.sub("", text) if LINK in text else text)) or plain(
        text
    )
    # A count changes with every new entry, and would make all the section's rows look new.
    return _ENTRY_COUNT.sub("", name)[:MAX_TITLE_CHARS].strip(" |:：-–—" + _ARROWS)


def _without_trailer(text: str) -> str:
    """Drop closing link groups, and links and code tags that come after the last sentence."""
    keep = rest = text.rstrip()
    if rest.removesuffix(".")[-1:] not in _OPENERS:
        return keep
    has_lost_stop = False
    while True:
        if rest.endswith((").", "].")) and _is_link_group(rest[_last_token(rest[:-1]) : -1]):
            rest, has_lost_stop = rest[:-1], True
        elif rest.endswith(LINK_END + ".") and rest[: rest.rfind(LINK)].endswith(". "):
            rest = rest[:-1]
        start = _last_token(rest)
        token, before = rest[start:], rest[:start].rstrip()
        if _is_link_group(token):
            keep = before
        elif not token.startswith((LINK, CODE)):
            break
        elif _SENTENCE_END.search(before[-5:]) or (token[0] == LINK and before.endswith("]")):
            keep = before
        rest = before.rstrip(" ,/|·•")
    return keep + "." if has_lost_stop and not keep.endswith((".", "!", "?")) else keep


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
    return LINK in token and not has_letters(without_links(token))
