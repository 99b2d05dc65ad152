"""Tell a link that says what a thing is called from one that only says where to click."""

import re

from crawler.extract.lists.markup import Element, image_source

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
_NAMES_A_PART = re.compile(rf"\W*(?:{_SOURCE}|{_PART})\W*", re.IGNORECASE)
_IS_LABEL = re.compile(
    rf"\W*(?:{_SOURCE}|{_PART}|{_PLACE})\W*|(?:https?://|www\.|@)\S+|[\W\d]*|\[.*\]|\(.*\)",
    re.IGNORECASE,
)
_AWESOME_BADGE = re.compile(r"awesome\.re/badge|sindresorhus/awesome/.{0,80}badge")


def says_source(text: str) -> bool:
    """As "Source code" and "GitHub" do."""
    return bool(_SAYS_SOURCE.fullmatch(text))


def names_a_part(text: str) -> bool:
    """Whether the text names what any project or paper has: its code, site, PDF or slides."""
    return bool(_NAMES_A_PART.fullmatch(text))


def is_label(text: str) -> bool:
    """Whether the text is a part, a platform, a URL, a number or a tag, and so is not a name."""
    return bool(_IS_LABEL.fullmatch(text))


def is_awesome_badge(image: Element) -> bool:
    """The badge that lists wear; not "Mentioned in Awesome", which listed projects do."""
    source = image_source(image)
    return "mentioned" not in source and bool(_AWESOME_BADGE.search(source))
