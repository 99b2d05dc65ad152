"""Find the title in an entry's line: the text of a link, or a plain name that a link follows."""

import re
from enum import Enum, auto
from typing import NamedTuple

from crawler.extract.lists.lines import (
    CODE,
    CODE_END,
    LINK,
    LINK_END,
    MAX_TITLE_CHARS,
    MarkedText,
    has_letters,
    is_decoration,
    link_text,
    plain,
    without_links,
)
from crawler.extract.lists.markup import Element, image_source

_LINK = re.compile(f"{LINK}([^{LINK_END}]*){LINK_END}")
_CODE = re.compile(f"{CODE}[^{CODE_END}]*{CODE_END}")
_TAG_LINK = re.compile(rf"(?:{LINK}\[[^{LINK_END}]*\]{LINK_END}|\[{_LINK.pattern}\]) ?")
_SEPARATOR = r"\s[-–—―|]+(?:\s|$)|[：—]"
_NAME_END = re.compile(rf"{_SEPARATOR}|:(?:\s|$)|\s?[(\[（](?={LINK})")
_FIRST_LINK = re.compile(f"(?:,? by )?{LINK}")
_SENTENCE_GOES_ON = re.compile(" (?!by |and |or )[a-z]")
_INTRODUCES_LINK = re.compile(r"(?:[:：]|\s[-–—―|]+|[—→»])\s?[\"“]?$")
_ENDS_CITATION = re.compile(r"[.,)]\s[\"“]?$")
# A link after one of these is an aside or a credit, and not what the line lists.
_POINTER = re.compile(
    r"\b(?:see|check|via|by|from|thanks|contact|please|use[sd]?|using|like|also|with|on|in|at|to"
    r"|for|of|our|this|is|are|and|or)\b",
    re.IGNORECASE,
)
_UNFINISHED = re.compile(r"\b(?:a|at|from|in|of|on|our|see|the|this|to|via)$")
_QUOTED = re.compile(r"[\"“]([^\"“”]{12,}?)[.,]?[\"”]")
_MAX_WORDS_BEFORE_LINK = 3


class TitleForm(Enum):
    """How a line gives its title."""

    OPENING_LINK = auto()  # [Fern](…) - A wiki.
    LATER_LINK = auto()  # Rust: [fern](…)
    PLAIN_NAME = auto()  # Fern - A wiki. [[pdf]](…)


class TitledLine(NamedTuple):
    """A line cut at the end of its title. `link` is the title's, or else the first label."""

    form: TitleForm
    title: str
    rest: str
    link: Element | None


def split_at_title(line: MarkedText) -> TitledLine | None:
    """Cut a line at the end of its title. Returns None for a line that reads as prose."""
    text = line.text
    links = line.links
    # Skip links that are tags, as in "[pdf] [Fern]".
    while (tag := _TAG_LINK.match(text)) and (name := _LINK.match(text, tag.end())):
        if is_label(name[1]):
            break
        text = text[tag.end() :]
        links = links[1:]
    before, _, rest = text.partition(LINK)
    title, is_closed, rest = rest.partition(LINK_END)
    if is_closed and is_decoration(before):
        return TitledLine(TitleForm.OPENING_LINK, title, rest, links[0])
    if is_closed and not is_label(title) and _leads_up_to_title(before, title, rest):
        return TitledLine(TitleForm.LATER_LINK, title, rest, links[0])
    name_text, rest = _plain_name(line)
    if not has_letters(name_text) or len(name_text) > MAX_TITLE_CHARS:
        return None
    if _UNFINISHED.search(name_text[-6:]):
        return None
    return TitledLine(TitleForm.PLAIN_NAME, name_text, rest, _first_label(line))


def split_name(text: str) -> tuple[str, str]:
    """Split "Name - the rest", where the name is not a link."""
    for end in _NAME_END.finditer(text, 0, MAX_TITLE_CHARS + 10):
        if end[0] != ": " or not _is_subtitle(text[end.end() :]):
            return text[: end.start()], text[end.start() :]
    return text, ""


def is_only_addresses(line: MarkedText) -> bool:
    """Return whether a line has links but no name, as "[Paper] | [Code]" or "Website: URL"."""
    if not line.links:
        return False
    words = without_links(line.text)
    if has_letters(words):
        return names_a_part(plain(words))
    return all(map(names_a_part, _LINK.findall(line.text)))


def is_bare_url(line: MarkedText) -> bool:
    return line.text.startswith(f"{LINK}http") and line.text.find(LINK_END) == len(line.text) - 1


def closing_label(line: MarkedText) -> Element | None:
    """Return the first link of a line of addresses, or the "[Website]" after a line's words."""
    if is_only_addresses(line) or is_bare_url(line):
        return line.links[0]
    link = _first_label(line)
    return link if link is not None and names_a_part(link_text(link)) else None


def _leads_up_to_title(before: str, title: str, rest: str) -> bool:
    """Return whether the words before a link introduce it as the title."""
    if before.endswith(" - ") and rest.startswith(f", {LINK}"):
        return False  # A name, and the several places where it is found.
    if before.endswith(("(", "[", "（")) or _is_name_and_description(before):
        return False
    if _INTRODUCES_LINK.search(before[-8:]):
        return not before.lower().startswith(("see ", "also ", "note", "source"))
    if _ENDS_CITATION.search(before[-3:]) and title.count(" ") >= 2:
        return True
    words = _CODE.sub("", before)
    return len(words.split()) <= _MAX_WORDS_BEFORE_LINK and not _POINTER.search(words)


