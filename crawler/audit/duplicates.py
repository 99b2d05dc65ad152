"""Entries that point at the same place."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from urllib.parse import unquote

from crawler.audit.findings import Finding, FindingKind, WrittenLink
from crawler.audit.repo_links import split_repo_link
from crawler.urls.link_key import link_key

# What a repository's URL may hold and still mean the same place. A branch is no other place.
_SAME_PLACE = re.compile(r"^\.git|^/+(tree|blob)/[^/#?]+|/readme\.md|#readme(-ov-file)?$|#$")
# A query picks what is shown only on pages such as a search of the issues.
_IDLE_QUERY = re.compile(r"^((?:\.git)?/*|/+(?:tree|blob)/[^?#]*)\?[^#]*")
# How a list tells apart packages of one repository that have no URL of their own.
_A_PART = re.compile(r"\W*part of\b", re.IGNORECASE)


def duplicates(
    links: Iterable[WrittenLink], new_names: Mapping[str, str], hosts: Collection[str]
) -> Iterator[Finding]:
    """`new_names` has the current names of repositories, by their lower-case old ones."""
    firsts: dict[object, WrittenLink] = {}
    for link in links:
        if not link.is_entry:
            continue
        first = firsts.setdefault(_place(link, new_names, hosts), link)
        if first is not link:
            parts = split_repo_link(link.href, hosts)
            yield Finding(
                FindingKind.DUPLICATE,
                link,
                also_at(first, link),
                repo=parts.name if parts else None,
                original=first,
            )


def also_at(other: WrittenLink, link: WrittenLink) -> str:
    line = f" ({other.location})" if other.line else ""
    if (other.page, other.section) == (link.page, link.section):
        return f"more than once in this section{line}"
    return f"also under {' › '.join(other.section) or 'the top'}{line}"


def _place(link: WrittenLink, new_names: Mapping[str, str], hosts: Collection[str]) -> object:
    if not (parts := split_repo_link(link.href, hosts)):
        return link_key(link.href) or link.href
    key = new_names.get(parts.name.lower(), parts.name).lower()
    if _A_PART.match(link.description or ""):
        return key, "part", link.title
    inner = _SAME_PLACE.sub("", _IDLE_QUERY.sub(r"\1", unquote(parts.after).lower()))
    return key, re.sub(r"/+(?=[#?])", "", inner).strip("/")
