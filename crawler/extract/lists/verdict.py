"""Tell a list from a project, by what it claims to be and by what its README holds."""

import re
from enum import IntEnum

from crawler.extract.lists.link_labels import is_awesome_badge
from crawler.extract.lists.markup import HEADINGS, Element, text_of
from crawler.extract.model import Readme, Repository

_SEVERAL_REPOS = 20
_MANY_REPOS = 50
_MANY_ENTRIES = 30

_LIST_TOPICS = frozenset({"awesome-list", "awesome-lists", "curated-list"})
_HINT_TOPICS = frozenset({"awesome", "list", "lists", "resources"})
_LIST_WORDS = ("curated", "list of", "collection of", "资源", "大全", "合集", "汇总")
_MANUAL_HEADING = re.compile(r"\b(?:install|usage|quick ?start|getting started)|安装|使用", re.I)


class Claim(IntEnum):
    """How plainly a repository says that it is a list."""

    NONE = 0
    HINTED = 1
    DECLARED = 2


# A list may explain how to install its subject. The weaker its claim, the more it must list.
_ENTRIES_IN_MANUAL = {Claim.DECLARED: 10, Claim.HINTED: _MANY_ENTRIES, Claim.NONE: 100}


def read_claim(facts: Repository, root: Element, text: str) -> Claim:
    name = facts.repo.partition("/")[2].lower()
    if (
        name.startswith("awesome")
        or _LIST_TOPICS.intersection(facts.topics)
        or any(map(is_awesome_badge, root.iter("img")))
    ):
        return Claim.DECLARED
    opening = f"{facts.description or ''} {text[:300]}".lower()
    if (
        "awesome" in name
        or _HINT_TOPICS.intersection(facts.topics)
        or any(words in opening for words in _LIST_WORDS)
    ):
        return Claim.HINTED
    return Claim.NONE


def may_be_a_list(claim: Claim, root: Element, *, repos: int, links: int) -> bool:
    """A cheap first test, which spares most projects from being read as lists."""
    if claim is Claim.DECLARED or repos >= _MANY_REPOS or links >= _ENTRIES_IN_MANUAL[claim]:
        return True
    has_enough = claim is Claim.HINTED or repos >= _SEVERAL_REPOS or links >= _MANY_ENTRIES
    return has_enough and not _is_manual(root)


def is_a_list(claim: Claim, root: Element, as_list: Readme, text_length: int) -> bool:
    """`as_list` is the README as it reads if it is a list."""
    entries = [link for link in as_list.links if link.kind == "entry"]
    listed = len(entries) + len(as_list.sub_pages)
    repos = len({link.target.lower() for link in as_list.links if link.target})
    entry_text = sum(len(link.title or "") + len(link.description or "") for link in entries)
    mostly_entries = entry_text >= 0.4 * text_length
    if _is_manual(root):
        share = 0.4 if claim is Claim.NONE else 0.2
        if listed >= _ENTRIES_IN_MANUAL[claim] and entry_text >= share * text_length:
            return True
        if claim is Claim.DECLARED:
            return repos >= _SEVERAL_REPOS
        return repos >= _MANY_REPOS and (mostly_entries or claim is Claim.HINTED)
    if claim is Claim.DECLARED:
        return listed >= 2 or repos >= 5 or (listed == 1 and mostly_entries)
    if claim is Claim.HINTED:
        many = repos >= 10 or listed >= _MANY_ENTRIES or len(as_list.sub_pages) >= 5
        return many or (listed >= 2 and mostly_entries)
    has_enough = repos >= _SEVERAL_REPOS or len(entries) >= _MANY_ENTRIES
    return repos >= _MANY_REPOS or (has_enough and mostly_entries)


def _is_manual(root: Element) -> bool:
    """Whether the README explains how to install or run something."""
    return root.find(".//pre") is not None and any(
        _MANUAL_HEADING.search(text_of(heading)) for heading in root.iter(*HEADINGS)
    )