def _is_name_and_description(text: str) -> bool:
    return text.endswith((". ", "! ", "? ")) and split_name(text)[1].count(" ") > 4


def _plain_name(line: MarkedText) -> tuple[str, str]:
    """Split off the name: what is emphasised or quoted, or else all up to a separator or link."""
    if line.first_emphasis is not None and (name := link_text(line.first_emphasis)):
        before, found, rest = line.text.partition(name)
        if found and LINK not in before and is_decoration(before):
            return name.rstrip(":： "), rest
    if quoted := _QUOTED.search(line.text.partition(LINK)[0]):
        before = line.text[: quoted.start()]
        if is_decoration(before) or _ENDS_CITATION.search(before):
            return plain(quoted[1]), line.text[quoted.end() :]
    name, rest = split_name(line.text)
    if link := _FIRST_LINK.search(name):
        name = name[: link.start()]
        rest = line.text[link.start() :]
    return plain(name).rstrip(" ,"), rest


def _is_subtitle(after_colon: str) -> bool:
    """Return whether most long words have capitals, as in the second half of a book's title."""
    words = [word for word in after_colon.partition(LINK)[0].split()[:8] if len(word) > 3]
    return len(words) > 1 and sum(word[0].isupper() for word in words) >= 0.7 * len(words)


def _first_label(line: MarkedText) -> Element | None:
    """Return the first link that is worded as a label, or is set apart from the sentences."""
    for link, found in zip(line.links, _LINK.finditer(line.text), strict=False):
        before = line.text[: found.start()].rstrip()
        if before.endswith(" by") or not (has_letters(found[1]) or before.endswith((" -", "("))):
            continue
        if before[-1:].isalpha() and _SENTENCE_GOES_ON.match(line.text, found.end()):
            continue
        if is_label(found[1]) or before.endswith(("(", "[", "（", ".", "。", " -", " |")):
            return link
    return None


# Labels: links that say where to click, and not what a thing is called

_SOURCE = (
    r"(?:view |official |project )?(?:on )?(?:git ?hub|gh|source|src|code|repo|repository|project)"
    r"(?:[ -](?:code|repo|repository|link|page|project))?|源码|源代码|代码|项目地址"
)
_PART = (
    r"(?:(?:official|project|live|online|full|lecture|course|author's|read|view|visit|watch) )?"
    r"(?:abstract|article|arxiv|assignments|bib(?:tex)?|blog(?: ?post)?|data(?:set)?|demo|details"
    r"|docs?|documentation|doi|download|exams|home ?(?:page)?|html|lectures|link|notes|page|paper"
    r"|pdf|post|preprint|readings|site|slides?|syllabus|url|videos?|web ?(?:page|site)?|youtube)"
    r"|download .*|(?:click )?here|read|view|visit|watch|(?:learn |read )?more(?: info.*)?"
    r"|论文|链接|地址|官网|文档|视频"
)
_PLACE = (
    r"android|ios|iphone|mac ?(?:os)?|windows|linux|(?:chrome|firefox)(?: extension| add-on)?"
    r"|app ?store|google play|play store|amazon|gitlab|wikipedia|twitter|x|rss|feed|part ?\d+"
)
_SAYS_SOURCE = re.compile(rf"\W*(?:{_SOURCE})\W*", re.IGNORECASE)
_SAYS_HOMEPAGE = re.compile(
    r"\W*(?:(?:official |project )?(?:home ?page|(?:web ?)?site)|官网)\W*", re.IGNORECASE
)
_NAMES_A_PART = re.compile(rf"\W*(?:{_SOURCE}|{_PART})\W*", re.IGNORECASE)
_IS_LABEL = re.compile(
    rf"\W*(?:{_SOURCE}|{_PART}|{_PLACE})\W*|(?:https?://|www\.|@)\S+|[\W\d]*|\[.*\]|\(.*\)",
    re.IGNORECASE,
)
_AWESOME_BADGE = re.compile(r"awesome\.re/badge|sindresorhus/awesome/.{0,80}badge")


def says_source(text: str) -> bool:
    """Return whether text is a label such as "Source code" or "GitHub"."""
    return bool(_SAYS_SOURCE.fullmatch(text))


def says_homepage(text: str) -> bool:
    """Return whether text is a label such as "Website" or "Homepage"."""
    return bool(_SAYS_HOMEPAGE.fullmatch(text))


def names_a_part(text: str) -> bool:
    """Return whether text names what any project or paper has: its code, site, PDF or slides."""
    return bool(_NAMES_A_PART.fullmatch(text))


def is_label(text: str) -> bool:
    """Return whether text is a part, a platform, a URL, a number or a tag, and so not a name."""
    return bool(_IS_LABEL.fullmatch(text))


def is_awesome_badge(image: Element) -> bool:
    """Return whether an image is the badge of a list, and not "Mentioned in Awesome"."""
    source = image_source(image)
    return "mentioned" not in source and bool(_AWESOME_BADGE.search(source))
